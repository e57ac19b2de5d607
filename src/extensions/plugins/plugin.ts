import type { AgentDefinition } from "../agents/definition.ts";
import type { Hook } from "../hooks/hook.ts";
import type { McpServerConfig } from "../mcp/config.ts";
import type { Skill } from "../skills/skill.ts";

/** A plugin's prompt, which is both a slash command and a skill. `commandPrompt` fills in its arguments. */
export type PluginCommand = Skill & {
  /** What to type after the name, such as `[file]`. */
  argumentHint?: string;
};

/** A folder of skills, sub-agents, commands, hooks and MCP servers. */
export type Plugin = {
  name: string;
  version?: string;
  description?: string;
  /** `inline` is one that the operator named. */
  source: "global" | "project" | "inline";
  marketplace?: string;
  /** `<name>@<marketplace>`, or the name alone. */
  qualifiedName: string;
  /** Its folder. */
  root: string;
  /** A failed plugin adds nothing, but if it had a PreToolUse hook, every tool call is blocked. */
  status: "ok" | "failed";
  skills: readonly Skill[];
  agents: readonly AgentDefinition[];
  commands: readonly PluginCommand[];
  hooks: readonly Hook[];
  mcpServers: Record<string, McpServerConfig>;
  /** Why it failed. */
  errors: readonly string[];
  /** The parts of it that were left out. */
  warnings: readonly string[];
};

/** A folder that should hold a plugin. `folderName` is its name unless a manifest says otherwise. */
export type PluginLocation = Pick<Plugin, "root" | "source" | "marketplace"> & { folderName: string };
