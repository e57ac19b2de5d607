// Setup ran before the model's change, and on a fresh checkout it runs after it. This says where that could matter.
import { basename, join } from "node:path";
import { isJsonObject, tryParseJson } from "../../base/json.ts";
import { parentsOf } from "../../base/paths.ts";
import { tryLstat, tryReadText } from "../../os/files.ts";

/** What package managers read. */
const DEPENDENCY_FILE =
  /(^|\/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-.*\.yaml|.*\.lockb?|\.(npmrc|yarnrc.*|gitmodules|python-version|pnpmfile\.cjs)|(requirements|constraints).*\.(txt|in)|pyproject\.toml|setup\.(py|cfg)|Pipfile|go\.(mod|sum|work)|Cargo\.toml|pom\.xml|.*\.gradle(\.kts)?|Gemfile|composer\.json|deno\.jsonc?)$|(^|\/)patches\//;

/** What they write. */
const INSTALLED = /(^|\/)(node_modules|vendor|site-packages|\.yarn|\.pnp\.[\w.]+|\.husky|[\w.-]+\.egg-info)(\/|$)/;

/** A package manager's command that only fetches dependencies. It may have nothing to write in the workspace. */
const INSTALLER =
  /\b((npm|pnpm|bun) (ci|i|install)|yarn( install|$| -)|pip3? install|uv sync|poetry install|go mod download|cargo fetch|dependency:(go-offline|resolve)|bundle install|composer install)/;

/** Without `--editable`, Python's installers copy the project's own code into the environment, wherever that is. */
const COPIES_PROJECT = /\bpip3?\b.* install\b.*(?<! -e| --editable) ['"]?\.(\/[\w./-]*)?(\[|['"\s]|$)|--no-editable/;

/** Scripts of `package.json` that every install runs. */
const INSTALL_SCRIPTS = ["preinstall", "install", "postinstall", "prepare"];

/**
 * Whether setup, which wrote these paths, may have read the project's own files, and not only its lists of dependencies.
 * One that neither installs nor writes anything, as a compiler's check, can still fail on the patched tree.
 */
export function dependsOnSource(
  root: string,
  commands: readonly string[],
  written: readonly string[],
  isOwnOutput: (path: string) => boolean,
): boolean {
  const isInPythonEnvironment = pythonEnvironmentTest(root);
  const isInstalled = (path: string) =>
    INSTALLED.test(path) || DEPENDENCY_FILE.test(path) || isInPythonEnvironment(path);
  const outputs = written.filter((path) => isInstalled(path) || !isOwnOutput(path));
  if (commands.some((command) => COPIES_PROJECT.test(command))) return true;
  if (outputs.length === 0) return !commands.every((command) => INSTALLER.test(command));
  return !outputs.every(isInstalled) ||
    outputs.some((path) => isCopyOfLocalPackage(root, path)) ||
    (outputs.some((path) => path.includes("node_modules/")) && runsScriptOnInstall(root));
}

function pythonEnvironmentTest(root: string): (path: string) => boolean {
  const known = new Map<string, boolean>();
  function isEnvironment(folder: string): boolean {
    if (!known.has(folder)) known.set(folder, tryLstat(join(root, folder, "pyvenv.cfg")) !== undefined);
    return known.get(folder)!;
  }
  return (path) => parentsOf(path).some(isEnvironment);
}

/** Python's installers note in `direct_url.json` that a package came from a folder, and whether they only linked to it. */
function isCopyOfLocalPackage(root: string, path: string): boolean {
  const origin = path.endsWith(".dist-info/direct_url.json") && readJson(join(root, path));
  return isJsonObject(origin) && isJsonObject(origin.dir_info) && origin.dir_info.editable !== true;
}

/** Husky's script only installs git hooks. */
function runsScriptOnInstall(root: string): boolean {
  const manifest = readJson(join(root, "package.json"));
  const scripts = isJsonObject(manifest) && isJsonObject(manifest.scripts) ? manifest.scripts : {};
  return INSTALL_SCRIPTS.some((name) => name in scripts && !/^husky( install)?$/.test(String(scripts[name])));
}

function readJson(path: string): unknown {
  return tryParseJson(tryReadText(path) ?? "");
}

/** Whether setup reads this file even if it builds nothing: a list of dependencies, or a file that a command names. */
export function isReadBySetup(path: string, commands: readonly string[]): boolean {
  return DEPENDENCY_FILE.test(path) ||
    commands.some((command) => command.split(/[\s"'=<>;&|()/]+/).includes(basename(path)));
}
