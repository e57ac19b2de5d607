import { parseWithSchema } from "../../config/documents/validation.ts";
import { invalidInput } from "../../core/errors.ts";
import { callKey, type RunEvent, type ToolOutcome } from "../../core/events.ts";
import * as z from "../../libs/zod.ts";
import { recordedCallSchema } from "../schemas/events.ts";
import { decodeLines } from "./decode.ts";
import type { ReplayLine } from "./format.ts";
import { isPythonHeader, readReplayLines } from "./read.ts";

type ReplyEvent = Extract<RunEvent, { type: "llm_call_completed" }>;

/** A call, and how it went if the recording says so. */
export type RecordedCall = ReplyEvent["tool_calls"][number] & { outcome?: ToolOutcome; savedTo?: string };

export type RecordedReply = Omit<ReplyEvent, "tool_calls"> & { calls: RecordedCall[] };

/** The replies of the main agent, or of one run of a sub-agent. */
export type AgentReplies = { agent?: string; task: string; steps: RecordedReply[]; summaries: RecordedReply[] };

/** What a model said in a recorded run, agent by agent. */
export type PlaybackScript = {
  agents: AgentReplies[];
  model?: string;
  workingDirectory?: string;
  /** The Python Agentao records "ok" for any call that ran, whatever came of it. */
  recordsFailures: boolean;
};

const replySchema = z.object({ content: z.nullish(z.string()), tool_calls: z.nullish(z.array(recordedCallSchema)) });

/** Reads what playback needs from a replay file or from a script of replies. */
export function readPlaybackScript(path: string): PlaybackScript {
  const main: AgentReplies = { task: "", steps: [], summaries: [] };
  const script: PlaybackScript = { agents: [main], recordsFailures: true };
  const children = new Map<string, AgentReplies>();
  const calls = new Map<string, RecordedCall>();

  function findOrAddAgent({ agent, turn_id }: RunEvent): AgentReplies {
    if (agent === undefined) return main;
    let replies = children.get(`${agent} ${turn_id}`);
    if (!replies) {
      children.set(`${agent} ${turn_id}`, replies = { agent, task: "", steps: [], summaries: [] });
      script.agents.push(replies);
    }
    return replies;
  }

  for (const event of decodeLines(readLinesStrictly(path, script))) {
    if (event.type === "session_started" && event.agent === undefined) {
      script.workingDirectory ??= event.cwd;
      script.model ??= event.model;
    } else if (event.type === "turn_started") {
      findOrAddAgent(event).task ||= event.content;
    } else if (event.type === "llm_call_completed") {
      const { tool_calls, ...reply } = event;
      for (const call of tool_calls) calls.set(callKey({ turn_id: event.turn_id, call_id: call.id }), call);
      findOrAddAgent(event)[event.purpose === "step" ? "steps" : "summaries"].push({ ...reply, calls: tool_calls });
    } else if (event.type === "tool_completed") {
      const call = calls.get(callKey(event));
      if (call) Object.assign(call, { outcome: event.outcome, savedTo: event.saved_to });
    }
  }
  if (main.steps.length === 0) {
    throw invalidInput(`${path} holds no reply of a model, so there is nothing to play back`);
  }
  return script;
}

/** Other readers skip what they cannot read. Here a skipped reply would be a step that silently never happens. */
function* readLinesStrictly(path: string, script: PlaybackScript): Generator<ReplayLine> {
  let hasHeader = false;
  const lines = readReplayLines(path, (lineNumber, last) => {
    // A crash can cut short the last line of a replay, but not that of a script written by hand.
    if (last && hasHeader) return;
    throw invalidInput(`${path}:${lineNumber}: expected one JSON object with "kind" and "payload" on this line`);
  });
  for (const line of lines) {
    if (line.kind === "replay_header") {
      hasHeader = true;
      script.recordsFailures = !isPythonHeader(line.payload);
    }
    if (line.kind === "llm_call_completed") parseWithSchema(replySchema, line.payload, `${path}:${line.lineNumber}`);
    yield line;
  }
}
