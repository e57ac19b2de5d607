// How every front end writes durations, counts, times, tables and code blocks.
import { oneLine } from "../base/text.ts";
import { logSafe } from "./log_safe.ts";

export function formatSeconds(milliseconds: number): string {
  return `${(milliseconds / 1000).toFixed(1)} s`;
}

/** Formats a duration in the unit that suits its length: milliseconds, seconds, or minutes and seconds. */
export function formatDuration(milliseconds: number): string {
  if (milliseconds < 1000) return `${Math.round(milliseconds)} ms`;
  if (milliseconds < 60_000) return formatSeconds(milliseconds);
  const seconds = Math.round(milliseconds / 1000);
  return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

let numberFormat: Intl.NumberFormat | undefined;

export function formatCount(count: number): string {
  // Creating a formatter loads locale data, which a run should not pay for at start-up.
  return (numberFormat ??= new Intl.NumberFormat("en")).format(count);
}

/** A count with its noun, as in "1 file" or "2 files". */
export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : plural}`;
}

/** Formats a time as `YYYY-MM-DD HH:MM:SS` in the local time zone. */
export function localTime(time: Date | string | number): string {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return String(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace("T", " ");
}

const MAX_CELL_CHARS = 200;

/** Formats rows in aligned columns. Cells may be untrusted, so each is cut to one line and escaped. */
export function table(rows: readonly (readonly string[])[]): string {
  const cells = rows.map((row) => row.map((cell) => logSafe(oneLine(cell, MAX_CELL_CHARS))));
  const widths = (cells[0] ?? []).map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0)));
  const lines = cells.map((row) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ").trimEnd());
  return lines.join("\n");
}

/** A run of at least `minLength` backticks that is longer than any in the text, so that the text cannot close it. */
export function codeFence(text: string, minLength: number): string {
  const length = text.matchAll(/`+/g).reduce((length, [run]) => Math.max(length, run.length + 1), minLength);
  return "`".repeat(length);
}

/** A Markdown code block that holds the text as it is. */
export function fencedBlock(text: string, language = ""): string {
  const fence = codeFence(text, 3);
  return `${fence}${language}\n${text}\n${fence}`;
}
