import { Buffer } from "node:buffer";
import { deflateSync } from "node:zlib";
import { structuredPatch } from "../../libs/diff.ts";
import { countNewlines } from "../../tools/files/text.ts";
import type { FileState } from "./snapshot.ts";

/** One side of a file's change. The old side of a large file has no bytes. */
export type Side = Pick<FileState, "mode"> & { id: string; bytes?: Uint8Array };

const NO_OBJECT = "0".repeat(40);
const BINARY_MARK = "GIT binary patch";
const BASE85 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const BYTES_PER_BINARY_LINE = 52;

/** The search for the shortest diff is quadratic. Past this many changed lines, the whole file is replaced. */
const MAX_EDITS = 4_000;

/** Gives each byte a character of its own, so that a diff disturbs no encoding. A few of them lie above 255. */
const UNITS = new TextDecoder("latin1");
const UNIT_OF_BYTE = UNITS.decode(Uint8Array.from({ length: 256 }, (_, byte) => byte));

/** One file's part of a patch for `git apply`. The new contents of a binary file cannot be read in it. */
export function filePatch(
  path: string,
  before: Side | undefined,
  after: Side | undefined,
): { bytes: Uint8Array; isBinary: boolean } {
  const units = patchUnits(path, before, after);
  const bytes = new Uint8Array(units.length);
  for (let at = 0; at < units.length; at++) {
    const code = units.charCodeAt(at);
    bytes[at] = code < 256 ? code : UNIT_OF_BYTE.indexOf(units[at]!, 0x80);
  }
  return { bytes, isBinary: units.includes(`\n${BINARY_MARK}\n`) };
}

function patchUnits(path: string, before: Side | undefined, after: Side | undefined): string {
  // Git cannot turn a file into a symlink in one step.
  if (before && after && (before.mode === "120000") !== (after.mode === "120000")) {
    return patchUnits(path, before, undefined) + patchUnits(path, undefined, after);
  }
  const [from, to] = [quoted(`a/${path}`), quoted(`b/${path}`)];
  const lines = [`diff --git ${from} ${to}`];
  if (!before) lines.push(`new file mode ${after!.mode}`);
  else if (!after) lines.push(`deleted file mode ${before.mode}`);
  else if (before.mode !== after.mode) lines.push(`old mode ${before.mode}`, `new mode ${after.mode}`);
  if (before?.id === after?.id) return `${lines.join("\n")}\n`;

  lines.push(
    `index ${before?.id ?? NO_OBJECT}..${after?.id ?? NO_OBJECT}${
      before?.mode === after?.mode ? ` ${after!.mode}` : ""
    }`,
  );
  const isText = (side: Side | undefined) => !side || (side.bytes !== undefined && !side.bytes.includes(0));
  if (!isText(before) || !isText(after)) return `${lines.join("\n")}\n${binaryPatch(after?.bytes)}`;

  const hunks = textHunks(UNITS.decode(before?.bytes), UNITS.decode(after?.bytes));
  if (hunks) lines.push(`--- ${before ? from : "/dev/null"}`, `+++ ${after ? to : "/dev/null"}`, hunks);
  return `${lines.join("\n")}\n`;
}

function textHunks(before: string, after: string): string {
  const hunks = before && after
    ? structuredPatch("", "", before, after, "", "", { context: 3, maxEditLength: MAX_EDITS })?.hunks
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
function binaryPatch(bytes: Uint8Array = new Uint8Array()): string {
  const deflated = deflateSync(bytes);
  const lines = [BINARY_MARK, `literal ${bytes.length}`];
  for (let start = 0; start < deflated.length; start += BYTES_PER_BINARY_LINE) {
    const count = Math.min(BYTES_PER_BINARY_LINE, deflated.length - start);
    const padded = Buffer.alloc(Math.ceil(count / 4) * 4);
    deflated.copy(padded, 0, start, start + count);
    const characters = [BASE85[9 + count]!];
    for (let offset = 0; offset < padded.length; offset += 4) {
      const word = padded.readUInt32BE(offset);
      for (let power = 4; power >= 0; power--) characters.push(BASE85[Math.floor(word / 85 ** power) % 85]!);
    }
    lines.push(characters.join(""));
  }
  return `${lines.join("\n")}\n\n`;
}

/** A name with anything but plain ASCII in it is written as a C string. */
function quoted(name: string): string {
  const inOctal = (byte: number) => `\\${byte.toString(8).padStart(3, "0")}`;
  const escaped = name.replace(
    /[^ -~]+|["\\]/g,
    (text) => Array.from(new TextEncoder().encode(text), inOctal).join(""),
  );
  return escaped === name && !name.includes(" ") ? name : `"${escaped}"`;
}
