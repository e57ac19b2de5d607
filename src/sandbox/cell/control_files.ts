// Control files decide what runs later, outside the sandbox. Commands can write to them in the workspace, so
// they are saved before commands and restored afterwards. A round lasts until `finish` finds no process left running.
import { basename, dirname, join, relative, sep } from "node:path";
import { isWithin } from "../../base/paths.ts";
import { OWN_FOLDER_NAME } from "../../core/places.ts";
import { tryLstat, tryReadDir, unlessFailing } from "../../os/files.ts";
import { PORTABLE_READER } from "../../os/folder_reader.ts";
import { findGitFolder } from "../../os/git/checkout.ts";
import { projectPath } from "../../os/project_folder.ts";
import { resolveLinks } from "../../os/real_paths.ts";
import { GIT_CONTROL_NAMES } from "../../policy/protected_paths.ts";
import type { Confinement } from "../plan/confinement.ts";
import { disarm, isSample } from "./disarm.ts";
import { findFilesThatGitRuns, type GitUser } from "./git_settings.ts";
import { withHarmlessChanges } from "./harmless_settings.ts";
import { MarkerSearch } from "./marker_search.ts";
import {
  type ControlFileChange,
  differs,
  lastChangeMs,
  type NameFilter,
  restore,
  restoreOwnerAccess,
  save,
  type SavedEntry,
  updateSaved,
} from "./saved_tree.ts";

const IGNORE_FILTERS: Record<string, NameFilter> = {
  hooks: isSample,
  // Our own records, which the host writes while commands run.
  [OWN_FOLDER_NAME]: (name) => /^(replays|sessions|\.gitignore|memory\.db(-\w+)?|[\w.-]+\.log)$/.test(name),
};

const ignoreFilter = (path: string) => IGNORE_FILTERS[basename(path)];

/** What a later run needs in order to finish a round, if this process is killed. */
export type GuardState = {
  markers: string[];
  gitFolders: string[];
  /** Both are empty while no command's process runs, since a change is then the operator's. */
  saved: [path: string, entry: SavedEntry][];
  gitInodes: [path: string, inode: number | null][];
};

type GuardedPlaces = Pick<Confinement, "workspace" | "checkout" | "writable"> & GitUser;

/** Names each `.git` and `.agentao` in the workspace as it is now. */
type Search = (found: (marker: string) => void) => Promise<void>;

export class ControlFiles {
  readonly #writable: readonly string[];
  readonly #record: (state: GuardState | undefined) => Promise<void>;
  /** What changed after this time is not the commands' work, and is left as it is. */
  #commandsEndedMs = Infinity;
  readonly #workspace: string;
  readonly #ownFolder: string;
  /** Each `.git` and `.agentao` that is watched. */
  readonly #markers: Set<string>;
  readonly #gitUser: GitUser;
  readonly #search: Search;
  #saved = new Map<string, SavedEntry>();
  /** The `.git` entries that were folders, with their inodes. */
  #gitInodes = new Map<string, number | null>();
  /** Git folders that were there before the commands, whose control files are saved. */
  #gitFolders = new Set<string>();
  /** Git folders that commands made. */
  readonly #newGitFolders = new Set<string>();
  #survey?: { done: Promise<unknown>; found: string[] };
  /** Whether any command but an inspection has run in this round. */
  #mayHaveWritten = false;
  /** Whether a process that could change control files may have been running since they were last compared. */
  #needsCheck = false;
  /** How many changes the host is making in `.agentao` right now. The folder is not restored while there are any. */
  #hostChanges = 0;

  constructor(
    { workspace, checkout, home, globalGitConfigs, writable }: GuardedPlaces,
    record: (state: GuardState | undefined) => Promise<void>,
    search: Search,
  ) {
    this.#writable = writable;
    this.#record = record;
    this.#gitUser = { home, globalGitConfigs };
    this.#search = search;
    this.#workspace = workspace;
    this.#ownFolder = projectPath(workspace);
    const tops = [workspace, ...(checkout?.gitFolders.length ? [checkout.top] : [])];
    this.#markers = new Set([this.#ownFolder, ...tops.map((top) => join(top, ".git"))]);
  }

  /** Finishes the round of a process that was killed, and whose commands ended with it. */
  static recover(places: GuardedPlaces, state: GuardState, killedMs: number): Promise<ControlFileChange[]> {
    const search = new MarkerSearch(places.workspace, PORTABLE_READER);
    const guard = new ControlFiles(places, () => Promise.resolve(), (found) => search.run(found));
    for (const marker of state.markers) guard.#markers.add(marker);
    guard.#gitFolders = new Set(state.gitFolders);
    guard.#saved = new Map(state.saved);
    guard.#gitInodes = new Map(state.gitInodes);
    guard.#commandsEndedMs = killedMs;
    guard.#needsCheck = guard.#mayHaveWritten = true;
    return guard.finish(true);
  }

