import { defineTool } from "../core/define_tool.ts";
import type { Tool } from "../core/tool.ts";
import * as z from "../libs/zod.ts";

const parameters = z.object({
  command: z.string(),
  description: z.optional(z.string()),
  working_directory: z.optional(z.string()),
  timeout: z._default(z.number(), 120),
  is_background: z.optional(z.boolean()),
});

export type ShellArguments = z.infer<typeof parameters>;

export function runShellCommandTool(shellName: string): Tool {
  return defineTool({
    name: "run_shell_command",
    description: `Run a ${shellName} command, with no stdin and no state kept between calls. ` +
      "timeout: seconds without output. Use is_background for servers.",
    parameters,
    kind: "execute",
    destructive: true,
    requiresConfirmation: true,
    effects: ({ command, working_directory }) => [{ kind: "command", command, cwd: working_directory || "." }],
    execute: async (args, context) => (await import("./shell/command.ts")).runCommand(args, context),
  });
}
