import { encodingOf } from "../../base/encoding.ts";
import type { ByteRange } from "../../core/ports/capabilities.ts";
import type { ToolContext } from "../../core/tool.ts";

export type ReadContext = Pick<ToolContext, "files" | "signal">;

export const NEWLINE = 0x0a;

const FIRST_READ_BYTES = 128 * 1024;
const LATER_READ_BYTES = 1024 * 1024;

/**
 * Reads the ranges that `rangeAt` gives, up to the end of the file. The next chunk is read ahead into the buffer of the
 * one before, so a chunk is valid only until the next is asked for. A small file takes one read.
 */
export async function* readChunks(path: string, { files, signal }: ReadContext, rangeAt: (index: number) => ByteRange) {
  let ahead: Promise<Uint8Array> | undefined;
  let spare: ArrayBufferLike | undefined;
  for (let index = 0;; index++) {
    signal.throwIfAborted();
    const range = rangeAt(index);
    const bytes = await (ahead ?? files.readBytes(path, range));
    const last = bytes.length < range.length;
    // Most callers need only the first chunk, so reading ahead starts with the second.
    ahead = last || index === 0 ? undefined : files.readBytes(path, rangeAt(index + 1), spare);
    ahead?.catch(() => {});
    yield { bytes, index, last };
    if (last) return;
    spare = bytes.buffer;
  }
}

/**
 * A file's text in chunks, without its byte order mark. `skip` is given each chunk of a UTF-8 file after the first, and
 * returns the part that needs decoding.
 */
export async function* readTextChunks(path: string, reader: ReadContext, skip?: (bytes: Uint8Array) => Uint8Array) {
  const rangeAt = (index: number) =>
    index === 0
      ? { offset: 0, length: FIRST_READ_BYTES }
      : { offset: FIRST_READ_BYTES + (index - 1) * LATER_READ_BYTES, length: LATER_READ_BYTES };
  let decoder: TextDecoder | undefined;
  for await (const { bytes, last } of readChunks(path, reader, rangeAt)) {
    const wanted = skip && decoder?.encoding === "utf-8" ? skip(bytes) : bytes;
    decoder ??= new TextDecoder(encodingOf(bytes));
    yield { text: decoder.decode(wanted, { stream: !last }), last };
  }
}

/**
 * Splits text that comes in chunks into lines, without their endings. Only the first `maxChars` of a line are kept, so
 * that an endless line costs no memory; `length` is that of the whole line.
 */
export function lineSplitter(maxChars: number, onLine: (line: string, length: number) => void) {
  let [line, length] = ["", 0];
  return (text: string, last: boolean): void => {
    for (let start = 0;;) {
      const newline = text.indexOf("\n", start);
      const end = newline < 0 ? text.length : newline;
      if (length < maxChars) line += text.slice(start, Math.min(end, start + maxChars - length));
      length += end - start;
      if (newline < 0 && !(last && length > 0)) return;
      if (line.endsWith("\r")) onLine(line.slice(0, -1), length - 1);
      else onLine(line, length);
      line = "";
      length = 0;
      if (newline < 0) return;
      start = newline + 1;
    }
  };
}

export function countNewlines(text: string, start = 0, end = text.length): number {
  const part = text.slice(start, end);
  let count = 0;
  for (let at = part.indexOf("\n"); at >= 0; at = part.indexOf("\n", at + 1)) count++;
  return count;
}

/**
 * Counts newlines four bytes at a time. That is three times as fast as a plain loop, and sets the time that it takes to
 * reach a late page of a huge file.
 */
export function countNewlineBytes(bytes: Uint8Array): number {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const wordsEnd = bytes.length - bytes.length % 4;
  let count = 0;
  for (let at = 0; at < wordsEnd;) {
    // Each byte of `sums` counts for one place in the word. After 63 words their total still fits in a byte.
    let sums = 0;
    for (const end = Math.min(at + 4 * 63, wordsEnd); at < end; at += 4) {
      // A newline becomes a zero byte, the only kind whose top bit the next line leaves clear.
      const word = view.getInt32(at, true) ^ 0x0a0a0a0a;
      const others = ((word & 0x7f7f7f7f) + 0x7f7f7f7f) | word;
      sums = (sums + ((~others >>> 7) & 0x01010101)) | 0;
    }
    // The multiplication adds the four up in the top byte.
    count += Math.imul(sums, 0x01010101) >>> 24;
  }
  return count + bytes.subarray(wordsEnd).filter((byte) => byte === NEWLINE).length;
}
