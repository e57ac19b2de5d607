// Notes what is put aside in a workspace, so that the next run can bring it back after a kill.
import { join } from "node:path";
import { delay } from "../../base/time.ts";
import { OWNER_ONLY_FOLDER, writePrivateText } from "../../os/file_writes.ts";
import { tryLstat, unlessFailing, unlessMissing } from "../../os/files.ts";
import { newerFormatError } from "../../records/files.ts";

/** `aside` has the files under their own paths. With `wasAbsent`, there was nothing to put aside. */
export type Move = { folder: string; aside: string; path: string; wasAbsent: boolean };

/**
 * While files are `moving`, out or back, what is in their place is the rest of the originals. Once they are all `aside`,
 * it is something else.
 */
export type Phase = "moving" | "aside";

type Saved = { version: number; moves: Move[] };

const VERSION = 1;
const PHASES: readonly Phase[] = ["moving", "aside"];
const LOCK_POLL_MS = 100;

/** Only one run at a time holds a workspace's journal, since each would take the other's files for its own leftovers. */
export class Journal implements Disposable {
  readonly #folder: string;
  readonly #lock: Deno.FsFile;

  /** Undefined if a living run holds it. */
  static tryOpen(folder: string): Journal | undefined {
    Deno.mkdirSync(folder, { recursive: true, mode: OWNER_ONLY_FOLDER });
    const path = join(folder, "lock");
    // The last holder removes the lock and the folder, and may be doing that just now.
    const lock = unlessMissing(() => Deno.openSync(path, { create: true, write: true }));
    if (lock?.tryLockSync(true) && lock.statSync().ino === tryLstat(path)?.ino) return new Journal(folder, lock);
    lock?.close();
  }

  static async open(folder: string, signal: AbortSignal): Promise<Journal> {
    while (true) {
      const journal = Journal.tryOpen(folder);
      if (journal) return journal;
      await delay(LOCK_POLL_MS, signal);
    }
  }

  private constructor(folder: string, lock: Deno.FsFile) {
    this.#folder = folder;
    this.#lock = lock;
  }

  /** What a run left unfinished, if anything. */
  read(): { phase: Phase; moves: Move[] } | undefined {
    const phase = PHASES.find((phase) => tryLstat(this.#pathOf(phase)));
    if (!phase) return undefined;
    const { version, moves }: Saved = JSON.parse(Deno.readTextFileSync(this.#pathOf(phase)));
    if (version > VERSION) throw newerFormatError(this.#pathOf(phase), version, VERSION);
    return { phase, moves };
  }

  begin(moves: Move[]): void {
    writePrivateText(this.#pathOf("moving"), JSON.stringify({ version: VERSION, moves } satisfies Saved));
  }

  /** The phase is the file's name, since a rename works on a full disk too. */
  enter(phase: Phase): void {
    const other = phase === "moving" ? "aside" : "moving";
    unlessMissing(() => Deno.renameSync(this.#pathOf(other), this.#pathOf(phase)));
  }

  end(): void {
    Deno.removeSync(this.#pathOf("moving"));
  }

  [Symbol.dispose](): void {
    unlessFailing(() => Deno.removeSync(join(this.#folder, "lock")));
    unlessFailing(() => Deno.removeSync(this.#folder));
    this.#lock.close();
  }

  #pathOf(phase: Phase): string {
    return join(this.#folder, `${phase}.json`);
  }
}
