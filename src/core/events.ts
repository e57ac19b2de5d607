import type { JsonObject } from "../base/json.ts";
import type { Failure } from "./errors.ts";
import type { PermissionMode, Rule } from "./ports/permissions.ts";
import type { FileChange, Question } from "./tool.ts";

/** One entry of the model's task list. */
export type Todo = { content: string; status: "pending" | "in_progress" | "completed" };

/** How a call ended. `denied`, `invalid` and `skipped` calls never ran. */
export type ToolOutcome = "ok" | "error" | "denied" | "invalid" | "skipped" | "cancelled";

/** How a turn ended. */
export type TurnStatus = "ok" | "error" | "cancelled";

/** What was spent, as results and events spell it. */
export type ReportedUsage = {
  prompt_tokens: number;
  completion_tokens: number;
  total_tokens: number;
  cached_tokens: number;
  cost_usd?: number;
  estimated?: true;
};

/** How one try of a run with `candidates` ended. It is `cancelled` if another won, or the run was interrupted. */
export type CandidateResult = {
  model: string;
  status: "ok" | "error" | "cancelled";
  error?: Failure;
  usage?: ReportedUsage;
  duration_ms: number;
  /** Added and removed lines. Only with `pick: smallest`, and for a try that passed. */
  changed_lines?: number;
};

/** What happened. Events are printed and stored as they are, hence the spelling of their keys. */
export type EventBody =
  | { type: "session_started"; cwd: string; model: string; mode: PermissionMode; resumed: boolean }
  /** `error` is how the work as a whole failed, which may be outside any turn. */
  | { type: "session_ended"; error?: Failure }
  | { type: "turn_started"; content: string }
  | {
    type: "turn_completed";
    status: TurnStatus;
    final_text: string | null;
    error?: Failure;
    tool_count: number;
    finish_reason_missing: boolean;
    duration_ms: number;
  }
  /** A note of ours to the model in the middle of a turn, such as a failed check's output. */
  | { type: "note_added"; content: string }
  | {
    type: "llm_call_started";
    attempt: number;
    purpose: "step" | "summary";
    model: string;
    n_messages: number;
    tool_count: number;
  }
  /** The chunks since `llm_call_started` are void. */
  | { type: "llm_call_retrying"; attempt: number; reason: string; delay_ms: number }
  | {
    type: "llm_call_completed";
    attempt: number;
    purpose: "step" | "summary";
    model: string;
    /** The server's name for the model that answered. */
    response_model?: string;
    duration_ms: number;
    first_token_ms?: number;
    finish_reason?: string;
    prompt_tokens: number;
    completion_tokens: number;
    cached_tokens: number;
    cache_write_tokens?: number;
    /** Absent if the model's price is not known. */
    cost_usd?: number;
    content: string;
    tool_calls: { id: string; name: string; arguments: string }[];
  }
  | { type: "llm_call_failed"; attempt: number; duration_ms: number; message: string }
  | { type: "assistant_text_chunk"; chunk: string }
  | { type: "assistant_thought_chunk"; chunk: string }
  /** The first event of a call. Each call then has exactly one `tool_completed`. */
  | { type: "tool_requested"; call_id: string; tool: string; args: JsonObject }
  | {
    type: "permission_decision";
    call_id: string;
    tool: string;
    outcome: "allow" | "deny" | "prompt";
    mode: PermissionMode;
    reason: string;
    matched_rule?: Rule;
    loaded_sources: string[];
  }
  | { type: "tool_confirmation_requested"; call_id: string; tool: string; args: JsonObject }
  | { type: "tool_confirmation_resolved"; call_id: string; tool: string; approved: boolean }
  | { type: "tool_started"; call_id: string; tool: string; args: JsonObject }
  | { type: "tool_output_chunk"; call_id: string; tool: string; chunk: string }
  | {
    type: "tool_completed";
    call_id: string;
    tool: string;
    outcome: ToolOutcome;
    duration_ms: number;
    /** What the model was told. */
    content: string;
    change?: FileChange;
    /** In place of `change`, for a call that changed several files, or moved or deleted one. */
    changes?: FileChange[];
    /** Where the whole of a long result is. */
    saved_to?: string;
  }
  | ({ type: "ask_user_requested" } & Question)
  | { type: "ask_user_answered"; question: string; answer: string }
  | { type: "todos_updated"; todos: Todo[] }
  | { type: "subagent_started"; task_id: string; name: string; task: string; max_turns: number; background: boolean }
  | {
    type: "subagent_completed";
    task_id: string;
    name: string;
    state: "completed" | "failed" | "cancelled";
    turns: number;
    tool_calls: number;
    tokens: number;
    duration_ms: number;
    error?: Failure;
  }
  | {
    type: "context_compressed";
    method: "trim" | "summary";
    reason: "threshold" | "overflow" | "manual";
    pre_msgs: number;
    post_msgs: number;
    pre_est_tokens: number;
    post_est_tokens: number;
    duration_ms: number;
  }
  | {
    type: "session_summary_written";
    summary_id: string;
    tokens_before: number;
    messages_summarized: number;
    summary_size: number;
  }
  | { type: "skill_activated"; skill: string }
  | { type: "skill_deactivated"; skill: string }
  | { type: "memory_write"; scope: string; key: string }
  | { type: "memory_delete"; key: string; deleted_count: number }
  | { type: "memory_cleared"; memories_cleared: number; session_summaries_cleared: number }
  | { type: "model_changed"; old_model: string; new_model: string; base_url_changed: boolean; cause: string }
  | { type: "permission_mode_changed"; previous: PermissionMode; current: PermissionMode }
  | { type: "plugin_hook_fired"; hook_name: string; plugin: string; outcome: string; detail?: string }
  /** One of the operator's own commands has run. */
  | {
    type: "command_completed";
    stage: "setup" | "verify" | "user";
    command: string;
    exit_code: number | null;
    duration_ms: number;
    output: string;
  }
  /** `count` is the most tries that the run may make. */
  | { type: "candidate_started"; model: string; count: number; resumed: boolean }
  | ({ type: "candidate_completed" } & CandidateResult)
  /** This try's change is the run's result. */
  | { type: "candidate_picked" }
  | { type: "warning"; message: string };

/** The broad kind of an event. */
export type Classification = "lifecycle" | "tool" | "approval" | "audit" | "other";

/** Where an event comes from. */
export type EventOrigin = {
  turn_id?: string;
  /** In a sub-agent: its name, and the turn that started it. */
  agent?: string;
  parent_turn_id?: string;
  /** In a run with `candidates`: the try, counted from 1. */
  candidate?: number;
};

/** An event of the one stream that feeds the terminal, `jsonl`, ACP, replays and hosts. It is already redacted. */
export type RunEvent = EventBody & EventOrigin & {
  /** Counts from 1 within an agent. */
  seq: number;
  session_id: string;
  /** RFC 3339, in UTC. */
  created_at: string;
  classification: Classification;
};

/** The events of one type. */
export type EventOf<Type extends RunEvent["type"]> = Extract<RunEvent, { type: Type }>;

/** Publishes an event. */
export type Emit = (event: EventBody) => void;

/** Tells apart the calls that are under way. Sub-agents that run side by side may be given the same call ids. */
export function callKey(call: { turn_id?: string; call_id: string }): string {
  return `${call.turn_id} ${call.call_id}`;
}
