import { join } from "node:path";
import { parentsOf } from "../../../base/paths.ts";
import type { FileSystem } from "../../../core/ports/capabilities.ts";
import type { IgnoreRules } from "../../../os/git/ignore_rules.ts";
import { type Selector, walk } from "../../../os/walk.ts";
import type { Contents } from "../contents.ts";
import { leavingOut, spellingOf, takingOnly, unignored } from "../selectors.ts";
import {
  blobHash,
  differencesFrom,
  type FileState,
  HUGE_FILE_BYTES,
  LARGE_FILE_BYTES,
  type Snapshot,
  takeSnapshot,
  TOO_LARGE,
  UNREADABLE,
} from "../snapshot.ts";
import { Spool } from "../spool.ts";
import type { CheckedOut, Difference, FileVersion, Reach, StoreOptions, TreeStore } from "./tree_store.ts";

export type SavedWalk = { files: [string, FileState][]; watched: Reach };

/**
 * The store for a workspace without git. It has to read the files itself, so it reads only what a call could write: for
 * a file tool that is one file, and for anything else the whole workspace, once.
 */
export class WalkStore implements TreeStore {
  readonly kind = "walk";
  readonly #options: StoreOptions;
  readonly #fileSystem: FileSystem;
  readonly #spool: Spool | undefined;
  readonly #files: Snapshot;
  #watched: Set<string> | "all";

  constructor(options: StoreOptions, fileSystem: FileSystem, saved?: SavedWalk) {
    const { keepsContents, folder } = this.#options = options;
    this.#fileSystem = fileSystem;
    this.#files = new Map(saved?.files);
    this.#watched = saved?.watched === "all" ? "all" : new Set(saved?.watched);
    this.#spool = keepsContents ? new Spool(folder && join(folder, "contents")) : undefined;
  }

  async watch(reach: Reach, signal?: AbortSignal): Promise<boolean> {
    const watched = this.#watched;
    if (watched === "all") return false;
    const added = reach === "all" ? reach : reach.map(spellingOf).filter((path) => !watched.has(path));
    if (added.length === 0) return false;

    const selector = added === "all"
      ? leavingOut(watched, this.#selector())
      : takingOnly(new Set(added), this.#selector());
    const reading = { spool: this.#spool, maxBytes: LARGE_FILE_BYTES, signal };
    for (const [path, state] of await takeSnapshot(this.#options.root, selector, reading)) this.#files.set(path, state);
    this.#watched = added === "all" ? added : watched.union(new Set(added));
    return true;
  }

  /** Whether it has the contents of this file, which it lacks of an ignored or a large one. */
  holds(path: string): boolean {
    return this.#files.get(path)?.id !== undefined;
  }

  async advance(signal?: AbortSignal): Promise<{ differences: Difference[]; rewritten: string[] }> {
    const selector = this.#watched === "all" ? this.#selector() : takingOnly(this.#watched, this.#selector());
    const reading = { spool: this.#spool, maxBytes: this.#spool ? HUGE_FILE_BYTES : LARGE_FILE_BYTES, signal };
    const found = await differencesFrom(this.#files, this.#options.root, selector, reading);
    for (const { path, after } of found) {
      if (after) this.#files.set(path, after);
      else this.#files.delete(path);
    }
    const differences = found.map(({ path, before, after }) => ({
      path,
      before: toVersion(before),
      after: toVersion(after),
    }));
    return { differences, rewritten: [] };
  }

  read(versions: readonly (FileVersion | undefined)[]): Promise<(Contents | undefined)[]> {
    return Promise.resolve(versions.map((version) => this.#contents(version)));
  }

  add(bytes: Uint8Array, mode: FileVersion["mode"]): Promise<FileVersion> {
    const offset = this.#spool?.size;
    this.#spool?.keep(bytes);
    return Promise.resolve({
      mode,
      id: blobHash(bytes.length).update(bytes).digest("hex"),
      offset,
      length: bytes.length,
    });
  }

  checkOut(files: ReadonlyMap<string, FileVersion | undefined>): Promise<Map<string, CheckedOut>> {
    const checkedOut = new Map<string, CheckedOut>();
    for (const [path, version = this.#files.get(path)] of files) {
      const contents = this.#contents(version);
      if (contents) checkedOut.set(path, { contents, permissions: PERMISSIONS[version!.mode] });
    }
    return Promise.resolve(checkedOut);
  }

  async untrackedRoots(signal?: AbortSignal): Promise<string[]> {
    const folders = new Set(this.#files.keys().flatMap(parentsOf));
    const roots: string[] = [];
    const takes = (path: string, isFolder: boolean) => {
      if (!folders.has(path) && !this.#files.has(path) && !this.#files.has(`${path}/`)) roots.push(path);
      return isFolder && folders.has(path);
    };
    await walk(this.#options.root, { enter() {}, takes }, () => {}, signal);
    return roots;
  }

  head = (): Promise<undefined> => Promise.resolve(undefined);
  committedVersions = (): Promise<Map<string, FileVersion>> => Promise.resolve(new Map());
  beganDirty = (): Promise<boolean> => Promise.resolve(false);
  commitHolds = (): Promise<boolean> => Promise.resolve(false);

  save(): SavedWalk {
    this.#spool?.flush();
    return { files: [...this.#files], watched: this.#watched === "all" ? "all" : [...this.#watched] };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return Promise.resolve(this.#spool?.[Symbol.dispose]());
  }

  #contents(version: FileVersion | undefined): Contents | undefined {
    const { id, offset, length } = version ?? {};
    return id && offset !== undefined ? this.#spool?.contents(offset, length!) : undefined;
  }

  /** As in git, a file that was once taken stays tracked, even in a folder that is ignored later. */
  #selector(): Selector<IgnoreRules> {
    const { root, isLeftOut } = this.#options;
    const selector = unignored(root, this.#fileSystem);
    const tracked = new Set(this.#files.keys().flatMap(parentsOf));
    return {
      ...selector,
      takes: (path, isFolder, scope) =>
        !isLeftOut(path) && ((isFolder && tracked.has(path)) || selector.takes(path, isFolder, scope)),
    };
  }
}

const PERMISSIONS = { "100644": 0o644, "100755": 0o755, "120000": undefined };

function toVersion(state: FileState | undefined): FileVersion | undefined {
  if (!state) return undefined;
  const { mode, id, offset, length, inode, size, changedMs } = state;
  if (id) return { mode, id, offset, length };
  const obstacle = state.closed || size <= LARGE_FILE_BYTES
    ? UNREADABLE
    : size > HUGE_FILE_BYTES
    ? TOO_LARGE
    : `it is larger than ${LARGE_FILE_BYTES} bytes, and outside git its old contents were not kept`;
  return { mode, stamp: `${inode} ${size} ${changedMs}`, obstacle };
}
