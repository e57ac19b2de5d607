// The tools that need no extension. This file holds only their schemas, which are terse because every request carries them.
// The implementations load on first use.
import type { Environment } from "../base/json.ts";
import { defineTool } from "../core/define_tool.ts";
import type { Effect, Tool } from "../core/tool.ts";
import * as z from "../libs/zod.ts";
import { refusingMisnamedArguments, withUnlistedParameter } from "./argument_names.ts";
import { editingTool } from "./files/edit.ts";
import { patchTool } from "./patch/tool.ts";
import { parseTarget, searchTarget } from "./search/target.ts";
import type { WebOptions } from "./web/options.ts";

const writeParameters = z.object({
  file_path: z.string(),
  content: z.string(),
  append: z.optional(z.boolean()),
  literal: z.optional(z.boolean()),
});
export type WriteArguments = z.infer<typeof writeParameters>;

const replaceParameters = z.object({
  file_path: z.string(),
  old_text: z.string(),
  new_text: z.string(),
  replace_all: z.optional(z.boolean()),
  literal: z.optional(z.boolean()),
});
export type ReplaceArguments = z.infer<typeof replaceParameters>;

const shellParameters = z.object({
  command: z.string(),
  description: z.optional(z.string()),
  working_directory: z.optional(z.string()),
  timeout: z._default(z.number(), 600),
  is_background: z.optional(z.boolean()),
});
export type ShellArguments = z.infer<typeof shellParameters>;

const waitParameters = z.object({ pid: z.int(), until: z.optional(z.string()), timeout: z._default(z.number(), 120) });
export type WaitArguments = z.infer<typeof waitParameters>;

/** The background jobs by process id, each with how much of its log the model has been shown. */
export type BackgroundJobs = Map<number, { logPath?: string; shownBytes: number }>;

const fetchParameters = z.object({
  url: z.string(),
  extract_text: z.optional(z.boolean()),
  offset: z.optional(z.int()),
});
export type FetchArguments = z.infer<typeof fetchParameters>;

