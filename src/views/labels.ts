// The short descriptions that progress output, the terminal, ACP and the reports share.
import type { JsonObject } from "../base/json.ts";
import { oneLine } from "../base/text.ts";
import type { Failure } from "../core/errors.ts";
import type { EventOf } from "../core/events.ts";
import type { Rule } from "../core/ports/permissions.ts";
import type { Plugin } from "../extensions/plugins/plugin.ts";
import type { SkillStatus } from "../extensions/skills/skills.ts";

/** Labels are also made from stored calls, whose tools may no longer exist, so they go by the arguments' names. */
const SUBJECTS = ["command", "pattern", "file_path", "directory_path", "url", "query", "skill_name", "task", "key"];
const PATCHED_FILE = /(?<=^\*\*\* \w+ File: ).+/gm;

/** The argument that says most about a call, if it has a well-known one. */
export function callSubject(args: JsonObject): string | undefined {
  const patchedFiles = typeof args.input === "string" ? args.input.match(PATCHED_FILE)?.join(", ") : undefined;
  return SUBJECTS.map((name) => args[name]).find((value) => typeof value === "string") ?? patchedFiles;
}

/** A call's one-line label: its tool and its subject, and the sub-agent that made it. */
export function describeCall({ tool, args, agent }: { tool: string; args: JsonObject; agent?: string }): string {
  const subject = callSubject(args);
  return withAgent(subject ? `${tool} ${oneLine(subject, 100)}` : tool, agent);
}

/** A failure's message for a person. That of a denied call is only a reason code, so the call and a remedy follow it. */
export function describeFailure({ type, message, tool_name: tool, args = {}, matched_rule }: Failure): string {
  if (type !== "permission_denied" || tool === undefined) return message;
  const rule = matched_rule ? ` by the rule for ${describeRule(matched_rule)}` : "";
  const otherMode = message === "mode-preset:read-only" ? "To let it change files, use workspace-write mode. " : "";
  return `${message}\nThe model's call was denied${rule}: ${describeCall({ tool, args })}\n` +
    `${otherMode}With interaction_policy: continue, the model goes on after a denial.`;
}

/** Prefixes a label with the name of the sub-agent that it is about, if there is one. */
export function withAgent(label: string, agent: string | undefined): string {
  return agent === undefined ? label : `[${agent}] ${label}`;
}

export function describeCompaction({ pre_est_tokens, post_est_tokens }: EventOf<"context_compressed">): string {
  return `Compacted the context from ${pre_est_tokens} to ${post_est_tokens} tokens`;
}

/** A skill's state in the list of `/skills`. It is empty for a skill that is available but not active. */
export function describeSkillState({ active, enabled }: SkillStatus): string {
  return active ? "active" : enabled ? "" : "disabled";
}

/** Describes on one line which calls a rule matches. */
export function describeRule({ tool = "*", args = {}, domain, commands }: Rule): string {
  return [
    tool,
    ...Object.entries(args).map(([name, pattern]) => `${name}: ${pattern}`),
    (domain?.allowlist ?? domain?.blocklist)?.join(" "),
    commands,
  ].filter(Boolean).join(" ");
}

/** Counts what a plugin adds, as in `skills: 2, hooks: 1`. A plugin that failed to load adds nothing. */
export function describeAdditions({ status, skills, agents, commands, hooks, mcpServers }: Plugin): string {
  if (status !== "ok") return "";
  const parts = { skills, "sub-agents": agents, commands, hooks, "MCP servers": Object.keys(mcpServers) };
  return Object.entries(parts).flatMap(([kind, { length }]) => length > 0 ? `${kind}: ${length}` : []).join(", ");
}

/** Collects the plugins' warnings and errors, each prefixed with its plugin's name. */
export function pluginProblems(plugins: readonly Plugin[]): { warnings: string[]; errors: string[] } {
  const named = (kind: "warnings" | "errors") =>
    plugins.flatMap((plugin) => plugin[kind].map((text) => `${plugin.name}: ${text}`));
  return { warnings: named("warnings"), errors: named("errors") };
}
