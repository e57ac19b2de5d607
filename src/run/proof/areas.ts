import { dirname, join } from "node:path";
import { absolutePath, isWithin } from "../../base/paths.ts";
import type { Agentao } from "../../host/agentao.ts";
import { tryLstat, tryReadDir } from "../../os/files.ts";
import { findCheckout } from "../../os/git/checkout.ts";
import { resolveLinksOrKeep } from "../../os/real_paths.ts";
import type { ChangeLog } from "../changes/change_log.ts";
import type { Area } from "./uncarried.ts";

/** An area, and the folder on its file system in which its files can be put aside. */
export type ProofArea = Area & { asideIn: string };

/** What git itself keeps at the top of its folder, and what we put aside there. */
const GIT_NAMES =
  /^([A-Z_]+|(shared)?index.*|objects|refs|reftable|logs|info|hooks|branches|modules|worktrees|lfs|rr-cache|rebase-\w+|sequencer|packed-refs|shallow|config.*|description|gc\.\w+|\.agentao-aside-.*)$/;

/** Package managers' caches, which other jobs on the machine use at the same time. */
const SHARED_CACHE = /cache|[\\/](\.(m2|gradle|npm|cargo|rustup|ivy2|nuget|local|yarn|pnpm-store)|go)([\\/]|$)/i;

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
  const gitFolder = findCheckout(workingDirectory)?.gitFolders[0];
  const namesIn = (folder: string) => () => tryReadDir(folder).map(({ name }) => name);
  const isAside = (path: string) => path.startsWith(".agentao-aside-");
  // Test runners and linters do not look into the git folder, and `git clean` leaves it alone.
  const isGitFolderNear = gitFolder && tryLstat(gitFolder)?.dev === tryLstat(workingDirectory)?.dev;
  const writable = (sharesWritable ? [] : agent.sandboxSettings.writable ?? [])
    .map((path) => resolveLinksOrKeep(absolutePath(path, agent.surroundings)))
    .filter((path) =>
      !SHARED_CACHE.test(path) &&
      ![workingDirectory, tempDirectory].some((own) => isWithin(path, own) || isWithin(own, path))
    );
  return [
    {
      folder: workingDirectory,
      roots: (signal) => log.store.untrackedRoots(signal),
      // The sandbox guards what is in `.agentao`, and our own records grow there while the checks run.
      accepts: (path) => path === ".agentao" || log.isLeftOut(path),
      asideIn: isGitFolderNear ? gitFolder : workingDirectory,
    },
    { folder: tempDirectory, roots: namesIn(tempDirectory), isScratch: true, asideIn: dirname(tempDirectory) },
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
      accepts: isAside,
      asideIn: folder,
    })),
  ];
}
