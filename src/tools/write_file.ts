import { defineTool } from "../core/define_tool.ts";
import type { Tool } from "../core/tool.ts";
import * as z from "../libs/zod.ts";
import { editingTool } from "./files/edit.ts";

const parameters = z.object({ file_path: z.string(), content: z.string(), append: z.optional(z.boolean()) });

export type WriteArguments = z.infer<typeof parameters>;

export function writeFileTool(): Tool {
  return defineTool({
    name: "write_file",
    description: "Create or overwrite a file, making its folders. To change part of a file use replace.",
    parameters,
    ...editingTool<WriteArguments>(async (args, context) =>
      (await import("./files/write.ts")).planWrite(args, context)
    ),
  });
}
