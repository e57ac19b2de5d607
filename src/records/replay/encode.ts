import type { JsonObject } from "../../base/json.ts";
import type { EventOf, RunEvent } from "../../core/events.ts";
import { type Message, withoutReminders } from "../../core/messages.ts";
import type { RecordedRequest } from "../../core/ports/audit.ts";
import type { ToolSchema } from "../../core/ports/model.ts";
import { hostEventsOf } from "../host_events.ts";
import type { ReplayEntry } from "./format.ts";

/** Turns one stream of events into the entries of a replay file, before redaction. `decode.ts` is its reverse. */
export function entryEncoder(captureDelta: boolean): (event: RunEvent) => ReplayEntry[] {
  const hostEvents = hostEventsOf();
  const delta = deltaTracker();
  return (event) => [
    ...encodeEvent(event),
    ...captureDelta ? delta(event) : [],
    ...hostEvents(event).map((payload) => ({ kind: payload.event_type, payload })),
  ];
}

/** A whole request, in the Chat Completions format whichever API it went to. */
export function requestEntry(attempt: number, { system, messages, tools }: RecordedRequest): ReplayEntry {
  const payload = {
    attempt,
    messages: [{ role: "system", content: system }, ...messages.map(asChatMessage)],
    tools: tools.map(asChatTool),
  };
  return { kind: "llm_call_io", payload };
}

/**
 * Picks out what a request holds that no event carries. At a turn's start, that is the system text, the tools and the
 * prompt as it was sent. The history is added where the lines so far do not give it: after a resume or a compaction.
 */
export function contextTracker() {
  const startingTurns = new Set<string | undefined>();
  const knownHistories = new Set<string | undefined>();
  /** The main agent's conversation spans its turns, whereas a sub-agent's is one turn. */
  const conversationOf = ({ agent, turn_id }: RunEvent) => agent === undefined ? undefined : turn_id;
  return {
    follow(event: RunEvent): void {
      if (event.type === "turn_started") startingTurns.add(event.turn_id);
      if (event.type === "context_compressed") knownHistories.delete(conversationOf(event));
    },
    entries(request: EventOf<"llm_call_started">, read: () => RecordedRequest): ReplayEntry[] {
      if (request.purpose !== "step") return [];
      const startsTurn = startingTurns.delete(request.turn_id);
      const isKnown = knownHistories.has(conversationOf(request));
      if (isKnown && !startsTurn) return [];
      knownHistories.add(conversationOf(request));
      const { system, messages, tools } = read();
      const prompt = messages.findLast(({ role, content }) => role === "user" && withoutReminders(content));
      const payload = {
        attempt: request.attempt,
        system,
        tools: tools.map(asChatTool),
        prompt: startsTurn && prompt ? asChatMessage(prompt) : undefined,
        history: isKnown || (startsTurn && prompt === messages[0]) ? undefined : messages.map(asChatMessage),
      };
      return [{ kind: "llm_call_context", payload }];
    },
  };
}

function asChatTool({ name, description, parameters }: ToolSchema): JsonObject {
  return { type: "function", function: { name, description, parameters } };
}

