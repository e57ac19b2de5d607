import { Buffer } from "node:buffer";
import { isBinary } from "../../base/encoding.ts";
import { imageTypeOf } from "../../base/images.ts";
import type { ToolContext, ToolOutput } from "../../core/tool.ts";

/** In base64 this is 5 MB, the most that every model API takes. */
const MAX_SHOWN_BYTES = 3_750_000;
const MAX_SIDE_PIXELS = 8000;
/** Enough for the signature of any image, and the size of a PNG. */
const HEADER_BYTES = 24;
const SAMPLE_CHARS = 8 * 1024;
/** In compressed data, about a tenth of the bytes are control characters that text does not use. */
const MAX_CONTROL_SHARE = 0.05;
// deno-lint-ignore no-control-regex
const CONTROL_CHARACTER = /[\x02-\x06\x0e-\x1a]/g;

/** Whether a file's start shows that it is no text. Not every such format has a NUL early on. */
export function isNotText(start: string): boolean {
  if (isBinary(start) || start.startsWith("%PDF-")) return true;
  const sample = start.slice(0, SAMPLE_CHARS);
  return sample.includes("\ufffd") &&
    (sample.match(CONTROL_CHARACTER)?.length ?? 0) > sample.length * MAX_CONTROL_SHARE;
}

/** Shows the model an image. Any other file that is not text is only named. */
export async function readBinary(path: string, name: string, { files }: ToolContext): Promise<string | ToolOutput> {
  const [info, header] = await Promise.all([
    files.stat(path),
    files.readBytes(path, { offset: 0, length: HEADER_BYTES }),
  ]);
  const size = info?.size ?? 0;
  const mimeType = imageTypeOf(header);
  if (!mimeType) return `Binary file: ${name} (${size} bytes)`;

  const text = `Image: ${name} (${mimeType}, ${size} bytes)`;
  if (size > MAX_SHOWN_BYTES || (mimeType === "image/png" && longerSideOfPng(header) > MAX_SIDE_PIXELS)) {
    const limits = `${MAX_SHOWN_BYTES} bytes and ${MAX_SIDE_PIXELS} pixels a side`;
    return `${text}\nIt is too large to show: the limits are ${limits}. Read a smaller or cropped copy.`;
  }
  const data = Buffer.from(await files.readBytes(path, { offset: 0, length: size })).toString("base64");
  return { text, images: [{ data, mimeType, uri: name }] };
}

/** A screenshot of a whole page can be small in bytes and still too tall. */
function longerSideOfPng(header: Uint8Array): number {
  if (header.length < HEADER_BYTES) return 0;
  const view = new DataView(header.buffer, header.byteOffset);
  return Math.max(view.getUint32(16), view.getUint32(20));
}
