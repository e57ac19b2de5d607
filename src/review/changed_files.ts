import { clip } from "../base/text.ts";
import { parsePatch, type StructuredPatch } from "../libs/diff.ts";

/** Lines of a file as it is after the change, both ends included. */
export type LineRange = { first: number; last: number };

/** One file of the diff under review. */
export type ChangedFile = {
  path: string;
  /** Its name and what happened to it, for the model. */
  heading: string;
  /** Its hunks, each line with its number in the new file. */
  lines: string[];
  /** The lines that its hunks show. A forge takes a comment only within one of these. */
  ranges: LineRange[];
  isBinary: boolean;
};

const MAX_LINE_CHARS = 2000;

/** Reads git's diff. */
export function parseChangedFiles(diff: string): ChangedFile[] {
  return diff === "" ? [] : parsePatch(diff).map((file) => {
    const path = withoutPrefix(file.isDelete ? file.oldFileName : file.newFileName);
    return {
      path,
      heading: `=== ${JSON.stringify(path)} (${describeChange(file)})`,
      lines: file.hunks.flatMap(numberedLines),
      ranges: file.hunks.filter(({ newLines }) => newLines > 0)
        .map(({ newStart, newLines }) => ({ first: newStart, last: newStart + newLines - 1 })),
      isBinary: file.isBinary === true,
    };
  });
}

function withoutPrefix(name: string | undefined): string {
  return name?.replace(/^[ab]\//, "") ?? "";
}

function describeChange({ isCreate, isDelete, isRename, oldFileName, oldMode, newMode }: StructuredPatch): string {
  if (isDelete) return "deleted";
  if (isCreate) return newMode === "100644" ? "added" : `added with mode ${newMode}`;
  const change = isRename ? `renamed from ${JSON.stringify(withoutPrefix(oldFileName))}` : "modified";
  return oldMode && newMode && oldMode !== newMode ? `${change}, mode ${oldMode} to ${newMode}` : change;
}

/** Models miscount from a hunk's header, so every line that a finding can name carries its number. */
function numberedLines({ newStart, newLines, lines }: StructuredPatch["hunks"][number]): string[] {
  const width = String(newStart + newLines).length;
  let number = newStart;
  const shown = lines.map((line) => {
    const label = line.startsWith("-") || line.startsWith("\\") ? "" : String(number++);
    return `${label.padStart(width)} ${clip(line.replace(/\r$/, ""), MAX_LINE_CHARS)}`;
  });
  return ["@@", ...shown];
}
