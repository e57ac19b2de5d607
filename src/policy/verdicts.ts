import type { Rule, Verdict } from "../core/ports/permissions.ts";
import type { ActiveRule } from "./rules.ts";

/** A verdict without `harmless`, which does not depend on the rules and is added last. */
export type Ruling = Omit<Verdict, "harmless">;

export const READ_ONLY: Ruling = {
  action: "deny",
  reason: "mode-preset:read-only",
  explanation: "read-only mode does not allow this call",
};

const VERBS = { allow: "allows", ask: "asks before", deny: "denies" };

export function byRule({ action, reason, rule, origin, source }: ActiveRule): Ruling {
  const author = origin === "preset" ? source : `a rule in ${source}`;
  // A user's rules come before a spec's, so pasting the suggested rule would not be enough.
  const note = action === "ask" ? "; an allow rule has to come before it in that file" : "";
  return { action, reason, rule, explanation: `${author} ${VERBS[action]} this call${note}` };
}

export function refusal(reason: string, explanation: string): Ruling {
  return { action: "refuse", reason, explanation };
}

/** Why a path is closed, and what the operator could do about it. */
export type PathRefusal = Pick<Verdict, "explanation" | "advice">;

export function protectedPath(why: PathRefusal): Ruling {
  return { action: "refuse", reason: "protected-path", ...why };
}

export function needsApproval(explanation: string, suggestedRule?: Rule): Ruling {
  return { action: "ask", reason: "needs-approval", explanation, suggestedRule };
}
