/** A string with one character for each byte, in which a file name that is not UTF-8 survives. */
export type ByteString = string;

export const PATH_MAX = 4096;

export function fromBytes(bytes: Uint8Array): ByteString {
  return Reflect.apply(String.fromCharCode, undefined, bytes);
}

export function fromText(text: string): ByteString {
  return fromBytes(new TextEncoder().encode(text));
}

// A buffer of its own for each string would cost more than the system call that takes it. No call takes more than two.
const buffers = [new Uint8Array(PATH_MAX + 1), new Uint8Array(PATH_MAX + 1)] as const;
let turn: 0 | 1 = 0;

/** The result is overwritten by the next call but one, so it has to go straight into a system call. */
export function toCString(text: ByteString): Uint8Array<ArrayBuffer> {
  const buffer = buffers[turn = turn === 0 ? 1 : 0];
  for (let index = 0; index < text.length; index++) buffer[index] = text.charCodeAt(index);
  buffer[text.length] = 0;
  return buffer;
}
