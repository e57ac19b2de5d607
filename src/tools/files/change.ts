import type { FileChange } from "../../core/tool.ts";
import { excerpt, numberLine } from "../output.ts";
import { countNewlines } from "./text.ts";

/** For a longer file, a change holds only the changed passage, which is cut to this length too. */
const MAX_CHANGE_CHARS = 64 * 1024;
/** Long texts are compared this many characters at a time. */
const BLOCK_CHARS = 8 * 1024;

const SNIPPET_CONTEXT_LINES = 2;
/** A longer snippet loses its middle, which the model has just written itself. */
const MAX_SNIPPET_LINES = 10;
const MAX_SNIPPET_PLACES = 8;

/** An edit as the user sees it. `isCut` says that part of the edit is missing from it. */
export type EditPreview = { change: FileChange; isCut: boolean };

/** If the texts are only a part of the file, `firstLine` says where they start. */
export function previewEdit(path: string, before: string | null, after: string, firstLine?: number): EditPreview {
  const old = before ?? "";
  if (firstLine === undefined && Math.max(old.length, after.length) <= MAX_CHANGE_CHARS) {
    return { change: { path, before, after }, isCut: false };
  }

  const { prefix, suffix } = commonEnds(old, after);
  const start = Math.max(old.slice(0, prefix).lastIndexOf("\n") + 1, prefix - MAX_CHANGE_CHARS / 4);
  const lineEnd = old.indexOf("\n", old.length - suffix);
  const tail = lineEnd < 0 ? 0 : old.length - lineEnd - 1;
  // A plain slice would keep the whole text in memory.
  const passage = (text: string) =>
    structuredClone(text.slice(start, Math.min(text.length - tail, start + MAX_CHANGE_CHARS)).toWellFormed());
  const change = {
    path,
    before: before === null ? null : passage(old),
    after: passage(after),
    line: (firstLine ?? 1) + countNewlines(old, 0, start),
  };
  return { change, isCut: Math.max(old.length, after.length) - tail - start > MAX_CHANGE_CHARS };
}

/** The edited passage as it now is, in numbered lines, so that the model need not read the file to see how it fits. */
export function snippetOf(before: string, after: string, firstLine = 1): string {
  const { prefix, suffix } = commonEnds(before, after);
  const lines = after.replace(/\r?\n$/, "").split(/\r?\n/);
  const first = countNewlines(after, 0, prefix);
  const last = first + countNewlines(after, prefix, Math.max(after.length - suffix - 1, prefix));
  const [start, end] = [
    Math.max(first - SNIPPET_CONTEXT_LINES, 0),
    Math.min(last + SNIPPET_CONTEXT_LINES + 1, lines.length),
  ];
  const column = prefix - after.slice(0, prefix).lastIndexOf("\n") - 1;
  const show = (from: number, to: number) =>
    lines.slice(from, to).map((line, at) =>
      numberLine(firstLine + from + at, excerpt(line, from + at === first ? column : 0))
    );
  if (end - start <= MAX_SNIPPET_LINES) return after === "" ? "" : show(start, end).join("\n");
  const half = MAX_SNIPPET_LINES / 2;
  return [...show(start, start + half), "   ...", ...show(end - half, end)].join("\n");
}

/** Lines of a text. `start` is the index of the first. */
export type LineRange = { start: number; length: number };

/** Like `snippetOf`, for an edit in several places of `after`. */
export function snippetsOf(after: string, places: readonly LineRange[]): string {
  const lines = after.replace(/\r?\n$/, "").split(/\r?\n/);
  // The line above shows where a change has landed, and the model has just written the change's own middle.
  const wanted = places.slice(0, MAX_SNIPPET_PLACES)
    .flatMap(({ start, length }) => [start - 1, start, start + Math.max(length - 1, 0), start + length]);
  const shown = [...new Set(wanted)].filter((index) => index >= 0 && index < lines.length).sort((a, b) => a - b);
  const rest = places.length - MAX_SNIPPET_PLACES;
  return [
    ...shown.flatMap((index, at) => [
      ...at > 0 && index > shown[at - 1]! + 1 ? ["   ..."] : [],
      numberLine(index + 1, excerpt(lines[index]!, 0)),
    ]),
    ...rest > 0 ? [`   ... and ${rest} more change(s)`] : [],
  ].join("\n");
}

/** How many items two sequences share at their starts and, of the rest, at their ends. */
export function commonEnds<Items extends string | string[]>(a: Items, b: Items): { prefix: number; suffix: number } {
  const same = (start: number, end?: number) => {
    const [left, right] = [a.slice(start, end), b.slice(start, end)];
    return typeof left === "string" ? left === right : left.every((item, at) => item === right[at]);
  };
  const shorter = Math.min(a.length, b.length);
  const prefix = longestRun(shorter, same);
  return { prefix, suffix: longestRun(shorter - prefix, (from, to) => same(-to, -from || undefined)) };
}

/**
 * How far from zero `holds` stays true, up to `limit`. It tests whole blocks first, as most of a large file is
 * unchanged.
 */
function longestRun(limit: number, holds: (from: number, to: number) => boolean): number {
  let length = 0;
  for (const step of [BLOCK_CHARS, 1]) {
    while (length + step <= limit && holds(length, length + step)) length += step;
  }
  return length;
}
