// Tries that run side by side, each in an overlay. The source changes only when one is kept.
import { join } from "node:path";
import { removeTree } from "../../../os/file_writes.ts";
import { tryLstat, tryReadDir } from "../../../os/files.ts";
import type { PoolFolder } from "../pool_folder.ts";
import type { TryWorkspace, WorkspacePool } from "../workspace.ts";
import { Overlay, type OverlayOptions } from "./overlay.ts";
import { applyLayers } from "./upper_layer.ts";

export class OverlayPool implements WorkspacePool {
  readonly parallel: number;
  readonly #folder: PoolFolder;
  readonly #options: OverlayOptions;
  readonly #ownPaths: readonly string[];
  #isKept = false;

  constructor(folder: PoolFolder, options: OverlayOptions, parallel: number, ownPaths: readonly string[]) {
    this.parallel = parallel;
    this.#folder = folder;
    this.#options = options;
    this.#ownPaths = ownPaths;
  }

  open(name: string): Promise<TryWorkspace> {
    const path = join(this.#folder.at("tries"), encodeURIComponent(name));
    const overlay = new Overlay(path, this.#options);
    return Promise.resolve({
      run: (spec, options) => overlay.run(spec, options),
      drop: () => Promise.try(() => removeTree(path)),
      keep: () => Promise.try(() => this.#keep(overlay)),
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    using folder = this.#folder;
    await this.#options.processes[Symbol.asyncDispose]();
    if (this.#isKept || tryReadDir(folder.at("tries")).length === 0) folder.remove();
  }

  #keep({ layers }: Overlay): void {
    const rescueTo = this.#folder.newRescueFolder();
    applyLayers(layers, { leaveOut: this.#ownPaths, sinceMs: this.#folder.read()!.beganMs, rescueTo });
    this.#isKept = true;
    if (!tryLstat(rescueTo)) return;
    this.#folder.warn(`Files that were edited while the tries ran, and that the winner replaces, are in ${rescueTo}`);
  }
}
