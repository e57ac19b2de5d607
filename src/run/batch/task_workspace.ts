import { join } from "node:path";
import type { Envelope } from "../envelope.ts";
import { SharedSetup } from "../shared_setup.ts";
import type { ResolvedSpec } from "../spec/types.ts";
import type { TaskOptions } from "../task_run.ts";
import type { Workspace } from "../workspaces/workspace.ts";
import type { CommonSetup } from "./setup_sharing.ts";
import type { Slot, SlotUse } from "./slots.ts";
import type { SourceWorkspace } from "./source.ts";

/** A task's own files. If it is disposed of and not dropped, they stay for the next batch to resume. */
export type TaskWorkspace = Workspace & Disposable & {
  readonly slot: number;
  /** The working directory as the task sees it. */
  readonly cwd: string;
};

export type WorkspaceRequest = {
  task: string;
  source: SourceWorkspace;
  /** Absent if the task has to run its own. */
  setup?: CommonSetup;
  /** For the run of the shared setup. */
  options: TaskOptions & { signal: AbortSignal };
  warn(message: string): void;
  /** Takes a line for the progress. */
  note(text: string): void;
};

/** One way to give tasks their workspaces. */
export type TaskWorkspaceKind = {
  open(request: WorkspaceRequest): Promise<TaskWorkspace>;
  reopen(slot: Slot, use: SlotUse, source: SourceWorkspace): TaskWorkspace;
  /** Lets go of the slots and the processes that it keeps for later tasks. */
  release(): void | Promise<void>;
};

export function sharedSetupIn(slotPath: string): string {
  return join(slotPath, "setup");
}

/** Runs a common setup into a slot. False if it failed; each task then runs its own, and reports how that ends. */
export async function runCommonSetup(
  { spec }: CommonSetup,
  slot: Slot,
  signal: AbortSignal,
  run: (spec: ResolvedSpec, folder: string) => Promise<Envelope>,
): Promise<boolean> {
  const folder = sharedSetupIn(slot.path);
  // Tasks give a patch, and only a run that does so keeps the contents of its base.
  await run({ ...spec, output: { ...spec.output, patch: join(slot.path, "setup.patch") } }, folder);
  signal.throwIfAborted();
  return new SharedSetup(folder).isComplete;
}
