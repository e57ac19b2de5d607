// Schemas of the blocks that a spec shares with the user's settings and the managed policy. They are lazy to save
// start-up time.
import { withoutUnset } from "../base/json.ts";
import { VARIABLE_NAME } from "../base/variables.ts";
import type { BudgetLimits, Pricing } from "../core/budget.ts";
import type { SandboxSettings } from "../core/ports/permissions.ts";
import * as z from "../libs/zod.ts";
import { durationSchema, parseDurationMs } from "./duration.ts";

/** Limits on one run, as a spec or the managed policy spells them. */
export type BudgetSettings = {
  /** Wall-clock time: `90s`, `10m`, `1h30m`, or a number of seconds. */
  time?: string | number;
  /** Prompt and completion tokens together. */
  tokens?: number;
  /** Tool calls, those of sub-agents included. */
  tool_calls?: number;
  /** US dollars. */
  cost_usd?: number;
};

/** US dollars for a million tokens. */
export type PricingSettings = { input: number; cached_input?: number; cache_write?: number; output: number };

export const name = () => z.string().check(z.minLength(1));
export const names = () => z.array(name());
export const count = (least: number) => z.int().check(z.minimum(least));

/** A setting is kept as text, so it must be spelled out in full, with nothing for a parser to repair at its start. */
export function isHttpUrl(text: string): boolean {
  return /^https?:\/\//i.test(text) && URL.canParse(text);
}

export function networkSchema(): z.ZodMiniType<boolean | string[]> {
  const host = z.string().check(z.regex(/^(\[[\da-f:.]+\]|[\w.*-]+)(:\d{1,5})?$/i, "expected a host or host:port"));
  return z.union([z.boolean(), z.array(host)]);
}

export function sandboxSchema(): z.ZodMiniType<SandboxSettings> {
  return z.lazy(() =>
    z.partial(z.strictObject({
      network: networkSchema(),
      writable: names(),
      readable: names(),
      unreadable: names(),
      env: z.array(z.string().check(z.regex(VARIABLE_NAME, "expected a variable's name, without a value"))),
      unix_sockets: z.boolean(),
      required: z.boolean(),
    }))
  );
}

export function budgetSchema(): z.ZodMiniType<BudgetSettings> {
  return z.lazy(() =>
    z.partial(z.strictObject({
      time: durationSchema(),
      tokens: count(1),
      tool_calls: count(0),
      cost_usd: z.number().check(z.positive()),
    }))
  );
}

export function pricingSchema(): z.ZodMiniType<PricingSettings> {
  return z.lazy(() => {
    const price = z.number().check(z.minimum(0));
    return z.strictObject({
      input: price,
      cached_input: z.optional(price),
      cache_write: z.optional(price),
      output: price,
    });
  });
}

export function toBudgetLimits({ time, tokens, tool_calls, cost_usd }: BudgetSettings = {}): BudgetLimits {
  const timeMs = time === undefined ? undefined : parseDurationMs(time);
  return withoutUnset({ timeMs, tokens, toolCalls: tool_calls, costUsd: cost_usd });
}

export function toPricing({ input, cached_input, cache_write, output }: PricingSettings): Pricing {
  return withoutUnset({ input, cachedInput: cached_input, cacheWrite: cache_write, output });
}
