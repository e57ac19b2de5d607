import { clip } from "../../base/text.ts";
import type { FileChange } from "../../core/tool.ts";
import { type StructuredPatch, structuredPatch } from "../../libs/diff.ts";
import { type Markup, markup } from "./markup.ts";

const MAX_LINES = 400;
const MAX_LINE_CHARS = 1000;
/** Finding a diff takes time with the square of its size. Beyond this the file is shown as replaced. */
const MAX_EDITS = 1000;

export type Counts = { added: number; removed: number };
export type Diff = Counts & { view: Markup };

/** A change as the lines of a unified diff, without the two that name the file. */
export function diffLines({ before, after, line = 1 }: FileChange): string[] {
  const hunks = structuredPatch("", "", before ?? "", after, "", "", { context: 3, maxEditLength: MAX_EDITS })?.hunks;
  return hunks ? hunkLines(hunks, line - 1) : [...signed("-", before ?? ""), ...signed("+", after)];
}

export function hunkLines(hunks: StructuredPatch["hunks"], linesAbove = 0): string[] {
  return hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${oldStart + linesAbove},${oldLines} +${newStart + linesAbove},${newLines} @@`,
    ...lines,
  ]);
}

export function diffOf(change: FileChange): Diff {
  const lines = diffLines(change);
  return { ...countsOf(lines), view: diffView(lines, "replay file") };
}

export function countsOf(lines: readonly string[]): Counts {
  return {
    added: lines.filter((text) => text.startsWith("+")).length,
    removed: lines.filter((text) => text.startsWith("-")).length,
  };
}

/** `source` says where a reader finds the lines that are not shown. */
export function diffView(lines: readonly string[], source: "replay file" | "patch"): Markup {
  const shown = lines.slice(0, MAX_LINES).map((text) => {
    const content = clip(text.replace(/\r$/, ""), MAX_LINE_CHARS);
    if (text.startsWith("+")) return markup`<ins>${content}</ins>`;
    if (text.startsWith("-")) return markup`<del>${content}</del>`;
    return text.startsWith(" ") ? markup`<span>${content}</span>` : markup`<i>${content}</i>`;
  });
  const rest = lines.length > MAX_LINES &&
    markup`<i>… ${lines.length - MAX_LINES} more lines are in the ${source}</i>`;
  return markup`<pre class="diff">${shown}${rest}</pre>`;
}

function signed(sign: string, text: string): string[] {
  return text === "" ? [] : text.replace(/\n$/, "").split("\n").map((line) => sign + line);
}
