import { Conversation } from "../core/context/conversation.ts";
import { messageOf } from "../core/errors.ts";
import type { SessionEntry, SessionLog, StoredSession } from "../core/ports/sessions.ts";

/** One conversation, and the log that it is written to as it goes. Losing the log never stops the work. */
export class Session {
  readonly id: string;
  readonly conversation: Conversation;
  /** Present if the session was resumed. */
  readonly stored: Pick<StoredSession, "activeSkills"> | undefined;
  /** The system prompt. It is built once, since a change would invalidate the server's prompt cache. */
  system: string | undefined;
  readonly #log: SessionLog | undefined;
  readonly #warn: (message: string) => void;
  #unsavedState: Extract<SessionEntry, { type: "state" }> | undefined;
  #isEmpty: boolean;
  #hasWarned = false;

  constructor(id: string, log: SessionLog | undefined, warn: (message: string) => void, stored?: StoredSession) {
    this.id = id;
    this.#log = log;
    this.#warn = warn;
    this.stored = stored && { activeSkills: stored.activeSkills };
    this.#isEmpty = !stored;
    this.conversation = new Conversation((entry) => this.#append(entry), stored?.messages);
  }

  /** A session without a message is not worth a file, so its state waits for the first one. */
  saveState(state: { model?: string; activeSkills?: readonly string[] }): void {
    this.#unsavedState = { type: "state", ...this.#unsavedState, ...state };
    if (!this.#isEmpty) this.#append();
  }

  close(): void {
    this.#attempt(() => this.#log?.close());
  }

  #append(entry?: SessionEntry): void {
    for (const pending of [this.#unsavedState, entry]) if (pending) this.#attempt(() => this.#log?.append(pending));
    this.#unsavedState = undefined;
    this.#isEmpty = false;
  }

  #attempt(write: () => void): void {
    try {
      write();
    } catch (error) {
      if (!this.#hasWarned) this.#warn(`The session could not be saved: ${messageOf(error)}`);
      this.#hasWarned = true;
    }
  }
}
