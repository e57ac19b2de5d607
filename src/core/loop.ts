import { markInvisible } from "../base/invisible.ts";
import { tryParseJson } from "../base/json.ts";
import { ContextKeeper, offerable } from "./context/context_keeper.ts";
import { AgentaoError, type Failure, failureOf } from "./errors.ts";
import { type Image, type Message, reminder } from "./messages.ts";
import { CallBatch } from "./pipeline/batch.ts";
import { RepetitionWatch } from "./pipeline/repetition.ts";
import { type CheckedCall, validateCall } from "./pipeline/validate.ts";
import type { ModelReply } from "./ports/model.ts";
import { countRun, type TurnResult } from "./turn.ts";
import type { Turn } from "./turn_state.ts";

/** What starts a turn. `preamble` is text from the runtime, which goes before the user's prompt. */
export type TurnInput = { prompt: string; images?: readonly Image[]; preamble?: string };

type StopReason = { answer: string; failure?: Failure };

const MAX_CUT_OFF_REPLIES = 3;

/** Runs a turn to its end. However it ends, the result says so, and every call in the history has its result. */
export async function runTurn(turn: Turn, input: TurnInput): Promise<TurnResult> {
  const { tally, signal, emit } = turn;
  const { redactor } = turn.pipeline;
  const startedAt = performance.now();
  emit({ type: "turn_started", content: input.prompt });

  let error: Failure | undefined;
  try {
    tally.text = await converse(turn, await addTask(turn, input));
  } catch (thrown) {
    error = redactor.scrub(failureOfTurn(thrown, signal));
  }

  const status = !error ? "ok" : error.type === "interrupted" ? "cancelled" : "error";
  emit({
    type: "turn_completed",
    status,
    final_text: error ? null : tally.text,
    error,
    tool_count: countRun(tally.toolCalls),
    finish_reason_missing: tally.finishReasonMissing,
    duration_ms: Math.round(performance.now() - startedAt),
  });
  const { requests: _requests, refusals, ...counted } = tally;
  return { turnId: turn.id, status, error, ...counted, refusals: redactor.scrub(refusals), usage: turn.budget.usage };
}

/** Once the signal has aborted, the failure is the abort, by a budget or by the caller, whatever was thrown. */
export function failureOfTurn(thrown: unknown, signal: AbortSignal): Failure {
  if (!signal.aborted) return failureOf(thrown);
  return signal.reason instanceof AgentaoError ? signal.reason.failure : { type: "interrupted", message: "Cancelled" };
}

async function addTask(turn: Turn, { prompt, images, preamble }: TurnInput): Promise<Message> {
  const { conversation, signal } = turn;
  signal.throwIfAborted();
  const parts = [preamble];
  for (const extension of turn.extensions) {
    const added = await extension.beforeTurn?.({ prompt, history: conversation.messages, signal });
    if (added) parts.push(reminder(added));
  }
  const content = markInvisible(turn.pipeline.redactor.mask([...parts, prompt].filter(Boolean).join("\n")));
  const task: Message = { role: "user", content, ...(images?.length ? { images } : {}) };
  conversation.append(task);
  return task;
}

/** Lets the model work until it comes to an ending that no extension objects to. */
async function converse(turn: Turn, task: Message): Promise<string> {
  const context = new ContextKeeper(turn, task);
  let lastIteration = turn.maxIterations;
  while (true) {
    const ending = await work(turn, context, lastIteration);
    const objection = await firstObjection(turn, ending);
    if (objection === undefined) {
      if (ending.failure) throw new AgentaoError(ending.failure);
      return ending.answer;
    }
    addNote(turn, objection);
    if (ending.failure) lastIteration = turn.tally.iterations + turn.maxIterations;
  }
}

