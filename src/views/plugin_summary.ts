import type { Plugin } from "../extensions/plugins/plugin.ts";

/** What a plugin adds, as in `skills: 2, hooks: 1`. A failed one adds nothing. */
export function additionsOf({ status, skills, agents, commands, hooks, mcpServers }: Plugin): string {
  if (status !== "ok") return "";
  const parts = { skills, "sub-agents": agents, commands, hooks, "MCP servers": Object.keys(mcpServers) };
  return Object.entries(parts).flatMap(([kind, { length }]) => length > 0 ? `${kind}: ${length}` : []).join(", ");
}

/** Each with its plugin's name before it. */
export function problemsOf(plugins: readonly Plugin[]): { warnings: string[]; errors: string[] } {
  const named = (kind: "warnings" | "errors") =>
    plugins.flatMap((plugin) => plugin[kind].map((text) => `${plugin.name}: ${text}`));
  return { warnings: named("warnings"), errors: named("errors") };
}
