// Untrusted text reaches the screen only through this file, where each function escapes it with `printable`.
import { terminalSafe } from "../../base/text.ts";
import { loadMarkdown, truncateToWidth, visibleWidth, wrapTextWithAnsi } from "../../libs/terminal_ui.ts";
import type { Rows } from "../view.ts";
import type { Style, Theme } from "./theme.ts";

/** Something that can be laid out at any width. */
export type Block = (width: number) => readonly string[];

/** A table's last column goes under the others when it would get less than this. */
const MIN_COLUMN_WIDTH = 24;

export function printable(text: string): string {
  return terminalSafe(text).replaceAll("\t", "    ");
}

/** Escapes text like `printable`, and puts it on one line. */
export function inline(text: string): string {
  return printable(text).replaceAll("\n", " ");
}

/** Truncates lines to the width, since the renderer throws on a line that is wider than the window. */
export function fitted(lines: readonly string[], width: number): string[] {
  return lines.map((line) => visibleWidth(line) > width ? truncateToWidth(line, width, "…") : line);
}

export function stacked(...blocks: readonly (Block | undefined | false)[]): Block {
  return (width) => blocks.flatMap((block) => block ? block(width) : []);
}

/** Puts a marker of ours before a block's first line, and `rest` before its other lines. */
export function marked(marker: string, block: Block, rest = " ".repeat(visibleWidth(marker))): Block {
  return (width) =>
    block(Math.max(2, width - visibleWidth(marker))).map((line, index) => (index === 0 ? marker : rest) + line);
}

export function paragraph(text: string, style: Style): Block {
  return (width) => wrapTextWithAnsi(printable(text), width).map(style);
}

/** One row for each line, cut at the window's edge. */
export function clipped(lines: readonly string[], style: Style): Block {
  // Measuring is slow, and no window shows more than this.
  const kept = lines.map((line) => inline(line.slice(0, 1000)));
  return (width) => fitted(kept, width).map(style);
}

export function tableBlock(rows: Rows, theme: Theme): Block {
  const cells = rows.map((row) => row.map(inline));
  const widths = (cells[0] ?? []).slice(0, -1).map((_, column) =>
    cells.reduce((widest, row) => Math.max(widest, visibleWidth(row[column] ?? "")), 0)
  );
  return (width) =>
    cells.flatMap((row) => {
      const lead = widths.map((columnWidth, column) => {
        const cell = row[column] ?? "";
        return (column === 0 ? theme.accent(cell) : cell) + " ".repeat(columnWidth - visibleWidth(cell) + 2);
      }).join("");
      const last = paragraph(row.at(-1) ?? "", theme.plain);
      if (width - visibleWidth(lead) >= MIN_COLUMN_WIDTH) return marked(lead, last)(width);
      return stacked(paragraph(row.slice(0, -1).join("  "), theme.accent), marked("  ", last))(width);
    });
}

/** Makes blocks of Markdown that may still be growing. The component keeps the layout of what did not change. */
export async function markdownBlocks(theme: Theme): Promise<(text: () => string) => Block> {
  const { Markdown } = await loadMarkdown();
  return (text) => {
    // Text about shell commands often has two dollar signs, which must not be read as a formula.
    const markdown = new Markdown("", 0, 0, theme.markdown, undefined, { renderLatex: false });
    return (width) => {
      markdown.setText(printable(text()));
      // The component pads each line, which would end up in whatever the user copies.
      return markdown.render(width).map((line) => line.trimEnd());
    };
  };
}
