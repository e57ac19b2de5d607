import { headAndTail } from "../../base/text.ts";
import type { Failure } from "../../core/errors.ts";
import { type Envelope, exitCodeOf } from "../envelope.ts";
import type { Task } from "./plan.ts";

/** `skipped` had succeeded in an earlier run. `interrupted` is resumed by the next one. */
const STATUSES = ["succeeded", "skipped", "failed", "interrupted", "not_run"] as const;
export type TaskStatus = typeof STATUSES[number];

/** A finished task's entry in the summary. Only this stays in memory, and not the task's whole result. */
export type TaskOutcome = {
  name: string;
  spec: string;
  status: TaskStatus;
  error?: Pick<Failure, "type" | "message">;
  changed_files: number;
  tokens: number;
  cost_usd?: number;
  duration_ms: number;
};

/** What `summary.json` holds. Tokens, cost and time are this run's, without those of skipped tasks. */
export type BatchSummary = {
  status: "ok" | "error";
  /** Why some tasks were left unfinished. */
  stopped_by?: Failure;
  counts: Record<TaskStatus, number>;
  tokens: number;
  cost_usd?: number;
  duration_ms: number;
  tasks: readonly TaskOutcome[];
};

const MAX_MESSAGE_CHARS = 1_000;

export function summarizeTask(
  task: Task,
  status: TaskStatus,
  { error, changes, usage, duration_ms }: Partial<Envelope>,
): TaskOutcome {
  return {
    name: task.name,
    spec: task.source.name,
    status,
    error: error && { type: error.type, message: headAndTail(error.message, MAX_MESSAGE_CHARS) },
    changed_files: changes?.length ?? 0,
    tokens: usage?.total_tokens ?? 0,
    cost_usd: usage?.cost_usd,
    duration_ms: duration_ms ?? 0,
  };
}

export function summarizeBatch(
  tasks: readonly TaskOutcome[],
  reasonToStop: Failure | undefined,
  durationMs: number,
): BatchSummary {
  const countTasks = (status: TaskStatus) => tasks.filter((task) => task.status === status).length;
  const counts = Object.fromEntries(STATUSES.map((status) => [status, countTasks(status)])) as BatchSummary["counts"];
  const ran = tasks.filter(({ status }) => status !== "skipped");
  const costs = ran.flatMap(({ cost_usd }) => cost_usd ?? []);
  const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
  return {
    status: counts.succeeded + counts.skipped === tasks.length ? "ok" : "error",
    stopped_by: counts.interrupted + counts.not_run > 0 ? reasonToStop : undefined,
    counts,
    tokens: sum(ran.map(({ tokens }) => tokens)),
    cost_usd: costs.length > 0 ? Number(sum(costs).toFixed(9)) : undefined,
    duration_ms: durationMs,
    tasks,
  };
}

export function batchExitCode({ status, stopped_by }: BatchSummary): number {
  return status === "ok" ? 0 : exitCodeOf(stopped_by) || 1;
}
