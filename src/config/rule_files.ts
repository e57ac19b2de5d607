import { closestName, didYouMean } from "../base/text.ts";
import type { Rule, RuleSet } from "../core/ports/permissions.ts";
import * as z from "../libs/zod.ts";
import { existingRealPath } from "../os/real_paths.ts";
import { checkAllowPatterns, ruleSchema } from "../policy/rule_schema.ts";
import { readJsonFile } from "./documents/documents.ts";
import { CLAUDE_CODE_RULES, hasClaudeCodeRules } from "./foreign_rules.ts";

const ACTIONS = ["allow", "deny", "ask"];

/** Rules may carry notes under any key. A typo such as `tools` is refused, as the rule would match every call. */
const ruleFileSchema = z.lazy(() => {
  const rule = ruleSchema.check((context) => {
    for (const key of Object.keys(context.value)) {
      const meant = closestName(key, ["tool", "action", "args", "domain"]);
      if (meant === undefined || meant in context.value) continue;
      const message = `unknown field; did you mean "${meant}"?`;
      context.issues.push({ code: "custom", path: [key], message, input: context.value });
    }
    if (actionOf(context.value) === "allow") checkAllowPatterns(context);
  });
  return z.looseObject({ rules: z.optional(z.array(rule)) }).check(
    z.refine((file) => !hasClaudeCodeRules(file), { error: CLAUDE_CODE_RULES, abort: true }),
    z.refine((file) => file.rules !== undefined || Object.keys(file).length === 0, 'expected {"rules": [...]}'),
  );
});

/** The rules of a `permissions.json`. A malformed file throws, since running without its deny rules is not safe. */
function readRules(path: string, warn: (message: string) => void): Rule[] {
  const file = readJsonFile(path, ruleFileSchema);
  if (!file && existingRealPath(path)) warn(`${path}: is empty, so it gives no rules`);
  const rules = file?.rules ?? [];
  for (const [index, { action }] of rules.entries()) {
    if (action === undefined || ACTIONS.includes(action.trim().toLowerCase())) continue;
    warn(
      `${path}: rules[${index}].action is not allow, deny or ask, so it counts as ask${didYouMean(action, ACTIONS)}`,
    );
  }
  return rules;
}

/** An isolated run keeps only the user's deny rules. */
export function readUserRules(path: string, isolated: boolean, warn: (message: string) => void): RuleSet {
  const rules = readRules(path, warn);
  return { origin: "user", source: path, rules: isolated ? rules.filter(isDeny) : rules };
}

/** Only a project's deny rules count, even if the project is trusted. */
export function readProjectRules(path: string, warn: (message: string) => void): RuleSet {
  const all = readRules(path, warn);
  const rules = all.filter(isDeny);
  if (rules.length < all.length) {
    warn(`${path}: skipped ${all.length - rules.length} of ${all.length} rules, since a project's rules can only deny`);
  }
  return { origin: "project", source: path, rules };
}

function isDeny(rule: Rule): boolean {
  return actionOf(rule) === "deny";
}

function actionOf({ action }: Pick<Rule, "action">): string | undefined {
  return action?.trim().toLowerCase();
}
