// Tells whether a file has changed without reading it. This uses the ctime, which unlike the mtime cannot be set.

/** Deno gives change times in whole seconds, and some file systems keep them in steps of two. */
export const CLOCK_STEP_MS = 2_000;

/** Differs after any change to a file, unless that came within `CLOCK_STEP_MS` of the one before. */
export function fileStamp(info: Deno.FileInfo): string {
  return `${info.ino} ${info.size} ${info.mode} ${changeTimeMs(info)}`;
}

/** The stamp, if the file's last change is long enough ago that the next one is sure to show. */
export function settledStamp(info: Deno.FileInfo): string | undefined {
  return Date.now() - changeTimeMs(info) > CLOCK_STEP_MS ? fileStamp(info) : undefined;
}

export function changeTimeMs(info: Deno.FileInfo): number {
  return (info.ctime ?? info.mtime)?.getTime() ?? Date.now();
}
