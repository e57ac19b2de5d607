import { frozenCopy, type JsonObject } from "../../base/json.ts";
import { abortable } from "../../base/time.ts";
import { type Failure, messageOf } from "../errors.ts";
import type { Extension, GovernedCall } from "../extension.ts";
import type { Verdict } from "../ports/permissions.ts";
import type { Turn } from "../turn_state.ts";
import { governedParts, toolContext } from "./execute.ts";
import { isValid, validateCall, type ValidCall } from "./validate.ts";

const MAX_REPLACEMENTS = 8;
const DEFAULT_GUARD_NAME = { code: "extension-guard", subject: "An extension" };

/** A verdict. It is about `replacement`, not the model's call, if a guard has replaced the arguments. */
export type Judgement = Verdict & { replacement?: ValidCall };

export function toGovernedCall(turn: Turn, valid: ValidCall, { harmless, replacement }: Judgement): GovernedCall {
  const { call, tool, args } = replacement ?? valid;
  const originalArgs = replacement && valid.args;
  return { id: call.id, tool, args, originalArgs, harmless, agent: turn.agent, signal: turn.signal };
}

/** Policy's verdict, tightened by the guarding extensions. Whatever fails on the way denies. */
export async function judge(turn: Turn, valid: ValidCall): Promise<Judgement> {
  const policy = turn.pipeline.policy();
  const verdict = await applyGuards(turn, valid, await decide(turn, valid));
  // The advice on a question is part of the failure, if the question ends the turn.
  if (verdict.advice && verdict.action !== "ask") {
    turn.warn(`A call was refused: ${verdict.explanation}. ${verdict.advice}`);
  }
  const { mode, loadedSources } = policy.describe();
  turn.emit({
    type: "permission_decision",
    call_id: valid.call.id,
    tool: valid.tool.name,
    outcome: verdict.action === "allow" ? "allow" : verdict.action === "ask" ? "prompt" : "deny",
    mode,
    reason: verdict.reason,
    matched_rule: verdict.rule,
    loaded_sources: loadedSources,
  });
  return verdict;
}

/** Policy's verdict alone. */
export function decide(turn: Turn, { tool, args }: ValidCall): Promise<Verdict> {
  return turn.pipeline.policy().decide(tool, args).catch((error) => ({
    action: "refuse",
    reason: "undecidable",
    explanation: `The call could not be judged: ${messageOf(error)}`,
    harmless: false,
  }));
}

async function applyGuards(turn: Turn, valid: ValidCall, decided: Judgement, replacements = 0): Promise<Judgement> {
  let verdict = decided;
  for (const extension of turn.pipeline.extensions()) {
    if (verdict.action === "deny" || verdict.action === "refuse") break;
    const { code, subject } = extension.guardName ?? DEFAULT_GUARD_NAME;
    let objection;
    try {
      const whole = toGovernedCall(turn, valid, decided);
      const answer = await extension.guardTool?.(whole);
      if (answer?.action === "replace") {
        if (replacements === MAX_REPLACEMENTS) throw new Error(`the arguments were replaced ${replacements} times`);
        const replaced = await decideReplacement(turn, valid, answer.args);
        const explanation = `${subject} changed the arguments: ${replaced.explanation}`;
        return await applyGuards(turn, valid, { ...replaced, explanation }, replacements + 1);
      }
      const parts = governedParts(whole, decided.replacement ?? valid);
      objection = answer?.action === "deny" ? answer : await guardParts(extension, parts) ?? answer;
    } catch (error) {
      turn.signal.throwIfAborted();
      objection = { action: "deny" as const, reason: messageOf(error) };
    }
    if (!objection) continue;
    const reason = objection.reason ? `${code}: ${objection.reason}` : code;
    const { harmless, replacement } = decided;
    verdict = { action: objection.action, reason, explanation: reason, harmless, replacement };
  }
  return verdict;
}

