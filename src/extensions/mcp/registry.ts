import { join } from "node:path";
import type { Awaitable } from "../../base/time.ts";
import type { OperatorContext } from "../../core/places.ts";
import { survey } from "../folders.ts";
import type { McpServerConfig } from "./config.ts";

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
export function fileMcpRegistry(surroundings: OperatorContext): McpRegistry {
  return { listServers: () => discoverServers(surroundings) };
}

export async function discoverServers(
  surroundings: OperatorContext,
  mayExist = survey(surroundings),
): Promise<Record<string, McpServerConfig>> {
  if (surroundings.isolated) return {};
  const { agentaoHome, workingDirectory } = surroundings;
  const [user, project] = [agentaoHome, join(workingDirectory, ".agentao")]
    .map((folder) => folder && join(folder, "mcp.json"))
    .map((path) => path && mayExist(path) ? path : undefined);
  if (!user && !project) return {};
  const { serversInFiles } = await import("./config_file.ts");
  // In the home folder the two are one file.
  return await serversInFiles({ user, project: project === user ? undefined : project }, surroundings);
}
