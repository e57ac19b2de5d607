// Where no overlay can be had, each task gets a copy of the source, which the next task uses again.
import { join } from "node:path";
import { removeTree } from "../../os/file_writes.ts";
import { resolveLinks } from "../../os/real_paths.ts";
import { SharedSetup } from "../shared_setup.ts";
import type { ResolvedSpec } from "../spec/types.ts";
import { runResolvedSpec, setUpOnce, type TaskOptions } from "../task_run.ts";
import { ReusableCopy } from "../workspaces/copy/reusable_copy.ts";
import { hiding } from "../workspaces/workspace.ts";
import { Slot, slotNumbers, slotPath, type SlotUse } from "./slots.ts";
import type { SourceWorkspace } from "./source.ts";
import {
  runCommonSetup,
  sharedSetupIn,
  type TaskWorkspace,
  type TaskWorkspaceKind,
  type WorkspaceRequest,
} from "./task_workspace.ts";

/** `sourceKey` says what was copied, and `setupKey` which shared setup has run in it. */
type Copy = { slot: Slot; files: ReusableCopy; sourceKey?: string; setupKey?: string; warnings: string[] };

export class TaskCopies implements TaskWorkspaceKind {
  readonly #out: string;
  readonly #jobs: number;
  readonly #idle: Copy[] = [];
  readonly #failedSetups = new Set<string>();
  #lastSetupKey: string | undefined;
  #tempParent: string | undefined;

  constructor(out: string, jobs: number) {
    this.#out = out;
    this.#jobs = jobs;
  }

  async open(request: WorkspaceRequest): Promise<TaskWorkspace> {
    const { task, source, options: { signal } } = request;
    const copy = this.#takeIdle(request) ?? this.#newCopy(Slot.claim(this.#out), source);
    try {
      if (!copy.files.canBeReset) {
        const warn = (message: string) => copy.warnings.push(message);
        await copy.files.create({ leaveOut: new Set(source.pathsLeftOut), signal, warn });
      }
      await source.linkEnvFile(copy.slot.path);
      await this.#setUp(copy, request);
      const use: SlotUse = { task, kind: "copy", setup: copy.setupKey ? copy.slot.number : undefined };
      copy.slot.assign(use);
      copy.warnings.forEach(request.warn);
      return this.#workspaceOf(copy, use, source);
    } catch (error) {
      copy.slot.remove();
      throw error;
    }
  }

  reopen(slot: Slot, use: SlotUse, source: SourceWorkspace): TaskWorkspace {
    return this.#workspaceOf(this.#newCopy(slot, source), use, source);
  }

