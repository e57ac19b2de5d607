import type { JsonObject } from "../../base/json.ts";
import { oneLine } from "../../base/text.ts";
import type { Tool, ToolOutput } from "../../core/tool.ts";
import type { ListedTool } from "./catalogue.ts";
import { type McpCaller, type McpConnection, McpRequestError } from "./connection.ts";
import { callTool, listResources, readResource } from "./offerings.ts";
import { type NameClaim, toolNames } from "./tool_names.ts";

/** Something that the model can call on a server, before it has its name. */
type UnnamedTool = NameClaim & {
  connection: McpConnection;
  listed: ListedTool;
  run(args: JsonObject, caller: McpCaller): Promise<string | ToolOutput>;
};

const LIST_RESOURCES: ListedTool = {
  name: "list_resources",
  description: "List the resources that this server offers for reading.",
  inputSchema: { type: "object", properties: {} },
  readOnly: true,
  destructive: false,
};

const READ_RESOURCE: ListedTool = {
  ...LIST_RESOURCES,
  name: "read_resource",
  description: "Read one of this server's resources.",
  inputSchema: { type: "object", properties: { uri: { type: "string" } }, required: ["uri"] },
};

/** The servers' tools as the model gets them: sorted by name, and the same objects while nothing about them changes. */
export class ToolSet {
  all: readonly Tool[] = [];
  #entries = new Map<string, { server: string; tool: Tool }>();

  of(server: string): Tool[] {
    const own = new Set(this.#entries.values().filter((entry) => entry.server === server).map(({ tool }) => tool));
    return this.all.filter((tool) => own.has(tool));
  }

  update(connections: readonly McpConnection[]): void {
    const unnamed = connections.flatMap(listUnnamedTools);
    const names = toolNames(unnamed);
    this.#entries = new Map(unnamed.map((tool, index) => {
      const key = JSON.stringify([names[index], tool.server, tool.ours, tool.listed]);
      return [key, this.#entries.get(key) ?? { server: tool.server, tool: createTool(names[index]!, tool) }];
    }));
    this.all = [...this.#entries.values()].map(({ tool }) => tool).sort((a, b) => a.name < b.name ? -1 : 1);
  }
}

function listUnnamedTools(connection: McpConnection): UnnamedTool[] {
  const tool = (listed: ListedTool, run: UnnamedTool["run"], ours?: boolean): UnnamedTool => (
    { server: connection.name, tool: listed.name, ours, connection, listed, run }
  );
  const own = connection.tools.map((listed) =>
    tool(listed, (args, caller) => callTool(connection, listed, args, caller))
  );
  if (!connection.hasResources) return own;
  return [
    ...own,
    tool(LIST_RESOURCES, (_, caller) => resourceLines(connection, caller), true),
    tool(READ_RESOURCE, ({ uri }, caller) => readResource(connection, String(uri), caller), true),
  ];
}

/** A tool's annotations are believed only if its server is trusted. */
function createTool(name: string, { connection, listed, run }: UnnamedTool): Tool {
  const trusted = connection.config.trust === true;
  return {
    name,
    description: `[MCP:${connection.name}] ${listed.description}`,
    parameters: listed.inputSchema,
    source: "mcp",
    readOnly: trusted && listed.readOnly && !listed.destructive,
    destructive: trusted && listed.destructive,
    requiresConfirmation: !trusted || listed.destructive,
    async execute(args, context) {
      try {
        return await run(args, context);
      } catch (error) {
        if (error instanceof McpRequestError) return { text: error.message, failed: true };
        throw error;
      }
    },
  };
}

async function resourceLines(connection: McpConnection, caller: McpCaller): Promise<string> {
  const lines = (await listResources(connection, caller)).map(({ uri, name, description, isTemplate }) =>
    `${uri}${isTemplate ? " (template)" : ""}: ${oneLine([name, description].filter(Boolean).join(". "), 200)}`
  );
  return lines.join("\n") || "The server has no resources.";
}
