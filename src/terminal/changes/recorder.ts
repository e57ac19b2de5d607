import { join } from "node:path";
import { once } from "../../base/once.ts";
import { absolutePath, isWithin, relativePath } from "../../base/paths.ts";
import { messageOf } from "../../core/errors.ts";
import type { Agentao } from "../../host/agentao.ts";
import { tryLstat } from "../../os/files.ts";
import { resolveLinksOrKeep } from "../../os/real_paths.ts";
import { LARGE_FILE_BYTES } from "../../run/changes/snapshot.ts";
import { Spool } from "../../run/changes/spool.ts";
import { openStore } from "../../run/changes/stores/open_store.ts";
import type { CheckedOut, Difference, TreeStore } from "../../run/changes/stores/tree_store.ts";
import { type CallEdits, type Edit, editsOf, isSameFile } from "./edit.ts";

/** A workspace that takes longer to compare, such as a home folder, is not worth holding up every command for. */
const LOOK_LIMIT_MS = 10_000;

/** The clock that dates files runs a little behind the system's. */
const FILE_CLOCK_LAG_MS = 50;

/** The sandbox guards these folders, and would take an undo in them for a command's change. */
const NOT_FOLLOWED = /^\.agentao($|\/)|(^|\/)\.git($|\/)/i;

/** Call it when the call has ended. It gives the call's edits, if there are any. */
type Finish = () => Promise<CallEdits | "unseen" | undefined>;

/** Finds what one call changes. */
export class EditRecorder implements AsyncDisposable {
  readonly #agent: Agentao;
  readonly #stopped = new AbortController();
  #spool: Spool | undefined;
  #store: TreeStore | undefined;
  #hasGivenUp = false;
  /** When each of the running calls that `watchWorkspace` follows began. Those of sub-agents can overlap. */
  readonly #running = new Set<{ startedMs: number }>();
  /** What an earlier one of several overlapping calls had changed when a later one began. */
  #unbooked: Difference[][] = [];

  constructor(agent: Agentao) {
    this.#agent = agent;
  }

