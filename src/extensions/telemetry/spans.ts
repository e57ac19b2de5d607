import { oneLine } from "../../base/text.ts";
import { callKey, type EventOf, type RunEvent } from "../../core/events.ts";
import * as otel from "../../libs/opentelemetry.ts";
import {
  contentAttributes,
  decisionAttributes,
  type ModelEndpoint,
  replyAttributes,
  requestAttributes,
} from "./attributes.ts";

export type SpanOptions = { parent: otel.Context; capturesContent: boolean; model(): ModelEndpoint };

/** A call gets its span when it starts, so that the time it waited for other calls or for a person is not its own. */
type OpenCall = { attributes: otel.Attributes; task: unknown; started?: { span: otel.Span; timeMs: number } };

/** A model can call a tool by any name, but no real tool has a longer name than this. */
const MAX_NAME_CHARS = 64;

/** Turns one agent's events into one trace a session. Parents are always named, so no global context is involved. */
export class Spans {
  readonly #tracer: otel.Tracer;
  readonly #options: SpanOptions;
  readonly #turns = new Map<string | undefined, otel.Span>();
  /** Open model requests by turn id. A turn has one at a time. */
  readonly #requests = new Map<string | undefined, otel.Span>();
  readonly #calls = new Map<string, OpenCall>();
  /** Sub-agents that were asked for and have not begun their turn, with the span of the call that asked. */
  readonly #delegations = new Map<string, { name: string; task: string; parentSpan?: otel.Span }>();
  readonly #tries = new Map<number | undefined, otel.Span>();
  #session: otel.Span | undefined;
  /** How the session's latest turn failed. */
  #failure: string | undefined;

  constructor(tracer: otel.Tracer, options: SpanOptions) {
    this.#tracer = tracer;
    this.#options = options;
  }

