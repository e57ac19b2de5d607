import { delay } from "./time.ts";

const WORK_BETWEEN_PAUSES_MS = 50;

/** Lets signals and other tasks in during long work on files, for which sync calls are several times faster. */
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
