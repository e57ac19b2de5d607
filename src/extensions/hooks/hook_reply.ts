import { isJsonObject, type Json, type JsonObject, tryParseJson } from "../../base/json.ts";

/** What a hook had to say, in whichever of the accepted ways it said it. Each reason may be empty. */
export type HookReply = {
  /** Exit 2, `decision: "block"` or `permissionDecision: "deny"`. */
  block?: string;
  ask?: string;
  /** `updatedInput`: what the call's `tool_input` should be instead. */
  input?: JsonObject;
  /** `blockingError`. */
  error?: string;
  /** `continue: false` or `preventContinuation: true`. */
  halt?: string;
  /** `additionalContext`, for the model. */
  context?: string;
  /** Output that is not JSON. */
  plain?: string;
  /** `systemMessage`, for the user. */
  notice?: string;
};

/** Reads a hook's output. It throws on output that looks like a decision and is none that we can follow. */
export function parseReply(output: string): HookReply {
  const text = output.trim();
  if (text === "") return {};
  const reply = tryParseJson(text);
  if (!isJsonObject(reply)) return { plain: text };
  const fields = { ...reply, ...isJsonObject(reply.hookSpecificOutput) ? reply.hookSpecificOutput : {} };
  const reason = textOf(fields.permissionDecisionReason) ?? textOf(fields.reason) ?? "";
  const decisions = [fields.permissionDecision, fields.decision].flatMap((it) => textOf(it)?.toLowerCase() ?? []);
  const unknown = decisions.find((decision) => !["allow", "approve", "ask", "block", "deny"].includes(decision));
  if (unknown) throw new Error(`its decision ${JSON.stringify(unknown)} is not allow, ask, deny or block`);
  const input = fields.updatedInput ?? undefined;
  if (input !== undefined && !isJsonObject(input)) throw new Error("its updatedInput is not an object");
  return {
    block: decisions.includes("block") || decisions.includes("deny") ? reason : undefined,
    ask: decisions.includes("ask") ? reason : undefined,
    input,
    error: textOf(fields.blockingError),
    halt: fields.continue === false || fields.preventContinuation === true
      ? textOf(fields.stopReason) ?? ""
      : undefined,
    context: textOf(fields.additionalContext),
    notice: fields.suppressOutput === true ? undefined : textOf(fields.systemMessage),
  };
}

function textOf(value: Json | undefined): string | undefined {
  if (value === undefined || value === null || value === false) return undefined;
  if (Array.isArray(value)) return value.map(textOf).filter(Boolean).join("\n") || undefined;
  return (isJsonObject(value) ? JSON.stringify(value) : String(value)).trim() || undefined;
}
