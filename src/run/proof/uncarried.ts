// Watches the files that a command can write and no patch can carry: ignored files, empty folders, the temp folder.
import { join } from "node:path";
import { parentsOf } from "../../base/paths.ts";
import { tryLstat } from "../../os/files.ts";
import type { Selector } from "../../os/walk.ts";
import { differencesFrom, type FileState, LARGE_FILE_BYTES, type Snapshot, takeSnapshot } from "../changes/snapshot.ts";
import type { Change } from "../envelope.ts";

/** A folder with such files in it. Paths in it are relative, with forward slashes. */
export type Area = {
  folder: string;
  /** The outermost paths that the patch does not carry. */
  roots(signal?: AbortSignal): Promise<string[]> | string[];
  /** Whether a path is accepted as it is. */
  accepts?(path: string): boolean;
  /** All that is in it can be made again, as in the temp folder. */
  isScratch?: boolean;
};

/** `root` is the outermost uncarried path that holds `path`. A new folder is one change, whatever it holds. */
export type UncarriedChange = Change & { folder: string; root: string; isCache: boolean };

type Notes = { roots: Set<string>; files: Snapshot };

/** Tools keep their caches in folders such as `.cache`, `.pytest_cache` and `__pycache__`. */
const CACHE_FOLDER = /(^|\/)([._][\w-]*cache_*|\.vite(-temp)?)(\/|$)/;

/** Package managers write their list of what is installed anew even when they install nothing. */
const INSTALL_RECORD = /(^|\/)node_modules\/\.(package-lock\.json|yarn-integrity|yarn-state\.yml|modules\.yaml)$/;

const READING = { maxBytes: LARGE_FILE_BYTES, onlyFresh: true };

export class UncarriedFiles {
  readonly #areas: readonly Area[];
  readonly #notes = new Map<Area, Notes>();
  /** What an earlier run of the session changed. */
  earlier: readonly UncarriedChange[] = [];

  constructor(areas: readonly Area[]) {
    this.#areas = areas;
  }

  /** Notes the files' stamps. With `asOfMs`, whatever was written after that time is taken not to have been there. */
  async note(signal?: AbortSignal, asOfMs?: number): Promise<void> {
    for (const area of this.#areas) {
      const roots = new Set(await area.roots(signal));
      const files = await takeSnapshot(area.folder, beneath(roots, area), { ...READING, signal });
      this.#notes.set(area, asOfMs === undefined ? { roots, files } : asOf(asOfMs, area, { roots, files }));
    }
  }

  /** Takes these roots for additions from now on, though they were there when the stamps were noted. */
  forget(folder: string, forgotten: readonly string[]): void {
    const { roots, files } = this.#notes.get(this.#areas.find((area) => area.folder === folder)!)!;
    for (const root of forgotten) roots.delete(root);
    for (const path of forgotten.length > 0 ? files.keys() : []) {
      if (!rootOf(path, roots)) files.delete(path);
    }
  }

  /** The noted roots in this folder, and the noted files that were written after that time, caches apart. */
  survey(folder: string, sinceMs: number): { roots: string[]; written: string[] } {
    const area = this.#areas.find((area) => area.folder === folder)!;
    const { roots, files } = this.#notes.get(area)!;
    const written = files.keys().filter((path) =>
      isWrittenAfter(sinceMs, files.get(path)!) && !CACHE_FOLDER.test(path)
    );
    return { roots: [...roots].filter((root) => !area.accepts?.(root)), written: [...written] };
  }

  /** What has changed since the stamps were noted, or before that in the session. */
  async changes(signal?: AbortSignal): Promise<UncarriedChange[]> {
    const found = this.earlier.filter(({ folder, path, kind }) => kind !== "added" || tryLstat(join(folder, path)));
    for (const [area, notes] of this.#notes) {
      for (const change of await changesIn(area, notes, signal)) {
        found.push({
          ...change,
          folder: area.folder,
          isCache: area.isScratch === true || CACHE_FOLDER.test(change.path) || INSTALL_RECORD.test(change.path),
        });
      }
    }
    return found;
  }
}

async function changesIn(area: Area, notes: Notes, signal?: AbortSignal): Promise<(Change & { root: string })[]> {
  const oldRootOf = (path: string) => rootOf(path, notes.roots);
  const { old = [], fresh = [] } = Object.groupBy(
    await area.roots(signal),
    (root) => oldRootOf(root) ? "old" : "fresh",
  );
  const roots = new Set(old);
  const differences = await differencesFrom(notes.files, area.folder, beneath(roots, area), { ...READING, signal });
  const oldFolders = differences.length > 0 ? new Set(notes.files.keys().flatMap(parentsOf)) : new Set();

  const changes = new Map<string, Change & { root: string }>();
  for (const { path, kind } of differences) {
    const chain = [...parentsOf(path), path.replace(/\/$/, "")];
    const root = chain.find((folder) => roots.has(folder));
    // A file that is still there, but under no root, has become part of the patch.
    if (!root && tryLstat(join(area.folder, path))) continue;
    const isNewFolder = (folder: string) => folder.startsWith(`${root}/`) && !oldFolders.has(folder);
    const outermost = (kind === "added" && chain.find(isNewFolder)) || chain.at(-1)!;
    changes.set(outermost, { path: outermost, kind, root: root ?? oldRootOf(path)! });
  }
  for (const root of fresh) if (!area.accepts?.(root)) changes.set(root, { path: root, kind: "added", root });
  return [...changes.values()];
}

function rootOf(path: string, roots: ReadonlySet<string>): string | undefined {
  return [...parentsOf(path), path].find((folder) => roots.has(folder));
}

/** Takes these paths, all that is below them, and the folders that lead to them. The scope is "below a root". */
function beneath(roots: ReadonlySet<string>, { accepts }: Area): Selector<boolean> {
  const leading = new Set(roots.values().flatMap(parentsOf));
  return {
    enter: (folder, _has, outer) => outer || roots.has(folder.slice(0, -1)),
    takes: (path, isFolder, isBelowRoot) =>
      (isBelowRoot || roots.has(path) || (isFolder && leading.has(path))) && !accepts?.(path),
  };
}

function asOf(timeMs: number, { folder }: Area, notes: Notes): Notes {
  const files = new Map(notes.files.entries().filter(([, state]) => !isWrittenAfter(timeMs, state)));
  const occupied = new Set(files.keys().flatMap((path) => [...parentsOf(path), path]));
  const isOld = (root: string) => {
    const info = tryLstat(join(folder, root));
    return occupied.has(root) || (info?.isDirectory && (info.mtime?.getTime() ?? 0) <= timeMs);
  };
  return { files, roots: new Set(notes.roots.values().filter(isOld)) };
}

/** The change time cannot be set back, but comes in whole seconds. The modification time is finer. */
function isWrittenAfter(timeMs: number, { changedMs, modifiedMs = 0 }: FileState): boolean {
  return changedMs > timeMs || (modifiedMs >= timeMs && modifiedMs < changedMs + 1000);
}
