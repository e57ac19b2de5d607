import * as z from "../libs/zod.ts";
import { accidentalCatchAll } from "./patterns.ts";

const patterns = () => z.optional(z.record(z.string(), z.string()));
const hosts = () => z.optional(z.array(z.string()));
const domain = () =>
  z.optional(z.strictObject({ url_arg: z.optional(z.string()), allowlist: hosts(), blocklist: hosts() }));

/** Refuses the patterns with which an allow rule would open far more than it seems to. */
export function checkAllowPatterns(context: z.core.ParsePayload<{ args?: Record<string, string> }>): void {
  for (const [argument, source] of Object.entries(context.value.args ?? {})) {
    const flaw = typeof source === "string" && accidentalCatchAll(source);
    if (!flaw) continue;
    const message = `the pattern ${flaw}, so the rule would allow everything; if you mean that, write ".*"`;
    context.issues.push({ code: "custom", path: ["args", argument], message, input: source });
  }
}

/** A rule in a rule file. Other keys, such as a note, are kept, and come back in `matched_rule`. */
export const ruleSchema = z.lazy(() =>
  z.catchall(
    z.object({ tool: z.optional(z.string()), action: z.optional(z.string()), args: patterns(), domain: domain() }),
    z.json(),
  )
);

/** A rule in a spec, where the list that holds it gives the action. */
export const specRuleSchema = z.lazy(() =>
  z.strictObject({ tool: z.string().check(z.minLength(1)), args: patterns(), domain: domain() })
);

export const specAllowRuleSchema = z.lazy(() => specRuleSchema.check(checkAllowPatterns));
