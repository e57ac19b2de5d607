import { relative } from "node:path";
import { encodingOf, isBinary } from "../base/encoding.ts";
import { imageTypeOf, MAX_IMAGE_BYTES, MAX_IMAGES } from "../base/images.ts";
import { isWithin } from "../base/paths.ts";
import { invalidInput, messageOf } from "../core/errors.ts";
import type { Image } from "../core/messages.ts";
import type { Agentao } from "../host/agentao.ts";

const SNIFFED_BYTES = 8 * 1024;

/** How far beyond a cut we look for a secret that lies across it. */
const CUT_MARGIN = 16 * 1024;

/** Files that go with the prompt. They are read as a tool would read them, so a checkout's symlink reveals nothing. */
export async function readAttachments(
  agent: Agentao,
  paths: readonly string[],
): Promise<{ text: string; images: Image[] }> {
  const { workingDirectory } = agent;
  const images: Image[] = [];
  const blocks: string[] = [];
  // About a quarter of the window for all the text together.
  const maxBytes = Math.floor(agent.context.maxTokens / paths.length);
  for (const path of paths) {
    const uri = isWithin(path, workingDirectory) ? relative(workingDirectory, path) : path;
    try {
      const read = await readAttachment(agent, path, maxBytes);
      if (typeof read === "string") blocks.push(`<attachment uri=${JSON.stringify(uri)}>\n${read}\n</attachment>`);
      else if (images.push({ ...read, uri }) > MAX_IMAGES) throw new Error(`the limit is ${MAX_IMAGES} images`);
    } catch (cause) {
      throw invalidInput(`The attachment ${path} cannot be used: ${messageOf(cause)}`, { cause });
    }
  }
  return { text: blocks.join("\n\n"), images };
}

async function readAttachment(agent: Agentao, path: string, maxBytes: number): Promise<string | Image> {
  const { files } = agent;
  const realPath = await files.realPath(path);
  if (!agent.mayRead(realPath)) throw new Error("the policy does not let it be read");
  const info = await files.stat(realPath);
  if (info?.kind !== "file") throw new Error(info ? "it is not a regular file" : "it does not exist");

  const start = await files.readBytes(realPath, { offset: 0, length: SNIFFED_BYTES });
  const mimeType = imageTypeOf(start);
  if (mimeType) {
    if (info.size > MAX_IMAGE_BYTES) throw new Error(`an image may have ${MAX_IMAGE_BYTES} bytes at most`);
    return { mimeType, data: (await files.readBytes(realPath)).toBase64() };
  }
  const decoder = new TextDecoder(encodingOf(start));
  if (isBinary(decoder.decode(start))) throw new Error("it is neither text nor a PNG, JPEG, GIF or WebP image");
  const textAt = async (offset: number, length: number) =>
    agent.mask(decoder.decode(await files.readBytes(realPath, { offset, length })).replaceAll("\r\n", "\n"));
  if (info.size <= maxBytes) return (await textAt(0, info.size)).trimEnd();

  // Even offsets keep UTF-16 in step.
  const headEnd = 2 * Math.floor(maxBytes / 10);
  const tailStart = 2 * Math.ceil((info.size - (maxBytes - headEnd)) / 2);
  const textFrom = (offset: number) => textAt(offset, info.size - offset);
  // Half a secret or half a character reads differently once its other half is there, and so is left out.
  const head = commonStart(await textAt(0, headEnd), await textAt(0, headEnd + CUT_MARGIN));
  const tail = commonEnd(await textFrom(tailStart), await textFrom(Math.max(0, tailStart - CUT_MARGIN)));
  return `${head}\n[… about ${info.size - maxBytes} bytes left out; read_file has the rest …]\n${tail.trimEnd()}`;
}

function commonStart(one: string, other: string): string {
  let length = 0;
  while (length < one.length && one[length] === other[length]) length++;
  return one.slice(0, length);
}

function commonEnd(one: string, other: string): string {
  let length = 0;
  while (length < one.length && one.at(-1 - length) === other.at(-1 - length)) length++;
  return one.slice(one.length - length);
}
