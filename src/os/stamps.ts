// Tells whether a file has changed without reading it. This uses the ctime, which unlike the mtime cannot be set.

/** Differs after a write, whatever is done to the file's times, unless the clock has not ticked since the last one. */
export type Stamp = { inode: number; size: number; changedMs: number; modifiedMs?: number };

/** Deno gives change times in whole seconds, and some file systems keep them in steps of two. */
const COARSE_STEP_MS = 2_000;

/** A kernel moves the clock of file times at least every 16 ms. */
const FINE_STEP_MS = 50;

/** Whether this time may have been rounded down to a second or two. */
export function isCoarse(timeMs: number): boolean {
  return timeMs % 1000 === 0;
}

/** Whether a change that follows `nowMs` is sure to get another time than this one. */
export function isSettled(changedMs: number, nowMs = Date.now()): boolean {
  return nowMs - changedMs > (isCoarse(changedMs) ? COARSE_STEP_MS : FINE_STEP_MS);
}

export function isSameStamp(one: Stamp, other: Stamp): boolean {
  return one.inode === other.inode && one.size === other.size && one.changedMs === other.changedMs;
}

/** Differs after any change to a file, unless the one before had not settled. */
export function fileStamp(info: Deno.FileInfo): string {
  return `${info.ino} ${info.size} ${info.mode} ${changeTimeMs(info)}`;
}

/** The stamp, if the file's last change is long enough ago that the next one is sure to show. */
export function settledStamp(info: Deno.FileInfo): string | undefined {
  return isSettled(changeTimeMs(info)) ? fileStamp(info) : undefined;
}

export function changeTimeMs(info: Deno.FileInfo): number {
  return (info.ctime ?? info.mtime)?.getTime() ?? Date.now();
}
