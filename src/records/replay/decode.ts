import type { JsonObject } from "../../base/json.ts";
import { classify } from "../../core/event_stream.ts";
import type { EventBody, RunEvent } from "../../core/events.ts";
import { upgradeLines } from "../python/replays.ts";
import { EVENT_SCHEMAS } from "./event_schemas.ts";
import { replayFiles } from "./folder.ts";
import { type Entry, fileNameOf, type ReplayLine } from "./format.ts";
import { isPythonHeader, readReplayLines } from "./read.ts";

/** The events of a replay file. The chunks of one stream come as one, and long texts as they were shortened. */
export function readReplayEvents(path: string): IteratorObject<RunEvent> {
  return eventsOf(readReplayLines(path));
}

/** The events of all of a session's files. Their headers give the order, since copying a file changes its times. */
export function* readSessionEvents(workingDirectory: string, sessionId: string): Generator<RunEvent> {
  const files = replayFiles(workingDirectory).flatMap(({ path, sessionId: name }) => {
    const [header] = name === fileNameOf(sessionId) ? readReplayLines(path) : [];
    return header?.session_id === sessionId ? [{ path, started: header.ts ?? "" }] : [];
  });
  for (const { path } of files.sort((a, b) => a.started < b.started ? -1 : 1)) yield* readReplayEvents(path);
}

export function* eventsOf(lines: Iterable<ReplayLine>): Generator<RunEvent> {
  let older: ReplayLine[] | undefined;
  for (const line of lines) {
    if (line.kind === "replay_header" && isPythonHeader(line.payload)) older ??= [];
    if (older) older.push(line);
    else yield* eventOf(line);
  }
  if (older) yield* upgradeLines(older).flatMap(eventOf);
}

function eventOf(line: ReplayLine): RunEvent[] {
  const { kind, payload } = inEventSpelling(line) ?? {};
  if (!kind || !Object.hasOwn(EVENT_SCHEMAS, kind)) return [];
  const type = kind as EventBody["type"];
  const time = new Date(line.ts ?? NaN);
  const fields = {
    type,
    ...EVENT_SCHEMAS[type].parse(payload),
    turn_id: line.turn_id,
    agent: line.agent,
    parent_turn_id: line.parent_turn_id,
    seq: line.event_seq ?? line.lineNumber,
    session_id: line.session_id ?? "",
    created_at: new Date(time.getTime() || 0).toISOString(),
    classification: classify(type),
  };
  // Through JSON, an absent field is absent again and not undefined.
  return [JSON.parse(JSON.stringify(fields))];
}

/** Undoes the renaming in `encode.ts`. Undefined for a line whose event another line holds in full. */
function inEventSpelling({ kind, payload }: Entry): Entry | undefined {
  const as = (kind: string, more: JsonObject = {}) => ({ kind, payload: { ...payload, ...more } });
  switch (kind) {
    case "turn_started":
    case "tool_completed":
      return undefined;
    case "user_message":
      return as("turn_started");
    case "tool_result":
      return as("tool_completed", { saved_to: payload.disk_path });
    case "assistant_thought_chunk":
      return as(kind, { chunk: payload.text });
    case "llm_call_completed":
      return payload.status === "error" ? as("llm_call_failed", { message: payload.error_message }) : as(kind);
    case "permission_decision":
      return as(kind, { call_id: payload.tool_call_id, tool: payload.tool_name });
    case "turn_completed": {
      // The Python Agentao calls a turn "ok" that ended without an answer, and gives the reason beside that.
      const message = payload.error ?? payload.incomplete_reason;
      if (!message) return as(kind);
      const status = payload.status === "ok" ? "error" : payload.status;
      return as(kind, { status, error: payload.failure ?? { type: "runtime_error", message } });
    }
    case "subagent_started":
    case "subagent_completed":
      return as(kind, { name: payload.agent, error: payload.failure });
    default:
      return as(kind);
  }
}
