export function figure(value: number | undefined, decimals = 0): string {
  return value?.toLocaleString("en-US", { minimumFractionDigits: decimals, maximumFractionDigits: decimals }) ?? "";
}

/** A Markdown table that also reads well in a terminal. The columns after the first `labels` hold figures. */
export function table(heading: readonly string[], labels: number, rows: readonly (readonly string[])[]): string {
  const widths = heading.map((title, column) => Math.max(title.length, ...rows.map((row) => row[column]!.length)));
  const rule = widths.map((width, column) => (column < labels ? "" : ":").padStart(width, "-"));
  return [heading, rule, ...rows].map((row) => {
    const cells = row.map((cell, column) =>
      column < labels ? cell.padEnd(widths[column]!) : cell.padStart(widths[column]!)
    );
    return `| ${cells.join(" | ")} |`;
  }).join("\n");
}

export type Cell = { labels: readonly string[]; column: string; text: string };

/** A table with a row for each set of labels and a column for each name, in the order in which they first occur. */
export function grid(heading: readonly string[], cells: readonly Cell[]): string {
  const columns = [...new Set(cells.map(({ column }) => column))];
  const rows = Map.groupBy(cells, ({ labels }) => labels.join()).values().map((row) => [
    ...row[0]!.labels,
    ...columns.map((name) => row.find(({ column }) => column === name)?.text ?? ""),
  ]);
  return table([...heading, ...columns], heading.length, [...rows]);
}

/** Puts a table in place of the page's table that has the same first heading. */
export function withTable(page: string, fresh: string): string {
  const titleOf = (text: string) => text.split("|")[1]!.trim();
  const stale = page.match(/^\|.*(\n\|.*)*/gm)?.find((text) => titleOf(text) === titleOf(fresh));
  if (!stale) throw new Error(`The page has no table whose first heading is "${titleOf(fresh)}"`);
  return page.replace(stale, () => fresh);
}
