import { messageOf } from "../../core/errors.ts";
import type { Agentao } from "../../host/agentao.ts";
import { unlessFailing } from "../../os/files.ts";
import type { Checkpoint } from "../changes/checkpoint.ts";
import { isException, matcherOf, matching } from "../changes/selectors.ts";
import {
  differencesFrom,
  type FileDifference,
  HUGE_FILE_BYTES,
  type Snapshot,
  takeSnapshot,
} from "../changes/snapshot.ts";
import { type Fault, listPaths } from "./fault.ts";
import { ProtectedState } from "./protected_state.ts";

/**
 * The files under `verify.protect` as they must stay. Their state is stored until a run is known to have left them so.
 * Neither a resume nor a new run can therefore hide an earlier change to one.
 */
export class ProtectedFiles {
  readonly #root: string;
  readonly #patterns: readonly string[];
  readonly #files: Snapshot;
  readonly #state: ProtectedState | undefined;
  /** The files that another session changed and left so. */
  readonly #inherited: ReadonlySet<string>;

  private constructor(
    root: string,
    patterns: readonly string[],
    files: Snapshot,
    state: ProtectedState | undefined,
    inherited: readonly string[],
  ) {
    this.#root = root;
    this.#patterns = patterns;
    this.#files = files;
    this.#state = state;
    this.#inherited = new Set(inherited);
  }

  static async watch(
    agent: Agentao,
    patterns: readonly string[],
    { checkpoint, signal }: { checkpoint?: Checkpoint; signal: AbortSignal },
  ): Promise<ProtectedFiles> {
    const root = agent.workingDirectory;
    const files = await takeSnapshot(root, matching(root, patterns), { maxBytes: HUGE_FILE_BYTES, signal });
    const state = ProtectedState.open(agent, patterns, checkpoint);
    const inherited = state?.restoreOriginals(files) ?? [];
    try {
      state?.save(files);
    } catch (error) {
      agent.warn(`A resumed run would not know the protected files as they are now: ${messageOf(error)}`);
    }
    describeGaps(files, root, patterns).forEach((gap) => agent.warn(gap));
    return new ProtectedFiles(root, patterns, files, state, inherited);
  }

  async check(signal: AbortSignal): Promise<Fault | undefined> {
    const changed = await this.#differences(signal);
    if (changed.length === 0) return undefined;
    const isInherited = changed.some(({ path }) => this.#inherited.has(path));
    return {
      reason: "protected_files",
      summary: `protected files are not as they were${isInherited ? " before an earlier run changed them" : ""}`,
      detail: listPaths(changed.map(({ path, kind }) => `${kind}: ${path}`), "\n"),
      advice: isInherited
        ? `Restore them. To accept a change, touch the file, commit it, or empty ${this.#state!.folder}`
        : undefined,
    };
  }

  /** Call it once nothing of the run's can still write. */
  async release(signal: AbortSignal): Promise<void> {
    this.#state?.stopHeartbeat();
    const left = await this.#differences(signal);
    // A state that stays behind only makes a later run stricter, and must not cost this one its result.
    unlessFailing(() => left.length === 0 ? this.#state?.remove() : this.#state?.save(this.#files, left));
  }

  #differences(signal: AbortSignal): Promise<FileDifference[]> {
    return differencesFrom(this.#files, this.#root, matching(this.#root, this.#patterns), {
      maxBytes: HUGE_FILE_BYTES,
      signal,
    });
  }
}

function describeGaps(files: Snapshot, root: string, patterns: readonly string[]): string[] {
  const idle = patterns.filter((pattern) => {
    const matches = matcherOf(root, [pattern]);
    return !isException(pattern) && !files.keys().some((path) => matches(path));
  });
  const closed = [...files.keys().filter((path) => files.get(path)!.closed)];
  return [
    ...idle.length > 0 ? [`verify.protect matches no file: ${idle.join(", ")}`] : [],
    ...closed.length > 0 ? [`verify.protect cannot read, and so may miss a change in: ${listPaths(closed)}`] : [],
  ];
}
