import type { JsonObject } from "../../base/json.ts";
import { oneLine } from "../../base/text.ts";
import { callKey, type EventOf, type RunEvent } from "../../core/events.ts";
import { describeOutcome } from "../candidates.ts";
import { formatCount, formatDuration } from "../format.ts";
import { callSubject } from "../labels.ts";

/** A call with all that happened to it. It has no `result` if the record ends while it runs. */
export type TimelineCall = {
  tool: string;
  args: JsonObject;
  decision?: EventOf<"permission_decision">;
  approved?: boolean;
  liveOutput?: string;
  result?: EventOf<"tool_completed">;
};

/** One reply of the model and its calls. `durationMs` runs from the request to the last result. */
export type Step = {
  type: "step";
  number: number;
  reply: EventOf<"llm_call_completed">;
  thought?: string;
  calls: TimelineCall[];
  durationMs: number;
};

/** A replay arranged for reading: its steps, with the other events between them. */
export type Timeline = {
  start?: EventOf<"session_started">;
  /** The prompt of the first turn. */
  task: string;
  /** How the last turn ended, or the winning try's; absent if the record stops before that. */
  ending?: EventOf<"turn_completed">;
  durationMs: number;
  items: (Step | RunEvent)[];
  steps: Step[];
};

export function buildTimeline(events: Iterable<RunEvent>): Timeline {
  const timeline: Timeline = { task: "", durationMs: 0, items: [], steps: [] };
  const lastSteps = new Map<string | undefined, Step>();
  const thoughts = new Map<string | undefined, string>();
  const calls = new Map<string, TimelineCall>();
  const endingsOfTries = new Map<number | undefined, Timeline["ending"]>();
  let startTime: number | undefined;

  function follow(event: RunEvent & { call_id: string; tool: string }, time: number): void {
    const step = lastSteps.get(event.turn_id);
    let call = calls.get(callKey(event));
    if (!call || event.type === "tool_requested") {
      calls.set(callKey(event), call = { tool: event.tool, args: {} });
      step?.calls.push(call);
    }
    // A hook may rewrite the arguments, and the later ones are those that ran.
    if ("args" in event) call.args = event.args;
    if (event.type === "permission_decision") call.decision = event;
    if (event.type === "tool_confirmation_resolved") call.approved = event.approved;
    if (event.type === "tool_output_chunk") call.liveOutput = (call.liveOutput ?? "") + event.chunk;
    if (event.type === "tool_completed") {
      call.result = event;
      if (step) step.durationMs = step.reply.duration_ms + Math.max(0, time - Date.parse(step.reply.created_at));
    }
  }

  for (const event of events) {
    const time = Date.parse(event.created_at);
    timeline.durationMs = Math.max(timeline.durationMs, time - (startTime ??= time));
    if ("call_id" in event) {
      follow(event, time);
    } else if (event.type === "assistant_thought_chunk") {
      thoughts.set(event.turn_id, (thoughts.get(event.turn_id) ?? "") + event.chunk);
      timeline.items.push(event);
    } else if (event.type === "llm_call_started" || event.type === "llm_call_retrying") {
      thoughts.delete(event.turn_id);
      timeline.items.push(event);
    } else if (event.type === "llm_call_completed") {
      const step: Step = {
        type: "step",
        number: timeline.steps.length + 1,
        reply: event,
        thought: thoughts.get(event.turn_id),
        calls: [],
        durationMs: event.duration_ms,
      };
      lastSteps.set(event.turn_id, step);
      timeline.steps.push(step);
      timeline.items.push(step);
    } else {
      timeline.items.push(event);
      if (event.agent !== undefined) continue;
      if (event.type === "session_started") timeline.start ??= event;
      if (event.type === "turn_started") timeline.task ||= event.content;
      if (event.type === "turn_started") timeline.ending = undefined;
      if (event.type === "turn_completed") endingsOfTries.set(event.candidate, timeline.ending = event);
      if (event.type === "candidate_picked") timeline.ending = endingsOfTries.get(event.candidate) ?? timeline.ending;
    }
  }
  return timeline;
}

