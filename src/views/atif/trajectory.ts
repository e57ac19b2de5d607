import { type JsonObject, tryParseExactJson, wellFormedJson } from "../../base/json.ts";
import type { EventOf, RunEvent } from "../../core/events.ts";
import { hasRedactionMark } from "../../records/replay/redact.ts";
import type { RequestDetail, RequestDetails } from "../../records/replay/request_details.ts";
import type { ChainCheck } from "../../records/replay/verify.ts";
import { runOutcome, type Step, type Timeline } from "../report/timeline.ts";
import { ATIF_VERSION, type AtifStep, type FinalMetrics, type ObservationResult, type Trajectory } from "./format.ts";
import { contextObservation, describedStep, eventStep, noteStep, replyStep, timestampOf } from "./steps.ts";

/** A conversation that becomes one trajectory: the main agent's, a sub-agent's, a try's, or a request for a summary. */
type Thread = {
  id?: string;
  name: string;
  model?: string;
  steps: AtifStep[];
  children: Thread[];
  system?: string;
  tools?: JsonObject[];
  lastReply?: AtifStep;
  /** Steps that the details of the next request complete. */
  pending: { prompt?: AtifStep; compaction?: AtifStep };
  /** What has come of a reply that has not ended. */
  streamed?: { text: string; thought: string };
  summary?: string;
  extra?: Record<string, unknown>;
};

/** A sub-agent that was asked for. `result` is that of the call that asked, which a host's own request has none of. */
type Delegation = { event: EventOf<"subagent_started">; parent: Thread; result?: ObservationResult };

/** A replay as one ATIF document. Sub-agents, tries and requests for summaries are trajectories within it. */
export function atifTrajectory(timeline: Timeline, details: RequestDetails, chain: ChainCheck): Trajectory {
  const builder = new ThreadBuilder(details);
  for (const item of timeline.items) builder.add(item);
  const { root } = builder;
  const { name, text } = runOutcome(timeline);
  // A failed turn has its step already. A run can also fail before or after its turn, or stop without a word.
  if (root.steps.length === 0 || (name !== "ok" && name !== timeline.ending?.error?.type)) {
    const observation = text ? { results: [{ content: text }] } : undefined;
    const extra = { event: "session_ended", seen_by_model: false };
    root.steps.push({ source: "system", message: `Ended with ${name}`, observation, extra });
  }
  root.model = timeline.start?.model || root.model;
  const { ok: verified, complete, head } = chain;
  root.extra = {
    outcome: name,
    [name === "ok" ? "final_text" : "error"]: text,
    cwd: timeline.start?.cwd,
    permission_mode: timeline.start?.mode,
    duration_ms: timeline.durationMs,
    replay: { verified, complete, head },
  };
  const trajectory = finish(root, details.version ?? "unknown");
  const session_id = (timeline.start ?? timeline.steps[0]?.reply)?.session_id || undefined;
  return wellFormed({ ...trajectory, session_id, notes: listCaveats(timeline, builder, chain).join(" ") || undefined });
}

class ThreadBuilder {
  readonly root = newThread("agentao");
  readonly threads = new Map<string, Thread>();
  readonly details: RequestDetails;
  readonly #waiting: Delegation[] = [];
  readonly #claimed = new Set<ObservationResult>();
  #summaries = 0;

  constructor(details: RequestDetails) {
    this.details = details;
  }

  add(item: Step | RunEvent): void {
    const thread = this.#threadOf(item.type === "step" ? item.reply : item);
    switch (item.type) {
      case "step":
        return item.reply.purpose === "summary" ? this.#addSummary(thread, item) : this.#addReply(thread, item);
      case "turn_started":
        thread.pending.prompt = { timestamp: timestampOf(item), source: "user", message: item.content };
        return void thread.steps.push(thread.pending.prompt);
      case "note_added":
        return void thread.steps.push(noteStep(item));
      case "llm_call_started":
        thread.streamed = undefined;
        return item.purpose === "step" ? this.#addDetail(thread, this.details.of(item)) : undefined;
      case "assistant_text_chunk":
      case "assistant_thought_chunk":
        thread.streamed ??= { text: "", thought: "" };
        thread.streamed[item.type === "assistant_text_chunk" ? "text" : "thought"] += item.chunk;
        return;
      case "context_compressed":
        return this.#addCompaction(thread, item);
      case "subagent_started":
        return void this.#waiting.push(this.#findDelegation(thread, item));
      case "subagent_completed":
        return this.#endDelegation(thread, item);
      case "llm_call_failed":
      case "llm_call_retrying":
        this.#addCutReply(thread, item);
        break;
      case "turn_completed":
        thread.extra = { ...thread.extra, outcome: item.error?.type ?? item.status };
        break;
      case "candidate_picked":
        thread.extra = { ...thread.extra, picked: true };
        break;
    }
    const step = describedStep(item);
    if (step) (item.type.startsWith("candidate_") ? this.root : thread).steps.push(step);
  }

