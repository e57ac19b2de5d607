import { type Json, tryParseJson } from "../base/json.ts";
import type { Message, ToolCall, UserMessage } from "../core/messages.ts";
import type { ModelRequest, ModelSettings } from "../core/ports/model.ts";
import type { Dialect } from "./dialect.ts";
import { simpleSchema } from "./simple_schema.ts";
import type { WireFormat } from "./wire.ts";

const ASSISTANT_FILLER: Message = { role: "assistant", content: "Noted.", toolCalls: [] };
const USER_FILLER: Message = { role: "user", content: "Continue." };

/** Writes a request's body. */
export type BodyWriter = (request: ModelRequest) => Uint8Array<ArrayBuffer>;

/** Each message is encoded once, so that a step costs one copy of the history however long that has grown. */
export function bodyWriter(format: WireFormat, settings: ModelSettings, dialect: Dialect): BodyWriter {
  const encoder = new TextEncoder();
  const encoded = new WeakMap<Message, Uint8Array>();

  function encode(message: Message): Uint8Array {
    let bytes = encoded.get(message);
    if (!bytes) {
      const items = format.items(sendable(message, dialect), dialect);
      encoded.set(message, bytes = encoder.encode(`,${wellFormedJson(items).slice(1, -1)}`));
    }
    return bytes;
  }

  return ({ system, messages, tools }) => {
    const offered = dialect.simpleSchemas
      ? tools.map((tool) => ({ ...tool, parameters: simpleSchema(tool.parameters) }))
      : tools;
    const all = { model: settings.model, ...format.fields(settings, dialect, offered), ...settings.extraBody };
    const omitted = [...dialect.omittedFields, format.conversationField];
    const fields = Object.entries(all).filter(([name, value]) => value !== null && !omitted.includes(name));
    const head = `${wellFormedJson(Object.fromEntries(fields)).slice(0, -1)},"${format.conversationField}":[`;

    const asUser: Message[] = system && !dialect.systemRole ? [{ role: "user", content: system }] : [];
    const parts = alternating([...asUser, ...messages]).map(encode);
    const opening = system && dialect.systemRole ? wellFormedJson({ role: "system", content: system }) : "";
    if (!opening && parts[0]) parts[0] = parts[0].subarray(",".length);
    return concatenate([encoder.encode(head + opening), ...parts, encoder.encode("]}")]);
  };
}

/** Strict chat templates want roles to alternate. Merging messages would rewrite what the server has cached. */
function alternating(messages: readonly Message[]): Message[] {
  const sequence: Message[] = [];
  for (const message of messages) {
    const before = sequence.at(-1)?.role ?? "assistant";
    if (message.role === "user" && before !== "assistant") sequence.push(ASSISTANT_FILLER);
    if (message.role === "assistant" && before === "assistant") sequence.push(USER_FILLER);
    sequence.push(message);
  }
  return sequence;
}

function sendable(message: Message, dialect: Dialect): Message {
  if (message.role === "user") return dialect.textOnly.includes(message) ? withImageTags(message) : message;
  if (message.role === "tool") return message;
  if (message.toolCalls.length === 0) return message.content.trim() ? message : ASSISTANT_FILLER;
  return { ...message, toolCalls: message.toolCalls.map(withWellFormedArguments) };
}

function withImageTags({ content, images = [] }: UserMessage): Message {
  const escape = (text: string) => text.replace(/[&"<>\n]/g, (character) => `&#${character.charCodeAt(0)};`);
  const tags = images.map(({ uri, mimeType }, index) =>
    `<attachment uri="${escape(uri ?? `image-${index + 1}`)}" mimetype="${escape(mimeType)}"/>`
  );
  return { role: "user", content: [content, ...tags].filter(Boolean).join("\n") };
}

/** Servers parse the arguments too, so half a character can hide there as an escape. */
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
