// The requests for what a server offers, with the answers as text. Nothing is cached, so nothing is out of date.
import { imageTypeOf, MAX_IMAGES } from "../../base/images.ts";
import { type JsonObject, tryParseExactJson } from "../../base/json.ts";
import type { Image } from "../../core/messages.ts";
import { ProtocolError, ProtocolErrorCode, type ToolDefinition } from "../../libs/mcp_client.ts";
import { unlessFailing } from "../../os/files.ts";
import type { McpPrompt, McpResource } from "./api.ts";
import type { ListedTool } from "./catalogue.ts";
import type { McpCaller, McpConnection } from "./connection.ts";
import { structuredText } from "./exact_numbers.ts";

/** The most that every model API takes, once it is in base64. */
const MAX_RESULT_IMAGE_BYTES = 3_750_000;

type Contents = { uri: string; text?: string };

type Block =
  | { type: "text"; text: string }
  | { type: "image" | "audio"; mimeType: string }
  | { type: "resource"; resource: Contents }
  | { type: "resource_link"; uri: string };

export function listResources(connection: McpConnection, caller: McpCaller): Promise<McpResource[]> {
  return connection.request(caller, async (client, options) => {
    const [plain, templates] = await Promise.all([
      client.listResources(undefined, options).then(({ resources }) => resources, noneIfUnknown),
      client.listResourceTemplates(undefined, options).then((list) => list.resourceTemplates, noneIfUnknown),
    ]);
    return [
      ...plain.map((resource) => ({ ...resource, isTemplate: false })),
      ...templates.map((template) => ({ ...template, uri: template.uriTemplate, isTemplate: true })),
    ].map(({ uri, name, description, mimeType, isTemplate }) => (
      { server: connection.name, uri, name, description, mimeType, isTemplate }
    ));
  });
}

export async function callTool(connection: McpConnection, tool: ListedTool, args: JsonObject, caller: McpCaller) {
  const { name, inputSchema } = tool;
  // Without an output schema: the call has run, so a result that does not match it is still reported.
  const toolDefinition = { name, inputSchema } as ToolDefinition;
  const { content, structuredContent, isError } = await connection.request(
    caller,
    (client, options) => client.callTool({ name, arguments: args }, { ...options, toolDefinition }),
  );
  const blocks = content?.map(blockToText) ?? [];
  const images = (content ?? []).flatMap((block) => block.type === "image" ? toImage(block.data) : []).slice(
    0,
    MAX_IMAGES,
  );
  const structured = structuredText(structuredContent);
  const text = [...blocks, ...structured === undefined || repeats(structured, blocks) ? [] : [structured]].join("\n");
  return isError ? { text: `MCP tool error: ${text}`, failed: true } : { text, ...images.length > 0 && { images } };
}

export async function readResource(connection: McpConnection, uri: string, caller: McpCaller): Promise<string> {
  const { contents } = await connection.request(caller, (client, options) => client.readResource({ uri }, options));
  return contents.map(resourceToText).join("\n");
}

export async function listPrompts(connection: McpConnection, caller: McpCaller): Promise<McpPrompt[]> {
  const { prompts } = await connection.request(caller, (client, options) => client.listPrompts(undefined, options));
  return prompts.map(({ name, description, arguments: args = [] }) => (
    { server: connection.name, name, description, arguments: args }
  ));
}

export async function getPrompt(
  connection: McpConnection,
  prompt: { name: string; arguments: Record<string, string> },
  caller: McpCaller,
): Promise<string> {
  const { messages } = await connection.request(caller, (client, options) => client.getPrompt(prompt, options));
  return messages.map(({ content }) => blockToText(content)).join("\n\n");
}

/** The bytes decide the type, since a model API refuses the whole request for an image that is not what it claims. */
function toImage(data: string): Image[] {
  const bytes = unlessFailing(() => Uint8Array.fromBase64(data));
  const mimeType = bytes && bytes.length <= MAX_RESULT_IMAGE_BYTES ? imageTypeOf(bytes) : undefined;
  return mimeType ? [{ mimeType, data }] : [];
}

/** Many servers send the same result twice, the structured one perhaps wrapped as `result`. */
function repeats(structured: string, blocks: readonly string[]): boolean {
  const values = blocks.map((block) => tryParseExactJson(block) ?? block);
  const forms = [...values, ...[blocks[0], values[0], blocks, values].map((result) => ({ result }))];
  return forms.some((form) => JSON.stringify(form) === structured);
}

/** Many servers have only one of the two lists. */
function noneIfUnknown(error: unknown): never[] {
  if (error instanceof ProtocolError && error.code === ProtocolErrorCode.MethodNotFound) return [];
  throw error;
}

function resourceToText({ uri, text }: Contents): string {
  return text ?? `[resource: ${uri}]`;
}

/** Bytes are only named here. Images also go to the model as they are. */
function blockToText(block: Block): string {
  switch (block.type) {
    case "text":
      return block.text;
    case "image":
    case "audio":
      return `[${block.type}: ${block.mimeType}]`;
    case "resource":
      return resourceToText(block.resource);
    case "resource_link":
      return resourceToText({ uri: block.uri });
  }
}
