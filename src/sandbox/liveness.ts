// Deno fires no event when a Worker ends without an uncaught error, so calls to it would wait for ever. The cell
// therefore holds a lock on a file, which the system releases when the Worker ends, and the host tests that lock.
import { unlessFailing } from "../os/files.ts";

/** Far longer than a start takes even on an emulated machine. */
export const WORKER_START_TIMEOUT_MS = 120_000;

/** Runs in the cell. The file stays open for as long as the result is kept. Undefined where files cannot be locked. */
export function holdLivenessLock(path: string): Deno.FsFile | undefined {
  const file = Deno.openSync(path);
  if (unlessFailing(() => file.tryLockSync(false))) return file;
  file.close();
}

/** Runs on the host. In doubt, as when no descriptor is free, the cell counts as alive. */
export function isLivenessLockReleased(path: string): boolean {
  return unlessFailing(() => {
    using file = Deno.openSync(path, { write: true });
    return file.tryLockSync(true);
  }) ?? false;
}
