// The report's diffs: those of single edits, and the run's whole patch.
import { clip, oneLine } from "../../base/text.ts";
import { invalidInput } from "../../core/errors.ts";
import type { FileChange } from "../../core/tool.ts";
import { parsePatch, type StructuredPatch } from "../../libs/diff.ts";
import { readBytes, unlessFailing } from "../../os/files.ts";
import { redactShapes } from "../../policy/secrets/shapes.ts";
import { changeHeading, countChangedLines, diffLines, hunkLines, type LineCounts } from "../diff.ts";
import { formatCount } from "../format.ts";
import { type Markup, markup } from "./markup.ts";

const MAX_LINES = 400;
const MAX_LINE_CHARS = 1000;
/** What one call changed, in all and in each file. */
export type RenderedDiff = LineCounts & { files: (LineCounts & { path: string })[]; view: Markup };

/** A single `change` needs no heading, since its call names the file. */
export function renderDiff(
  { change, changes = [] }: { change?: FileChange; changes?: readonly FileChange[] },
): RenderedDiff | undefined {
  const diffs = (change ? [change] : changes).map((each) => ({ each, lines: diffLines(each) }));
  if (diffs.length === 0) return undefined;
  const views = diffs.map(({ each, lines }) =>
    diffView(change ? lines : [`# ${changeHeading(each)}`, ...lines], "replay file")
  );
  return {
    ...countChangedLines(diffs.flatMap(({ lines }) => lines)),
    files: diffs.map(({ each: { path }, lines }) => ({ path, ...countChangedLines(lines) })),
    view: markup`${views}`,
  };
}

/** `source` says where a reader finds the lines that are not shown. */
function diffView(lines: readonly string[], source: "replay file" | "patch"): Markup {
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

const MAX_PATCH_BYTES = 32 * 1024 * 1024;
const MAX_FILES = 300;
/** The files after this many lines are folded. */
const OPEN_LINES = 1500;

/** Reads a run's `output.patch`. */
export function readPatch(path: string): StructuredPatch[] {
  const bytes = readBytes(path, MAX_PATCH_BYTES);
  if (!bytes) throw invalidInput(`--patch ${path} does not exist`);
  const files = unlessFailing(() => parsePatch(new TextDecoder().decode(bytes)));
  if (!files?.every(({ isGit }) => isGit)) throw invalidInput(`--patch ${path} is not a patch in git's format`);
  return files;
}

/** Renders the run's patch. Unlike the replay, it also has the changes that shell commands made. */
export function patchView(files: readonly StructuredPatch[]): Markup {
  let linesLeft = OPEN_LINES;
  const shown = files.slice(0, MAX_FILES).map((file) => {
    const lines = Math.min(MAX_LINES, file.hunks.reduce((sum, hunk) => sum + hunk.lines.length, 0));
    return fileView(file, (linesLeft -= lines) >= 0);
  });
  const rest = files.length > MAX_FILES &&
    markup`<p>… ${formatCount(files.length - MAX_FILES)} more are in the patch</p>`;
  return markup`<h2>The patch</h2>
    <section class="card">
      <span class="facts">Files: ${formatCount(files.length)}. The record's hash chain does not cover the patch.</span>
      ${shown}${rest}
    </section>`;
}

function fileView(file: StructuredPatch, isOpen: boolean): Markup {
  const { oldFileName, newFileName, isCreate, isDelete, oldMode, newMode, hunks } = file;
  const name = (isDelete ? oldFileName : newFileName)?.replace(/^[ab]\//, "") ?? "";
  const lines = hunkLines(hunks.map((hunk) => ({ ...hunk, lines: redactLines(hunk.lines) })));
  return markup`<details class="call"${isOpen && " open"}>
    <summary>
      <span class="pill">${isCreate ? "added" : isDelete ? "deleted" : "modified"}</span>
      <code>${oneLine(redactShapes(name), 300)}</code>${
    hunks.length > 0 && changeCounts(countChangedLines(hunkLines(hunks)))
  }
      <span class="facts">${oldMode && newMode && `mode ${oldMode} to ${newMode}`}</span>
    </summary>
    ${
    hunks.length > 0
      ? diffView(lines, "patch")
      : markup`<p>No lines to show: it is binary or empty, or only its mode changed.</p>`
  }
  </details>`;
}

/**
 * Redacts a hunk as a replay is redacted, since the page gets shared too. During the search, white space replaces each
 * line's `+` or `-`, which would break up a multi-line secret and hide one at the start of a line.
 */
function redactLines(lines: readonly string[]): string[] {
  const unsigned = lines.map((line) => line.replace(/^-/, "\v").replace(/^\+/, "\f")).join("\n");
  return redactShapes(unsigned).split("\n").map((line) => line.replace(/^\v/, "-").replace(/^\f/, "+"));
}
