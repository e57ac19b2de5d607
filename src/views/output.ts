import { delay } from "../base/time.ts";
import { safeJson } from "./log_safe.ts";

type Sink = Pick<typeof Deno.stdout, "write" | "isTerminal">;

/** A standard stream that never blocks its writer, loses no byte to a slow reader and survives a closed one. */
export class Output {
  readonly #sink: Sink;
  #queued: string[] = [];
  #draining: Promise<void> | undefined;
  #failure: Error | undefined;

  constructor(sink: Sink) {
    this.#sink = sink;
  }

  get isTerminal(): boolean {
    return this.#sink.isTerminal();
  }

  /** Why writing stopped, if it did. A reader that has left gives `Deno.errors.BrokenPipe`. */
  get failure(): Error | undefined {
    return this.#failure;
  }

  write(text: string): void {
    if (this.#failure) return;
    this.#queued.push(text);
    this.#draining ??= this.#drain();
  }

  line(text = ""): void {
    this.write(`${text}\n`);
  }

  /** Prints a value as indented JSON. */
  json(value: unknown): void {
    this.line(safeJson(value, 2));
  }

  async flush(): Promise<void> {
    while (this.#draining) await this.#draining;
  }

  /** Drops what is still unwritten, so that nothing waits for the reader any more. */
  giveUp(): void {
    this.#failure ??= new Error("the reader has stopped reading");
    this.#queued = [];
    this.#draining = undefined;
  }

  async #drain(): Promise<void> {
    try {
      // Yielding once lets all writes of this tick share one system call.
      await undefined;
      while (this.#queued.length > 0) await this.#writeAll(new TextEncoder().encode(this.#queued.splice(0).join("")));
    } catch (error) {
      this.#failure = error as Error;
      this.#queued = [];
    }
    this.#draining = undefined;
  }

  async #writeAll(bytes: Uint8Array): Promise<void> {
    for (let written = 0; written < bytes.length;) {
      try {
        written += await this.#sink.write(bytes.subarray(written));
      } catch (error) {
        // A parent may hand over a pipe that it has made non-blocking.
        if (!(error instanceof Deno.errors.WouldBlock)) throw error;
        await delay(5);
      }
    }
  }
}

export type Streams = { stdout: Output; stderr: Output };

/**
 * The standard streams of this process. Two streams that show on one terminal share an `Output`, since two queues could
 * overtake each other, and an answer would then land in a status line that is still to be erased.
 */
export function standardStreams(): Streams {
  const stdout = new Output(Deno.stdout);
  return { stdout, stderr: shareTerminal() ? stdout : new Output(Deno.stderr) };
}

function shareTerminal(): boolean {
  if (!Deno.stdout.isTerminal() || !Deno.stderr.isTerminal()) return false;
  // On Windows a process has only one console.
  if (Deno.build.os === "windows") return true;
  // Loading this module takes time, which a run without a terminal is spared.
  const { fstatSync } = process.getBuiltinModule("node:fs");
  return fstatSync(1).rdev === fstatSync(2).rdev;
}
