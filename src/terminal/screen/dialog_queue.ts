import type { Dialog, Typing } from "./dialogs.ts";

/**
 * This is longer than the gap between two keystrokes and than the key-repeat delay, but shorter than reading a command
 * takes.
 */
const PAUSE_MS = 600;

type Waiting = { open(): Dialog };

/** Shows one dialog at a time, and watches for the pause in typing that each one waits for. */
export class DialogQueue {
  readonly #onChange: () => void;
  readonly #hasDraft: () => boolean;
  #waiting: Waiting[] = [];
  #shown: Dialog | undefined;
  #pauseTimer: ReturnType<typeof setTimeout> | undefined;

  constructor(hasDraft: () => boolean, onChange: () => void) {
    this.#hasDraft = hasDraft;
    this.#onChange = onChange;
  }

  get isOpen(): boolean {
    return this.#shown !== undefined;
  }

  /** `open` is called when the dialog's turn has come. An abort gives undefined. */
  ask<T>(open: (answer: (value: T | undefined) => void) => Dialog, signal: AbortSignal): Promise<T | undefined> {
    if (signal.aborted) return Promise.resolve(undefined);
    const { promise, resolve } = Promise.withResolvers<T | undefined>();
    const waiting = { open: () => open(answer) };
    const onAbort = () => answer(undefined);
    const answer = (value: T | undefined) => {
      signal.removeEventListener("abort", onAbort);
      const wasShown = this.#waiting[0] === waiting;
      this.#waiting = this.#waiting.filter((other) => other !== waiting);
      if (wasShown) this.#showFirst();
      resolve(value);
    };
    signal.addEventListener("abort", onAbort);
    if (this.#waiting.push(waiting) === 1) this.#showFirst();
    return promise;
  }

  render(width: number): readonly string[] {
    return this.#shown?.block(this.#typing)(width) ?? [];
  }

  /** Gives false if the key should go to the editor. */
  handleKey(data: string): boolean {
    const fate = this.#shown?.handleKey(data, this.#typing);
    if (fate === "dropped" || fate === "passed") this.#awaitPause();
    return fate === "used" || fate === "dropped";
  }

  get #typing(): Typing {
    return { hasDraft: this.#hasDraft(), hasPaused: this.#pauseTimer === undefined };
  }

  #showFirst(): void {
    this.#shown = this.#waiting[0]?.open();
    this.#awaitPause();
    this.#onChange();
  }

  #awaitPause(): void {
    clearTimeout(this.#pauseTimer);
    this.#pauseTimer = this.#shown && setTimeout(() => {
      this.#pauseTimer = undefined;
      this.#onChange();
    }, PAUSE_MS);
  }
}