/** A guard's strongest objection to any part of a call. */
async function guardParts(
  extension: Extension,
  parts: readonly GovernedCall[],
): Promise<{ action: "deny" | "refuse" | "ask"; reason: string } | undefined> {
  let question;
  for (const part of parts) {
    const answer = await extension.guardTool?.(part);
    if (answer?.action === "replace") {
      // New arguments for a part cannot be put back into the whole, but the model can make that call by itself.
      return { action: "refuse", reason: `it changes calls to ${part.tool.name}, so call that tool instead` };
    }
    if (answer?.action === "deny") return answer;
    question ??= answer ?? undefined;
  }
  return question;
}

/** Arguments from a guard are validated and judged just as the model's are. */
async function decideReplacement(turn: Turn, { call, tool }: ValidCall, args: JsonObject): Promise<Judgement> {
  const replacement = await validateCall({ ...call, arguments: JSON.stringify(args) }, [tool, ...tool.needs ?? []]);
  if (!isValid(replacement)) throw new Error(`the arguments were replaced by unusable ones. ${replacement.problem}`);
  return { ...await decide(turn, replacement), replacement };
}

/** Asks for approval of a call whose verdict is `ask`. The verdict stays `ask` if approval is not given. */
export async function approve(turn: Turn, asked: ValidCall, verdict: Judgement): Promise<Judgement> {
  const { pipeline, signal, emit, agent } = turn;
  if (verdict.action !== "ask") return verdict;
  if (!pipeline.approval) return verdict.refuseIfUnattended ? { ...verdict, action: "refuse" } : verdict;
  const valid = verdict.replacement ?? asked;
  const { call, tool, args } = valid;
  emit({ type: "tool_confirmation_requested", call_id: call.id, tool: tool.name, args: valid.given });
  let approved = false;
  const preview = async () =>
    pipeline.redactor.scrub(await tool.preview?.(args, toolContext(turn, valid)).catch(() => undefined));
  try {
    const answer = await abortable(
      pipeline.approval.approve({
        callId: call.id,
        toolName: tool.name,
        args: frozenCopy(args),
        agent,
        explanation: verdict.explanation,
        suggestedRule: verdict.suggestedRule,
        // A guard's question has no suggested rule, and no rule can answer it.
        coveredBy: async (rules) =>
          verdict.suggestedRule !== undefined && (await pipeline.policy(rules).decide(tool, args)).action === "allow",
        preview: () => preview().then((shown) => Array.isArray(shown) ? undefined : shown),
        previewAll: async () => [await preview() ?? []].flat(),
        signal,
      }),
      signal,
    );
    approved = answer.approved === true;
    if (approved && answer.remember) await pipeline.remember(answer.remember);
  } catch (error) {
    signal.throwIfAborted();
    turn.warn(`The approval of ${tool.name} failed: ${messageOf(error)}`);
  }
  emit({ type: "tool_confirmation_resolved", call_id: call.id, tool: tool.name, approved });
  return approved ? { ...verdict, action: "allow" } : { ...verdict, explanation: "Approval was refused" };
}

/** A sub-agent's calls are labelled, wherever they are reported beside its parent's. */
export function labelWithAgent(turn: Turn, toolName: string): string {
  return turn.agent === undefined ? toolName : `[${turn.agent}] ${toolName}`;
}

/** How a verdict of `deny` or `ask` ends a turn. */
export function failureOfVerdict(turn: Turn, valid: ValidCall, verdict: Judgement): Failure {
  const { call, given } = verdict.replacement ?? valid;
  const which = { tool_name: labelWithAgent(turn, call.name), tool_call_id: call.id };
  if (verdict.action === "deny") {
    return { type: "permission_denied", message: verdict.reason, ...which, matched_rule: verdict.rule, args: given };
  }
  const message = [
    `${which.tool_name} needs approval: ${verdict.explanation.replace(/\.$/, "")}`,
    verdict.advice,
    verdict.suggestedRule && `To allow it, add this to permissions.allow: ${JSON.stringify(verdict.suggestedRule)}`,
  ].filter(Boolean).join(". ");
  return {
    type: "permission_required",
    message,
    ...which,
    args: given,
    suggested_rule: verdict.suggestedRule,
  };
}
