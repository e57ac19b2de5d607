import { absolutePath } from "../base/paths.ts";
import { allowsMcpServer } from "../config/managed.ts";
import { invalidInput } from "../core/errors.ts";
import type { Parent } from "../core/ports/sub_agent.ts";
import { createSubAgents, type SubAgents } from "../extensions/agents/sub_agents.ts";
import type { Mcp } from "../extensions/mcp/api.ts";
import type { McpServerConfig } from "../extensions/mcp/config.ts";
import { fileMcpRegistry, mergeServers } from "../extensions/mcp/registry.ts";
import { discoverPlugins } from "../extensions/plugins/discover.ts";
import type { Plugin } from "../extensions/plugins/plugin.ts";
import { createSkills, type Skills } from "../extensions/skills/skills.ts";
import type { AgentParts } from "./assemble.ts";
import type { AgentaoOptions } from "./options.ts";
import { lintTools } from "./tool_lint.ts";
import { checkExtensionTools } from "./tool_registry.ts";

/** The extensions that an agent found. `mcp` is absent when no server is configured. */
export type Features = { plugins: readonly Plugin[]; skills: Skills; subAgents: SubAgents; mcp?: Mcp };

/** The plugins and MCP servers that are configured. Finding them starts no process. */
export type Discovered = { plugins: readonly Plugin[]; servers: Readonly<Record<string, McpServerConfig>> };

export async function discover(options: AgentaoOptions, parts: AgentParts): Promise<Discovered> {
  const { extensionContext: context, configuration } = parts;
  const directories = (options.pluginDirectories ?? []).map((path) => absolutePath(path, context));
  const found = await discoverPlugins(context, directories);
  const registered = await (options.mcpRegistry ?? fileMcpRegistry(context)).listServers();
  const { servers, plugins } = mergeServers({
    literal: options.extraMcpServers ?? {},
    configured: { ...registered, ...options.mcpServers },
    plugins: found,
  }, context);
  for (const [name, config] of servers) {
    if (allowsMcpServer(configuration.managed, name, config)) continue;
    const refusal = `The managed policy does not allow the MCP server "${name}"`;
    if (config.required) throw invalidInput(refusal);
    context.warn(`${refusal}, so it was not started`);
    servers.delete(name);
  }
  return { plugins, servers: Object.fromEntries(servers) };
}

/** What the extensions need from the agent that they serve. */
type AgentServices = { parent: Parent; onActiveSkillsChanged(names: readonly string[]): void };

/** Starts the extensions that `assemble` lists. MCP is first, since a plugin whose tools fail the lint loses its skills. */
export async function startFeatures(
  options: AgentaoOptions,
  parts: AgentParts,
  { parent, onActiveSkillsChanged, signal, ...discovered }: Discovered & AgentServices & { signal: AbortSignal },
): Promise<Features> {
  const { extensionContext: context, configuration, started } = parts;
  const { mcp, plugins } = await startMcp(parts, discovered, signal);
  const skills = started.skills = await createSkills(context, {
    plugins,
    offerBundled: options.interactive,
    onActiveChanged: onActiveSkillsChanged,
  });
  const subAgents = started.subAgents = await createSubAgents(context, {
    parent,
    plugins,
    builtIn: options.enableBuiltinAgents ?? configuration.settings.enableBuiltinAgents,
    outliveTurn: options.interactive,
  });
  const hooks = plugins.flatMap((plugin) => plugin.hooks);
  if (hooks.length > 0) started.hooks = (await import("../extensions/hooks/hooks.ts")).createHooks(context, hooks);
  const hosts = started.hosts = options.extensions ?? [];
  await Promise.all([started.hooks, ...hosts].map((extension) => extension?.start?.(signal)));
  checkExtensionTools(hosts.flatMap((extension) => extension.tools?.() ?? []));
  return { plugins, skills, subAgents, mcp };
}

/** A plugin with a tool that fails the lint loses all its tools. Its hooks stay, since they may be guards. */
async function startMcp(parts: AgentParts, { plugins, servers }: Discovered, signal: AbortSignal) {
  const { extensionContext: context, started } = parts;
  if (Object.keys(servers).length === 0) return { plugins };
  const mcp = (await import("../extensions/mcp/mcp.ts")).createMcp(context, servers);
  const rejected: string[] = [];
  started.mcp = {
    ...mcp,
    tools() {
      const withheld = new Set(rejected.flatMap(mcp.toolsOf));
      return mcp.tools?.().filter((tool) => !withheld.has(tool)) ?? [];
    },
  };
  await mcp.start?.(signal);

  const linted = plugins.map((plugin): Plugin => {
    const names = Object.keys(plugin.mcpServers).filter((name) => name in servers);
    const issues = lintTools(names.flatMap(mcp.toolsOf));
    const errors = issues.filter(({ level }) => level === "error").map(({ message }) => message);
    if (errors.length === 0) return plugin;
    rejected.push(...names);
    context.warn(`The plugin "${plugin.name}" failed, and its tools are not offered. ${errors.join(". ")}`);
    return { ...plugin, status: "failed", errors, skills: [], agents: [], commands: [] };
  });
  await Promise.all(rejected.map(mcp.disconnect));
  return { mcp, plugins: linted };
}