  /** Looks through the workspace for nested repositories, once in each round. */
  survey(): Promise<unknown> {
    const found: string[] = [];
    return (this.#survey ??= { found, done: this.#search((marker) => found.push(marker)) }).done;
  }

  /**
   * Saves the control files, unless a command may still be running: a change made while none ran is the operator's,
   * and is kept. An inspection does not wait for the survey, so only the repositories found so far are guarded for it.
   */
  async beforeCommand(isInspectionCommand = false): Promise<void> {
    if (!isInspectionCommand) {
      await this.survey();
      this.#mayHaveWritten = true;
    }
    const added = this.#survey?.found.splice(0).filter((marker) => !this.#markers.has(marker)) ?? [];
    for (const marker of added) this.#markers.add(marker);
    const earlier = this.#saved;
    const isAfresh = !this.#needsCheck;
    if (isAfresh) {
      this.#needsCheck = true;
      this.#saved = new Map();
      this.#gitInodes = new Map();
      this.#gitFolders = new Set();
    }
    this.#save(isAfresh ? [...this.#markers] : added, earlier);
    if (!isInspectionCommand) await this.#recordState();
  }

  /** Restores the control files. `quiet` says that no process of any command is left. */
  afterCommand(quiet: boolean): ControlFileChange[] {
    const changes = this.#needsCheck ? this.#restore() : [];
    if (quiet && this.#hostChanges === 0 && this.#needsCheck) {
      this.#needsCheck = false;
      this.#recordState();
    }
    return changes;
  }

  /** Restores first, so that the host does not read a command's change and write it back as its own. */
  beforeHostChange(): ControlFileChange[] {
    const changes = this.afterCommand(false);
    this.#hostChanges++;
    return changes;
  }

  /** Saves the new state of the files that the host has changed, and of no others. */
  afterHostChange(paths: readonly string[]): void {
    this.#hostChanges--;
    const folder = this.#ownFolder;
    if (!this.#saved.has(folder)) return;
    for (const path of paths.filter((path) => isWithin(path, folder))) {
      this.#saved.set(folder, updateSaved(folder, this.#saved.get(folder), relative(folder, path).split(sep)));
    }
    this.#recordState();
  }

  /** Restores, and also disarms new nested repositories. Searching for those is too slow to do after each command. */
  async finish(quiet: boolean): Promise<ControlFileChange[]> {
    // A nested `.agentao` that is new is left to project trust: it may be part of something that was cloned.
    if (this.#mayHaveWritten) {
      await this.#search((marker) => basename(marker) === ".git" && this.#markers.add(marker));
    }
    const changes = [...this.afterCommand(quiet), ...this.#mayHaveWritten ? this.#disarmNewGitFolders() : []];
    if (!this.#needsCheck) {
      this.#saved.clear();
      this.#newGitFolders.clear();
      this.#survey = undefined;
      this.#mayHaveWritten = false;
      this.#recordState();
    }
    return changes;
  }

  #recordState(): Promise<void> {
    const state = {
      markers: [...this.#markers],
      gitFolders: [...this.#gitFolders],
      saved: this.#needsCheck ? [...this.#saved] : [],
      gitInodes: this.#needsCheck ? [...this.#gitInodes] : [],
    };
    return this.#record(this.#mayHaveWritten ? state : undefined).catch(() => {});
  }

  #save(markers: readonly string[], earlier: ReadonlyMap<string, SavedEntry>): void {
    const keep = (path: string) => {
      if (!this.#saved.has(path)) this.#saved.set(path, save(path, earlier.get(path), ignoreFilter(path)));
    };
    for (const marker of markers) {
      if (basename(marker) !== ".git") {
        keep(marker);
        continue;
      }
      const info = tryLstat(marker);
      if (info?.isDirectory) this.#gitInodes.set(marker, info.ino);
      else if (info) keep(marker);
      if (info) findFilesThatGitRuns(dirname(marker), this.#gitUser).filter(this.#mayWrite).forEach(keep);
    }
    for (const folder of this.#findGitFolders(markers).filter((folder) => !this.#newGitFolders.has(folder))) {
      this.#gitFolders.add(folder);
      for (const name of GIT_CONTROL_NAMES) keep(join(folder, name));
    }
  }

  #restore(): ControlFileChange[] {
    const changes = [...this.#gitInodes].flatMap(([dotGit, inode]) => this.#restoreGitFolder(dotGit, inode));
    for (const [folder, entries] of Map.groupBy(this.#saved, ([path]) => dirname(path))) {
      // A repository that was removed whole can run nothing.
      const info = this.#writableFolder(folder);
      if (!info) continue;
      if (this.#gitFolders.has(folder)) restoreOwnerAccess(folder, info);
      for (const [path, saved] of entries) {
        if (path !== this.#ownFolder || this.#hostChanges === 0) changes.push(...this.#restoreEntry(path, saved));
      }
    }
    return [...changes, ...this.#disarmNewGitFolders()];
  }

  #restoreEntry(path: string, saved: SavedEntry): ControlFileChange[] {
    const isGitConfig = this.#gitFolders.has(dirname(path)) && basename(path).startsWith("config");
    const wanted = isGitConfig ? withHarmlessChanges(path, saved) : saved;
    this.#saved.set(path, wanted);
    if (!this.#changedSinceCommands(path)) return restore(path, wanted, ignoreFilter(path));
    return differs(path, wanted, ignoreFilter(path)) ? [{ path, restored: false }] : [];
  }

  #changedSinceCommands(path: string): boolean {
    return this.#commandsEndedMs < Infinity && lastChangeMs(path, ignoreFilter(path)) > this.#commandsEndedMs;
  }

  /** A `.git` folder is too large to save, but one that was only renamed can be put back. */
  #restoreGitFolder(dotGit: string, inode: number | null): ControlFileChange[] {
    const info = tryLstat(dotGit);
    const parent = dirname(dotGit);
    if (info?.isDirectory || !this.#writableFolder(parent) || this.#changedSinceCommands(dotGit)) return [];
    const removed = restore(dotGit, undefined);
    const moved = tryReadDir(parent).map(({ name }) => join(parent, name))
      .find((path) => tryLstat(path)?.ino === inode && tryLstat(join(path, "HEAD")));
    const restored = moved !== undefined && unlessFailing(() => (Deno.renameSync(moved, dotGit), true)) === true;
    const matters = restored || removed.length > 0 || parent === this.#workspace;
    if (!restored) this.#gitInodes.delete(dotGit);
    return matters ? [{ path: dotGit, restored }] : [];
  }

  #disarmNewGitFolders(): ControlFileChange[] {
    return this.#findGitFolders(this.#markers).filter((folder) => !this.#gitFolders.has(folder)).flatMap((folder) => {
      this.#newGitFolders.add(folder);
      return this.#changedSinceCommands(join(folder, "config")) ? [] : disarm(folder);
    });
  }

  #findGitFolders(markers: Iterable<string>): string[] {
    const folders = new Set<string>();
    for (const marker of markers) {
      if (basename(marker) !== ".git") continue;
      // If `.git` is broken, git treats the checkout itself as a bare repository, provided that it looks like one.
      const top = dirname(marker);
      if (tryLstat(join(top, "HEAD")) && ["refs", "commondir"].some((name) => tryLstat(join(top, name)))) {
        folders.add(top);
      }
      const folder = findGitFolder(marker);
      if (!folder || !this.#mayWrite(folder)) continue;
      folders.add(folder);
      if (basename(dirname(folder)) === "worktrees") folders.add(dirname(dirname(folder)));
    }
    for (const folder of folders) {
      for (const inner of ["worktrees", "modules"].flatMap((name) => gitFoldersBelow(join(folder, name)))) {
        folders.add(inner);
      }
    }
    return [...folders].filter((folder) => this.#writableFolder(folder));
  }

  /** Checks the real path, because a command may have planted a symlink, and Deno's permissions do not resolve those. */
  #writableFolder(path: string): Deno.FileInfo | undefined {
    const info = unlessFailing(() => this.#mayWrite(resolveLinks(path)) ? Deno.statSync(path) : undefined);
    return info?.isDirectory ? info : undefined;
  }

  readonly #mayWrite = (path: string): boolean => this.#writable.some((folder) => isWithin(path, folder));
}

/** A submodule's name may hold slashes, so its git folder can begin at any depth. */
function gitFoldersBelow(folder: string): string[] {
  return tryReadDir(folder).filter(({ isDirectory }) => isDirectory).flatMap(({ name }) => {
    const path = join(folder, name);
    return tryLstat(join(path, "HEAD")) ? [path] : gitFoldersBelow(path);
  });
}
