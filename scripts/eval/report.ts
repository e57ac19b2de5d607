import type { Envelope } from "../../mod.ts";
import { totalUsage } from "../../src/run/candidates/spending.ts";
import { counted } from "../../src/views/format.ts";
import { type ScoreByTries, scoresByTries } from "./by_tries.ts";
import type { Outcome } from "./run_task.ts";
import type { Task } from "./task.ts";

/** What one task took, or all of them. The cost is absent unless that of every request is known. */
type Effort = { steps: number; tool_calls: number; refusals: number; tokens: number; cost_usd?: number };

export type TaskReport = Effort & { name: string; kind: string; passed: boolean; result: Envelope };

export type Report = Effort & {
  model?: string;
  passed: number;
  total: number;
  by_tries?: ScoreByTries[];
  tasks: TaskReport[];
};

export function reportOfTask({ name, kind }: Task, outcome: Outcome): TaskReport {
  const { result } = outcome;
  return { name, kind, passed: result.status === "ok", ...effortOf([outcome]), result };
}

export function reportOf(tasks: TaskReport[]): Report {
  const results = tasks.map(({ result }) => result);
  return {
    model: results[0]?.candidates?.[0]?.model ?? results[0]?.model,
    passed: tasks.filter(({ passed }) => passed).length,
    total: tasks.length,
    ...effortOf(tasks),
    by_tries: results.some(({ candidates }) => candidates) ? scoresByTries(results) : undefined,
    tasks,
  };
}

function effortOf(outcomes: readonly Outcome[]): Effort {
  const sum = (count: (outcome: Outcome) => number) => outcomes.reduce((total, one) => total + count(one), 0);
  const usage = totalUsage(outcomes.map(({ result }) => result.usage));
  return {
    steps: sum(({ steps }) => steps),
    tool_calls: sum(({ result }) => result.tool_calls ?? 0),
    refusals: sum(({ result }) => result.refusals?.length ?? 0),
    tokens: usage?.total_tokens ?? 0,
    cost_usd: usage?.cost_usd,
  };
}

export function taskLine(task: TaskReport): string {
  const { duration_ms, candidates, error } = task.result;
  const facts = [effortText(task), `${Math.round(duration_ms / 1000)} s`];
  if (candidates) facts.push(counted(candidates.length, "try", "tries"));
  const columns = [task.passed ? "pass" : "FAIL", task.kind.padEnd(10), task.name.padEnd(22), facts.join(", ")];
  return [...columns, error?.type ?? ""].join("  ").trimEnd();
}

export function summaryLines(report: Report): string[] {
  const { model, passed, total, by_tries = [] } = report;
  return [
    `${model}: ${passed} of ${total} tasks passed`,
    `  in all: ${effortText(report)}`,
    ...by_tries.map(({ tries, passed, tokens, cost_usd }) =>
      `  up to try ${tries}: ${passed} of ${total}, ${tokens} tokens${costText(cost_usd)}`
    ),
  ];
}

function effortText({ steps, tool_calls, refusals, tokens, cost_usd }: Effort): string {
  const counts = [counted(steps, "step"), counted(tool_calls, "call"), counted(refusals, "refusal")];
  return `${counts.join(", ")}, ${tokens} tokens${costText(cost_usd)}`;
}

const costText = (usd: number | undefined) => usd === undefined ? "" : `, ${usd} USD`;
