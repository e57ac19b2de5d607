import type { FileStatus } from "../../../os/walk.ts";
import type { Contents } from "../contents.ts";

/** One version of a file or a symlink. */
export type FileVersion = {
  mode: FileStatus["mode"];
  /** Git's id of the contents. Absent if they were not read. */
  id?: string;
  /** Why no patch can carry this version. */
  obstacle?: string;
  /** Tells versions without an id apart. */
  stamp?: string;
  /** Where a store without git keeps the contents. */
  offset?: number;
  length?: number;
};

/** A path starts at the workspace and has forward slashes. A side is absent where there was no file. */
export type Difference = { path: string; before?: FileVersion; after?: FileVersion };

/** The paths that a call may write, or `all` where that cannot be known. */
export type Reach = readonly string[] | "all";

export type StoreOptions = {
  root: string;
  /** Without the contents, a store can say which files changed, but not how. */
  keepsContents: boolean;
  /** Paths that never count as changed. */
  isLeftOut(path: string): boolean;
  /** Where the store is saved for a resumed run, if anywhere. */
  folder?: string;
  /** The commit that another store began on, if this one takes over from it. */
  firstCommit?: string;
};

/** The commit that is checked out, or the workspace as the store last saw it. */
export type VersionSource = "commit" | "last look";

/** Remembers the workspace's files as they were when it last looked. It leaves out what git would ignore. */
export type TreeStore = AsyncDisposable & {
  readonly kind: "git" | "walk";
  /** The commit that was checked out at the first look, if there was one. */
  readonly firstCommit?: string;
  /** The commit that is checked out now, if there is one. */
  head(): Promise<string | undefined>;
  /** Records the present state of what is about to change, unless it has one. Says whether it recorded anything. */
  watch(reach: Reach, signal?: AbortSignal): Promise<boolean>;
  /**
   * Looks again, and gives the differences from the last look. `rewritten` has the files that were written since, even
   * those in which git sees no difference.
   */
  advance(signal?: AbortSignal): Promise<{ differences: Difference[]; rewritten: string[] }>;
  /** The contents of each version, where the store has them. */
  read(versions: readonly (FileVersion | undefined)[], signal?: AbortSignal): Promise<(Contents | undefined)[]>;
  /** Stores contents that are not on disk, such as the result of a merge. With `path`, they are converted as that file's. */
  add(bytes: Uint8Array, mode: FileVersion["mode"], path?: string): Promise<FileVersion>;
  /**
   * Files as a fresh checkout would write them, with line endings and filters applied. A path without a version stands
   * for the version of the last look.
   */
  checkOut(files: ReadonlyMap<string, FileVersion | undefined>, signal?: AbortSignal): Promise<Map<string, CheckedOut>>;
  /** The outermost paths that the store leaves out: ignored files and folders, and folders with no file in them. */
  untrackedRoots(signal?: AbortSignal): Promise<string[]>;
  /** The versions that git has of these files. */
  versionsIn(source: VersionSource, paths: readonly string[]): Promise<Map<string, FileVersion>>;
  /** Whether the first look found tracked files that differ from the commit, or one of the work's untracked. */
  beganDirty(work: readonly Difference[]): Promise<boolean>;
  /** Whether a file of the commit holds this text. */
  commitHolds(commit: string, text: string): Promise<boolean>;
  /** Writes what a resumed run needs into the store's folder, and gives the rest as JSON. */
  save(): unknown;
};

/** `permissions` is absent for a symlink. */
export type CheckedOut = { contents: Contents; permissions?: number };

export function isSameVersion(one: FileVersion | undefined, other: FileVersion | undefined): boolean {
  return one?.mode === other?.mode && one?.id === other?.id && (one?.id !== undefined || one?.stamp === other?.stamp);
}
