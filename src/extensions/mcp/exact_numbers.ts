// The protocol's library parses every message with `JSON.parse`, which would round a long identifier in a tool's result.
// So such numbers pass through it as marked strings.
import { Buffer } from "node:buffer";
import { isInexactNumber, rawNumber } from "../../base/json.ts";
import { MAX_MESSAGE_BYTES } from "./link.ts";

const MARK = `number-${crypto.randomUUID()}:`;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"?|-?\d[\d.eE+-]*/g;

/** Marks the numbers in results. A message is one line, or without `byLine` the whole stream. */
export function markInexactNumbers({ byLine }: { byLine: boolean }): TransformStream<Uint8Array, Uint8Array> {
  let pending: Uint8Array[] = [];
  let pendingBytes = 0;
  function release(controller: TransformStreamDefaultController<Uint8Array>): void {
    if (pendingBytes > 0) controller.enqueue(marked(Buffer.concat(pending), byLine));
    [pending, pendingBytes] = [[], 0];
  }
  return new TransformStream({
    transform(chunk, controller) {
      const end = byLine ? Math.max(chunk.lastIndexOf(0x0a), chunk.lastIndexOf(0x0d)) + 1 : 0;
      pending.push(chunk.subarray(0, end));
      pendingBytes += end;
      // A message that is too long goes on as it is, to the reader that refuses it.
      if (end > 0 || pendingBytes > MAX_MESSAGE_BYTES) release(controller);
      pending.push(chunk.subarray(end));
      pendingBytes += chunk.length - end;
    },
    flush: release,
  });
}

/** A result's structured content as JSON, with each number as the server wrote it. */
export function structuredText(value: unknown): string | undefined {
  return JSON.stringify(
    value,
    (_key, member) =>
      typeof member === "string" && member.startsWith(MARK) ? rawNumber(member.slice(MARK.length)) : member,
  );
}

function marked(bytes: Buffer, byLine: boolean): Uint8Array {
  if (!bytes.includes('"structuredContent"')) return bytes;
  const text = new TextDecoder().decode(bytes);
  const messages = (byLine ? text.split(/(?<=\n)/) : [text]).map((message) => {
    const start = message.indexOf('"structuredContent"');
    if (start < 0 || message[start - 1] === "\\") return message;
    const mark = (token: string) => isInexactNumber(token) ? `"${MARK}${token}"` : token;
    return message.slice(0, start) + message.slice(start).replace(STRING_OR_NUMBER, mark);
  });
  return new TextEncoder().encode(messages.join(""));
}
