import type { JsonObject } from "../base/json.ts";
import type { Failure } from "./errors.ts";
import type { ToolOutcome, TurnStatus } from "./events.ts";
import type { TokenUsage } from "./ports/model.ts";

/** Tokens spent, and their price if it is known. */
export type Usage = TokenUsage & {
  /** The server reported no usage for some request, so we counted it ourselves. */
  estimated: boolean;
};

/** A call that was not allowed to run. This is an entry of the envelope's `refusals`. */
export type Refusal = { tool_name: string; args: JsonObject; reason: string };

/** How a turn went. */
export type TurnResult = {
  turnId: string;
  status: TurnStatus;
  /** With status `ok`, the answer. Otherwise the last thing that the model said, which is not an answer. */
  text: string;
  /** Present unless the status is `ok`. */
  error?: Failure;
  /** Requests of the loop, without retries and summaries. */
  iterations: number;
  /** The agent's own calls, in order. */
  toolCalls: { name: string; outcome: ToolOutcome }[];
  /** The calls that were refused, including those of sub-agents. */
  refusals: Refusal[];
  /** What the turn spent, including sub-agents and summaries. */
  usage: Usage;
  finishReasonMissing: boolean;
  /** The fallback model that last answered in place of the configured one. */
  fallbackModel?: string;
};

/** Whether a call with this outcome ran, even if it failed. */
export function hasRun(outcome: ToolOutcome): boolean {
  return outcome === "ok" || outcome === "error";
}

/** The calls that ran, failed ones included. */
export function countRun(toolCalls: TurnResult["toolCalls"]): number {
  return toolCalls.filter(({ outcome }) => hasRun(outcome)).length;
}
