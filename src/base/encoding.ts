/** How much of a file's start is looked at to tell text from binary data. */
const BINARY_TEST_BYTES = 8 * 1024;

export type Encoding = "utf-8" | "utf-16le" | "utf-16be";

/** UTF-8, unless a byte order mark says otherwise. */
export function encodingOf([first, second]: Uint8Array): Encoding {
  return first === 0xff && second === 0xfe ? "utf-16le" : first === 0xfe && second === 0xff ? "utf-16be" : "utf-8";
}

export function isBinary(start: string): boolean {
  return start.slice(0, BINARY_TEST_BYTES).includes("\0");
}
