import { isJsonObject, type JsonObject } from "../../base/json.ts";
import type { Failure } from "../../core/errors.ts";
import type { EventBody, RunEvent } from "../../core/events.ts";
import { PERMISSION_MODES, type Rule } from "../../core/ports/permissions.ts";
import * as z from "../../libs/zod.ts";
import * as strict from "./shared.ts";

export type Shape = Record<string, z.ZodMiniType>;

const publishedForms = new Map<z.ZodMiniType, z.ZodMiniType>();

/** For a field whose reader accepts more than we write: the published schemas show the exact form instead. */
function publishedAs<T>(exact: z.ZodMiniType<T>, reader: z.ZodMiniType<T>): z.ZodMiniType<T> {
  publishedForms.set(reader, exact);
  return reader;
}

// Older files lack fields, and any file may have been edited, so a field that does not fit reads as empty.
const text = z.catch(z.string(), "");
const count = z.catch(z.number(), 0);
const flag = z.catch(z.boolean(), false);
export const maybe = <T>(schema: z.ZodMiniType<T>) => z.catch(z.optional(schema), undefined);
const oneOf = <const T extends string>(fallback: T, ...others: T[]) => z.catch(z.enum([fallback, ...others]), fallback);

const mode = oneOf("workspace-write", ...PERMISSION_MODES);
const purpose = oneOf("step", "summary");
const call = { call_id: text, tool: text };
const args = publishedAs(strict.jsonObject, z.catch(z.custom<JsonObject>(isJsonObject), {}));
const matchedRule = publishedAs(z.optional(strict.rule), maybe(z.custom<Rule>(isJsonObject)));
const failure = publishedAs(
  z.optional(strict.failure),
  maybe(z.custom<Failure>((value) => isJsonObject(value) && typeof value.message === "string")),
);

const fileChange = z.object({
  path: text,
  before: z.nullable(z.string()),
  after: text,
  line: maybe(z.number()),
  movedFrom: maybe(z.string()),
  isDeleted: maybe(z.literal(true)),
});

/** A call in a reply. A script may leave out the id, and give the arguments as an object. */
export const recordedCallSchema = z.object({
  id: z._default(z.string(), ""),
  name: z.string(),
  arguments: z.pipe(
    z.optional(z.union([z.string(), z.record(z.string(), z.unknown())])),
    z.transform((value) => typeof value === "string" ? value : JSON.stringify(value ?? {})),
  ),
});

const toolCalls = publishedAs(
  z.array(z.object({ id: strict.text, name: strict.text, arguments: strict.text })),
  z.catch(z.array(recordedCallSchema), []),
);

type EventType = EventBody["type"];
type Fields<Type> = Omit<Extract<EventBody, { type: Type }>, "type">;

