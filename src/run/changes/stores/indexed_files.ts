import { join } from "node:path";
import { parentsOf } from "../../../base/paths.ts";
import { tryReadText, unlessFailing } from "../../../os/files.ts";
import { openFolderReader } from "../../../os/folder_reader.ts";
import { headCommit } from "../../../os/git/head.ts";
import type { IndexFile } from "../../../os/git/index_file.ts";
import {
  type Comparison,
  copyIndex,
  type DatedIndex,
  findStaleFiles,
  parentOf,
  readIndex,
  type StaleFile,
} from "../../../os/git/stale_files.ts";
import { isSameStamp, isSettled, type Stamp } from "../../../os/stamps.ts";
import type { Selector } from "../../../os/walk.ts";
import { contentsOfFile, readWhole } from "../contents.ts";
import { blobHash, type FileDifference, type FileState } from "../snapshot.ts";
import { findRepository, type Repository, stampUsersIndex } from "./repository.ts";

/** The files that the index did not vouch for when it was saved. */
export type SavedIndex = { released: string[] };

/** A walk has to read and keep each file that the index does not vouch for. Beyond this, git does that faster. */
const MAX_STALE = { files: 5_000, bytes: 64 * 1024 * 1024 };

/** Attributes under which only git can tell whether a file still has the contents that the index names. */
const CONVERSIONS = /\s(filter=|working-tree-encoding=|ident\s)/;

const SHA1_DIGITS = 40;
const SAVED_NAME = "first-index";

/**
 * Lets git's index stand for the tracked files, so that a walk need neither read nor remember them. A file is released to
 * the walk once its stamp differs from the index's. Folders are spelled without a slash at the end.
 */
export class IndexedFiles {
  /** The files that the user's index has lost since the first look, each as the index had it. */
  dropped: [string, FileState][] = [];
  readonly #root: string;
  readonly #prefix: string;
  readonly #repository: Repository;
  readonly #first: DatedIndex;
  readonly #released = new Set<string>();
  readonly #aboveReleased = new Set<string>();
  /** The folders that lead to tracked files, each with its stamp at the first look if that can be trusted. */
  readonly #folders = new Map<string, Stamp | undefined>();
  /** The folders that lead to anything which the index does not stand for. No other has to be listed again. */
  readonly #busy = new Set<string>();
  #usersIndexStamp: string | undefined;
  #isSaved = false;

