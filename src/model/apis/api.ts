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
  reader(draft: ReplyDraft, dialect: Dialect, headers: Headers): ReplyReader;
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
  /** The model is writing something that the server may hold back for long, such as hidden reasoning. */
  mayBeSilent?: boolean;
  calls: ToolCall[];
  /** The reply's text, if that is only a part of what was streamed. */
  finalText?: string;
  finishReason?: string;
  /** What the server says about an unusual finish reason. */
  finishDetail?: string;
  usage?: TokenUsage;
  /** The usage has a count of cached tokens, even if that is zero. */
  countsCachedTokens?: boolean;
  responseModel?: string;
  /** The server has said that nothing more will come. */
  closed: boolean;
};

/**
 * Fills a draft from one response. It throws an `AttemptFailure` for an error that the server reports. Each reader
 * gives its parameters the SDK's types, and reads them through `fields.ts`, since nothing has validated them.
 */
export type ReplyReader = {
  /** Takes one event of a streamed reply. */
  event(event: object): void;
  /** Takes a reply that was not streamed. */
  whole(body: object): void;
  /** The data that later requests must send back with this reply. */
  providerData(reply: FinishedReply): JsonObject | undefined;
};

export type FinishedReply = {
  /** The reasoning that came in a field of its own. */
  reasoning: string;
  /** The reasoning that came between tags in the text. */
  taggedReasoning: string;
  hasCalls: boolean;
};