/** The fields of each type of event. Replays are read with this table, and the published schemas are made from it. */
export const EVENT_SCHEMAS: { [Type in EventType]: z.ZodMiniType<Fields<Type>> } = {
  session_started: z.object({ cwd: text, model: text, mode, resumed: flag }),
  session_ended: z.object({ error: failure }),
  turn_started: z.object({ content: text }),
  turn_completed: z.object({
    status: oneOf("error", "ok", "cancelled"),
    final_text: z.catch(z.nullable(z.string()), null),
    error: failure,
    tool_count: count,
    finish_reason_missing: flag,
    duration_ms: count,
  }),
  note_added: z.object({ content: text }),
  llm_call_started: z.object({ attempt: count, purpose, model: text, n_messages: count, tool_count: count }),
  llm_call_retrying: z.object({ attempt: count, reason: text, delay_ms: count }),
  llm_call_completed: z.object({
    attempt: count,
    purpose,
    model: text,
    response_model: maybe(z.string()),
    duration_ms: count,
    first_token_ms: maybe(z.number()),
    finish_reason: maybe(z.string()),
    prompt_tokens: count,
    completion_tokens: count,
    cached_tokens: count,
    cache_write_tokens: maybe(z.number()),
    cost_usd: maybe(z.number()),
    content: text,
    tool_calls: toolCalls,
  }),
  llm_call_failed: z.object({ attempt: count, duration_ms: count, message: text }),
  assistant_text_chunk: z.object({ chunk: text }),
  assistant_thought_chunk: z.object({ chunk: text }),
  tool_requested: z.object({ ...call, args }),
  permission_decision: z.object({
    ...call,
    outcome: oneOf("deny", "allow", "prompt"),
    mode,
    reason: text,
    matched_rule: matchedRule,
    loaded_sources: z.catch(z.array(z.string()), []),
  }),
  tool_confirmation_requested: z.object({ ...call, args }),
  tool_confirmation_resolved: z.object({ ...call, approved: flag }),
  tool_started: z.object({ ...call, args }),
  tool_output_chunk: z.object({ ...call, chunk: text }),
  tool_completed: z.object({
    ...call,
    outcome: oneOf("error", "ok", "denied", "invalid", "skipped", "cancelled"),
    duration_ms: count,
    content: text,
    change: maybe(fileChange),
    changes: maybe(z.array(fileChange)),
    saved_to: maybe(z.string()),
  }),
  ask_user_requested: z.object({
    question: text,
    header: maybe(z.string()),
    options: maybe(z.array(z.string())),
    multiple: maybe(z.boolean()),
    allow_custom: maybe(z.boolean()),
  }),
  ask_user_answered: z.object({ question: text, answer: text }),
  todos_updated: z.object({
    todos: z.catch(z.array(z.object({ content: text, status: oneOf("pending", "in_progress", "completed") })), []),
  }),
  subagent_started: z.object({ task_id: text, name: text, task: text, max_turns: count, background: flag }),
  subagent_completed: z.object({
    task_id: text,
    name: text,
    state: oneOf("failed", "completed", "cancelled"),
    turns: count,
    tool_calls: count,
    tokens: count,
    duration_ms: count,
    error: failure,
  }),
  context_compressed: z.object({
    method: oneOf("summary", "trim"),
    reason: oneOf("threshold", "overflow", "manual"),
    pre_msgs: count,
    post_msgs: count,
    pre_est_tokens: count,
    post_est_tokens: count,
    duration_ms: count,
  }),
  session_summary_written: z.object({
    summary_id: text,
    tokens_before: count,
    messages_summarized: count,
    summary_size: count,
  }),
  skill_activated: z.object({ skill: text }),
  skill_deactivated: z.object({ skill: text }),
  memory_write: z.object({ scope: text, key: text }),
  memory_delete: z.object({ key: text, deleted_count: count }),
  memory_cleared: z.object({ memories_cleared: count, session_summaries_cleared: count }),
  model_changed: z.object({ old_model: text, new_model: text, base_url_changed: flag, cause: text }),
  permission_mode_changed: z.object({ previous: mode, current: mode }),
  plugin_hook_fired: z.object({ hook_name: text, plugin: text, outcome: text, detail: maybe(z.string()) }),
  command_completed: z.object({
    stage: oneOf("verify", "setup", "user"),
    command: text,
    exit_code: z.catch(z.nullable(z.number()), null),
    duration_ms: count,
    output: text,
  }),
  candidate_started: z.object({ model: text, count, resumed: flag }),
  candidate_completed: z.object({
    model: text,
    status: oneOf("error", "ok", "cancelled"),
    error: failure,
    usage: maybe(strict.usage),
    duration_ms: count,
    changed_lines: maybe(z.number()),
  }),
  candidate_picked: z.object({}),
  warning: z.object({ message: text }),
};

export const EVENT_TYPES = Object.keys(EVENT_SCHEMAS) as EventType[];

/** The fields that one type of event adds to the common ones, in their published form. */
export function publishedFields(type: EventType): Shape {
  const fields = Object.entries((EVENT_SCHEMAS[type] as z.ZodMiniObject<Shape>).shape);
  return Object.fromEntries(fields.map(([name, reader]) => [name, publishedForms.get(reader) ?? reader]));
}

const commonFields = strict.exactly<Omit<RunEvent, "type">>()(z.object({
  seq: strict.count,
  session_id: strict.text,
  created_at: strict.time,
  classification: z.enum(["lifecycle", "tool", "approval", "audit", "other"]).check(z.meta({ id: "classification" })),
  turn_id: z.optional(strict.text),
  agent: z.optional(strict.text),
  parent_turn_id: z.optional(strict.text),
  candidate: z.optional(strict.count),
}));

/** The published schema of each type of event, with the fields that all events share. */
export function publishedEventSchemas() {
  return EVENT_TYPES.map((type) =>
    z.object({ type: z.literal(type), ...publishedFields(type), ...commonFields.shape })
  );
}
