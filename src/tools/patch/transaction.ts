import { dirname, join } from "node:path";
import { messageOf } from "../../core/errors.ts";
import type { FileInfo, FileSystem } from "../../core/ports/capabilities.ts";
import { assertHoldable, assertUnchanged } from "../../core/splices.ts";
import { assertFile } from "../files/assertions.ts";
import { applySplices } from "../files/edit.ts";

/** A file as the steps so far leave it. `seen` is set while its contents are still those on disk. */
type Draft = { bytes: Uint8Array; seen?: FileInfo };

/** One change. Without `undo` it cannot be taken back. `finish` runs once every step has succeeded. */
type Step = { name: string; run(): Promise<void>; undo?(): Promise<void>; finish?(): Promise<void> };

/**
 * Changes to several files, which are first planned in memory and then made all or not at all. Paths are real, and
 * `name` is how messages call a file.
 */
export class Transaction {
  readonly #drafts = new Map<string, Draft | undefined>();
  readonly #steps: Step[] = [];

  constructor(readonly files: FileSystem) {}

  /** The file's contents after the steps so far, or undefined if there is no such file. */
  async read(path: string, name: string): Promise<Uint8Array | undefined> {
    if (!this.#drafts.has(path)) {
      const seen = await this.files.stat(path);
      if (seen) {
        assertFile(seen, name);
        assertHoldable(name, seen.size);
      }
      this.#drafts.set(path, seen && { bytes: await this.files.readBytes(path), seen });
    }
    return this.#drafts.get(path)?.bytes;
  }

  /** Plans to write a file that has been `read`. */
  async write(path: string, name: string, bytes: Uint8Array): Promise<void> {
    const { files } = this;
    const old = this.#drafts.get(path);
    this.#drafts.set(path, { bytes });
    if (!old) {
      await this.#planFolders(path, name);
      const undo = files.remove && (() => files.remove!(path));
      this.#steps.push({ name, run: () => files.writeBytes(path, bytes), undo });
      return;
    }
    const whole = [{ offset: 0, length: old.bytes.length, bytes }];
    this.#steps.push({
      name,
      run: () => old.seen ? applySplices(files, path, whole, old.seen) : files.writeBytes(path, bytes),
      undo: () => files.writeBytes(path, old.bytes),
    });
  }

  /** Plans to move a file that has been `read`. */
  async move(from: string, to: string, name: string): Promise<void> {
    await this.#planFolders(to, name);
    this.#drafts.set(to, this.#drafts.get(from));
    this.#steps.push(this.#moving(from, to, name));
  }

  /** Plans to delete a file that has been `read`. It is put aside first, so that it can come back just as it was. */
  remove(path: string, name: string): void {
    const aside = join(dirname(path), `.agentao-${crypto.randomUUID().slice(-12)}.tmp`);
    this.#steps.push({ ...this.#moving(path, aside, name), finish: () => this.files.remove!(aside) });
  }

  /** Takes no signal, since stopping halfway would leave half a patch. */
  async commit(): Promise<void> {
    const done: Step[] = [];
    for (const step of this.#steps) {
      try {
        await step.run();
      } catch (error) {
        const left = await undoAll(done);
        const state = left.length === 0 ? "Nothing was changed." : `These changes stay: ${left.join(", ")}.`;
        throw new Error(`${step.name} could not be changed: ${messageOf(error)}\n${state}`);
      }
      done.push(step);
    }
    for (const step of done) await step.finish?.();
  }

  #moving(from: string, to: string, name: string): Step {
    const { files } = this;
    if (!files.move || !files.remove) throw new Error(`This file system cannot move or delete a file such as ${name}.`);
    const seen = this.#drafts.get(from)?.seen;
    this.#drafts.set(from, undefined);
    return {
      name,
      async run() {
        if (seen) assertUnchanged(name, seen, await files.stat(from));
        await files.move!(from, to);
      },
      undo: () => files.move!(to, from),
    };
  }

  /** Writing a file makes its folders, so all that is left to plan is their removal. */
  async #planFolders(path: string, name: string): Promise<void> {
    const folder = dirname(path);
    if (folder === path || await this.files.stat(folder)) return;
    await this.#planFolders(folder, name);
    // The folder may never have been made, or may still hold a file of an earlier step.
    this.#steps.push({
      name,
      run: async () => {},
      undo: async () => await this.files.remove?.(folder).catch(() => {}),
    });
  }
}

/** Gives the names of the files whose change could not be taken back. */
async function undoAll(steps: readonly Step[]): Promise<string[]> {
  const left = new Set<string>();
  for (const { name, undo } of steps.toReversed()) {
    if (!await undo?.().then(() => true, () => false)) left.add(name);
  }
  return [...left];
}
