import { oneLine } from "../base/text.ts";
import { callKey, type RunEvent } from "../core/events.ts";
import type { PermissionMode, Rule } from "../core/ports/permissions.ts";

/** Policy has judged a call. There is one for each call, before it starts. */
export type PermissionDecisionEvent = {
  event_type: "permission_decision";
  session_id: string;
  turn_id: string | null;
  tool_call_id: string | null;
  tool_name: string;
  decision_id: string;
  outcome: "allow" | "deny" | "prompt";
  mode: PermissionMode;
  matched_rule: Rule | null;
  reason: string | null;
  loaded_sources: string[];
  decided_at: string;
};

/** A call has started or ended. One that was refused ends as `failed`, with the outcome `cancelled`. */
export type ToolLifecycleEvent = {
  event_type: "tool_lifecycle";
  session_id: string;
  turn_id: string | null;
  tool_call_id: string;
  tool_name: string;
  phase: "started" | "completed" | "failed";
  started_at: string;
  completed_at: string | null;
  outcome: "ok" | "error" | "cancelled" | null;
  summary: string | null;
  error_type: string | null;
};

/** A sub-agent has started or ended. */
export type SubagentLifecycleEvent = {
  event_type: "subagent_lifecycle";
  session_id: string;
  parent_session_id: string | null;
  /** The id of a background task. */
  parent_task_id: string | null;
  /** Always null, since a sub-agent works in its parent's session. */
  child_session_id: string | null;
  child_task_id: string;
  phase: "spawned" | "completed" | "failed" | "cancelled";
  task_summary: string | null;
  started_at: string;
  completed_at: string | null;
  error_type: string | null;
};

/** The small, stable events for hosts. They never hold a call's arguments or its output. */
export type HostEvent = PermissionDecisionEvent | ToolLifecycleEvent | SubagentLifecycleEvent;

const MAX_TEXT_CHARS = 240;

const ENDINGS = {
  ok: { outcome: "ok", words: "succeeded", errorType: null },
  error: { outcome: "error", words: "failed", errorType: "tool_error" },
  invalid: { outcome: "error", words: "was not a valid call", errorType: "invalid_call" },
  denied: { outcome: "cancelled", words: "was denied", errorType: null },
  skipped: { outcome: "cancelled", words: "was skipped", errorType: null },
  cancelled: { outcome: "cancelled", words: "was cancelled", errorType: null },
} as const;

/** Derives the host events from one stream. Give it every event in order: an ending repeats facts from its start. */
export function hostEventsOf(): (event: RunEvent) => HostEvent[] {
  const runningCalls = new Map<string, ToolLifecycleEvent>();
  const runningTasks = new Map<string, SubagentLifecycleEvent>();

  return (event) => {
    switch (event.type) {
      case "permission_decision":
        return [{
          event_type: "permission_decision",
          ...callFields(event),
          decision_id: `${event.turn_id ?? event.session_id}:${event.seq}`,
          outcome: event.outcome,
          mode: event.mode,
          matched_rule: event.matched_rule ?? null,
          reason: oneLine(event.reason, MAX_TEXT_CHARS),
          loaded_sources: event.loaded_sources,
          decided_at: event.created_at,
        }];
      case "tool_started": {
        const started = callStarted(event);
        runningCalls.set(callKey(event), started);
        return [started];
      }
      case "tool_completed": {
        const { outcome, words, errorType } = ENDINGS[event.outcome];
        return [{
          ...take(runningCalls, callKey(event)) ?? callStarted(event),
          phase: outcome === "ok" ? "completed" : "failed",
          completed_at: event.created_at,
          outcome,
          summary: oneLine(`${event.tool} ${words}`, MAX_TEXT_CHARS),
          error_type: errorType,
        }];
      }
      case "subagent_started": {
        const spawned = {
          ...taskSpawned(event),
          parent_task_id: event.background ? event.task_id : null,
          task_summary: oneLine(event.task, MAX_TEXT_CHARS),
        };
        runningTasks.set(event.task_id, spawned);
        return [spawned];
      }
      case "subagent_completed":
        return [{
          ...take(runningTasks, event.task_id) ?? taskSpawned(event),
          phase: event.state,
          completed_at: event.created_at,
          error_type: event.state === "failed" && event.error
            ? `incomplete:${event.error.reason ?? event.error.type}`
            : null,
        }];
      default:
        return [];
    }
  };
}

type CallEvent = RunEvent & { call_id: string; tool: string };

function callFields({ session_id, turn_id, call_id, tool }: CallEvent) {
  return { session_id, turn_id: turn_id ?? null, tool_call_id: call_id, tool_name: tool };
}

function callStarted(event: CallEvent): ToolLifecycleEvent {
  return {
    event_type: "tool_lifecycle",
    ...callFields(event),
    phase: "started",
    started_at: event.created_at,
    completed_at: null,
    outcome: null,
    summary: null,
    error_type: null,
  };
}

function taskSpawned(event: RunEvent & { task_id: string }): SubagentLifecycleEvent {
  return {
    event_type: "subagent_lifecycle",
    session_id: event.session_id,
    parent_session_id: event.session_id,
    parent_task_id: null,
    child_session_id: null,
    child_task_id: event.task_id,
    phase: "spawned",
    task_summary: null,
    started_at: event.created_at,
    completed_at: null,
    error_type: null,
  };
}

function take<T>(entries: Map<string, T>, key: string): T | undefined {
  const value = entries.get(key);
  entries.delete(key);
  return value;
}
