// A server's resources and prompts. They are read when asked for, so they are never out of date.
import { ProtocolError, ProtocolErrorCode } from "../../libs/mcp_client.ts";
import type { McpPrompt, McpResource } from "./api.ts";
import type { McpCaller, McpConnection } from "./connection.ts";
import { blockToText, resourceToText } from "./content.ts";

export function listResources(connection: McpConnection, caller: McpCaller): Promise<McpResource[]> {
  return connection.request(caller, async (client, options) => {
    const [plain, templates] = await Promise.all([
      client.listResources(undefined, options).then(({ resources }) => resources, noneIfUnknown),
      client.listResourceTemplates(undefined, options).then((list) => list.resourceTemplates, noneIfUnknown),
    ]);
    return [
      ...plain.map((resource) => ({ ...resource, isTemplate: false })),
      ...templates.map((template) => ({ ...template, uri: template.uriTemplate, isTemplate: true })),
    ].map(({ uri, name, description, mimeType, isTemplate }) => (
      { server: connection.name, uri, name, description, mimeType, isTemplate }
    ));
  });
}

export async function readResource(connection: McpConnection, uri: string, caller: McpCaller): Promise<string> {
  const { contents } = await connection.request(caller, (client, options) => client.readResource({ uri }, options));
  return contents.map(resourceToText).join("\n");
}

export async function listPrompts(connection: McpConnection, caller: McpCaller): Promise<McpPrompt[]> {
  const { prompts } = await connection.request(caller, (client, options) => client.listPrompts(undefined, options));
  return prompts.map(({ name, description, arguments: args = [] }) => (
    { server: connection.name, name, description, arguments: args }
  ));
}

export async function getPrompt(
  connection: McpConnection,
  prompt: { name: string; arguments: Record<string, string> },
  caller: McpCaller,
): Promise<string> {
  const { messages } = await connection.request(caller, (client, options) => client.getPrompt(prompt, options));
  return messages.map(({ content }) => blockToText(content)).join("\n\n");
}

/** Many servers have only one of the two lists. */
function noneIfUnknown(error: unknown): never[] {
  if (error instanceof ProtocolError && error.code === ProtocolErrorCode.MethodNotFound) return [];
  throw error;
}
