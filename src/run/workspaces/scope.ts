// What a run in a working directory can change, and so what has to be restored or kept apart.
import { join } from "node:path";
import { isWithin } from "../../base/paths.ts";
import { tryLstat, tryReadDir, tryReadText, unlessFailing } from "../../os/files.ts";
import { findCheckout, findGitFolder } from "../../os/git/checkout.ts";
import { projectPath } from "../../os/project_folder.ts";

/** Real paths. A root may be a file, be missing, or lie below a path that is left out. */
export type Scope = { roots: string[]; leaveOut: string[] };

/** What all the working trees of a repository write to. */
const SHARED_GIT_NAMES = ["objects", "refs", "logs/refs", "packed-refs", "reftable", "worktrees", "config", "lfs"];

/** The checkout around a working directory, and the git folder if that lies elsewhere. */
export function foldersAround(cwd: string): [string, ...string[]] {
  const { top = cwd, gitFolders = [] } = findCheckout(cwd) ?? {};
  return [top, ...gitFolders.filter((folder) => !isWithin(folder, top))];
}

/**
 * What is put back between tries in the user's own workspace. Somebody may be working in another working tree of the
 * repository, so of the shared git data only the branch that is checked out here is included then.
 */
export function scopeInPlace(cwd: string, ownPaths: readonly string[]): Scope {
  const { top = cwd, gitFolders: [common] = [] } = findCheckout(cwd) ?? {};
  const leaveOut = [...ownPaths, projectPath(cwd, "replays"), ...openLogs(top)];
  const registered = common ? tryReadDir(join(common, "worktrees")) : [];
  if (!common || registered.length === 0) return { roots: foldersAround(cwd), leaveOut };

  const own = findGitFolder(join(top, ".git"))!;
  const branch = /^ref: (refs\/heads\/(?!.*\.\.).+)/.exec(tryReadText(join(own, "HEAD")) ?? "")?.[1];
  const otherTrees = registered.flatMap(({ name }) => {
    const dotGit = tryReadText(join(common, "worktrees", name, "gitdir"))?.trim();
    return dotGit && join(dotGit, "..") !== top ? [join(dotGit, "..")] : [];
  });
  return {
    roots: [
      top,
      ...isWithin(own, top) ? [] : [own],
      ...branch ? [join(common, branch), join(common, "logs", branch)] : [],
    ],
    leaveOut: [...leaveOut, ...otherTrees, ...SHARED_GIT_NAMES.map((name) => join(common, name))],
  };
}

/**
 * The files in a folder that some process has open for writing only, such as our own output, redirected or piped into
 * `tee`. Linux shows that in the mode of the descriptor's link. Elsewhere only our own output can be found.
 */
function openLogs(folder: string): string[] {
  if (Deno.build.os !== "linux") return ownOutputsIn(folder);
  const processes = tryReadDir("/proc").filter(({ name }) => /^\d+$/.test(name));
  const links = processes.flatMap(({ name }) =>
    tryReadDir(`/proc/${name}/fd`).map((descriptor) => `/proc/${name}/fd/${descriptor.name}`)
  );
  return links.flatMap((link) => {
    const path = unlessFailing(() => Deno.readLinkSync(link));
    return path?.startsWith(`${folder}/`) && ((tryLstat(link)?.mode ?? 0) & 0o600) === 0o200 ? [path] : [];
  });
}

function ownOutputsIn(folder: string): string[] {
  const inodes = ["/dev/stdout", "/dev/stderr"].flatMap((path) => unlessFailing(() => Deno.statSync(path).ino) ?? []);
  return tryReadDir(folder).map(({ name }) => join(folder, name))
    .filter((path) => inodes.includes(tryLstat(path)?.ino ?? NaN));
}
