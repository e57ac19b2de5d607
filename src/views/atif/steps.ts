// Turns single parts of a timeline into steps. `trajectory.ts` puts them in order.
import { isJsonObject, tryParseExactJson, withPlainNumbers } from "../../base/json.ts";
import { parseCallArguments } from "../../core/call_arguments.ts";
import type { EventOf, RunEvent } from "../../core/events.ts";
import { reminder, type ToolCall } from "../../core/messages.ts";
import type { RecordedMessage } from "../../records/replay/request_details.ts";
import { describeEvent, type Step, type TimelineCall } from "../report/timeline.ts";
import type { AtifStep, Metrics, ObservationResult } from "./format.ts";

/** A line without a time, as in a script of replies, reads as the epoch. */
export function timestampOf({ created_at }: RunEvent): string | undefined {
  return Date.parse(created_at) === 0 ? undefined : created_at;
}

/** A reply with its calls. The results are in the order of the calls, and there is one for each. */
export function replyStep({ reply, thought, calls }: Step): AtifStep {
  const { tool_calls: asked, duration_ms, first_token_ms, finish_reason, response_model } = reply;
  return {
    timestamp: timestampOf(reply),
    source: "agent",
    model_name: reply.model || undefined,
    message: reply.content,
    reasoning_content: thought,
    ...asked.length > 0 && {
      tool_calls: asked.map(toolCall),
      observation: { results: asked.map((call, index) => callResult(call, calls[index])) },
    },
    metrics: metricsOf(reply),
    llm_call_count: 1,
    extra: { finish_reason, response_model, duration_ms, first_token_ms },
  };
}

function toolCall({ id, name, arguments: text }: ToolCall): NonNullable<AtifStep["tool_calls"]>[number] {
  const extra = isJsonObject(tryParseExactJson(text)) ? undefined : { raw_arguments: text };
  return { tool_call_id: id, function_name: name, arguments: parseCallArguments(text) ?? {}, extra };
}

function callResult(
  call: ToolCall,
  { result, decision, approved, args }: Partial<TimelineCall> = {},
): ObservationResult {
  const isRewritten =
    JSON.stringify(args) !== JSON.stringify(withPlainNumbers(parseCallArguments(call.arguments) ?? {}));
  const permission = decision && { outcome: decision.outcome, reason: decision.reason, rule: decision.matched_rule };
  return {
    source_call_id: call.id,
    content: result?.content,
    extra: {
      outcome: result?.outcome ?? "unknown",
      duration_ms: result?.duration_ms,
      permission: permission && { ...permission, approved },
      final_arguments: isRewritten ? args : undefined,
    },
  };
}

/** No request has no input, so a count of zero means that the replay has none. */
function metricsOf(reply: EventOf<"llm_call_completed">): Metrics | undefined {
  const { prompt_tokens, completion_tokens, cached_tokens, cost_usd, cache_write_tokens } = reply;
  if (prompt_tokens + completion_tokens === 0) return undefined;
  const extra = cache_write_tokens ? { cache_creation_input_tokens: cache_write_tokens } : undefined;
  return { prompt_tokens, completion_tokens, cached_tokens, cost_usd, extra };
}

/** The format has no role for a runtime that speaks in the user's place. */
export function noteStep(event: EventOf<"note_added">): AtifStep {
  const extra = { event: event.type, sent_as: "user" };
  return { timestamp: timestampOf(event), source: "system", message: reminder(event.content), extra };
}

/** Something that happened around the conversation, and is no message in it. */
export function eventStep(event: RunEvent, message: string, result?: ObservationResult): AtifStep {
  return {
    timestamp: timestampOf(event),
    source: "system",
    message,
    observation: result && { results: [result] },
    extra: { event: event.type, seen_by_model: false },
  };
}

/** An event as a report describes it. Undefined for one that reports leave out. */
export function describedStep(event: RunEvent): AtifStep | undefined {
  const { title, body } = describeEvent(event) ?? {};
  return title === undefined ? undefined : eventStep(event, title, body ? { content: body } : undefined);
}

/** A whole context. By the format's convention, it stands for all earlier steps if the boundary is `replace`. */
export function contextObservation(messages: readonly RecordedMessage[]): AtifStep["observation"] {
  return { results: messages.map(({ content, ...extra }) => ({ content, extra })) };
}
