import { relative } from "node:path";
import { isWithin } from "../base/paths.ts";
import type { ToolContext } from "../core/tool.ts";

/** Reserved for a result's heading and closing notes. */
const FRAME_CHARS = 600;

// Secrets are masked later, and only if they are whole, so a cut must not fall inside a word that may be one.
const LONGEST_WORD = 200;
const WORD_CHARACTER = /[\w+/=.~-]/;

const EXCERPT_CHARS = 400;
const CHARS_BEFORE_MATCH = 150;

/** How many characters the body of a result may take. */
export function maxBodyChars({ maxResultChars }: ToolContext): number {
  return Math.max(maxResultChars - FRAME_CHARS, Math.floor(maxResultChars / 2));
}

/** As many leading lines as fit in `room` characters, and at least one. */
export function linesThatFit(lines: readonly string[], room: number): string[] {
  const end = lines.findIndex((line) => (room -= line.length + 1) < 0);
  return lines.slice(0, end < 0 ? undefined : Math.max(end, 1));
}

/** The nearest place to cut at, from `index` in this direction, that splits neither a word nor a surrogate pair. */
export function cutPoint(text: string, index: number, step: 1 | -1): number {
  if (index <= 0 || index >= text.length) return Math.min(Math.max(index, 0), text.length);
  if (text.codePointAt(index - 1)! > 0xffff) return index + step;
  for (let at = index; at > 0 && at < text.length && Math.abs(at - index) <= LONGEST_WORD; at += step) {
    if (!WORD_CHARACTER.test(text[at - 1]!) || !WORD_CHARACTER.test(text[at]!)) return at;
  }
  return index;
}

/** A path as the model can pass it to another tool. */
export function shownPath(path: string, { workingDirectory }: ToolContext): string {
  return isWithin(path, workingDirectory) ? relative(workingDirectory, path) || "." : path;
}

/** Quotes a name with a line break in it, which would otherwise look like two results. */
export function onOneLine(name: string): string {
  return /[\n\r]/.test(name) ? JSON.stringify(name) : name;
}

/**
 * A line of a file with its number, as `read_file` shows it. Padding the number would cost an eighth more tokens. The
 * space tells it from a table's first column, should the model copy it into a file.
 */
export function numberLine(number: number, line: string): string {
  return `${number} \t${line}`;
}

/** A matching line as it is shown. A long one, as in minified code, is cut to the text around the match at `index`. */
export function excerpt(text: string, index: number): string {
  if (text.length <= EXCERPT_CHARS) return text;
  const from = Math.max(index - CHARS_BEFORE_MATCH, 0);
  const [start, end] = [cutPoint(text, from, -1), cutPoint(text, from + EXCERPT_CHARS, 1)];
  // A plain slice would keep the whole line in memory.
  const part = structuredClone(text.slice(start, end));
  return `${start > 0 ? "…" : ""}${part}${end < text.length ? "…" : ""}`;
}
