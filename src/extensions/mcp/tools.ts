import type { JsonObject } from "../../base/json.ts";
import { oneLine } from "../../base/text.ts";
import type { Tool, ToolContext, ToolOutput } from "../../core/tool.ts";
import type { ToolDefinition } from "../../libs/mcp_client.ts";
import type { ListedTool } from "./catalogue.ts";
import { type Caller, type Connection, McpRequestError } from "./connection.ts";
import { textOfResult } from "./content.ts";
import { listResources, readResource } from "./offerings.ts";
import { type NameClaim, toolNames } from "./tool_names.ts";

/** Something that the model can call on a server, before it has its name. */
type Offer = NameClaim & {
  connection: Connection;
  listed: ListedTool;
  run(args: JsonObject, caller: Caller): Promise<string | ToolOutput>;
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

  update(connections: readonly Connection[]): void {
    const offers = connections.flatMap(offersOf);
    const names = toolNames(offers);
    this.#entries = new Map(offers.map((offer, index) => {
      const key = JSON.stringify([names[index], offer.server, offer.ours, offer.listed]);
      return [key, this.#entries.get(key) ?? { server: offer.server, tool: toolOf(names[index]!, offer) }];
    }));
    this.all = [...this.#entries.values()].map(({ tool }) => tool).sort((a, b) => a.name < b.name ? -1 : 1);
  }
}

function offersOf(connection: Connection): Offer[] {
  const offer = (listed: ListedTool, run: Offer["run"], ours?: boolean): Offer => (
    { server: connection.name, tool: listed.name, ours, connection, listed, run }
  );
  const own = connection.tools.map((listed) => offer(listed, (args, caller) => call(connection, listed, args, caller)));
  if (!connection.hasResources) return own;
  return [
    ...own,
    offer(LIST_RESOURCES, (_, caller) => resourceLines(connection, caller), true),
    offer(READ_RESOURCE, ({ uri }, caller) => readResource(connection, String(uri), caller), true),
  ];
}

/** Only a trusted server's word on what a tool does counts. */
function toolOf(name: string, { connection, listed, run }: Offer): Tool {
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
        return await run(args, callerOf(context));
      } catch (error) {
        if (error instanceof McpRequestError) return { text: error.message, failed: true };
        throw error;
      }
    },
  };
}

function callerOf(context: ToolContext): Caller {
  return {
    signal: context.signal,
    askUser: (question) => context.askUser(question),
    progress: (text) => context.progress(text),
  };
}

async function call(connection: Connection, listed: ListedTool, args: JsonObject, caller: Caller): Promise<ToolOutput> {
  const { name, inputSchema } = listed;
  // Without an output schema: a result that strays from it is still the result of a call that took place.
  const toolDefinition = { name, inputSchema } as ToolDefinition;
  const result = await connection.request(
    caller,
    (client, options) => client.callTool({ name, arguments: args }, { ...options, toolDefinition }),
  );
  const text = textOfResult(result);
  return result.isError ? { text: `MCP tool error: ${text}`, failed: true } : { text };
}

async function resourceLines(connection: Connection, caller: Caller): Promise<string> {
  const lines = (await listResources(connection, caller)).map(({ uri, name, description, isTemplate }) =>
    `${uri}${isTemplate ? " (template)" : ""}: ${oneLine([name, description].filter(Boolean).join(". "), 200)}`
  );
  return lines.join("\n") || "The server has no resources.";
}
