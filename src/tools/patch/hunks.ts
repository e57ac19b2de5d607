import type { Splice } from "../../core/ports/capabilities.ts";
import { spliced } from "../../core/splices.ts";
import type { LineRange } from "../files/change.ts";
import { type Document, eachLine, toByteRange } from "../files/document.ts";
import { reindenter } from "../files/rewriting.ts";
import { keepSpelling } from "../files/typography.ts";
import { type Hunk, oldLinesOf } from "./envelope.ts";
import { HunkError, type PlacedHunk, placeHunks } from "./placing.ts";

/** A run of changed lines. `start` is the index of the first line that it removes, or that it goes before. */
type Run = { start: number; removed: string[]; added: string[] };

/** `places` has the lines that each hunk's changes span in the new text. */
export type Patched = { bytes: Uint8Array; places: LineRange[] };

/** The document's bytes with the hunks applied. Every byte outside the removed lines stays as it is. */
export async function applyHunks({ head, codec, hasBom }: Document, hunks: readonly Hunk[]): Promise<Patched> {
  const lines: string[] = [];
  const starts: number[] = [];
  eachLine(head, (text, start) => {
    lines.push(text);
    starts.push(start);
  });
  const { units } = head;
  const endingAt = (offset: number) => {
    const next = units.indexOf("\n", offset);
    return units[(next < 0 ? units.lastIndexOf("\n") : next) - 1] === "\r" ? "\r\n" : "\n";
  };

  // A last line without an ending gets one while the hunks are applied, so that it is no special case.
  const loan = units === "" || units.endsWith("\n") ? "" : endingAt(units.length);
  const offsetOf = (index: number) => starts[index] ?? units.length + loan.length;
  const splices: Splice[] = [];
  const places: LineRange[] = [];
  let gainedLines = 0;
  for (const placed of placeHunks(lines, hunks)) {
    const runs = await runsOf(placed, lines);
    const [first, last] = [runs[0], runs.at(-1)];
    if (!first || !last) continue;
    const newStart = first.start + gainedLines;
    for (const { removed, added } of runs) gainedLines += added.length - removed.length;
    places.push({ start: newStart, length: last.start + last.removed.length + gainedLines - newStart });
    for (const { start, removed, added } of runs) {
      const span = { start: offsetOf(start), end: offsetOf(start + removed.length) };
      const ending = endingAt(span.start);
      splices.push({ ...toByteRange(head, span), bytes: codec.encode(added.map((line) => line + ending).join("")) });
    }
  }
  const withEnding = spliced(head.bytes, [{ offset: head.bytes.length, length: 0, bytes: codec.encode(loan) }]);
  const patched = spliced(withEnding, splices);
  const finalEnding = loan && /\r?\n$/.exec(codec.unitsOf(patched.subarray(-2 * codec.unitBytes)))?.[0] || "";
  const body = patched.subarray(0, patched.length - finalEnding.length * codec.unitBytes);
  const bytes = hasBom ? spliced(body, [{ offset: 0, length: 0, bytes: codec.encode("\ufeff") }]) : body;
  return { bytes, places };
}

/** The hunk's changes, with the added lines in the file's indentation and spelling where the model's differ. */
async function runsOf({ hunk, number, start }: PlacedHunk, lines: readonly string[]): Promise<Run[]> {
  const runs: Run[] = [];
  let index = start;
  for (const [at, { sign, text }] of hunk.lines.entries()) {
    if (sign !== " ") {
      if ((hunk.lines[at - 1]?.sign ?? " ") === " ") runs.push({ start: index, removed: [], added: [] });
      runs.at(-1)![sign === "-" ? "removed" : "added"].push(text);
    }
    if (sign !== "+") index++;
  }

  const indent = reindenter(oldLinesOf(hunk), lines.slice(start, index));
  for (const run of runs) {
    const found = lines.slice(run.start, run.start + run.removed.length);
    const added = (await keepSpelling(run.removed, found, run.added))?.map(indent);
    if (!added?.every((line) => line !== undefined)) {
      const difference = added ? "indentation" : "quotes, dashes or spaces";
      throw new HunkError(number, `it fits at line ${start + 1} only with other ${difference}. Copy them exactly`);
    }
    run.added = added;
  }
  return runs;
}
