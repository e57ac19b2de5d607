// Divides the program into scripts. Loading a script costs time for each of its functions, used or not, so the first
// script holds only what every run needs, and each of the others is loaded by the `import()` that leads to it.
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { scratchFolder } from "../files.ts";
import { root, run } from "../shell.ts";
import { PROGRAM, SEPARATE_LIBRARIES, sourceAsset } from "./layout.ts";
import { joinAsScript, type Module, moduleName, rewriteModule } from "./rewrite.ts";

/** What these modules import statically goes into the first script. */
export const START_MODULES: readonly string[] = ["src/cli/main.ts", "src/cli/commands/run.ts"];

/** The source files that a bundle has in another form. */
const REPLACEMENTS = {
  "src/libs/assets.ts": "./bundled_assets.ts",
  "src/model/catalogue/table.ts": "./bundled_model_table.ts",
};

export function runBundler(args: readonly string[]): Promise<void> {
  return run([Deno.execPath(), "bundle", "--quiet", "--minify", ...args]);
}

export async function writeScripts(assetFolder: string): Promise<void> {
  const modules = await bundleModules();
  if (!modules.values().some(({ code }) => /\breadAsset\(/.test(code))) {
    throw new Error("The bundler did not replace src/libs/assets.ts by bundled_assets.ts");
  }
  const atStart = new Set(START_MODULES.map(moduleName));
  for (const name of atStart) modules.get(name)?.imports.forEach((imported) => atStart.add(imported));
  for (const [script, members] of Map.groupBy(modules, ([name]) => atStart.has(name) ? PROGRAM : name)) {
    await Deno.writeTextFile(join(assetFolder, sourceAsset(script)), joinAsScript(members));
  }
}

async function bundleModules(): Promise<Map<string, Module>> {
  await using scratch = await scratchFolder();
  const [importMap, output] = [join(scratch.path, "import_map.json"), join(scratch.path, "modules")];
  const imports = Object.entries(REPLACEMENTS).map(([path, replacement]) => [
    pathToFileURL(join(root, path)).href,
    import.meta.resolve(replacement),
  ]);
  await Deno.writeTextFile(importMap, JSON.stringify({ imports: Object.fromEntries(imports) }));
  const separate = SEPARATE_LIBRARIES.map((name) => `--external=*/libs/${name}.ts`);
  await Promise.all([
    runBundler(["--code-splitting", `--import-map=${importMap}`, ...separate, "--outdir", output, ...START_MODULES]),
    runBundler(["--outdir", join(output, "libs"), ...SEPARATE_LIBRARIES.map((name) => `src/libs/${name}.ts`)]),
  ]);
  const modules = new Map<string, Module>();
  for (const path of (await readdir(output, { recursive: true })).filter((path) => path.endsWith(".js")).sort()) {
    const name = moduleName(path);
    if (modules.has(name)) throw new Error(`Two of the bundle's modules are named "${name}"`);
    modules.set(name, rewriteModule(name, await Deno.readTextFile(join(output, path))));
  }
  return modules;
}
