import type { Environment } from "../base/json.ts";
import { defineTool } from "../core/define_tool.ts";
import type { Tool } from "../core/tool.ts";
import * as z from "../libs/zod.ts";
import type { WebOptions } from "./web/options.ts";

const parameters = z.object({ url: z.string(), extract_text: z.optional(z.boolean()), offset: z.optional(z.int()) });

export type FetchArguments = z.infer<typeof parameters>;

export function webFetchTool(options: WebOptions, environment: Environment): Tool {
  return defineTool({
    name: "web_fetch",
    description: "Fetch a URL as Markdown, or raw if extract_text is false.",
    parameters,
    kind: "fetch",
    readOnly: true,
    requiresConfirmation: true,
    effects: ({ url }) => [{ kind: "fetch", url }],
    execute: async (args, context) =>
      (await import("./web/page.ts")).fetchPage(args, { options, environment }, context),
  });
}
