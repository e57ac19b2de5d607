// Runs the bundled program. It consists of classic scripts, not of modules, because only for a script can V8 be handed
// bytecode that was compiled at build time, and compiling is most of what a short run would cost.
import path from "node:path";
import util from "node:util";
import { Script } from "node:vm";
import { readAsset } from "./asset_reader.ts";
import { bytecodeAsset, PROGRAM, sourceAsset } from "./layout.ts";

export type Program = { main(args: readonly string[]): Promise<number> };

/** Runs a module, and returns its exports. */
type ModuleCode = (load: typeof require, bundleUrl: string, read: typeof readAsset) => unknown;

export const loadedScripts = new Map<string, Script>();
const moduleCode = new Map<string, ModuleCode>();
/** These two are imported statically, because `process.getBuiltinModule` first loads all of Node's module system. */
const moduleExports = new Map<string, unknown>([["node:path", path], ["node:util", util]]);

export function loadProgram(): Program {
  loadScript(PROGRAM);
  return require("main") as Program;
}

export function acceptsBytecode(name: string): boolean {
  return compileScript(name).cachedDataRejected === false;
}

/** V8 ignores bytecode that is empty, or that was made by another version or with other flags, and compiles as usual. */
function compileScript(name: string): Script {
  const options = { filename: name, cachedData: readAsset(bytecodeAsset(name)) };
  return new Script(new TextDecoder().decode(readAsset(sourceAsset(name))), options);
}

function loadScript(name: string): void {
  const script = compileScript(name);
  loadedScripts.set(name, script);
  for (const [module, code] of Object.entries<ModuleCode>(script.runInThisContext())) moduleCode.set(module, code);
}

/** A module that is not in the first script has a script of its own, with the same name. */
function require(name: string): unknown {
  if (moduleExports.has(name)) return moduleExports.get(name);
  if (name.startsWith("node:")) return globalThis.process.getBuiltinModule(name);
  if (!moduleCode.has(name)) loadScript(name);
  moduleExports.set(name, moduleCode.get(name)!(require, import.meta.url, readAsset));
  return moduleExports.get(name);
}
