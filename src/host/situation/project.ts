// Facts about the workspace. All of them are names that the checkout chose, so only plain ones are shown: none can hold a
// sentence or close the runtime's note.
import { dirname, join } from "node:path";
import { isJsonObject, tryParseObject } from "../../base/json.ts";
import { findToolchains } from "../../base/toolchains.ts";
import type { ProgramRunner } from "../../core/ports/capabilities.ts";
import { tryLstat, tryReadDir, tryReadText } from "../../os/files.ts";
import { findCheckout, findGitFolder } from "../../os/git/checkout.ts";
import { listNames } from "./names.ts";

export type ProjectSource = {
  workingDirectory: string;
  /** The operator's own `PATH`, on which git is looked for. */
  searchPath: string;
  mayRead(realPath: string): boolean;
  openRunner(): ProgramRunner | undefined;
  signal: AbortSignal;
};

const NOT_LISTED = [".git", ".agentao"];

export async function describeProject(source: ProjectSource): Promise<string[]> {
  const { workingDirectory, mayRead } = source;
  const names = tryReadDir(workingDirectory).filter(({ name }) => !NOT_LISTED.includes(name))
    .filter(({ name }) => mayRead(join(workingDirectory, name)))
    .map(({ name, isDirectory }) => isDirectory ? `${name}/` : name)
    .sort((a, b) => Number(a.startsWith(".")) - Number(b.startsWith(".")) || (a < b ? -1 : 1));
  return [
    await describeCheckout(source),
    names.length > 0 ? `Top level: ${listNames(names, 480)}` : "The working directory is empty.",
    describeToolchain(new Set(names), workingDirectory),
  ].filter((line) => line !== undefined);
}

async function describeCheckout(source: ProjectSource): Promise<string | undefined> {
  const { top, gitFolders = [] } = findCheckout(source.workingDirectory) ?? {};
  if (top === undefined) return "This is no git checkout.";
  const gitFolder = gitFolders.length > 0 ? findGitFolder(join(top, ".git")) : undefined;
  if (!gitFolder) return undefined;
  const head = readOwnFile(join(gitFolder, "HEAD"));
  // A repository that keeps its refs in a table has `.invalid` here.
  const branch = /^ref: refs\/heads\/(?!\.invalid)([\w./+-]{1,80})\s*$/.exec(head)?.[1];
  const position = branch ? `branch ${branch}` : /^[\da-f]{40}/.test(head) ? "detached HEAD" : "a checkout";
  const state = await (await import("./tree_state.ts")).describeTreeState(source, { top, gitFolder });
  return `Git: ${[position, state].filter(Boolean).join("; ")}`;
}

function describeToolchain(names: ReadonlySet<string>, workingDirectory: string): string | undefined {
  const tools = findToolchains(names);
  const manifest = names.has("package.json") ? readOwnFile(join(workingDirectory, "package.json")) : "";
  const { scripts, dependencies, devDependencies } = tryParseObject(manifest) ?? {};
  const hasDependencies = [dependencies, devDependencies].some((list) =>
    isJsonObject(list) && Object.keys(list).length > 0
  );
  const facts = [
    tools.join(", "),
    hasDependencies && !isFoundUpwards(workingDirectory, ["node_modules", ".pnp.cjs"]) &&
    "dependencies are not installed (no node_modules)",
    isJsonObject(scripts) && Object.keys(scripts).length > 0 &&
    `package.json scripts: ${listNames(Object.keys(scripts), 100)}`,
    ...[".venv", "venv"].filter((name) => names.has(`${name}/`)).map((name) => `virtual environment in ${name}`),
  ].filter(Boolean);
  return facts.length > 0 ? `Toolchain: ${facts.join("; ")}` : undefined;
}

/** Node looks for packages in every folder above, which is where a monorepo installs them. */
function isFoundUpwards(folder: string, names: readonly string[]): boolean {
  if (names.some((name) => tryLstat(join(folder, name)))) return true;
  return dirname(folder) !== folder && isFoundUpwards(dirname(folder), names);
}

/** Empty for a symlink, which could lead to a hidden file. */
function readOwnFile(path: string): string {
  return tryLstat(path)?.isFile ? tryReadText(path) ?? "" : "";
}
