import { cp } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { exists, root, run } from "../shell.ts";
import { RUNTIME_FLAGS } from "./bundle.ts";
import { clearBytecode, recordBytecode } from "./bytecode.ts";
import { ASSET_FOLDER, CELL_FILE, REHEARSAL_FILE, SPANS_FILE } from "./layout.ts";
import { NPM_RUNTIME_TARGET, NPM_RUNTIME_VERSION, writeRuntimeWithAssets } from "./npm_runtime.ts";
import { programName } from "./targets.ts";

export type CompileOptions = { entryPoint: string; output: string; target: string; runtimeFromNpm: boolean };

/** Joins a bundle and Deno's runtime into one executable. Only one built for this machine gets bytecode. */
export async function compile(options: CompileOptions): Promise<void> {
  const { entryPoint, target } = options;
  // The bundle keeps its own bytecode, which is for another runtime.
  const copy = await Deno.makeTempDir({ prefix: "agentao-compile-" });
  try {
    await cp(dirname(entryPoint), copy, { recursive: true });
    await clearBytecode(copy);
    if (target === Deno.build.target && await exists(join(copy, REHEARSAL_FILE))) {
      const output = join(copy, programName("rehearsal", target));
      await compileOne({ ...options, entryPoint: join(copy, REHEARSAL_FILE), output });
      await recordBytecode(copy, [output]);
    }
    await compileOne({ ...options, entryPoint: join(copy, basename(entryPoint)) });
  } finally {
    await Deno.remove(copy, { recursive: true });
  }
}

async function compileOne(options: CompileOptions): Promise<void> {
  const { entryPoint, output, target } = options;
  const cwd = dirname(entryPoint);
  const args = [
    ...["--quiet", "--no-check", ...RUNTIME_FLAGS],
    // Deno's own code cache would have a fixed name in the shared temp folder, where another user could plant one.
    "--no-code-cache",
    ...["--include", CELL_FILE, "--include", SPANS_FILE, "--target", target, "--output", output, entryPoint],
  ];
  if (!options.runtimeFromNpm) {
    return await run([Deno.execPath(), "compile", "--include", ASSET_FOLDER, ...args], { cwd }).catch((cause) => {
      const advice = "If this machine cannot download Deno's runtime, build with --runtime-from-npm";
      throw new Error(`Compiling failed. ${advice}`, { cause });
    });
  }
  if (target !== NPM_RUNTIME_TARGET) throw new Error(`--runtime-from-npm can build only for ${NPM_RUNTIME_TARGET}`);
  const env = { DENORT_BIN: await writeRuntimeWithAssets(cwd), AGENTAO_DENO_VERSION: NPM_RUNTIME_VERSION };
  await run([join(root, "scripts/deno"), "compile", ...args], { cwd, env });
}
