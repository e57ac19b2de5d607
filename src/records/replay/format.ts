import type { JsonObject } from "../../base/json.ts";

/** Minor versions only add kinds and fields. */
export const REPLAY_VERSION = "1.3";
/** The Python Agentao counts its versions apart from ours. This is the last that we know. */
export const PYTHON_REPLAY_VERSION = "1.6";
export const REPLAY_ENDING = ".jsonl";

/** What a line says, without where it stands. */
export type Entry = { kind: string; payload: JsonObject };

/** A line of a replay file. A script of replies has only `kind` and `payload`. */
export type ReplayLine = Entry & {
  session_id?: string;
  ts?: string;
  turn_id?: string;
  parent_turn_id?: string;
  agent?: string;
  /** The `seq` of the event that the line stands for. */
  event_seq?: number;
  /** Counts from 1, for messages. */
  lineNumber: number;
};

export function fileNameOf(sessionId: string): string {
  return sessionId.replace(/[^\p{L}\p{N}_-]/gu, "_");
}
