import { LONGEST_TIMER_MS } from "../base/time.ts";
import { AgentaoError } from "./errors.ts";
import type { TokenUsage } from "./ports/model.ts";
import type { Usage } from "./turn.ts";

/** The most requests to the model in one turn, unless an option or a spec says otherwise. */
export const DEFAULT_MAX_ITERATIONS = 100;

/** What one turn may spend, its sub-agents and summaries included. */
export type BudgetLimits = { timeMs?: number; tokens?: number; toolCalls?: number; costUsd?: number };

/** US dollars for a million tokens. Cached input costs as much as other input unless it is given. */
export type Pricing = { input: number; cachedInput?: number; output: number };

function exceeded(reason: "time" | "tokens" | "tool_calls" | "cost_usd", limit: string): AgentaoError {
  return new AgentaoError({ type: "budget_exceeded", reason, message: `The budget of ${limit} is used up` });
}

/** A signal that aborts with `signal`, or as `budget_exceeded` when the time is up. */
export function timeLimit(timeMs: number | undefined, signal: AbortSignal): { signal: AbortSignal } & Disposable {
  if (timeMs === undefined) return { signal, [Symbol.dispose]() {} };
  const clock = new AbortController();
  const timer = setTimeout(
    () => clock.abort(exceeded("time", `${timeMs / 1000} s`)),
    Math.min(timeMs, LONGEST_TIMER_MS),
  );
  return { signal: AbortSignal.any([signal, clock.signal]), [Symbol.dispose]: () => clearTimeout(timer) };
}

/** Counts what is spent. What a child spends counts for its parent too, and the parent's limits bind it. */
export class Budget {
  readonly #limits: BudgetLimits;
  readonly #pricing: Pricing | undefined;
  readonly #parent: Budget | undefined;
  readonly #tokens: TokenUsage = { promptTokens: 0, completionTokens: 0, cachedTokens: 0 };
  #estimated = false;
  #toolCalls = 0;

  constructor(pricing: Pricing | undefined, limits: BudgetLimits = {}, parent?: Budget) {
    this.#pricing = pricing;
    this.#limits = limits;
    this.#parent = parent;
  }

  child(limits?: BudgetLimits): Budget {
    return new Budget(this.#pricing, limits, this);
  }

  get usage(): Usage {
    const usage = { ...this.#tokens, estimated: this.#estimated };
    if (!this.#pricing) return usage;
    const { input, cachedInput = input, output } = this.#pricing;
    const microUsd = (usage.promptTokens - usage.cachedTokens) * input + usage.cachedTokens * cachedInput +
      usage.completionTokens * output;
    return { ...usage, costUsd: Number((microUsd / 1e6).toFixed(9)) };
  }

  spendTokens(spent: TokenUsage, estimated: boolean): void {
    this.#tokens.promptTokens += spent.promptTokens;
    this.#tokens.completionTokens += spent.completionTokens;
    this.#tokens.cachedTokens += spent.cachedTokens;
    this.#estimated ||= estimated;
    this.#parent?.spendTokens(spent, estimated);
  }

  /** Throws if nothing is left for another request. An answer that is already paid for is never thrown away. */
  requireTokens(): void {
    const { tokens = Infinity, costUsd = Infinity } = this.#limits;
    const usage = this.usage;
    if (usage.promptTokens + usage.completionTokens >= tokens) throw exceeded("tokens", `${tokens} tokens`);
    if ((usage.costUsd ?? 0) >= costUsd) throw exceeded("cost_usd", `${costUsd} USD`);
    this.#parent?.requireTokens();
  }

  /** Counts a call that is about to run, or throws if it is one too many. */
  spendToolCall(): void {
    const { toolCalls = Infinity } = this.#limits;
    if (this.#toolCalls >= toolCalls) throw exceeded("tool_calls", `${toolCalls} tool calls`);
    this.#parent?.spendToolCall();
    this.#toolCalls++;
  }
}