  record(event: RunEvent): void {
    switch (event.type) {
      case "session_started":
        this.#session = this.#start("agentao session", undefined, eventTimeMs(event), {
          "gen_ai.conversation.id": event.session_id,
          "agentao.permission.mode": event.mode,
          "agentao.session.resumed": event.resumed,
        });
        return;
      case "session_ended":
        this.#failure = event.error?.type ?? this.#failure;
        return this.endAll();
      case "candidate_started":
        return this.#tryStarted(event);
      case "candidate_completed":
        return this.#tryCompleted(event);
      case "candidate_picked":
        this.#failure = undefined;
        return void this.#session?.setAttribute("agentao.candidate.winner", event.candidate!);
      case "turn_started":
        return this.#turnStarted(event);
      case "turn_completed":
        return this.#turnCompleted(event);
      case "llm_call_started":
      case "llm_call_retrying":
      case "llm_call_completed":
      case "llm_call_failed":
        return this.#request(event);
      case "tool_requested":
        this.#calls.set(callKey(event), { attributes: this.#content(event), task: event.args.task });
        return;
      case "permission_decision":
        return this.#addCallAttributes(event, decisionAttributes(event));
      case "tool_confirmation_resolved":
        return this.#addCallAttributes(event, { "agentao.permission.approved": event.approved });
      case "tool_started":
        return this.#toolStarted(event);
      case "tool_completed":
        return this.#toolCompleted(event);
      case "subagent_started":
        return this.#delegated(event);
      case "subagent_completed":
        return void this.#delegations.delete(event.task_id);
      case "command_completed":
        return this.#commandCompleted(event);
      case "context_compressed":
        this.#enclosingSpan(event)?.addEvent("agentao.compaction", {
          "agentao.compaction.method": event.method,
          "agentao.compaction.tokens_before": event.pre_est_tokens,
          "agentao.compaction.tokens_after": event.post_est_tokens,
        }, eventTimeMs(event));
    }
  }

  /** Ends the session's span, and whatever else is still open, since only ended spans are sent. */
  endAll(): void {
    const calls = this.#calls.values().map(({ started }) => started?.span);
    for (const span of [...calls, ...this.#requests.values(), ...this.#turns.values(), ...this.#tries.values()]) {
      if (span) this.#end(span, Date.now(), "interrupted");
    }
    if (this.#session) this.#end(this.#session, Date.now(), this.#failure);
    for (const open of [this.#turns, this.#requests, this.#calls, this.#delegations, this.#tries]) open.clear();
    this.#session = this.#failure = undefined;
  }

  #tryStarted(event: EventOf<"candidate_started">): void {
    const attributes = { "agentao.candidate.number": event.candidate, "gen_ai.request.model": event.model };
    this.#tries.set(event.candidate, this.#start("agentao candidate", this.#session, eventTimeMs(event), attributes));
  }

  /** The usage has names of our own, or a back end would add it to that of the requests. */
  #tryCompleted(event: EventOf<"candidate_completed">): void {
    const { status, error, usage, changed_lines } = event;
    const span = this.#tries.get(event.candidate)?.setAttributes({
      "agentao.candidate.status": status,
      "agentao.candidate.tokens": usage?.total_tokens,
      "agentao.candidate.cost_usd": usage?.cost_usd,
      "agentao.candidate.changed_lines": changed_lines,
    });
    this.#tries.delete(event.candidate);
    if (span) this.#end(span, eventTimeMs(event), status === "error" ? error?.type : undefined, error?.message);
  }

  #turnStarted(event: EventOf<"turn_started">): void {
    const name = event.agent ?? "agentao";
    const parent = this.#takeDelegatingSpan(event) ?? this.#turns.get(event.parent_turn_id) ?? this.#outerSpan(event);
    const span = this.#start(`invoke_agent ${name}`, parent, eventTimeMs(event), {
      "gen_ai.operation.name": "invoke_agent",
      "gen_ai.agent.name": name,
      "gen_ai.conversation.id": event.session_id,
      "agentao.turn.id": event.turn_id,
      ...this.#content(event),
    });
    this.#turns.set(event.turn_id, span);
  }

  #turnCompleted(event: EventOf<"turn_completed">): void {
    const span = this.#turns.get(event.turn_id);
    this.#turns.delete(event.turn_id);
    if (event.agent === undefined) this.#failure = event.error?.type;
    span?.setAttributes({ "agentao.turn.tool_calls": event.tool_count, ...this.#content(event) });
    if (span) this.#end(span, eventTimeMs(event), event.error?.type, event.error?.message);
  }

  #request(event: EventOf<`llm_call_${"started" | "retrying" | "completed" | "failed"}`>): void {
    const time = eventTimeMs(event);
    if (event.type === "llm_call_started") {
      const attributes = requestAttributes(event, this.#options.model());
      const parent = this.#enclosingSpan(event);
      const span = this.#start(`chat ${event.model}`, parent, time, attributes, otel.SpanKind.CLIENT);
      return void this.#requests.set(event.turn_id, span);
    }
    const span = this.#requests.get(event.turn_id);
    if (!span) return;
    if (event.type === "llm_call_retrying") {
      return void span.addEvent("agentao.retry", { "agentao.retry.delay_ms": event.delay_ms }, time);
    }
    this.#requests.delete(event.turn_id);
    if (event.type === "llm_call_failed") return this.#end(span, time, "llm_error", event.message);
    this.#end(span.setAttributes({ ...replyAttributes(event), ...this.#content(event) }), time);
  }

  #addCallAttributes(event: RunEvent & { call_id: string }, attributes: otel.Attributes): void {
    Object.assign(this.#calls.get(callKey(event))?.attributes ?? {}, attributes);
  }

  #toolStarted(event: EventOf<"tool_started" | "tool_completed">): void {
    const call = this.#calls.get(callKey(event));
    if (!call || call.started) return;
    const name = oneLine(event.tool, MAX_NAME_CHARS);
    const span = this.#start(`execute_tool ${name}`, this.#enclosingSpan(event), eventTimeMs(event), {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": name,
      "gen_ai.tool.call.id": event.call_id,
      "gen_ai.tool.type": "function",
      ...call.attributes,
    });
    call.started = { span, timeMs: eventTimeMs(event) };
  }

  #toolCompleted(event: EventOf<"tool_completed">): void {
    // A call that never ran gets a span without length.
    this.#toolStarted(event);
    const started = this.#calls.get(callKey(event))?.started;
    this.#calls.delete(callKey(event));
    if (!started) return;
    const { outcome } = event;
    started.span.setAttributes({ "agentao.tool.outcome": outcome, ...this.#content(event) });
    const errorType = outcome === "ok" ? undefined : outcome === "error" ? "tool_error" : outcome;
    // Results are reported in the order of the calls, which may be long after a quick one ended.
    this.#end(started.span, started.timeMs + event.duration_ms, errorType);
  }

  /** Events do not say which call started a sub-agent, but both name its task. */
  #delegated({ task_id, name, task }: EventOf<"subagent_started">): void {
    const call = this.#calls.values().find((call) => call.started && call.task === task);
    if (call) call.task = undefined;
    this.#delegations.set(task_id, { name, task, parentSpan: call?.started?.span });
  }

  #takeDelegatingSpan({ agent, content }: EventOf<"turn_started">): otel.Span | undefined {
    for (const [id, { name, task, parentSpan }] of this.#delegations) {
      if (name !== agent || !content.includes(task)) continue;
      this.#delegations.delete(id);
      return parentSpan;
    }
  }

  #commandCompleted(event: EventOf<"command_completed">): void {
    const { stage, exit_code, duration_ms } = event;
    const failure = exit_code === 0 ? undefined : `${stage}_failed`;
    const attributes = { "process.exit.code": exit_code ?? undefined, ...this.#content(event) };
    const span = this.#start(`agentao ${stage}`, this.#outerSpan(event), eventTimeMs(event) - duration_ms, attributes);
    this.#end(span, eventTimeMs(event), failure);
  }

  #enclosingSpan(event: RunEvent): otel.Span | undefined {
    return this.#turns.get(event.turn_id) ?? this.#outerSpan(event);
  }

  /** The span of the event's try, or else the session's. */
  #outerSpan(event: RunEvent): otel.Span | undefined {
    return this.#tries.get(event.candidate) ?? this.#session;
  }

  #content(event: RunEvent): otel.Attributes {
    return this.#options.capturesContent ? contentAttributes(event) : {};
  }

  #start(
    name: string,
    parent: otel.Span | undefined,
    timeMs: number,
    attributes: otel.Attributes,
    kind = otel.SpanKind.INTERNAL,
  ): otel.Span {
    const context = parent ? otel.trace.setSpan(otel.ROOT_CONTEXT, parent) : this.#options.parent;
    return this.#tracer.startSpan(name, { kind, attributes, startTime: new Date(timeMs) }, context);
  }

  /** An error's message may quote a command or a prompt, so it counts as content. */
  #end(span: otel.Span, timeMs: number, errorType?: string, message?: string): void {
    if (errorType) {
      span.setAttribute("error.type", errorType);
      span.setStatus({ code: otel.SpanStatusCode.ERROR, message: this.#options.capturesContent ? message : undefined });
    }
    span.end(new Date(timeMs));
  }
}

function eventTimeMs(event: RunEvent): number {
  return Date.parse(event.created_at);
}
