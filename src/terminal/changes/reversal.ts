// Works out what each file would be without the agent's edits. It writes nothing.
import { dirname, join } from "node:path";
import { messageOf } from "../../core/errors.ts";
import { tryLstat } from "../../os/files.ts";
import { resolveLinksOrKeep } from "../../os/real_paths.ts";
import {
  type Contents,
  contentsOfBytes,
  contentsOfFile,
  isSameContents,
  readWhole,
} from "../../run/changes/contents.ts";
import { applyEdits, lineEdits, splitLines } from "../../run/changes/merge.ts";
import { LARGE_FILE_BYTES } from "../../run/changes/snapshot.ts";
import type { CheckedOut } from "../../run/changes/stores/tree_store.ts";
import { type Edit, isSameFile, typeOf } from "./edit.ts";

/** One file, as it is and as it would be. A side is absent where there is no file. */
export type Reversal = {
  path: string;
  edits: readonly Edit[];
  current?: CheckedOut;
  restored?: CheckedOut;
  /** `restored` keeps edits that somebody else has made since. */
  keepsLaterEdits?: boolean;
  /** The agent's edits cannot be told from later ones. `restored` is then the file as the agent first found it. */
  hasConflict?: boolean;
  /** Why the file's earlier state is not known. */
  obstacle?: string;
};

/** `edits` are oldest first. The result is sorted by path, and leaves out the files that are as they were. */
export function planReversals(edits: readonly Edit[], root: string): Reversal[] {
  return [...Map.groupBy(edits, ({ path }) => path)].sort(([a], [b]) => a < b ? -1 : 1).flatMap(([path, edits]) => {
    const obstacle = edits.find((edit) => edit.obstacle)?.obstacle;
    if (obstacle) return { path, edits, obstacle };
    try {
      const reversal = planReversal(path, edits, readCurrent(join(root, path)));
      return isSameFile(reversal.current, reversal.restored) ? [] : reversal;
    } catch (error) {
      return { path, edits, obstacle: messageOf(error) };
    }
  });
}

/** Whether a path leads through a symlink, and so possibly out of the workspace. */
export function isBehindSymlink(path: string): boolean {
  return resolveLinksOrKeep(dirname(path)) !== dirname(path);
}

function planReversal(path: string, edits: readonly Edit[], current: CheckedOut | undefined): Reversal {
  let restored = current;
  let keepsLaterEdits = false;
  for (const edit of edits.toReversed()) {
    const { before, after } = edit;
    if (isSameFile(restored, before)) continue;
    let contents = before?.contents;
    if (!isAsLeftBy(edit, restored)) {
      contents = withoutEdit(edit, restored);
      if (!contents) return { path, edits, current, restored: edits[0]!.before, hasConflict: true };
      keepsLaterEdits = true;
    }
    // The present permissions stay unless the edit changed them, since git records only whether a file is executable.
    const keepsPermissions = before && after && typeOf(before) === typeOf(after);
    restored = contents && { contents, permissions: (keepsPermissions ? restored : before)!.permissions };
  }
  return { path, edits, current, restored, keepsLaterEdits };
}

function isAsLeftBy({ after, afterUnconverted }: Edit, file: CheckedOut | undefined): boolean {
  if (!after || !file) return after === file;
  if ((typeOf(after) === "symlink") !== (typeOf(file) === "symlink")) return false;
  return [after.contents, afterUnconverted].some((contents) => contents && isSameContents(contents, file.contents));
}

/** Takes an edit out of a text that has changed since. Undefined if both changed the same lines, or if it is no text. */
function withoutEdit({ before, after }: Edit, file: CheckedOut | undefined): Contents | undefined {
  const sides = [before, after, file];
  if (sides.some((side) => !side || typeOf(side) === "symlink" || side.contents.size > LARGE_FILE_BYTES)) return;
  const texts = sides.map((side) => readWhole(side!.contents));
  if (texts.some((bytes) => bytes.includes(0))) return;
  const [beforeLines, afterLines, presentLines] = texts.map(splitLines) as [string[], string[], string[]];
  const undoing = lineEdits(afterLines, beforeLines);
  const later = lineEdits(afterLines, presentLines);
  const collide = undoing.some(({ start, end }) =>
    later.some((other) => start === other.start || (start < other.end && other.start < end))
  );
  return collide ? undefined : contentsOfBytes(applyEdits(afterLines, [...undoing, ...later]));
}

function readCurrent(path: string): CheckedOut | undefined {
  const info = isBehindSymlink(path) ? undefined : tryLstat(path);
  if (!info || info.isDirectory) return undefined;
  if (!info.isFile && !info.isSymlink) throw new Error("it is no longer a regular file");
  return { contents: contentsOfFile(path), permissions: info.isSymlink ? undefined : (info.mode ?? 0o644) & 0o777 };
}
