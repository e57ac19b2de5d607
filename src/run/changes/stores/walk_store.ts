import { join } from "node:path";
import { parentsOf } from "../../../base/paths.ts";
import type { FileSystem } from "../../../core/ports/capabilities.ts";
import type { IgnoreRules } from "../../../os/git/ignore_rules.ts";
import { isUndecodable } from "../../../os/undecodable_names.ts";
import { type Selector, walk } from "../../../os/walk.ts";
import type { Contents } from "../contents.ts";
import { leavingOut, spellingOf, takingOnly, unignored } from "../selectors.ts";
import {
  blobHash,
  differencesFrom,
  type FileState,
  HUGE_FILE_BYTES,
  LARGE_FILE_BYTES,
  type Reading,
  type Snapshot,
  takeSnapshot,
  TOO_LARGE,
  UNREADABLE,
} from "../snapshot.ts";
import { Spool } from "../spool.ts";
import { IndexedFiles, type SavedIndex } from "./indexed_files.ts";
import type { CheckedOut, Difference, FileVersion, Reach, StoreOptions, TreeStore } from "./tree_store.ts";

export type SavedWalk = { files: [string, FileState][]; watched: Reach; index?: SavedIndex };

export type WalkStoreOptions = StoreOptions & {
  /** Git may take over. It then needs the first contents of each tracked or singly watched file that was read. */
  standsInForGit?: boolean;
};

/**
 * The store for a workspace without git. It has to read the files itself, so it reads only what a call could write: for
 * a file tool that is one file, and for anything else the whole workspace, once. In a checkout, git's index can spare
 * it most of that.
 */
export class WalkStore implements TreeStore {
  readonly kind = "walk";
  readonly #options: WalkStoreOptions;
  readonly #fileSystem: FileSystem;
  readonly #spool: Spool | undefined;
  readonly #files: Snapshot;
  #watched: Set<string> | "all";
  #index: IndexedFiles | undefined;
  #hasDoubtfulChange = false;

  constructor(options: WalkStoreOptions, fileSystem: FileSystem, saved?: SavedWalk) {
    const { root, keepsContents, standsInForGit, folder } = this.#options = options;
    this.#fileSystem = fileSystem;
    this.#files = new Map(saved?.files);
    this.#watched = saved?.watched === "all" ? "all" : new Set(saved?.watched);
    this.#spool = keepsContents || standsInForGit ? new Spool(folder && join(folder, "contents")) : undefined;
    this.#index = saved?.index && IndexedFiles.load(root, folder!, saved.index);
  }

  get watchesAll(): boolean {
    return this.#watched === "all";
  }

  /** Whether it has seen something that git may count in another way. */
  get needsGit(): boolean {
    return this.#hasDoubtfulChange || this.droppedFromIndex.length > 0;
  }

