import { defineTool } from "../core/define_tool.ts";
import type { Tool } from "../core/tool.ts";
import * as z from "../libs/zod.ts";
import { parseTarget } from "./search/target.ts";

export function globTool(): Tool {
  return defineTool({
    name: "glob",
    description: "Find files by a path pattern such as src/**/*.{ts,js}. Skips ignored files.",
    parameters: z.object({ pattern: z.string(), directory: z.optional(z.string()) }),
    kind: "search",
    readOnly: true,
    effects: ({ pattern, directory }) => [
      { kind: "read", path: parseTarget(pattern, directory).path, argument: "directory", folder: true },
    ],
    execute: async ({ pattern, directory }, context) =>
      (await import("./search/find_files.ts")).findFiles(parseTarget(pattern, directory), context),
  });
}
