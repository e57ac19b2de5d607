import { dirname, join, resolve } from "node:path";
import { relativePath } from "../../base/paths.ts";
import { tryLstat, tryReadText, unlessFailing } from "../files.ts";
import { resolveLinks } from "../real_paths.ts";
import { parseGitConfig } from "./config_file.ts";

/** The checkout that holds a folder: its top, and the folders in which git keeps its data. */
export type Checkout = { top: string; gitFolders: string[] };

/** Finds the nearest checkout at or above a real folder. Its `gitFolders` are verified, so may be made writable. */
export function findCheckout(folder: string): Checkout | undefined {
  const dotGit = join(folder, ".git");
  const info = tryLstat(dotGit);
  if (info?.isDirectory && tryLstat(join(dotGit, "HEAD"))) return { top: folder, gitFolders: [dotGit] };
  if (info && !info.isDirectory) return { top: folder, gitFolders: verifyLinkedGitFolders(folder) };
  return dirname(folder) === folder ? undefined : findCheckout(dirname(folder));
}

/** A folder's path from the top of its checkout, as git writes it: empty, or with a slash at the end. */
export function prefixOf(folder: string, top: string): string {
  const below = relativePath(top, folder);
  return below && `${below}/`;
}

/** Follows a `.git` in a real folder, through a symlink or a `gitdir:` line. The result may be any folder at all. */
export function findGitFolder(dotGit: string): string | undefined {
  const info = tryLstat(dotGit);
  if (!info || info.isDirectory) return info && dotGit;
  const real = unlessFailing(() => resolveLinks(dotGit));
  if (real === undefined || tryLstat(real)?.isDirectory) return real;
  return resolvePointer(dirname(dotGit), /^gitdir: (.+)/.exec(readPlainFile(real))?.[1]);
}

/** The git folder that a linked worktree shares with its main checkout, else the folder itself. Not verified. */
export function findCommonGitFolder(gitFolder: string): string {
  return resolvePointer(gitFolder, tryReadText(join(gitFolder, "commondir"))?.trim()) ?? gitFolder;
}

/** A checkout can ship a `.git` file that points anywhere, so only a git folder that points back is trusted. */
function verifyLinkedGitFolders(top: string): string[] {
  const gitFolder = findGitFolder(join(top, ".git"));
  if (!gitFolder) return [];
  const read = (name: string) => readPlainFile(join(gitFolder, name));
  const worktree = parseGitConfig(read("config")).find(({ name }) => name === "core.worktree");
  if (resolvePointer(gitFolder, worktree?.value) === top) return [gitFolder];
  const common = dirname(dirname(gitFolder));
  const follow = (name: string) => resolvePointer(gitFolder, /.+/.exec(read(name))?.[0]);
  const isWorktree = follow("gitdir") === join(top, ".git") && follow("commondir") === common;
  return isWorktree && gitFolder.startsWith(join(common, "worktrees")) ? [common] : [];
}

/** Empty for a symlink, or for anything else that is not a readable regular file. */
function readPlainFile(path: string): string {
  return tryLstat(path)?.isFile ? tryReadText(path) ?? "" : "";
}

function resolvePointer(base: string, path: string | undefined): string | undefined {
  return path ? unlessFailing(() => resolveLinks(resolve(base, path))) : undefined;
}
