// What an emulated machine needs to run tests: a Deno, the program's bundle, and the tests as plain JavaScript.
import { basename, join } from "node:path";
import { bundle, RUNTIME_FLAGS } from "../build/bundle.ts";
import { LAUNCHER_FILE } from "../build/layout.ts";
import { programName } from "../build/targets.ts";
import { readFromPackage, runQuietly } from "../shell.ts";
import { TEST_FLAGS } from "./suites.ts";

const DENO_PACKAGES = {
  "x86_64-unknown-linux-gnu": "@deno/linux-x64-glibc",
  "aarch64-unknown-linux-gnu": "@deno/linux-arm64-glibc",
  "x86_64-pc-windows-msvc": "@deno/win32-x64",
};

export type Target = keyof typeof DENO_PACKAGES;

/** Fills `folder`, and returns how to run the tests where it is known as `seenAs`. */
export async function writePayload(
  { folder, seenAs, target, suites }: { folder: string; seenAs: string; target: Target; suites: readonly string[] },
): Promise<{ argv: string[]; env: Record<string, string> }> {
  const deno = programName("deno", target);
  await bundle(folder, target);
  await Deno.writeFile(join(folder, deno), await readFromPackage(DENO_PACKAGES[target], Deno.version.deno, deno), {
    mode: 0o755,
  });
  const scripts = suites.map((suite) => `${basename(suite, ".ts")}.js`);
  for (const [index, suite] of suites.entries()) {
    // Bundled, they need no cache of packages, and the emulator does not have to compile them.
    const output = `--output=${join(folder, scripts[index]!)}`;
    await runQuietly(`Bundling ${suite}`, [Deno.execPath(), "bundle", "--external=npm:@vscode/*", output, suite]);
  }
  const program = [`${seenAs}/${deno}`, "run", ...RUNTIME_FLAGS, `${seenAs}/${LAUNCHER_FILE}`];
  return {
    argv: [`${seenAs}/${deno}`, ...TEST_FLAGS, "--no-config", ...scripts.map((name) => `${seenAs}/${name}`)],
    env: { AGENTAO_TEST_PROGRAM: JSON.stringify(program), DENO_DIR: `${seenAs}/cache`, NO_COLOR: "1" },
  };
}
