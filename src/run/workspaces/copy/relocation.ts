// Makes what names the original by its absolute path name the copy.
import { delimiter, dirname, join, relative } from "node:path";
import type { Environment } from "../../../base/json.ts";
import { isWithin } from "../../../base/paths.ts";
import { tryLstat, tryReadDir, tryReadText } from "../../../os/files.ts";

/** The files in which Python's and Node's installers write down where the project is. */
const INSTALLED_POINTER =
  /[\\/](site-packages[\\/]([^\\/]+\.(pth|egg-link)|_[^\\/]*editable[^\\/]*\.py)|pyvenv\.cfg|node_modules[\\/](\.bin[\\/][^\\/]+|\.modules\.yaml|\.pnpm-workspace-state[^\\/]*))$/;
const ENVIRONMENT_SCRIPT = /[\\/](bin|Scripts)[\\/][^\\/]+$/;

/** The variables that lead commands to code. Others may name a file that we read ourselves, such as a certificate. */
const CODE_VARIABLE =
  /^(PATH|(PYTHON|NODE_|GO|CLASS|GEM_|LD_LIBRARY_)PATH|VIRTUAL_ENV|CONDA_PREFIX|GITHUB_WORKSPACE|CI_PROJECT_DIR|WORKSPACE)$/;

export class Relocation {
  readonly original: string;
  readonly copy: string;
  readonly #pattern: RegExp;

  /** Paths into `results` stay as they are. That folder may lie in the original, and the copy lacks it. */
  constructor(original: string, copy: string, results: string) {
    this.original = original;
    this.copy = copy;
    const whole = (path: string) => String.raw`${RegExp.escape(path)}(?![\w@+~-]|\.\w)`;
    this.#pattern = new RegExp(String.raw`(?<![\w.~}-])(?!${whole(results)})${whole(original)}`, "g");
  }

  /** The text, with each path into the original leading into the copy. */
  text(text: string): string {
    return text.replace(this.#pattern, () => this.copy);
  }

  /** Rewrites a file of the copy, if it is one in which an installer has named the original. */
  file(path: string): void {
    const isInEnvironment = () => ENVIRONMENT_SCRIPT.test(path) && tryLstat(join(path, "../../pyvenv.cfg"));
    const text = INSTALLED_POINTER.test(path) || isInEnvironment() ? tryReadText(path) : undefined;
    if (text === undefined || text.includes("\0") || this.text(text) === text) return;
    const { mode } = Deno.statSync(path);
    Deno.removeSync(path);
    Deno.writeTextFileSync(path, this.text(text), { mode: mode ?? undefined });
  }

  /** An editable install in a Python outside the workspace cannot be rewritten, so `PYTHONPATH` overrides it. */
  environment(environment: Environment): Environment {
    const moved = Object.entries(environment).map(([name, value]) => [
      name,
      value && CODE_VARIABLE.test(name) ? this.text(value) : value,
    ]);
    const relocated: Environment = Object.fromEntries(moved);
    const imported = findSitePackages(environment).filter((folder) => !isWithin(folder, this.original))
      .flatMap(editableFoldersIn).filter((folder) => isWithin(folder, this.original))
      .map((folder) => join(this.copy, relative(this.original, folder)));
    if (imported.length === 0) return relocated;
    return {
      ...relocated,
      PYTHONPATH: [...new Set([relocated.PYTHONPATH, ...imported])].filter(Boolean).join(delimiter),
    };
  }
}

/** Those of the Pythons on the search path, and the user's own. */
function findSitePackages({ PATH = "", HOME }: Environment): string[] {
  const prefixes = [...PATH.split(delimiter).map((folder) => dirname(folder)), ...HOME ? [join(HOME, ".local")] : []];
  return [...new Set(prefixes)].flatMap((prefix) =>
    tryReadDir(join(prefix, "lib")).filter(({ name }) => name.startsWith("python"))
      .flatMap(({ name }) => ["site-packages", "dist-packages"].map((last) => join(prefix, "lib", name, last)))
  );
}

/** A `.pth` file lists folders to import from. The finder that setuptools writes maps each package to its own folder. */
function editableFoldersIn(sitePackages: string): string[] {
  return tryReadDir(sitePackages).flatMap(({ name }) => {
    const read = () => tryReadText(join(sitePackages, name)) ?? "";
    if (name.endsWith(".pth")) return read().split(/\r?\n/).filter((line) => line.startsWith("/"));
    if (!/^__editable__.*_finder\.py$/.test(name)) return [];
    const mapping = /^MAPPING\b.*/m.exec(read())?.[0] ?? "";
    return Array.from(mapping.matchAll(/'([^'.]+)': '(\/[^']+)'/g), ([, , path]) => dirname(path!));
  });
}
