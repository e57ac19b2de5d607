import type { ToolCall } from "../core/messages.ts";
import type { ModelReply, ModelRequest } from "../core/ports/model.ts";
import type { ModelApi, ReplyDraft } from "./apis/api.ts";
import type { Dialect } from "./dialect.ts";
import { AttemptFailure } from "./failure.ts";
import { readReply } from "./stream.ts";
import { recoverCallsFromText } from "./text_calls.ts";
import { splitThinking, thinkingRouter } from "./think_tags.ts";
import type { Watchdog } from "./watchdog.ts";

/** What earlier replies have shown about a model. `startsThinking`: its replies start inside a `<think>` block. */
export type LearnedTraits = { startsThinking?: boolean };

/** Reads a successful response to its end, showing it to the observer on the way. */
export async function receiveReply(
  response: Response,
  { observer, tools }: ModelRequest,
  { api, dialect, watchdog, learned }: { api: ModelApi; dialect: Dialect; watchdog: Watchdog; learned: LearnedTraits },
): Promise<ModelReply> {
  const draft: ReplyDraft = { text: "", thought: "", callFragments: 0, calls: [], closed: false };
  const reader = api.reader(draft, dialect);
  const router = thinkingRouter(observer, learned.startsThinking ?? false);
  let text = "";
  let thought = "";
  await readReply(response, { draft, reader, watchdog }, () => {
    if (draft.text || draft.thought || draft.callFragments) watchdog.progressed();
    if (draft.thought) observer.thought(draft.thought);
    if (draft.text) router.push(draft.text);
    text += draft.text;
    thought += draft.thought;
    draft.text = draft.thought = "";
    draft.callFragments = 0;
  }).catch((error) => {
    if (error instanceof AttemptFailure) error.afterOutput = text !== "" || thought !== "";
    throw error;
  });
  if (!draft.finishReason && !api.finishReasonIsOptional) {
    throw new AttemptFailure("broken", "The model server's reply ended before it was complete");
  }

  const split = splitThinking(text, thought);
  learned.startsThinking = split.unopened;
  const finishReason = /^(length|max_(output_)?tokens|model_length|model_context_window_exceeded)$/i
      .test(draft.finishReason ?? "")
    ? "length"
    : draft.finishReason;
  const textCalls = draft.calls.length === 0 && finishReason !== "length"
    ? recoverCallsFromText(split.answer, tools.map(({ name }) => name))
    : undefined;
  const content = (textCalls?.text ?? split.answer).toWellFormed();
  const toolCalls = withDistinctIds(textCalls?.calls ?? draft.calls.filter((call) => call.name || call.arguments));
  router.end(content);

  // Only a tool loop needs the reasoning back; after an answer it would just fill the window.
  const providerData = toolCalls.length > 0 ? reader.providerData(thought) : undefined;
  return {
    message: { role: "assistant", content, toolCalls, ...(providerData && { providerData }) },
    ...(split.thought && { reasoning: split.thought.toWellFormed() }),
    ...(finishReason && { finishReason }),
    ...(draft.usage && { usage: draft.usage }),
  };
}

function withDistinctIds(calls: readonly ToolCall[]): ToolCall[] {
  const taken = new Set([""]);
  return calls.map((call) => {
    const id = taken.has(call.id) ? crypto.randomUUID() : call.id;
    taken.add(id);
    return { ...call, id, arguments: call.arguments.toWellFormed() };
  });
}
