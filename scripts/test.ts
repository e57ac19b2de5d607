// Usage: deno task test [--all [--runtime-from-npm] [--containers]] [--require-confinement]
// Runs the tests but for the slow suites, with the end-to-end ones on the bundle. With --all it runs those suites too,
// and then the end-to-end tests again on the binary, if one can be compiled.
// With --containers, the sandbox's suites then run on the binary under Docker's defaults and under gVisor.
import { join } from "node:path";
import { parseArgs } from "node:util";
import { bundle, bundleCommand } from "./build/bundle.ts";
import { compile, NoRuntimeError, runtimeFromNpmOption } from "./build/compile.ts";
import { programName } from "./build/targets.ts";
import { type Container, runInContainer } from "./runners/containers.ts";
import { SANDBOX_SUITES, SLOW_SUITES, SUPERVISOR_SUITES, TEST_FLAGS } from "./runners/suites.ts";
import { script } from "./options.ts";
import { run } from "./shell.ts";
import { findSkippedConfinementTests, hasLandlock, parseReport } from "./test_report.ts";

const totals = { passed: 0, failed: 0, skipped: 0 };

type Pass = { paths: readonly string[]; leftOut?: readonly string[]; program: string[]; container?: Container };

/** Runs tests against one program, and adds to the totals. */
async function test(pass: Pass, scratch: string, requireConfinement: boolean): Promise<void> {
  const { paths, leftOut, program, container } = pass;
  const report = join(scratch, "report.xml");
  await Deno.writeTextFile(report, "");
  const ignoring = leftOut ? [`--ignore=${leftOut.join(",")}`] : [];
  const argv = [Deno.execPath(), ...TEST_FLAGS, "--parallel", `--junit-path=${report}`, ...ignoring, ...paths];
  const env = { AGENTAO_TEST_PROGRAM: JSON.stringify(program) };
  const succeeded = container
    ? await runInContainer(container, { argv, env, shared: [scratch] }) === 0
    : await run(argv, { env }).then(() => true, () => false);

  const cases = parseReport(await Deno.readTextFile(report));
  const wronglySkipped = requireConfinement ? findSkippedConfinementTests(cases, Deno.uid() === 0) : [];
  for (const name of wronglySkipped) console.error(`Skipped, although this machine can confine commands: ${name}`);
  for (const { outcome } of cases) totals[outcome]++;
  totals.failed += wronglySkipped.length;
  // A crash leaves no failure in the report.
  if (!succeeded && !cases.some(({ outcome }) => outcome === "failed")) totals.failed++;
}

await script("test", async () => {
  const { values } = parseArgs({
    args: Deno.args,
    options: {
      all: { type: "boolean", default: false },
      "runtime-from-npm": runtimeFromNpmOption(),
      "require-confinement": { type: "boolean", default: false },
      containers: { type: "boolean", default: false },
    },
  });
  if (values.containers && !values.all) throw new Error("--containers needs --all");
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
    const leftOut = values.all ? undefined : SLOW_SUITES;
    await test({ paths: ["tests"], leftOut, program: bundleCommand(entryPoint) }, scratch, requireConfinement);
    if (!values.all) return console.log("The slow suites and the binary are tested with --all.");

    const { target } = Deno.build;
    const output = join(scratch, programName("agentao", target));
    await compile({ entryPoint, output, target, runtimeFromNpm });
    await test({ paths: ["tests/e2e"], program: [output] }, scratch, requireConfinement);
    if (values.containers) {
      console.log("Under Docker's defaults:");
      const paths = [...SANDBOX_SUITES, ...SUPERVISOR_SUITES];
      await test({ paths, program: [output], container: "docker" }, scratch, requireConfinement);
      console.log("Under gVisor:");
      await test(
        { paths: SANDBOX_SUITES, program: [output], container: "gvisor" },
        scratch,
        values["require-confinement"],
      );
    }
  } catch (error) {
    // Whoever asks for the runtime from npm, as CI does, needs the binary to be tested.
    if (!(error instanceof NoRuntimeError) || runtimeFromNpm) throw error;
    console.log(`The end-to-end tests ran on the bundle only. ${error.message}.`);
  } finally {
    await Deno.remove(scratch, { recursive: true });
    console.log(`${totals.skipped} skipped\n${totals.passed} passed, ${totals.failed} failed`);
    if (totals.failed > 0) Deno.exitCode = 1;
  }
});
