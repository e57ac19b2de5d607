// Settings that people bring from the Python original or another agent. A spelling check would not find our equivalent.
import type { JsonObject } from "../../base/json.ts";
import type { Problem } from "../../config/documents/validation.ts";
import { CLAUDE_CODE_RULES, hasClaudeCodeRules } from "../../config/foreign_rules.ts";

const GO_ON = "interaction_policy: continue lets the model go on after a refused call";

const EQUIVALENT_FIELDS: Readonly<Record<string, string>> = {
  thinking: "write reasoning_effort, such as low or high",
  max_denials: `${GO_ON}, and max_iterations or budget.tool_calls bounds the run`,
  api_format: "write api",
  max_turns: "write max_iterations",
  timeout: "write budget: { time: 10m }",
  system_prompt: "write instructions",
  allowed_tools: "write permissions.allow, or auto: true",
};

const EQUIVALENT_VALUES: readonly { field: string; values: readonly string[]; advice: string }[] = [
  { field: "interaction_policy", values: ["deny"], advice: GO_ON },
  {
    field: "permission_mode",
    values: ["auto", "yolo", "bypassPermissions"],
    advice: "auto: true lets every command run, confined by the sandbox",
  },
];

/** What to do in place of a flag such as `--max-denials`, if it is named after one of these fields. */
export function adviseOnForeignFlag(flag: string): string | undefined {
  const field = flag.replace(/^--/, "").replaceAll("-", "_");
  return Object.hasOwn(EQUIVALENT_FIELDS, field) ? `In a spec, ${EQUIVALENT_FIELDS[field]}.` : undefined;
}

export function findForeignSettings(spec: JsonObject): Problem[] {
  return [
    ...Object.entries(EQUIVALENT_FIELDS).filter(([field]) => field in spec)
      .map(([field, advice]) => ({ path: [field], message: `unknown field; ${advice}` })),
    ...EQUIVALENT_VALUES.filter(({ field, values }) => values.some((value) => value === spec[field]))
      .map(({ field, advice }) => ({ path: [field], message: `unknown value; ${advice}` })),
    ...hasClaudeCodeRules(spec) ? [{ path: ["permissions"], message: CLAUDE_CODE_RULES }] : [],
  ];
}
