// Git's config can point to hooks and to more config files in the workspace. Those are control files too.
import { basename, dirname, join } from "node:path";
import { absolutePath } from "../../base/paths.ts";
import { tryLstat, tryReadDir } from "../../os/files.ts";
import { findGitFolder } from "../../os/git/checkout.ts";
import { readGitConfig } from "../../os/git/config_file.ts";
import { resolveLinksOrKeep } from "../../os/real_paths.ts";
import type { Confinement } from "../plan/confinement.ts";

export type GitUser = Pick<Confinement, "home" | "globalGitConfigs">;

/** Only these names are guarded, because a folder of hooks may also hold scripts that the model is asked to edit. */
const HOOK_NAMES = ("applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg " +
  "commit-msg post-commit pre-rebase post-checkout post-merge pre-push pre-receive update proc-receive post-receive " +
  "post-update reference-transaction push-to-checkout pre-auto-gc post-rewrite sendemail-validate post-index-change")
  .split(" ");

/** Whether the repository of any checkout above this real path would run it as a hook, or read it as config. */
export function isRunByGit(real: string, user: GitUser): boolean {
  for (let path = real; dirname(path) !== path; path = dirname(path)) {
    if (findFilesThatGitRuns(dirname(path), user).includes(real)) return true;
  }
  return false;
}

/** The hooks and config files of the checkout at `top`, except those with fixed names in its git folder. */
export function findFilesThatGitRuns(top: string, { home, globalGitConfigs }: GitUser): string[] {
  const gitFolder = findGitFolder(join(top, ".git"));
  if (!gitFolder) return [];
  const common = basename(dirname(gitFolder)) === "worktrees" ? dirname(dirname(gitFolder)) : gitFolder;
  const usual = [join(common, "config"), join(gitFolder, "config.worktree"), ...globalGitConfigs];
  const files = readGitConfig(usual, home);
  const hookFolders = files.flatMap(({ settings }) => settings).filter(({ name }) => name === "core.hookspath")
    .map(({ value }) => absolutePath(value, { workingDirectory: top, home }));

  const ownHooks = join(common, "hooks");
  if (tryLstat(ownHooks)?.isSymlink) hookFolders.push(ownHooks);
  const linkedHooks = [ownHooks, ...hookFolders].flatMap((folder) =>
    tryReadDir(folder).filter(({ name, isSymlink }) => isSymlink && HOOK_NAMES.includes(name))
      .map(({ name }) => resolveLinksOrKeep(join(folder, name)))
  );
  const withRealPaths = (paths: string[]) => [...new Set([...paths, ...paths.map(resolveLinksOrKeep)])];
  return [
    ...withRealPaths(files.map(({ path }) => path).filter((path) => !usual.includes(path))),
    ...withRealPaths(hookFolders).flatMap((folder) => HOOK_NAMES.map((name) => join(folder, name))),
    ...linkedHooks,
  ].filter((path) => !path.startsWith(join(ownHooks, "/")));
}
