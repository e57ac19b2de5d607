import type { FileInfo, FileSystem, Splice } from "../../core/ports/capabilities.ts";
import { assertUnchanged, spliced } from "../../core/splices.ts";
import type { FileChange, Tool, ToolContext } from "../../core/tool.ts";
import type { EditPreview } from "./change.ts";

/** A write that is planned and not yet made. */
export type Edit = {
  write(): Promise<void>;
  /** The result that the model gets after the write. */
  report: string;
  preview?: EditPreview;
  /** In place of `preview`, for a write of several files, a move or a deletion. */
  previews?: EditPreview[];
};

/**
 * The members that the writing tools share. One plan serves both the preview and the write, so the two cannot differ.
 */
export function editingTool<Args>(
  loadPlanner: () => Promise<(args: Args, context: ToolContext) => Promise<Edit>>,
): Omit<Tool<Args>, "name" | "description" | "parameters"> {
  const plan = async (args: Args, context: ToolContext) => (await loadPlanner())(args, context);
  return {
    kind: "edit",
    destructive: true,
    requiresConfirmation: true,
    // An edit that cannot be made has no preview; running it reports why. A cut preview is withheld too, so that the
    // user approves the call's full arguments and not a part of the change.
    preview: (args, context) => plan(args, context).then(wholePreview, () => undefined),
    async execute(args, context) {
      const { write, report, preview, previews } = await plan(args, context);
      context.signal.throwIfAborted();
      await write();
      return {
        text: report,
        change: preview?.change,
        ...previews && { changes: previews.map(({ change }) => change) },
      };
    },
  };
}

function wholePreview({ preview, previews }: Edit): FileChange | FileChange[] | undefined {
  if (previews) return previews.some(({ isCut }) => isCut) ? undefined : previews.map(({ change }) => change);
  return preview?.isCut ? undefined : preview?.change;
}

/** Changes ranges of a file, unless it is no longer as `seen`. */
export async function applySplices(files: FileSystem, path: string, splices: Splice[], seen: FileInfo): Promise<void> {
  if (files.splice) return await files.splice(path, splices, seen);
  const bytes = await files.readBytes(path);
  assertUnchanged(path, seen, await files.stat(path));
  await files.writeBytes(path, spliced(bytes, splices));
}
