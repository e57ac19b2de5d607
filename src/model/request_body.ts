// The parts from which each model API builds its request body.
import { type JsonObject, tryParseJson, wellFormedJson } from "../base/json.ts";
import type { AssistantMessage, Message, ToolCall, ToolMessage, UserMessage } from "../core/messages.ts";
import type { ModelRequest, ModelSettings } from "../core/ports/model.ts";
import type { Dialect } from "./dialect.ts";
import { adaptTools } from "./tool_schemas.ts";

const ASSISTANT_FILLER: Message = { role: "assistant", content: "Noted.", toolCalls: [] };
export const USER_FILLER: Message = { role: "user", content: "Continue." };
const END_OF_ARRAY_AND_OBJECT = new TextEncoder().encode("]}");

/** Items of a JSON array in UTF-8, each with a comma before it, so that such runs can be joined by copying. */
export type EncodedItems = Uint8Array;

export function encodeItems(items: readonly object[]): EncodedItems {
  return new TextEncoder().encode(items.map((item) => `,${wellFormedJson(item)}`).join(""));
}

/** Encodes each message only once, so that a step costs one copy of the history, however long that has grown. */
export function cachingEncoder(toItems: (message: Message) => object[]): (message: Message) => EncodedItems {
  const cache = new WeakMap<Message, EncodedItems>();
  return (message) => {
    let encoded = cache.get(message);
    if (!encoded) cache.set(message, encoded = encodeItems(toItems(withValidContent(message))));
    return encoded;
  };
}

/** The bytes of an object that has `fields`, followed by an array of encoded items. */
export function encodeObject(fields: object, array: { name: string; items: readonly EncodedItems[] }): Uint8Array[] {
  const opening = wellFormedJson({ ...fields, [array.name]: [] }).slice(0, -"]}".length);
  const first = array.items.findIndex((run) => run.length > 0);
  const items = array.items.map((run, index) => index === first ? run.subarray(",".length) : run);
  return [new TextEncoder().encode(opening), ...items, END_OF_ARRAY_AND_OBJECT];
}

/**
 * A JSON body of `fields` and the user's extra fields, followed by the array of encoded items. Fields that are null or
 * undefined, or that the server has refused, are left out.
 */
export function assembleBody(
  { extraBody }: ModelSettings,
  { omittedFields }: Dialect,
  fields: object,
  array: { name: string; items: readonly EncodedItems[] },
): Uint8Array<ArrayBuffer> {
  const sent = Object.entries({ ...fields, ...extraBody })
    .filter(([name, value]) => value !== null && name !== array.name && !omittedFields.includes(name));
  return concatenate(encodeObject(Object.fromEntries(sent), array));
}

/** Applies the changes that a dialect needs in every API. Messages keep their identity, which is their cache key. */
export function adaptRequest(request: ModelRequest, dialect: Dialect): ModelRequest {
  const { system, messages, tools } = request;
  const systemAsUser: Message[] = system && !dialect.systemRole ? [{ role: "user", content: system }] : [];
  return {
    ...request,
    system: dialect.systemRole ? system : "",
    messages: [...systemAsUser, ...messages.map((message) => withoutRefusedParts(message, dialect))],
    tools: adaptTools(tools, dialect),
  };
}

/**
 * Strict chat templates need user and assistant to take turns. Fillers are inserted, since merging messages would
 * change the prefix that the server has cached.
 */
export function withAlternatingRoles(messages: readonly Message[]): Message[] {
  const sequence: Message[] = [];
  for (const message of messages) {
    const before = sequence.at(-1)?.role ?? "assistant";
    if (message.role === "user" && before !== "assistant") sequence.push(ASSISTANT_FILLER);
    if (message.role === "assistant" && before === "assistant") sequence.push(USER_FILLER);
    sequence.push(message);
  }
  return sequence;
}

function withoutRefusedParts(message: Message, { textOnlyMessages, staleReasoning }: Dialect): Message {
  if (message.role !== "assistant") return textOnlyMessages.includes(message) ? withImageTags(message) : message;
  return staleReasoning.includes(message) ? { ...message, providerData: withoutSignedReasoning(message) } : message;
}

function withoutSignedReasoning({ providerData = {} }: AssistantMessage): JsonObject {
  const { chat: _chat, messages: _messages, ...rest } = providerData;
  return rest;
}

function withValidContent(message: Message): Message {
  if (message.role !== "assistant") return message;
  if (message.toolCalls.length === 0) return message.content.trim() ? message : ASSISTANT_FILLER;
  return { ...message, toolCalls: message.toolCalls.map(withWellFormedArguments) };
}

function withImageTags(message: UserMessage | ToolMessage): Message {
  const { content, images = [] } = message;
  const escape = (text: string) => text.replace(/[&"<>\n]/g, (character) => `&#${character.charCodeAt(0)};`);
  const tags = images.map(({ uri, mimeType }, index) =>
    `<attachment uri="${escape(uri ?? `image-${index + 1}`)}" mimetype="${escape(mimeType)}"/>`
  );
  // A model that is not told would take the tool's result for a sight of the image, and make up what it shows.
  const notice = message.role === "tool" ? "The image could not be shown to you. Do not guess what it shows." : "";
  return { ...message, content: [content, ...tags, notice].filter(Boolean).join("\n"), images: undefined };
}

/** Servers parse the arguments as JSON too, so a lone surrogate written as an escape must also be replaced. */
function withWellFormedArguments(call: ToolCall): ToolCall {
  const value = /\\ud[89a-f]/i.test(call.arguments) && tryParseJson(call.arguments);
  return value ? { ...call, arguments: wellFormedJson(value) } : call;
}

function concatenate(parts: readonly Uint8Array[]): Uint8Array<ArrayBuffer> {
  const whole = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    whole.set(part, offset);
    offset += part.length;
  }
  return whole;
}
