import { join } from "node:path";
import { messageOf } from "../../core/errors.ts";
import type { Agentao } from "../../host/agentao.ts";
import { unlessFailing, unlessMissing } from "../../os/files.ts";
import { listFiles, newestFirst } from "../../records/files.ts";
import { Checkpoint } from "./checkpoint.ts";
import { isException, matcherOf, matching } from "./selectors.ts";
import { differencesFrom, type FileState, type Snapshot, takeSnapshot } from "./snapshot.ts";

type Saved = { patterns: readonly string[]; files: [string, FileState][] };

const KEPT_FOR_MS = 90 * 24 * 60 * 60 * 1000;
const MAX_NAMED_FILES = 20;

/**
 * The files under `verify.protect` as they must stay. Their state is stored until a run is known to have left them so.
 * Resuming a session therefore launders no breach, and after a clean run the operator is free to change them.
 */
export class ProtectedFiles {
  readonly #root: string;
  readonly #patterns: readonly string[];
  readonly #files: Snapshot;
  readonly #forget: () => void;

  private constructor(root: string, patterns: readonly string[], files: Snapshot, forget: () => void) {
    this.#root = root;
    this.#patterns = patterns;
    this.#files = files;
    this.#forget = forget;
  }

  /** Without a `checkpoint` of the task's own, the state is stored beside the sessions, which no tool can reach. */
  static async watch(
    agent: Agentao,
    patterns: readonly string[],
    { checkpoint, signal }: { checkpoint?: Checkpoint; signal: AbortSignal },
  ): Promise<ProtectedFiles> {
    const { workingDirectory: root, surroundings: { agentaoHome }, storage } = agent;
    const store = checkpoint ??
      (agentaoHome && storage.runs ? new Checkpoint(join(agentaoHome, "sessions", "protected")) : undefined);
    const name = checkpoint ? "protected" : encodeURIComponent(agent.sessionId);
    const files = await takeSnapshot(root, matching(root, patterns), { thorough: true, signal });
    const saved = store?.load<Saved>(name);
    if (saved) bringBack(saved, files, root, patterns);
    try {
      store?.save<Saved>(name, { patterns, files: [...files] });
      if (store && !checkpoint) removeOldRecords(store.folder);
    } catch (error) {
      agent.warn(`A resumed run would not know the protected files as they are now: ${messageOf(error)}`);
    }
    gapsIn(files, root, patterns).forEach((gap) => agent.warn(gap));
    return new ProtectedFiles(root, patterns, files, () => checkpoint || store?.remove(name));
  }

  /** A line for each file that is not as it was. */
  async breaches(signal?: AbortSignal): Promise<string[]> {
    const selector = matching(this.#root, this.#patterns);
    const changed = await differencesFrom(this.#files, this.#root, selector, { thorough: true, signal });
    const named = changed.slice(0, MAX_NAMED_FILES).map(({ path, kind }) => `${kind}: ${path}`);
    return changed.length > named.length ? [...named, `and ${changed.length - named.length} more`] : named;
  }

  /** Call it once nothing of the run's can still write. */
  async release(): Promise<void> {
    // A state that stays behind only makes a resumed run stricter, and must not cost this one its result.
    if ((await this.breaches()).length === 0) unlessFailing(this.#forget);
  }
}

/** For all that the earlier run protected too, its state holds in place of the present one. */
function bringBack(saved: Saved, files: Snapshot, root: string, patterns: readonly string[]): void {
  const [earlier, present] = [matching(root, saved.patterns), matching(root, patterns)];
  const isSameList = saved.patterns.join("\0") === patterns.join("\0");
  const isInBoth = (path: string) =>
    isSameList || [earlier, present].every((selector) => selector.takes(path, false, undefined));
  for (const path of files.keys()) if (isInBoth(path)) files.delete(path);
  for (const [path, state] of saved.files) if (isInBoth(path)) files.set(path, state);
}

function removeOldRecords(folder: string): void {
  for (const { path, modified } of newestFirst(listFiles(folder, ".json"))) {
    if (Date.now() - modified.getTime() > KEPT_FOR_MS) unlessMissing(() => Deno.removeSync(path));
  }
}

function gapsIn(files: Snapshot, root: string, patterns: readonly string[]): string[] {
  const idle = patterns.filter((pattern) => {
    const matches = matcherOf(root, [pattern]);
    return !isException(pattern) && !files.keys().some((path) => matches(path));
  });
  const closed = [...files.keys().filter((path) => files.get(path)!.closed).take(MAX_NAMED_FILES)];
  return [
    ...idle.length > 0 ? [`verify.protect matches no file: ${idle.join(", ")}`] : [],
    ...closed.length > 0 ? [`verify.protect cannot read, and so may miss a change in: ${closed.join(", ")}`] : [],
  ];
}
