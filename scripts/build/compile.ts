import { cp } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { messageOf } from "../../src/core/errors.ts";
import { exists, root, runQuietly } from "../shell.ts";
import { RUNTIME_FLAGS } from "./bundle.ts";
import { checkBytecode, clearBytecode, recordBytecode } from "./bytecode.ts";
import { ASSET_FOLDER, CELL_FILE, REHEARSAL_FILE, SPANS_FILE, SUPERVISOR_FILE } from "./layout.ts";
import { NPM_RUNTIME_TARGET, NPM_RUNTIME_VERSION, writeRuntimeWithAssets } from "./npm_runtime.ts";
import { programName } from "./targets.ts";

export type CompileOptions = { entryPoint: string; output: string; target: string; runtimeFromNpm: boolean };

/** Deno's runtime could not be downloaded. Unlike other failures of a build, this is no fault of the code. */
export class NoRuntimeError extends Error {}

/** The `parseArgs` option for `--runtime-from-npm`, which `AGENTAO_RUNTIME_FROM_NPM=1` also switches on. */
export function runtimeFromNpmOption(): { type: "boolean"; default: boolean } {
  return { type: "boolean", default: Deno.env.get("AGENTAO_RUNTIME_FROM_NPM") === "1" };
}

/** Joins a bundle and Deno's runtime into one executable. Only one built for this machine gets bytecode. */
export async function compile(options: CompileOptions): Promise<void> {
  const { entryPoint, target } = options;
  // Work on a copy, because the bundle's bytecode is for the Deno that runs it, and the binary needs its own.
  const copy = await Deno.makeTempDir({ prefix: "agentao-compile-" });
  try {
    await cp(dirname(entryPoint), copy, { recursive: true });
    await clearBytecode(copy);
    const getsBytecode = target === Deno.build.target && await exists(join(copy, REHEARSAL_FILE));
    if (getsBytecode) {
      const output = join(copy, programName("rehearsal", target));
      await compileEntryPoint({ ...options, entryPoint: join(copy, REHEARSAL_FILE), output });
      await recordBytecode(copy, [output]);
    }
    await compileEntryPoint({ ...options, entryPoint: join(copy, basename(entryPoint)) });
    if (getsBytecode) await checkBytecode(copy, [options.output]);
  } finally {
    await Deno.remove(copy, { recursive: true });
  }
}

async function compileEntryPoint(options: CompileOptions): Promise<void> {
  const { entryPoint, output, target } = options;
  const cwd = dirname(entryPoint);
  const args = [
    ...["--quiet", "--no-check", ...RUNTIME_FLAGS],
    // Deno's own code cache would have a fixed name in the shared temp folder, where another user could plant one.
    "--no-code-cache",
    ...[CELL_FILE, SUPERVISOR_FILE, SPANS_FILE].flatMap((name) => ["--include", name]),
    ...["--target", target, "--output", output, entryPoint],
  ];
  if (!options.runtimeFromNpm) {
    const command = [Deno.execPath(), "compile", "--include", ASSET_FOLDER, ...args];
    await runQuietly("Compiling", command, { cwd }).catch((cause) => {
      if (!/\bdenort-\S+\.zip/.test(messageOf(cause))) throw cause;
      throw new NoRuntimeError("Deno's runtime could not be downloaded; try --runtime-from-npm", { cause });
    });
    return;
  }
  if (target !== NPM_RUNTIME_TARGET) throw new Error(`--runtime-from-npm can build only for ${NPM_RUNTIME_TARGET}`);
  const env = { DENORT_BIN: await writeRuntimeWithAssets(cwd), AGENTAO_DENO_VERSION: NPM_RUNTIME_VERSION };
  await runQuietly("Compiling", [join(root, "scripts/deno"), "compile", ...args], { cwd, env });
}
