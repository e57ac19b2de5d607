import { frozenCopy } from "../base/json.ts";
import type { Classification, EventBody, EventOrigin, RunEvent } from "./events.ts";
import type { Redactor } from "./ports/permissions.ts";

/** Receives events as they happen. It is not waited for, and what it throws is ignored. */
export type EventListener = (event: RunEvent) => unknown;

/** How far an iterator may fall behind. Past this it loses its oldest events, which shows as a gap in `seq`. */
const MAX_QUEUED_EVENTS = 10_000;

const CLASSIFICATIONS: Partial<Record<EventBody["type"], Classification>> = {
  session_started: "lifecycle",
  session_ended: "lifecycle",
  turn_started: "lifecycle",
  turn_completed: "lifecycle",
  llm_call_started: "lifecycle",
  llm_call_retrying: "lifecycle",
  llm_call_completed: "lifecycle",
  llm_call_failed: "lifecycle",
  subagent_started: "lifecycle",
  subagent_completed: "lifecycle",
  candidate_started: "lifecycle",
  candidate_completed: "lifecycle",
  candidate_picked: "lifecycle",
  tool_requested: "tool",
  tool_started: "tool",
  tool_output_chunk: "tool",
  tool_completed: "tool",
  command_completed: "tool",
  permission_decision: "approval",
  tool_confirmation_requested: "approval",
  tool_confirmation_resolved: "approval",
  context_compressed: "audit",
  model_changed: "audit",
  permission_mode_changed: "audit",
  plugin_hook_fired: "audit",
  warning: "audit",
};

export function classify(type: EventBody["type"]): Classification {
  return CLASSIFICATIONS[type] ?? "other";
}

/** One agent's events, numbered, classified, redacted and frozen. No consumer can hold up or break the run. */
export class EventStream {
  /** The session that events are labelled with from now on. */
  sessionId: string = crypto.randomUUID();
  readonly #redactor: Redactor;
  readonly #listeners = new Set<EventListener>();
  readonly #endings = new Set<() => void>();
  #seq = 0;
  #closed = false;

  constructor(redactor: Redactor) {
    this.#redactor = redactor;
  }

  /** Another agent's event keeps its session and its origin, and is numbered anew. */
  emit(body: EventBody | RunEvent, origin?: EventOrigin): void {
    const seq = ++this.#seq;
    if (this.#listeners.size === 0) return;
    const event: RunEvent = frozenCopy({
      // A chunk was masked as part of its stream, where a secret may be split.
      ...("chunk" in body ? body : this.#redactor.scrub(body)),
      ...origin,
      seq,
      session_id: "session_id" in body ? body.session_id : this.sessionId,
      created_at: new Date().toISOString(),
      classification: classify(body.type),
    });
    for (const listener of this.#listeners) {
      try {
        const returned = listener(event);
        if (returned instanceof Promise) returned.catch(() => {});
      } catch {
        // A failing listener must not break the run.
      }
    }
  }

  subscribe(listener: EventListener): () => void {
    const subscription: EventListener = (event) => listener(event);
    this.#listeners.add(subscription);
    return () => void this.#listeners.delete(subscription);
  }

  /** The events from this call on, until the stream closes or the loop over them is left. */
  iterate(): AsyncIterableIterator<RunEvent> {
    const queue: RunEvent[] = [];
    const waiting: (() => void)[] = [];
    let ended = this.#closed;
    const unsubscribe = this.subscribe((event) => {
      if (queue.push(event) > MAX_QUEUED_EVENTS) queue.shift();
      waiting.shift()?.();
    });
    const end = () => {
      ended = true;
      unsubscribe();
      this.#endings.delete(end);
      for (const wake of waiting.splice(0)) wake();
    };
    this.#endings.add(end);
    return {
      async next() {
        while (queue.length === 0 && !ended) await new Promise<void>((wake) => waiting.push(wake));
        const value = queue.shift();
        return value ? { value } : { done: true, value };
      },
      return() {
        end();
        return Promise.resolve({ done: true, value: undefined });
      },
      [Symbol.asyncIterator]() {
        return this;
      },
    };
  }

  close(): void {
    this.#closed = true;
    for (const end of this.#endings) end();
    this.#listeners.clear();
  }
}
