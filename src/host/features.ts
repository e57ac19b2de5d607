import type { Configuration } from "../config/configuration.ts";
import { allowsMcpServer } from "../config/managed.ts";
import { invalidInput } from "../core/errors.ts";
import type { Extension, ExtensionHost } from "../core/extension.ts";
import { absolutePath } from "../core/paths.ts";
import type { Parent } from "../core/sub_agent.ts";
import type { Tool } from "../core/tool.ts";
import { lintTools } from "../core/tool_lint.ts";
import { BUILT_IN_TOOL_NAMES } from "../core/tool_registry.ts";
import { createSubAgents, type SubAgents } from "../extensions/agents/sub_agents.ts";
import { survey } from "../extensions/folders.ts";
import type { Mcp } from "../extensions/mcp/api.ts";
import type { McpServerConfig } from "../extensions/mcp/config.ts";
import { discoverServers } from "../extensions/mcp/registry.ts";
import { expandVariables } from "../extensions/mcp/variables.ts";
import { discoverPlugins } from "../extensions/plugins/discover.ts";
import type { Plugin } from "../extensions/plugins/plugin.ts";
import { createSkills, type Skills } from "../extensions/skills/skills.ts";
import type { AgentaoOptions } from "./options.ts";

/** The extensions that an agent found. `mcp` is absent when no server is configured. */
export type Features = { plugins: readonly Plugin[]; skills: Skills; subAgents: SubAgents; mcp?: Mcp };

/** What is configured. Finding it starts no process. */
export type Found = { plugins: readonly Plugin[]; servers: Readonly<Record<string, McpServerConfig>> };

export type FeatureSetting = {
  host: ExtensionHost;
  options: AgentaoOptions;
  configuration: Configuration;
  parent: Parent;
  onActiveSkillsChanged(names: readonly string[]): void;
  /** Takes an extension as soon as it exists, so that it is closed even if a later step fails. */
  adopt(extension: Extension): void;
};

export async function findFeatures({ host, options, configuration }: FeatureSetting): Promise<Found> {
  const directories = (options.pluginDirectories ?? []).map((path) => absolutePath(path, host));
  const mayExist = survey(host);
  const plugins = await discoverPlugins(host, directories, mayExist);
  const registered = {
    ...await (options.mcpRegistry?.listServers() ?? discoverServers(host, mayExist)),
    ...options.mcpServers,
  };
  const servers = new Map(Object.entries(options.extraMcpServers ?? {}));
  const add = (name: string, config: McpServerConfig) =>
    servers.set(
      name,
      expandVariables(
        config,
        host.environment,
        (variable) => host.warn(`MCP server "${name}": $${variable} is not set`),
      ),
    );

  for (const [name, config] of Object.entries(registered)) if (!servers.has(name)) add(name, config);
  const owners = plugins.map((plugin) => {
    const own = Object.entries(plugin.mcpServers).filter(([name, config]) => {
      if (!servers.has(name)) return add(name, config);
      host.warn(`The MCP server "${name}" of the plugin "${plugin.name}" was skipped: the name is taken`);
    });
    return { ...plugin, mcpServers: Object.fromEntries(own) };
  });
  for (const [name, config] of servers) {
    if (allowsMcpServer(configuration.managed, name, config)) continue;
    const refusal = `The managed policy does not allow the MCP server "${name}"`;
    if (config.required) throw invalidInput(refusal);
    host.warn(`${refusal}, so it was not started`);
    servers.delete(name);
  }
  return { plugins: owners, servers: Object.fromEntries(servers) };
}

export async function startFeatures(setting: FeatureSetting, found: Found, signal: AbortSignal): Promise<Features> {
  const { host, options, configuration, parent, adopt } = setting;
  const { mcp, plugins } = await startMcp(setting, found, signal);
  // Anew, since the operator's setup commands may have installed something.
  const mayExist = survey(host);
  const skills = await createSkills(host, {
    plugins,
    mayExist,
    offerBundled: options.interactive,
    onActiveChanged: setting.onActiveSkillsChanged,
  });
  adopt(skills);
  const subAgents = await createSubAgents(host, {
    parent,
    plugins,
    mayExist,
    builtIn: options.enableBuiltinAgents ?? configuration.settings.enableBuiltinAgents ?? false,
    outliveTurn: options.interactive,
  });
  adopt(subAgents);

  // After the sub-agents, so that a Stop hook sees the answer that takes their results into account.
  const hooks = plugins.flatMap((plugin) => plugin.hooks);
  const last = [
    ...hooks.length > 0 ? [(await import("../extensions/hooks/hooks.ts")).createHooks(host, hooks)] : [],
    ...options.extensions ?? [],
  ];
  last.forEach(adopt);
  await Promise.all(last.map((extension) => extension.start?.(signal)));
  checkHostTools((options.extensions ?? []).flatMap((extension) => extension.tools?.() ?? []));
  return { plugins, skills, subAgents, mcp };
}

/** An extension's tools stand beside all others, so a name that is taken would be offered twice. */
function checkHostTools(tools: readonly Tool[]): void {
  const error = lintTools(tools).find(({ level }) => level === "error");
  if (error) throw invalidInput(error.message);
  const names = tools.map(({ name }) => name);
  const taken = names.find((name, index) =>
    BUILT_IN_TOOL_NAMES.includes(name) || /^(mcp|agent)_/.test(name) || names.indexOf(name) < index
  );
  if (taken) throw invalidInput(`An extension cannot name a tool "${taken}"; to replace a tool, use extraTools`);
}

/** A plugin with a tool that fails the lint loses all its tools. Its hooks stay, since they may be guards. */
async function startMcp({ host, adopt }: FeatureSetting, { plugins, servers }: Found, signal: AbortSignal) {
  if (Object.keys(servers).length === 0) return { plugins };
  const mcp = (await import("../extensions/mcp/mcp.ts")).createMcp(host, servers);
  const rejected: string[] = [];
  adopt({
    ...mcp,
    tools() {
      const withheld = new Set(rejected.flatMap(mcp.toolsOf));
      return mcp.tools?.().filter((tool) => !withheld.has(tool)) ?? [];
    },
  });
  await mcp.start?.(signal);

  const linted = plugins.map((plugin): Plugin => {
    const names = Object.keys(plugin.mcpServers).filter((name) => name in servers);
    const errors = lintTools(names.flatMap(mcp.toolsOf)).filter(({ level }) => level === "error").map((it) =>
      it.message
    );
    if (errors.length === 0) return plugin;
    rejected.push(...names);
    host.warn(`The plugin "${plugin.name}" failed, and its tools are not offered. ${errors.join(". ")}`);
    return { ...plugin, status: "failed", errors, skills: [], agents: [], commands: [] };
  });
  await Promise.all(rejected.map(mcp.disconnect));
  return { mcp, plugins: linted };
}
