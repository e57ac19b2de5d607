// A copy of a workspace that serves one task after another. Only what a task changed is put back.
import { basename, join, relative } from "node:path";
import { isWithin, parentsOf } from "../../../base/paths.ts";
import { tryReadDir } from "../../../os/files.ts";
import { findCheckout } from "../../../os/git/checkout.ts";
import { Checkpoint } from "../../changes/checkpoint.ts";
import { RestorePoint, type TakeOptions } from "../restore_point.ts";
import { Relocation } from "./relocation.ts";
import { type CopyOptions, copyTree, initEmptyRepository } from "./tree.ts";

export class ReusableCopy {
  readonly relocation: Relocation;
  readonly #folder: string;
  /** Absent in a copy that an earlier batch made, which can only go on with its task. */
  #asCopied: RestorePoint | undefined;
  #asSetUp: RestorePoint | undefined;

  /** The copy keeps the folder's name, since some tools take the project's name from it. */
  constructor(folder: string, original: string, results: string) {
    this.#folder = folder;
    this.relocation = new Relocation(original, join(folder, "copy", basename(original)), results);
  }

  get canBeReset(): boolean {
    return this.#asCopied !== undefined;
  }

  async create(copying: CopyOptions): Promise<void> {
    const { relocation, relocation: { original, copy } } = this;
    const borrowed = await copyTree(original, copy, { ...copying, relocation });
    if (findCheckout(copy) && !findCheckout(original)) initEmptyRepository(copy);
    new Checkpoint(this.#folder).save("borrowed", borrowed);
    const originalOf = (path: string) => original + path.slice(copy.length);
    this.#asCopied = await this.#take("as-copied", { signal: copying.signal, originalOf });
  }

  /** From now on, a reset leads to the copy as it is at this moment. */
  async markSetUp(signal: AbortSignal): Promise<void> {
    this.#asSetUp = await this.#take("as-set-up", { signal, earlier: this.#asCopied });
  }

  async reset(): Promise<void> {
    await (this.#asSetUp ?? this.#asCopied!).restore();
  }

  /** For a copy that has just been reset, unless `isChanged`. */
  async undoSetup({ isChanged = false } = {}): Promise<void> {
    if (!this.#asSetUp && !isChanged) return;
    this.#asSetUp = undefined;
    await this.reset();
  }

  /**
   * The paths that cover the original, so that a task which is led back there fails and does not test the wrong code.
   * They leave open the `needed` ones, the copy itself, and the git objects that it borrows.
   */
  pathsCoveringOriginal(needed: readonly string[]): string[] {
    const { original, copy } = this.relocation;
    const borrowed = new Checkpoint(this.#folder).load<string[]>("borrowed") ?? [];
    const open = [...needed, ...borrowed, copy].filter((path) => isWithin(path, original));
    const passed = new Set(open.flatMap((path) => parentsOf(relative(original, path)).map((it) => join(original, it))));
    function cover(path: string): string[] {
      if (open.includes(path)) return [];
      if (open.length === 0 || (path !== original && !passed.has(path))) return [path];
      // The sandbox would follow a link, and hide what it leads to.
      return tryReadDir(path).filter(({ isSymlink }) => !isSymlink).flatMap(({ name }) => cover(join(path, name)));
    }
    return cover(original);
  }

  #take(name: string, options: TakeOptions): Promise<RestorePoint> {
    const scope = { roots: [this.relocation.copy], leaveOut: [] };
    return RestorePoint.take(join(this.#folder, name), scope, { ...options, isTransient: true });
  }
}
