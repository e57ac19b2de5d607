// Makes the table of windows and prices from its source package. A build stores the result, and replaces this module
// with `scripts/build/bundled_model_table.ts`, so that the binary does not hold the package.
import type { Pricing } from "../../core/budget.ts";
import {
  type MatchLogic,
  type ModelInfo,
  type ModelPrice,
  PRICES_DATE,
  readProviders,
} from "../../libs/model/prices.ts";

/** The prices for a request with more input tokens than `above`. */
export type PriceTier = Pricing & { above: number };

/** `tiers` is in ascending order, and empty if the model is not priced by the token. */
export type ModelRow = { match: MatchLogic; window?: number; tiers: PriceTier[] };

/** `resells` names the providers whose models this one also offers, at their prices. */
export type ProviderRow = { id: string; urlPattern: string; resells: string[]; models: ModelRow[] };

export type ModelTable = { date: string; providers: ProviderRow[] };

export async function readModelTable(): Promise<ModelTable> {
  const providers = (await readProviders() ?? []).map((provider) => ({
    id: provider.id,
    urlPattern: provider.api_pattern,
    resells: provider.fallback_model_providers ?? [],
    models: provider.models.map((model) => ({
      match: model.match,
      window: model.context_window,
      tiers: toTiers(currentPrices(model)),
    })),
  }));
  return { date: PRICES_DATE, providers };
}

/** Later entries outrank earlier ones. A price for some hours of the day counts only if it is higher, so budgets hold. */
function currentPrices({ prices }: ModelInfo): ModelPrice {
  if (!Array.isArray(prices)) return prices;
  let current: ModelPrice = {};
  for (const { constraint, prices: candidate } of prices) {
    const applies = constraint?.type === "time_of_date"
      ? (priceAbove(candidate.input_mtok, 0) ?? 0) > (priceAbove(current.input_mtok, 0) ?? 0)
      : !constraint || constraint.start_date <= PRICES_DATE;
    if (applies) current = candidate;
  }
  return current;
}

function toTiers(prices: ModelPrice): PriceTier[] {
  const tiers = Object.values(prices).flatMap((price) => typeof price === "object" ? price.tiers : []);
  const starts = [...new Set([0, ...tiers.map(({ start }) => start)])].sort((one, other) => one - other);
  return starts.flatMap((above) => {
    const [input, output] = [priceAbove(prices.input_mtok, above), priceAbove(prices.output_mtok, above)];
    if (input === undefined || output === undefined) return [];
    const cachedInput = priceAbove(prices.cache_read_mtok, above);
    return { above, input, cachedInput, cacheWrite: priceAbove(prices.cache_write_mtok, above), output };
  });
}

function priceAbove(price: ModelPrice[string], tokens: number): number | undefined {
  if (typeof price !== "object") return price;
  return price.tiers.findLast(({ start }) => start <= tokens)?.price ?? price.base;
}
