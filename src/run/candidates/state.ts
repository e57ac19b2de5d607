// What a run with candidates keeps on disk, so that it can be resumed and needs little memory for the tries that are over.
import { join } from "node:path";
import type { CandidateResult, ReportedUsage } from "../../core/events.ts";
import { OWNER_ONLY_FOLDER, removeTree } from "../../os/file_writes.ts";
import { newerFormatError } from "../../records/files.ts";
import { Checkpoint } from "../changes/checkpoint.ts";
import type { Envelope } from "../envelope.ts";
import type { ResolvedSpec } from "../spec/types.ts";

const VERSION = 1;

/** A try that has started. Until it has a `result`, a resumed run goes on with it. */
export type TryRecord = {
  /** Counts from 1. */
  number: number;
  /** Known from the first request on. By then the session holds the task. */
  sessionId?: string;
  /** What it has spent so far, in all the runs that worked on it. */
  usage?: ReportedUsage;
  durationMs: number;
  result?: CandidateResult;
};

/** A resumed run may be given another prompt, but its new tries get the task that the earlier ones got. */
export type SavedRun = {
  version: number;
  id: string;
  beganMs: number;
  task: Pick<ResolvedSpec, "prompt" | "attachments">;
  tries: TryRecord[];
};

/** One run at a time holds the folder, which no tool can reach. */
export class CandidatesState implements Disposable {
  readonly folder: string;
  readonly #store: Checkpoint;
  readonly #lock: Deno.FsFile;

  constructor(folder: string, workingDirectory: string) {
    this.folder = folder;
    this.#store = new Checkpoint(join(folder, "run"));
    Deno.mkdirSync(folder, { recursive: true, mode: OWNER_ONLY_FOLDER });
    this.#lock = Deno.openSync(join(folder, "lock"), { create: true, write: true });
    if (this.#lock.tryLockSync(true)) return;
    this.#lock.close();
    throw new Error(`Another run is trying candidates in ${workingDirectory}. Wait for it, or use another checkout`);
  }

  get setupFolder(): string {
    return join(this.#store.folder, "setup");
  }

  /** Undefined unless a run was stopped after its setup. */
  load(): SavedRun | undefined {
    const saved = this.#store.load<SavedRun>("run");
    if (saved && saved.version > VERSION) throw newerFormatError(this.#store.folder, saved.version, VERSION);
    return saved;
  }

  begin(id: string, task: SavedRun["task"]): SavedRun {
    const run = { version: VERSION, id, beganMs: Date.now(), task, tries: [] };
    this.save(run);
    return run;
  }

  save(run: SavedRun): void {
    this.#store.save("run", run);
  }

  /** Holds the try's base, which becomes its session's if it wins. */
  checkpointOf(number: number): Checkpoint {
    return new Checkpoint(join(this.#folderOf(number).folder, "base"));
  }

  patchOf(number: number): string {
    return join(this.#folderOf(number).folder, "changes.patch");
  }

  saveEnvelope(number: number, envelope: Envelope): void {
    this.#folderOf(number).save("envelope", envelope);
  }

  loadEnvelope(number: number): Envelope | undefined {
    return this.#folderOf(number).load("envelope");
  }

  /** Frees the disk of a try that cannot win. */
  removeFilesOf(number: number): void {
    for (const path of [this.checkpointOf(number).folder, this.patchOf(number)]) removeTree(path);
  }

  /** The record goes first, so that a half-removed run is never resumed. */
  clear(): void {
    this.#store.remove("run");
    removeTree(this.#store.folder);
  }

  [Symbol.dispose](): void {
    this.#lock.close();
  }

  #folderOf(number: number): Checkpoint {
    return new Checkpoint(join(this.#store.folder, `try-${number}`));
  }
}
