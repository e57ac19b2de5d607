// A run that has started a command keeps a record, from which the next run can clean up if this one is killed.
// `NAME.lock` is locked while the run lives, and its time says when that last was. `NAME.json` says what to clean up.
import { basename, dirname, join } from "node:path";
import type { Environment } from "../../base/json.ts";
import { isWithin } from "../../base/paths.ts";
import type { Places } from "../../core/places.ts";
import { OWNER_ONLY_FILE, OWNER_ONLY_FOLDER, replaceFile } from "../../os/file_writes.ts";
import { tryLstat, tryReadDir, unlessFailing } from "../../os/files.ts";
import { resolveLinksOrKeep } from "../../os/real_paths.ts";
import type { GuardState } from "../cell/control_files.ts";

export const RECORD_VERSION = 1;
export const HEARTBEAT_MS = 1_000;

export class RunRecord {
  readonly #places: Places;
  readonly #privateFolder: string;
  /** The state of each cell's guard on control files. */
  readonly #guards = new Map<object, GuardState>();
  #written?: string;
  #open?: { stem: string; lock: Deno.FsFile; heartbeat: ReturnType<typeof setInterval>; madeFolders: string[] };

  constructor(places: Places, privateFolder: string) {
    this.#places = places;
    this.#privateFolder = privateFolder;
  }

  /** Where no record can be kept, the run goes on without one. */
  begin(): void {
    const folder = recordFolder(this.#places);
    if (this.#open || !folder) return;
    unlessFailing(() => {
      const madeFolders = [folder, dirname(folder), dirname(dirname(folder))].filter((path) => !tryLstat(path));
      Deno.mkdirSync(folder, { recursive: true, mode: OWNER_ONLY_FOLDER });
      const stem = join(folder, basename(this.#privateFolder));
      const lock = Deno.openSync(`${stem}.lock`, { write: true, createNew: true, mode: OWNER_ONLY_FILE });
      lock.lockSync(true);
      const heartbeat = setInterval(() => unlessFailing(() => lock.utimeSync(new Date(), new Date())), HEARTBEAT_MS);
      Deno.unrefTimer(heartbeat);
      this.#open = { stem, lock, heartbeat, madeFolders };
      this.#write();
    });
  }

  setGuard(cell: object, state: GuardState | undefined): void {
    if (state) this.#guards.set(cell, state);
    else if (!this.#guards.delete(cell)) return;
    unlessFailing(() => this.#write());
  }

  remove(): void {
    if (!this.#open) return;
    const { stem, lock, heartbeat, madeFolders } = this.#open;
    this.#open = this.#written = undefined;
    clearInterval(heartbeat);
    // A folder goes only if it is empty.
    for (const path of [`${stem}.json`, `${stem}.lock`, ...madeFolders]) unlessFailing(() => Deno.removeSync(path));
    lock.close();
  }

  #write(): void {
    if (!this.#open) return;
    const record = {
      version: RECORD_VERSION,
      workspace: this.#places.workingDirectory,
      privateFolder: this.#privateFolder,
      guards: [...this.#guards.values()],
    };
    const encode = (_key: string, value: unknown) =>
      value instanceof Uint8Array ? value.toBase64() : value instanceof Map ? [...value] : value;
    const text = JSON.stringify(record, encode);
    if (text !== this.#written) replaceFile(`${this.#open.stem}.json`, text, OWNER_ONLY_FILE);
    this.#written = text;
  }
}

/** Cleans up after the runs that were killed, and returns what the operator should know. */
export async function recoverKilledRuns(places: Places, environment: Environment): Promise<string[]> {
  const folder = recordFolder(places);
  const names = folder ? tryReadDir(folder).map(({ name }) => name).filter((name) => name.endsWith(".json")) : [];
  const notes = [];
  for (const name of names) {
    const stem = join(folder!, basename(name, ".json"));
    using lock = unlessFailing(() => Deno.openSync(`${stem}.lock`, { write: true }));
    if (!lock || !unlessFailing(() => lock.tryLockSync(true))) continue;
    const { recoverRun } = await import("./recovery.ts");
    notes.push(...await recoverRun(stem, lock.statSync().mtime?.getTime() ?? 0, places, environment));
  }
  return notes;
}

/** Commands cannot read the sessions' folder. In the workspace they could write there, and so forge a record. */
function recordFolder({ agentaoHome, workingDirectory }: Places): string | undefined {
  if (!agentaoHome || isWithin(resolveLinksOrKeep(agentaoHome), workingDirectory)) return undefined;
  return join(agentaoHome, "sessions", "running");
}