export function builtInTools(options: { shellName: string; web: WebOptions; environment: Environment }): Tool[] {
  const { shellName, web, environment } = options;
  const webSettings = { options: web, environment };
  const jobs: BackgroundJobs = new Map();
  const forEditing = (tool: Tool) => refusingMisnamedArguments(withUnlistedParameter(tool, "literal"));
  const writeFile = forEditing(defineTool({
    name: "write_file",
    description: "Create or overwrite a file, making its folders. To change part of a file use replace.",
    parameters: writeParameters,
    effects: writesFile,
    ...editingTool<WriteArguments>(async () => (await import("./files/write.ts")).planWrite),
  }));
  const replace = forEditing(defineTool({
    name: "replace",
    description: "Edit a file. Copy old_text exactly, without line numbers; it must be unique unless replace_all.",
    parameters: replaceParameters,
    effects: writesFile,
    ...editingTool<ReplaceArguments>(async () => (await import("./files/replacement.ts")).planReplacement),
  }));
  const shell = refusingMisnamedArguments(defineTool({
    name: "run_shell_command",
    description: `Run a ${shellName} command. No stdin, no state between calls. ` +
      "timeout: seconds without output. Use is_background for servers.",
    parameters: shellParameters,
    kind: "execute",
    destructive: true,
    requiresConfirmation: true,
    effects: ({ command, working_directory }) => [{ kind: "command", command, cwd: working_directory || "." }],
    execute: async (args, context) => (await import("./shell/command.ts")).runCommand(args, jobs, context),
  }));
  const others = [
    defineTool({
      name: "wait_for_job",
      description: "Wait for a background job to end, or to print the text until.",
      parameters: waitParameters,
      readOnly: true,
      needs: [shell],
      execute: async (args, context) => (await import("./shell/jobs.ts")).waitForJob(args, jobs, context),
    }),
    defineTool({
      name: "read_file",
      description:
        "Read text as numbered lines, or an image. For part of a long file: offset (first line), limit (count).",
      parameters: z.object({ file_path: z.string(), offset: z.optional(z.int()), limit: z.optional(z.int()) }),
      kind: "read",
      readOnly: true,
      effects: ({ file_path }) => [{ kind: "read", path: file_path, argument: "file_path", folder: false }],
      execute: async (args, context) => (await import("./files/page.ts")).readPage(args, context),
    }),
    defineTool({
      name: "list_directory",
      description: "List a folder.",
      parameters: z.object({ directory_path: z.optional(z.string()), recursive: z.optional(z.boolean()) }),
      kind: "read",
      readOnly: true,
      effects: (args) => [{ kind: "read", path: args.directory_path ?? ".", argument: "directory_path", folder: true }],
      execute: async ({ directory_path = ".", recursive = false }, context) =>
        (await import("./files/listing.ts")).listFolder(directory_path, recursive, context),
    }),
    defineTool({
      name: "glob",
      description: "Find files by a path pattern such as src/**/*.{ts,js}. Skips ignored files.",
      parameters: z.object({ pattern: z.string(), directory: z.optional(z.string()) }),
      kind: "search",
      readOnly: true,
      effects: ({ pattern, directory }) => [
        { kind: "read", path: parseTarget(pattern, directory).path, argument: "directory", folder: true },
      ],
      execute: async ({ pattern, directory }, context) =>
        (await import("./search/find.ts")).findFiles(parseTarget(pattern, directory), context),
    }),
    defineTool({
      name: "search_file_content",
      description:
        "Find lines in files. pattern is literal unless regex. file_pattern: glob. context: lines around a match.",
      parameters: z.object({
        pattern: z.string(),
        file_pattern: z.optional(z.string()),
        directory: z.optional(z.string()),
        case_sensitive: z._default(z.boolean(), true),
        regex: z.optional(z.boolean()),
        context: z.optional(z.int()),
      }),
      kind: "search",
      readOnly: true,
      effects: (args) => [{ kind: "read", path: searchTarget(args).path, argument: "directory", folder: true }],
      async execute(args, context) {
        const { pattern, regex, case_sensitive: caseSensitive, context: contextLines } = args;
        const query = { pattern, regex, caseSensitive, contextLines };
        return (await import("./search/find.ts")).findLines(query, searchTarget(args), context);
      },
    }),
    defineTool({
      name: "ask_user",
      description: "Ask the user, only if you cannot go on without the answer.",
      parameters: z.object({
        question: z.string(),
        header: z.optional(z.string()),
        options: z.optional(z.array(z.string())),
        multiple: z.optional(z.boolean()),
        allow_custom: z.optional(z.boolean()),
      }),
      readOnly: true,
      onlyAsks: true,
      execute: (question, context) => context.askUser(question),
    }),
    defineTool({
      name: "web_fetch",
      description: "Fetch a URL as Markdown, or raw if extract_text is false.",
      parameters: fetchParameters,
      kind: "fetch",
      readOnly: true,
      requiresConfirmation: true,
      effects: ({ url }) => [{ kind: "fetch", url }],
      execute: async (args, context) => (await import("./web/page.ts")).fetchPage(args, webSettings, context),
    }),
    defineTool({
      name: "web_search",
      description: "Search the web.",
      parameters: z.object({ query: z.string(), num_results: z._default(z.int(), 5) }),
      kind: "search",
      readOnly: true,
      requiresConfirmation: true,
      execute: async ({ query, num_results }, context) =>
        (await import("./web/search.ts")).searchWeb(query, num_results, webSettings, context),
    }),
  ].map(refusingMisnamedArguments);
  return [writeFile, replace, forEditing(patchTool(writeFile, replace)), shell, ...others];
}

function writesFile({ file_path }: { file_path: string }): Effect[] {
  return [{ kind: "write", path: file_path, argument: "file_path", folder: false }];
}
