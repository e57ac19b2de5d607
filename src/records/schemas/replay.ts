import * as z from "../../libs/zod.ts";
import { GENESIS } from "../replay/chain.ts";
import { EVENT_TYPES, publishedFields, type Shape } from "./events.ts";
import { permissionDecision, subagentLifecycle, toolLifecycle } from "./host_events.ts";
import { count, described, digest, failure, jsonObject, text, time } from "./shared.ts";

const flag = z.boolean();
const counts = z.record(text, count);
const captureFlags = z.record(text, flag);
const ending = { error: z.nullable(text), failure: z.optional(failure) };
const { content, change, changes, saved_to: _savedTo, ...call } = publishedFields("tool_completed");
const callEnding = { ...call, status: z.enum(["ok", "error", "cancelled"]), error: z.nullable(text) };

/** The line kinds whose payload differs from the fields of the event with the same name. */
const OWN_PAYLOADS: Record<string, Shape> = {
  replay_header: {
    schema_version: text,
    session_id: text,
    instance_id: text,
    created_at: time,
    capture_flags: captureFlags,
    signed: flag,
    agentao_version: z.optional(text),
  },
  replay_footer: {
    closed_at: time,
    event_count: count,
    redaction_hits: counts,
    dropped_field_hits: counts,
    truncated_field_hits: counts,
    capture_flags: captureFlags,
  },
  turn_started: { has_user_message: flag },
  user_message: publishedFields("turn_started"),
  turn_completed: { ...publishedFields("turn_completed"), ...ending, finish_reason_missing: z.optional(flag) },
  assistant_thought_chunk: { text },
  llm_call_delta: {
    attempt: count,
    delta_start_index: count,
    total_messages: count,
    added_messages: z.array(jsonObject),
  },
  llm_call_context: {
    attempt: count,
    system: text,
    tools: z.array(jsonObject),
    prompt: described(z.optional(jsonObject), "In a turn's first request: its prompt, as it was sent."),
    history: described(z.optional(z.array(jsonObject)), "After a resume or a compaction: all the request's messages."),
  },
  llm_call_io: { attempt: count, messages: z.array(jsonObject), tools: z.array(jsonObject) },
  // A request that failed has none of a reply's fields.
  llm_call_completed: {
    ...z.partial(z.object(publishedFields("llm_call_completed"))).shape,
    attempt: count,
    status: z.enum(["ok", "error"]),
    duration_ms: count,
    first_token_ms: z.nullish(z.number()),
    finish_reason: z.nullish(text),
    error_message: z.nullable(text),
  },
  tool_completed: callEnding,
  tool_result: {
    ...callEnding,
    ...{ content, change, changes } as Shape,
    content_hash: digest,
    original_chars: count,
    saved_to_disk: flag,
    disk_path: z.nullable(text),
  },
  subagent_completed: { ...publishedFields("subagent_completed"), ...ending },
  readonly_mode_changed: { previous: flag, current: flag },
  permission_decision: permissionDecision.shape,
  tool_lifecycle: toolLifecycle.shape,
  subagent_lifecycle: subagentLifecycle.shape,
};

const payloads = {
  ...Object.fromEntries(
    EVENT_TYPES.filter((type) => type !== "llm_call_failed").map((type) => [type, publishedFields(type)]),
  ),
  ...OWN_PAYLOADS,
};

const everyLine = z.looseObject({
  event_id: text,
  session_id: text,
  instance_id: text,
  seq: described(count, "The line's number."),
  ts: time,
  turn_id: z.nullable(text),
  parent_turn_id: z.nullable(text),
  agent: described(z.optional(text), "In a sub-agent: its name."),
  candidate: described(z.optional(count), "In a run with candidates: the try."),
  event_seq: described(z.optional(count), "The seq of the event that the line stands for."),
  prev_hash: z.union([z.literal(GENESIS), digest]),
  hash: described(digest, "SHA-256 of the line's text without this member and chain_hmac."),
  chain_hmac: described(z.optional(digest), "HMAC-SHA256 of hash, with AGENTAO_AUDIT_KEY."),
}).check(z.meta({ id: "line" }));

const [first, ...others] = Object.entries(payloads).map(([kind, payload]) =>
  z.looseObject({ kind: z.literal(kind), payload: z.looseObject(payload) })
);

/** A line of a replay file. Payloads may have more members, such as notes on what was redacted or shortened. */
export const replaySchema = z.intersection(everyLine, z.discriminatedUnion("kind", [first!, ...others]));
