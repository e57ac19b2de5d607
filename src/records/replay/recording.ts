import { validate } from "../../config/documents/validation.ts";
import { invalidInput } from "../../core/errors.ts";
import { callKey, type RunEvent, type ToolOutcome } from "../../core/events.ts";
import * as z from "../../libs/zod.ts";
import { eventsOf } from "./decode.ts";
import { recordedCallSchema } from "./event_schemas.ts";
import type { ReplayLine } from "./format.ts";
import { isPythonHeader, readReplayLines } from "./read.ts";

type ReplyEvent = Extract<RunEvent, { type: "llm_call_completed" }>;

/** A call, and how it went if the recording says so. */
export type RecordedCall = ReplyEvent["tool_calls"][number] & { outcome?: ToolOutcome; savedTo?: string };

export type RecordedReply = Omit<ReplyEvent, "tool_calls"> & { calls: RecordedCall[] };

/** The replies of the main agent, or of one run of a sub-agent. */
export type Track = { agent?: string; task: string; steps: RecordedReply[]; summaries: RecordedReply[] };

export type Recording = {
  tracks: Track[];
  model?: string;
  workingDirectory?: string;
  /** The Python Agentao records "ok" for any call that ran, whatever came of it. */
  knowsFailures: boolean;
};

const replySchema = z.object({ content: z.nullish(z.string()), tool_calls: z.nullish(z.array(recordedCallSchema)) });

/** Reads what playback needs from a replay file or from a script of replies. */
export function readRecording(path: string): Recording {
  const main: Track = { task: "", steps: [], summaries: [] };
  const recording: Recording = { tracks: [main], knowsFailures: true };
  const children = new Map<string, Track>();
  const calls = new Map<string, RecordedCall>();

  function trackOf({ agent, turn_id }: RunEvent): Track {
    if (agent === undefined) return main;
    let track = children.get(`${agent} ${turn_id}`);
    if (!track) {
      children.set(`${agent} ${turn_id}`, track = { agent, task: "", steps: [], summaries: [] });
      recording.tracks.push(track);
    }
    return track;
  }

  for (const event of eventsOf(checkedLines(path, recording))) {
    if (event.type === "session_started" && event.agent === undefined) {
      recording.workingDirectory ??= event.cwd;
      recording.model ??= event.model;
    } else if (event.type === "turn_started") {
      trackOf(event).task ||= event.content;
    } else if (event.type === "llm_call_completed") {
      const { tool_calls, ...reply } = event;
      for (const call of tool_calls) calls.set(callKey({ turn_id: event.turn_id, call_id: call.id }), call);
      trackOf(event)[event.purpose === "step" ? "steps" : "summaries"].push({ ...reply, calls: tool_calls });
    } else if (event.type === "tool_completed") {
      const call = calls.get(callKey(event));
      if (call) Object.assign(call, { outcome: event.outcome, savedTo: event.saved_to });
    }
  }
  if (main.steps.length === 0) {
    throw invalidInput(`${path} holds no reply of a model, so there is nothing to play back`);
  }
  return recording;
}

/** Other readers skip what they cannot read. Here a skipped reply would be a step that silently never happens. */
function* checkedLines(path: string, recording: Recording): Generator<ReplayLine> {
  let recorded = false;
  const lines = readReplayLines(path, (lineNumber, last) => {
    if (last && recorded) return;
    throw invalidInput(`${path}:${lineNumber}: expected one JSON object with "kind" and "payload" on this line`);
  });
  for (const line of lines) {
    if (line.kind === "replay_header") {
      recorded = true;
      recording.knowsFailures = !isPythonHeader(line.payload);
    }
    if (line.kind === "llm_call_completed") validate(replySchema, line.payload, `${path}:${line.lineNumber}`);
    yield line;
  }
}
