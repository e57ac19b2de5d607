import { Budget, type BudgetLimits } from "../../core/budget.ts";
import { AgentaoError } from "../../core/errors.ts";
import type { EventOf, ReportedUsage, RunEvent } from "../../core/events.ts";
import type { Usage } from "../../core/turn.ts";
import { reportUsage } from "../envelope.ts";

/** One budget for all the tries of a run. They may be other processes, so it goes by their events. */
export class SharedBudget {
  readonly #budget: Budget;
  readonly #maxToolCalls: number;
  #toolCalls = 0;

  constructor(limits: BudgetLimits) {
    this.#budget = new Budget(undefined, limits);
    this.#maxToolCalls = limits.toolCalls ?? Infinity;
  }

  get toolCallsLeft(): number {
    return Math.max(0, this.#maxToolCalls - this.#toolCalls);
  }

  /** The limit that a further request would pass, if any. */
  get exceeded(): AgentaoError | undefined {
    return refusalOf(() => this.#budget.requireTokens());
  }

  /** The limit that a further call would pass, if any. */
  get exceededToolCalls(): AgentaoError | undefined {
    return this.toolCallsLeft > 0 ? undefined : refusalOf(() => this.#budget.spendToolCall());
  }

  /** Counts an event of a try, and gives the limit for which that try has to stop, if any. */
  count(event: RunEvent): AgentaoError | undefined {
    if (event.type === "llm_call_started") return this.exceeded;
    if (event.type === "llm_call_completed") this.#budget.spend(toUsage(usageOfReply(event)));
    if (event.type !== "tool_started") return undefined;
    this.#toolCalls++;
    return refusalOf(() => this.#budget.spendToolCall());
  }

  /** Counts what a try spent beyond its events: a request that fails is paid for too. */
  settle(spent: ReportedUsage | undefined, counted: ReportedUsage | undefined): void {
    if (!spent) return;
    const beyond = (key: "prompt_tokens" | "completion_tokens" | "cost_usd") =>
      Math.max(0, (spent[key] ?? 0) - (counted?.[key] ?? 0));
    this.#budget.spend({
      promptTokens: beyond("prompt_tokens"),
      completionTokens: beyond("completion_tokens"),
      cachedTokens: 0,
      costUsd: beyond("cost_usd"),
      estimated: false,
    });
  }
}

export function usageOfReply(reply: EventOf<"llm_call_completed">): ReportedUsage {
  const { prompt_tokens, completion_tokens, cached_tokens, cost_usd } = reply;
  return { prompt_tokens, completion_tokens, total_tokens: prompt_tokens + completion_tokens, cached_tokens, cost_usd };
}

/** The sum has no cost if a part that used tokens has none, since a part of the cost would be taken for the whole. */
export function totalUsage(parts: readonly (ReportedUsage | undefined)[]): ReportedUsage | undefined {
  const known = parts.filter((part) => part !== undefined);
  if (known.length === 0) return undefined;
  const total = new Budget(undefined);
  for (const part of known) if (part.total_tokens > 0 || part.cost_usd !== undefined) total.spend(toUsage(part));
  return reportUsage(total.usage);
}

function toUsage(usage: ReportedUsage): Usage {
  return {
    promptTokens: usage.prompt_tokens,
    completionTokens: usage.completion_tokens,
    cachedTokens: usage.cached_tokens,
    costUsd: usage.cost_usd,
    estimated: usage.estimated === true,
  };
}

function refusalOf(spend: () => void): AgentaoError | undefined {
  try {
    spend();
  } catch (error) {
    if (error instanceof AgentaoError) return error;
    throw error;
  }
}
