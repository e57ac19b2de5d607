// Tries that take turns in the user's own workspace, which is put back between them.
import { join } from "node:path";
import { removeTree } from "../../os/file_writes.ts";
import { tryLstat, tryReadDir, unlessFailing } from "../../os/files.ts";
import { runResolvedSpec } from "../task_run.ts";
import type { PoolFolder } from "./pool_folder.ts";
import { RestorePoint } from "./restore_point.ts";
import type { Scope } from "./scope.ts";
import { hiding, type TryWorkspace, type WorkspacePool } from "./workspace.ts";

const ORIGINAL = "original";
/** An empty file, whose name ends with that of the try whose work is in the workspace. */
const HOLDER_PREFIX = "in-workspace-";
/** The holder while the workspace is being restored. */
const NOBODY = "";

export class InPlacePool implements WorkspacePool {
  readonly parallel = 1;
  readonly whyFewer: string | undefined;
  readonly #folder: PoolFolder;
  readonly #original: RestorePoint;
  /** The workspace was open to the user between an earlier run and this one, so it may hold edits of theirs. */
  #mayHoldUsersEdits: boolean;
  #isKept = false;

  private constructor(folder: PoolFolder, original: RestorePoint, isResumed: boolean, whyFewer?: string) {
    this.#folder = folder;
    this.#original = original;
    this.#mayHoldUsersEdits = isResumed;
    this.whyFewer = whyFewer;
  }

  static async open(folder: PoolFolder, scope: Scope, signal: AbortSignal, whyFewer?: string): Promise<InPlacePool> {
    // Between two tries the workspace is the user's own again, so what they did to it since is the new original.
    const saved = holderIn(folder) === undefined && !hasSavedTries(folder)
      ? undefined
      : RestorePoint.load(folder.at(ORIGINAL));
    const original = saved ?? await RestorePoint.take(folder.at(ORIGINAL), scope, { signal });
    return new InPlacePool(folder, original, saved !== undefined, whyFewer);
  }

  /** Extracts what a pool that nobody resumed has recorded, where the workspace now differs. False if it nowhere does. */
  static async extractOriginals(folder: PoolFolder, target: string): Promise<boolean> {
    if (holderIn(folder) === undefined) return false;
    return await RestorePoint.load(folder.at(ORIGINAL))?.extractChanged(target) ?? false;
  }

  open(name: string): Promise<TryWorkspace> {
    return Promise.resolve({
      run: async (spec, options) => {
        await this.#bringIn(name, options.signal);
        return await runResolvedSpec(hiding(spec, this.#folder.hidden), options);
      },
      drop: async () => {
        removeTree(this.#pointOf(name));
        if (this.#holder === name && !this.#isKept) await this.#restore(this.#original, undefined);
      },
      keep: async () => {
        if (this.#holder !== name) await this.#restore(RestorePoint.load(this.#pointOf(name)) ?? this.#original, name);
        this.#isKept = true;
      },
    });
  }

  /** A try that is still open is saved for a resumed run, and the user gets the workspace back as it was. */
  async [Symbol.asyncDispose](): Promise<void> {
    using folder = this.#folder;
    if (!this.#isKept && this.#holder !== undefined && !this.#mayHoldUsersEdits) {
      await this.#saveHolder();
      await this.#restore(this.#original, undefined);
    }
    if (this.#isKept || (this.#holder === undefined && !hasSavedTries(folder))) folder.remove();
  }

  /** Saves the try that is in the workspace, since it may yet win, and puts this one's files there. */
  async #bringIn(name: string, signal?: AbortSignal): Promise<void> {
    const holder = this.#holder;
    if (holder === name) return;
    await this.#saveHolder(signal);
    const saved = RestorePoint.load(this.#pointOf(name));
    if (saved || holder !== undefined || this.#mayHoldUsersEdits) await this.#restore(saved ?? this.#original, name);
    else this.#setHolder(name);
  }

  async #saveHolder(signal?: AbortSignal): Promise<void> {
    const [holder, earlier] = [this.#holder, this.#original];
    if (holder) await RestorePoint.take(this.#pointOf(holder), earlier.scope, { signal, earlier });
  }

  async #restore(point: RestorePoint, nextHolder: string | undefined): Promise<void> {
    this.#setHolder(NOBODY);
    const rescueTo = this.#mayHoldUsersEdits ? this.#folder.newRescueFolder() : undefined;
    // Only what differs from the original can be the user's.
    if (rescueTo) await this.#original.restore({ rescueTo });
    if (!rescueTo || point !== this.#original) await point.restore();
    this.#mayHoldUsersEdits = false;
    this.#setHolder(nextHolder);
    if (rescueTo && tryLstat(rescueTo)) {
      this.#folder.warn(
        `Files that may have been edited since the run stopped were moved to ${rescueTo}`,
      );
    }
  }

  get #holder(): string | undefined {
    return holderIn(this.#folder);
  }

  /** The marker is renamed, since that works on a full disk too. */
  #setHolder(name: string | undefined): void {
    const markerOf = (holder: string) => this.#folder.at(HOLDER_PREFIX + encodeURIComponent(holder));
    const holder = this.#holder;
    if (name === undefined) unlessFailing(() => Deno.removeSync(markerOf(holder!)));
    else if (holder === undefined) Deno.writeTextFileSync(markerOf(name), "");
    else Deno.renameSync(markerOf(holder), markerOf(name));
  }

  #pointOf(name: string): string {
    return join(this.#folder.at("tries"), encodeURIComponent(name));
  }
}

function holderIn(folder: PoolFolder): string | undefined {
  const marker = tryReadDir(folder.path).find(({ name }) => name.startsWith(HOLDER_PREFIX));
  return marker && decodeURIComponent(marker.name.slice(HOLDER_PREFIX.length));
}

function hasSavedTries(folder: PoolFolder): boolean {
  return tryReadDir(folder.at("tries")).length > 0;
}
