import { asObject, isJsonObject, type Json, type JsonObject, tryParseJson } from "../../base/json.ts";

/** A hook's reply, normalised from all the forms that are accepted. Each reason may be empty. */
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
  /** Text for the model. */
  additionalContext?: string;
  /** Output that is not JSON. */
  plain?: string;
  /** `systemMessage`, for the user. */
  notice?: string;
};

/** Reads a hook's output. It throws on an unknown decision, so that a mistyped "deny" cannot allow a call. */
export function parseReply(output: string): HookReply {
  const text = output.trim();
  if (text === "") return {};
  const reply = tryParseJson(text);
  if (!isJsonObject(reply)) return { plain: text };
  const fields = { ...reply, ...asObject(reply.hookSpecificOutput) };
  const reason = fieldText(fields.permissionDecisionReason) ?? fieldText(fields.reason) ?? "";
  const decisions = [fields.permissionDecision, fields.decision].flatMap((it) => fieldText(it)?.toLowerCase() ?? []);
  const unknown = decisions.find((decision) => !["allow", "approve", "ask", "block", "deny"].includes(decision));
  if (unknown) throw new Error(`its decision ${JSON.stringify(unknown)} is not allow, ask, deny or block`);
  const input = fields.updatedInput ?? undefined;
  if (input !== undefined && !isJsonObject(input)) throw new Error("its updatedInput is not an object");
  return {
    block: decisions.includes("block") || decisions.includes("deny") ? reason : undefined,
    ask: decisions.includes("ask") ? reason : undefined,
    input,
    error: fieldText(fields.blockingError),
    halt: fields.continue === false || fields.preventContinuation === true
      ? fieldText(fields.stopReason) ?? ""
      : undefined,
    additionalContext: fieldText(fields.additionalContext),
    notice: fields.suppressOutput === true ? undefined : fieldText(fields.systemMessage),
  };
}

function fieldText(value: Json | undefined): string | undefined {
  if (value === undefined || value === null || value === false) return undefined;
  if (Array.isArray(value)) return value.map(fieldText).filter(Boolean).join("\n") || undefined;
  return (isJsonObject(value) ? JSON.stringify(value) : String(value)).trim() || undefined;
}
