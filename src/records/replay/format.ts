import type { JsonObject } from "../../base/json.ts";

/** Minor versions only add kinds and fields. */
export const REPLAY_VERSION = "1.3";
/** The Python Agentao numbers its formats independently. This is the latest one that we can read. */
export const PYTHON_REPLAY_VERSION = "1.6";
export const REPLAY_EXTENSION = ".jsonl";

/** A line's content, without its ids, time and hashes. */
export type ReplayEntry = { kind: string; payload: JsonObject };

/** A line of a replay file. A script of replies has only `kind` and `payload`. */
export type ReplayLine = ReplayEntry & {
  session_id?: string;
  ts?: string;
  turn_id?: string;
  parent_turn_id?: string;
  agent?: string;
  candidate?: number;
  /** The `seq` of the event that the line stands for. */
  event_seq?: number;
  /** Counts from 1, for messages. */
  lineNumber: number;
};

export function safeFileName(sessionId: string): string {
  return sessionId.replace(/[^\p{L}\p{N}_-]/gu, "_");
}
