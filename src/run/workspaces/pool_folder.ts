import { dirname, join } from "node:path";
import type { Places } from "../../core/places.ts";
import { OWNER_ONLY_FOLDER, removeTree } from "../../os/file_writes.ts";
import { tryReadDir, unlessFailing } from "../../os/files.ts";
import { resolveLinks } from "../../os/real_paths.ts";
import { newerFormatError, workspaceKey } from "../../records/files.ts";
import { Checkpoint } from "../changes/checkpoint.ts";

const VERSION = 1;

/** `beganMs` is when the pool was first opened. */
type PoolState = { version: number; id: string; kind: "in-place" | "overlay"; beganMs: number };

/** Where a run's tries keep their files. A working directory has one, which a single run holds at a time. */
export class PoolFolder implements Disposable {
  readonly path: string;
  /** What tries must be kept from reading, beyond what the sandbox always hides. */
  readonly hidden: string[];
  readonly warn: (message: string) => void;
  readonly #lock: Deno.FsFile;

  constructor({ agentaoHome, workingDirectory }: Places, warn: (message: string) => void, chosen?: string) {
    const parent = resolveLinks(
      chosen ??
        (agentaoHome
          ? join(agentaoHome, "sessions", "workspaces", workspaceKey(workingDirectory))
          : Deno.makeTempDirSync({ prefix: "agentao-tries-" })),
    );
    this.path = join(parent, "pool");
    this.hidden = agentaoHome && !chosen ? [] : [parent];
    this.warn = warn;
    Deno.mkdirSync(parent, { recursive: true, mode: OWNER_ONLY_FOLDER });
    this.#lock = Deno.openSync(join(parent, "lock"), { create: true, write: true });
    if (this.#lock.tryLockSync(true)) return;
    this.#lock.close();
    throw new Error(`Another run is trying candidates in ${workingDirectory}. Wait for it, or use another checkout`);
  }

  at(name: string): string {
    return join(this.path, name);
  }

  /** Undefined unless an earlier run has left a pool. */
  read(): PoolState | undefined {
    const state = new Checkpoint(this.path).load<PoolState>("pool");
    if (state && state.version > VERSION) throw newerFormatError(this.path, state.version, VERSION);
    return state;
  }

  begin(id: string, kind: PoolState["kind"]): PoolState {
    const state = { version: VERSION, id, kind, beganMs: Date.now() };
    new Checkpoint(this.path).save("pool", state);
    return state;
  }

  /** A path for files that may be the user's only copy. It outlives the pool, and nothing prunes it. */
  newRescueFolder(): string {
    return join(dirname(this.path), `rescued-${new Date().toISOString().replaceAll(":", "-")}`);
  }

  /** Renames the folder first, so that a half-removed pool is never resumed. */
  remove(): void {
    const removed = `${this.path}.removed`;
    removeTree(removed);
    unlessFailing(() => Deno.renameSync(this.path, removed));
    removeTree(removed);
  }

  [Symbol.dispose](): void {
    this.#lock.close();
    for (const temporary of this.hidden) if (tryReadDir(temporary).length === 1) removeTree(temporary);
  }
}
