// Runs the bundled program. It is a classic script, not a module, because only for a script can V8 be handed
// bytecode that was compiled at build time, and compiling is most of what a short run would cost.
import path from "node:path";
import process from "node:process";
import util from "node:util";
import { Script } from "node:vm";
import { readAsset } from "./asset_reader.ts";
import { bytecodeAsset, PROGRAM, sourceAsset } from "./layout.ts";

export type Program = { main(args: readonly string[]): Promise<number> };

/** Imported statically, because `process.getBuiltinModule` first loads all of Node's module system. */
const ALWAYS_NEEDED: Readonly<Record<string, unknown>> = { "node:path": path, "node:util": util };

export const loadedScripts = new Map<string, { script: Script; exports: unknown }>();

export function loadProgram(): Program {
  return loadScript(PROGRAM) as Program;
}

export function acceptsBytecode(name: string): boolean {
  return compileScript(name).cachedDataRejected === false;
}

/** V8 ignores bytecode that is empty, or that was made by another version or with other flags, and compiles as usual. */
function compileScript(name: string): Script {
  const options = { filename: name, cachedData: readAsset(bytecodeAsset(name)) };
  return new Script(new TextDecoder().decode(readAsset(sourceAsset(name))), options);
}

function loadScript(name: string): unknown {
  if (!loadedScripts.has(name)) {
    const script = compileScript(name);
    const module = { exports: {} };
    script.runInThisContext()(module, module.exports, require, import.meta.url, readAsset);
    loadedScripts.set(name, { script, exports: module.exports });
  }
  return loadedScripts.get(name)!.exports;
}

/** Gives a built-in module, or one of the libraries that are scripts of their own. */
function require(specifier: string): unknown {
  const [, library] = /\/libs\/(\w+)\.ts$/.exec(specifier) ?? [];
  return library === undefined ? ALWAYS_NEEDED[specifier] ?? process.getBuiltinModule(specifier) : loadScript(library);
}
