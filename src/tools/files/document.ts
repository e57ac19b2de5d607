import { type Encoding, encodingOf } from "../../base/encoding.ts";
import type { ByteRange } from "../../core/ports/capabilities.ts";
import { countNewlines, readChunks, type ReadContext } from "./text.ts";

const WINDOW_BYTES = 1024 * 1024;

/** A range of a window's code units. */
export type Span = { start: number; end: number };

/** A part of a file, as bytes and as a string to search, with one character for each code unit. */
export type Window = {
  codec: Codec;
  bytes: Uint8Array;
  units: string;
  /** Where `bytes` start in the file. */
  offset: number;
  /** The number of the line in which `bytes` start. */
  line: number;
  /** Windows overlap. Each code unit of the file is in the `own` range of exactly one, and the rest is margin. */
  own: Span;
};

/** A text file of any size, which is never in memory as a whole. */
export type Document = {
  codec: Codec;
  /** Whether the file starts with a byte order mark. Windows leave that out. */
  hasBom: boolean;
  /** The first window, without a margin. */
  head: Window;
  /** Whether `head` is the whole file. */
  isSmall: boolean;
  /** Reads the file window by window, with `margin` units of overlap. A window is valid only until the next is read. */
  windows(margin: number): AsyncIterable<Window>;
};

/** Converts between text and the bytes of one encoding. */
class Codec {
  readonly unitBytes: number;
  readonly #encoding: Encoding;
  readonly #text: TextDecoder;
  readonly #units: TextDecoder;

  constructor(encoding: Encoding) {
    this.#encoding = encoding;
    this.unitBytes = encoding === "utf-8" ? 1 : 2;
    this.#text = new TextDecoder(encoding, { ignoreBOM: true });
    this.#units = encoding === "utf-8" ? new TextDecoder("latin1") : this.#text;
  }

  decode(bytes: Uint8Array): string {
    return this.#text.decode(bytes);
  }

  /**
   * Gives one character for each code unit, valid or not, with ASCII as itself. An index into this string maps directly
   * to a byte offset, so an edit leaves all other bytes as they are, even invalid ones.
   */
  unitsOf(bytes: Uint8Array): string {
    return this.#units.decode(bytes);
  }

  encode(text: string): Uint8Array {
    if (this.#encoding === "utf-8") return new TextEncoder().encode(text);
    const view = new DataView(new ArrayBuffer(2 * text.length));
    for (let at = 0; at < text.length; at++) view.setUint16(2 * at, text.charCodeAt(at), this.#encoding === "utf-16le");
    return new Uint8Array(view.buffer);
  }
}

/** A document of bytes that are in memory. If they are only the start of a file, `size` is that of the whole. */
export function documentOf(first: Uint8Array, size = first.length): Document {
  // A file of odd length is not UTF-16, whatever it starts with.
  const codec = new Codec(size % 2 === 0 ? encodingOf(first) : "utf-8");
  const mark = codec.encode("\ufeff");
  const hasBom = mark.every((byte, at) => byte === first[at]);
  const bytes = first.subarray(hasBom ? mark.length : 0);
  const units = codec.unitsOf(bytes);
  const head = {
    codec,
    bytes,
    units,
    offset: first.length - bytes.length,
    line: 1,
    own: { start: 0, end: units.length },
  };
  async function* windows() {
    yield head;
  }
  return { codec, hasBom, head, isSmall: true, windows };
}

export async function openDocument(path: string, size: number, reader: ReadContext): Promise<Document> {
  const first = size > 0 ? await reader.files.readBytes(path, { offset: 0, length: WINDOW_BYTES }) : new Uint8Array();
  const start = documentOf(first, size);
  if (size <= WINDOW_BYTES) return start;
  const { codec, head } = start;

  async function* windows(margin: number): AsyncIterable<Window> {
    const step = Math.max(WINDOW_BYTES / codec.unitBytes, 4 * margin);
    const rangeAt = (index: number) => {
      const span = { start: Math.max(index * step - margin, 0), end: (index + 1) * step + margin };
      const { offset, length } = toByteRange(head, span);
      return { offset: head.offset + offset, length };
    };
    let line = 1;
    for await (const { bytes, index, last } of readChunks(path, reader, rangeAt)) {
      const units = codec.unitsOf(bytes);
      const start = index === 0 ? 0 : margin;
      const own = { start, end: last ? units.length : start + step };
      yield { codec, bytes, units, offset: rangeAt(index).offset, line, own };
      line += countNewlines(units, 0, own.end - margin);
    }
  }
  return { ...start, isSmall: false, windows };
}

/** Where a span is in its window's bytes. */
export function toByteRange({ codec: { unitBytes } }: Window, { start, end }: Span): ByteRange {
  return { offset: start * unitBytes, length: (end - start) * unitBytes };
}

export function sliceBytes(window: Window, span: Span): Uint8Array {
  const { offset, length } = toByteRange(window, span);
  return window.bytes.subarray(offset, offset + length);
}

export function ownsIndex({ own }: Window, index: number): boolean {
  return index >= own.start && index < own.end;
}

export function holdsValidText(window: Window, span: Span): boolean {
  const [{ codec }, bytes] = [window, sliceBytes(window, span)];
  const again = codec.encode(codec.decode(bytes));
  return again.length === bytes.length && again.every((byte, at) => byte === bytes[at]);
}

/** Calls `visit` with each line's text, its start, its end before the line ending, and the start of the next line. */
export function eachLine(
  { codec, bytes, units }: Window,
  visit: (text: string, start: number, end: number, next: number) => void,
): void {
  const text = codec.decode(bytes);
  for (let start = 0, textStart = 0; start < units.length;) {
    const next = units.indexOf("\n", start) + 1 || units.length;
    const textNext = text.indexOf("\n", textStart) + 1 || text.length;
    const ending = units[next - 1] !== "\n" ? 0 : units[next - 2] === "\r" ? 2 : 1;
    visit(text.slice(textStart, textNext - ending), start, next - ending, next);
    start = next;
    textStart = textNext;
  }
}
