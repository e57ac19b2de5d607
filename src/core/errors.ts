import type { JsonObject } from "../base/json.ts";
import type { Rule } from "./ports/permissions.ts";

/** Every way in which a turn or a run can end without an answer. */
export type FailureType =
  | "invalid_spec"
  | "runtime_error"
  | "empty_response"
  | "length_truncated"
  | "doom_loop"
  | "sandbox_unavailable"
  | "setup_failed"
  | "baseline_failed"
  | "playback_diverged"
  | "permission_required"
  | "permission_denied"
  | "interaction_required"
  | "max_iterations"
  | "budget_exceeded"
  | "verification_failed"
  | "incomplete_patch"
  | "gave_up"
  | "invalid_output"
  | "interrupted";

/** Why there is no answer. This is the envelope's `error`, hence the spelling of its keys. */
export type Failure = {
  type: FailureType;
  message: string;
  tool_name?: string;
  tool_call_id?: string;
  matched_rule?: Rule;
  reason?: string;
  question?: string;
  args?: JsonObject;
  /** A rule for `permissions.allow` that would let the call run. */
  suggested_rule?: Rule;
};

/** An error with a typed cause. Thrown from a tool or an extension, or used as an abort reason, it ends the turn. */
export class AgentaoError extends Error {
  /** The class's name, which survives minifying. */
  override readonly name: string = "AgentaoError";
  /** The value to branch on. */
  readonly code: FailureType;
  /** The cause in full. */
  readonly failure: Failure;

  /** Wraps a failure. */
  constructor(failure: Failure, options?: ErrorOptions) {
    super(failure.message, options);
    this.code = failure.type;
    this.failure = failure;
  }
}

/** A spec, option or configuration file that cannot be used. The message names the place and the fix. */
export function invalidInput(message: string, options?: ErrorOptions): AgentaoError {
  return new AgentaoError({ type: "invalid_spec", message }, options);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function failureOf(error: unknown): Failure {
  return error instanceof AgentaoError ? error.failure : { type: "runtime_error", message: messageOf(error) };
}
