// Writes one file's part of a patch in the form that `git apply` reads.
import { Buffer } from "node:buffer";
import { structuredPatch } from "../../../libs/diff.ts";
import { encodeName } from "../../../os/undecodable_names.ts";
import { countNewlines } from "../../../tools/files/text.ts";
import type { Contents } from "../contents.ts";
import { MAX_DIFF_EDITS } from "../merge.ts";
import type { FileVersion } from "../stores/tree_store.ts";

const BASE85 = Buffer.from("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~");
const BYTES_PER_BINARY_LINE = 52;
const DEFLATED_PIECE_BYTES = 256 * 1024;

/** The lines that name a file and give its modes and ids. */
export function fileHeader(path: string, before: FileVersion | undefined, after: FileVersion | undefined): string {
  const lines = [`diff --git ${quoted(`a/${path}`)} ${quoted(`b/${path}`)}`];
  if (!before) lines.push(`new file mode ${after!.mode}`);
  else if (!after) lines.push(`deleted file mode ${before.mode}`);
  else if (before.mode !== after.mode) lines.push(`old mode ${before.mode}`, `new mode ${after.mode}`);
  if (before?.id !== after?.id) {
    const noObject = "0".repeat((before ?? after)!.id!.length);
    const mode = before?.mode === after?.mode ? ` ${after!.mode}` : "";
    lines.push(`index ${before?.id ?? noObject}..${after?.id ?? noObject}${mode}`);
  }
  return `${lines.join("\n")}\n`;
}

/** A text file's changed lines, and their number. Each byte is one character here, so that no encoding is disturbed. */
export function textDiff(
  path: string,
  before: Buffer | undefined,
  after: Buffer | undefined,
): { bytes: Buffer; changedLines: number } {
  const hunks = textHunks(before?.toString("latin1") ?? "", after?.toString("latin1") ?? "");
  const names = `--- ${before ? quoted(`a/${path}`) : "/dev/null"}\n+++ ${after ? quoted(`b/${path}`) : "/dev/null"}\n`;
  return {
    bytes: Buffer.from(hunks && `${names}${hunks}\n`, "latin1"),
    changedLines: hunks.matchAll(/\n[-+]/g).reduce((count) => count + 1, 0),
  };
}

function textHunks(before: string, after: string): string {
  const hunks = before && after
    ? structuredPatch("", "", before, after, "", "", { context: 3, maxEditLength: MAX_DIFF_EDITS })?.hunks
    : undefined;
  const range = (start: number, count: number) => `${count === 0 ? start - 1 : start},${count}`;
  return (hunks ?? wholeReplacement(before, after))
    .map((hunk) =>
      `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@\n${hunk.lines.join("\n")}`
    )
    .join("\n");
}

function wholeReplacement(before: string, after: string) {
  const [old, fresh] = [signed("-", before), signed("+", after)];
  const lines = [...old.blocks, ...fresh.blocks];
  return lines.length === 0 ? [] : [{ oldStart: 1, oldLines: old.count, newStart: 1, newLines: fresh.count, lines }];
}

/** A text's lines stay in one block, since a large file has millions. */
function signed(sign: string, text: string): { blocks: string[]; count: number } {
  if (text === "") return { blocks: [], count: 0 };
  const isEnded = text.endsWith("\n");
  const body = isEnded ? text.slice(0, -1) : text;
  return {
    blocks: [sign + body.replaceAll("\n", `\n${sign}`), ...isEnded ? [] : ["\\ No newline at end of file"]],
    count: countNewlines(body) + 1,
  };
}

/** The new contents whole: deflated, in git's base 85, each line led by a letter for its length. */
export async function* binaryDiff(contents: Contents): AsyncGenerator<Uint8Array> {
  yield Buffer.from(`GIT binary patch\nliteral ${contents.size}\n`);
  let rest = Buffer.alloc(0);
  for await (const chunk of deflated(contents)) {
    const bytes = Buffer.concat([rest, chunk]);
    const wholeLines = bytes.length - bytes.length % BYTES_PER_BINARY_LINE;
    yield base85Lines(bytes.subarray(0, wholeLines));
    rest = bytes.subarray(wholeLines);
  }
  yield Buffer.concat([base85Lines(rest), Buffer.from("\n")]);
}

/** At the fastest level, since a large binary file is mostly compressed already. */
async function* deflated(contents: Contents): AsyncGenerator<Uint8Array> {
  const [{ createDeflate }, { pipeline }] = await Promise.all([import("node:zlib"), import("node:stream")]);
  // A failure on either side ends the iteration with that error.
  yield* pipeline(contents.pieces(), createDeflate({ level: 1, chunkSize: DEFLATED_PIECE_BYTES }), () => {});
}

function base85Lines(bytes: Buffer): Uint8Array {
  const padded = Buffer.concat([bytes], Math.ceil(bytes.length / 4) * 4);
  const words = new DataView(padded.buffer, padded.byteOffset, padded.length);
  const lines = new Uint8Array(padded.length / 4 * 5 + Math.ceil(bytes.length / BYTES_PER_BINARY_LINE) * 2);
  for (let start = 0, at = 0; start < bytes.length; start += BYTES_PER_BINARY_LINE) {
    const count = Math.min(BYTES_PER_BINARY_LINE, bytes.length - start);
    lines[at++] = BASE85[9 + count]!;
    for (let offset = start; offset < start + count; offset += 4, at += 5) {
      // The shifts keep the arithmetic in integers, which is several times as fast.
      for (let digit = 4, word = words.getUint32(offset); digit >= 0; digit--) {
        const rest = ((word >>> 0) / 85) >>> 0;
        lines[at + digit] = BASE85[(word - rest * 85) | 0]!;
        word = rest;
      }
    }
    lines[at++] = 0x0a;
  }
  return lines;
}

/** A name with anything but plain ASCII in it is written as a C string. */
function quoted(name: string): string {
  const inOctal = (byte: string) => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`;
  const escaped = Buffer.from(encodeName(name)).toString("latin1").replace(/[^ -~]|["\\]/g, inOctal);
  return escaped === name && !name.includes(" ") ? name : `"${escaped}"`;
}
