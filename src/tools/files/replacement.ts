import { isBinary } from "../../base/encoding.ts";
import type { Splice } from "../../core/ports/capabilities.ts";
import { assertHoldable, spliced } from "../../core/splices.ts";
import type { ToolContext } from "../../core/tool.ts";
import type { ReplaceArguments } from "../built_in.ts";
import { shownPath } from "../output.ts";
import { assertFile } from "./assertions.ts";
import { previewEdit, snippetOf } from "./change.ts";
import { type Document, openDocument, sliceBytes, type Span, toByteRange, type Window } from "./document.ts";
import { applySplices, type Edit } from "./edit.ts";
import { findMatches, type Matches, type MatchKind } from "./matching.ts";
import { notFound } from "./lookalikes.ts";
import { explainMissingText } from "./nearest.ts";
import { assertRealEdit } from "./placeholders.ts";
import { syntaxWarning } from "./syntax.ts";
import { type OldAndNewLines, rewrite } from "./rewriting.ts";
import { countNewlines } from "./text.ts";

const MAX_LISTED_LINES = 10;
/** A shorter `new_text` occurs in most files by chance, so finding it does not suggest that the edit is done. */
const MIN_DISTINCTIVE_CHARS = 5;
/** About what a splice takes in memory, beside its bytes. */
const SPLICE_BYTES = 256;

export async function planReplacement(args: ReplaceArguments, context: ToolContext): Promise<Edit> {
  const { file_path, replace_all = false } = args;
  const [oldText, newText] = [args.old_text.replaceAll("\r\n", "\n"), args.new_text.replaceAll("\r\n", "\n")];
  if (oldText === "") throw new Error("old_text is empty. Quote the text to replace, or use write_file.");
  if (oldText === newText) throw new Error("old_text and new_text are the same, so there is nothing to change.");

  const path = context.resolvePath(file_path);
  const { document, info } = await open(path, file_path, context);
  const oldAndNew: OldAndNewLines = [oldText.split("\n"), newText.split("\n")];
  const splicesFor = splicer(document, oldAndNew, file_path);
  const splices: Splice[] = [];
  const lines: number[] = [];
  let [count, heldBytes, isExact] = [0, 0, true];
  /** The first window that changes, before and after. */
  let passage: { before: string; after: string; line: number } | undefined;
  let changesOtherWindows = false;
  for await (const matches of findMatches(document, oldText, !replace_all)) {
    const { window, spans, kind } = matches;
    lines.push(...spans.slice(0, MAX_LISTED_LINES - lines.length).map((span) => lineNumberAt(window, span)));
    count += spans.length;
    isExact = kind === "exact";
    if (count > 1 && !replace_all) continue;

    const inWindow = mergeSplices(window.bytes, await splicesFor(matches));
    changesOtherWindows = passage !== undefined;
    passage ??= {
      before: document.codec.decode(window.bytes),
      after: document.codec.decode(spliced(window.bytes, inWindow)),
      line: window.line,
    };
    for (const splice of inWindow) {
      splices.push({ ...splice, offset: window.offset + splice.offset });
      assertHoldable(file_path, heldBytes += SPLICE_BYTES + splice.bytes.length);
    }
  }

  if (count === 0) throw new Error(await explainNoMatch(document, [oldText, newText], file_path, context));
  const places = [...new Set(lines)].join(", ") + (count > lines.length ? " and later" : "");
  if (count > 1 && !replace_all) {
    throw new Error(
      `old_text occurs ${count} times in ${file_path}, at lines ${places}. Nothing was changed. ` +
        "Quote more of the surrounding lines, or set replace_all.",
    );
  }
  if (!args.literal) assertRealEdit(file_path, ...oldAndNew);

  const { before, after, line } = passage!;
  const preview = previewEdit(shownPath(path, context), before, after, document.isSmall ? undefined : line);
  const summary = `Replaced ${count} occurrence(s) in ${file_path}, at line ${places}` +
    (isExact ? "" : ". old_text matched only when ignoring whitespace and typography, so check the result.");
  const warning = document.isSmall && await syntaxWarning(file_path, before, after);
  return {
    write: () => applySplices(context.files, path, splices, info),
    report: [summary, snippetOf(before, after, line), warning].filter(Boolean).join("\n"),
    preview: { ...preview, isCut: preview.isCut || changesOtherWindows },
  };
}

