import { join } from "node:path";
import { git } from "./git.ts";

/** A commit's files in a temporary folder. It has no `.git`, so an agent in it cannot write to the repository. */
export class Checkout {
  readonly folder: string;
  readonly #repository: string;
  readonly #base: string;
  readonly #scratch: string;

  private constructor(repository: string, base: string, scratch: string) {
    this.folder = join(scratch, "files");
    this.#repository = repository;
    this.#base = base;
    this.#scratch = scratch;
  }

  static async of(repository: string, commit: string): Promise<Checkout> {
    const checkout = new Checkout(repository, commit, await Deno.makeTempDir({ prefix: "task-board-" }));
    await Deno.mkdir(checkout.folder);
    await checkout.#git("read-tree", "--reset", "-u", commit);
    return checkout;
  }

  /** Commits the files as they are now, and moves no branch. Undefined if they are unchanged. */
  async commit(message: string): Promise<string | undefined> {
    await this.#git("add", "--all");
    if (!await this.#git("diff", "--cached", "--name-only", this.#base)) return undefined;
    return await this.#git("commit-tree", await this.#git("write-tree"), "-p", this.#base, "-m", message);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return Deno.remove(this.#scratch, { recursive: true });
  }

  #git(...args: string[]): Promise<string> {
    return git(this.#repository, args, { GIT_WORK_TREE: this.folder, GIT_INDEX_FILE: join(this.#scratch, "index") });
  }
}
