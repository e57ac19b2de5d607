import { asCount } from "../fields.ts";
import type { ReplyDraft } from "./api.ts";

/** A reply's usage, as the server gave it. `input` includes what was read from the cache or written to it. */
type UsageCounts = {
  input: unknown;
  output: unknown;
  total?: unknown;
  cached: unknown;
  cacheWrites: unknown;
  hourCacheWrites?: unknown;
};

/** What OpenRouter adds to the usage. With the user's own key, `cost` is only its fee. */
export type ReportedCost = { cost?: number; is_byok?: boolean; cost_details?: { upstream_inference_cost?: number } };

export function recordUsage(
  draft: ReplyDraft,
  counts: UsageCounts,
  { cost, is_byok, cost_details }: ReportedCost,
): void {
  const promptTokens = asCount(counts.input);
  // xAI and Gemini count reasoning only in the total.
  const completionTokens = Math.max(asCount(counts.output), promptTokens && asCount(counts.total) - promptTokens);
  if (promptTokens + completionTokens === 0) return;
  const cacheWriteTokens = asCount(counts.cacheWrites);
  const hourCacheWriteTokens = Math.min(asCount(counts.hourCacheWrites), cacheWriteTokens);
  const upstreamCost = is_byok ? cost_details?.upstream_inference_cost ?? NaN : 0;
  const costUsd = typeof cost === "number" ? cost + upstreamCost : NaN;
  draft.countsCachedTokens = typeof counts.cached === "number";
  draft.usage = {
    promptTokens,
    completionTokens,
    cachedTokens: asCount(counts.cached),
    ...(cacheWriteTokens > 0 && { cacheWriteTokens }),
    ...(hourCacheWriteTokens > 0 && { hourCacheWriteTokens }),
    ...(costUsd >= 0 && { costUsd }),
  };
}
