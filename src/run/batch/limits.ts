import { unknownPrice } from "../../core/budget.ts";
import { AgentaoError, type Failure } from "../../core/errors.ts";
import type { RunEvent } from "../../core/events.ts";

/** What all the tasks of one invocation may spend together. */
export type BatchLimits = { failures?: number; timeMs?: number; tokens?: number; costUsd?: number };

export type BatchSpending = { tokens: number; costUsd: number; failures: number };

/** Adds up what tasks spend as they spend it, so that a long task is stopped too. */
export class BatchBudget {
  readonly #limits: BatchLimits;
  readonly spent: BatchSpending;

  constructor(limits: BatchLimits, spent: BatchSpending = { tokens: 0, costUsd: 0, failures: 0 }) {
    this.spent = spent;
    this.#limits = limits;
  }

  /** The token or cost limit that has been reached, if any. No task may then make another request. */
  get exceededBudget(): Failure | undefined {
    const { tokens = Infinity, costUsd = Infinity } = this.#limits;
    if (this.spent.tokens >= tokens) return budgetFailure("tokens", `${tokens} tokens`);
    return this.spent.costUsd >= costUsd ? budgetFailure("cost_usd", `${costUsd} USD`) : undefined;
  }

  /** The limit that keeps further tasks from starting, if any. */
  get reasonNotToStart(): Failure | undefined {
    if (this.spent.failures < (this.#limits.failures ?? Infinity)) return this.exceededBudget;
    return {
      type: "runtime_error",
      reason: "max_failures",
      message: `--max-failures ${this.#limits.failures} was reached`,
    };
  }

  countFailure(): void {
    this.spent.failures++;
  }

  /** Watches one task, and stops it at its first request past the budget. A reply that is paid for is still used. */
  watcher(task: AbortController): (event: RunEvent) => void {
    return (event) => {
      const exceededBudget = event.type === "llm_call_started" && this.exceededBudget;
      if (exceededBudget) task.abort(new AgentaoError(exceededBudget));
      if (event.type !== "llm_call_completed") return;
      this.spent.tokens += event.prompt_tokens + event.completion_tokens;
      this.spent.costUsd += event.cost_usd ?? 0;
      // The specs' models were checked at the start, but a sub-agent may name another.
      if (event.cost_usd === undefined && this.#limits.costUsd !== undefined) {
        task.abort(unknownPrice(event.model, "--max-cost"));
      }
    };
  }
}

function budgetFailure(reason: string, limit: string): Failure {
  return { type: "budget_exceeded", reason, message: `The batch's budget of ${limit} is used up` };
}
