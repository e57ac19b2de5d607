import { type Encoding, encodingOf } from "../../base/encoding.ts";
import type { ByteRange } from "../../core/ports/capabilities.ts";
import { countNewlines, piecesOf, type Reader } from "./text.ts";

const WINDOW_BYTES = 1024 * 1024;

/** A stretch of a window's units. */
export type Span = { start: number; end: number };

/** A part of a file, as bytes and as a string to search. */
export type Window = {
  codec: Codec;
  bytes: Uint8Array;
  units: string;
  /** Where `bytes` start in the file. */
  offset: number;
  /** The number of the line that they start in. */
  line: number;
  /** Each unit of the file is the own of one window. The units around these are shared with its neighbours. */
  own: Span;
};

/** A text file of any size, which is never in memory as a whole. */
export type Document = {
  codec: Codec;
  /** Whether it starts with a byte order mark, which is in no window. */
  hasMark: boolean;
  /** The start of the file. */
  head: Window;
  /** Whether that is all of it. */
  isSmall: boolean;
  /** Goes through the file, with `margin` units around each window's own. A window is valid until the next comes. */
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
   * One character for each code unit, valid or not, with ASCII as itself. Unlike one in decoded text, a place in this
   * is a place in the bytes, so an edit cannot disturb what it does not touch.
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

export async function openDocument(path: string, size: number, reader: Reader): Promise<Document> {
  const first = size > 0 ? await reader.files.readBytes(path, { offset: 0, length: WINDOW_BYTES }) : new Uint8Array();
  // A file with half a unit at its end is not UTF-16, whatever it starts with.
  const codec = new Codec(size % 2 === 0 ? encodingOf(first) : "utf-8");
  const mark = codec.encode("\ufeff");
  const hasMark = mark.every((byte, at) => byte === first[at]);
  const bytes = first.subarray(hasMark ? mark.length : 0);
  const units = codec.unitsOf(bytes);
  const head = {
    codec,
    bytes,
    units,
    offset: first.length - bytes.length,
    line: 1,
    own: { start: 0, end: units.length },
  };
  const isSmall = size <= WINDOW_BYTES;

  async function* windows(margin: number): AsyncIterable<Window> {
    if (isSmall) return yield head;
    const step = Math.max(WINDOW_BYTES / codec.unitBytes, 4 * margin);
    const rangeAt = (index: number) => {
      const span = { start: Math.max(index * step - margin, 0), end: (index + 1) * step + margin };
      const { offset, length } = rangeOf(head, span);
      return { offset: head.offset + offset, length };
    };
    let line = 1;
    for await (const { bytes, index, last } of piecesOf(path, reader, rangeAt)) {
      const units = codec.unitsOf(bytes);
      const start = index === 0 ? 0 : margin;
      const own = { start, end: last ? units.length : start + step };
      yield { codec, bytes, units, offset: rangeAt(index).offset, line, own };
      line += countNewlines(units, 0, own.end - margin);
    }
  }
  return { codec, hasMark, head, isSmall, windows };
}

/** Where a span is in its window's bytes. */
export function rangeOf({ codec: { unitBytes } }: Window, { start, end }: Span): ByteRange {
  return { offset: start * unitBytes, length: (end - start) * unitBytes };
}

export function bytesIn(window: Window, span: Span): Uint8Array {
  const { offset, length } = rangeOf(window, span);
  return window.bytes.subarray(offset, offset + length);
}

export function isOwn({ own }: Window, index: number): boolean {
  return index >= own.start && index < own.end;
}

export function holdsValidText(window: Window, span: Span): boolean {
  const [{ codec }, bytes] = [window, bytesIn(window, span)];
  const again = codec.encode(codec.decode(bytes));
  return again.length === bytes.length && again.every((byte, at) => byte === bytes[at]);
}

/** Calls back with each line's text, and its span without and with its ending. */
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
