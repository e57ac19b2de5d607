import { tryParseObject } from "../../base/json.ts";
import { parseWithSchema } from "../../config/documents/validation.ts";
import { AgentaoError, invalidInput } from "../../core/errors.ts";
import { callKey, type CandidateResult, type RunEvent, type ToolOutcome } from "../../core/events.ts";
import type { ToolCall } from "../../core/messages.ts";
import type { ModelClient, ModelReply, ModelRequest } from "../../core/ports/model.ts";
import * as z from "../../libs/zod.ts";
import { recordedCallSchema } from "../schemas/events.ts";
import { decodeLines, readReplayEvents } from "./decode.ts";
import type { ReplayLine } from "./format.ts";
import { isPythonHeader, readReplayLines } from "./read.ts";
import { hasRedactionMark, mapStrings } from "./redact.ts";

/** A model that repeats a recording, and the listener through which it learns how the calls went this time. */
export type Playback = { model: ModelClient; listener(event: RunEvent): void; hasMoreReplies(): boolean };

type ReplyEvent = Extract<RunEvent, { type: "llm_call_completed" }>;

/** A call, and how it went if the recording says so. */
type RecordedCall = ReplyEvent["tool_calls"][number] & { outcome?: ToolOutcome; savedTo?: string };

type RecordedReply = Omit<ReplyEvent, "tool_calls"> & { calls: RecordedCall[] };

/** The replies of the main agent, or of one run of a sub-agent. */
type AgentReplies = { agent?: string; task: string; steps: RecordedReply[]; summaries: RecordedReply[] };

/** What a model said in a recorded run, agent by agent. */
type PlaybackScript = {
  agents: AgentReplies[];
  model?: string;
  workingDirectory?: string;
  /** The Python Agentao records "ok" for any call that ran, whatever came of it. */
  recordsFailures: boolean;
};

const replySchema = z.object({ content: z.nullish(z.string()), tool_calls: z.nullish(z.array(recordedCallSchema)) });

/** Arguments that hold paths. File contents are left alone: there, `/app` may well be a route. */
const PATH_ARGUMENT = /path|director|^(cwd|dir|file|files|command|pattern)$/;

/** A try of a recorded run with `candidates`. It has no result if the recording ends while it runs. */
export type RecordedTry = { model: string; result?: CandidateResult };

/**
 * Loads a replay file, or a script of replies, to stand in for the model. `candidate` selects one try's replies, and
 * replies that name no try are the first one's. Without it, a recording of several tries gives the winner's, or else
 * the last one's.
 */
export function loadPlayback(path: string, candidate?: number): Promise<Playback> {
  return Promise.try(() => createPlayback(readPlaybackScript(path, candidate)));
}

/** The tries that a recording holds, by number. */
export function readRecordedTries(path: string): Map<number, RecordedTry> {
  const tries = new Map<number, RecordedTry>();
  for (const event of readReplayEvents(path)) {
    if (event.candidate === undefined) continue;
    if (event.type === "candidate_started") tries.set(event.candidate, { model: event.model });
    if (event.type !== "candidate_completed") continue;
    const { model, status, error, usage, duration_ms, changed_lines } = event;
    tries.set(event.candidate, { model, result: { model, status, error, usage, duration_ms, changed_lines } });
  }
  return tries;
}

