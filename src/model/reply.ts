import { isJsonObject, tryParseJson } from "../base/json.ts";
import type { ToolCall } from "../core/messages.ts";
import type { ModelReply, ModelRequest } from "../core/ports/model.ts";
import { createParser } from "../libs/server_sent_events.ts";
import type { ModelApi, ReplyDraft, ReplyReader } from "./apis/api.ts";
import { failTransfer } from "./connection.ts";
import type { Dialect } from "./dialect.ts";
import { AttemptFailure, reportedFailure } from "./failure.ts";
import { acceptedFinishReason } from "./finish_reason.ts";
import { type CacheWatch, watchCache } from "./prompt_cache.ts";
import { recoverCallsFromText } from "./text_calls.ts";
import { splitThinking, thinkingRouter } from "./think_tags.ts";
import type { Watchdog } from "./watchdog.ts";

const MEBIBYTE = 2 ** 20;
const MAX_EVENT_CHARS = 16 * MEBIBYTE;
const MAX_STREAM_CHARS = 128 * MEBIBYTE;
/** The most text, reasoning and arguments in one reply. It is far more than any model's output limit allows. */
const MAX_CONTENT_CHARS = 4 * MEBIBYTE;
/** How long to wait for the usage, which is all that follows the finish reason. */
const USAGE_GRACE_MS = 5000;
/** How long to wait for the end of the body after the last event. Reading to the end lets the connection be reused. */
const CLOSE_GRACE_MS = 100;

/** What earlier replies have shown about a model. */
export type LearnedTraits = {
  /** Its replies start inside a `<think>` block. */
  startsThinking?: boolean;
  cacheWatch?: CacheWatch;
};

/** Reads a successful response to its end, showing it to the observer on the way. */
export async function receiveReply(
  response: Response,
  request: ModelRequest,
  { api, dialect, watchdog, learned }: { api: ModelApi; dialect: Dialect; watchdog: Watchdog; learned: LearnedTraits },
): Promise<ModelReply> {
  const { observer, tools } = request;
  const draft: ReplyDraft = { text: "", thought: "", callFragments: 0, calls: [], closed: false };
  const reader = api.reader(draft, dialect, response.headers);
  const router = thinkingRouter(observer, learned.startsThinking ?? false, dialect.thinkTag);
  let text = "";
  let thought = "";
  const finishReason = await readReply(response, { draft, reader, watchdog }, () => {
    const size = text.length + thought.length + draft.text.length + draft.thought.length;
    if (draft.calls.reduce((sum, call) => sum + call.arguments.length, size) > MAX_CONTENT_CHARS) {
      throw tooLong("reply", MAX_CONTENT_CHARS);
    }
    if (draft.text || draft.thought || draft.callFragments) watchdog.progressed(draft.mayBeSilent);
    if (draft.thought) observer.thought(draft.thought);
    if (draft.text) router.push(draft.text);
    text += draft.text;
    thought += draft.thought;
    draft.text = draft.thought = "";
    draft.callFragments = 0;
  }).then(() => acceptedFinishReason(draft, api)).catch((error) => {
    if (error instanceof AttemptFailure) error.afterOutput = text !== "" || thought !== "";
    throw error;
  });

  const split = splitThinking(draft.finalText ?? text, thought, dialect.thinkTag);
  learned.startsThinking = split.unopened;
  const textCalls = draft.calls.length === 0 && finishReason !== "length"
    ? recoverCallsFromText(split.answer, tools.map(({ name }) => name))
    : undefined;
  const content = (textCalls?.text ?? split.answer).toWellFormed();
  const toolCalls = withDistinctIds(textCalls?.calls ?? draft.calls.filter((call) => call.name || call.arguments));
  router.end(content);

  (learned.cacheWatch ??= watchCache())(request, draft);

  const taggedReasoning = thought ? "" : split.thought;
  const providerData = reader.providerData({ reasoning: thought, taggedReasoning, hasCalls: toolCalls.length > 0 });
  return {
    message: { role: "assistant", content, toolCalls, ...(providerData && { providerData }) },
    ...(split.thought && { reasoning: split.thought.toWellFormed() }),
    ...(finishReason && { finishReason }),
    ...(draft.usage && { usage: draft.usage }),
    ...(draft.responseModel && { responseModel: draft.responseModel }),
  };
}

