/** Shorter output costs too little to be worth changing. */
const SHORT_OUTPUT_CHARS = 4_000;

/** How the usual test runners report one test, or one package, that passed or has only begun. */
const PASSED_TEST = new RegExp(
  `^[ \\t]*(?:${
    [
      String.raw`ok[ \t]+(?:\d+\b|\S+\t)`, // TAP, and Go's packages
      "[✔✓√] ", // node:test, Mocha, Jest and Vitest
      String.raw`PASS +\S+\.\w+(?: \(.*\))?$`, // Jest's files
      "(?:--- PASS:|=== (?:RUN|PAUSE|CONT)) ", // Go
      String.raw`\S+::\S.* PASSED +\[ *\d+%\]$`, // pytest
      String.raw`\S.* \.\.\. ok(?: \(\w+\))?$`, // unittest, Cargo and Deno
    ].join("|")
  })`,
);

const LONGEST_TEST_LINE = 500;

/** A command's output without its lines for passing tests, which are often most of it and bury the failures. */
export function withoutPassedTests(output: string): string {
  if (output.length <= SHORT_OUTPUT_CHARS) return output;
  const lines = output.split(/\r?\n/);
  const kept = lines.filter((line) => line.length > LONGEST_TEST_LINE || !PASSED_TEST.test(line));
  const dropped = lines.length - kept.length;
  return dropped === 0 ? output : [`[Lines for passing tests that are left out: ${dropped}]`, ...kept].join("\n");
}
