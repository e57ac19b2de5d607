import type { Message } from "../messages.ts";

/** One line of a session's append-only log. */
export type SessionEntry =
  | { type: "message"; message: Message }
  /** From here on the model's context is these messages. */
  | { type: "context"; messages: readonly Message[] }
  /** What to restore beside the messages. A later entry replaces the keys that it has. */
  | { type: "state"; model?: string; activeSkills?: readonly string[] };

/** A stored session, as a list shows it. Times are RFC 3339. */
export type SessionSummary = {
  id: string;
  title: string;
  model: string;
  createdAt: string;
  updatedAt: string;
};

/** A stored session. Its last calls may lack results, if the process died while they ran. */
export type StoredSession = SessionSummary & { messages: Message[]; activeSkills: string[] };

/** An open session, with one writer. */
export type SessionLog = {
  /** The entry outlives the process once this returns. It throws if it cannot, and damages nothing. */
  append(entry: SessionEntry): void;
  close(): void;
};

/** The sessions of one workspace. A selector is `latest`, an id, or the start of exactly one id. */
export type SessionStore = {
  /** Newest first. */
  list(limit?: number): Promise<SessionSummary[]>;
  /** Reads a session without taking it. Undefined if there is none. */
  show(selector: string): Promise<StoredSession | undefined>;
  /** A log for a new session. Nothing is stored before its first entry. */
  create(id: string): SessionLog;
  /** Takes a session to continue it. Undefined if there is none; rejects if it is in use or unreadable. */
  resume(selector: string): Promise<{ session: StoredSession; log: SessionLog } | undefined>;
  delete(selector: string): Promise<boolean>;
};
