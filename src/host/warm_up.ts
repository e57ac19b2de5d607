import type { EventBody } from "../core/events.ts";

/** A model that has not begun its reply after this long is thinking, which leaves time to spare. */
const THINKING_MS = 50;

/**
 * Starts the sandbox before a turn needs it: while the model thinks, or else as soon as it calls a tool. Starting blocks
 * this thread for a moment, so a reply that is already coming in goes first. `follow` takes each event of the turn.
 */
export function warmUpWhenIdle(startSandbox: () => void): { follow(event: EventBody): void; cancel(): void } {
  let timer: ReturnType<typeof setTimeout> | undefined;
  let hasStarted = false;
  function start(): void {
    if (!hasStarted) startSandbox();
    hasStarted = true;
  }
  return {
    follow({ type }) {
      if (type === "tool_requested") start();
      else if (type === "llm_call_started") timer ??= setTimeout(start, THINKING_MS);
      else if (type === "assistant_text_chunk") clearTimeout(timer);
    },
    cancel: () => clearTimeout(timer),
  };
}
