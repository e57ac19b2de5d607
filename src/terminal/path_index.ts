import { absolutePath } from "../base/paths.ts";
import type { Agentao } from "../host/agentao.ts";
import { tryReadDir } from "../os/files.ts";

const MAX_SUGGESTIONS = 30;
/** A workspace with more entries, such as a home folder, is searched only in part. */
const MAX_ENTRIES = 200_000;
const FRESH_FOR_MS = 30_000;

type Entry = { path: string; lowerCase: string; nameStart: number };

/** Finds the paths that a typed part could mean. A folder's path ends in a slash. */
export class PathIndex implements Disposable {
  readonly #agent: Agentao;
  readonly #closed = new AbortController();
  #listing: { entries: Promise<Entry[]>; startedAt: number } | undefined;

  constructor(agent: Agentao) {
    this.#agent = agent;
  }

  /** The entries of the typed folder come first, and then the paths in the workspace that hold the text. */
  async complete(typed: string): Promise<string[]> {
    const folder = typed.slice(0, typed.lastIndexOf("/") + 1);
    const start = typed.slice(folder.length).toLowerCase();
    const inFolder = tryReadDir(absolutePath(folder || ".", this.#agent.surroundings))
      .filter(({ name }) => name.toLowerCase().startsWith(start) && (start !== "" || !name.startsWith(".")))
      .map(({ name, isDirectory }) => folder + name + (isDirectory ? "/" : "")).sort();
    // A bare `@` starts the listing, so that it is ready by the time a name has been typed.
    const listing = /^(\.\.?\/|[/~])/.test(typed) ? [] : this.#entries();
    const elsewhere = start === "" && inFolder.length > 0 ? [] : search(await listing, typed.toLowerCase());
    return [...new Set([...inFolder, ...elsewhere])].slice(0, MAX_SUGGESTIONS);
  }

  /** Call it when files may have come or gone. */
  forget(): void {
    this.#listing = undefined;
  }

  [Symbol.dispose](): void {
    this.#closed.abort();
  }

  #entries(): Promise<Entry[]> {
    if (!this.#listing || performance.now() - this.#listing.startedAt > FRESH_FOR_MS) {
      this.#listing = { entries: this.#list(), startedAt: performance.now() };
    }
    return this.#listing.entries;
  }

  /** Lists what git would not ignore. After a failure, what was found until then is still of use. */
  async #list(): Promise<Entry[]> {
    const [{ walk }, { unignored }] = await Promise.all([
      import("../os/walk.ts"),
      import("../run/changes/selectors.ts"),
    ]);
    const { workingDirectory, files } = this.#agent;
    const selector = unignored(workingDirectory, files);
    const entries: Entry[] = [];
    const takes: typeof selector.takes = (name, isFolder, scope) => {
      if (entries.length >= MAX_ENTRIES || !selector.takes(name, isFolder, scope)) return false;
      const path = isFolder ? `${name}/` : name;
      entries.push({ path, lowerCase: path.toLowerCase(), nameStart: name.toLowerCase().lastIndexOf("/") + 1 });
      // The walk would read the status of each file that is taken, and only its name is needed.
      return isFolder;
    };
    await walk(workingDirectory, { ...selector, takes }, () => {}, this.#closed.signal).catch(() => {});
    return entries;
  }
}

/** Names that start with the text come first, then names that hold it, then other paths. Shorter paths win a tie. */
function search(entries: readonly Entry[], text: string): string[] {
  const rank = ({ lowerCase, nameStart }: Entry) =>
    lowerCase.startsWith(text, nameStart) ? 0 : lowerCase.includes(text, nameStart) ? 1 : 2;
  return entries.filter(({ lowerCase }) => lowerCase.includes(text))
    .map((entry) => ({ path: entry.path, rank: rank(entry) }))
    .sort((a, b) => a.rank - b.rank || a.path.length - b.path.length || (a.path < b.path ? -1 : 1))
    .slice(0, MAX_SUGGESTIONS).map(({ path }) => path);
}
