import { join } from "node:path";
import { absolutePath, isWithin, relativePath } from "../../base/paths.ts";
import { WorkQueue } from "../../base/work_queue.ts";
import { messageOf } from "../../core/errors.ts";
import type { Extension, GovernedCall } from "../../core/extension.ts";
import type { Agentao } from "../../host/agentao.ts";
import { tryLstat, unlessFailing } from "../../os/files.ts";
import { resolveLinksOrKeep } from "../../os/real_paths.ts";
import type { Change } from "../envelope.ts";
import type { ChangeLog } from "./change_log.ts";
import type { Checkpoint } from "./checkpoint.ts";
import type { Author } from "./ledger.ts";
import type { Patch } from "./patch/build_patch.ts";
import type { Difference, Reach } from "./stores/tree_store.ts";

export type TrackerOptions = {
  agent: Agentao;
  /** A real path. */
  patchPath?: string;
  logFile?: string;
  ignore: readonly string[];
  keepsContents: boolean;
  /** Nothing depends on the changes but their list in the result. */
  onlyListsChanges: boolean;
  /** Takes the place of the session's own folder for what a resumed run needs. */
  checkpoint?: Checkpoint;
  isOthersChange?(path: string): boolean;
};

/** `problem` says why the changes could not be found, or the patch not be written. */
export type TrackedResult = { changes: Change[]; problem?: string };

/** A write to one of these changes what counts in the whole workspace. */
const GIT_RULES = /[\\/]\.git(ignore)?($|[\\/])/i;

/** Finds what a run changed, by tools and commands alike. A run that only reads costs it nothing. */
export class ChangeTracker implements Extension, AsyncDisposable {
  readonly #options: TrackerOptions;
  /** What file tools were asked to write, from the workspace. */
  readonly #edited = new Set<string>();
  #log: ChangeLog | undefined;
  #checkpoint: Checkpoint | undefined;
  /** Sub-agents' calls come side by side, and are taken in turn. */
  readonly #queue = new WorkQueue();
  #runningCommands = 0;
  #needsBase = true;
  /** Absent while nothing has been written since the last look. */
  #writer: Author | undefined;

  constructor(options: TrackerOptions) {
    this.#options = options;
  }

  /** Where this session keeps what a resumed run needs. Known once the log is open. */
  get checkpoint(): Checkpoint | undefined {
    return this.#checkpoint;
  }

  /** The commit that the changes count from, once there may be any. */
  get baseCommit(): string | undefined {
    return this.#log?.facts.commit;
  }

  /** Says that a resumed session's changes will be made again here, so that none is lost for lack of its base. */
  expectNoBase(): void {
    this.#needsBase = false;
  }

