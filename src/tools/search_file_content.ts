import { defineTool } from "../core/define_tool.ts";
import type { Tool } from "../core/tool.ts";
import * as z from "../libs/zod.ts";
import { parseTarget, type Target } from "./search/target.ts";

export function searchFileContentTool(): Tool {
  return defineTool({
    name: "search_file_content",
    description: "Find lines in files. pattern is literal unless regex. file_pattern is a glob. Skips ignored files.",
    parameters: z.object({
      pattern: z.string(),
      file_pattern: z.optional(z.string()),
      directory: z.optional(z.string()),
      case_sensitive: z._default(z.boolean(), true),
      regex: z.optional(z.boolean()),
    }),
    kind: "search",
    readOnly: true,
    effects: (args) => [{ kind: "read", path: searchTarget(args).path, argument: "directory", folder: true }],
    async execute(args, context) {
      const query = { pattern: args.pattern, caseSensitive: args.case_sensitive, regex: args.regex ?? false };
      return (await import("./search/find_lines.ts")).findLines(query, searchTarget(args), context);
    },
  });
}

/** As with grep's `--include`, a pattern without a slash is for names at any depth. */
function searchTarget({ file_pattern, directory }: { file_pattern?: string; directory?: string }): Target {
  const pattern = file_pattern || "*";
  return parseTarget(pattern.includes("/") ? pattern : pattern.replace(/^!?/, "$&**/"), directory);
}
