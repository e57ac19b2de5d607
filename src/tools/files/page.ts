import type { ToolContext } from "../../core/tool.ts";
import { cutPoint, maxBodyChars, numberLine } from "../output.ts";
import { assertFile } from "./assertions.ts";
import { isNotText, readBinary } from "./binary.ts";
import { notFound } from "./lookalikes.ts";
import { countNewlineBytes, lineSplitter, NEWLINE, readTextChunks } from "./text.ts";

const DEFAULT_LINES = 2000;
const MAX_LINE_CHARS = 2000;
/** How far to read beyond the page only to count lines. */
const MAX_COUNTED_CHARS = 8 * 1024 * 1024;

type PageRequest = { file_path: string; offset?: number; limit?: number };
type Page = { lines: string[]; linesSeen: number; reachedEnd: boolean; hasCutLines: boolean };

export async function readPage({ file_path, offset = 1, limit = 0 }: PageRequest, context: ToolContext) {
  if (offset < 0 || limit < 0) throw new Error("offset and limit cannot be negative. The first line is offset 1.");
  const path = context.resolvePath(file_path);
  const first = Math.max(offset, 1);
  const size = async () => `${(await context.files.stat(path))?.size} bytes`;

  // Calling `stat` only after a failure saves a successful read one round trip to the sandbox.
  const page = await scan(path, first, limit || DEFAULT_LINES, context).catch(async (error) => {
    context.signal.throwIfAborted();
    const info = await context.files.stat(path);
    if (!info) throw await notFound(file_path, context);
    assertFile(info, file_path);
    throw error;
  });
  if (!page) return await readBinary(path, file_path, context);

  const { lines, linesSeen, reachedEnd, hasCutLines } = page;
  const heading = `File: ${file_path} (${reachedEnd ? `${linesSeen} lines` : await size()})`;
  if (linesSeen === 0) return `${heading}\nThe file is empty.`;
  if (lines.length === 0) throw new Error(`offset ${first} is past the end: ${file_path} has ${linesSeen} lines.`);

  const last = first + lines.length - 1;
  const result = [heading, `Showing lines ${first}-${last}`, ...lines];
  if (hasCutLines) result.push("[Long lines are cut. search_file_content shows the text around a match in them.]");
  if (last < linesSeen || !reachedEnd) result.push(`[More lines follow. Continue with offset=${last + 1}.]`);
  return result.join("\n");
}

/** Collects `count` lines from line `first` on. Gives undefined for a binary file. */
async function scan(path: string, first: number, count: number, context: ToolContext): Promise<Page | undefined> {
  const page: Page = { lines: [], linesSeen: 0, reachedEnd: false, hasCutLines: false };
  let room = maxBodyChars(context);
  let full = false;
  const width = Math.min(MAX_LINE_CHARS, room);
  const split = lineSplitter(width + 1, (line, length) => {
    if (++page.linesSeen < first || full) return;
    const kept = length > width ? cutPoint(line, width, -1) : length;
    const cut = kept < length;
    const shown = numberLine(page.linesSeen, cut ? `${line.slice(0, kept)} [${length - kept} more characters]` : line);
    room -= shown.length + 1;
    if (room >= 0 || page.lines.length === 0) {
      page.lines.push(shown);
      page.hasCutLines ||= cut;
    }
    full = room < 0 || page.lines.length === count;
  });

  /** Lines before the page are only counted. The last newline stays, to end the line that the splitter has begun. */
  function skipToPage(bytes: Uint8Array): Uint8Array {
    const newlines = page.linesSeen + 1 < first ? countNewlineBytes(bytes) : 0;
    if (newlines === 0 || page.linesSeen + newlines >= first) return bytes;
    page.linesSeen += newlines - 1;
    return bytes.subarray(bytes.lastIndexOf(NEWLINE));
  }

  let [atStart, counted] = [true, 0];
  for await (const { text, last } of readTextChunks(path, context, skipToPage)) {
    if (atStart && isNotText(text)) return undefined;
    atStart = false;
    split(text, last);
    page.reachedEnd = last;
    if (full && (counted += text.length) > MAX_COUNTED_CHARS) break;
  }
  return page;
}