function createPlayback(script: PlaybackScript): Playback {
  /** Maps each path of the recorded run to its counterpart in this run. */
  const moved = new Map<string, string>();
  const running = new Map<string, RecordedCall>();
  const usedIds = new Set<string>();
  const recordsCosts = script.agents.some(({ steps }) => steps.some(({ cost_usd }) => cost_usd !== undefined));
  let divergence: AgentaoError | undefined;

  function diverge(why: string): AgentaoError {
    return divergence ??= new AgentaoError({ type: "playback_diverged", message: `Playback diverged: ${why}` });
  }

  /** Two runs of one sub-agent may overlap, so they are told apart by their tasks. */
  function findAgentReplies({ agent, messages }: ModelRequest): AgentReplies | undefined {
    const open = script.agents.filter((replies) => replies.agent === agent && replies.steps.length > 0);
    const fitting = open.filter(({ task }) => messages[0]?.content.includes(task));
    return fitting.sort((a, b) => b.task.length - a.task.length)[0] ?? open[0];
  }

  function nextReply(request: ModelRequest): ModelReply {
    request.signal.throwIfAborted();
    if (divergence) throw divergence;
    const replies = findAgentReplies(request);
    if (request.purpose === "summary") {
      // Tool output of another length can shift a compaction. No recorded reply depends on that, so it is no
      // divergence.
      const summary = replies?.summaries.shift();
      const content = summary?.content ?? "The earlier steps were played back from a recording.";
      return {
        message: { role: "assistant", content, toolCalls: [] },
        finishReason: "stop",
        usage: summary && recordedUsage(summary),
      };
    }
    const reply = replies?.steps.shift();
    if (!reply) throw diverge(`the recording has no more replies${request.agent ? ` for ${request.agent}` : ""}`);
    if (reply.finish_reason === "tool_calls" && reply.calls.length === 0 && !script.recordsFailures) {
      throw diverge("the recording does not hold the calls of its next reply");
    }
    const toolCalls = reply.calls.map(repeatCall);
    if (reply.content) request.observer.text(reply.content);
    return {
      message: { role: "assistant", content: reply.content, toolCalls },
      finishReason: reply.finish_reason ?? (toolCalls.length > 0 ? "tool_calls" : "stop"),
      usage: recordedUsage(reply),
    };
  }

  function repeatCall(call: RecordedCall): ToolCall {
    if (hasRedactionMark(call.arguments)) {
      throw diverge(
        `an argument of ${call.name} was redacted when it was recorded, so the call cannot be repeated. ` +
          "Have such values come from the environment or from a file, and record again",
      );
    }
    // An id is all that ties a result to its call here, and some servers give every call the same one.
    let { id } = call;
    while (!id || usedIds.has(id)) id = `${id || "call"}_${usedIds.size + 1}`;
    usedIds.add(id);
    running.set(id, call);
    return { id, name: call.name, arguments: relocatePaths(call.arguments) };
  }

  function relocatePaths(text: string): string {
    const args = tryParseObject(text);
    if (!args || moved.size === 0) return text;
    const oldPaths = [...moved.keys()].sort((a, b) => b.length - a.length).map((path) => RegExp.escape(path));
    const recordedPath = new RegExp(String.raw`(?<![\w./~-])(?:${oldPaths.join("|")})(?![\p{L}\p{N}_.-])`, "gu");
    return JSON.stringify(mapStrings(args, (value, keys) => {
      const key = keys.at(-1) ?? "";
      return !PATH_ARGUMENT.test(key) ? value : value.replace(recordedPath, (path) => {
        const now = moved.get(path) ?? path;
        // Unquoted, `rm -r /new place/build` would mean something else.
        if (key === "command" && /[^\p{L}\p{N}_./@+:-]/u.test(now)) {
          throw diverge(`a command names ${path}, and its new place ${now} would need quoting. Use a plainer path`);
        }
        return now;
      });
    }));
  }

  function noteMove(recorded: string | undefined, now: string | undefined): void {
    if (recorded && now && recorded !== now && recorded !== "/") moved.set(recorded, now);
  }

  function succeeded(outcome: ToolOutcome): boolean {
    return outcome === "ok" || (outcome === "error" && !script.recordsFailures);
  }

  return {
    model: {
      model: script.model || "playback",
      complete: (request) => Promise.try(() => nextReply(request)),
      // Recorded costs outrank these prices, which only let a budget in USD accept the playback.
      ...recordsCosts && { listPrices: () => Promise.resolve({ input: 0, output: 0 }) },
    },
    hasMoreReplies: () => script.agents.some(({ agent, steps }) => agent === undefined && steps.length > 0),
    listener(event) {
      if (event.type === "session_started") noteMove(script.workingDirectory, event.cwd);
      if (event.type !== "tool_completed") return;
      const { outcome, savedTo } = running.get(event.call_id) ?? {};
      running.delete(event.call_id);
      noteMove(savedTo, event.saved_to);
      if (outcome && succeeded(outcome) !== succeeded(event.outcome)) {
        diverge(`${event.tool} (${event.call_id}) ended as "${event.outcome}", and in the recording as "${outcome}"`);
      }
    },
  };
}

function recordedUsage(reply: RecordedReply): ModelReply["usage"] {
  if (reply.prompt_tokens === 0) return undefined;
  return {
    promptTokens: reply.prompt_tokens,
    completionTokens: reply.completion_tokens,
    cachedTokens: reply.cached_tokens,
    cacheWriteTokens: reply.cache_write_tokens,
    costUsd: reply.cost_usd,
  };
}

/** Reads what playback needs from a replay file or from a script of replies. */
function readPlaybackScript(path: string, candidate?: number): PlaybackScript {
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

  const wanted = candidate ?? decidingTry(path);
  let hasReplies = false;
  for (const event of decodeLines(readLinesStrictly(path, script))) {
    hasReplies ||= event.type === "llm_call_completed" && event.agent === undefined && event.purpose === "step";
    if (event.type !== "session_started" && (event.candidate ?? 1) !== wanted) continue;
    if (event.type === "candidate_started") {
      script.model = event.model;
    } else if (event.type === "session_started" && event.agent === undefined) {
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
  if (!hasReplies) {
    throw invalidInput(`${path} holds no reply of a model, so there is nothing to play back`);
  }
  return script;
}

function decidingTry(path: string): number {
  let last = 1;
  for (const { kind, candidate = 1 } of readReplayLines(path)) {
    if (kind === "candidate_picked") return candidate;
    last = Math.max(last, candidate);
  }
  return last;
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
