import { asObject, tryParseObject } from "../../../base/json.ts";
import type { AssistantMessage, Image, Message } from "../../../core/messages.ts";
import type { ModelSettings } from "../../../core/ports/model.ts";
import type { Messages } from "../../../libs/types/anthropic.ts";
import type { Dialect } from "../../dialect.ts";
import { isClaude } from "../../families.ts";
import { asCount, asList, asString } from "../../fields.ts";
import { CACHE_MARKER, messagesToMark, wantsCacheMarkers } from "../../prompt_cache.ts";
import { assembleBody, cachingEncoder, type EncodedItems, encodeObject, USER_FILLER } from "../../request_body.ts";
import type { BodyWriter } from "../api.ts";
import { platformOf } from "./platforms.ts";

type Fields = Partial<Omit<Messages.MessageCreateParams, "messages">>;
type Block = Messages.ContentBlockParam;

const COMMA = new TextEncoder().encode(",");
/** The smallest budget that the API takes. */
const MIN_THINKING_TOKENS = 1024;
/** The share of the output limit that a model without adaptive thinking may think for, by effort. */
const THINKING_SHARES: Readonly<Record<string, number>> = { minimal: 0, low: 1 / 8, medium: 1 / 4, high: 1 / 2 };
const LARGEST_THINKING_SHARE = 3 / 4;

export function bodyWriter(settings: ModelSettings, dialect: Dialect): BodyWriter {
  const encode = cachingEncoder((message) => blocksOf(message, dialect));
  const encodeMarked = cachingEncoder((message) => withLastMarked(blocksOf(message, dialect)));
  const fixedFields: Fields = {
    ...platformOf(settings).envelope(settings, dialect),
    max_tokens: dialect.maxTokens,
    temperature: settings.temperature,
    ...thinkingFields(settings, dialect),
  };
  return (request) => {
    const { system } = request;
    const caches = wantsCacheMarkers(settings, dialect, request);
    const mark = <T extends object>(blocks: T[]) => caches ? withLastMarked(blocks) : blocks;
    const tools = request.tools.map(({ name, description, parameters }): Messages.Tool => (
      { name, description, input_schema: { ...parameters, type: "object" } }
    ));
    const fields: Fields = {
      ...fixedFields,
      // The tools have a marker of their own, since runs in other folders share them but not the system text.
      tools: tools.length > 0 ? mark(tools) : undefined,
      system: system ? mark(textBlocks(system)) : undefined,
    };
    const messages = request.messages[0]?.role === "user" ? request.messages : [USER_FILLER, ...request.messages];
    const marked = caches ? messagesToMark(messages) : [];
    const items = encodeTurns(messages, (message, index) => (marked.includes(index) ? encodeMarked : encode)(message));
    return assembleBody(settings, dialect, fields, { name: "messages", items });
  };
}

/** Claude thinks unless it is told not to, or a temperature is set, which it takes only without thinking. */
function thinkingFields({ model, reasoningEffort: effort, temperature }: ModelSettings, dialect: Dialect): Fields {
  const { thinking, maxTokens = 0 } = dialect;
  const thinksByDefault = thinking === "adaptive" && isClaude(model) && temperature === undefined;
  if (thinking === "unsupported" || !(effort || thinksByDefault)) return {};
  if (effort === "none") return { thinking: { type: "disabled" } };
  if (thinking === "budget") {
    const share = THINKING_SHARES[effort ?? ""] ?? LARGEST_THINKING_SHARE;
    return {
      thinking: { type: "enabled", budget_tokens: Math.max(MIN_THINKING_TOKENS, Math.floor(maxTokens * share)) },
    };
  }
  // The server judges the level, since each model has its own.
  const level = (effort === "minimal" ? "low" : effort) as Messages.OutputConfig["effort"];
  // Without `display`, newer models stream nothing while they think.
  return {
    thinking: { type: "adaptive", display: "summarized" },
    output_config: level ? { effort: level } : undefined,
  };
}

/**
 * Joins neighbours of one side into a turn, since the results of a reply's calls must be in one message. The cache
 * goes by blocks, so adding to a turn keeps what was cached of it.
 */
function encodeTurns(
  messages: readonly Message[],
  encode: (message: Message, index: number) => EncodedItems,
): EncodedItems[] {
  const turns: { role: Messages.MessageParam["role"]; blocks: EncodedItems[] }[] = [];
  for (const [index, message] of messages.entries()) {
    const role = message.role === "assistant" ? "assistant" : "user";
    if (turns.at(-1)?.role !== role) turns.push({ role, blocks: [] });
    turns.at(-1)!.blocks.push(encode(message, index));
  }
  return turns.flatMap(({ role, blocks }) => [COMMA, ...encodeObject({ role }, { name: "content", items: blocks })]);
}

function withLastMarked<T extends object>(blocks: T[]): T[] {
  return blocks.map((block, index) => index === blocks.length - 1 ? { ...block, ...CACHE_MARKER } : block);
}

function blocksOf(message: Message, dialect: Dialect): Block[] {
  if (message.role === "assistant") return assistantBlocks(message, dialect);
  const content = [...textBlocks(message.content), ...(message.images ?? []).map(imageBlock)];
  if (message.role === "user") return content.length > 0 ? content : textBlocks(USER_FILLER.content);
  const result = message.images?.length ? content : message.content;
  return [{ type: "tool_result", tool_use_id: validId(message.toolCallId), content: result }];
}

/** Thinking must go back unchanged and in its place, so the reader kept an outline of the reply's blocks. */
function assistantBlocks({ content, toolCalls, providerData }: AssistantMessage, { sendReasoning }: Dialect): Block[] {
  const outline = sendReasoning ? asList(providerData?.messages).map(asObject) : [];
  const calls = toolCalls.map(({ id, name, arguments: text }): Block => (
    { type: "tool_use", id: validId(id), name, input: tryParseObject(text) ?? {} }
  ));
  // Masking may have changed the text's length, so the last text block takes all that is left.
  const lastText = outline.findLast(({ type }) => type === "text");
  let text = content;
  const blocks = outline.flatMap((entry): Block[] => {
    switch (entry.type) {
      case "thinking":
        return [{ type: entry.type, thinking: asString(entry.thinking), signature: asString(entry.signature) }];
      case "redacted_thinking":
        return [{ type: entry.type, data: asString(entry.data) }];
      case "tool_use":
        return calls.splice(0, 1);
      default: {
        const part = entry === lastText ? text : text.slice(0, asCount(entry.length));
        text = text.slice(part.length);
        return textBlocks(part);
      }
    }
  });
  return [...blocks, ...textBlocks(text), ...calls];
}

/** The API refuses a text block that is blank. */
function textBlocks(text: string): Messages.TextBlockParam[] {
  return text.trim() ? [{ type: "text", text }] : [];
}

function imageBlock({ mimeType, data }: Image): Messages.ImageBlockParam {
  // A type that the server does not take is refused like any other image, and then replaced by its name.
  const media_type = mimeType as Messages.Base64ImageSource["media_type"];
  return { type: "image", source: { type: "base64", media_type, data } };
}

/** A conversation may come from another provider, whose ids have characters that this API refuses. */
function validId(id: string): string {
  return id.replace(/[^\w-]/g, "_");
}
