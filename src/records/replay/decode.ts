import type { JsonObject } from "../../base/json.ts";
import { classify } from "../../core/event_stream.ts";
import type { EventBody, RunEvent } from "../../core/events.ts";
import { upgradePythonLines } from "../python/replays.ts";
import { EVENT_SCHEMAS } from "../schemas/events.ts";
import { replayFiles } from "./folder.ts";
import { type ReplayEntry, type ReplayLine, safeFileName } from "./format.ts";
import { isPythonHeader, parseReplayLine, readReplayLines } from "./read.ts";

/**
 * The events of a replay file, ours or the Python Agentao's. Each stream comes as one chunk, and long texts stay as the
 * recorder shortened them. Malformed lines are skipped, and the hash chain is not checked.
 */
export function readReplayEvents(path: string): IteratorObject<RunEvent> {
  return decodeLines(readReplayLines(path));
}

/** Like {@linkcode readReplayEvents}, for the lines of one replay that are stored elsewhere, as text or parsed. */
export function parseReplayEvents(lines: Iterable<string | JsonObject>): IteratorObject<RunEvent> {
  return decodeLines(
    Iterator.from(lines).flatMap((stored, index) => {
      const line = parseReplayLine(stored, index + 1, "The replay");
      return line ? [line] : [];
    }),
  );
}

/**
 * The events of all of a session's replay files. Their headers give the order, since copying a file changes its times.
 */
export function* readSessionReplays(workingDirectory: string, sessionId: string): Generator<RunEvent> {
  const files = replayFiles(workingDirectory).flatMap(({ path, sessionId: name }) => {
    const [header] = name === safeFileName(sessionId) ? readReplayLines(path) : [];
    return header?.session_id === sessionId ? [{ path, started: header.ts ?? "" }] : [];
  });
  for (const { path } of files.sort((a, b) => a.started < b.started ? -1 : 1)) yield* readReplayEvents(path);
}

export function* decodeLines(lines: Iterable<ReplayLine>): Generator<RunEvent> {
  let pythonLines: ReplayLine[] | undefined;
  for (const line of lines) {
    if (line.kind === "replay_header" && isPythonHeader(line.payload)) pythonLines ??= [];
    if (pythonLines) pythonLines.push(line);
    else yield* decodeLine(line);
  }
  if (pythonLines) yield* upgradePythonLines(pythonLines).flatMap(decodeLine);
}

function decodeLine(line: ReplayLine): RunEvent[] {
  const { kind, payload } = renameToEvent(line) ?? {};
  if (!kind || !Object.hasOwn(EVENT_SCHEMAS, kind)) return [];
  const type = kind as EventBody["type"];
  const time = new Date(line.ts ?? NaN);
  const fields = {
    type,
    ...EVENT_SCHEMAS[type].parse(payload),
    turn_id: line.turn_id,
    agent: line.agent,
    candidate: line.candidate,
    parent_turn_id: line.parent_turn_id,
    seq: line.event_seq ?? line.lineNumber,
    session_id: line.session_id ?? "",
    created_at: new Date(time.getTime() || 0).toISOString(),
    classification: classify(type),
  };
  // The round trip through JSON drops the keys whose value is undefined.
  return [JSON.parse(JSON.stringify(fields))];
}

/** Undoes the renaming in `encode.ts`. Undefined for a line that only repeats a part of another. */
function renameToEvent({ kind, payload }: ReplayEntry): ReplayEntry | undefined {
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
