import { join } from "node:path";
import type { Environment } from "../../base/json.ts";
import type { Awaitable } from "../../base/time.ts";
import { expandReferences } from "../../base/variables.ts";
import type { OperatorContext } from "../../core/places.ts";
import { lstatIfPresent, unlessFailing } from "../../os/files.ts";
import { projectPath } from "../../os/project_folder.ts";
import type { Plugin } from "../plugins/plugin.ts";
import type { McpServerConfig } from "./config.ts";

type Servers = Readonly<Record<string, McpServerConfig>>;

/** Says which MCP servers an agent connects to. */
export type McpRegistry = {
  /** The servers by name. Asked once, when the agent starts. */
  listServers(): Awaitable<Record<string, McpServerConfig>>;
};

/** A registry of just these servers. */
export function inMemoryMcpRegistry(servers: Readonly<Record<string, McpServerConfig>>): McpRegistry {
  const kept = structuredClone(servers);
  return { listServers: () => structuredClone(kept) };
}

/** The servers of the user's `mcp.json`, and of the project's if it is trusted. Variables are not yet expanded. */
export function fileMcpRegistry(context: OperatorContext): McpRegistry {
  return { listServers: () => discoverServers(context) };
}

async function discoverServers(context: OperatorContext): Promise<Servers> {
  if (context.isolated) return {};
  const { agentaoHome, workingDirectory } = context;
  const [user, project] = [agentaoHome && join(agentaoHome, "mcp.json"), projectPath(workingDirectory, "mcp.json")]
    .map((path) => path && mayExist(path) ? path : undefined);
  if (!user && !project) return {};
  const { serversInFiles } = await import("./config_file.ts");
  // When the working directory is the home folder, the two paths name one file.
  return await serversInFiles({ user, project: project === user ? undefined : project }, context);
}

/** A path that cannot be examined counts as present, so that reading it reports the cause. */
function mayExist(path: string): boolean {
  return unlessFailing(() => lstatIfPresent(path) !== undefined) ?? true;
}

/**
 * Merges the servers of all sources. The first to use a name keeps it: `literal`, then `configured`, then each plugin.
 * Variables are expanded in all but `literal`. The plugins come back with only the servers that they kept.
 */
export function mergeServers(
  sources: { literal: Servers; configured: Servers; plugins: readonly Plugin[] },
  { environment, warn }: OperatorContext,
): { servers: Map<string, McpServerConfig>; plugins: Plugin[] } {
  const servers = new Map(Object.entries(sources.literal));
  function claim(name: string, config: McpServerConfig): boolean {
    if (servers.has(name)) return false;
    const warnUnset = (variable: string) => warn(`MCP server "${name}": $${variable} is not set`);
    servers.set(name, expandVariables(config, environment, warnUnset));
    return true;
  }

  for (const [name, config] of Object.entries(sources.configured)) claim(name, config);
  const plugins = sources.plugins.map((plugin) => {
    const kept = Object.entries(plugin.mcpServers).filter(([name, config]) => {
      if (claim(name, config)) return true;
      warn(`The MCP server "${name}" of the plugin "${plugin.name}" was skipped: the name is taken`);
    });
    return { ...plugin, mcpServers: Object.fromEntries(kept) };
  });
  return { servers, plugins };
}

/**
 * Fills in `$NAME`, `${NAME}`, `${env:NAME}` and `${NAME:-default}`. An unset variable becomes empty, and is reported
 * to `onUnset`. `token_command` is left to its shell.
 */
export function expandVariables(
  config: McpServerConfig,
  environment: Environment,
  onUnset?: (variable: string) => void,
): McpServerConfig {
  function expand(text: string, keepUnsetBare: boolean): string {
    return expandReferences(text, environment, (name, isBare) => {
      if (isBare && keepUnsetBare) return `$${name}`;
      onUnset?.(name);
      return "";
    });
  }
  const value = (item: string | number | boolean) => expand(String(item), false);
  const values = (record: object) =>
    Object.fromEntries(Object.entries(record).flatMap(([key, item]) => item === undefined ? [] : [[key, value(item)]]));

  const { args, env, headers, oauth } = config;
  const expanded: McpServerConfig = {
    ...config,
    ...args && { args: args.map(value) },
    ...env && { env: values(env) },
    ...headers && { headers: values(headers) },
    ...oauth && { oauth: { ...oauth, ...values(oauth) } },
  };
  for (const key of ["command", "cwd", "url", "client_cert", "client_key"] as const) {
    // A path or a URL may have a dollar sign of its own, as in `?$filter=`.
    if (config[key] !== undefined) expanded[key] = expand(config[key], true);
  }
  return expanded;
}
