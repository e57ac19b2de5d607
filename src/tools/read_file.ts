import { defineTool } from "../core/define_tool.ts";
import type { Tool } from "../core/tool.ts";
import * as z from "../libs/zod.ts";

export function readFileTool(): Tool {
  return defineTool({
    name: "read_file",
    description:
      "Read a text file as numbered lines. Only for part of a long file, give offset (first line) and limit (line count).",
    parameters: z.object({ file_path: z.string(), offset: z.optional(z.int()), limit: z.optional(z.int()) }),
    kind: "read",
    readOnly: true,
    effects: ({ file_path }) => [{ kind: "read", path: file_path, argument: "file_path", folder: false }],
    execute: async (args, context) => (await import("./files/page.ts")).readPage(args, context),
  });
}