  release(): void {
    for (const { slot } of this.#idle.splice(0)) slot[Symbol.dispose]();
    if (this.#tempParent) removeTree(this.#tempParent);
    this.#tempParent = undefined;
  }

  #newCopy(slot: Slot, source: SourceWorkspace): Copy {
    return { slot, files: new ReusableCopy(slot.path, source.top, this.#out), sourceKey: keyOf(source), warnings: [] };
  }

  /** Prefers a copy that has the task's setup. A copy of something else makes room for a new one. */
  #takeIdle({ source, setup }: WorkspaceRequest): Copy | undefined {
    const key = keyOf(source);
    const fitting = this.#idle.filter(({ sourceKey }) => sourceKey === key);
    const copy = fitting.find(({ setupKey }) => setupKey === setup?.key) ?? fitting[0];
    const [taken] = this.#idle.splice(copy ? this.#idle.indexOf(copy) : 0, 1);
    if (!copy) taken?.slot.remove();
    return copy;
  }

  /** Setup runs in each copy, since what it builds may hold the copy's path in any form. */
  async #setUp(copy: Copy, { source, setup, options }: WorkspaceRequest): Promise<void> {
    const isRepeated = this.#lastSetupKey === setup?.key;
    this.#lastSetupKey = setup?.key;
    if (copy.setupKey === setup?.key) return;
    copy.setupKey = undefined;
    await copy.files.undoSetup();
    removeTree(sharedSetupIn(copy.slot.path));
    // Even with no command, a saved base spares each later task from reading every file of the copy.
    const hasCommands = Boolean(setup?.spec.setup.length);
    if (!setup || this.#failedSetups.has(setup.key) || !(hasCommands || isRepeated)) return;

    const run = async (given: ResolvedSpec, folder: string) => {
      const inCopy = await this.#relocated(copy, source, given, options);
      return await setUpOnce(inCopy.spec, new SharedSetup(folder), inCopy.options);
    };
    if (await runCommonSetup(setup, copy.slot, options.signal, run)) {
      if (hasCommands) await copy.files.markSetUp(options.signal);
      copy.setupKey = setup.key;
    } else {
      this.#failedSetups.add(setup.key);
      await copy.files.undoSetup({ isChanged: true });
    }
  }

  #workspaceOf(copy: Copy, { setup }: SlotUse, source: SourceWorkspace): TaskWorkspace {
    const { slot, files } = copy;
    const startsFrom = setup === undefined ? undefined : sharedSetupIn(slot.path);
    let isDropped = false;
    return {
      slot: slot.number,
      cwd: files.relocation.text(source.cwd),
      run: async (spec, options) => {
        const inCopy = await this.#relocated(copy, source, spec, options);
        return await runResolvedSpec(inCopy.spec, { ...inCopy.options, startsFrom });
      },
      drop: async () => {
        isDropped = true;
        // The reset comes at once, since the task may have filled the disk. If it fails, the next task gets a new copy.
        const isReset = files.canBeReset && await files.reset().then(() => true, () => false);
        if (isReset) this.#idle.push(copy);
        else slot.remove();
      },
      [Symbol.dispose]: () => void (isDropped || slot[Symbol.dispose]()),
    };
  }

  /**
   * A folder for the temp folders of one copy's runs, so that they can be hidden by a path that is known beforehand.
   * On macOS the path would become too long for a Unix socket.
   */
  #tempFolderOf(number: number): string | undefined {
    if (Deno.build.os !== "linux") return undefined;
    this.#tempParent ??= resolveLinks(Deno.makeTempDirSync({ prefix: "agentao-tasks-" }));
    return join(this.#tempParent, String(number));
  }

  /** The spec and the options of a run that can reach neither the original nor another copy. */
  async #relocated({ slot, files }: Copy, source: SourceWorkspace, spec: ResolvedSpec, options: TaskOptions) {
    const { relocation } = files;
    const { environment, home } = source.configuration;
    const ownFiles = [Deno.execPath(), ...spec.plugins, ...options.pluginDirectories ?? [], ...home ? [home] : []];
    // The copies that will be made while this task runs get the next numbers.
    const slots = Array.from({ length: Math.max(...slotNumbers(this.#out)) + 1 + this.#jobs }, (_, number) => number);
    const others = slots.filter((number) => number !== slot.number);
    const TMPDIR = this.#tempFolderOf(slot.number);
    if (TMPDIR) Deno.mkdirSync(TMPDIR, { recursive: true });
    const hidden = [
      ...files.pathsCoveringOriginal([this.#out, ...ownFiles, ...TMPDIR ? [TMPDIR] : []]),
      ...others.flatMap((number) => [slotPath(this.#out, number), this.#tempFolderOf(number) ?? []].flat()),
    ];
    return {
      spec: hiding(source.specForCopy(spec, relocation), hidden),
      options: {
        ...options,
        environment: { ...relocation.environment(options.environment ?? environment), ...TMPDIR && { TMPDIR } },
        trustProject: await source.isCopyTrusted(relocation),
      },
    };
  }
}

function keyOf({ top, pathsLeftOut }: SourceWorkspace): string {
  return JSON.stringify([top, pathsLeftOut]);
}
