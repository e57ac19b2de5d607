import type { OutputListener } from "../../core/ports/capabilities.ts";

export type Listeners = { onOutput?: OutputListener; onStdout?(chunk: Uint8Array): void; signal?: AbortSignal };

/** The programs that a cell is running for the host, by the ids that messages use for them. */
export class Jobs {
  readonly #abort: (job: number) => void;
  readonly #running = new Map<number, Listeners & { failure?: unknown }>();
  #next = 0;

  constructor(abort: (job: number) => void) {
    this.#abort = abort;
  }

  get size(): number {
    return this.#running.size;
  }

  async run<T>(start: (job: number) => Promise<T>, listeners: Listeners): Promise<T> {
    const { signal } = listeners;
    signal?.throwIfAborted();
    const job = this.#next++;
    const state: Listeners & { failure?: unknown } = { ...listeners };
    const abort = () => this.#abort(job);
    this.#running.set(job, state);
    signal?.addEventListener("abort", abort);
    try {
      const result = await start(job);
      if ("failure" in state) throw state.failure;
      return result;
    } catch (error) {
      signal?.throwIfAborted();
      throw state.failure ?? error;
    } finally {
      signal?.removeEventListener("abort", abort);
      this.#running.delete(job);
    }
  }

  showOutput(job: number, text: string, stream: "stdout" | "stderr"): void {
    this.#running.get(job)?.onOutput?.(text, stream);
  }

  /** A listener that throws ends its job with that error. */
  takeStdout(job: number, chunk: Uint8Array): void {
    const state = this.#running.get(job);
    if (!state || "failure" in state || state.signal?.aborted) return;
    try {
      state.onStdout?.(chunk);
    } catch (failure) {
      state.failure = failure;
      this.#abort(job);
    }
  }

  abortAll(): void {
    for (const job of this.#running.keys()) this.#abort(job);
  }
}
