import { dirname, join } from "node:path";
import { parentsOf } from "../../base/paths.ts";
import { messageOf } from "../../core/errors.ts";
import { replaceFile } from "../../os/file_writes.ts";
import { tryLstat, unlessFailing } from "../../os/files.ts";
import { readWhole } from "../../run/changes/contents.ts";
import type { CheckedOut } from "../../run/changes/stores/tree_store.ts";
import { editsOf } from "./edit.ts";
import { isBehindSymlink, planReversals, type Reversal } from "./reversal.ts";
import type { TurnChanges } from "./session_changes.ts";

export type UndoResult = {
  undone: Reversal[];
  left: { path: string; reason: string }[];
  /** Has a copy of each file that was replaced although somebody else may have written it. */
  copiesFolder?: string;
};

/** Takes back a turn's edits. It writes outside the sandbox, so none of the agent's commands may be running. */
export async function undoTurn(turn: TurnChanges, root: string): Promise<UndoResult> {
  const edits = await editsOf(turn.calls);
  const result: UndoResult = { undone: [], left: [] };
  const reversals = planReversals(edits, root);
  // Removals come first, since a file may have taken the place of a folder, or a folder that of a file.
  for (const reversal of reversals.toSorted((a, b) => Number(Boolean(a.restored)) - Number(Boolean(b.restored)))) {
    const { path, current, obstacle, hasConflict } = reversal;
    try {
      if (obstacle || hasConflict) throw new Error(obstacle ?? `it has been ${current ? "edited" : "deleted"} since`);
      if (current && reversal.edits.some(({ isInferred }) => isInferred)) {
        result.copiesFolder ??= Deno.realPathSync(Deno.makeTempDirSync({ prefix: "agentao-undone-" }));
        write(join(result.copiesFolder, path), current);
      }
      apply(reversal, root);
      result.undone.push(reversal);
    } catch (error) {
      result.left.push({ path, reason: messageOf(error) });
    }
  }
  for (const files of [result.undone, result.left]) files.sort((a, b) => a.path < b.path ? -1 : 1);
  // `/diff` goes on showing what stayed.
  const leftPaths = new Set(result.left.map(({ path }) => path));
  const leftEdits = edits.filter(({ path }) => leftPaths.has(path));
  Object.assign(turn, { isUndone: true, calls: [() => Promise.resolve(leftEdits)] });
  return result;
}

function apply({ path, edits, restored }: Reversal, root: string): void {
  if (restored) return write(join(root, path), restored);
  const isNew = (entry: string) => (tryLstat(entry)?.birthtime?.getTime() ?? Infinity) >= edits[0]!.startedMs;
  // A file that was moved here may have come with its folder, which then looks old too.
  const wasMoved = !isNew(join(root, path));
  Deno.removeSync(join(root, path));
  for (const parent of parentsOf(path).reverse()) {
    const folder = join(root, parent);
    // This fails, as it should, for a folder that is not empty.
    if (wasMoved || isNew(folder)) unlessFailing(() => Deno.removeSync(folder));
  }
}

function write(path: string, { contents, permissions }: CheckedOut): void {
  if (isBehindSymlink(path)) throw new Error("a symlink has taken the place of its folder");
  const present = tryLstat(path);
  if (present?.isDirectory) {
    unlessFailing(() => Deno.removeSync(path));
    if (tryLstat(path)) throw new Error("a folder has taken its place");
  }
  Deno.mkdirSync(dirname(path), { recursive: true });
  if (permissions === undefined) {
    const target = readWhole(contents).toString();
    if (tryLstat(path)) Deno.removeSync(path);
    return Deno.symlinkSync(target, path);
  }
  replaceFile(path, contents.pieces(), permissions);
  // The umask has narrowed the new file's permissions. Only root can keep another user as its owner.
  unlessFailing(() => Deno.chmodSync(path, permissions));
  if (present?.isFile) unlessFailing(() => Deno.chownSync(path, present.uid, present.gid));
}
