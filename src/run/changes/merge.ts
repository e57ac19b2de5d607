import { Buffer } from "node:buffer";
import { diffArrays } from "../../libs/diff.ts";

/** Puts `lines` in the place of the old lines from `start` up to `end`. */
export type LineEdit = { start: number; end: number; lines: string[] };

/** The search for the shortest diff is quadratic, so past this many changed lines the whole file counts as replaced. */
export const MAX_DIFF_EDITS = 4_000;

/** Lines with their endings. Each byte is one character, so that no encoding is disturbed. */
export function splitLines(bytes: Buffer): string[] {
  return bytes.length === 0 ? [] : bytes.toString("latin1").split(/(?<=\n)/);
}

export function lineEdits(before: string[], after: string[]): LineEdit[] {
  const parts = diffArrays(before, after, { maxEditLength: MAX_DIFF_EDITS });
  if (!parts) return [{ start: 0, end: before.length, lines: after }];
  const edits: LineEdit[] = [];
  let position = 0;
  let open: LineEdit | undefined;
  for (const { added, removed, value } of parts) {
    if (!added && !removed) open = undefined;
    else if (!open) edits.push(open = { start: position, end: position, lines: [] });
    if (added) open!.lines = value;
    else position += value.length;
    if (removed) open!.end = position;
  }
  return edits;
}

/** Applies edits that do not overlap. */
export function applyEdits(lines: readonly string[], edits: readonly LineEdit[]): Buffer {
  let text = "";
  let position = 0;
  for (const edit of edits.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    text += lines.slice(position, edit.start).join("") + edit.lines.join("");
    position = edit.end;
  }
  return Buffer.from(text + lines.slice(position).join(""), "latin1");
}

/**
 * Makes the changes from `ancestor` to `changed` in `target`, which differs from `ancestor` in other lines. Unlike git's
 * merge, changes in neighbouring lines are no conflict. Where both changed one line, `changed` wins.
 */
export function mergeLines(ancestor: Buffer, changed: Buffer, target: Buffer): Buffer {
  const lines = splitLines(ancestor);
  const wanted = lineEdits(lines, splitLines(changed));
  const others = lineEdits(lines, splitLines(target))
    .filter((other) => !wanted.some(({ start, end }) => start < other.end && other.start < end));
  return applyEdits(lines, [...others, ...wanted]);
}
