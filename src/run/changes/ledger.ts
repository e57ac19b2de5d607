import { readWhole } from "./contents.ts";
import { mergeLines } from "./merge.ts";
import { LARGE_FILE_BYTES } from "./snapshot.ts";
import { type Difference, type FileVersion, isSameVersion, type TreeStore } from "./stores/tree_store.ts";

/** Who made a change. Only the model's work goes into the patch. */
export type Author = "model" | "setup" | "checks";

/** Three versions of one file. Each is absent where there is no such file. */
export type LedgerEntry = {
  /** As the session first found it. */
  base?: FileVersion;
  /** As the base with the patch would have it. */
  patched?: FileVersion;
  /** As it is in the workspace. It differs from `patched` by what setup or the checks did. */
  current?: FileVersion;
  /** Who made `current` differ from `patched`. */
  alteredBy?: Exclude<Author, "model">;
  /** The model changed a file that setup had changed too. */
  isShared?: true;
};

/** Knows, of every file that has changed in a session, which part of the change is the model's. */
export class Ledger {
  readonly entries: Map<string, LedgerEntry>;
  #store: TreeStore;

  constructor(store: TreeStore, entries: Iterable<[string, LedgerEntry]> = []) {
    this.#store = store;
    this.entries = new Map(entries);
  }

  /** The model's work, from the base to the patched tree, sorted by path. */
  get work(): Difference[] {
    return [...this.entries]
      .filter(([, { base, patched }]) => !isSameVersion(base, patched))
      .map(([path, { base, patched }]) => ({ path, before: base, after: patched }))
      .sort((a, b) => a.path < b.path ? -1 : 1);
  }

  /** Whether the base with the patch has this file, which was there before this difference. */
  isInPatchedTree({ path, before }: Difference): boolean {
    return (this.entries.get(path) ?? { patched: before }).patched !== undefined;
  }

  async record({ path, before, after }: Difference, author: Author): Promise<void> {
    const entry = this.entries.get(path) ?? { base: before, patched: before };
    if (author !== "model") entry.alteredBy = author;
    else if (isSameVersion(entry.patched, before)) entry.patched = after;
    else {
      entry.patched = await this.#carryOver(before, after, entry.patched);
      if (entry.alteredBy === "setup") entry.isShared = true;
    }
    this.entries.set(path, { ...entry, current: after });
  }

  /** Goes on with git's store, which has just looked at the workspace. The earlier versions are copied into it. */
  async moveTo(store: TreeStore): Promise<void> {
    const copy = async (path: string, version: FileVersion | undefined) => {
      const [contents] = await this.#store.read([version]);
      return contents ? await store.add(readWhole(contents), version!.mode, path) : version;
    };
    const present = await store.versionsIn("last look", [...this.entries.keys()]);
    const moved: [string, LedgerEntry][] = [];
    for (const [path, entry] of this.entries) {
      // Git takes a missing file that is marked skip-worktree for unchanged.
      const current = entry.current && present.get(path);
      // Git ignores this file, by a rule that the other store did not know.
      if (entry.current && !current) continue;
      const patched = isSameVersion(entry.patched, entry.current) ? current : await copy(path, entry.patched);
      moved.push([path, { ...entry, base: await copy(path, entry.base), patched, current }]);
    }
    this.entries.clear();
    for (const [path, entry] of moved) this.entries.set(path, entry);
    this.#store = store;
  }

  /** Starts afresh from the checked-out commit. What the session changed and nobody has committed stays its work. */
  async rebaseOnCommit(): Promise<void> {
    const committed = await this.#store.versionsIn("commit", [...this.entries.keys()]);
    for (const [path, entry] of this.entries) {
      const base = committed.get(path);
      const isWork = !isSameVersion(entry.base, entry.patched) && !isSameVersion(base, entry.current);
      this.entries.set(path, { ...entry, base, patched: isWork ? entry.patched : base });
    }
  }

  /** Makes the model's edit, from `before` to `after`, in a version that lacks what setup or the checks did. */
  async #carryOver(before?: FileVersion, after?: FileVersion, target?: FileVersion): Promise<FileVersion | undefined> {
    const contents = await this.#store.read([before, after, target]);
    if (!contents.every((side) => side && side.size <= LARGE_FILE_BYTES)) return after;
    const [ancestor, changed, other] = contents.map((side) => readWhole(side!));
    const isText = [ancestor, changed, other].every((bytes) => !bytes!.includes(0)) &&
      [before, after, target].every((version) => version!.mode !== "120000" && !version!.obstacle);
    if (!isText) return after;
    const mode = after!.mode === before!.mode ? target!.mode : after!.mode;
    return await this.#store.add(mergeLines(ancestor!, changed!, other!), mode);
  }
}
