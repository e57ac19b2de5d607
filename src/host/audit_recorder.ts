import { messageOf } from "../core/errors.ts";
import type { EventStream } from "../core/event_stream.ts";
import type { AuditLog, AuditStore } from "../core/ports/audit.ts";

/** Where an audit record is and, once it has ended, the hash of its last line. */
export type ReplayInfo = { path?: string; head?: string };

/** Feeds the event stream to an audit log. A log that fails gives a warning, and never stops the work. */
export class AuditRecorder {
  /** The present record, or else the last one. */
  info: ReplayInfo | undefined;
  readonly #store: AuditStore;
  readonly #events: EventStream;
  readonly #warn: (message: string) => void;
  #open: { log: AuditLog; unsubscribe(): void } | undefined;

  constructor(store: AuditStore, events: EventStream, warn: (message: string) => void) {
    this.#store = store;
    this.#events = events;
    this.#warn = warn;
  }

  get log(): AuditLog | undefined {
    return this.#open?.log;
  }

  async start(sessionId: string): Promise<void> {
    if (this.#open) return;
    try {
      const log = await this.#store.open(sessionId);
      const unsubscribe = this.#events.subscribe((event) => {
        try {
          log.record(event);
        } catch (error) {
          unsubscribe();
          this.#failed(error);
        }
      });
      this.#open = { log, unsubscribe };
      this.info = { path: log.path };
    } catch (error) {
      this.#failed(error);
    }
  }

  end(): void {
    if (!this.#open) return;
    const { log, unsubscribe } = this.#open;
    this.#open = undefined;
    unsubscribe();
    try {
      this.info = { path: log.path, head: log.close() };
    } catch (error) {
      this.#failed(error);
    }
  }

  #failed(error: unknown): void {
    this.#warn(`The replay could not be recorded: ${messageOf(error)}`);
  }
}
