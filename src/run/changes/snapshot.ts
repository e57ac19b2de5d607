import { createHash, type Hash } from "node:crypto";
import { parentsOf } from "../../base/paths.ts";
import { unlessFailing } from "../../os/files.ts";
import { isSameStamp, isSettled } from "../../os/stamps.ts";
import { type FileStatus, ROOT, type Selector, walk } from "../../os/walk.ts";
import type { Change } from "../envelope.ts";
import { contentsOfFile, readWhole } from "./contents.ts";
import type { Spool } from "./spool.ts";

/** A file or a symlink as it was at one moment. */
export type FileState = FileStatus & {
  /** It was written so lately that the clock could hide another write. */
  isFresh: boolean;
  /** Git's id of the contents. Absent if they are unreadable, or too large to be worth reading. */
  id?: string;
  /** Where the contents are in the spool. */
  offset?: number;
  length?: number;
};

/** By the paths that a walk gives. */
export type Snapshot = Map<string, FileState>;

export type FileDifference = Change & { before?: FileState; after?: FileState };

export type Reading = {
  /** Keeps the contents of the files that are read. */
  spool?: Spool;
  /** Narrows that to some of the files. */
  keeps?(path: string): boolean;
  /** A larger file is known by its stamp alone. */
  maxBytes: number;
  /** Reads only the files that were written so lately that their stamp could hide another write. */
  onlyFresh?: boolean;
  signal?: AbortSignal;
};

/** A larger file is not read before it changes, and is never compared line by line. */
export const LARGE_FILE_BYTES = 16 * 1024 * 1024;

/** A larger file is never read, since nothing could interrupt that. */
export const HUGE_FILE_BYTES = 100 * 1024 * 1024;

export const TOO_LARGE = `it is larger than ${HUGE_FILE_BYTES} bytes`;
export const UNREADABLE = "it cannot be read";

const PIECE_BYTES = 64 * 1024;

/** Reads the state of a tree. Nothing may be writing to it. */
export async function takeSnapshot<Scope>(
  root: string,
  selector: Selector<Scope>,
  reading: Reading,
): Promise<Snapshot> {
  const snapshot: Snapshot = new Map();
  const read = fileReader(root, reading);
  await walk(root, selector, (path, status) => snapshot.set(path, read(path, status)), reading.signal);
  return snapshot;
}

/** How a tree differs from its snapshot, sorted by path. Only what was written since is read. */
export async function differencesFrom<Scope>(
  before: Snapshot,
  root: string,
  selector: Selector<Scope>,
  reading: Reading,
): Promise<FileDifference[]> {
  const found: FileDifference[] = [];
  const seen = new Set<FileState>();
  const closedNow = new Set<string>();
  const read = fileReader(root, reading);
  function compare(path: string, status: FileStatus): void {
    const was = before.get(path);
    if (was) seen.add(was);
    if (status.closed) closedNow.add(path);
    const looksSame = was !== undefined && was.mode === status.mode && isSameStamp(was, status);
    if (looksSame && !was.isFresh) return;
    const now = read(path, status);
    const isSame = was?.id && now.id ? was.id === now.id && was.mode === now.mode : looksSame;
    if (!isSame) found.push({ path, kind: was ? "modified" : "added", before: was, after: now });
  }
  // What was taken once need not be judged again.
  const takes: typeof selector.takes = (path, isFolder, scope) =>
    (!isFolder && before.has(path)) || selector.takes(path, isFolder, scope);
  await walk(root, { ...selector, takes }, compare, reading.signal);
  for (const [path, was] of before) if (!seen.has(was)) found.push({ path, kind: "deleted", before: was });

  // Nothing is known of what is in a closed folder, so the folder stands for it, as modified.
  const isClosed = (folder: string) => before.has(folder) || closedNow.has(folder);
  const isHidden = (path: string) =>
    (path !== ROOT && isClosed(ROOT)) ||
    parentsOf(path).some((folder) => isClosed(`${folder}/`));
  return found.filter(({ path }) => !isHidden(path))
    .map((change): FileDifference => change.path.endsWith("/") ? { ...change, kind: "modified" } : change)
    .sort((a, b) => a.path < b.path ? -1 : 1);
}

/** All files pass through one buffer: a new one for each costs more than reading does. */
function fileReader(
  root: string,
  { spool, keeps, maxBytes, onlyFresh }: Reading,
): (path: string, status: FileStatus) => FileState {
  const buffer = new Uint8Array(PIECE_BYTES);
  const beganMs = Date.now();

  function idOf(path: string, { mode, size }: FileStatus, keeper: Spool | undefined): string | undefined {
    if (mode === "120000") {
      const target = unlessFailing(() => readWhole(contentsOfFile(path)));
      if (target) keeper?.keep(target);
      return target && blobHash(target.length).update(target).digest("hex");
    }
    using file = unlessFailing(() => Deno.openSync(path));
    if (!file) return undefined;
    const hash = blobHash(size);
    for (let left = size; left > 0;) {
      const count = unlessFailing(() => file.readSync(buffer));
      if (!count || count > left) return undefined;
      const piece = buffer.subarray(0, count);
      hash.update(piece);
      keeper?.keep(piece);
      left -= count;
    }
    return hash.digest("hex");
  }

  return (path, status) => {
    const { mode, inode, size, changedMs, modifiedMs, closed } = status;
    const isFresh = !isSettled(changedMs, beganMs);
    const isRead = !closed && size <= maxBytes && (isFresh || !onlyFresh);
    const keeper = isRead && keeps?.(path) !== false ? spool : undefined;
    const offset = keeper?.size;
    const id = isRead ? idOf(`${root}/${path}`, status, keeper) : undefined;
    const length = keeper && keeper.size - offset!;
    return { mode, inode, size, changedMs, modifiedMs, closed, isFresh, id, offset, length };
  };
}

/** Starts the hash that gives git's id of a file's contents. */
export function blobHash(size: number): Hash {
  return createHash("sha1").update(`blob ${size}\0`);
}
