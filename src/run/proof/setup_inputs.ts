// Setup ran before the model's change, and on a fresh checkout it runs after it. This says where that could matter.
import { basename, join } from "node:path";
import { parentsOf } from "../../base/paths.ts";
import { tryLstat } from "../../os/files.ts";

/** What package managers read. */
const DEPENDENCY_FILE =
  /(^|\/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-.*\.yaml|.*\.lockb?|\.(npmrc|yarnrc.*|gitmodules|python-version|pnpmfile\.cjs)|(requirements|constraints).*\.(txt|in)|pyproject\.toml|setup\.(py|cfg)|Pipfile|go\.(mod|sum|work)|Cargo\.toml|pom\.xml|.*\.gradle(\.kts)?|Gemfile|composer\.json|deno\.jsonc?)$|(^|\/)patches\//;

/** What they write. */
const INSTALLED = /(^|\/)(node_modules|vendor|site-packages|\.yarn|\.pnp\.[\w.]+|\.husky|[\w.-]+\.egg-info)(\/|$)/;

/** Without `--editable`, Python's installers copy the project's own code into the environment. */
const COPIES_PROJECT = /\bpip3?\b.* install\b.*(?<! -e| --editable) ['"]?\.(\/[\w./-]*)?(\[|['"\s]|$)|--no-editable/;

/** Whether setup, which wrote these paths, made anything of the project's own files and not only of its dependencies. */
export function buildsFromSource(
  root: string,
  commands: readonly string[],
  written: readonly string[],
  isOwnOutput: (path: string) => boolean,
): boolean {
  const isEnvironment = new Map<string, boolean>();
  const isInPythonEnvironment = (path: string) =>
    parentsOf(path).some((folder) => {
      if (!isEnvironment.has(folder)) {
        isEnvironment.set(folder, tryLstat(join(root, folder, "pyvenv.cfg")) !== undefined);
      }
      return isEnvironment.get(folder);
    });
  return commands.some((command) => COPIES_PROJECT.test(command)) ||
    written.some((path) =>
      !INSTALLED.test(path) && !DEPENDENCY_FILE.test(path) && !isInPythonEnvironment(path) && !isOwnOutput(path)
    );
}

/** Whether setup reads this file even if it builds nothing: a list of dependencies, or a file that a command names. */
export function isReadBySetup(path: string, commands: readonly string[]): boolean {
  return DEPENDENCY_FILE.test(path) ||
    commands.some((command) => command.split(/[\s"'=<>;&|()/]+/).includes(basename(path)));
}
