import type { FileChange } from "../core/tool.ts";
import { type StructuredPatch, structuredPatch } from "../libs/diff.ts";

/** Diffing takes quadratic time, so a file with more edits than this is shown as replaced whole. */
const MAX_EDITS = 1000;

export type LineCounts = { added: number; removed: number };

/** Gives the lines of a change's unified diff, without the two header lines that name the file. */
export function diffLines({ before, after, line = 1 }: FileChange): string[] {
  const hunks = structuredPatch("", "", before ?? "", after, "", "", { context: 3, maxEditLength: MAX_EDITS })?.hunks;
  return hunks ? hunkLines(hunks, line - 1) : [...withSign("-", before ?? ""), ...withSign("+", after)];
}

/** Names a change's file, and what becomes of it. */
export function changeHeading({ path, before, movedFrom, isDeleted }: FileChange): string {
  if (isDeleted) return `${path} (deleted)`;
  if (movedFrom) return `${path} (moved from ${movedFrom})`;
  return before === null ? `${path} (new file)` : path;
}

export function hunkLines(hunks: StructuredPatch["hunks"], linesAbove = 0): string[] {
  return hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${oldStart + linesAbove},${oldLines} +${newStart + linesAbove},${newLines} @@`,
    ...lines,
  ]);
}

export function countChangedLines(lines: readonly string[]): LineCounts {
  return {
    added: lines.filter((text) => text.startsWith("+")).length,
    removed: lines.filter((text) => text.startsWith("-")).length,
  };
}

function withSign(sign: string, text: string): string[] {
  return text === "" ? [] : text.replace(/\n$/, "").split("\n").map((line) => sign + line);
}
