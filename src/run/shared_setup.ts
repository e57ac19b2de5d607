// One setup for several runs: what it leaves beside the workspace itself, and how a run takes that up.
import { cpSync } from "node:fs";
import { basename, join } from "node:path";
import type { Agentao } from "../host/agentao.ts";
import type { CommandReport } from "../host/operator_commands.ts";
import { removeTree } from "../os/file_writes.ts";
import { tryLstat } from "../os/files.ts";
import { listTree } from "../os/list_tree.ts";
import { newerFormatError } from "../records/files.ts";
import { listTempFolder } from "../sandbox/host/mount_points.ts";
import { Checkpoint } from "./changes/checkpoint.ts";
import { isUsualScratch } from "./proof/areas.ts";
import { moveTree } from "./proof/move_tree.ts";
import type { Beginnings } from "./proof/workspace.ts";

const VERSION = 1;

/** What the checks learned before the model's work, and the saved base does not hold. */
export type SetupFacts = { failedBefore?: CommandReport; beginnings?: Beginnings };

type Saved = SetupFacts & { version: number; isRepeated: boolean };

/** How deep in the toolchains' caches Poetry and its like keep a virtual environment's `pyvenv.cfg`. */
const ENVIRONMENT_DEPTH = 5;

/** A folder that no tool can reach, in which a run that stopped after its setup left what other runs start from. */
export class SharedSetup {
  /** The base of the run that did the setup. Each later run gets a copy, so its patch counts from before setup. */
  readonly base: Checkpoint;
  readonly #store: Checkpoint;
  readonly #caches: string;

  constructor(folder: string) {
    this.#store = new Checkpoint(folder);
    this.base = new Checkpoint(join(folder, "base"));
    this.#caches = join(folder, "caches");
  }

  /** False if the setup failed or was stopped, or if the checks showed that there is nothing to do. */
  get isComplete(): boolean {
    return this.#store.has("setup");
  }

  /**
   * Whether each run has to do the setup again. Each has a temp folder of its own, and what setup installed in another
   * would not work there.
   */
  get isRepeated(): boolean {
    return this.#load().isRepeated;
  }

  get facts(): SetupFacts {
    return this.#load();
  }

  /** Whether setup has installed something in the temp folder. Ask before the checks leave their own files there. */
  isBoundToTemp({ tempDirectory }: Agentao): boolean {
    if (listTempFolder(tempDirectory).some((path) => !isUsualScratch(path))) return true;
    const caches = cachesOf(tempDirectory);
    if (!tryLstat(caches)?.isDirectory) return false;
    return listTree(caches, ({ name }) => name.split("/").length <= ENVIRONMENT_DEPTH)
      .some(({ name }) => basename(name) === "pyvenv.cfg");
  }

  /** Takes the caches out of the agent's temp folder, because setup may have been the only one with the network. */
  save({ tempDirectory }: Agentao, facts: SetupFacts & { isRepeated: boolean }): void {
    const caches = cachesOf(tempDirectory);
    if (!facts.isRepeated && tryLstat(caches)?.isDirectory) moveTree(caches, this.#caches, removeTree);
    this.#store.save<Saved>("setup", { version: VERSION, ...facts });
  }

  copyBaseTo({ folder }: Checkpoint): void {
    if (this.base.has("base")) cpSync(this.base.folder, folder, { recursive: true, preserveTimestamps: true });
  }

  /** Call it before the agent's first command. */
  async copyCachesTo(agent: Agentao): Promise<void> {
    if (!tryLstat(this.#caches)) return;
    // The temp folder is made when the agent's files are first used.
    await agent.files.stat(agent.tempDirectory);
    cpSync(this.#caches, cachesOf(agent.tempDirectory), {
      recursive: true,
      preserveTimestamps: true,
      verbatimSymlinks: true,
      filter(path) {
        const { isFile, isDirectory, isSymlink } = Deno.lstatSync(path);
        return isFile || isDirectory || isSymlink;
      },
    });
  }

  #load(): Saved {
    const saved = this.#store.load<Saved>("setup");
    if (!saved) throw new Error(`${this.#store.folder} holds no finished setup`);
    if (saved.version > VERSION) throw newerFormatError(this.#store.folder, saved.version, VERSION);
    return saved;
  }
}

function cachesOf(tempDirectory: string): string {
  return join(tempDirectory, "cache");
}
