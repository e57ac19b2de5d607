import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { cellWorkerUrl, installedRipgrep, readTemplateEngine, supervisorWorkerUrl } from "../../src/libs/assets.ts";
import { readModelTable } from "../../src/model/catalogue/table.ts";
import { removeTree } from "../../src/os/file_writes.ts";
import { rewriteAsScript } from "./rewrite.ts";
import { readFromPackage, root, run } from "../shell.ts";
import { checkBytecode, clearBytecode, recordBytecode } from "./bytecode.ts";
import {
  ASSET_FOLDER,
  CELL_FILE,
  LAUNCHER_FILE,
  MODEL_TABLE_ASSET,
  PROGRAM,
  REHEARSAL_FILE,
  RIPGREP_ASSET,
  SEPARATE_LIBRARIES,
  sourceAsset,
  SPANS_FILE,
  SUPERVISOR_FILE,
  TEMPLATE_ENGINE_ASSET,
} from "./layout.ts";
import { programName, RIPGREP_PLATFORMS } from "./targets.ts";

/** Deno's flags for the program. It gives its tools fewer permissions, in a Worker. */
export const RUNTIME_FLAGS: readonly string[] = [
  "--allow-all",
  "--no-prompt",
  "--unstable-worker-options",
  // With a young generation of 8 MB, a short run ends before its first garbage collection.
  // The supervisor collects its garbage early, which keeps it from ever touching that much.
  "--v8-flags=--min-semi-space-size=8,--expose-gc",
  "--no-config",
  "--no-lock",
];

/** Writes the program as plain JavaScript and gives its entry point. Only a bundle for this machine gets bytecode. */
export async function bundle(folder: string, target: string = Deno.build.target): Promise<string> {
  const asset = (name: string) => join(folder, ASSET_FOLDER, name);
  removeTree(folder);
  await Deno.mkdir(join(folder, ASSET_FOLDER), { recursive: true });

  const importMap = join(folder, "import_map.json");
  const sourceUrl = (path: string) => pathToFileURL(join(root, path)).href;
  const imports = {
    [sourceUrl("src/libs/assets.ts")]: import.meta.resolve("./bundled_assets.ts"),
    [sourceUrl("src/model/catalogue/table.ts")]: import.meta.resolve("./bundled_model_table.ts"),
  };
  await Deno.writeTextFile(importMap, JSON.stringify({ imports }));
  const separate = SEPARATE_LIBRARIES.map((name) => `--external=*/libs/${name}.ts`);
  // The first call installs Deno's bundler. It runs alone, since concurrent installations collide.
  await bundleModule("scripts/build/launcher.ts", join(folder, LAUNCHER_FILE));
  await Promise.all([
    bundleScript(folder, PROGRAM, "src/cli/main.ts", [`--import-map=${importMap}`, ...separate]),
    ...SEPARATE_LIBRARIES.map((name) => bundleScript(folder, name, `src/libs/${name}.ts`)),
    bundleModule(fileURLToPath(cellWorkerUrl), join(folder, CELL_FILE)),
    bundleModule(fileURLToPath(supervisorWorkerUrl), join(folder, SUPERVISOR_FILE)),
    bundleModule("scripts/build/rehearsal.ts", join(folder, REHEARSAL_FILE)),
  ]);
  await Deno.remove(importMap);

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

function bundleModule(entryPoint: string, output: string, flags: readonly string[] = []): Promise<void> {
  return run([Deno.execPath(), "bundle", "--quiet", "--minify", ...flags, "--output", output, entryPoint]);
}

async function bundleScript(folder: string, name: string, entryPoint: string, flags: string[] = []): Promise<void> {
  const output = join(folder, ASSET_FOLDER, sourceAsset(name));
  await bundleModule(entryPoint, output, ["--format=cjs", ...flags]);
  await Deno.writeTextFile(output, rewriteAsScript(name, await Deno.readTextFile(output)));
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
