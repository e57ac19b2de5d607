import { headAndTail } from "../base/text.ts";
import { abortable } from "../base/time.ts";
import { requireListPrices } from "./budget.ts";
import { parseCallArguments } from "./call_arguments.ts";
import { estimateTokens, messageTokens } from "./context/tokens.ts";
import { messageOf } from "./errors.ts";
import type { ToolCall } from "./messages.ts";
import type { ModelReply, ModelRequest, ReplyObserver, TokenUsage } from "./ports/model.ts";
import type { Redactor } from "./ports/permissions.ts";
import type { Turn } from "./turn_state.ts";

export type Prompt = Pick<ModelRequest, "system" | "messages" | "tools" | "purpose"> & { estimatedTokens: number };

/** Of a reply that failed, this much is kept to report. One that never ends would otherwise fill the result. */
const MAX_PARTIAL_CHARS = 100_000;

/**
 * Makes one request: checks the budget, streams the reply as masked events, and counts what it cost. `check` may throw
 * to reject the reply, and the request then counts as failed.
 */
export async function askModel(
  turn: Turn,
  { estimatedTokens, ...prompt }: Prompt,
  check?: (reply: ModelReply) => Promise<void>,
): Promise<ModelReply> {
  const { model, signal, emit, agent } = turn;
  signal.throwIfAborted();
  turn.budget.requireTokens();
  if (turn.budget.needsListPrices) await requireListPrices(model);

  const call = { attempt: ++turn.tally.requests, purpose: prompt.purpose, model: model.model };
  const startedAt = performance.now();
  const elapsedMs = (until = performance.now()) => Math.round(until - startedAt);
  const { observer, end, streamedTokens } = replyStream(turn, call.attempt, prompt.purpose === "step");
  emit({ type: "llm_call_started", ...call, n_messages: prompt.messages.length, tool_count: prompt.tools.length });
  turn.recordRequest(prompt);

  const estimate = (completionTokens: number) => ({ promptTokens: estimatedTokens, completionTokens, cachedTokens: 0 });
  let reply: ModelReply | undefined;
  try {
    reply = await abortable(model.complete({ ...prompt, agent, signal, observer }), signal);
    await check?.(reply);
  } catch (error) {
    // Output is paid for even if nothing comes of it.
    if (reply?.usage || streamedTokens() > 0) await spend(turn, reply?.usage ?? estimate(streamedTokens()), reply);
    if (turn.tally.text.length > MAX_PARTIAL_CHARS) turn.tally.text = headAndTail(turn.tally.text, MAX_PARTIAL_CHARS);
    emit({ type: "llm_call_failed", attempt: call.attempt, duration_ms: elapsedMs(), message: messageOf(error) });
    throw error;
  }
  const { firstTokenAt } = end();

  const usage: TokenUsage = reply.usage ??
    estimate(messageTokens(reply.message) + estimateTokens(reply.reasoning ?? ""));
  const costUsd = await spend(turn, usage, reply);
  turn.tally.finishReasonMissing ||= reply.finishReason === undefined;
  turn.tally.fallbackModel = reply.fallbackModel ?? turn.tally.fallbackModel;
  emit({
    type: "llm_call_completed",
    ...call,
    model: reply.fallbackModel ?? call.model,
    response_model: reply.responseModel,
    duration_ms: elapsedMs(),
    first_token_ms: firstTokenAt && elapsedMs(firstTokenAt),
    finish_reason: reply.finishReason,
    prompt_tokens: usage.promptTokens,
    completion_tokens: usage.completionTokens,
    cached_tokens: usage.cachedTokens,
    cache_write_tokens: usage.cacheWriteTokens || undefined,
    cost_usd: costUsd,
    content: reply.message.content,
    tool_calls: reply.message.toolCalls.map((call) => withScrubbedArguments(call, turn.pipeline.redactor)),
  });
  return reply;
}

/** Counts a request at the prices of the model that answered, and gives its cost. */
async function spend({ model, budget }: Turn, usage: TokenUsage, reply?: ModelReply): Promise<number | undefined> {
  const pricesOf = (name: string | undefined) => name ? model.listPrices?.(name, usage.promptTokens) : undefined;
  const costUsd = budget.price(
    usage,
    await pricesOf(reply?.responseModel) ?? await pricesOf(reply?.fallbackModel ?? model.model),
  );
  budget.spend({ ...usage, costUsd, estimated: reply?.usage === undefined });
  return costUsd;
}

/** The event stream masks the values of secret-named keys, but cannot see the keys inside a call's JSON text. */
function withScrubbedArguments({ id, name, arguments: text }: ToolCall, redactor: Redactor): ToolCall {
  const args = parseCallArguments(text);
  const scrubbed = redactor.scrub(args);
  return { id, name, arguments: scrubbed === args ? text : JSON.stringify(scrubbed) };
}

/** Turns a reply's pieces into events. A summary for compaction is not part of the conversation, so it is not shown. */
function replyStream(turn: Turn, attempt: number, shown: boolean) {
  const newMaskers = () => ({ text: turn.pipeline.redactor.stream(), thought: turn.pipeline.redactor.stream() });
  let maskers = newMaskers();
  let said = "";
  let streamedChars = 0;
  let firstTokenAt: number | undefined;

  function show(type: "assistant_text_chunk" | "assistant_thought_chunk", chunk: string): void {
    if (!chunk) return;
    firstTokenAt ??= performance.now();
    streamedChars += chunk.length;
    if (!shown) return;
    // Kept as it comes, so that a turn cut short can still report what the model had said.
    if (type === "assistant_text_chunk") turn.tally.text = said += chunk;
    turn.emit({ type, chunk });
  }

  const observer: ReplyObserver = {
    text: (chunk) => show("assistant_text_chunk", maskers.text.push(chunk)),
    thought: (chunk) => show("assistant_thought_chunk", maskers.thought.push(chunk)),
    retry({ reason, delayMs }) {
      maskers = newMaskers();
      said = "";
      turn.emit({ type: "llm_call_retrying", attempt, reason, delay_ms: Math.round(delayMs) });
    },
    warn: (message) => turn.warn(message),
  };

  function end() {
    show("assistant_thought_chunk", maskers.thought.flush());
    show("assistant_text_chunk", maskers.text.flush());
    return { firstTokenAt };
  }
  return { observer, end, streamedTokens: () => Math.ceil(streamedChars / 4) };
}