function withDistinctIds(calls: readonly ToolCall[]): ToolCall[] {
  const taken = new Set([""]);
  return calls.map((call) => {
    const id = taken.has(call.id) ? crypto.randomUUID() : call.id;
    taken.add(id);
    return { ...call, id, arguments: call.arguments.toWellFormed() };
  });
}

/** A body's text, one network read at a time. A failed transfer throws the signal's reason or an `AttemptFailure`. */
async function* textChunks(response: Response, signal: AbortSignal): AsyncGenerator<string> {
  const decoder = response.headers.get("content-type")?.includes("application/vnd.amazon.eventstream")
    ? (await import("./apis/messages/bedrock_stream.ts")).bedrockStreamDecoder()
    : new TextDecoder();
  try {
    for await (const bytes of response.body ?? []) yield decoder.decode(bytes, { stream: true });
  } catch (error) {
    if (error instanceof AttemptFailure) throw error;
    failTransfer(error, signal);
  }
}

/**
 * Reads a reply into the draft, and calls `afterRead` after each network read. The first character tells an event
 * stream from plain JSON, since gateways ignore the `stream` field and send wrong content types.
 */
async function readReply(
  response: Response,
  { draft, reader, watchdog }: { draft: ReplyDraft; reader: ReplyReader; watchdog: Watchdog },
  afterRead: () => void,
): Promise<void> {
  const parser = eventParser(draft, reader);
  let firstCharacter = "";
  let plainJson = "";
  let size = 0;
  try {
    for await (const chunk of textChunks(response, watchdog.signal)) {
      firstCharacter ||= chunk.trimStart().charAt(0);
      if (firstCharacter === "<") {
        const serverError = { status: 200, message: "", matchText: "" };
        throw new AttemptFailure("refused", "The model server sent a web page, not a reply", serverError);
      }
      const isPlainJson = firstCharacter === "{" || firstCharacter === "[";
      const limit = isPlainJson ? MAX_EVENT_CHARS : MAX_STREAM_CHARS;
      if ((size += chunk.length) > limit) throw tooLong("reply", limit);
      if (isPlainJson) plainJson += chunk;
      else parser.feed(chunk);
      afterRead();
      if (draft.closed || draft.finishReason) watchdog.shortenTo(draft.closed ? CLOSE_GRACE_MS : USAGE_GRACE_MS);
    }
    // The last event may lack its blank line.
    parser.feed("\n\n");
  } catch (error) {
    const isInterrupted = error instanceof AttemptFailure && (error.kind === "broken" || error.kind === "stalled");
    // Once the finish reason has come, losing the rest of the stream loses at most the usage.
    if (!isInterrupted || !(draft.closed || draft.finishReason)) throw error;
  }
  if (plainJson) {
    const body = tryParseJson(plainJson);
    if (body === undefined) throw new AttemptFailure("broken", "The model server's reply is not valid JSON");
    if (!isJsonObject(body)) throw reportedFailure(body);
    reader.whole(body);
  } else if (!draft.closed && !draft.finishReason) {
    throw new AttemptFailure("broken", "The model server's reply ended before it was complete");
  }
  afterRead();
}

function eventParser(draft: ReplyDraft, reader: ReplyReader) {
  return createParser({
    maxBufferSize: MAX_EVENT_CHARS,
    onEvent({ event: type, data }) {
      if (draft.closed) return;
      const event = tryParseJson(data);
      if (type === "error") throw reportedFailure(event ?? data);
      if (isJsonObject(event)) reader.event(event);
      else if (data.trim() === "[DONE]") draft.closed = true;
      else if (data.trim() && type !== "ping") {
        throw new AttemptFailure("broken", "The model server's reply holds an event that is not valid JSON");
      }
    },
    onError({ type, field, value = "", line = "" }) {
      if (type === "max-buffer-size-exceeded") throw tooLong("event", MAX_EVENT_CHARS);
      // Some servers report an error in a field of their own, or as a bare line of JSON.
      if (field === "error") throw reportedFailure(tryParseJson(value) ?? value);
      if (line.startsWith('{"error"')) throw reportedFailure(tryParseJson(line) ?? line);
    },
  });
}

function tooLong(what: string, limit: number): AttemptFailure {
  return new AttemptFailure("refused", `The model server sent a single ${what} of more than ${limit / MEBIBYTE} MiB`);
}
