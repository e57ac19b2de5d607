import type { PermissionMode, Rule } from "../core/ports/permissions.ts";
import { ActiveRule, FETCH_TOOL } from "./rules.ts";

export const SHELL_TOOL = "run_shell_command";

const DOCUMENTATION_HOSTS = [".github.com", ".docs.python.org", ".wikipedia.org", ".readthedocs.io"];
const LOCAL_HOSTS = [".localhost", "127.0.0.1", "0.0.0.0", "::1", "169.254.169.254", ".internal", ".local"];

/** Anyone can own a site on most of these hosts, so a URL can carry data out. Only a session that a person watches opens them. */
const DOCUMENTATION: Rule = { tool: FETCH_TOOL, domain: { allowlist: DOCUMENTATION_HOSTS }, action: "allow" };

const WEB: Rule[] = [DOCUMENTATION, { tool: FETCH_TOOL, domain: { blocklist: LOCAL_HOSTS }, action: "deny" }];

/** No pattern can express these lists. The rules only name them for reports, and `shell/judge.ts` applies them. */
export const INSPECTION_LIST: Rule = { tool: SHELL_TOOL, commands: "inspection list", action: "allow" };
export const DANGER_LIST: Rule = { tool: SHELL_TOOL, commands: "danger list", action: "deny" };
export const AUTO: Rule = { tool: SHELL_TOOL, commands: "auto", action: "allow" };
export const NO_OTHER_COMMANDS: Rule = { tool: SHELL_TOOL, action: "deny" };

const PRESETS: Record<PermissionMode, Rule[]> = {
  "read-only": [],
  plan: [
    ...["write_file", "replace", "save_memory"].map((tool) => ({ tool, action: "deny" })),
    ...["plan_save", "plan_finalize"].map((tool) => ({ tool, action: "allow" })),
    INSPECTION_LIST,
    NO_OTHER_COMMANDS,
    ...WEB,
  ],
  "workspace-write": [
    ...["write_file", "replace"].map((tool) => ({ tool, action: "allow" })),
    INSPECTION_LIST,
    DANGER_LIST,
    ...WEB,
  ],
  "full-access": [{ tool: "*", action: "allow" }],
};

export function presetRules(
  mode: PermissionMode,
  { auto, attended }: { auto: boolean; attended: boolean },
): ActiveRule[] {
  const rules = auto ? [AUTO, ...PRESETS[mode].filter(({ tool }) => tool !== SHELL_TOOL)] : PRESETS[mode];
  return rules.filter((rule) => attended || rule !== DOCUMENTATION).map((rule) => presetRule(mode, rule));
}

export function presetRule(mode: PermissionMode, rule: Rule): ActiveRule {
  return new ActiveRule(rule, "preset", `${mode} mode`);
}
