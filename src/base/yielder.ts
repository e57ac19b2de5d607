import { delay } from "./time.ts";

const WORK_BETWEEN_PAUSES_MS = 50;

/** Yields to the event loop now and then during long synchronous file work, so that signals and timers get through. */
export class Yielder {
  #pausedAt = performance.now();

  constructor(readonly signal?: AbortSignal, readonly workMs = WORK_BETWEEN_PAUSES_MS) {}

  get isPauseDue(): boolean {
    return performance.now() - this.#pausedAt > this.workMs;
  }

  async pause(): Promise<void> {
    await delay(0);
    this.signal?.throwIfAborted();
    this.#pausedAt = performance.now();
  }
}
