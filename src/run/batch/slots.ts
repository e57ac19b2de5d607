// The numbered folders in which a batch keeps its workspaces. Batches that share their results share these too.
import { join } from "node:path";
import { OWNER_ONLY_FOLDER, removeTree } from "../../os/file_writes.ts";
import { tryLstat, tryReadDir, unlessFailing } from "../../os/files.ts";
import { newerFormatError } from "../../records/files.ts";
import { Checkpoint } from "../changes/checkpoint.ts";
import { WORK_FOLDER } from "./task_folder.ts";

const VERSION = 1;

/** What a resumed task must know of its workspace. `setup` is the number of the slot that holds its shared setup. */
export type SlotUse = { task: string; kind: "copy" | "overlay"; setup?: number };

/** Only the holder of a slot's lock may change it. The kernel drops the lock with its holder. */
export class Slot implements Disposable {
  readonly number: number;
  readonly path: string;
  readonly #lock: Deno.FsFile;

  private constructor(number: number, path: string, lock: Deno.FsFile) {
    this.number = number;
    this.path = path;
    this.#lock = lock;
  }

  /** Creates the empty slot with the lowest free number. */
  static claim(out: string): Slot {
    Deno.mkdirSync(slotsFolder(out), { recursive: true, mode: OWNER_ONLY_FOLDER });
    for (let number = 0;; number++) {
      const slot = tryLstat(slotPath(out, number)) ? undefined : Slot.tryLock(out, number);
      if (!slot) continue;
      try {
        Deno.mkdirSync(slot.path);
        return slot;
      } catch (error) {
        slot[Symbol.dispose]();
        if (!(error instanceof Deno.errors.AlreadyExists)) throw error;
      }
    }
  }

  /** Undefined if a living batch holds it. */
  static tryLock(out: string, number: number): Slot | undefined {
    const path = slotPath(out, number);
    const lock = Deno.openSync(`${path}.lock`, { create: true, write: true });
    if (lock.tryLockSync(true)) return new Slot(number, path, lock);
    lock.close();
  }

  assign(use: SlotUse): void {
    new Checkpoint(this.path).save("use", { version: VERSION, ...use });
  }

  /** This comes before any removal, so that a half-removed workspace is never resumed. */
  unassign(): void {
    new Checkpoint(this.path).remove("use");
  }

  /** This also releases the lock. */
  remove(): void {
    using _lock = this;
    this.unassign();
    removeTree(this.path);
  }

  [Symbol.dispose](): void {
    unlessFailing(() => this.#lock.close());
  }
}

export function slotPath(out: string, number: number): string {
  return join(slotsFolder(out), String(number));
}

export function slotNumbers(out: string): number[] {
  return tryReadDir(slotsFolder(out)).filter(({ isDirectory }) => isDirectory).map(({ name }) => Number(name));
}

export function readSlotUse(out: string, number: number): SlotUse | undefined {
  const use = new Checkpoint(slotPath(out, number)).load<SlotUse & { version: number }>("use");
  if (use && use.version > VERSION) throw newerFormatError(slotPath(out, number), use.version, VERSION);
  return use;
}

/** Removes the slots that no batch holds and that no interrupted task needs. */
export function removeUnusedSlots(out: string, isNeeded: (task: string, number: number) => boolean): void {
  function removeUnless(isKept: (number: number, use?: SlotUse) => boolean): void {
    for (const number of slotNumbers(out)) {
      // It is asked first so that a task to be resumed never finds its slot locked, and again since that took time.
      if (isKept(number, readSlotUse(out, number))) continue;
      using slot = Slot.tryLock(out, number);
      if (slot && !isKept(number, readSlotUse(out, number))) slot.remove();
    }
  }
  removeUnless((number, use) => !use || isNeeded(use.task, number));
  const isSetupInUse = (number: number) => slotNumbers(out).some((it) => readSlotUse(out, it)?.setup === number);
  removeUnless((number, use) => use !== undefined || isSetupInUse(number));
}

/** No task's name begins with a dot. */
function slotsFolder(out: string): string {
  return join(out, WORK_FOLDER, ".workspaces");
}
