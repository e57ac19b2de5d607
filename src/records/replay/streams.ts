import type { RunEvent } from "../../core/events.ts";

/** How much is kept at each end of a call's output. It is far more than is stored, so redaction sees secrets whole. */
const KEPT_CHARS = 32 * 1024;

type Chunk = Extract<RunEvent, { chunk: string }>;

/** The whole of one stream as a single chunk event, and its length before any cut. */
export type JoinedStream = { event: Chunk; originalChars: number };

/**
 * Joins the chunks of each reply and of each call's output, so that redaction sees a secret that came in pieces. A
 * stream is held until its own end, whatever other calls and sub-agents do meanwhile.
 */
export function streamJoiner() {
  const open = new Map<string, JoinedStream>();

  function take(fits: (chunk: Chunk) => boolean): JoinedStream[] {
    return [...open].filter(([key, { event }]) => fits(event) && open.delete(key)).map(([, stream]) => stream);
  }

  return {
    add(event: Chunk): void {
      const key = `${event.turn_id} ${event.type} ${streamCallId(event)}`;
      const stream = open.get(key) ?? { event: { ...event, chunk: "" }, originalChars: 0 };
      open.set(key, stream);
      stream.originalChars += event.chunk.length;
      const text = stream.event.chunk + event.chunk;
      const tooLong = event.type === "tool_output_chunk" && text.length > 4 * KEPT_CHARS;
      stream.event.chunk = tooLong ? text.slice(0, KEPT_CHARS) + text.slice(-KEPT_CHARS) : text;
    },

    /** The streams that this event ends. */
    endedBy(event: RunEvent): JoinedStream[] {
      switch (event.type) {
        case "llm_call_completed":
        case "llm_call_failed":
        case "llm_call_retrying":
        case "tool_completed":
          return take((chunk) => chunk.turn_id === event.turn_id && streamCallId(chunk) === streamCallId(event));
        case "turn_completed":
          return take((chunk) => chunk.turn_id === event.turn_id);
        default:
          return [];
      }
    },

    rest: (): JoinedStream[] => take(() => true),
  };
}

function streamCallId(event: RunEvent): string | undefined {
  return "call_id" in event ? event.call_id : undefined;
}
