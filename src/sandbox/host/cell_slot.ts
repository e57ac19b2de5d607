import { messageOf } from "../../core/errors.ts";
import type { Cell } from "./cell.ts";

/** Holds a sandbox's one cell, which starts on first use. A lock cannot be undone, so any change takes a new cell. */
export class CellSlot {
  readonly #start: (predecessorsClosed: Promise<void>) => Promise<Cell>;
  readonly #warn: (message: string) => void;
  #current?: Promise<Cell>;
  /** The current cell, once it has started. Until then it has run nothing, and nobody needs to wait for it. */
  ready?: Cell;
  /** Settles when the replaced cells have closed. A starting cell must not wait for this, as it may be one of them. */
  retired: Promise<void> = Promise.resolve();

  constructor(start: (predecessorsClosed: Promise<void>) => Promise<Cell>, warn: (message: string) => void) {
    this.#start = start;
    this.#warn = warn;
  }

  async cell(): Promise<Cell> {
    const starting = this.#current ??= this.#start(this.retired);
    const started = await starting.catch((error) => {
      if (starting === this.#current) this.retire();
      throw error;
    });
    if (starting === this.#current) {
      if (!started.broken && !started.hasLostSupervisor) return this.ready = started;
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