  #threadOf(event: RunEvent): Thread {
    const { agent, candidate } = event;
    const tryId = candidate === undefined ? undefined : `try-${candidate}`;
    const id = agent === undefined ? tryId : event.turn_id ?? agent;
    if (id === undefined) return this.root;
    const known = this.threads.get(id);
    if (known) return known;

    const thread = newThread(agent ?? this.root.name, id);
    this.threads.set(id, thread);
    const { parent = this.threads.get(tryId ?? "") ?? this.root, result } = this.#takeDelegation(event) ?? {};
    const owner = agent === undefined ? this.root : parent;
    owner.children.push(thread);
    const refs = { subagent_trajectory_ref: [{ trajectory_id: id }] };
    if (result) Object.assign(result, refs);
    else owner.steps.push(eventStep(event, agent === undefined ? `Try ${candidate}` : `Sub-agent ${agent}`, refs));
    return thread;
  }

  #addReply(thread: Thread, step: Step): void {
    thread.model ??= step.reply.model || undefined;
    thread.streamed = undefined;
    thread.steps.push(thread.lastReply = replyStep(step));
  }

  /** The conversation keeps nothing of a reply whose request failed. */
  #addCutReply(thread: Thread, event: RunEvent): void {
    const { streamed } = thread;
    thread.streamed = undefined;
    if (!streamed) return;
    thread.steps.push({
      timestamp: timestampOf(event),
      source: "agent",
      message: streamed.text,
      reasoning_content: streamed.thought || undefined,
      extra: { discarded: true },
    });
  }

  /** A system step can have no metrics, so the request for a summary is a trajectory of its own. */
  #addSummary(thread: Thread, step: Step): void {
    const id = `summary-${++this.#summaries}`;
    const child = newThread("summary", id);
    this.#addReply(child, step);
    thread.children.push(child);
    thread.summary = step.reply.content;
    const refs = { subagent_trajectory_ref: [{ trajectory_id: id }] };
    thread.steps.push(eventStep(step.reply, "The model was asked for a summary of the conversation", refs));
  }

  /** Until the next request shows the new context, all that is known is that older parts went. */
  #addCompaction(thread: Thread, event: EventOf<"context_compressed">): void {
    const isSummary = event.method === "summary";
    const context_management = { type: isSummary ? "compaction" : "pruning", boundary: "truncate" };
    thread.pending.compaction = {
      ...describedStep(event)!,
      observation: isSummary && thread.summary ? { results: [{ content: thread.summary }] } : undefined,
      extra: { event: event.type, context_management },
    };
    thread.steps.push(thread.pending.compaction);
  }

  #addDetail(thread: Thread, { system, tools, prompt, history, results = [] }: RequestDetail): void {
    const { steps, pending } = thread;
    thread.pending = {};
    thread.tools ??= tools;
    // A result's own line is shortened, and the next request has what the model was sent.
    for (const [index, result] of thread.lastReply?.observation?.results.entries() ?? []) {
      const whole = results[index];
      if (whole?.content && whole.tool_call_id === result.source_call_id) result.content = whole.content;
    }
    const beforePrompt = (step: AtifStep) =>
      steps.splice(pending.prompt ? steps.indexOf(pending.prompt) : steps.length, 0, step);
    if (system !== undefined && system !== thread.system) {
      beforePrompt({ timestamp: pending.prompt?.timestamp, source: "system", message: thread.system = system });
    }
    if (prompt && pending.prompt) {
      pending.prompt.extra = { prompt: pending.prompt.message, images: prompt.images };
      pending.prompt.message = prompt.content;
    }
    if (!history) return;
    const promptIndex = prompt ? history.findLastIndex(({ content }) => content === prompt.content) : history.length;
    const { compaction } = pending;
    if (!compaction) {
      const extra = { context_management: { type: "injection", boundary: "append" } };
      const observation = contextObservation(history.slice(0, promptIndex));
      return void beforePrompt({ source: "system", message: "The conversation so far", observation, extra });
    }
    // A compaction between two turns comes before the prompt, which then stays a step of its own.
    const precedesPrompt = pending.prompt && steps.indexOf(compaction) < steps.indexOf(pending.prompt);
    const kept = precedesPrompt ? history.slice(0, promptIndex) : history;
    compaction.observation = contextObservation([{ role: "system", content: thread.system ?? "" }, ...kept]);
    Object.assign(compaction.extra!.context_management!, { boundary: "replace" });
  }

  /** Events name no call for a sub-agent, so it is the one among each conversation's newest that has its task. */
  #findDelegation(thread: Thread, event: EventOf<"subagent_started">): Delegation {
    const open = [thread, ...[...this.threads.values()].reverse()].flatMap((parent) =>
      (parent.lastReply?.observation?.results ?? []).flatMap((result, index) => {
        const { function_name, arguments: given } = parent.lastReply!.tool_calls![index]!;
        const hasRun = !["denied", "invalid", "skipped"].includes(String(result.extra?.outcome));
        const isOpen = function_name.startsWith("agent_") && hasRun && !this.#claimed.has(result);
        return isOpen ? [{ parent, result, task: given.task }] : [];
      })
    );
    // A hook may have rewritten the task, and arguments are redacted by other rules than an event's text.
    const { parent = thread, result } = open.find(({ task }) => task === event.task) ?? open[0] ?? {};
    if (result) this.#claimed.add(result);
    return { event, parent, result };
  }

  /** A sub-agent's first message ends with its task. */
  #takeDelegation(first: RunEvent): Delegation | undefined {
    const named = this.#waiting.filter(({ event }) =>
      event.name === first.agent && event.candidate === first.candidate
    );
    const prompt = first.type === "turn_started" ? first.content : "";
    const found = named.find(({ event }) => prompt.endsWith(event.task)) ?? named[0];
    if (found) this.#waiting.splice(this.#waiting.indexOf(found), 1);
    return found;
  }

  /** A sub-agent that ran has its ending in its own trajectory. One that never began has only this event. */
  #endDelegation(thread: Thread, event: EventOf<"subagent_completed">): void {
    const index = this.#waiting.findIndex((waiting) => waiting.event.task_id === event.task_id);
    if (index < 0) return;
    this.#waiting.splice(index, 1);
    thread.steps.push(describedStep(event)!);
  }
}

