import { messageOf } from "../../core/errors.ts";
import type { Cell } from "./cell.ts";

/** Holds a sandbox's one cell, which starts on first use. A lock cannot be undone, so any change takes a new cell. */
export class CellSlot {
  readonly #start: () => Promise<Cell>;
  readonly #warn: (message: string) => void;
  #current?: Promise<Cell>;
  /** The current cell, once it has started. Until then it has run nothing, and nobody needs to wait for it. */
  ready?: Cell;
  /** Settles when the cells that were replaced have closed. */
  retired: Promise<void> = Promise.resolve();

  constructor(start: () => Promise<Cell>, warn: (message: string) => void) {
    this.#start = start;
    this.#warn = warn;
  }

  async cell(): Promise<Cell> {
    const asked = this.#current ??= this.#start();
    const started = await asked.catch((error) => {
      if (asked === this.#current) this.retire();
      throw error;
    });
    if (asked === this.#current) {
      if (!started.broken) return this.ready = started;
      this.retire();
    }
    return await this.cell();
  }

  retire(): Promise<void> {
    const old = this.#current;
    if (old === undefined) return this.retired;
    this.#current = this.ready = undefined;
    const closed = old.then((cell) => cell.close(), () => {})
      .catch((error) => this.#warn(`The sandbox did not close cleanly: ${messageOf(error)}`));
    return this.retired = Promise.all([this.retired, closed]).then(() => {});
  }
}
