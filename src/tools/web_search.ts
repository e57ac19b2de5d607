import type { Environment } from "../base/json.ts";
import { defineTool } from "../core/define_tool.ts";
import type { Tool } from "../core/tool.ts";
import * as z from "../libs/zod.ts";
import type { WebOptions } from "./web/options.ts";

export function webSearchTool(options: WebOptions, environment: Environment): Tool {
  return defineTool({
    name: "web_search",
    description: "Search the web.",
    parameters: z.object({ query: z.string(), num_results: z._default(z.int(), 5) }),
    kind: "search",
    readOnly: true,
    requiresConfirmation: true,
    execute: async ({ query, num_results }, context) =>
      (await import("./web/search.ts")).searchWeb(query, num_results, { options, environment }, context),
  });
}
