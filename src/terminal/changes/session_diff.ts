import { join } from "node:path";
import type { FileChange } from "../../core/tool.ts";
import type { Agentao } from "../../host/agentao.ts";
import { readWhole } from "../../run/changes/contents.ts";
import type { CheckedOut } from "../../run/changes/stores/tree_store.ts";
import { editsOf, typeOf } from "./edit.ts";
import { planReversals, type Reversal } from "./reversal.ts";
import type { TurnChanges } from "./session_changes.ts";

const MAX_SHOWN_BYTES = 1 << 20;

/** A changed file. `change` reads its texts, and gives nothing where no diff can be shown. */
export type ChangedFile = {
  path: string;
  state: "added" | "deleted" | "modified" | "changed";
  note?: string;
  change(): FileChange | undefined;
};

/** How the files differ from what they would be if every turn were undone. */
export async function findChangedFiles(turns: readonly TurnChanges[], agent: Agentao): Promise<ChangedFile[]> {
  const edits = await editsOf(turns.flatMap(({ calls }) => calls));
  return planReversals(edits, agent.workingDirectory).map((reversal) => describe(reversal, agent));
}

function describe({ path, current, restored, obstacle, hasConflict }: Reversal, agent: Agentao): ChangedFile {
  if (obstacle) return { path, state: "changed", note: obstacle, change: () => undefined };
  const sides = [restored, current].filter((side) => side !== undefined);
  const [oldType, newType = oldType] = sides.map(typeOf);
  const isTooLarge = sides.some(({ contents }) => contents.size > MAX_SHOWN_BYTES);
  const notShown = !agent.mayRead(join(agent.workingDirectory, path))
    ? "hidden by the rules"
    : isTooLarge
    ? "too large to show"
    : sides.some(({ contents }) => readWhole(contents).includes(0)) && "binary";
  const text = (side: CheckedOut | undefined) => side && agent.mask(readWhole(side.contents).toString());
  const notes = [
    oldType !== newType ? `${oldType} to ${newType}` : newType === "symlink" && newType,
    hasConflict && "includes later edits by others",
    notShown,
  ];
  return {
    path,
    state: !restored ? "added" : current ? "modified" : "deleted",
    note: notes.filter(Boolean).join(", "),
    change: () =>
      notShown
        ? undefined
        : { path, before: text(restored) ?? null, after: text(current) ?? "", isDeleted: current ? undefined : true },
  };
}
