// Usage: deno task test [--runtime-from-npm] [--require-confinement]
// Runs every test, with the end-to-end ones on the bundle; then those again on the binary, if one can be compiled.
import { join } from "node:path";
import { parseArgs } from "node:util";
import { bundle, bundleCommand } from "./build/bundle.ts";
import { compile, NoRuntimeError, runtimeFromNpmOption } from "./build/compile.ts";
import { programName } from "./build/targets.ts";
import { script } from "./options.ts";
import { root, run } from "./shell.ts";
import { findSkippedConfinementTests, hasLandlock, parseReport } from "./test_report.ts";

const totals = { passed: 0, failed: 0, skipped: 0 };

/** Runs the tests of a folder against one program, and adds to the totals. */
async function test(folder: string, program: string[], scratch: string, requireConfinement: boolean): Promise<void> {
  const report = join(scratch, "report.xml");
  await Deno.writeTextFile(report, "");
  const succeeded = await run(
    [Deno.execPath(), "test", "--allow-all", "--no-check", "--parallel", `--junit-path=${report}`, join(root, folder)],
    { env: { AGENTAO_TEST_PROGRAM: JSON.stringify(program) } },
  ).then(() => true, () => false);

  const cases = parseReport(await Deno.readTextFile(report));
  const wronglySkipped = requireConfinement ? findSkippedConfinementTests(cases, Deno.uid() === 0) : [];
  for (const name of wronglySkipped) console.error(`Skipped, although this machine has Landlock: ${name}`);
  for (const { outcome } of cases) totals[outcome]++;
  totals.failed += wronglySkipped.length;
  // A crash leaves no failure in the report.
  if (!succeeded && !cases.some(({ outcome }) => outcome === "failed")) totals.failed++;
}

await script("test", async () => {
  const { values } = parseArgs({
    args: Deno.args,
    options: { "runtime-from-npm": runtimeFromNpmOption(), "require-confinement": { type: "boolean", default: false } },
  });
  const runtimeFromNpm = values["runtime-from-npm"];
  const requireConfinement = values["require-confinement"] && hasLandlock();

  // Some tests run the program as another user, who has to be able to reach it.
  const scratch = await Deno.makeTempDir({ prefix: "agentao-build-" });
  await Deno.chmod(scratch, 0o755);
  try {
    // Tests start Deno offline: on the source, and as projects outside the checkout, which have no lock file.
    const install = [Deno.execPath(), "install", "--quiet", "--entrypoint"];
    await run([...install, "cli.ts", "mod.ts", "testing.ts"]);
    await run([...install, "--no-config", "--no-lock", "mod.ts", "testing.ts"]);
    const entryPoint = await bundle(join(scratch, "bundle"));
    await test("tests", bundleCommand(entryPoint), scratch, requireConfinement);

    const { target } = Deno.build;
    const output = join(scratch, programName("agentao", target));
    await compile({ entryPoint, output, target, runtimeFromNpm });
    await test("tests/e2e", [output], scratch, requireConfinement);
  } catch (error) {
    // Whoever asks for the runtime from npm, as CI does, needs the binary to be tested.
    if (!(error instanceof NoRuntimeError) || runtimeFromNpm) throw error;
    console.log(`The end-to-end tests ran on the bundle only. ${error.message}.`);
  } finally {
    await Deno.remove(scratch, { recursive: true });
    console.log(`${totals.skipped} skipped\n${totals.passed} passed, ${totals.failed} failed`);
  }
  if (totals.failed > 0) Deno.exitCode = 1;
});
