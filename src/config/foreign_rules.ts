// Recognises another agent's permission rules, which would otherwise be ignored or give a puzzling error.
import { isJsonObject } from "../base/json.ts";

export const CLAUDE_CODE_RULES = "these are rules in Claude Code's format, which is not read. " +
  'Ours go in a spec or in permissions.json, where Bash(npm test:*) is {"tool": "run_shell_command", "args": {"command": "^npm test"}}';

/** Whether a document has a `permissions` block with rules such as `Bash(npm test:*)` or `WebFetch`. */
export function hasClaudeCodeRules({ permissions }: Record<string, unknown>): boolean {
  return isJsonObject(permissions) &&
    Object.values(permissions).flat().some((rule) =>
      typeof rule === "string" && /^([A-Z]\w+(\(.*\))?|mcp__.+)$/s.test(rule)
    );
}
