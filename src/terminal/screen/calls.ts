import { asDisplayed } from "../../base/text.ts";
import type { RunEvent, Todo, ToolOutcome } from "../../core/events.ts";
import type { FileChange } from "../../core/tool.ts";
import { hasRun } from "../../core/turn.ts";
import { changeHeading, diffLines } from "../../views/diff.ts";
import { counted } from "../../views/format.ts";
import { type Block, clipped, marked, paragraph, stacked } from "./blocks.ts";
import type { Style, Theme } from "./theme.ts";

/** A call that has no result yet. `output` is the end of what it has printed. */
export type OpenCall = { label: string; output: string; isRunning: boolean; wasAsked: boolean };

const OUTPUT_LINES = 5;
const DIFF_LINES = 20;

/** Enough for the lines that are shown. */
export const KEPT_OUTPUT_CHARS = 4_000;

export function runningCall({ label, output }: OpenCall, spinner: string, theme: Theme): Block {
  return stacked(
    marked(`${theme.accent(spinner)} `, clipped([label], theme.plain)),
    gutter(clipped(visibleLines(output).slice(-OUTPUT_LINES), theme.note), theme),
  );
}

export function finishedCall(call: OpenCall, event: RunEvent & { type: "tool_completed" }, theme: Theme): Block {
  const { outcome, change, changes, content, tool } = event;
  const heading = callHeading(call.label, outcome, theme);
  // A change that the user approved is on the screen already.
  if (change) return stacked(heading, !call.wasAsked && gutter(shortDiff(change, theme), theme));
  if (changes) {
    const diffs = changes.flatMap((each) => [paragraph(changeHeading(each), theme.strong), shortDiff(each, theme)]);
    return stacked(heading, !call.wasAsked && gutter(stacked(...diffs), theme));
  }
  if (outcome === "cancelled") return stacked(heading, gutter(lastLines(call.output, theme), theme));
  if (tool === "run_shell_command" && call.isRunning) {
    return stacked(heading, gutter(lastLines(content.replace(/^STD(OUT|ERR):\n/gim, ""), theme), theme));
  }
  return stacked(heading, outcome !== "ok" && gutter(paragraph(content.slice(0, 400).trim(), theme.note), theme));
}

/** `outcome` is absent for a call of a resumed session or of an external agent. */
export function callHeading(label: string, outcome: ToolOutcome | undefined, theme: Theme): Block {
  const mark = outcome === undefined ? theme.note("•") : outcome === "ok" ? theme.good("✓") : theme.error("✗");
  const isPlain = outcome === undefined || hasRun(outcome);
  return marked(`${mark} `, clipped([isPlain ? label : `${outcome}: ${label}`], theme.plain));
}

export function todoList(todos: readonly Todo[], theme: Theme): Block {
  return stacked(...todos.map(({ content, status }) => {
    const mark = { pending: "[ ] ", in_progress: theme.accent("[>] "), completed: theme.good("[x] ") }[status];
    return marked(mark, paragraph(content, status === "completed" ? theme.note : theme.plain));
  }));
}

function gutter(block: Block, theme: Theme): Block {
  const bar = theme.note("  │ ");
  return marked(bar, block, bar);
}

function lastLines(output: string, theme: Theme): Block {
  const lines = visibleLines(output);
  const earlier = lines.length - OUTPUT_LINES;
  const shown = earlier > 1 ? [`… ${counted(earlier, "earlier line")}`, ...lines.slice(-OUTPUT_LINES)] : lines;
  return clipped(shown, theme.note);
}

function visibleLines(output: string): string[] {
  const text = asDisplayed(output).trimEnd();
  return text ? text.split("\n") : [];
}

/** All of a change, with long lines wrapped, for a person who has to judge it. */
export function wholeDiff(change: FileChange, theme: Theme): Block {
  const heading = paragraph(changeHeading(change), theme.strong);
  const lines = diffLines(change).map((line) => {
    const style = lineStyle(line, theme);
    return marked(style(line.charAt(0)), paragraph(line.slice(1).replace(/\r$/, ""), style));
  });
  return (width) => [heading, ...lines].flatMap((block) => block(width));
}

/** The start of a change that has been made. */
function shortDiff(change: FileChange, theme: Theme): Block {
  const lines = diffLines(change);
  const more = lines.length - DIFF_LINES;
  return stacked(
    ...lines.slice(0, DIFF_LINES).map((line) => clipped([line.replace(/\r$/, "")], lineStyle(line, theme))),
    more > 0 && clipped([`… ${counted(more, "more line")}`], theme.note),
  );
}

function lineStyle(line: string, theme: Theme): Style {
  if (line.startsWith("+")) return theme.good;
  if (line.startsWith("-")) return theme.error;
  return line.startsWith(" ") ? theme.plain : theme.note;
}
