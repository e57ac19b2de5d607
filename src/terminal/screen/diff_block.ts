import type { FileChange } from "../../core/tool.ts";
import { diffLines } from "../../views/diff.ts";
import { counted } from "../../views/format.ts";
import { type Block, clipped, marked, paragraph, stacked } from "./blocks.ts";
import type { Style, Theme } from "./theme.ts";

/** All of a change, with long lines wrapped, for a person who has to decide on it. */
export function wholeDiff(change: FileChange, theme: Theme): Block {
  const heading = paragraph(change.before === null ? `${change.path} (new file)` : change.path, theme.strong);
  const lines = diffLines(change).map((line) => {
    const style = lineStyle(line, theme);
    return marked(style(line.charAt(0)), paragraph(line.slice(1).replace(/\r$/, ""), style));
  });
  return (width) => [heading, ...lines].flatMap((block) => block(width));
}

/** The start of a change that has been made. */
export function shortDiff(change: FileChange, maxLines: number, theme: Theme): Block {
  const lines = diffLines(change);
  const more = lines.length - maxLines;
  return stacked(
    ...lines.slice(0, maxLines).map((line) => clipped([line.replace(/\r$/, "")], lineStyle(line, theme))),
    more > 0 && clipped([`… ${counted(more, "more line")}`], theme.note),
  );
}

function lineStyle(line: string, theme: Theme): Style {
  if (line.startsWith("+")) return theme.good;
  if (line.startsWith("-")) return theme.error;
  return line.startsWith(" ") ? theme.plain : theme.note;
}
