import type { JsonObject } from "../../base/json.ts";
import { clip } from "../../base/text.ts";
import type { Warn } from "../../base/warnings.ts";
import type { Client, RequestOptions } from "../../libs/mcp_client.ts";
import * as z from "../../libs/zod.ts";
import { isRefusal } from "./failures.ts";

const MAX_PAGES = 100;
const MAX_TOOLS = 1024;
const MAX_DESCRIPTION_CHARS = 8000;
const MAX_CURSOR_CHARS = 65_536;

/** A tool as a server lists it. */
export type ListedTool = {
  name: string;
  description: string;
  inputSchema: JsonObject;
  readOnly: boolean;
  destructive: boolean;
};

// Looser than the client's own schema, which rejects the whole list if one tool is malformed.
const pageSchema = z.object({ tools: z.array(z.unknown()), nextCursor: z.nullish(z.string()) });
const toolSchema = z.object({
  name: z.string().check(z.minLength(1)),
  description: z.nullish(z.string()),
  inputSchema: z.nullish(z.record(z.string(), z.unknown())),
  annotations: z.nullish(z.record(z.string(), z.unknown())),
  execution: z.nullish(z.record(z.string(), z.unknown())),
});

/** Reads all pages of a server's tool list. */
export async function listTools(client: Client, options: RequestOptions, warn: Warn): Promise<ListedTool[]> {
  if (!client.getServerCapabilities()?.tools) return [];
  const entries: unknown[] = [];
  const cursors = new Set<string>();
  let cursor: string | undefined;
  while (true) {
    const request = client.request({ method: "tools/list", params: { cursor } }, pageSchema, options);
    // The protocol allows an empty cursor. Older servers mean "no more pages" by it, and refuse it or start over.
    const page = cursor === "" ? await request.catch(ignoreRefusal) : await request;
    if (!page || (cursor === "" && JSON.stringify(page.tools[0]) === JSON.stringify(entries[0]))) break;
    if (entries.length + page.tools.length > MAX_TOOLS) throw new Error(`it lists more than ${MAX_TOOLS} tools`);
    entries.push(...page.tools);
    if (typeof page.nextCursor !== "string" || (page.nextCursor === "" && cursor === "")) break;
    cursor = page.nextCursor;
    if (cursors.has(cursor) || cursors.add(cursor).size >= MAX_PAGES) throw new Error("its tool list never ends");
    if (cursor.length > MAX_CURSOR_CHARS) throw new Error(`its cursor is longer than ${MAX_CURSOR_CHARS} characters`);
  }

  const tools = entries.flatMap((entry) => z.safeParse(toolSchema, entry).data ?? []);
  if (tools.length < entries.length) warn(`left out ${entries.length - tools.length} malformed tool(s)`);
  // The protocol takes a tool that is not read-only to be destructive, unless it says otherwise. A server without any
  // annotations says nothing by that, so the operator's trust decides.
  const usesHints = tools.some(({ annotations }) => annotations);
  const byName = new Map(tools.map((tool) => [tool.name, tool]));
  // A tool that runs only as a task would refuse every call of ours.
  return [...byName.values()].filter(({ execution }) => execution?.taskSupport !== "required").map((tool) => {
    const { $schema: _dialect, ...schema } = (tool.inputSchema ?? {}) as JsonObject;
    return {
      name: tool.name,
      description: clip(tool.description ?? "", MAX_DESCRIPTION_CHARS),
      inputSchema: { ...schema, type: schema.type ?? "object", properties: schema.properties ?? {} },
      readOnly: tool.annotations?.readOnlyHint === true,
      destructive:
        (tool.annotations?.destructiveHint ?? (usesHints && tool.annotations?.readOnlyHint !== true)) !== false,
    };
  });
}

function ignoreRefusal(error: unknown): undefined {
  if (!isRefusal(error)) throw error;
}
