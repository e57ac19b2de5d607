import type { Envelope } from "../../mod.ts";
import { totalUsage } from "../../src/run/candidates/spending.ts";

export type ScoreByTries = { tries: number; passed: number; tokens: number; cost_usd?: number };

/** What would have passed, and been spent, with at most one try, two tries, and so on. One evaluation gives them all. */
export function scoresByTries(results: readonly Envelope[]): ScoreByTries[] {
  const ofTasks = results.map(({ candidates = [] }) => candidates);
  return Array.from({ length: Math.max(...ofTasks.map(({ length }) => length)) }, (_, index) => {
    const made = ofTasks.flatMap((tries) => tries.slice(0, index + 1));
    const { total_tokens = 0, cost_usd } = totalUsage(made.map(({ usage }) => usage)) ?? {};
    return {
      tries: index + 1,
      passed: made.filter(({ status }) => status === "ok").length,
      tokens: total_tokens,
      cost_usd,
    };
  });
}
