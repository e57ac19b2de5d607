/** Claude Code's names for the built-in tools, which hooks and sub-agent definitions may use in place of ours. */
const ALIASES = new Map([
  ["read_file", ["Read"]],
  ["write_file", ["Write"]],
  ["replace", ["Edit", "MultiEdit"]],
  ["run_shell_command", ["Bash"]],
  ["glob", ["Glob"]],
  ["search_file_content", ["Grep"]],
  ["list_directory", ["LS"]],
  ["web_fetch", ["WebFetch"]],
  ["web_search", ["WebSearch"]],
  ["save_memory", ["SaveMemory"]],
  ["ask_user", ["AskUser", "AskUserQuestion"]],
  ["todo_write", ["TodoWrite"]],
  ["plan_save", ["PlanSave"]],
  ["plan_finalize", ["PlanFinalize"]],
  ["activate_skill", ["ActivateSkill", "Skill"]],
]);

/** The name of a tool in a hook's payload. */
export function claudeCodeName(tool: string): string {
  return ALIASES.get(tool)?.[0] ?? tool;
}

/** Every name that a tool goes by. */
export function nameAndAliases(tool: string): string[] {
  return [tool, ...ALIASES.get(tool) ?? (tool.startsWith("agent_") ? ["Task", "Agent"] : [])];
}

/** Respells the MCP tools in a pattern, `mcp__my-server__tool`, as they are named here: `mcp_my_server_tool`. */
export function withOurMcpNames(pattern: string): string {
  return pattern.replace(
    /mcp__[^|]*/g,
    (name) => name.replace(/\[[^\]]*\]|__|-/g, (part) => part.startsWith("[") ? part : "_"),
  );
}

/** Claude Code puts a plugin's name before the names of its MCP servers, and we do not. */
export function withoutPluginScope(pattern: string, plugin: string): string {
  return pattern.replaceAll(`mcp__plugin_${plugin}_`, "mcp__");
}

/** Compiles a case-insensitive glob for whole names, with `*`, `?` and `[...]`. `mcp__docs` matches all its tools. */
export function compileNamePattern(glob: string): RegExp {
  const source = withOurMcpNames(/^mcp__(?!.*__)[\w-]+$/.test(glob) ? `${glob}__*` : glob).replace(
    /\*+|\[!?[\w-]+\]|\W/g,
    (part) => {
      if (part.startsWith("*")) return ".*";
      if (part === "?") return ".";
      return part.length > 1 ? part.replace("[!", "[^") : `\\${part}`;
    },
  );
  return new RegExp(`^${source}$`, "i");
}
