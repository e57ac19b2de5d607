import type { RunEvent } from "../events.ts";
import type { ModelRequest } from "./model.ts";

/** What a model is asked. */
export type RecordedRequest = Pick<ModelRequest, "system" | "messages" | "tools">;

/** The record of one session, from its start or from a resume. */
export type AuditLog = {
  /** Where the record is, if it is a file. */
  readonly path?: string;
  /** Throws if the event cannot be stored. */
  record(event: RunEvent): void;
  /** For a log that wants whole requests: each follows its `llm_call_started`. A failure is for `record` to throw. */
  recordRequest?(request: RecordedRequest): void;
  /** The same, for a log that wants only some requests. Masking a long one is slow, so it is done by `read`. */
  offerRequest?(read: () => RecordedRequest): void;
  /** Ends the record and gives the hash of its last line. */
  close(): string | undefined;
};

/** The audit records of one workspace. */
export type AuditStore = {
  open(sessionId: string): Promise<AuditLog>;
  /** The stored events of a session, oldest first. */
  readEvents(sessionId: string): AsyncIterable<RunEvent>;
};
