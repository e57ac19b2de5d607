import { basename, join } from "node:path";
import { type AgentaoError, invalidInput } from "../core/errors.ts";
import { OWNER_ONLY_FILE } from "../os/file_writes.ts";
import { lstatIfPresent, unlessMissing } from "../os/files.ts";

/** The name under which a workspace's records are stored: its folder's name, and a hash (FNV-1a) of its whole path. */
export function workspaceKey(workingDirectory: string): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of new TextEncoder().encode(workingDirectory)) {
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  }
  const name = basename(workingDirectory).replace(/[^\w-]/g, "_").slice(0, 40);
  return `${name}-${hash.toString(16).padStart(16, "0")}`;
}

/** The paths of a folder's regular files with this extension. Symlinks and pipes are left out. */
export function listFiles(folder: string, extension: string): string[] {
  const entries = unlessMissing(() => [...Deno.readDirSync(folder)]) ?? [];
  return entries.filter(({ isFile, name }) => isFile && name.endsWith(extension)).map(({ name }) => join(folder, name));
}

export function newestFirst(paths: readonly string[]): { path: string; modified: Date }[] {
  return paths
    .flatMap((path) => {
      const modified = lstatIfPresent(path)?.mtime;
      return modified ? [{ path, modified }] : [];
    })
    .sort((a, b) => b.modified.getTime() - a.modified.getTime());
}

/**
 * Removes a file unless a writer holds its lock, and says whether it is gone. With `modified`, the file also stays if
 * it has been written since that time.
 */
export function removeUnlessInUse({ path, modified }: { path: string; modified?: Date }): boolean {
  using file = unlessMissing(() => Deno.openSync(path, { read: true, write: true }));
  if (!file) return true;
  if (!file.tryLockSync(true)) return false;
  if (modified && Number(file.statSync().mtime) !== Number(modified)) return false;
  unlessMissing(() => Deno.removeSync(path));
  return true;
}

/**
 * Creates an owner-only file and locks it. Neither an existing file nor a symlink is accepted. The kernel drops the
 * lock when the process dies, and the descriptor is closed on exec, so no child keeps it.
 */
export function createLocked(path: string): Deno.FsFile {
  const file = Deno.openSync(path, { createNew: true, read: true, append: true, mode: OWNER_ONLY_FILE });
  try {
    file.lockSync(true);
  } catch (error) {
    file.close();
    Deno.removeSync(path);
    throw error;
  }
  return file;
}

/** Closing alone would leave the lock to any child that another thread has just forked, until that child's exec. */
export function closeLocked(file: Deno.FsFile): void {
  using locked = file;
  locked.unlockSync();
}

/** The error for a file that a later release wrote. Reading it by guesswork could lose data. */
export function newerFormatError(path: string, found: string | number, supported: string | number): AgentaoError {
  return invalidInput(
    `${path} has format version ${found}, and this Agentao reads up to version ${supported}. Upgrade Agentao to open it`,
  );
}
