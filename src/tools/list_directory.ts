import { defineTool } from "../core/define_tool.ts";
import type { Tool } from "../core/tool.ts";
import * as z from "../libs/zod.ts";

export function listDirectoryTool(): Tool {
  return defineTool({
    name: "list_directory",
    description: "List a folder.",
    parameters: z.object({ directory_path: z.optional(z.string()), recursive: z.optional(z.boolean()) }),
    kind: "read",
    readOnly: true,
    effects: (
      { directory_path = "." },
    ) => [{ kind: "read", path: directory_path, argument: "directory_path", folder: true }],
    execute: async ({ directory_path = ".", recursive = false }, context) =>
      (await import("./files/listing.ts")).listFolder(directory_path, recursive, context),
  });
}
