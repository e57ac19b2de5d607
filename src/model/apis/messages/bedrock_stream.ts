// Bedrock streams in AWS's binary event format. A frame is its length, the length of its headers and a checksum of
// those two, then the headers, the payload and a checksum of everything before it. Numbers have four bytes, big-endian.
import { Buffer } from "node:buffer";
import { crc32 } from "node:zlib";
import { tryParseObject } from "../../../base/json.ts";
import { AttemptFailure } from "../../failure.ts";
import { asString } from "../../fields.ts";

const PRELUDE_BYTES = 12;
const CHECKSUM_BYTES = 4;
const MAX_FRAME_BYTES = 24 * 2 ** 20;
const STRING_HEADER = 7;
/** The size of a header's value by its type. The two types with no size here have it in their first two bytes. */
const HEADER_VALUE_BYTES = [0, 0, 1, 2, 4, 8, undefined, undefined, 8, 16];

/** The statuses that these exceptions have when they come before the stream. */
const EXCEPTION_STATUSES: Readonly<Record<string, number>> = {
  validationException: 400,
  modelTimeoutException: 408,
  throttlingException: 429,
  internalServerException: 500,
  modelStreamErrorException: 500,
  serviceUnavailableException: 503,
};

/** Stands in for a `TextDecoder`, and gives the server-sent events that Anthropic itself would have sent. */
export function bedrockStreamDecoder(): { decode(bytes: Uint8Array, options: TextDecodeOptions): string } {
  let pending = Buffer.alloc(0);
  return {
    decode(bytes) {
      pending = Buffer.concat([pending, bytes]);
      let events = "";
      while (pending.length >= PRELUDE_BYTES) {
        const length = pending.readUInt32BE(0);
        if (!endsWithChecksum(pending.subarray(0, PRELUDE_BYTES)) || length > MAX_FRAME_BYTES) throw damaged();
        if (pending.length < length) break;
        events += toServerSentEvent(pending.subarray(0, length));
        pending = pending.subarray(length);
      }
      return events;
    },
  };
}

function toServerSentEvent(frame: Buffer): string {
  if (frame.length < PRELUDE_BYTES + CHECKSUM_BYTES || !endsWithChecksum(frame)) throw damaged();
  const payloadStart = PRELUDE_BYTES + frame.readUInt32BE(4);
  const payload = tryParseObject(frame.toString("utf8", payloadStart, frame.length - CHECKSUM_BYTES)) ?? {};
  if (typeof payload.bytes === "string") {
    // In JSON, a line break can only be white space.
    return `data: ${Buffer.from(payload.bytes, "base64").toString().replace(/[\r\n]/g, " ")}\n\n`;
  }
  const headers = stringHeaders(frame.subarray(PRELUDE_BYTES, payloadStart));
  const type = headers.get(":exception-type") ?? headers.get(":error-code");
  if (!type) return "";
  const message = asString(payload.message) || headers.get(":error-message") || type;
  return `event: error\ndata: ${JSON.stringify({ error: { type, message, status: EXCEPTION_STATUSES[type] } })}\n\n`;
}

/** A header is the length of its name in one byte, the name, its type in one byte, and its value. */
function stringHeaders(bytes: Buffer): Map<string, string> {
  const headers = new Map<string, string>();
  for (let offset = 0; offset < bytes.length;) {
    const typeOffset = offset + 1 + bytes.readUInt8(offset);
    const name = bytes.toString("utf8", offset + 1, typeOffset);
    const type = bytes.readUInt8(typeOffset);
    offset = typeOffset + 1 + (HEADER_VALUE_BYTES[type] ?? 2 + bytes.readUInt16BE(typeOffset + 1));
    if (type === STRING_HEADER) headers.set(name, bytes.toString("utf8", typeOffset + 3, offset));
  }
  return headers;
}

function endsWithChecksum(bytes: Buffer): boolean {
  const end = bytes.length - CHECKSUM_BYTES;
  return crc32(bytes.subarray(0, end)) === bytes.readUInt32BE(end);
}

function damaged(): AttemptFailure {
  return new AttemptFailure("broken", "The model server's reply holds a damaged frame");
}