  /** The files that are still there, but no longer tracked. Each is given as a deletion, which it is if git ignores it. */
  get droppedFromIndex(): Difference[] {
    return (this.#index?.dropped ?? []).flatMap(([path, indexed]) => {
      const state = this.#index!.counts(path, false) ? this.#files.get(path) : indexed;
      return state && !this.#options.isLeftOut(path) ? { path, before: toVersion(state) } : [];
    });
  }

  /** Watches the whole checkout with the help of git's index. False, with nothing done, where that cannot help. */
  async watchByIndex(signal?: AbortSignal): Promise<boolean> {
    const watched = this.#watched;
    if (watched === "all") return true;
    const index = await IndexedFiles.open(this.#options.root, signal);
    if (!index) return false;
    index.release(this.#files.keys());
    const selector = index.narrow(leavingOut(watched, this.#selector(index)));
    await this.#note(selector, { keeps: (path) => index.counts(path, false), maxBytes: HUGE_FILE_BYTES, signal });
    [this.#watched, this.#index] = ["all", index];
    return true;
  }

  async watch(reach: Reach, signal?: AbortSignal): Promise<boolean> {
    const watched = this.#watched;
    if (watched === "all") return false;
    const added = reach === "all" ? reach : reach.map(spellingOf).filter((path) => !watched.has(path));
    if (added.length === 0) return false;

    const selector = added === "all"
      ? leavingOut(watched, this.#selector())
      : takingOnly(new Set(added), this.#selector());
    const keeps = () => this.#options.keepsContents || added !== "all";
    await this.#note(selector, { keeps, maxBytes: LARGE_FILE_BYTES, signal });
    this.#watched = added === "all" ? added : watched.union(new Set(added));
    return true;
  }

  /** Whether it has the contents of this file, which it lacks of an ignored or a large one. */
  holds(path: string): boolean {
    return this.#files.get(path)?.id !== undefined;
  }

  async advance(signal?: AbortSignal): Promise<{ differences: Difference[]; rewritten: string[] }> {
    const { root, keepsContents, isLeftOut } = this.#options;
    const index = this.#index;
    for (const [path, state] of await index?.advance(signal) ?? []) if (!isLeftOut(path)) this.#files.set(path, state);
    const selector = this.#watched === "all" ? this.#selector() : takingOnly(this.#watched, this.#selector());
    const reading = keepsContents
      ? { spool: this.#spool, maxBytes: HUGE_FILE_BYTES, signal }
      : { maxBytes: index ? HUGE_FILE_BYTES : LARGE_FILE_BYTES, signal };
    const found = await differencesFrom<unknown>(this.#files, root, index?.narrow(selector) ?? selector, reading);
    for (const { path, after } of found) {
      if (after) this.#files.set(path, after);
      else this.#files.delete(path);
    }
    // A file that kept its size was only touched. For another, git's settings decide whether its line endings count.
    const converted = found.filter((difference) => index?.isOnlyConverted(difference));
    const touched = new Set(converted.filter(({ before, after }) => before!.size === after!.size));
    // Only git can read a file whose name is not UTF-8.
    this.#hasDoubtfulChange ||= touched.size < converted.length || found.some(({ path }) => isUndecodable(path));
    const differences = found.filter((difference) => !touched.has(difference))
      .map(({ path, before, after }) => ({ path, before: toVersion(before), after: toVersion(after) }));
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
  versionsIn = (): Promise<Map<string, FileVersion>> => Promise.resolve(new Map());
  beganDirty = (): Promise<boolean> => Promise.resolve(false);
  commitHolds = (): Promise<boolean> => Promise.resolve(false);

  save(): SavedWalk {
    this.#spool?.flush();
    const watched = this.#watched === "all" ? "all" : [...this.#watched];
    return { files: [...this.#files], watched, index: this.#index?.save(this.#options.folder!) };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return Promise.resolve(this.#spool?.[Symbol.dispose]());
  }

  async #note<Scope>(selector: Selector<Scope>, more: Omit<Reading, "spool">): Promise<void> {
    const reading = { ...more, spool: this.#spool };
    for (const [path, state] of await takeSnapshot(this.#options.root, selector, reading)) this.#files.set(path, state);
  }

  #contents(version: FileVersion | undefined): Contents | undefined {
    const { id, offset, length } = version ?? {};
    return id && offset !== undefined ? this.#spool?.contents(offset, length!) : undefined;
  }

  /** As in git, a file that was once taken stays tracked, even in a folder that is ignored later. */
  #selector(index = this.#index): Selector<IgnoreRules> {
    const { root, isLeftOut } = this.#options;
    const selector = unignored(root, this.#fileSystem);
    const tracked = new Set(this.#files.keys().flatMap(parentsOf));
    return {
      ...selector,
      takes: (path, isFolder, scope) =>
        !isLeftOut(path) &&
        ((isFolder && tracked.has(path)) || index?.counts(path, isFolder) || selector.takes(path, isFolder, scope)),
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
