// Turns the bundler's CommonJS output into the text that `script_loader.ts` runs. The rewrites match minified code,
// which a new bundler may spell differently, so each is checked.
import { PROGRAM, SEPARATE_LIBRARIES } from "./layout.ts";

/** Gives a function expression for the script loader to call. Throws if the result would not work. */
export function rewriteAsScript(name: string, bundled: string): string {
  const code = escapeNonAscii(replaceDynamicImports(replaceModuleUrls(bundled)));
  const problem = findLeftover(code) ?? (name === PROGRAM ? findUnmatchedRewrite(code) : undefined);
  if (problem) throw new Error(`Cannot turn the bundle of "${name}" into a script: ${problem}`);
  return `(function(module,exports,require,bundleUrl,readAsset){"use strict";${code}\n})`;
}

/** The bundler has made `import.meta` an empty object. A library that passes its URL to `createRequire` gets ours. */
function replaceModuleUrls(code: string): string {
  const names = [...code.matchAll(/createRequire\)?\(([\w$]+)\.url\)/g)].map(([, name]) => name!);
  return names.reduce(
    (code, name) => code.replace(RegExp(`(?<![\\w$.])${RegExp.escape(name)}\\.url\\b`, "g"), "bundleUrl"),
    code,
  );
}

/** `import()` does not work in a script that `node:vm` runs. */
function replaceDynamicImports(code: string): string {
  return code.replace(/\bimport\(("[^"]+")\)/g, "Promise.try(require,$1).then(m=>({default:m,...m}))");
}

/** With one character beyond Latin-1, V8 would store the whole text at two bytes a character. */
function escapeNonAscii(code: string): string {
  return code.replace(/[\u0080-\uffff]/g, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function findLeftover(code: string): string | undefined {
  const [leftover] = /(\bimport\(\s*["'`]|\bcreateRequire\)?\((?!bundleUrl\))).{0,60}/.exec(code) ?? [];
  return leftover && `no rewrite matched ${leftover}`;
}

function findUnmatchedRewrite(code: string): string | undefined {
  if (!code.includes("Promise.try(require,")) return "the rewrite of import() matched nothing";
  if (!/\breadAsset\b/.test(code)) return "src/libs/assets.ts was not replaced by bundled_assets.ts";
  const library = SEPARATE_LIBRARIES.find((name) => !code.includes(`/libs/${name}.ts"`));
  return library && `it never loads src/libs/${library}.ts, which SEPARATE_LIBRARIES names`;
}
