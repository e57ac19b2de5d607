import type { JsonObject } from "../../base/json.ts";
import type { Awaitable } from "../../base/time.ts";
import type { ToolCall } from "../../core/messages.ts";
import type { ModelRequest, ModelSettings, TokenUsage } from "../../core/ports/model.ts";
import type { Dialect } from "../dialect.ts";

/** One model API: where its requests go, how they are authenticated and written, and how its replies are read. */
export type ModelApi = {
  /** The URL to ask for a reply. It may depend on the model, and on whether the dialect streams. */
  replyUrl(settings: ModelSettings, dialect: Dialect): URL;
  modelListUrl(settings: ModelSettings): URL;
  /** All headers of a request. They are made anew for each attempt, so they can hold a signature of the request. */
  headers(settings: ModelSettings, key: string | undefined, request: HttpRequest): Awaitable<Headers>;
  /** The writer is kept between requests, so that it can cache the messages that it has encoded. */
  bodyWriter(settings: ModelSettings, dialect: Dialect): BodyWriter;
  reader(draft: ReplyDraft, dialect: Dialect): ReplyReader;
  /** Whether a stream that ends properly without a finish reason still counts as a reply. */
  finishReasonIsOptional: boolean;
};

/** A POST request, or a GET request if it has no body. */
export type HttpRequest = { url: URL; body?: Uint8Array<ArrayBuffer> };

export type BodyWriter = (request: ModelRequest) => Uint8Array<ArrayBuffer>;

/** The part of a reply that has arrived so far. */
export type ReplyDraft = {
  /** The text and the reasoning since the last network read. `receiveReply` empties both after each read. */
  text: string;
  thought: string;
  /** How many fragments of tool calls that read brought. They count as progress for the idle timeout. */
  callFragments: number;
  calls: ToolCall[];
  finishReason?: string;
  usage?: TokenUsage;
  /** The server has said that nothing more will come. */
  closed: boolean;
};

/** Fills a draft from one response. It throws an `AttemptFailure` for an error that the server reports. */
export type ReplyReader = {
  /** Takes one event of a streamed reply. */
  event(event: JsonObject): void;
  /** Takes a reply that was not streamed. */
  whole(body: JsonObject): void;
  /** The data that later requests must send back with this reply. `reasoning` is all of its reasoning text. */
  providerData(reasoning: string): JsonObject | undefined;
};
