import { dirname, join } from "node:path";
import { absolutePath, isWithin } from "../../base/paths.ts";
import type { Agentao } from "../../host/agentao.ts";
import { tryLstat, tryReadDir } from "../../os/files.ts";
import { findCheckout } from "../../os/git/checkout.ts";
import { resolveLinksOrKeep } from "../../os/real_paths.ts";
import { listTempFolder } from "../../sandbox/host/mount_points.ts";
import type { ChangeLog } from "../changes/change_log.ts";
import { ASIDE_PREFIX } from "./set_aside.ts";
import type { Area } from "./uncarried.ts";

/** An area, and the folder on its file system in which its files can be put aside. */
export type ProofArea = Area & { asideIn: string };

/** What git itself keeps at the top of its folder, and what we put aside there. */
const GIT_NAMES =
  /^([A-Z_]+|(shared)?index.*|objects|refs|reftable|logs|info|hooks|branches|modules|worktrees|lfs|rr-cache|rebase-\w+|sequencer|packed-refs|shallow|config.*|description|gc\.\w+|\.agentao-aside-.*)$/;

/** Package managers' caches, which other jobs on the machine use at the same time. */
const SHARED_CACHE = /cache|[\\/](\.(m2|gradle|npm|cargo|rustup|ivy2|nuget|local|yarn|pnpm-store)|go)([\\/]|$)/i;

/** Whether a path in the temp folder is one that we or a toolchain write in almost every run. */
export function isUsualScratch(path: string): boolean {
  return /^(cache|tool-outputs|node-compile-cache|hsperfdata_[^/]*)(\/|$)|(^|\/)background-[^/]*\.log$/.test(path);
}

/**
 * Where the model can leave something for the checks outside the patch. The workspace is first. The folders of
 * `sandbox.writable` count unless the run shares them, since a file that is put aside there is gone for the others too.
 */
export function findAreas(
  agent: Agentao,
  log: ChangeLog,
  { sharesWritable }: { sharesWritable: boolean },
): ProofArea[] {
  const { workingDirectory, tempDirectory } = agent;
  const { top = workingDirectory, gitFolders: [gitFolder] = [] } = findCheckout(workingDirectory) ?? {};
  const namesIn = (folder: string) => () => tryReadDir(folder).map(({ name }) => name);
  const isAside = (path: string) => path.startsWith(ASIDE_PREFIX);
  // Test runners and linters do not look into the git folder, and `git clean` leaves it alone.
  const isGitFolderNear = gitFolder && tryLstat(gitFolder)?.dev === tryLstat(workingDirectory)?.dev;
  const asideIn = isGitFolderNear ? gitFolder : workingDirectory;
  const opened = (agent.sandboxSettings.writable ?? [])
    .map((path) => resolveLinksOrKeep(absolutePath(path, agent.surroundings)))
    // Of a folder that holds the whole checkout, such as the home folder, only the checkout can be watched.
    .map((path) => isWithin(top, path) ? top : path);
  const writable = [...new Set(opened)].filter((path) => {
    if (isWithin(path, workingDirectory) || (gitFolder && isWithin(path, gitFolder))) return false;
    if (isWithin(path, top)) return true;
    const overlapsTemp = isWithin(path, tempDirectory) || isWithin(tempDirectory, path);
    return !sharesWritable && !SHARED_CACHE.test(path) && !overlapsTemp;
  });
  const isWatchedElsewhere = (path: string) => [workingDirectory, tempDirectory, join(top, ".git")].includes(path);
  return [
    {
      folder: workingDirectory,
      roots: (signal) => log.store.untrackedRoots(signal),
      // The sandbox guards what is in `.agentao`, and our own records grow there while the checks run.
      accepts: (path) => path === ".agentao" || log.isLeftOut(path),
      asideIn,
    },
    {
      folder: tempDirectory,
      roots: () => listTempFolder(tempDirectory),
      isScratch: true,
      asideIn: dirname(tempDirectory),
    },
    ...gitFolder
      ? [{
        folder: gitFolder,
        roots: namesIn(gitFolder),
        accepts: (path: string) => GIT_NAMES.test(path),
        asideIn: gitFolder,
      }]
      : [],
    ...writable.filter((folder) => tryLstat(join(folder, "."))?.isDirectory).map((folder) => ({
      folder,
      roots: namesIn(folder),
      accepts: (path: string) =>
        isAside(path) || isWatchedElsewhere(join(folder, path)) || log.isOwnFile(join(folder, path)),
      asideIn: isWithin(folder, top) ? asideIn : folder,
    })),
  ];
}
