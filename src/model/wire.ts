import type { Json, JsonObject } from "../base/json.ts";
import type { Image, Message, ToolCall } from "../core/messages.ts";
import type { ModelSettings, TokenUsage, ToolSchema } from "../core/ports/model.ts";
import type { Dialect } from "./dialect.ts";

/** A reply as far as it has arrived. */
export type Draft = {
  /** Text and reasoning since the last network read. Whoever reads the stream takes them out. */
  text: string;
  thought: string;
  /** Grows with every piece of a call, since those are tokens too. */
  callPieces: number;
  calls: ToolCall[];
  finishReason?: string;
  usage?: TokenUsage;
  /** The server has said that nothing more will come. */
  closed: boolean;
};

/** Fills a draft. Both methods throw an `AttemptFailure` for an error that the server reports. */
export type ReplyReader = {
  event(event: JsonObject): void;
  /** Takes a reply that was not streamed. */
  whole(body: JsonObject): void;
  /** What must go back with this reply, given all its reasoning. */
  providerData(reasoning: string): JsonObject | undefined;
};

/** The form that requests and replies have in one API. */
export type WireFormat = {
  path: string;
  /** The body's field that lists the conversation. */
  conversationField: string;
  /** Whether a stream that ends properly without a finish reason is still a reply. */
  finishIsOptional: boolean;
  /** The other fields. Undefined ones are left out. */
  fields(settings: ModelSettings, dialect: Dialect, tools: readonly ToolSchema[]): JsonObject;
  items(message: Message, dialect: Dialect): Json[];
  reader(draft: Draft, dialect: Dialect): ReplyReader;
};

export function dataUrl({ mimeType, data }: Image): string {
  return `data:${mimeType};base64,${data}`;
}
