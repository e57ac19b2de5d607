import { join } from "node:path";
import { delay } from "../../base/time.ts";
import { invalidInput, messageOf } from "../../core/errors.ts";
import { OWNER_ONLY_FOLDER, removeTree } from "../../os/file_writes.ts";
import { unlessFailing, unlessMissing } from "../../os/files.ts";
import { Checkpoint } from "../changes/checkpoint.ts";
import type { Envelope } from "../envelope.ts";
import { makeIgnoredFolder, ResultFolder } from "../out/result_folder.ts";

/** What `result.json` holds: a run's envelope, and which task it was. */
export type TaskResult = Envelope & {
  task: { name: string; spec: string; parameters: Record<string, string>; fingerprint: string };
};

/** Saved at the first request. By then the workspace is complete, `setup` has run, and the session holds the task. */
type StartedSession = { fingerprint: string; sessionId: string; slot?: number };

/** Hidden and owner-only, since a copy holds all that the workspace does, secrets included. */
export const WORK_FOLDER = ".work";
const LOCK_POLL_MS = 100;

/** Creates the batch's folder. */
export function prepareOutFolder(out: string): void {
  try {
    makeIgnoredFolder(out);
    Deno.mkdirSync(join(out, WORK_FOLDER), { recursive: true, mode: OWNER_ONLY_FOLDER });
  } catch (cause) {
    throw invalidInput(`--out ${out} cannot be used: ${messageOf(cause)}`, { cause });
  }
}

/** All that a batch keeps of one task. Only the holder of its lock may use it. */
export class TaskFolder {
  readonly name: string;
  readonly results: ResultFolder;
  /** Holds the checkpoint, for as long as the task has not ended. */
  readonly work: string;
  readonly checkpoint: Checkpoint;

  constructor(out: string, name: string) {
    this.name = name;
    this.results = new ResultFolder(join(out, name));
    this.work = join(out, WORK_FOLDER, name);
    this.checkpoint = new Checkpoint(join(this.work, "checkpoint"));
  }

  get started(): StartedSession | undefined {
    return this.checkpoint.load("session");
  }

  saveStarted(session: StartedSession): void {
    this.checkpoint.save("session", session);
  }

  /** Waits while another batch has the task. The kernel drops the lock with its holder, so none is ever stale. */
  async lock(signal: AbortSignal, onWait: () => void): Promise<Disposable> {
    const file = Deno.openSync(`${this.work}.lock`, { create: true, write: true });
    for (let tries = 0; !file.tryLockSync(true); tries++) {
      if (tries === 0) onWait();
      await delay(LOCK_POLL_MS);
      if (signal.aborted) file.close();
      signal.throwIfAborted();
    }
    return file;
  }

  /** A result that cannot be read counts as none, and the task runs again. */
  read(): Partial<TaskResult> | undefined {
    return unlessFailing(() => JSON.parse(Deno.readTextFileSync(this.results.pathOf("result"))));
  }

  /** Renames the folder first, so that a half-removed checkpoint is never resumed. */
  clearWork(): void {
    const removed = `${this.work}.removed`;
    removeTree(removed);
    unlessMissing(() => Deno.renameSync(this.work, removed));
    removeTree(removed);
  }
}
