// Reads the JUnit report of `deno test`.

export type TestCase = { file: string; name: string; outcome: "passed" | "failed" | "skipped" };

const CONFINEMENT_TESTS = "tests/e2e/sandbox_confinement_test.ts";

export function parseReport(xml: string): TestCase[] {
  return xml.split("<testcase ").slice(1).map((element) => ({
    file: /\bclassname="([^"]*)"/.exec(element)?.[1] ?? "",
    name: /\bname="([^"]*)"/.exec(element)?.[1] ?? "",
    outcome: /<(failure|error)\b/.test(element) ? "failed" : /<skipped\b/.test(element) ? "skipped" : "passed",
  }));
}

/** The names of the confinement tests that did not run. An ordinary user cannot run those for root, which is excused. */
export function findSkippedConfinementTests(cases: readonly TestCase[], isRoot: boolean): string[] {
  const expected = cases.filter(({ file, name }) =>
    file.endsWith(CONFINEMENT_TESTS) && (isRoot || !/\b(as|by) root\b/.test(name))
  );
  if (expected.length === 0) return [`all of ${CONFINEMENT_TESTS}`];
  return expected.filter(({ outcome }) => outcome === "skipped").map(({ name }) => name);
}

/** Asks the kernel directly. The tests skip by the product's own probe, so a fault in that must not excuse them. */
export function hasLandlock(): boolean {
  if (Deno.build.os !== "linux") return false;
  const [LANDLOCK_CREATE_RULESET, GIVE_VERSION] = [444n, 1n];
  const libc = Deno.dlopen("libc.so.6", { syscall: { parameters: ["i64", "i64", "i64", "i64"], result: "i64" } });
  try {
    return libc.symbols.syscall(LANDLOCK_CREATE_RULESET, 0n, 0n, GIVE_VERSION) > 0n;
  } finally {
    libc.close();
  }
}
