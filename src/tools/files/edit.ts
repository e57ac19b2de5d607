import type { Tool, ToolContext } from "../../core/tool.ts";
import type { Shown } from "./change.ts";

/** A write that is worked out and not yet made. */
export type Edit = {
  write(): Promise<void>;
  /** What the model is told once it is made. */
  report: string;
  shown?: Shown;
};

/** What the tools that write share. One plan serves both the preview and the write, so the two cannot differ. */
export function editing<Args extends { file_path: string }>(
  plan: (args: Args, context: ToolContext) => Promise<Edit>,
): Omit<Tool<Args>, "name" | "description" | "parameters"> {
  return {
    kind: "edit",
    destructive: true,
    requiresConfirmation: true,
    effects: ({ file_path }) => [{ kind: "write", path: file_path, argument: "file_path", folder: false }],
    // An edit that cannot be made has nothing to show; running it reports why.
    // Nobody should approve a part for the whole: without a preview, they are shown the call's arguments.
    preview: (args, context) =>
      plan(args, context).then(({ shown }) => shown?.isCut ? undefined : shown?.change, () => undefined),
    async execute(args, context) {
      const { write, report, shown } = await plan(args, context);
      context.signal.throwIfAborted();
      await write();
      return { text: report, change: shown?.change };
    },
  };
}
