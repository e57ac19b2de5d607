import { oneLine } from "../base/text.ts";
import { logSafe } from "./log_safe.ts";

const MAX_CELL_CHARS = 200;

/** Rows in aligned columns. Cells may hold others' text: each stays on its line, and none reaches the terminal raw. */
export function table(rows: readonly (readonly string[])[]): string {
  const cells = rows.map((row) => row.map((cell) => logSafe(oneLine(cell, MAX_CELL_CHARS))));
  const widths = (cells[0] ?? []).map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0)));
  return cells.map((row) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ").trimEnd()).join(
    "\n",
  );
}
