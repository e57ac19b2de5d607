import { isJsonObject, tryParseJson } from "../base/json.ts";
import { createParser } from "../libs/server_sent_events.ts";
import { readAtMost } from "../net/body.ts";
import { transferProblem } from "../net/http.ts";
import { AttemptFailure, reportedFailure } from "./failure.ts";
import type { Watchdog } from "./watchdog.ts";
import type { Draft, ReplyReader } from "./wire.ts";

const MEBIBYTE = 2 ** 20;
const MAX_EVENT_CHARS = 16 * MEBIBYTE;
const MAX_STREAM_CHARS = 128 * MEBIBYTE;
/** After the finish reason only the usage is missing. */
const USAGE_GRACE_MS = 5000;
/** After the last event, reading to the end only serves to keep the connection. */
const CLOSE_GRACE_MS = 100;

/** A body's text, one network read at a time. A failed transfer throws the signal's reason or an `AttemptFailure`. */
async function* textChunks(response: Response, signal: AbortSignal): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  try {
    for await (const bytes of response.body ?? []) yield decoder.decode(bytes, { stream: true });
  } catch (error) {
    failTransfer(error, signal);
  }
}

/** The start of a body. It fails as `textChunks` does. */
export async function leadingText(response: Response, maxBytes: number, signal: AbortSignal): Promise<string> {
  const { bytes } = await readAtMost(response, maxBytes).catch((error) => failTransfer(error, signal));
  return new TextDecoder().decode(bytes);
}

function failTransfer(error: unknown, signal: AbortSignal): never {
  signal.throwIfAborted();
  throw new AttemptFailure("broken", `The connection to the model server broke: ${transferProblem(error)}`);
}

/**
 * Reads a reply into the draft, calling `afterRead` once for all that a network read brought. Whether it is a stream
 * or plain JSON is told from its first character, since gateways get both the request and the content type wrong.
 */
export async function readReply(
  response: Response,
  { draft, reader, watchdog }: { draft: Draft; reader: ReplyReader; watchdog: Watchdog },
  afterRead: () => void,
): Promise<void> {
  const parser = eventParser(draft, reader);
  let opening = "";
  let document = "";
  let size = 0;
  try {
    for await (const chunk of textChunks(response, watchdog.signal)) {
      opening ||= chunk.trimStart().charAt(0);
      if (opening === "<") {
        throw new AttemptFailure("refused", "The model server sent a web page, not a reply", {
          status: 200,
          message: "",
          words: "",
        });
      }
      const isDocument = opening === "{" || opening === "[";
      const limit = isDocument ? MAX_EVENT_CHARS : MAX_STREAM_CHARS;
      if ((size += chunk.length) > limit) throw tooLong("reply", limit);
      if (isDocument) document += chunk;
      else parser.feed(chunk);
      afterRead();
      if (draft.closed || draft.finishReason) watchdog.hurry(draft.closed ? CLOSE_GRACE_MS : USAGE_GRACE_MS);
    }
    // The last event may lack its blank line.
    parser.feed("\n\n");
  } catch (error) {
    const lostTail = error instanceof AttemptFailure && (error.kind === "broken" || error.kind === "stalled");
    if (!lostTail || !(draft.closed || draft.finishReason)) throw error;
  }
  if (document) {
    const body = tryParseJson(document);
    if (body === undefined) throw new AttemptFailure("broken", "The model server's reply is not valid JSON");
    if (!isJsonObject(body)) throw reportedFailure(body);
    reader.whole(body);
  } else if (!draft.closed && !draft.finishReason) {
    throw new AttemptFailure("broken", "The model server's reply ended before it was complete");
  }
  afterRead();
}

function eventParser(draft: Draft, reader: ReplyReader) {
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
