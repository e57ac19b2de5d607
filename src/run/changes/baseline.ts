import { join } from "node:path";
import type { FileSystem } from "../../core/ports/capabilities.ts";
import { tryLstat, unlessFailing } from "../../os/files.ts";
import type { Checkpoint } from "./checkpoint.ts";
import { emptyIgnoreRecord, type IgnoreRecord, leavingOut, spellingOf, takingOnly, unignored } from "./selectors.ts";
import { differencesFrom, type FileDifference, type FileState, type Snapshot, takeSnapshot } from "./snapshot.ts";
import { Spool } from "./spool.ts";

export type BaselineOptions = {
  root: string;
  files: FileSystem;
  keepContents: boolean;
  /** Files that we write ourselves. */
  ownFiles: readonly string[];
  /** Keeps the baseline, or holds that of the run which this one resumes. */
  checkpoint?: Checkpoint;
};

/** Paths from the workspace, with forward slashes. */
export type Reach = readonly string[] | "all";

type Saved = { files: [string, FileState][]; watched: Reach; ignoreRecord: IgnoreRecord };

/** A workspace as it was before a run changed it, as far as the run could have. */
export class Baseline implements Disposable {
  /** Holds the old contents, if they were asked for. */
  readonly spool: Spool | undefined;
  readonly #options: BaselineOptions;
  readonly #ignoreRecord: IgnoreRecord;
  #files: Snapshot;
  #watched: Set<string> | "all";

  constructor(options: BaselineOptions) {
    const { root, keepContents, checkpoint } = this.#options = options;
    const saved = checkpoint?.load<Saved>("baseline");
    this.#files = new Map(saved?.files);
    this.#watched = saved?.watched === "all" ? "all" : new Set(saved?.watched);
    this.#ignoreRecord = saved?.ignoreRecord ?? emptyIgnoreRecord(root);
    this.spool = keepContents ? new Spool(checkpoint && join(checkpoint.folder, "contents")) : undefined;
  }

  /** Reads what is about to change and is not watched yet. If that fails, the baseline stays as it was. */
  async watch(reach: Reach, signal?: AbortSignal): Promise<void> {
    const { root, files, keepContents, checkpoint } = this.#options;
    const watched = this.#watched;
    if (watched === "all") return;
    const added = reach === "all" ? reach : reach.map(spellingOf).filter((path) => !watched.has(path));
    if (added.length === 0) return;

    const recording = unignored(root, files, this.#ignoreRecord, "record");
    const selector = added === "all" ? leavingOut(watched, recording) : takingOnly(new Set(added), recording);
    const snapshot = await takeSnapshot(root, selector, { spool: this.spool, thorough: keepContents, signal });
    this.spool?.flush();
    for (const [path, state] of this.#files) snapshot.set(path, state);
    const now = added === "all" ? added : [...watched, ...added];
    checkpoint?.save<Saved>("baseline", { files: [...snapshot], watched: now, ignoreRecord: this.#ignoreRecord });
    this.#files = snapshot;
    this.#watched = now === "all" ? now : new Set(now);
  }

  /** Whether this file was there. An ignored one never was. */
  has(path: string): boolean {
    return this.#files.has(path);
  }

  async differences(): Promise<FileDifference[]> {
    const { root, files, keepContents, ownFiles } = this.#options;
    const replaying = unignored(root, files, this.#ignoreRecord, "replay");
    const selector = this.#watched === "all" ? replaying : takingOnly(this.#watched, replaying);
    const differences = await differencesFrom(this.#files, root, selector, { thorough: keepContents });
    // Our own output may have been redirected into the workspace.
    const own = [...ownFiles, "/dev/stdout", "/dev/stderr"].map((path) => unlessFailing(() => Deno.statSync(path)));
    return differences.filter(({ path }) => {
      const info = tryLstat(join(root, path));
      return info?.nlink !== 1 || !own.some((file) => file?.ino && file.ino === info.ino && file.dev === info.dev);
    });
  }

  [Symbol.dispose](): void {
    this.spool?.[Symbol.dispose]();
  }
}