async function open(path: string, name: string, context: ToolContext) {
  const { files, mayRead } = context;
  const [info, realPath] = await Promise.all([files.stat(path), files.realPath(path)]);
  // Even whether a text occurs tells something about the contents.
  if (!mayRead(realPath)) throw new Error(`${name} may not be read, so it cannot be edited.`);
  if (!info) throw await notFound(name, context);
  assertFile(info, name);
  if (!files.splice) assertHoldable(name, info.size);
  const document = await openDocument(path, info.size, context);
  if (isBinary(document.head.units)) throw new Error(`${name} is a binary file, which replace cannot edit.`);
  return { document, info };
}

/** Makes a function that gives the splice for each match, with offsets relative to its window. */
function splicer(document: Document, lines: OldAndNewLines, name: string): (matches: Matches) => Promise<Splice[]> {
  const { codec } = document;
  const [oldLines, newLines] = lines;
  const plain = new Map(["\n", "\r\n"].map((ending) => [ending, codec.encode(newLines.join(ending))]));
  let usualEnding: string | undefined;

  async function rewrittenBytes(window: Window, span: Span, ending: string, kind: MatchKind): Promise<Uint8Array> {
    const text = await rewrite(codec.decode(sliceBytes(window, span)), lines, ending, kind);
    if (text !== undefined) return codec.encode(text);
    throw new Error(
      `old_text matches ${name} at line ${lineNumberAt(window, span)} only with other indentation or typography, so ` +
        "that of new_text is unclear. Read those lines, and copy their tabs, spaces, quotes and dashes exactly.",
    );
  }

  return async ({ window, spans, kind }) => {
    const endingAt = lineEndingFinder(window.units);
    // A window inside one huge line has no line ending, so that of the file's first line is used.
    if (endingAt(0) === undefined && newLines.length > 1) usualEnding ??= await firstEnding(document);
    const splices: Splice[] = [];
    for (const span of spans) {
      const ending = endingAt(span.start) ?? usualEnding ?? "\n";
      const isPlain = kind === "exact" && oldLines.length === 1;
      const bytes = isPlain ? plain.get(ending)! : await rewrittenBytes(window, span, ending, kind);
      splices.push({ ...toByteRange(window, span), bytes });
    }
    return splices;
  };
}

/** Merges the splices into one, if the bytes between them take less memory than separate splices would. */
function mergeSplices(bytes: Uint8Array, splices: Splice[]): Splice[] {
  const [{ offset }, last] = [splices[0]!, splices.at(-1)!];
  const length = last.offset + last.length - offset;
  if (length > (splices.length - 1) * SPLICE_BYTES) return splices;
  return [{ offset, length, bytes: spliced(bytes.subarray(0, offset + length), splices).slice(offset) }];
}

/**
 * Makes a function that gives the ending of the line at an offset. Call it with ascending offsets. A last line without
 * an ending gets that of the line before.
 */
function lineEndingFinder(units: string): (offset: number) => string | undefined {
  const last = units.lastIndexOf("\n");
  let newline = -1;
  return (offset) => {
    if (last < 0) return undefined;
    if (newline < offset) newline = offset > last ? last : units.indexOf("\n", offset);
    return units[newline - 1] === "\r" ? "\r\n" : "\n";
  };
}

async function firstEnding(document: Document): Promise<string> {
  for await (const { units } of document.windows(1)) {
    const ending = lineEndingFinder(units)(0);
    if (ending) return ending;
  }
  return "\n";
}

function lineNumberAt({ line, units }: Window, { start }: Span): number {
  return line + countNewlines(units, 0, start);
}

async function explainNoMatch(
  document: Document,
  [oldText, newText]: [string, string],
  name: string,
  context: ToolContext,
): Promise<string> {
  const mayBeDone = newText.trim().length >= MIN_DISTINCTIVE_CHARS &&
    document.codec.decode(document.head.bytes).replaceAll("\r\n", "\n").includes(newText);
  const problem = `old_text was not found in ${name}${mayBeDone ? ", but new_text was, so the edit may be done" : ""}.`;
  return `${problem} ${await explainMissingText(document, oldText, context)}`;
}
