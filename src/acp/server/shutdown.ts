import { abortable } from "../../base/time.ts";
import type { AnyMessage, Stream } from "../../libs/acp.ts";

/**
 * The protocol's library closes the connection as soon as its input ends, and drops the replies that are still due.
 * This holds the end back: it calls `onEnding`, and lets the input end once every request has its reply. Aborting
 * `stop` counts as the end of input.
 */
export function withGracefulShutdown(stream: Stream, stop: AbortSignal, onEnding: (fault?: unknown) => void): Stream {
  const reader = stream.readable.getReader();
  const writer = stream.writable.getWriter();
  const unanswered = new Set<unknown>();
  let onAllAnswered = () => {};

  // Without a queue, a message is read only when the one before it has reached its handler.
  const readable = new ReadableStream<AnyMessage>({
    async pull(controller) {
      let fault: unknown;
      const next = await abortable(reader.read(), stop).catch((error) => void (fault = !stop.aborted && error));
      if (next && !next.done) {
        if (isRequest(next.value)) unanswered.add(next.value.id);
        return controller.enqueue(next.value);
      }
      onEnding(fault || undefined);
      if (unanswered.size > 0) await new Promise<void>((resolve) => onAllAnswered = resolve);
      controller.close();
    },
  }, { highWaterMark: 0 });

  const writable = new WritableStream<AnyMessage>({
    async write(message) {
      await writer.write(message);
      if (!("method" in message) && unanswered.delete(message.id) && unanswered.size === 0) onAllAnswered();
    },
  });
  return { readable, writable };
}

/** Only a well-formed request gets a reply with its id, so shutdown must not wait for any other message. */
function isRequest(message: AnyMessage): message is AnyMessage & { id: unknown } {
  const { jsonrpc, method, id } = message as Record<string, unknown>;
  return jsonrpc === "2.0" && typeof method === "string" && (typeof id === "string" || Number.isFinite(id));
}
