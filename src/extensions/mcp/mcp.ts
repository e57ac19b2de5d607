import { clip, didYouMean } from "../../base/text.ts";
import { abortable, settlesWithin } from "../../base/time.ts";
import { AgentaoError, invalidInput, messageOf } from "../../core/errors.ts";
import type { Extension, ExtensionContext } from "../../core/extension.ts";
import type { Mcp } from "./api.ts";
import type { McpServerConfig } from "./config.ts";
import { McpConnection } from "./connection.ts";
import { registerSecrets } from "./credentials.ts";
import { getPrompt, listPrompts, listResources, readResource } from "./offerings.ts";
import { ToolSet } from "./tools.ts";

/** How long the first request waits for a server that is neither required nor given a limit of its own. */
const PATIENCE_MS = 10_000;
const MAX_INSTRUCTION_CHARS = 2000;

/** Offers these servers' tools. Nothing is started before `start`; variables in the entries are already expanded. */
export function createMcp(
  context: ExtensionContext,
  servers: Readonly<Record<string, McpServerConfig>>,
  { patienceMs = PATIENCE_MS }: { patienceMs?: number } = {},
): Extension & Mcp {
  const tools = new ToolSet();
  const connections: McpConnection[] = Object.keys(servers).sort()
    .map((name) => new McpConnection(name, servers[name]!, context, () => tools.update(connections)));
  for (const { config } of connections) registerSecrets(config, context);

  function requireConnection(server: string): McpConnection {
    const connection = connections.find(({ name }) => name === server);
    if (connection) return connection;
    throw invalidInput(`There is no MCP server "${server}"${didYouMean(server, Object.keys(servers))}`);
  }

  async function start(connection: McpConnection): Promise<void> {
    const { name, config, startupSeconds } = connection;
    const connecting = connection.connect().then(() => {}, (cause) => {
      if (!config.required) return connection.warn(`did not start, so its tools are missing: ${messageOf(cause)}`);
      const message = `The required MCP server "${name}" did not start: ${context.redactor.mask(messageOf(cause))}`;
      throw new AgentaoError({ type: "runtime_error", message });
    });
    if (config.required || startupSeconds !== undefined) return await connecting;
    if (await settlesWithin(connecting, patienceMs)) return;
    const advice = 'To wait, set "required" or "timeout"';
    connection.warn(`not ready after ${patienceMs / 1000} s; going on without its tools until it is. ${advice}`);
  }

  async function fromAllConnected<T>(list: (connection: McpConnection) => Promise<T[]>, signal?: AbortSignal) {
    const connected = connections.filter((connection) => connection.status().status === "connected");
    const lists = await Promise.all(connected.map((connection) =>
      list(connection).catch((error) => {
        signal?.throwIfAborted();
        connection.warn(messageOf(error));
        return [];
      })
    ));
    return lists.flat();
  }

  return {
    async start(signal) {
      signal.throwIfAborted();
      await abortable(Promise.all(connections.filter(({ config }) => !config.disabled).map(start)), signal);
    },
    tools: () => tools.all,
    // The model treats the system message as the operator's, so only a trusted server may add to it.
    systemText: () =>
      connections.flatMap(({ name, config, instructions }) =>
        config.trust && instructions?.trim()
          ? `The MCP server "${name}" says about its tools:\n${
            clip(context.redactor.mask(instructions.trim()), MAX_INSTRUCTION_CHARS)
          }`
          : []
      ).join("\n\n") || undefined,
    runsOutsideSandbox: () => ({ what: "MCP servers", names: connections.map(({ name }) => name) }),
    close: async () => void await Promise.all(connections.map((connection) => connection.close())),

    status: () => connections.map((connection) => connection.status()),
    toolsOf: (server) => tools.of(requireConnection(server).name),
    disconnect: async (server) => await requireConnection(server).disconnect(),
    listPrompts: (signal) => fromAllConnected((connection) => listPrompts(connection, { signal }), signal),
    getPrompt: async (server, name, args = {}, signal) =>
      await getPrompt(requireConnection(server), { name, arguments: args }, { signal }),
    listResources: (signal) => fromAllConnected((connection) => listResources(connection, { signal }), signal),
    readResource: async (server, uri, signal) => await readResource(requireConnection(server), uri, { signal }),
  };
}