/** Asks the model and runs its calls, until it answers or gets nowhere. */
async function work(turn: Turn, context: ContextKeeper, lastIteration: number): Promise<StopReason> {
  const { tally } = turn;
  const watch = new RepetitionWatch(turn.pipeline.changes);
  const failed = (failure: Failure): StopReason => ({ answer: tally.text, failure });
  let cutOffReplies = 0;

  while (tally.iterations < lastIteration) {
    tally.iterations++;
    for (const extension of turn.extensions) addNote(turn, extension.takeNote?.());
    const reply = await nonEmptyReply(turn, context);
    const cutOff = reply.finishReason === "length";
    const calls = await addReply(turn, reply);
    if (calls.length === 0) return cutOff ? failed(truncationFailure(turn)) : { answer: tally.text };

    const batch = new CallBatch(turn, calls, watch);
    cutOffReplies = cutOff ? cutOffReplies + 1 : 0;
    if (cutOff) {
      batch.skip("your reply was cut off at the output limit. Send the call again, in smaller parts if it is long");
      if (cutOffReplies === MAX_CUT_OFF_REPLIES) return failed(truncationFailure(turn));
      continue;
    }
    const stuck = watch.diagnose(calls);
    if (stuck) {
      batch.skip("you are repeating yourself");
      return failed({ type: "doom_loop", reason: "doom_loop", message: stuck });
    }
    const answer = await batch.run();
    if (answer !== undefined) return { answer };
  }
  return failed({ type: "max_iterations", message: `The model had not finished after request ${turn.maxIterations}` });
}

function truncationFailure({ model }: Turn): Failure {
  const advice = model.advice?.outputLimit ?? "Raise that limit";
  const message = `The model's reply was cut off at its output limit. ${advice}`;
  return { type: "length_truncated", reason: "length_truncated", message };
}

async function nonEmptyReply(turn: Turn, context: ContextKeeper): Promise<ModelReply> {
  const isEmpty = ({ message, finishReason }: ModelReply) =>
    !message.content.trim() && message.toolCalls.length === 0 && finishReason !== "length";
  const first = await context.nextReply();
  if (!isEmpty(first)) return first;
  addNote(turn, "Your reply was empty. Go on with the task, or give your final answer.");
  const second = await context.nextReply();
  if (!isEmpty(second)) return second;
  throw new AgentaoError({
    type: "empty_response",
    reason: second.reasoning ? "reasoning_only" : "no_output",
    message: `The model twice gave ${second.reasoning ? "reasoning but no answer" : "an empty reply"}`,
  });
}

/** Puts a reply into the history, before any of its calls runs. */
async function addReply(turn: Turn, { message, finishReason }: ModelReply): Promise<CheckedCall[]> {
  const { redactor } = turn.pipeline;
  const tools = turn.tools();
  const offered = offerable(tools, turn.pipeline, turn.model.model);
  const calls = await Promise.all(message.toolCalls.map((call) => validateCall(call, tools, offered)));
  const content = redactor.mask(message.content);
  if (content.trim()) turn.tally.text = content;
  if (finishReason === "content_filter") turn.warn("The server's content filter cut a reply short");
  const toolCalls = calls.map(({ call }) => ({ ...call, arguments: maskedArguments(turn, call.arguments) }));
  if (content.trim() || toolCalls.length > 0) turn.conversation.append({ ...message, content, toolCalls });
  return calls;
}

/** Masking a number would leave invalid JSON in the history, and a server would then refuse every later request. */
function maskedArguments(turn: Turn, text: string): string {
  const masked = turn.pipeline.redactor.mask(text);
  return masked === text || tryParseJson(masked) !== undefined ? masked : "{}";
}

async function firstObjection(turn: Turn, ending: StopReason): Promise<string | undefined> {
  for (const extension of turn.extensions) {
    const objection = await extension.beforeEnding?.({ ...ending, signal: turn.signal });
    turn.signal.throwIfAborted();
    if (objection) return objection;
  }
}

function addNote(turn: Turn, note: string | undefined): void {
  if (!note) return;
  const content = markInvisible(turn.pipeline.redactor.mask(note));
  turn.conversation.append({ role: "user", content: reminder(content) });
  turn.emit({ type: "note_added", content });
}
