import { OWNER_ONLY_FILE, writeAll } from "../os/file_writes.ts";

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

/** Appends all of the data or none of it, so that a full disk leaves no half line. Gives the number of bytes. */
export function appendWhole(file: Deno.FsFile, data: string | Uint8Array): number {
  const bytes = typeof data === "string" ? new TextEncoder().encode(data) : data;
  const { size } = file.statSync();
  try {
    writeAll(file, bytes);
  } catch (error) {
    if (file.statSync().size > size) file.truncateSync(size);
    throw error;
  }
  return bytes.length;
}
