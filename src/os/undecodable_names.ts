// Deno can neither open nor examine a file whose name is not UTF-8, so such a name gets a spelling of our own.
import { unlessFailing } from "./files.ts";

const STRICT_UTF8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** The names in these bytes, each of which ends in a NUL. */
export function decodeNames(bytes: Uint8Array): string[] {
  const all = unlessFailing(() => STRICT_UTF8.decode(bytes));
  if (all !== undefined) return all.split("\0").slice(0, -1);
  const names: string[] = [];
  for (let start = 0, end; (end = bytes.indexOf(0, start)) >= 0; start = end + 1) {
    names.push(decodeName(bytes.subarray(start, end)));
  }
  return names;
}

/** A name as text. If it is not UTF-8, each byte above ASCII becomes U+FFFD and its two hexadecimal digits. */
function decodeName(name: Uint8Array): string {
  return unlessFailing(() => STRICT_UTF8.decode(name)) ??
    Array.from(name, (byte) => byte < 0x80 ? String.fromCharCode(byte) : `\ufffd${byte.toString(16)}`).join("");
}

/** The bytes that `decodeName` was given. */
export function encodeName(name: string): Uint8Array {
  if (!isUndecodable(name)) return new TextEncoder().encode(name);
  return Uint8Array.from(
    name.matchAll(/\ufffd(..)|./gs),
    ([text, hex]) => hex ? parseInt(hex, 16) : text.charCodeAt(0),
  );
}

export function isUndecodable(name: string): boolean {
  return /\ufffd[89a-f][\da-f]/.test(name);
}
