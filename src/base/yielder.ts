import { delay } from "./time.ts";

/**
 * Every step of a request or a tool call waits this long while such work goes on, and each pause sleeps for about a
 * millisecond. `setImmediate` would not sleep, but Deno then polls its sockets and pipes only once in sixty turns.
 */
const WORK_BETWEEN_PAUSES_MS = 12;

/** Yields to the event loop now and then during long synchronous file work, so that signals and timers get through. */
export class Yielder {
  #pausedAt = performance.now();

  constructor(readonly signal?: AbortSignal) {}

  get isPauseDue(): boolean {
    return performance.now() - this.#pausedAt > WORK_BETWEEN_PAUSES_MS;
  }

  async pause(): Promise<void> {
    await delay(0);
    this.signal?.throwIfAborted();
    this.#pausedAt = performance.now();
  }
}
