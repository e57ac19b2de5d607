import { isWithin } from "../../base/paths.ts";
import type { ResolvedSpec } from "../spec/types.ts";
import { SetupSharing } from "./setup_sharing.ts";
import { readSlotUse, removeUnusedSlots, Slot } from "./slots.ts";
import type { SourceWorkspace } from "./source.ts";
import { TaskCopies } from "./task_copies.ts";
import { TaskFolder } from "./task_folder.ts";
import { TaskOverlays } from "./task_overlays.ts";
import type { TaskWorkspace, WorkspaceRequest } from "./task_workspace.ts";

/** Gives each task that can write a workspace of its own: an overlay where one can be had, and else a copy. */
export class BatchWorkspaces {
  readonly #out: string;
  readonly #overlays: TaskOverlays;
  readonly #copies: TaskCopies;
  readonly #sharing: SetupSharing;

  constructor(out: string, jobs: number, specPaths: readonly string[]) {
    this.#out = out;
    this.#overlays = new TaskOverlays(out, jobs);
    this.#copies = new TaskCopies(out, jobs);
    this.#sharing = new SetupSharing([out, ...specPaths]);
  }

  async open(spec: ResolvedSpec, request: Omit<WorkspaceRequest, "setup">): Promise<TaskWorkspace> {
    const { source } = request;
    // In an overlay the results are hidden as a whole.
    const readsResults = spec.attachments.some((path) => isWithin(path, this.#out));
    const kind = !readsResults && await this.#overlays.areAvailable(source, request.note)
      ? this.#overlays
      : this.#copies;
    return await kind.open({ ...request, setup: await this.#sharing.find(spec, source.top) });
  }

  /** The workspace as the interrupted task left it. Undefined if it is gone, or cannot be mounted on this machine. */
  async reopen(task: string, number: number, source: SourceWorkspace): Promise<TaskWorkspace | undefined> {
    const use = readSlotUse(this.#out, number);
    if (use?.task !== task || (use.kind === "overlay" && !await this.#overlays.areAvailable(source))) return undefined;
    const slot = Slot.tryLock(this.#out, number);
    return slot && (use.kind === "overlay" ? this.#overlays : this.#copies).reopen(slot, use, source);
  }

  /** Removes all but the workspaces of interrupted tasks, also what a killed batch has left. No task may be running. */
  async clear(): Promise<void> {
    await this.#overlays.release();
    this.#copies.release();
    removeUnusedSlots(this.#out, (task, number) => new TaskFolder(this.#out, task).started?.slot === number);
    this.#overlays.removeStrayLayers();
  }
}
