import { oneLine } from "../base/text.ts";
import { logSafe } from "./log_safe.ts";

const MAX_CELL_CHARS = 200;

/** Formats rows in aligned columns. Cells may be untrusted, so each is cut to one line and escaped. */
export function table(rows: readonly (readonly string[])[]): string {
  const cells = rows.map((row) => row.map((cell) => logSafe(oneLine(cell, MAX_CELL_CHARS))));
  const widths = (cells[0] ?? []).map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0)));
  return cells.map((row) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ").trimEnd()).join(
    "\n",
  );
}
