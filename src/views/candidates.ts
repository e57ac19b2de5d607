// How every front end describes a try.
import type { CandidateResult } from "../core/events.ts";
import { counted, formatCount, formatDuration } from "./format.ts";

/** How a try ended, how long it took and what it cost. It holds no text of the model's or the server's. */
export function describeOutcome({ status, error, usage, duration_ms, changed_lines }: CandidateResult): string {
  return [
    status === "ok" ? "passed" : status === "cancelled" ? "cancelled" : `failed (${error?.type})`,
    changed_lines !== undefined && counted(changed_lines, "changed line"),
    formatDuration(duration_ms),
    usage && `${usage.estimated ? "about " : ""}${formatCount(usage.total_tokens)} tokens`,
    usage?.cost_usd !== undefined && `${usage.cost_usd} USD`,
  ].filter(Boolean).join(", ");
}

/** Prefixes a label with the try that it is about, if there is one. */
export function withCandidate(label: string, candidate: number | undefined): string {
  return candidate === undefined ? label : `[try ${candidate}] ${label}`;
}
