// The stored state of the protected files, which outlives a run that was killed or left one of them changed.
import { basename, dirname, join } from "node:path";
import type { Agentao } from "../../host/agentao.ts";
import { tryLstat, unlessFailing, unlessMissing } from "../../os/files.ts";
import { headMark } from "../../os/git/head.ts";
import { changeTimeMs } from "../../os/stamps.ts";
import { listFiles, newerFormatError, newestFirst } from "../../records/files.ts";
import { Checkpoint } from "../changes/checkpoint.ts";
import { matching } from "../changes/selectors.ts";
import type { FileDifference, FileState, Snapshot } from "../changes/snapshot.ts";

/** The first form had no version, and only `patterns` and `files`. */
type Saved = {
  version?: number;
  patterns: readonly string[];
  files: [string, FileState][];
  workspace?: string;
  head?: string;
  /** How the run left the files that it changed. Absent while it runs, and if it was killed. */
  left?: [string, FileState | null][];
};

const VERSION = 2;
const KEPT_FOR_MS = 90 * 24 * 60 * 60 * 1000;
/** A running session touches its state this often, which tells when a killed one died. */
const HEARTBEAT_MS = 1_000;

export class ProtectedState {
  readonly #store: Checkpoint;
  readonly #name: string;
  readonly #root: string;
  readonly #patterns: readonly string[];
  /** Other sessions' states are in the same folder. */
  readonly #isShared: boolean;
  #heartbeat: ReturnType<typeof setInterval> | undefined;

  /** Without a `checkpoint` of the task's own, the state is stored beside the sessions, which no tool can reach. */
  static open(agent: Agentao, patterns: readonly string[], checkpoint?: Checkpoint): ProtectedState | undefined {
    const { workingDirectory, surroundings: { agentaoHome }, storage, sessionId } = agent;
    if (checkpoint) return new ProtectedState(checkpoint, "protected", workingDirectory, patterns, false);
    if (!agentaoHome || !storage.runs) return undefined;
    const store = new Checkpoint(join(agentaoHome, "sessions", "protected"));
    return new ProtectedState(store, encodeURIComponent(sessionId), workingDirectory, patterns, true);
  }

  private constructor(store: Checkpoint, name: string, root: string, patterns: readonly string[], isShared: boolean) {
    this.#store = store;
    this.#name = name;
    this.#root = root;
    this.#patterns = patterns;
    this.#isShared = isShared;
  }

  get folder(): string {
    return this.#store.folder;
  }

  /**
   * Puts the stored originals in the place of the present files: all that this session protected before, and those that
   * another session left changed and nobody has touched since. Gives the paths of the latter.
   */
  restoreOriginals(files: Snapshot): string[] {
    const present = new Map(files);
    const restore = (saved: Saved, applies: (path: string, original?: FileState) => boolean) => {
      const originals = new Map(saved.files);
      const isInBoth = this.#protectedByBoth(saved);
      const paths = [...new Set([...present.keys(), ...originals.keys()])].filter((path) =>
        isInBoth(path) && applies(path, originals.get(path))
      );
      for (const path of paths) originals.has(path) ? files.set(path, originals.get(path)!) : files.delete(path);
      return paths;
    };
    const inherited = this.#otherSessions().flatMap(({ saved, lastAliveMs }) => {
      const left = saved.left && new Map(saved.left);
      return restore(saved, (path, original) => {
        const now = present.get(path);
        if (now?.id === original?.id && now?.mode === original?.mode) return false;
        if (left) return left.has(path) && isUntouched(left.get(path)!, now);
        return (now?.changedMs ?? this.#deletedByMs(path)) <= lastAliveMs + HEARTBEAT_MS;
      });
    });
    const own = this.#store.load<Saved>(this.#name);
    if (own && (own.version ?? 1) > VERSION) {
      throw newerFormatError(this.#store.pathOf(this.#name), own.version!, VERSION);
    }
    if (own) restore(own, () => true);
    return inherited;
  }

  /** `left` is given when the run ends. */
  save(files: Snapshot, left?: readonly FileDifference[]): void {
    this.#store.save<Saved>(this.#name, {
      version: VERSION,
      patterns: this.#patterns,
      files: [...files],
      workspace: this.#root,
      head: headMark(this.#root),
      left: left?.map(({ path, after }) => [path, after ?? null]),
    });
    if (left || !this.#isShared) return;
    const touch = () => unlessFailing(() => Deno.utimeSync(this.#store.pathOf(this.#name), new Date(), new Date()));
    Deno.unrefTimer(this.#heartbeat = setInterval(touch, HEARTBEAT_MS));
  }

  stopHeartbeat(): void {
    clearInterval(this.#heartbeat);
  }

  /** A batch's task keeps its state until its whole checkpoint goes. */
  remove(): void {
    if (this.#isShared) this.#store.remove(this.#name);
  }

  /** The states that other sessions left in this workspace, newest first. One that a person has committed since is settled. */
  #otherSessions(): { saved: Saved; lastAliveMs: number }[] {
    const records = this.#isShared ? unlessFailing(() => newestFirst(listFiles(this.folder, ".json"))) : undefined;
    return (records ?? []).flatMap(({ path, modified }) => {
      const name = basename(path, ".json");
      if (Date.now() - modified.getTime() > KEPT_FOR_MS && name !== this.#name) {
        unlessMissing(() => Deno.removeSync(path));
      }
      const saved = name === this.#name ? undefined : unlessFailing(() => this.#store.load<Saved>(name));
      const applies = saved?.version === VERSION && saved.workspace === this.#root &&
        (!saved.left || saved.head === headMark(this.#root));
      return applies ? [{ saved, lastAliveMs: modified.getTime() }] : [];
    });
  }

  #protectedByBoth(saved: Saved): (path: string) => boolean {
    if (saved.patterns.join("\0") === this.#patterns.join("\0")) return () => true;
    const selectors = [saved.patterns, this.#patterns].map((patterns) => matching(this.#root, patterns));
    return (path) => selectors.every((selector) => selector.takes(path, false, undefined));
  }

  /** The latest time at which a file can have been deleted, by the nearest folder above it that is left. */
  #deletedByMs(path: string): number {
    const folder = tryLstat(join(this.#root, dirname(path)));
    return folder ? changeTimeMs(folder) : this.#deletedByMs(dirname(path));
  }
}

function isUntouched(left: FileState | null, now: FileState | undefined): boolean {
  return left?.id === now?.id && left?.inode === now?.inode && left?.changedMs === now?.changedMs &&
    left?.modifiedMs === now?.modifiedMs;
}
