import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { cellWorkerUrl, installedRipgrep, readTemplateEngine, supervisorWorkerUrl } from "../../src/libs/assets.ts";
import { readModelTable } from "../../src/model/catalogue/table.ts";
import { removeTree } from "../../src/os/file_writes.ts";
import { readFromPackage } from "../shell.ts";
import { checkBytecode, clearBytecode, recordBytecode } from "./bytecode.ts";
import {
  ASSET_FOLDER,
  CELL_FILE,
  LAUNCHER_FILE,
  MODEL_TABLE_ASSET,
  REHEARSAL_FILE,
  RIPGREP_ASSET,
  SPANS_FILE,
  SUPERVISOR_FILE,
  TEMPLATE_ENGINE_ASSET,
} from "./layout.ts";
import { runBundler, writeScripts } from "./scripts.ts";
import { programName, RIPGREP_PLATFORMS } from "./targets.ts";

/** Deno's flags for the program. It gives its tools fewer permissions, in a Worker. */
export const RUNTIME_FLAGS: readonly string[] = [
  "--allow-all",
  "--no-prompt",
  "--unstable-worker-options",
  // Each thread has a young generation of its own. Letting those grow costs 10 to 45 MB in a run, and gains no speed.
  // The supervisor collects its garbage early, so that it never touches even this much.
  // Left to itself, V8 lets the old generation of a long run fill up to four times what is in use before it collects.
  "--v8-flags=--min-semi-space-size=2,--max-semi-space-size=2,--expose-gc,--heap-growing-percent=50",
  "--no-config",
  "--no-lock",
];

/** Writes the program as plain JavaScript and gives its entry point. Only a bundle for this machine gets bytecode. */
export async function bundle(folder: string, target: string = Deno.build.target): Promise<string> {
  const asset = (name: string) => join(folder, ASSET_FOLDER, name);
  removeTree(folder);
  await Deno.mkdir(join(folder, ASSET_FOLDER), { recursive: true });

  // The first call installs Deno's bundler. It runs alone, since concurrent installations collide.
  await bundleModule("scripts/build/launcher.ts", join(folder, LAUNCHER_FILE));
  await Promise.all([
    writeScripts(join(folder, ASSET_FOLDER)),
    bundleModule(fileURLToPath(cellWorkerUrl), join(folder, CELL_FILE)),
    bundleModule(fileURLToPath(supervisorWorkerUrl), join(folder, SUPERVISOR_FILE)),
    bundleModule("scripts/build/rehearsal.ts", join(folder, REHEARSAL_FILE)),
  ]);

  await Deno.writeFile(asset(TEMPLATE_ENGINE_ASSET), readTemplateEngine());
  await Deno.writeTextFile(asset(MODEL_TABLE_ASSET), JSON.stringify(await readModelTable()));
  await Deno.writeFile(asset(RIPGREP_ASSET), await readRipgrepFor(target));
  await Deno.writeTextFile(join(folder, SPANS_FILE), "{}");
  await clearBytecode(folder);
  if (target === Deno.build.target) {
    await recordBytecode(folder, bundleCommand(join(folder, REHEARSAL_FILE)));
    await checkBytecode(folder, bundleCommand(join(folder, LAUNCHER_FILE)));
  }
  return join(folder, LAUNCHER_FILE);
}

function bundleModule(entryPoint: string, output: string): Promise<void> {
  return runBundler(["--output", output, entryPoint]);
}

/** The command line that runs a bundle on this Deno. */
export function bundleCommand(entryPoint: string): string[] {
  return [Deno.execPath(), "run", ...RUNTIME_FLAGS, entryPoint];
}

async function readRipgrepFor(target: string): Promise<Uint8Array> {
  const installed = await installedRipgrep();
  if (target === Deno.build.target) return await Deno.readFile(installed);
  const { version } = JSON.parse(await Deno.readTextFile(join(dirname(installed), "../package.json")));
  return await readFromPackage(
    `@vscode/ripgrep-${RIPGREP_PLATFORMS[target]}`,
    version,
    `bin/${programName("rg", target)}`,
  );
}