  /** For a file tool. Only the files that it names are read, so ignored ones are covered too. */
  async watchFiles(paths: readonly string[]): Promise<Finish> {
    const root = this.#agent.workingDirectory;
    const startedMs = Date.now() - FILE_CLOCK_LAG_MS;
    const watched: { realPath: string; before: CheckedOut | string | undefined }[] = [];
    for (const path of paths) {
      const realPath = resolveLinksOrKeep(absolutePath(path, this.#agent.surroundings));
      // The commands' temp folder goes with the session anyway.
      if (!isWithin(realPath, this.#agent.tempDirectory)) {
        watched.push({ realPath, before: await this.#keep(realPath) });
      }
    }
    return async () => {
      const edits: Edit[] = [];
      for (const { realPath, before } of watched) {
        const after = await this.#keep(realPath);
        const path = isWithin(realPath, root) ? relativePath(root, realPath) : realPath;
        const edit = { path, isInferred: false, startedMs };
        if (typeof before === "string") edits.push({ ...edit, obstacle: before });
        else if (typeof after === "string") edits.push({ ...edit, obstacle: after });
        else if (!isSameFile(before, after)) edits.push({ ...edit, before, after });
      }
      return edits.length > 0 ? () => Promise.resolve(edits) : undefined;
    };
  }

  /** For a command, or another call that may write anywhere. It covers what git would not ignore. */
  async watchWorkspace(signal: AbortSignal): Promise<Finish> {
    const call = { startedMs: Date.now() - FILE_CLOCK_LAG_MS };
    const earlier = await this.#look(signal);
    if (earlier && this.#running.size > 0) this.#unbooked.push(earlier);
    this.#running.add(call);
    return async () => {
      const startedMs = Math.min(...this.#running.values().map((running) => running.startedMs));
      this.#running.delete(call);
      const differences = await this.#look().catch(() => undefined);
      if (!differences) return "unseen";
      const looks = [...this.#unbooked.splice(0), differences].filter((look) => look.length > 0)
        .map((look) => this.#inferredEdits(look, startedMs));
      return looks.length > 0 ? () => editsOf(looks) : undefined;
    };
  }

  /** Ends a comparison that is under way. */
  stop(): void {
    this.#stopped.abort();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#spool?.[Symbol.dispose]();
    await this.#store?.[Symbol.asyncDispose]();
  }

  /** Saves a file as it is now, or says why it cannot. It is read through the sandbox, like the tool's own reads. */
  async #keep(realPath: string): Promise<CheckedOut | string | undefined> {
    const { workingDirectory: root, files } = this.#agent;
    if (!isWithin(realPath, root)) return "it is outside the workspace";
    if (NOT_FOLLOWED.test(relativePath(root, realPath))) return "it belongs to git or to Agentao";
    const info = tryLstat(realPath);
    if (!info?.isFile) return undefined;
    if (info.size > LARGE_FILE_BYTES) return `it is larger than ${LARGE_FILE_BYTES >> 20} MiB`;
    try {
      const bytes = await files.readBytes(realPath);
      const spool = this.#spool ??= new Spool();
      const offset = spool.size;
      spool.keep(bytes);
      return { contents: spool.contents(offset, bytes.length), permissions: (info.mode ?? 0o644) & 0o777 };
    } catch (error) {
      return `no copy of it could be kept: ${messageOf(error)}`;
    }
  }

  /** What has changed since the last look. After a failure it gives nothing, for the rest of the session. */
  async #look(signal?: AbortSignal): Promise<Difference[] | undefined> {
    if (this.#hasGivenUp) return undefined;
    const cancelled = AbortSignal.any([this.#stopped.signal, ...signal ? [signal] : []]);
    const timeout = AbortSignal.timeout(LOOK_LIMIT_MS);
    const limited = AbortSignal.any([cancelled, timeout]);
    try {
      if (this.#store) return (await this.#store.advance(limited)).differences;
      const root = this.#agent.workingDirectory;
      const options = { root, keepsContents: true, isLeftOut: (path: string) => NOT_FOLLOWED.test(path) };
      await using unfinished = new AsyncDisposableStack();
      const store = unfinished.use(await openStore(this.#agent, options, undefined, limited));
      await store.watch("all", limited);
      unfinished.move();
      this.#store = store;
      return [];
    } catch (error) {
      cancelled.throwIfAborted();
      this.#hasGivenUp = true;
      const reason = timeout.aborted
        ? `Comparing the workspace took over ${LOOK_LIMIT_MS / 1000} s.`
        : messageOf(error);
      this.#agent.warn(`From now on, /diff and /undo miss what commands change. ${reason}`);
    }
  }

  #inferredEdits(differences: readonly Difference[], startedMs: number): CallEdits {
    const store = this.#store!;
    const knownContents = new Set(differences.map(({ before }) => before?.id));
    // A file also appears when it stops being ignored, and removing it would then lose the person's only copy.
    const wasThereUnseen = ({ path, before, after }: Difference) => {
      if (before || !after || (after.id && knownContents.has(after.id))) return false;
      const info = tryLstat(join(this.#agent.workingDirectory, path));
      return ((info?.birthtime ?? info?.mtime)?.getTime() ?? startedMs) < startedMs;
    };
    const obstacles = new Map(differences.map((difference) => {
      const { path, before, after } = difference;
      const unseen = wasThereUnseen(difference)
        ? "it is older than the command, and no earlier copy is known"
        : undefined;
      return [path, before?.obstacle ?? after?.obstacle ?? unseen];
    }));
    const readable = differences.filter(({ path }) => !obstacles.get(path));
    const checkOut = (side: "before" | "after") =>
      store.checkOut(new Map(readable.flatMap(({ path, [side]: version }) => version ? [[path, version]] : [])));

    return once(async () => {
      const [befores, afters] = [await checkOut("before"), await checkOut("after")];
      const unconverted = await store.read(
        differences.map(({ path, after }) => obstacles.get(path) ? undefined : after),
      );
      return differences.map(({ path, ...sides }, index) => {
        const [before, after] = [befores.get(path), afters.get(path)];
        const isMissing = (sides.before && !before) || (sides.after && !after);
        const obstacle = obstacles.get(path) ?? (isMissing ? "no copy of it was kept" : undefined);
        return { path, before, after, afterUnconverted: unconverted[index], obstacle, isInferred: true, startedMs };
      });
    });
  }
}
