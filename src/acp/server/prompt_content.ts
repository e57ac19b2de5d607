import { imageTypeOf, MAX_IMAGE_BYTES, MAX_IMAGES } from "../../base/images.ts";
import type { Image } from "../../core/messages.ts";
import type { BlobResourceContents, ContentBlock } from "../../libs/acp.ts";
import { unlessFailing } from "../../os/files.ts";
import { invalidParams } from "./errors.ts";

/** A prompt as the agent takes it. Blank lines go between the passages. */
export type PromptContent = { passages: string[]; images: Image[] };

/** The type becomes part of a data URL, so it may hold nothing else. */
const IMAGE_TYPE = /^image\/[\w.+-]+$/i;
const MAX_BASE64_CHARS = Math.ceil(MAX_IMAGE_BYTES / 3) * 4;

/** The largest prompt that the limits on images allow, with room for its text. */
export const MAX_MESSAGE_BYTES = (MAX_IMAGES + 1) * MAX_BASE64_CHARS;

/**
 * Converts a prompt's blocks. Linked resources are not opened: the model can read them with a tool, which policy
 * judges.
 */
export function parsePrompt(blocks: readonly ContentBlock[]): PromptContent {
  const parts = blocks.map((block, index) => parseBlock(block, `prompt[${index}]`));
  const passages = parts.filter((part) => typeof part === "string").filter((passage) => passage.trim());
  const images = parts.filter((part) => typeof part !== "string");
  if (images.length > MAX_IMAGES) {
    throw invalidParams(`The prompt has ${images.length} images; the limit is ${MAX_IMAGES}`);
  }
  if (passages.length + images.length === 0) throw invalidParams("The prompt is empty");
  return { passages, images };
}

function parseBlock(block: ContentBlock, place: string): string | Image {
  switch (block.type) {
    case "text":
      return block.text;
    case "resource_link":
      return `[Resource: ${block.title || block.name || block.uri}](${block.uri})`;
    case "image":
      if (!IMAGE_TYPE.test(block.mimeType)) throw invalidParams(`${place}: mimeType must be like image/png`);
      return toImage(decodeBase64(block.data, place), block.mimeType, block.uri);
    case "resource": {
      const { resource } = block;
      return "text" in resource ? attachment(resource.uri, resource.text) : blobPart(resource, place);
    }
    case "audio":
      throw invalidParams(`${place}: audio is not supported`);
  }
}

function blobPart({ blob, mimeType, uri }: BlobResourceContents, place: string): string | Image {
  const bytes = decodeBase64(blob, place);
  const imageType = imageTypeOf(bytes);
  if (imageType) return toImage(bytes, imageType, uri);
  try {
    return attachment(uri, new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  } catch {
    throw invalidParams(`${place}: ${uri} (${mimeType ?? "no type"}) is neither an image nor UTF-8 text`);
  }
}

function attachment(uri: string, text: string): string {
  return `<attachment uri=${JSON.stringify(uri)}>\n${text}\n</attachment>`;
}

/**
 * Model APIs refuse an image whose MIME type differs from its content, so a detected type wins over the declared one.
 */
function toImage(bytes: Uint8Array, label: string, uri: string | null | undefined): Image {
  return { data: bytes.toBase64(), mimeType: imageTypeOf(bytes) ?? label, ...uri && { uri } };
}

function decodeBase64(base64: string, place: string): Uint8Array {
  const tooLarge = () => invalidParams(`${place}: is larger than ${MAX_IMAGE_BYTES / 2 ** 20} MiB`);
  if (base64.length > MAX_BASE64_CHARS) throw tooLarge();
  const bytes = unlessFailing(() => Uint8Array.fromBase64(base64));
  if (!bytes) throw invalidParams(`${place}: is not valid base64`);
  if (bytes.length > MAX_IMAGE_BYTES) throw tooLarge();
  if (bytes.length === 0) throw invalidParams(`${place}: is empty`);
  return bytes;
}
