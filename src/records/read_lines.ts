import { Buffer } from "node:buffer";
import { invalidInput } from "../core/errors.ts";
import { readAt } from "../os/files.ts";

const BLOCK_BYTES = 64 * 1024;
const MAX_LINE_BYTES = 256 * 1024 * 1024;
const NEWLINE = 0x0a;

/** A line without its newline, and the offset of its first byte. */
export type Line = { text: string; offset: number };

/** A file's lines, first to last, holding one line in memory. The last is empty if the file ends with a newline. */
export function* linesForward(file: Deno.FsFile, path: string): Generator<Line> {
  let pieces: Uint8Array[] = [];
  let offset = 0;
  for (let position = 0;; position += BLOCK_BYTES) {
    const block = readAt(file, position, new Uint8Array(BLOCK_BYTES));
    let start = 0;
    for (let end; (end = block.indexOf(NEWLINE, start)) >= 0; start = end + 1) {
      yield { text: decode([...pieces, block.subarray(start, end)]), offset };
      pieces = [];
      offset = position + end + 1;
    }
    pieces.push(block.subarray(start));
    checkLength(pieces, path);
    if (block.length < BLOCK_BYTES) return yield { text: decode(pieces), offset };
  }
}

/** The same lines, last to first. What lies before the line at which the caller stops is never read. */
export function* linesBackward(file: Deno.FsFile, path: string): Generator<Line> {
  let pieces: Uint8Array[] = [];
  for (let position = file.statSync().size; position > 0;) {
    const length = Math.min(position, BLOCK_BYTES);
    position -= length;
    let block = readAt(file, position, new Uint8Array(length));
    for (let start; (start = block.lastIndexOf(NEWLINE) + 1) > 0; block = block.subarray(0, start - 1)) {
      yield { text: decode([block.subarray(start), ...pieces]), offset: position + start };
      pieces = [];
    }
    pieces.unshift(block);
    checkLength(pieces, path);
  }
  yield { text: decode(pieces), offset: 0 };
}

function decode(pieces: Uint8Array[]): string {
  return new TextDecoder().decode(pieces.length === 1 ? pieces[0] : Buffer.concat(pieces));
}

function checkLength(pieces: Uint8Array[], path: string): void {
  if (pieces.length * BLOCK_BYTES > MAX_LINE_BYTES) throw invalidInput(`${path}: a line is longer than 256 MiB`);
}
