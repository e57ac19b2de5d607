// The parts from which each model API builds its request body.
import { isJsonObject, type Json, type JsonObject, tryParseJson } from "../base/json.ts";
import type { Message, ToolCall, UserMessage } from "../core/messages.ts";
import type { ModelRequest, ModelSettings } from "../core/ports/model.ts";
import type { Dialect } from "./dialect.ts";

const ASSISTANT_FILLER: Message = { role: "assistant", content: "Noted.", toolCalls: [] };
const USER_FILLER: Message = { role: "user", content: "Continue." };

const KEPT_KEYWORDS = ["type", "description", "enum", "const", "required", "$ref"];
const SUBSCHEMA_KEYWORDS = ["items", "anyOf", "oneOf", "allOf"];
const SCHEMA_MAP_KEYWORDS = ["properties", "$defs", "definitions"];

/** Items of a JSON array in UTF-8, each with a comma before it, so that such runs can be joined by copying. */
export type EncodedItems = Uint8Array;

export function encodeItems(items: readonly Json[]): EncodedItems {
  return new TextEncoder().encode(items.map((item) => `,${wellFormedJson(item)}`).join(""));
}

/** Encodes each message only once, so that a step costs one copy of the history, however long that has grown. */
export function cachingEncoder(
  dialect: Dialect,
  toItems: (message: Message, dialect: Dialect) => Json[],
): (message: Message) => EncodedItems {
  const cache = new WeakMap<Message, EncodedItems>();
  return (message) => {
    let encoded = cache.get(message);
    if (!encoded) cache.set(message, encoded = encodeItems(toItems(adaptMessage(message, dialect), dialect)));
    return encoded;
  };
}

/**
 * A JSON body of `fields` and the user's extra fields, followed by the array of encoded items. Fields that are null or
 * undefined, or that the server has refused, are left out.
 */
export function assembleBody(
  { extraBody }: ModelSettings,
  { omittedFields }: Dialect,
  fields: JsonObject,
  array: { name: string; items: readonly EncodedItems[] },
): Uint8Array<ArrayBuffer> {
  const sent = Object.entries({ ...fields, ...extraBody })
    .filter(([name, value]) => value !== null && name !== array.name && !omittedFields.includes(name));
  const opening = wellFormedJson({ ...Object.fromEntries(sent), [array.name]: [] }).slice(0, -"]}".length);
  const encoder = new TextEncoder();
  const parts = [encoder.encode(opening), ...array.items, encoder.encode("]}")];
  const first = array.items.find((run) => run.length > 0);
  if (first) parts[parts.indexOf(first)] = first.subarray(",".length);
  return concatenate(parts);
}

/** Applies the changes that a dialect needs in every API. Messages keep their identity, which is their cache key. */
export function adaptRequest(request: ModelRequest, dialect: Dialect): ModelRequest {
  const { system, messages, tools } = request;
  const systemAsUser: Message[] = system && !dialect.systemRole ? [{ role: "user", content: system }] : [];
  return {
    ...request,
    system: dialect.systemRole ? system : "",
    messages: withAlternatingRoles([...systemAsUser, ...messages]),
    tools: dialect.simpleSchemas
      ? tools.map((tool) => ({ ...tool, parameters: simpleSchema(tool.parameters) }))
      : tools,
  };
}

/**
 * Strict chat templates need user and assistant to take turns. Fillers are inserted, since merging messages would
 * change the prefix that the server has cached.
 */
function withAlternatingRoles(messages: readonly Message[]): Message[] {
  const sequence: Message[] = [];
  for (const message of messages) {
    const before = sequence.at(-1)?.role ?? "assistant";
    if (message.role === "user" && before !== "assistant") sequence.push(ASSISTANT_FILLER);
    if (message.role === "assistant" && before === "assistant") sequence.push(USER_FILLER);
    sequence.push(message);
  }
  return sequence;
}

function adaptMessage(message: Message, dialect: Dialect): Message {
  if (message.role === "user") return dialect.textOnlyMessages.includes(message) ? withImageTags(message) : message;
  if (message.role === "tool") return message;
  if (message.toolCalls.length === 0) return message.content.trim() ? message : ASSISTANT_FILLER;
  return { ...message, toolCalls: message.toolCalls.map(withWellFormedArguments) };
}

/**
 * Reduces a schema to its structure, which any server can turn into a grammar. Calls are still validated against the
 * full schema.
 */
function simpleSchema(schema: JsonObject): JsonObject {
  const simplify = (part: Json | undefined): Json =>
    Array.isArray(part) ? part.map(simplify) : isJsonObject(part) ? simpleSchema(part) : {};
  const keywords = Object.entries(schema).flatMap(([keyword, value]): [string, Json | undefined][] => {
    if (KEPT_KEYWORDS.includes(keyword)) return [[keyword, value]];
    if (SUBSCHEMA_KEYWORDS.includes(keyword)) return [[keyword, simplify(value)]];
    if (!SCHEMA_MAP_KEYWORDS.includes(keyword) || !isJsonObject(value)) return [];
    return [[keyword, Object.fromEntries(Object.entries(value).map(([name, part]) => [name, simplify(part)]))]];
  });
  return Object.fromEntries(keywords);
}

function withImageTags({ content, images = [] }: UserMessage): Message {
  const escape = (text: string) => text.replace(/[&"<>\n]/g, (character) => `&#${character.charCodeAt(0)};`);
  const tags = images.map(({ uri, mimeType }, index) =>
    `<attachment uri="${escape(uri ?? `image-${index + 1}`)}" mimetype="${escape(mimeType)}"/>`
  );
  return { role: "user", content: [content, ...tags].filter(Boolean).join("\n") };
}

/** Servers parse the arguments as JSON too, so a lone surrogate written as an escape must also be replaced. */
function withWellFormedArguments(call: ToolCall): ToolCall {
  const value = /\\ud[89a-f]/i.test(call.arguments) && tryParseJson(call.arguments);
  return value ? { ...call, arguments: wellFormedJson(value) } : call;
}

/** JSON without lone surrogates, which many servers cannot decode. */
function wellFormedJson(value: Json): string {
  const text = JSON.stringify(value);
  if (!text.includes("\\ud")) return text;
  return JSON.stringify(value, (_key, part) => typeof part === "string" ? part.toWellFormed() : part);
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