  /** Takes up the base of the earlier run, if that changed anything. */
  async resume(signal: AbortSignal): Promise<void> {
    const { agent, patchPath } = this.#options;
    if ((await this.#findCheckpoint())?.has("base")) return void await this.watch([], signal);
    if (
      patchPath && this.#needsBase &&
      agent.history.some((message) => message.role === "tool" && mayWrite(agent, message.name))
    ) {
      agent.warn("No base is kept for the resumed session, so the patch has only what this run changes");
    }
  }

  async removeOldPatch(): Promise<void> {
    const { patchPath } = this.#options;
    try {
      if (patchPath) (await import("./patch/patch_file.ts")).removePatch(patchPath);
    } catch (cause) {
      throw new Error(`The patch could not be written to ${patchPath}: ${messageOf(cause)}`, { cause });
    }
  }

  /** Does work whose changes are no part of the patch. */
  async asSetup(work: () => Promise<void>, signal: AbortSignal): Promise<void> {
    if (this.#log?.isResumed) this.#log.save({ isInSetup: true });
    this.expectChanges("setup");
    await work();
    await this.record("setup", signal);
  }

  /** Saves the base, if there is one yet, so that a resumed run finds it as it was before setup. */
  beginWork(): void {
    this.#log?.beginWork();
  }

  async beforeTool({ harmless, tool, args, signal }: GovernedCall): Promise<void> {
    if (harmless) return;
    const { agent } = this.#options;
    const effects = tool.effects?.(args) ?? [];
    const written = effects.flatMap((effect) =>
      effect.kind === "write" ? [resolveLinksOrKeep(absolutePath(effect.path, agent.surroundings))] : []
    );
    const names = written.filter((path) => isWithin(path, agent.workingDirectory))
      .map((path) => relativePath(agent.workingDirectory, path));
    names.forEach((name) => this.#edited.add(name));

    // A hook or a server may answer a write with writes of its own, and a file with hard links has other names.
    const { plugins, mcp } = await agent.start({ signal });
    const staysThere = (path: string) => !GIT_RULES.test(path) && (tryLstat(path)?.nlink ?? 1) === 1;
    const isKnown = written.length > 0 && written.length === effects.length && written.every(staysThere) &&
      !mcp && plugins.every(({ hooks }) => hooks.length === 0);
    const log = await this.watch(isKnown ? names : "all", signal);
    log.beginWork();
    this.expectChanges();
    if (tool.kind === "execute" && this.#runningCommands++ === 0) log.noteHead({ isCommandRunning: true });
  }

  afterTool({ harmless, tool }: GovernedCall): void {
    if (!harmless && tool.kind === "execute" && --this.#runningCommands === 0) this.#log?.noteHead();
  }

  /** Records the state of what is about to change, unless that was done before, and gives the log. */
  watch(reach: Reach, signal?: AbortSignal): Promise<ChangeLog> {
    return this.#queue.add(async () => {
      const log = this.#log ??= await this.#open(signal);
      await log.watch(reach, signal);
      return log;
    });
  }

  /** Says who is about to write to the workspace, in case the run ends before their changes are booked. */
  expectChanges(author: Author = "model"): void {
    this.#writer = author;
  }

  /** Books what has changed since the last look, and gives it. Nothing may be writing to the workspace. */
  async record(...[author, signal]: Parameters<ChangeLog["record"]>): Promise<Difference[]> {
    await this.#queue.drained;
    const differences = this.#writer && this.#log ? await this.#log.record(author, signal) : [];
    this.#writer = undefined;
    return differences;
  }

  /** The model's work so far. */
  get work(): Difference[] {
    return this.#log?.work ?? [];
  }

  /** Finds the changes and writes the patch. Call it once nothing of the run's can still write. */
  async finish(signal: AbortSignal): Promise<TrackedResult> {
    const { agent, patchPath } = this.#options;
    const result: TrackedResult = { changes: [] };
    try {
      await this.record(this.#writer ?? "model", signal);
      this.#log?.noteHead();
      result.changes = this.work.map((difference) => ({ path: agent.mask(difference.path), kind: kindOf(difference) }));
      if (patchPath === undefined) return result;
      const patch = await this.#log?.patch(signal);
      for (const { path, reason } of [...await this.#ignoredEdits(signal), ...patch?.omissions ?? []]) {
        agent.warn(`The patch leaves out ${path}: ${reason}`);
      }
      (await import("./patch/patch_file.ts")).writePatch(patchPath, patch?.contents);
      return result;
    } catch (error) {
      const what = patchPath ? `The patch could not be written to ${patchPath}` : "The changes could not be found";
      return { ...result, problem: `${what}: ${messageOf(error)}` };
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#queue.drained;
    await this.#log?.[Symbol.asyncDispose]();
  }

  /** The files that a file tool wrote, and that git ignores. */
  async #ignoredEdits(signal: AbortSignal): Promise<Patch["omissions"]> {
    const log = this.#log;
    const root = this.#options.agent.workingDirectory;
    const unseen = [...this.#edited].filter((name) =>
      !log?.ledger.entries.has(name) && !log?.isLeftOut(name) && tryLstat(join(root, name))?.isFile
    );
    if (!log || unseen.length === 0) return [];
    const roots = await log.store.untrackedRoots(signal);
    return unseen.filter((name) => roots.some((root) => `${name}/`.startsWith(`${root}/`))).map((path) => ({
      path,
      reason: "it is ignored",
    }));
  }

  async #findCheckpoint(): Promise<Checkpoint | undefined> {
    return this.#checkpoint ??= this.#options.checkpoint ??
      (await import("./saved_base.ts")).sessionCheckpoint(this.#options.agent);
  }

  async #open(signal?: AbortSignal): Promise<ChangeLog> {
    const { patchPath, logFile } = this.#options;
    const [{ ChangeLog }, { pruneBases }] = await Promise.all([import("./change_log.ts"), import("./saved_base.ts")]);
    const checkpoint = await this.#findCheckpoint();
    const ownFiles = [patchPath, logFile && resolveLinksOrKeep(logFile)].filter((path) => path !== undefined);
    const log = await ChangeLog.open({ ...this.#options, ownFiles, checkpoint }, signal);
    if (checkpoint && !this.#options.checkpoint && !log.isResumed) unlessFailing(() => pruneBases(checkpoint));
    return log;
  }
}

export function kindOf({ path, before, after }: Difference): Change["kind"] {
  // A folder that cannot be read stands for its contents.
  return path.endsWith("/") || (before && after) ? "modified" : after ? "added" : "deleted";
}

function mayWrite(agent: Agentao, toolName: string): boolean {
  return agent.listTools().some(({ name, readOnly }) => name === toolName && !readOnly);
}