export function stepTokens({ reply }: Step): number {
  return reply.prompt_tokens + reply.completion_tokens;
}

/** How the run ended: `ok` with the answer, the type of its error with the message, or `unfinished`. */
export function runOutcome({ ending, items }: Timeline): { name: string; text?: string } {
  const closing = items.findLast((item) => item.type === "session_ended");
  if (closing?.error) return { name: closing.error.type, text: closing.error.message };
  if (ending) {
    return { name: ending.error?.type ?? ending.status, text: ending.error?.message ?? ending.final_text ?? undefined };
  }
  const command = items.findLast((item) => item.type === "command_completed");
  if (command?.stage === "setup" && command.exit_code !== 0) return { name: "setup_failed", text: command.command };
  const why = closing
    ? "The session ended without a turn."
    : "The record stops early: the run was killed, or is going on.";
  return { name: "unfinished", text: why };
}

/** A report shows more than a live label does: without a well-known argument, it takes the first one that is text. */
export function recordedSubject({ args }: TimelineCall): string {
  return oneLine(callSubject(args) ?? Object.values(args).find((value) => typeof value === "string") ?? "", 160);
}

/** How a report describes an event that lies between two steps. */
type Note = { title: string; body?: string; problem?: boolean };

/** Describes an event, or gives undefined for one that a report leaves out. */
export function describeEvent(event: RunEvent): Note | undefined {
  switch (event.type) {
    case "turn_started":
      return { title: "Prompt", body: event.content };
    case "turn_completed":
      if (event.status === "ok") return undefined;
      return { title: `Ended with ${event.error?.type ?? event.status}`, body: event.error?.message, problem: true };
    case "note_added":
      return { title: "Note to the model", body: event.content };
    case "llm_call_retrying":
      return { title: `Request repeated after ${formatDuration(event.delay_ms)}`, body: event.reason, problem: true };
    case "llm_call_failed":
      return { title: "Request failed", body: event.message, problem: true };
    case "command_completed": {
      const ending = event.exit_code === null ? "was stopped" : `exit ${event.exit_code}`;
      const title = `${event.stage}: ${event.command} (${ending}, ${formatDuration(event.duration_ms)})`;
      return { title, body: event.output, problem: event.exit_code !== 0 };
    }
    case "ask_user_answered":
      return { title: `Asked: ${event.question}`, body: event.answer };
    case "subagent_started":
      return { title: `Sub-agent ${event.name} started${event.background ? " in the background" : ""}` };
    case "subagent_completed": {
      const problem = event.state !== "completed";
      return { title: `Sub-agent ${event.name} ${event.state}`, body: event.error?.message, problem };
    }
    case "candidate_started":
      return { title: `Try ${event.candidate} ${event.resumed ? "resumed" : "started"} with ${event.model}` };
    case "candidate_completed":
      return { title: `Try ${event.candidate} ${describeOutcome(event)}`, problem: event.status === "error" };
    case "candidate_picked":
      return { title: `Try ${event.candidate} wins` };
    case "context_compressed": {
      const sizes = `${formatCount(event.pre_est_tokens)} to ${formatCount(event.post_est_tokens)} tokens`;
      return { title: `Context compacted from ${sizes} (${event.method}, ${event.reason})` };
    }
    case "skill_activated":
      return { title: `Skill ${event.skill} activated` };
    case "skill_deactivated":
      return { title: `Skill ${event.skill} deactivated` };
    case "model_changed":
      return { title: `Model changed from ${event.old_model} to ${event.new_model}` };
    case "permission_mode_changed":
      return { title: `Mode changed from ${event.previous} to ${event.current}` };
    case "plugin_hook_fired":
      return { title: `Hook ${event.hook_name} of ${event.plugin}: ${event.outcome}`, body: event.detail };
    case "warning":
      return { title: "Warning", body: event.message, problem: true };
  }
}
