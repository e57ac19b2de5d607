// What commands and file tools see in their mount namespace. This is data only; `../linux/mount_steps.ts` turns it into system calls.
import { join } from "node:path";
import { foldersDownTo, isWithin } from "../../base/paths.ts";
import { tryLstat } from "../../os/files.ts";
import type { Checkout } from "../../os/git/checkout.ts";
import { projectPath } from "../../os/project_folder.ts";

/**
 * How the cell's thread comes by the capability to mount.
 * - `thread`: we have it.
 * - `process`: the cell has a process of its own, in a user namespace.
 * - `root-process`: the same, where that process is root. `realIds` are an ordinary user's, which commands get back.
 */
export type MountAccess = { access: "thread" | "process" | "root-process"; realIds?: { user: number; group: number } };

/**
 * Shows other contents at `path`: those of `source`, or its own with every change kept in `upper`. An overlay's `work`
 * is an empty folder on the file system of `upper`.
 */
export type Layer =
  | { kind: "bind"; path: string; source: string }
  | { kind: "overlay"; path: string; upper: string; work: string };

/** All paths are real. Whatever is not named here is visible and read-only. */
export type MountPlan = MountAccess & {
  /** Mounted first, so that the other fields apply to their contents. */
  layers: Layer[];
  writable: string[];
  /** Inside writable folders: what cannot be renamed or removed, although its contents can be changed. */
  pinned: string[];
  /** Inside writable folders: what cannot be changed at all. */
  locked: string[];
  /** Inside writable folders: what cannot be read. A mount needs something to cover, so all of these exist. */
  covered: string[];
  /** Outside writable folders: what cannot be read, even if it is made or replaced later. */
  withheld: string[];
  /** If this is set, no other device can be opened. */
  devices?: readonly string[];
  /** The folder that appears as /tmp. The machine's own entries of /tmp show through in it, read-only. */
  privateTmp?: string;
  amendsGvisor?: boolean;
};

export type MountRequest = MountAccess & {
  workspace: string;
  checkout?: Checkout;
  tempDirectory: string;
  writable: readonly string[];
  hidden: readonly string[];
  layers?: readonly Layer[];
  /** No other mechanism hides files or closes devices. */
  standsAlone: boolean;
  locksControlFiles: boolean;
  wantsPrivateTmp: boolean;
  amendsGvisor?: boolean;
};

export const SYSTEM_TMP = "/tmp";
export const HARMLESS_DEVICES = ["null", "zero", "full", "random", "urandom", "tty"].map((name) => `/dev/${name}`);

/** Not the temp folder itself, where the machine's entries would take names that tools need, such as `pytest-of-root`. */
export function privateTmpIn(tempDirectory: string): string {
  return join(tempDirectory, "system-tmp");
}

export function planMounts(request: MountRequest): MountPlan {
  const { access, realIds, writable, hidden, layers = [], standsAlone } = request;
  const isWritable = (path: string) => writable.some((folder) => isWithin(path, folder));
  const hasPrivateTmp = request.wantsPrivateTmp && !isWritable(SYSTEM_TMP) && tryLstat(SYSTEM_TMP)?.isDirectory &&
    !hidden.some((path) => isWithin(SYSTEM_TMP, path));
  const privateTmp = hasPrivateTmp ? privateTmpIn(request.tempDirectory) : undefined;
  const allHidden = new Set(hidden);
  const outermost = hidden.filter((path) => !ancestorsOf(path).some((folder) => allHidden.has(folder)));
  const covered = outermost.filter((path) => isWritable(path) && tryLstat(path));
  const locked = request.locksControlFiles ? listLockable(request).filter(isWritable) : [];
  // Otherwise a command could move a folder aside with the mount in it, and make a new one in its place.
  const pinned = [...covered, ...locked].flatMap(ancestorsOf).filter((path) =>
    isWritable(path) && !writable.includes(path)
  );
  return {
    access,
    realIds,
    layers: [...layers],
    // Getting the real ids back takes another user namespace, whose maps are written in /proc.
    writable: [...writable, ...realIds ? ["/proc"] : []],
    pinned: [...new Set(pinned), ...privateTmp ? [privateTmp] : []],
    locked,
    covered,
    // Landlock's grant on the private /tmp extends to all that is mounted below it, so it hides nothing there.
    withheld: outermost.filter((path) =>
      !isWritable(path) && (standsAlone || (hasPrivateTmp && isWithin(path, SYSTEM_TMP)))
    ),
    devices: standsAlone ? HARMLESS_DEVICES : undefined,
    privateTmp,
    amendsGvisor: request.amendsGvisor,
  };
}

/**
 * Git's `config` is left to the guard that restores control files, because git replaces that file even for a harmless
 * setting. So are symlinks, which a mount would follow, and names that do not exist yet.
 */
function listLockable({ workspace, checkout }: MountRequest): string[] {
  const hooks = checkout?.gitFolders.map((folder) => join(folder, "hooks")) ?? [];
  const pointer = checkout ? [join(checkout.top, ".git")] : [];
  return [
    ...[projectPath(workspace), ...hooks].filter((path) => tryLstat(path)?.isDirectory),
    ...pointer.filter((path) => tryLstat(path)?.isFile),
  ];
}

/** The folders above a path, outermost first and without the root. */
export function ancestorsOf(path: string): string[] {
  return foldersDownTo(path).slice(1, -1);
}
