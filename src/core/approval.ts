import { abortable, type Awaitable } from "../base/time.ts";
import type { ApprovalRequest, ApprovalStrategy, Rule } from "./ports/permissions.ts";

/** A person's answer. `always` also allows calls like this one from now on. */
export type ApprovalChoice = "once" | "always" | "refuse";

/** Approves the calls that these allow rules cover, and refuses the rest. */
export function policyApproval(rules: readonly Rule[]): ApprovalStrategy {
  return { approve: async (request) => ({ approved: await request.coveredBy(rules) }) };
}

/** Approves a call when the function returns true. */
export function callbackApproval(decide: (request: ApprovalRequest) => Awaitable<boolean>): ApprovalStrategy {
  return { approve: async (request) => ({ approved: await decide(request) }) };
}

/** Asks a person, one question at a time even when calls run side by side. `always` is kept as an approval preset. */
export function interactiveApproval(ask: (request: ApprovalRequest) => Awaitable<ApprovalChoice>): ApprovalStrategy {
  let previous: Promise<unknown> = Promise.resolve();
  return {
    async approve(request) {
      const asked = previous.then(() => request.signal.aborted ? "refuse" : ask(request));
      previous = abortable(asked, request.signal).catch(() => {});
      const choice = await asked;
      if (choice === "always") return { approved: true, remember: request.suggestedRule };
      return { approved: choice === "once" };
    },
  };
}
