// V8 bytecode for a bundle's scripts. It saves about a third of a short run, and V8 drops it silently if it does not
// fit, so the build checks that it is accepted.
import { basename, join } from "node:path";
import { runQuietly } from "../shell.ts";
import { ASSET_FOLDER, bytecodeAsset, CHECK_BYTECODE_FLAG, PROGRAM, SOURCE_SUFFIX } from "./layout.ts";

const bytecodePath = (bundleFolder: string, script: string) => join(bundleFolder, ASSET_FOLDER, bytecodeAsset(script));

function listScripts(bundleFolder: string): string[] {
  const names = Array.from(Deno.readDirSync(join(bundleFolder, ASSET_FOLDER)), ({ name }) => name);
  return names.filter((name) => name.endsWith(SOURCE_SUFFIX)).map((name) => basename(name, SOURCE_SUFFIX)).sort();
}

/** Empties the bytecode, so that each script is compiled when it is loaded. */
export async function clearBytecode(bundleFolder: string): Promise<void> {
  for (const script of listScripts(bundleFolder)) await Deno.writeTextFile(bytecodePath(bundleFolder, script), "");
}

/** Runs `rehearsal.ts` with this command line, which must use the same runtime and flags as the program will. */
export async function recordBytecode(bundleFolder: string, rehearsal: readonly string[]): Promise<void> {
  const cwd = await Deno.makeTempDir({ prefix: "agentao-rehearsal-" });
  const kept = Object.entries(Deno.env.toObject()).filter(([name]) => /^(path|systemroot|deno_dir)$/i.test(name));
  try {
    const options = { cwd, clearEnv: true, env: Object.fromEntries(kept) };
    await runQuietly("The rehearsal", [...rehearsal, join(bundleFolder, ASSET_FOLDER)], options);
  } finally {
    await Deno.remove(cwd, { recursive: true });
  }
}

/** Starts the finished program, and throws unless it accepts the bytecode of each script that has some. */
export async function checkBytecode(bundleFolder: string, program: readonly string[]): Promise<void> {
  const recorded = listScripts(bundleFolder).filter((name) =>
    name === PROGRAM || Deno.statSync(bytecodePath(bundleFolder, name)).size
  );
  await runQuietly("The bytecode check", [...program, CHECK_BYTECODE_FLAG, ...recorded]);
}
