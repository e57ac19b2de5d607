import type { ToolCall } from "../core/messages.ts";
import type { ModelReply, ModelRequest } from "../core/ports/model.ts";
import type { Dialect } from "./dialect.ts";
import { AttemptFailure } from "./failure.ts";
import { readReply } from "./stream.ts";
import { callsInText } from "./text_calls.ts";
import { partThinking, thinkingRouter } from "./think_tags.ts";
import type { Watchdog } from "./watchdog.ts";
import type { Draft, WireFormat } from "./wire.ts";

/** What one reply teaches about the next. */
export type Habits = { startsThinking?: boolean };

/** Reads a successful response to its end, showing it to the observer on the way. */
export async function receiveReply(
  response: Response,
  { observer, tools }: ModelRequest,
  { format, dialect, watchdog, habits }: { format: WireFormat; dialect: Dialect; watchdog: Watchdog; habits: Habits },
): Promise<ModelReply> {
  const draft: Draft = { text: "", thought: "", callPieces: 0, calls: [], closed: false };
  const reader = format.reader(draft, dialect);
  const router = thinkingRouter(observer, habits.startsThinking ?? false);
  let text = "";
  let thought = "";
  await readReply(response, { draft, reader, watchdog }, () => {
    if (draft.text || draft.thought || draft.callPieces) watchdog.progressed();
    if (draft.thought) observer.thought(draft.thought);
    if (draft.text) router.push(draft.text);
    text += draft.text;
    thought += draft.thought;
    draft.text = draft.thought = "";
    draft.callPieces = 0;
  }).catch((error) => {
    if (error instanceof AttemptFailure) error.afterOutput = text !== "" || thought !== "";
    throw error;
  });
  if (!draft.finishReason && !format.finishIsOptional) {
    throw new AttemptFailure("broken", "The model server's reply ended before it was complete");
  }

  const parted = partThinking(text, thought);
  habits.startsThinking = parted.unopened;
  const finishReason = /^(length|max_(output_)?tokens|model_length|model_context_window_exceeded)$/i
      .test(draft.finishReason ?? "")
    ? "length"
    : draft.finishReason;
  const recovered = draft.calls.length === 0 && finishReason !== "length"
    ? callsInText(parted.answer, tools.map(({ name }) => name))
    : undefined;
  const content = (recovered?.text ?? parted.answer).toWellFormed();
  const toolCalls = withDistinctIds(recovered?.calls ?? draft.calls.filter((call) => call.name || call.arguments));
  router.end(content);

  // Only a tool loop needs the reasoning back; after an answer it would just fill the window.
  const providerData = toolCalls.length > 0 ? reader.providerData(thought) : undefined;
  return {
    message: { role: "assistant", content, toolCalls, ...(providerData && { providerData }) },
    ...(parted.thought && { reasoning: parted.thought.toWellFormed() }),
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