function newThread(name: string, id?: string): Thread {
  return { id, name, steps: [], children: [], pending: {} };
}

function finish(thread: Thread, version: string): Trajectory {
  const { id, name, model, tools, children, extra } = thread;
  // The format demands a step, and a try may have been cancelled before its first.
  const steps: AtifStep[] = thread.steps.length > 0 ? thread.steps : [{ source: "system", message: "Nothing ran" }];
  return {
    schema_version: ATIF_VERSION,
    session_id: undefined,
    trajectory_id: id,
    agent: { name, version, model_name: model, tool_definitions: tools },
    notes: undefined,
    steps: steps.map((step, index) => ({ step_id: index + 1, ...step })),
    final_metrics: { ...sumMetrics(thread), total_steps: steps.length },
    extra,
    subagent_trajectories: children.length > 0 ? children.map((child) => finish(child, version)) : undefined,
  };
}

/** Sums the replies of a thread and of all below it. A total is left out unless every reply has its part of it. */
function sumMetrics(thread: Thread): Omit<FinalMetrics, "total_steps"> {
  const replies = (
    { steps, children }: Thread,
  ): AtifStep[] => [...steps.filter(({ llm_call_count }) => llm_call_count), ...children.flatMap(replies)];
  function total(key: "prompt_tokens" | "completion_tokens" | "cached_tokens" | "cost_usd"): number | undefined {
    const parts = replies(thread).map(({ metrics }) => metrics?.[key]);
    return parts.every((part) => part !== undefined) ? parts.reduce((sum, part) => sum + part, 0) : undefined;
  }
  return {
    total_prompt_tokens: total("prompt_tokens"),
    total_completion_tokens: total("completion_tokens"),
    total_cached_tokens: total("cached_tokens"),
    total_cost_usd: total("cost_usd"),
  };
}

/** What a reader could otherwise take for the whole truth. */
function listCaveats({ items, steps }: Timeline, { root, threads, details }: ThreadBuilder, chain: ChainCheck) {
  const lacksSystemText = [root, ...threads.values()].some(({ system, lastReply }) => lastReply && !system);
  return [
    root.children.length > 0 && "The totals of tokens and cost include those of the embedded trajectories.",
    lacksSystemText && "The replay lacks system text, the tool definitions and what was added to the prompt.",
    items.some(({ type }) => type === "llm_call_failed") && "What failed requests spent is not counted.",
    steps.some(({ reply }) => reply.cost_usd === undefined) && "The cost of some requests is not known.",
    hasRedactionMark(JSON.stringify([root, ...threads.values()].map(({ steps }) => steps))) && "Secrets are redacted.",
    !details.isPython && !chain.ok && "The replay's hash chain does not verify, so lines may be missing or changed.",
    chain.ok && !chain.complete && "The replay has no footer, so the run's end may be missing.",
  ].filter((caveat) => typeof caveat === "string");
}

/** Harbor's parser refuses half a surrogate pair, which a model can send. This also drops keys without a value. */
function wellFormed(trajectory: Trajectory): Trajectory {
  return tryParseExactJson(wellFormedJson(trajectory)) as Trajectory;
}