  /** Takes the first look. Undefined where the index would be of little use, or where git itself is needed. */
  static async open(root: string, signal?: AbortSignal): Promise<IndexedFiles | undefined> {
    const repository = findRepository(root);
    if (!repository || headCommit(root)?.length !== SHA1_DIGITS) return undefined;
    const first = unlessFailing(() => readIndex(repository.usersIndex, repository.commonFolder));
    if (!first || first.index.isPartial) return undefined;
    // Each submodule has an index of its own.
    if (first.index.submodules.some((path) => path.startsWith(repository.prefix))) return undefined;
    const files = new IndexedFiles(root, repository, first);
    if (files.#hasConversions()) return undefined;
    files.#usersIndexStamp = stampUsersIndex(repository);
    const stale = await files.#takeFirstLook(signal);
    if (stale.some(({ status }) => status === "unknown")) return undefined;
    const bytes = stale.reduce((sum, { status }) => sum + (typeof status === "object" ? status.size : 0), 0);
    if (stale.length > MAX_STALE.files || bytes > MAX_STALE.bytes) return undefined;
    files.release(stale.map(({ path }) => path));
    return files;
  }

  static load(root: string, folder: string, { released }: SavedIndex): IndexedFiles {
    const repository = findRepository(root);
    const first = repository && readIndex(join(folder, SAVED_NAME), repository.commonFolder);
    if (!first) throw new Error("The session began in a git checkout, which is not there now");
    const files = new IndexedFiles(root, repository, first);
    files.#isSaved = true;
    files.release(released);
    return files;
  }

  private constructor(root: string, repository: Repository, first: DatedIndex) {
    this.#root = root;
    this.#repository = repository;
    this.#prefix = repository.prefix;
    this.#first = first;
  }

  /** Leaves these files to the walk from now on. They count even if a pattern ignores them. */
  release(paths: Iterable<string>): void {
    for (const path of paths) {
      this.#released.add(path);
      for (const folder of parentsOf(path)) this.#aboveReleased.add(folder);
      this.#markWayTo(path);
    }
  }

  /** Releases the files that have been written since the last look, and gives each as it was until then. */
  async advance(signal?: AbortSignal): Promise<[string, FileState][]> {
    const stale = await this.#findStale(signal, (folder, stamp) => {
      const known = this.#folders.get(folder.slice(0, -1));
      if (known && isSameStamp(known, stamp)) return;
      this.#folders.set(folder.slice(0, -1), undefined);
      this.#markWayTo(folder);
    });
    const written = stale.filter(({ path }) => !this.#released.has(path));
    this.release(written.map(({ path }) => path));
    this.#followUsersIndex();
    return written.map(({ path, entry }) => [path, this.#stateOf(entry)]);
  }

  /** Whether this is a tracked file that the walk looks after, or a folder that leads to a tracked file. */
  counts(path: string, isFolder: boolean): boolean {
    return isFolder ? this.#folders.has(path) || this.#aboveReleased.has(path) : this.#released.has(path);
  }

  /** Narrows a selector to what the index does not stand for. */
  narrow<Scope>(selector: Selector<Scope>): Selector<IndexedScope<Scope>> {
    return {
      enter: async (folder, has, outer) => ({
        folder,
        names: new Set(this.#first.index.folders.get(this.#prefix + folder)?.names),
        inner: await selector.enter(folder, has, outer?.inner),
      }),
      takes: (path, isFolder, { folder, names, inner }) => {
        if (isFolder && this.#folders.has(path)) {
          return this.#busy.has(path) && selector.takes(path, true, inner);
        }
        const isIndexed = !isFolder && names.has(path.slice(folder.length));
        return (!isIndexed || this.#released.has(path)) && selector.takes(path, isFolder, inner);
      },
    };
  }

  /** Git holds a text file with LF where the working tree may have CRLF. Such a file differs in nothing else. */
  isOnlyConverted({ path, before, after }: FileDifference): boolean {
    if (before?.changedMs !== 0 || !after?.id || before.mode !== after.mode) return false;
    const bytes = unlessFailing(() => readWhole(contentsOfFile(join(this.#root, path))));
    if (!bytes?.includes("\r\n")) return false;
    const stored = bytes.filter((byte, at) => byte !== 0x0d || bytes[at + 1] !== 0x0a);
    return blobHash(stored.length).update(stored).digest("hex") === before.id;
  }

  /** Call it before anything is written, since the user's index is copied only then. */
  save(folder: string): SavedIndex {
    if (!this.#isSaved) copyIndex(this.#repository.usersIndex, join(folder, SAVED_NAME), this.#first.writtenMs);
    this.#isSaved = true;
    return { released: [...this.#released] };
  }

  /** A folder with as many entries as the index knows of holds nothing else, unless one of those is stale or left out. */
  async #takeFirstLook(signal?: AbortSignal): Promise<StaleFile[]> {
    using reader = openFolderReader();
    const { folders, marked } = this.#first.index;
    const unexplained = new Map<string, number>();
    const stale = await this.#findStale(signal, (folder, stamp) => {
      this.#folders.set(folder.slice(0, -1), isSettled(stamp.changedMs) ? stamp : undefined);
      const listed = reader.count(`${this.#root}/${folder}`) ?? Infinity;
      unexplained.set(folder, listed - (folders.get(this.#prefix + folder)?.names.length ?? 0));
      if (folder !== "") unexplained.set(parentOf(folder), unexplained.get(parentOf(folder))! - 1);
    });
    for (const [folder, count] of unexplained) if (count !== 0) this.#markWayTo(folder);
    for (const { path } of marked) if (path.startsWith(this.#prefix)) this.#markWayTo(path.slice(this.#prefix.length));
    return stale;
  }

  #findStale(signal: AbortSignal | undefined, onFolder: Comparison["onFolder"]): Promise<StaleFile[]> {
    return findStaleFiles(this.#first, { root: this.#root, prefix: this.#prefix, onFolder, signal });
  }

  #stateOf(entry: number): FileState {
    const { index } = this.#first;
    const { mode, id } = index.versionOf(entry);
    return { mode: mode as FileState["mode"], id, size: index.sizeOf(entry), inode: 0, changedMs: 0, isFresh: false };
  }

  /** `git add -f` tracks an ignored file, and `git rm --cached` stops tracking one. Both are part of the work. */
  #followUsersIndex(): void {
    const stamp = stampUsersIndex(this.#repository);
    if (stamp === this.#usersIndexStamp) return;
    this.#usersIndexStamp = stamp;
    const first = this.#first.index;
    const now = unlessFailing(() => readIndex(this.#repository.usersIndex, this.#repository.commonFolder))?.index;
    if (!now) return;
    this.release(this.#onlyIn(now, first).map(({ path }) => path));
    this.dropped = this.#onlyIn(first, now).map(({ path, entry }) => [path, this.#stateOf(entry)]);
  }

  /** The workspace's files that one index has and the other lacks. */
  #onlyIn(index: IndexFile, other: IndexFile): { path: string; entry: number }[] {
    return [...index.folders].flatMap(([folder, { names, entries }]) => {
      if (!folder.startsWith(this.#prefix)) return [];
      const shared = new Set(other.folders.get(folder)?.names);
      const place = folder.slice(this.#prefix.length);
      return names.flatMap((name, n) => shared.has(name) ? [] : { path: place + name, entry: entries[n]! });
    });
  }

  #markWayTo(path: string): void {
    for (let end = path.lastIndexOf("/"); end > 0 && !this.#busy.has(path.slice(0, end));) {
      this.#busy.add(path.slice(0, end));
      end = path.lastIndexOf("/", end - 1);
    }
  }

  #hasConversions(): boolean {
    const { top, commonFolder } = this.#repository;
    const tracked = this.#first.index.folders.entries()
      .flatMap(([folder, { names }]) => names.includes(".gitattributes") ? [join(top, folder, ".gitattributes")] : []);
    return [join(commonFolder, "info", "attributes"), ...tracked]
      .some((path) => CONVERSIONS.test(`${tryReadText(path)}\n`));
  }
}

type IndexedScope<Scope> = { folder: string; names: ReadonlySet<string>; inner: Scope };
