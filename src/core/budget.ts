import { LONGEST_TIMER_MS } from "../base/time.ts";
import { AgentaoError, invalidInput } from "./errors.ts";
import type { ModelClient, TokenUsage } from "./ports/model.ts";
import type { Usage } from "./turn.ts";

/** The most requests to the model in one turn, unless an option or a spec says otherwise. */
export const DEFAULT_MAX_ITERATIONS = 100;

/** What one turn may spend, its sub-agents and summaries included. */
export type BudgetLimits = { timeMs?: number; tokens?: number; toolCalls?: number; costUsd?: number };

/** US dollars for a million tokens. Reading and writing the cache cost as much as other input unless they are given. */
export type Pricing = { input: number; cachedInput?: number; cacheWrite?: number; output: number };

/** List prices are for the five-minute cache. Anthropic charges this many times the input price for the one-hour cache. */
const HOUR_CACHE_WRITE_FACTOR = 2;

/** What these tokens cost at these prices, in US dollars. */
function costOf(usage: TokenUsage, pricing: Pricing): number {
  const { promptTokens, completionTokens, cachedTokens, cacheWriteTokens = 0, hourCacheWriteTokens = 0 } = usage;
  const { input, cachedInput = input, cacheWrite = input, output } = pricing;
  const plainTokens = Math.max(0, promptTokens - cachedTokens - cacheWriteTokens);
  const inputCost = plainTokens * input + cachedTokens * cachedInput +
    (cacheWriteTokens - hourCacheWriteTokens) * cacheWrite + hourCacheWriteTokens * input * HOUR_CACHE_WRITE_FACTOR;
  return roundCost((inputCost + completionTokens * output) / 1e6);
}

/** Drops the noise that sums of binary fractions leave. */
function roundCost(costUsd: number): number {
  return Number(costUsd.toFixed(9));
}

/** Throws unless the prices of the model and of its fallbacks are known. `limit` names what needs them. */
export async function requireListPrices(client: ModelClient, limit = "A budget in USD"): Promise<void> {
  for (const model of [client.model, ...client.fallbackModels ?? []]) {
    if (!await client.listPrices?.(model, 0)) throw unknownPrice(model, limit);
  }
}

export function unknownPrice(model: string, limit: string): AgentaoError {
  return invalidInput(`${limit} needs pricing: {input, output}, since the price of "${model}" is not known`);
}

function exceeded(reason: "time" | "tokens" | "tool_calls" | "cost_usd", limit: string): AgentaoError {
  return new AgentaoError({ type: "budget_exceeded", reason, message: `The budget of ${limit} is used up` });
}

/** A signal that aborts with `signal`, or as `budget_exceeded` when the time is up. */
export function timeLimit(
  timeMs: number | undefined,
  signal: AbortSignal,
  elapsedMs = 0,
): { signal: AbortSignal } & Disposable {
  if (timeMs === undefined) return { signal, [Symbol.dispose]() {} };
  const clock = new AbortController();
  const timer = setTimeout(
    () => clock.abort(exceeded("time", `${timeMs / 1000} s`)),
    Math.min(timeMs - elapsedMs, LONGEST_TIMER_MS),
  );
  return { signal: AbortSignal.any([signal, clock.signal]), [Symbol.dispose]: () => clearTimeout(timer) };
}

/** Counts what is spent. What a child spends counts for its parent too, and the parent's limits bind it. */
export class Budget {
  readonly #limits: BudgetLimits;
  readonly #pricing: Pricing | undefined;
  readonly #parent: Budget | undefined;
  readonly #tokens: TokenUsage = { promptTokens: 0, completionTokens: 0, cachedTokens: 0 };
  #costUsd: number | undefined;
  #hasUnpricedRequest = false;
  #estimated = false;
  #toolCalls = 0;

  constructor(pricing: Pricing | undefined, limits: BudgetLimits = {}, parent?: Budget) {
    this.#pricing = pricing;
    this.#costUsd = pricing && 0;
    this.#limits = limits;
    this.#parent = parent;
  }

  child(limits?: BudgetLimits): Budget {
    return new Budget(this.#pricing, limits, this);
  }

  /** It has no cost once a request had none, since a part of the cost would be taken for the whole. */
  get usage(): Usage {
    const costUsd = this.#hasUnpricedRequest ? undefined : this.#costUsd;
    return { ...this.#tokens, estimated: this.#estimated, ...costUsd !== undefined && { costUsd } };
  }

  /** Whether a limit on cost binds this budget, and only a model's list prices can enforce it. */
  get needsListPrices(): boolean {
    return !this.#pricing && (this.#limits.costUsd !== undefined || this.#parent?.needsListPrices === true);
  }

  /**
   * The cost of one request: what the server reported, else by the operator's prices, else by the model's list prices.
   * A reported zero comes last, since gateways report it for models whose price they do not know.
   */
  price(spent: TokenUsage, listPrices?: Pricing): number | undefined {
    const pricing = this.#pricing ?? listPrices;
    // The operator's own price for cache writes holds for every lifetime.
    const usage = this.#pricing?.cacheWrite === undefined ? spent : { ...spent, hourCacheWriteTokens: 0 };
    return spent.costUsd || (pricing ? costOf(usage, pricing) : spent.costUsd);
  }

  /** Counts one request, whose cost is the one that `price` gave. */
  spend(spent: Usage): void {
    const tokens = this.#tokens;
    tokens.promptTokens += spent.promptTokens;
    tokens.completionTokens += spent.completionTokens;
    tokens.cachedTokens += spent.cachedTokens;
    if (spent.cacheWriteTokens) tokens.cacheWriteTokens = (tokens.cacheWriteTokens ?? 0) + spent.cacheWriteTokens;
    if (spent.costUsd === undefined) this.#hasUnpricedRequest = true;
    else this.#costUsd = roundCost((this.#costUsd ?? 0) + spent.costUsd);
    this.#estimated ||= spent.estimated;
    this.#parent?.spend(spent);
  }

  /** Throws if nothing is left for another request. An answer that is already paid for is never thrown away. */
  requireTokens(): void {
    const { tokens = Infinity, costUsd = Infinity } = this.#limits;
    const usage = this.usage;
    if (usage.promptTokens + usage.completionTokens >= tokens) throw exceeded("tokens", `${tokens} tokens`);
    if ((this.#costUsd ?? 0) >= costUsd) throw exceeded("cost_usd", `${costUsd} USD`);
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
