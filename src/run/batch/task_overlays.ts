// Each task gets an overlay on the source. A setup that tasks share is a layer between the two.
import { join } from "node:path";
import { isWithin } from "../../base/paths.ts";
import { messageOf } from "../../core/errors.ts";
import { OWNER_ONLY_FOLDER, removeTree } from "../../os/file_writes.ts";
import { tryLstat, tryReadDir, unlessFailing } from "../../os/files.ts";
import { resolveLinks } from "../../os/real_paths.ts";
import { workspaceKey } from "../../records/files.ts";
import type { ResolvedSpec } from "../spec/types.ts";
import { Overlay, type OverlayOptions } from "../workspaces/overlay/overlay.ts";
import { OverlayProcesses } from "../workspaces/overlay/parent.ts";
import { Slot, slotPath, type SlotUse } from "./slots.ts";
import type { SourceWorkspace } from "./source.ts";
import {
  runCommonSetup,
  sharedSetupIn,
  type TaskWorkspace,
  type TaskWorkspaceKind,
  type WorkspaceRequest,
} from "./task_workspace.ts";

/** `slot` is undefined if the setup failed. An interrupted task stays a user, since it will need the layer again. */
type SetupLayer = { slot: Promise<Slot | undefined>; users: number };

export class TaskOverlays implements TaskWorkspaceKind {
  readonly #out: string;
  readonly #jobs: number;
  readonly #processes = new OverlayProcesses();
  readonly #setups = new Map<string, SetupLayer>();
  readonly #setupSlots = new Set<Slot>();
  readonly #obstacles = new Map<string, Promise<string | undefined>>();
  /** The folder of the layers that cannot be in their slots. */
  #apart: string | undefined;

  constructor(out: string, jobs: number) {
    this.#out = out;
    this.#jobs = jobs;
  }

  /** Each checkout is tried once, and `note` is told then if it cannot have one. */
  async areAvailable(source: SourceWorkspace, note: (text: string) => void = () => {}): Promise<boolean> {
    if (!this.#obstacles.has(source.top)) {
      const finding = this.#findObstacle(source);
      this.#obstacles.set(source.top, finding);
      const obstacle = await finding;
      if (obstacle) note(`tasks work in copies, because ${obstacle}`);
    }
    return await this.#obstacles.get(source.top) === undefined;
  }

  async open(request: WorkspaceRequest): Promise<TaskWorkspace> {
    const { task, source, setup } = request;
    const layer = setup?.spec.setup.length ? this.#setups.get(setup.key) ?? this.#addSetup(request) : undefined;
    if (layer) layer.users++;
    const use: SlotUse = { task, kind: "overlay", setup: (await layer?.slot)?.number };
    const slot = this.#claim(source);
    const workspace = this.reopen(slot, use, source);
    try {
      slot.assign(use);
    } catch (error) {
      slot.remove();
      throw error;
    }
    return {
      ...workspace,
      drop: async () => {
        await workspace.drop();
        if (layer) layer.users--;
        await this.#removeSpareSetups();
      },
    };
  }

  reopen(slot: Slot, { setup }: SlotUse, source: SourceWorkspace): TaskWorkspace {
    const [above, startsFrom] = setup === undefined
      ? []
      : [this.#layersOf(setup, source), sharedSetupIn(slotPath(this.#out, setup))];
    const folder = this.#layersOf(slot.number, source);
    const overlay = new Overlay(folder, { ...this.#optionsFor(source), above });
    return {
      slot: slot.number,
      cwd: source.cwd,
      run: (spec, options) => overlay.run(spec, { ...options, startsFrom }),
      drop: () => Promise.try(() => this.#remove(slot)),
      [Symbol.dispose]: () => slot[Symbol.dispose](),
    };
  }

  async release(): Promise<void> {
    await this.#processes[Symbol.asyncDispose]();
    for (const slot of this.#setupSlots) slot[Symbol.dispose]();
    this.#setupSlots.clear();
    this.#setups.clear();
  }

  /** Call it after slots have been removed. */
  removeStrayLayers(): void {
    const apart = this.#apart;
    if (!apart) return;
    for (const { name } of tryReadDir(apart)) {
      const hasSlot = () => tryLstat(slotPath(this.#out, Number(name)));
      using lock = hasSlot() ? undefined : Slot.tryLock(this.#out, Number(name));
      if (lock && !hasSlot()) removeTree(join(apart, name));
    }
    unlessFailing(() => Deno.removeSync(apart));
  }

  /** A home folder that cannot be written is an obstacle too. */
  #findObstacle(source: SourceWorkspace): Promise<string | undefined> {
    return this.#mountOnTrial(source).catch(messageOf);
  }

  async #mountOnTrial(source: SourceWorkspace): Promise<string | undefined> {
    using slot = this.#claim(source);
    return await Overlay.findObstacle(
      this.#layersOf(slot.number, source),
      this.#optionsFor(source),
      source.configuration.environment,
    )
      .finally(() => this.#remove(slot));
  }

  #addSetup(request: WorkspaceRequest): SetupLayer {
    const layer = { slot: this.#setUp(request), users: 0 };
    this.#setups.set(request.setup!.key, layer);
    return layer;
  }

  async #setUp({ source, setup, options }: WorkspaceRequest): Promise<Slot | undefined> {
    const slot = this.#claim(source);
    this.#setupSlots.add(slot);
    const overlay = new Overlay(this.#layersOf(slot.number, source), this.#optionsFor(source));
    const run = (spec: ResolvedSpec, folder: string) => overlay.run(spec, options, folder);
    if (await runCommonSetup(setup!, slot, options.signal, run)) return slot;
    this.#remove(slot);
  }

  /** Where each row has a working directory of its own, it has a setup of its own, and those would fill the disk. */
  async #removeSpareSetups(): Promise<void> {
    const spare = [...this.#setups].filter(([, { users }]) => users === 0).slice(0, -this.#jobs);
    for (const [key] of spare) this.#setups.delete(key);
    for (const slot of await Promise.all(spare.map(([, layer]) => layer.slot))) if (slot) this.#remove(slot);
  }

  #remove(slot: Slot): void {
    this.#setupSlots.delete(slot);
    slot.unassign();
    if (this.#apart) removeTree(join(this.#apart, String(slot.number)));
    slot.remove();
  }

  /** Layers outside the results can outlive them, and must not show through in a new task. */
  #claim(source: SourceWorkspace): Slot {
    const slot = Slot.claim(this.#out);
    try {
      removeTree(this.#layersOf(slot.number, source));
      return slot;
    } catch (error) {
      slot.remove();
      throw error;
    }
  }

  /** Overlayfs takes no layer that lies inside another, so those for results in the checkout go beside the sessions. */
  #layersOf(number: number, { top, configuration: { agentaoHome } }: SourceWorkspace): string {
    if (!agentaoHome || !isWithin(this.#out, top)) return join(slotPath(this.#out, number), "layers");
    this.#apart ??= resolveLinks(join(agentaoHome, "sessions", "workspaces", `batch-${workspaceKey(this.#out)}`));
    Deno.mkdirSync(this.#apart, { recursive: true, mode: OWNER_ONLY_FOLDER });
    return join(this.#apart, String(number));
  }

  #optionsFor({ cwd, configuration: { agentaoHome } }: SourceWorkspace): OverlayOptions {
    return { places: { workingDirectory: cwd, agentaoHome }, ownFolder: this.#out, processes: this.#processes };
  }
}
