import { defineTool } from "../core/define_tool.ts";
import type { Tool } from "../core/tool.ts";
import * as z from "../libs/zod.ts";
import { editingTool } from "./files/edit.ts";

const parameters = z.object({
  file_path: z.string(),
  old_text: z.string(),
  new_text: z.string(),
  replace_all: z.optional(z.boolean()),
});

export type ReplaceArguments = z.infer<typeof parameters>;

export function replaceTool(): Tool {
  return defineTool({
    name: "replace",
    description: "Edit a file. Copy old_text exactly, without line numbers; it must be unique unless replace_all.",
    parameters,
    ...editingTool<ReplaceArguments>(async (args, context) =>
      (await import("./files/replacement.ts")).planReplacement(args, context)
    ),
  });
}