function encodeEvent(event: RunEvent): ReplayEntry[] {
  const { type, seq: _seq, created_at: _time, classification: _class, ...rest } = event;
  const { session_id, turn_id: _turn, parent_turn_id: _parent, agent: _agent, candidate: _candidate, ...body } = rest;
  const plain = (more: JsonObject = {}, kind: string = type): ReplayEntry => ({ kind, payload: { ...body, ...more } });

  switch (event.type) {
    case "session_started":
    case "session_ended":
    case "session_summary_written":
      return [plain({ session_id })];
    case "turn_started":
      return [{ kind: type, payload: { has_user_message: true } }, plain({}, "user_message")];
    case "turn_completed": {
      const { error } = event;
      return [plain({
        error: error?.message ?? null,
        failure: error,
        incomplete_reason: error?.type === "max_iterations" ? error.type : error?.reason,
        finish_reason_missing: event.finish_reason_missing || undefined,
      })];
    }
    case "assistant_thought_chunk":
      return [{ kind: type, payload: { text: event.chunk } }];
    case "llm_call_completed":
      return [plain({
        status: "ok",
        model_latency_ms: event.duration_ms,
        first_token_ms: event.first_token_ms ?? null,
        error_class: null,
        error_message: null,
        finish_reason: event.finish_reason ?? null,
        finish_reason_reported: event.finish_reason !== undefined,
      })];
    case "llm_call_failed": {
      const { attempt, duration_ms, message } = event;
      const payload = { attempt, status: "error", duration_ms, error_class: "llm_error", error_message: message };
      return [{ kind: "llm_call_completed", payload: { ...payload, model_latency_ms: duration_ms } }];
    }
    case "permission_decision":
      // The host event of the same kind is written in its place.
      return [];
    case "tool_started":
      return [plain({ tool_source: event.tool.startsWith("mcp_") ? "mcp" : "builtin" })];
    case "tool_completed":
      return encodeToolResult(event);
    case "subagent_started":
      return [plain({ agent: event.name })];
    case "subagent_completed":
      return [plain({ agent: event.name, error: event.error?.message ?? null, failure: event.error })];
    case "context_compressed":
      return [plain({ type: event.method })];
    case "permission_mode_changed": {
      const [previous, current] = [event.previous === "read-only", event.current === "read-only"];
      const readOnly = { kind: "readonly_mode_changed", payload: { previous, current } };
      return previous === current ? [plain()] : [plain(), readOnly];
    }
    default:
      return [plain()];
  }
}

function encodeToolResult(event: Extract<RunEvent, { type: "tool_completed" }>): ReplayEntry[] {
  const { tool, call_id, outcome, duration_ms, content, change, changes, saved_to } = event;
  const status = outcome === "ok" ? "ok" : outcome === "error" || outcome === "invalid" ? "error" : "cancelled";
  const ending = { tool, call_id, status, outcome, duration_ms, error: outcome === "ok" ? null : content };
  const saved = { saved_to_disk: saved_to !== undefined, disk_path: saved_to ?? null };
  return [
    { kind: "tool_completed", payload: ending },
    { kind: "tool_result", payload: { ...ending, content, original_chars: content.length, ...saved, change, changes } },
  ];
}

/** Gives each request the messages that its conversation has gained since the last one. */
function deltaTracker(): (event: RunEvent) => ReplayEntry[] {
  const added = new Map<string | undefined, JsonObject[]>();
  return (event) => {
    const message = eventToMessage(event);
    const messages = added.get(event.turn_id) ?? [];
    if (message) added.set(event.turn_id, [...messages, asChatMessage(message)]);
    if (event.type === "turn_completed") added.delete(event.turn_id);
    if (event.type !== "llm_call_started" || event.purpose !== "step") return [];
    added.delete(event.turn_id);
    const payload = {
      attempt: event.attempt,
      delta_start_index: Math.max(0, event.n_messages - messages.length),
      total_messages: event.n_messages,
      added_messages: messages,
    };
    return [{ kind: "llm_call_delta", payload }];
  };
}

function eventToMessage(event: RunEvent): Message | undefined {
  if (event.type === "turn_started" || event.type === "note_added") return { role: "user", content: event.content };
  if (event.type === "tool_completed") {
    return { role: "tool", toolCallId: event.call_id, name: event.tool, content: event.content };
  }
  if (event.type !== "llm_call_completed" || event.purpose !== "step") return undefined;
  return { role: "assistant", content: event.content, toolCalls: event.tool_calls };
}

/** Only the type of an image is stored, since every later request would repeat its bytes. */
function asChatMessage(message: Message): JsonObject {
  const { role, content } = message;
  switch (message.role) {
    case "user":
      return { role, content, images: message.images?.map(({ mimeType }) => mimeType) };
    case "tool":
      return { role, tool_call_id: message.toolCallId, name: message.name, content };
    case "assistant": {
      const calls = message.toolCalls.map(({ id, name, arguments: text }) => ({
        id,
        type: "function",
        function: { name, arguments: text },
      }));
      return { role, content, tool_calls: calls.length > 0 ? calls : undefined };
    }
  }
}
