// Turns the bundler's modules into the scripts that `script_loader.ts` runs. The rewrites match minified code, which a
// new bundler may spell differently, so the result is checked.
import { basename } from "node:path";
import { messageOf } from "../../src/core/errors.ts";

/** A module as a function that returns its exports. `imports` are the names of those that it loads at once. */
export type Module = { code: string; imports: string[] };

const STATIC_IMPORT =
  /(?<![\w$."'`])import ?(?:([\w$]+),?)? ?(?:\*as ([\w$]+) |\{([\w$ ,]*)\})?(?:from)?"([\w:/.@-]+)";/g;
const EXPORTS = /export\{([\w$ ,]*)\};\s*(?:\/\*[^]*\*\/\s*)?$/;

/** Node's modules keep their specifier. Chunks and libraries go by the name of their file. */
export function moduleName(specifier: string): string {
  return specifier.startsWith("node:") ? specifier : basename(specifier).replace(/\.[jt]s$/, "");
}

/**
 * Throws if the result would not work. An import gets the value that was exported when its module had run, and sees no
 * later assignment, which is why the source has no `export let`.
 */
export function rewriteModule(name: string, bundled: string): Module {
  const imports: string[] = [];
  const body = bundled
    .replace(STATIC_IMPORT, (_, byDefault?: string, whole?: string, named?: string, specifier = "") => {
      imports.push(moduleName(specifier));
      const loaded = `require("${moduleName(specifier)}")`;
      // Only Node's modules are imported by default, and their default export is the module itself.
      const targets = [byDefault, whole, named && `{${named.replaceAll(" as ", ":")}}`].filter(Boolean);
      return targets.map((target) => `const ${target}=${loaded};`).join("") || `${loaded};`;
    })
    // `import()` does not work in a script that `node:vm` runs.
    .replace(/\bimport\("([^"]+)"\)/g, (_, specifier: string) => {
      const loaded = `Promise.try(require,"${moduleName(specifier)}")`;
      return specifier.startsWith("node:") ? `${loaded}.then(m=>({default:m,...m}))` : loaded;
    })
    .replaceAll("import.meta.url", "bundleUrl")
    .replace(EXPORTS, (_, names: string) => `return{${names.replace(/([\w$]+) as ([\w$]+)/g, "$2:$1")}};`);
  const code = `function(require,bundleUrl,readAsset){"use strict";${escapeNonAscii(body)}\n}`;
  const problem = findProblem(code);
  if (problem) throw new Error(`Cannot turn the module "${name}" into a script: ${problem}`);
  return { code, imports };
}

/** A script's value is an object of its modules, by name. */
export function joinAsScript(modules: Iterable<readonly [string, Module]>): string {
  return `({${Array.from(modules, ([name, { code }]) => `"${name}":${code}`).join(",\n")}})`;
}

/** With one character beyond Latin-1, V8 would store the whole text at two bytes a character. */
function escapeNonAscii(code: string): string {
  return code.replace(/[\u0080-\uffff]/g, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function findProblem(code: string): string | undefined {
  const [leftover] = /\bimport\(\s*["'`].{0,60}/.exec(code) ?? [];
  if (leftover) return `no rewrite matched ${leftover}`;
  try {
    // Any other `import` or `export` that is left is a syntax error in a function.
    new Function(`(${code})`);
  } catch (error) {
    return messageOf(error);
  }
}
