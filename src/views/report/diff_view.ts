import { clip } from "../../base/text.ts";
import type { FileChange } from "../../core/tool.ts";
import { countChangedLines, diffLines, type LineCounts } from "../diff.ts";
import { type Markup, markup } from "./markup.ts";

const MAX_LINES = 400;
const MAX_LINE_CHARS = 1000;
export type RenderedDiff = LineCounts & { view: Markup };

export function renderDiff(change: FileChange): RenderedDiff {
  const lines = diffLines(change);
  return { ...countChangedLines(lines), view: diffView(lines, "replay file") };
}

/** `source` says where a reader finds the lines that are not shown. */
export function diffView(lines: readonly string[], source: "replay file" | "patch"): Markup {
  const shown = lines.slice(0, MAX_LINES).map((text) => {
    const content = clip(text.replace(/\r$/, ""), MAX_LINE_CHARS);
    if (text.startsWith("+")) return markup`<ins>${content}</ins>`;
    if (text.startsWith("-")) return markup`<del>${content}</del>`;
    return text.startsWith(" ") ? markup`<span>${content}</span>` : markup`<i>${content}</i>`;
  });
  const rest = lines.length > MAX_LINES &&
    markup`<i>… ${lines.length - MAX_LINES} more lines are in the ${source}</i>`;
  return markup`<pre class="diff">${shown}${rest}</pre>`;
}

export function changeCounts({ added, removed }: LineCounts): Markup {
  return markup`<span class="counts"><span class="good">+${added}</span> <span class="bad">−${removed}</span></span>`;
}
