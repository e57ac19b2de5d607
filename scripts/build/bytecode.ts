import { join } from "node:path";
import { run } from "../shell.ts";
import { ASSET_FOLDER, bytecodeOf, SCRIPTS } from "./layout.ts";

/** Leaves each script to be compiled when it is loaded. */
export async function clearBytecode(bundleFolder: string): Promise<void> {
  for (const script of SCRIPTS) await Deno.writeTextFile(join(bundleFolder, ASSET_FOLDER, bytecodeOf(script)), "");
}

/** Runs the rehearsal with this command line, which must be on the very runtime that will use the bytecode. */
export async function recordBytecode(bundleFolder: string, rehearsal: readonly string[]): Promise<void> {
  const cwd = await Deno.makeTempDir({ prefix: "agentao-rehearsal-" });
  const kept = Object.entries(Deno.env.toObject()).filter(([name]) => /^(path|systemroot|deno_dir)$/i.test(name));
  try {
    const options = { cwd, clearEnv: true, env: Object.fromEntries(kept), stdout: "null", stderr: "null" } as const;
    await run([...rehearsal, join(bundleFolder, ASSET_FOLDER)], options);
  } finally {
    await Deno.remove(cwd, { recursive: true });
  }
}
