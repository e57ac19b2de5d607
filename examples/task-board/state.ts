import { createHash } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import * as z from "npm:zod@4.6.7/mini";
import { git } from "./git.ts";

const VERSION = 1;

const cardSchema = z.object({
  task: z.string(),
  status: z.enum(["todo", "done", "failed"]),
  attempts: z.int(),
  /** Why each earlier attempt was thrown away. */
  notes: z.array(z.string()),
  /** The worker's commit, while it waits for its review. */
  unreviewed: z.optional(z.string()),
});

/** `commit` has the work of all the cards that are done. */
const stateSchema = z.object({ goal: z.string(), commit: z.string(), board: z.array(cardSchema) });

export type Card = z.infer<typeof cardSchema>;
export type State = z.infer<typeof stateSchema>;

/** The stored board of one goal, in the repository's git folder. Only one process can have it open. */
export class StateFile implements Disposable {
  readonly path: string;
  readonly #repository: string;
  readonly #ref: string;
  readonly #lock: Deno.FsFile;

  private constructor(repository: string, folder: string, id: string) {
    this.path = join(folder, `${id}.json`);
    this.#repository = repository;
    this.#ref = `refs/task-board/${id}`;
    // The system drops the lock when the process ends, so a kill leaves nothing to clear.
    this.#lock = Deno.openSync(join(folder, `${id}.lock`), { create: true, write: true });
    if (this.#lock.tryLockSync(true)) return;
    this.#lock.close();
    throw new Error(`Another process is working on ${this.path}`);
  }

  static async open(repository: string, goal: string): Promise<StateFile> {
    const folder = resolve(repository, await git(repository, ["rev-parse", "--git-path", "task-board"]));
    await Deno.mkdir(folder, { recursive: true });
    return new StateFile(repository, folder, createHash("sha256").update(goal).digest("hex").slice(0, 12));
  }

  /** Undefined if work on this goal has not begun. */
  async load(): Promise<State | undefined> {
    try {
      const { version, ...state } = JSON.parse(await Deno.readTextFile(this.path));
      if (version !== VERSION) throw new Error(`it has version ${version}, and this program reads ${VERSION}`);
      return stateSchema.parse(state);
    } catch (error) {
      if (error instanceof Deno.errors.NotFound) return undefined;
      throw new Error(`Cannot use ${this.path}. Remove it to start again. ${error}`);
    }
  }

  /** Whenever the process dies, the file holds either the old state or the new one. */
  async save(state: State): Promise<void> {
    // Git would in time remove commits that no ref leads to.
    const newest = state.board.find(({ unreviewed }) => unreviewed)?.unreviewed ?? state.commit;
    await git(this.#repository, ["update-ref", this.#ref, newest]);
    const draft = `${this.path}.new`;
    await writeFile(draft, JSON.stringify({ version: VERSION, ...state }, null, 2), { flush: true });
    await Deno.rename(draft, this.path);
  }

  [Symbol.dispose](): void {
    this.#lock.close();
  }
}
