import type { Environment } from "../base/json.ts";
import { oneLine } from "../base/text.ts";
import type { BatchObserver } from "../run/batch/batch.ts";
import type { BatchSummary, TaskOutcome } from "../run/batch/summary.ts";
import { formatSeconds } from "../views/format.ts";
import { logSafe } from "../views/log_safe.ts";
import type { Output } from "../views/output.ts";
import { appendStepSummary, codeSpan, list } from "./step_summary.ts";

/** Each distinct warning is shown once, however many tasks give it, and only this many are shown. */
const MAX_WARNINGS = 50;

/** A plain line as each task starts and ends. With `quiet`, only failures and warnings. */
export function batchProgress(stderr: Output, total: number, quiet = false): BatchObserver {
  const warned = new Set<string>();
  let ended = 0;
  const line = (task: string, text: string) => stderr.line(logSafe(`[${ended}/${total}] ${task}: ${text}`));
  return {
    note: (task, text) => void (quiet || line(task, text)),
    ended(outcome, warnings) {
      if (outcome.status === "not_run") return;
      ended++;
      for (const warning of warnings) {
        if (warned.has(warning) || warned.size === MAX_WARNINGS) continue;
        warned.add(warning);
        line(outcome.name, `warning: ${oneLine(warning, 1_000)}`);
      }
      if (!quiet || outcome.status === "failed") line(outcome.name, describe(outcome));
    },
  };
}

/** Describes the task counts and the spending on one line, which holds no untrusted text. */
export function describeTotals({ counts, tokens, cost_usd, duration_ms, stopped_by }: BatchSummary): string {
  const counted = Object.entries(counts).filter(([, count]) => count > 0);
  const tasks = counted.map(([status, count]) => `${count} ${status.replace("_", " ")}`).join(", ") || "No tasks";
  const cost = cost_usd === undefined ? "" : `, ${cost_usd} USD`;
  const stop = stopped_by ? `. ${stopped_by.message}; the same command continues the batch` : "";
  return `${tasks} (${tokens} tokens${cost}, ${formatSeconds(duration_ms)})${stop}`;
}

export function writeBatchStepSummary(
  summary: BatchSummary,
  environment: Environment,
  warn: (message: string) => void,
): void {
  const having = (...statuses: string[]) => summary.tasks.filter(({ status }) => statuses.includes(status));
  const withError = ({ name, error }: TaskOutcome) => `${codeSpan(name)}: ${codeSpan(error?.message ?? "")}`;
  const withChanges = ({ name, changed_files }: TaskOutcome) => `${codeSpan(name)}: files changed: ${changed_files}`;
  const blocks = [
    `### Agentao batch: ${summary.status === "ok" ? "succeeded" : "failed"}`,
    describeTotals(summary),
    list("Failed", having("failed"), withError),
    list("Interrupted", having("interrupted"), withError),
    list("Succeeded", having("succeeded", "skipped"), withChanges),
  ];
  appendStepSummary(blocks, environment, warn);
}

function describe({ status, error, changed_files, duration_ms }: TaskOutcome): string {
  if (status === "skipped") return "skipped, as it has already succeeded";
  if (error) return `${status} (${error.type}): ${oneLine(error.message, 300)}`;
  return `succeeded in ${formatSeconds(duration_ms)}; files changed: ${changed_files}`;
}
