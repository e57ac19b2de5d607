import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { cellWorkerUrl, installedRipgrep, readTemplateEngine } from "../../src/libs/assets.ts";
import { readFromPackage, root, run } from "../shell.ts";
import { clearBytecode, recordBytecode } from "./bytecode.ts";
import {
  ASSET_FOLDER,
  CELL_FILE,
  LAUNCHER_FILE,
  PROGRAM,
  REHEARSAL_FILE,
  RIPGREP_ASSET,
  SEPARATE_LIBRARIES,
  sourceOf,
  SPANS_FILE,
  TEMPLATE_ENGINE_ASSET,
} from "./layout.ts";
import { programName, RIPGREP_PLATFORMS } from "./targets.ts";

/** The flags that the program needs of Deno. It narrows them itself, for its tools. */
export const RUNTIME_FLAGS: readonly string[] = [
  "--allow-all",
  "--no-prompt",
  "--unstable-worker-options",
  // A young heap of this size spares a short run every garbage collection.
  "--v8-flags=--min-semi-space-size=8",
  "--no-config",
  "--no-lock",
];

/** Writes the whole program as plain JavaScript, with bytecode for this Deno, and gives its entry point. */
export async function bundle(folder: string, target: string = Deno.build.target): Promise<string> {
  const asset = (name: string) => join(folder, ASSET_FOLDER, name);
  await Deno.remove(folder, { recursive: true }).catch(() => {});
  await Deno.mkdir(join(folder, ASSET_FOLDER), { recursive: true });

  const importMap = join(folder, "import_map.json");
  const assets = pathToFileURL(join(root, "src/libs/assets.ts")).href;
  await Deno.writeTextFile(
    importMap,
    JSON.stringify({ imports: { [assets]: import.meta.resolve("./bundled_assets.ts") } }),
  );
  const separate = SEPARATE_LIBRARIES.map((name) => `--external=*/libs/${name}.ts`);
  // The first call installs Deno's bundler, which several at once would trip over.
  await bundleModule("scripts/build/launcher.ts", join(folder, LAUNCHER_FILE));
  await Promise.all([
    bundleScript("src/cli/main.ts", asset(sourceOf(PROGRAM)), [`--import-map=${importMap}`, ...separate]),
    ...SEPARATE_LIBRARIES.map((name) => bundleScript(`src/libs/${name}.ts`, asset(sourceOf(name)))),
    bundleModule(fileURLToPath(cellWorkerUrl), join(folder, CELL_FILE)),
    bundleModule("scripts/build/rehearsal.ts", join(folder, REHEARSAL_FILE)),
  ]);
  await Deno.remove(importMap);

  await Deno.writeFile(asset(TEMPLATE_ENGINE_ASSET), readTemplateEngine());
  await Deno.writeFile(asset(RIPGREP_ASSET), await ripgrepFor(target));
  await Deno.writeTextFile(join(folder, SPANS_FILE), "{}");
  await clearBytecode(folder);
  await recordBytecode(folder, bundleCommand(join(folder, REHEARSAL_FILE)));
  return join(folder, LAUNCHER_FILE);
}

function bundleModule(entryPoint: string, output: string, flags: readonly string[] = []): Promise<void> {
  return run([Deno.execPath(), "bundle", "--quiet", "--minify", ...flags, "--output", output, entryPoint]);
}

/** A function expression for the script loader to call. */
async function bundleScript(entryPoint: string, output: string, flags: readonly string[] = []): Promise<void> {
  await bundleModule(entryPoint, output, ["--format=cjs", ...flags]);
  const code = withOwnUrl(await Deno.readTextFile(output))
    // A script has no module loader behind it.
    .replace(/\bimport\(("[^"]+")\)/g, "Promise.try(require,$1).then(m=>({default:m,...m}))")
    // One character beyond ASCII would double the size of the whole text in memory.
    .replace(/[\u0080-\uffff]/g, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
  await Deno.writeTextFile(output, `(function(module,exports,require,bundleUrl,readAsset){"use strict";${code}\n})`);
}

/** In a script, `import.meta` has become an empty object. A library that hands its URL to `createRequire` gets ours. */
function withOwnUrl(code: string): string {
  const names = [...code.matchAll(/createRequire\)?\(([\w$]+)\.url\)/g)].map(([, name]) => name!);
  return names.reduce(
    (code, name) => code.replace(RegExp(`(?<![\\w$.])${RegExp.escape(name)}\\.url\\b`, "g"), "bundleUrl"),
    code,
  );
}

/** The command line that runs a bundle on this Deno. */
export function bundleCommand(entryPoint: string): string[] {
  return [Deno.execPath(), "run", ...RUNTIME_FLAGS, entryPoint];
}

async function ripgrepFor(target: string): Promise<Uint8Array> {
  const ours = await installedRipgrep();
  if (target === Deno.build.target) return await Deno.readFile(ours);
  const { version } = JSON.parse(await Deno.readTextFile(join(dirname(ours), "../package.json")));
  return await readFromPackage(
    `@vscode/ripgrep-${RIPGREP_PLATFORMS[target]}`,
    version,
    `bin/${programName("rg", target)}`,
  );
}
