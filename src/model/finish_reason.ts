import { oneLine } from "../base/text.ts";
import type { ModelApi, ReplyDraft } from "./apis/api.ts";
import { AttemptFailure } from "./failure.ts";

const COMPLETE = /^(stop|stop_sequence|end|end_turn|eos|eos_token|completed?|tool_calls?|tool_use|function_call)$/i;
const CUT_OFF = /^(length|max_(output_)?tokens|model_length|model_context_window_exceeded)$/i;
/** Asking again would be stopped in the same way. */
const FILTERED = /content_filter|refusal|sensitive|safety|recitation|prohibited|blocklist|spii|guardrail/i;
/** The server broke the reply off, for a cause that passes. */
const ABORTED = /error|fail|cancel|abort|insufficient_system_resource|timeout|deadline|pause_turn/i;
const MAX_REASON_CHARS = 60;

/**
 * The finish reason of a reply that may be used, with `length` for every vendor's word for one that was cut off. Any
 * other ending is a failure, an unknown one too: its text may stop in mid-sentence, and would pass for the answer.
 */
export function acceptedFinishReason(
  { finishReason, finishDetail = "" }: ReplyDraft,
  api: ModelApi,
): string | undefined {
  if (!finishReason) {
    if (api.finishReasonIsOptional) return undefined;
    throw new AttemptFailure("broken", "The model server's reply ended before it was complete");
  }
  if (COMPLETE.test(finishReason)) return finishReason;
  if (CUT_OFF.test(finishReason)) return "length";

  const reason = `finish reason "${oneLine(finishReason, MAX_REASON_CHARS)}"`;
  const detail = { message: finishDetail, matchText: "" };
  if (FILTERED.test(finishReason)) {
    throw new AttemptFailure(
      "refused",
      `The model or its content filter stopped the reply, with the ${reason}`,
      detail,
    );
  }
  // A malformed call is a matter of chance, so it gets as many attempts as an outage.
  if (ABORTED.test(finishReason) || /malformed/i.test(finishReason)) {
    throw new AttemptFailure("busy", `The model server gave up on its reply, with the ${reason}`, detail);
  }
  throw new AttemptFailure("garbled", `The model's reply may be incomplete, since it has the ${reason}`, detail);
}
