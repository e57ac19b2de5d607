import { isBinary } from "../../base/encoding.ts";
import type { FileInfo, FileSystem, Splice } from "../../core/ports/capabilities.ts";
import { assertHoldable, assertUnchanged, spliced } from "../../core/splices.ts";
import type { ToolContext } from "../../core/tool.ts";
import { linesThatFit, roomIn, shownPath } from "../output.ts";
import type { ReplaceArguments } from "../replace.ts";
import { changeOf, type Shown } from "./change.ts";
import { bytesIn, type Document, openDocument, rangeOf, type Span, type Window } from "./document.ts";
import type { Edit } from "./edit.ts";
import { type Matches, matchesOf } from "./matching.ts";
import { nearestPassage } from "./nearest.ts";
import { placeholderIn } from "./placeholders.ts";
import { assertFile } from "./problems.ts";
import { type Lines, rewrite } from "./rewriting.ts";
import { countNewlines, withEnding } from "./text.ts";

const MAX_LISTED_LINES = 10;
/** A shorter text is in most files by chance. */
const MIN_TELLING_CHARS = 5;
/** About what a splice takes in memory, beside its bytes. */
const SPLICE_BYTES = 256;

export async function planReplacement(args: ReplaceArguments, context: ToolContext): Promise<Edit> {
  const { file_path, replace_all = false } = args;
  const [oldText, newText] = [withEnding(args.old_text, "\n"), withEnding(args.new_text, "\n")];
  if (oldText === "") throw new Error("old_text is empty. Quote the text to replace, or use write_file.");
  if (oldText === newText) throw new Error("old_text and new_text are the same, so there is nothing to change.");

  const path = context.resolvePath(file_path);
  const { document, info } = await open(path, file_path, context);
  const splicesFor = splicer(document, [oldText.split("\n"), newText.split("\n")], file_path);
  const splices: Splice[] = [];
  const lines: number[] = [];
  let [count, heldBytes, isExact] = [0, 0, true];
  let shown: Shown | undefined;
  for await (const matches of matchesOf(document, oldText, !replace_all)) {
    const { window, spans, fit } = matches;
    lines.push(...spans.slice(0, MAX_LISTED_LINES - lines.length).map((span) => lineOf(window, span)));
    count += spans.length;
    isExact = fit === "exact";
    if (count > 1 && !replace_all) continue;

    const inWindow = compacted(window.bytes, await splicesFor(matches));
    if (shown) shown.isCut = true;
    shown ??= changeOf(
      shownPath(path, context),
      document.codec.decode(window.bytes),
      document.codec.decode(spliced(window.bytes, inWindow)),
      document.isSmall ? undefined : window.line,
    );
    for (const splice of inWindow) {
      splices.push({ ...splice, offset: window.offset + splice.offset });
      assertHoldable(file_path, heldBytes += SPLICE_BYTES + splice.bytes.length);
    }
  }

  if (count === 0) throw new Error(await notFound(document, [oldText, newText], file_path, context));
  const places = [...new Set(lines)].join(", ") + (count > lines.length ? " and later" : "");
  if (count > 1 && !replace_all) {
    throw new Error(
      `old_text occurs ${count} times in ${file_path}, at lines ${places}. Nothing was changed. ` +
        "Quote more of the surrounding lines, or set replace_all.",
    );
  }
  return {
    write: () => applySplices(context.files, path, splices, info),
    report: `Replaced ${count} occurrence(s) in ${file_path}, at line ${places}` +
      (isExact ? "" : ". old_text matched only when ignoring whitespace and typography, so check the result."),
    shown,
  };
}

async function open(path: string, name: string, context: ToolContext) {
  const { files, mayRead } = context;
  const [info, realPath] = await Promise.all([files.stat(path), files.realPath(path)]);
  // Even whether a text occurs tells something about the contents.
  if (!mayRead(realPath)) throw new Error(`${name} may not be read, so it cannot be edited.`);
  assertFile(info, name);
  if (!files.splice) assertHoldable(name, info.size);
  const document = await openDocument(path, info.size, context);
  if (isBinary(document.head.units)) throw new Error(`${name} is a binary file, which replace cannot edit.`);
  return { document, info };
}

/** Works out what takes the place of each match, at its offset in the window. */
function splicer(document: Document, lines: Lines, name: string): (matches: Matches) => Promise<Splice[]> {
  const { codec } = document;
  const [oldLines, newLines] = lines;
  const plain = new Map(["\n", "\r\n"].map((ending) => [ending, codec.encode(newLines.join(ending))]));
  let usualEnding: string | undefined;
  return async ({ window, spans, fit }) => {
    const endingAt = endingsIn(window.units);
    // In the middle of a huge line, the file's first line has to tell.
    if (endingAt(0) === undefined && newLines.length > 1) usualEnding ??= await firstEnding(document);
    return spans.map((span) => {
      const ending = endingAt(span.start) ?? usualEnding ?? "\n";
      if (fit === "exact" && oldLines.length === 1) return { ...rangeOf(window, span), bytes: plain.get(ending)! };
      const text = rewrite(codec.decode(bytesIn(window, span)), lines, ending, fit);
      if (text !== undefined) return { ...rangeOf(window, span), bytes: codec.encode(text) };
      throw new Error(
        `old_text matches ${name} at line ${lineOf(window, span)} only with other indentation, so that of ` +
          "new_text is unclear. Read those lines, and copy their tabs and spaces exactly.",
      );
    });
  };
}

/** Makes one splice of many, where the bytes between them take less memory than they do. */
function compacted(bytes: Uint8Array, splices: Splice[]): Splice[] {
  const [{ offset }, last] = [splices[0]!, splices.at(-1)!];
  const length = last.offset + last.length - offset;
  if (length > (splices.length - 1) * SPLICE_BYTES) return splices;
  return [{ offset, length, bytes: spliced(bytes.subarray(0, offset + length), splices).slice(offset) }];
}

async function applySplices(files: FileSystem, path: string, splices: Splice[], seen: FileInfo): Promise<void> {
  if (files.splice) return await files.splice(path, splices, seen);
  const bytes = await files.readBytes(path);
  assertUnchanged(path, seen, await files.stat(path));
  await files.writeBytes(path, spliced(bytes, splices));
}

/** Gives the ending of the line at each of some rising offsets; a last line without one has that of the line before. */
function endingsIn(units: string): (offset: number) => string | undefined {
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
    const ending = endingsIn(units)(0);
    if (ending) return ending;
  }
  return "\n";
}

function lineOf({ line, units }: Window, { start }: Span): number {
  return line + countNewlines(units, 0, start);
}

async function notFound(
  document: Document,
  [oldText, newText]: [string, string],
  name: string,
  context: ToolContext,
): Promise<string> {
  const mayBeDone = newText.trim().length >= MIN_TELLING_CHARS &&
    withEnding(document.codec.decode(document.head.bytes), "\n").includes(newText);
  const problem = `old_text was not found in ${name}${mayBeDone ? ", but new_text was, so the edit may be done" : ""}.`;
  const placeholder = placeholderIn(oldText);
  if (placeholder) return `${problem} ${placeholder}: quote only the text before it or after it.`;
  if (/^ *\d+\t/.test(oldText)) return `${problem} Leave out the line numbers that read_file puts before each line.`;
  const nearest = linesThatFit(await nearestPassage(document, oldText), roomIn(context));
  if (nearest.length === 0) return `${problem} Read the file again and copy the text exactly.`;
  return [`${problem} The most similar text is:`, ...nearest].join("\n");
}
