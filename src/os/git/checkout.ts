import { dirname, join, resolve } from "node:path";
import { tryLstat, tryReadText, unlessFailing } from "../files.ts";
import { resolveLinks } from "../real_paths.ts";

/** The checkout that holds a folder: its top, and the folders in which git keeps its data. */
export type Checkout = { top: string; gitFolders: string[] };

export function findCheckout(folder: string): Checkout | undefined {
  const dotGit = join(folder, ".git");
  const info = tryLstat(dotGit);
  if (info?.isDirectory && tryLstat(join(dotGit, "HEAD"))) return { top: folder, gitFolders: [dotGit] };
  if (info && !info.isDirectory) return { top: folder, gitFolders: linkedGitFolders(folder) };
  return dirname(folder) === folder ? undefined : findCheckout(dirname(folder));
}

/** Where a `.git` in a real folder leads: to itself, through a symlink, or by a `gitdir:` line. */
export function findGitFolder(dotGit: string): string | undefined {
  const info = tryLstat(dotGit);
  if (!info || info.isDirectory) return info && dotGit;
  const real = unlessFailing(() => resolveLinks(dotGit));
  if (real === undefined || tryLstat(real)?.isDirectory) return real;
  return pathNamedIn(real, /^gitdir: (.+)/, dirname(dotGit));
}

/** A checkout can bring a `.git` file that points anywhere, so only a folder that points back is believed. */
function linkedGitFolders(top: string): string[] {
  const gitFolder = findGitFolder(join(top, ".git"));
  if (!gitFolder) return [];
  const named = (file: string, pattern: RegExp) => pathNamedIn(join(gitFolder, file), pattern, gitFolder);
  if (named("config", /^\s*worktree = (.+)/m) === top) return [gitFolder];
  const common = dirname(dirname(gitFolder));
  const isWorktree = named("gitdir", /(.+)/) === join(top, ".git") && named("commondir", /(.+)/) === common;
  return isWorktree && gitFolder.startsWith(join(common, "worktrees")) ? [common] : [];
}

function pathNamedIn(file: string, pattern: RegExp, base: string): string | undefined {
  const path = tryLstat(file)?.isFile ? pattern.exec(tryReadText(file) ?? "")?.[1] : undefined;
  return path && unlessFailing(() => resolveLinks(resolve(base, path)));
}
