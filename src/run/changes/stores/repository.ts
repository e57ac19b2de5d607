import { join } from "node:path";
import type { Environment } from "../../../base/json.ts";
import { tryLstat } from "../../../os/files.ts";
import { findCheckout, findGitFolder, prefixOf } from "../../../os/git/checkout.ts";
import { type GitSetting, globalConfigPaths, readGitConfig, userGitFolders } from "../../../os/git/config_file.ts";
import { fileStamp } from "../../../os/stamps.ts";

/** A working tree and the folders in which git keeps its data. A linked worktree has its own beside the common one. */
export type Repository = {
  top: string;
  /** The workspace's path from the top: empty, or with a slash at the end. */
  prefix: string;
  gitFolder: string;
  commonFolder: string;
  usersIndex: string;
};

export function findRepository(workspace: string): Repository | undefined {
  const { top, gitFolders: [commonFolder] = [] } = findCheckout(workspace) ?? {};
  const gitFolder = top && findGitFolder(join(top, ".git"));
  if (!top || !gitFolder || !commonFolder) return undefined;
  return { top, prefix: prefixOf(workspace, top), gitFolder, commonFolder, usersIndex: join(gitFolder, "index") };
}

/** Differs once the user's index has been written. Undefined while there is none. */
export function stampUsersIndex({ usersIndex }: Repository): string | undefined {
  const info = tryLstat(usersIndex);
  return info && `${fileStamp(info)} ${info.mtime?.getTime()}`;
}

/** Whether a setting or a file outside the checkout may change its ignore rules or attributes. Only git knows how. */
export function hasOutsideRules(
  { gitFolder, commonFolder }: Repository,
  { home, environment }: { home?: string; environment: Environment },
): boolean {
  const defaults = userGitFolders(home, environment)
    .flatMap((folder) => [join(folder, "ignore"), join(folder, "attributes")]);
  const configs = [join(commonFolder, "config"), join(gitFolder, "config.worktree")];
  return defaults.some((path) => tryLstat(path)) ||
    readGitConfig([...configs, ...globalConfigPaths(home, environment)], home)
      .some(({ settings }) => settings.some(changesRules));
}

function changesRules({ name, value }: GitSetting): boolean {
  return name === "core.ignorecase" ? value !== "false" : /^core\.(excludes|attributes)file$/.test(name);
}
