import { type Json, tryParseExactJson } from "../base/json.ts";
import type { Failure, FailureType } from "../core/errors.ts";
import type { CandidateResult, ReportedUsage } from "../core/events.ts";
import type { KeptProcess } from "../core/ports/capabilities.ts";
import type { Enforcement } from "../core/ports/permissions.ts";
import { countRun, type Refusal, type TurnResult, type Usage } from "../core/turn.ts";

/** A file that a run changed. The path is relative to the working directory. */
export type Change = { path: string; kind: "added" | "modified" | "deleted" };

/** One `verify` command of the last attempt. The exit code is null if a signal or the time limit ended it. */
export type Verification = { command: string; exit_code: number | null; duration_ms: number };

/** Says that the base, with the patch and `setup`, passes the `verify` commands. */
export type Proof = {
  /** The commit that was checked out when the session began. Absent outside git. */
  base?: string;
  patch_sha256: string;
  /** How the commands ended before the model's work, if `verify.before` had them run. */
  before?: "failed" | "passed";
};

/** The result of a run. `docs/results.md` describes each key. */
export type Envelope = {
  status: "ok" | "error";
  session_id: string;
  turn_id?: string;
  cwd: string;
  model: string;
  /** Null unless the run succeeded. */
  final_text: string | null;
  partial_text?: string;
  output?: Json;
  error?: Failure;
  replay_path?: string;
  usage?: ReportedUsage;
  tool_calls?: number;
  finish_reason_missing: boolean;
  warnings: string[];
  fallback_model?: string;
  changes: Change[];
  verification?: Verification[];
  proof?: Proof;
  /** Identifies the `changes.patch` of a result folder, and the commit that it applies to. */
  patch?: { sha256: string; base?: string };
  /** Added and removed lines. Only with `candidates.pick: smallest`. */
  changed_lines?: number;
  /** The tries that started, in order. */
  candidates?: CandidateResult[];
  /** With `keep_processes`: what still ran when the run ended. */
  kept_processes?: KeptProcess[];
  refusals: Refusal[];
  enforcement?: Enforcement;
  duration_ms: number;
  audit_head?: string;
};

/** What is known of a run when it ends. */
export type RunFacts =
  & Partial<Pick<Envelope, "session_id" | "model" | "output" | "error" | "replay_path" | "warnings" | "changes">>
  & Pick<Envelope, "cwd" | "verification" | "proof" | "changed_lines" | "enforcement" | "duration_ms" | "audit_head">
  & Pick<Envelope, "kept_processes">
  & {
    turn?: TurnResult;
    /** The answer of a run that had no need to ask the model. */
    answer?: string;
  };

const EXIT_CODES: Readonly<Record<FailureType, number>> = {
  runtime_error: 1,
  empty_response: 1,
  length_truncated: 1,
  doom_loop: 1,
  sandbox_unavailable: 1,
  setup_failed: 1,
  baseline_failed: 1,
  playback_diverged: 1,
  invalid_spec: 2,
  permission_required: 3,
  permission_denied: 3,
  interaction_required: 3,
  max_iterations: 4,
  budget_exceeded: 4,
  verification_failed: 5,
  incomplete_patch: 5,
  gave_up: 5,
  invalid_output: 5,
  interrupted: 130,
};

/** The process's exit code for a run that ended with this error, or without one. */
export function exitCodeOf(error: Failure | undefined): number {
  return error ? EXIT_CODES[error.type] : 0;
}

export function reportUsage(usage: Usage): ReportedUsage {
  return {
    prompt_tokens: usage.promptTokens,
    completion_tokens: usage.completionTokens,
    total_tokens: usage.promptTokens + usage.completionTokens,
    cached_tokens: usage.cachedTokens,
    cost_usd: usage.costUsd,
    estimated: usage.estimated || undefined,
  };
}

/** An envelope with some keys replaced. With an error, it loses all that only a success may have. */
export function revised(envelope: Envelope, changes: Partial<Envelope>): Envelope {
  const failed = changes.error && { status: "error", final_text: null, output: undefined, proof: undefined };
  return tryParseExactJson(JSON.stringify({ ...envelope, ...changes, ...failed })) as Envelope;
}

/** Keys come in a fixed order, and one without a value is left out. */
export function envelopeOf({ turn, ...facts }: RunFacts): Envelope {
  const error = turn?.error ?? facts.error;
  const envelope: Envelope = {
    status: error ? "error" : "ok",
    session_id: facts.session_id ?? "",
    turn_id: turn?.turnId,
    cwd: facts.cwd,
    model: facts.model ?? "",
    final_text: error ? null : turn?.text ?? facts.answer ?? null,
    partial_text: error && turn?.text ? turn.text : undefined,
    output: error ? undefined : facts.output,
    error,
    replay_path: facts.replay_path,
    usage: turn && reportUsage(turn.usage),
    tool_calls: turn ? countRun(turn.toolCalls) : facts.session_id ? 0 : undefined,
    finish_reason_missing: turn?.finishReasonMissing ?? false,
    warnings: facts.warnings ?? [],
    fallback_model: turn?.fallbackModel,
    changes: facts.changes ?? [],
    verification: facts.verification,
    proof: error ? undefined : facts.proof,
    changed_lines: facts.changed_lines,
    kept_processes: facts.kept_processes,
    refusals: turn?.refusals ?? [],
    enforcement: facts.enforcement,
    duration_ms: facts.duration_ms,
    audit_head: facts.audit_head,
  };
  return tryParseExactJson(JSON.stringify(envelope)) as Envelope;
}
