import type { FileInfo, Splice } from "./ports/capabilities.ts";

/** The most that an edit may hold in memory. */
const MAX_HELD_BYTES = 100 * 1024 * 1024;

/** Applies splices, given in order of their offsets, to a copy of the bytes. */
export function spliced(bytes: Uint8Array, splices: readonly Splice[]): Uint8Array {
  const result = new Uint8Array(splices.reduce((size, it) => size + it.bytes.length - it.length, bytes.length));
  let [read, written] = [0, 0];
  for (const splice of splices) {
    result.set(bytes.subarray(read, splice.offset), written);
    written += splice.offset - read;
    result.set(splice.bytes, written);
    written += splice.bytes.length;
    read = splice.offset + splice.length;
  }
  result.set(bytes.subarray(read), written);
  return result;
}

/** Somebody else wrote to a file during an edit. */
export class ConcurrentWriteError extends Error {
  constructor(path: string) {
    super(`${path} changed while it was being edited, so the edit was not made. Try it again.`);
  }
}

/** Throws if the file has changed since it was read, because the offsets of the splices would then be wrong. */
export function assertUnchanged(path: string, seen: FileInfo, now: FileInfo | undefined): void {
  if (now?.size === seen.size && now.modifiedMs === seen.modifiedMs) return;
  throw new ConcurrentWriteError(path);
}

export function assertHoldable(path: string, size: number): void {
  if (size <= MAX_HELD_BYTES) return;
  throw new Error(
    `This edit of ${path} would rewrite over ${MAX_HELD_BYTES >> 20} MiB in memory. Use a command like sed.`,
  );
}
