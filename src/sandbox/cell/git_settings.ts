// Git's settings can move its hooks, and more settings, out of the git folder and into the workspace.
import { basename, dirname, join } from "node:path";
import { absolutePath } from "../../base/paths.ts";
import { tryLstat, tryReadDir, tryReadText } from "../../os/files.ts";
import { findGitFolder } from "../../os/git/checkout.ts";
import { settingsIn } from "../../os/git/config_file.ts";
import { resolveLinksOrKeep } from "../../os/real_paths.ts";

/** A folder of hooks may hold the project's other scripts too, and those are the work itself. */
const HOOK_NAMES = ("applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg " +
  "commit-msg post-commit pre-rebase post-checkout post-merge pre-push pre-receive update proc-receive post-receive " +
  "post-update reference-transaction push-to-checkout pre-auto-gc post-rewrite sendemail-validate post-index-change")
  .split(" ");

/** Settings files can include one another in a circle, by ever longer paths. */
const MOST_SETTINGS_FILES = 100;

/** Whether the repository of any checkout above this real path would run it as a hook, or read it as settings. */
export function isRunByGit(real: string, home: string | undefined): boolean {
  for (let path = real; dirname(path) !== path; path = dirname(path)) {
    if (filesThatGitRuns(dirname(path), home).includes(real)) return true;
  }
  return false;
}

/** The hooks and settings files of the checkout at `top`, but for those with fixed names in its git folder. */
export function filesThatGitRuns(top: string, home: string | undefined): string[] {
  const gitFolder = findGitFolder(join(top, ".git"));
  if (!gitFolder) return [];
  const common = basename(dirname(gitFolder)) === "worktrees" ? dirname(dirname(gitFolder)) : gitFolder;
  const usual = [
    join(common, "config"),
    join(gitFolder, "config.worktree"),
    ...home ? [join(home, ".gitconfig"), join(home, ".config/git/config")] : [],
  ];
  const settingsFiles = new Set(usual);
  const hookFolders: string[] = [];
  for (const file of settingsFiles) {
    for (const [name, value] of settingsIn(tryReadText(file) ?? "")) {
      if (name === "core.hookspath") hookFolders.push(absolutePath(value, { workingDirectory: top, home }));
      if (/^include(if)?\.path$/.test(name) && settingsFiles.size < MOST_SETTINGS_FILES) {
        settingsFiles.add(absolutePath(value, { workingDirectory: dirname(file), home }));
      }
    }
  }

  const ownHooks = join(common, "hooks");
  if (tryLstat(ownHooks)?.isSymlink) hookFolders.push(ownHooks);
  const linkedHooks = [ownHooks, ...hookFolders].flatMap((folder) =>
    tryReadDir(folder).filter(({ name, isSymlink }) => isSymlink && HOOK_NAMES.includes(name))
      .map(({ name }) => resolveLinksOrKeep(join(folder, name)))
  );
  const withReal = (paths: string[]) => [...new Set([...paths, ...paths.map(resolveLinksOrKeep)])];
  return [
    ...withReal([...settingsFiles].filter((file) => !usual.includes(file))),
    ...withReal(hookFolders).flatMap((folder) => HOOK_NAMES.map((name) => join(folder, name))),
    ...linkedHooks,
  ].filter((path) => !path.startsWith(join(ownHooks, "/")));
}
