import { join } from "node:path";
import { relativePath } from "../../base/paths.ts";
import { messageOf } from "../../core/errors.ts";
import type { Agentao } from "../../host/agentao.ts";
import { OWNER_ONLY_FOLDER } from "../../os/file_writes.ts";
import { tryLstat, unlessFailing } from "../../os/files.ts";
import { findCheckout, prefixOf } from "../../os/git/checkout.ts";
import { headCommit, headMark } from "../../os/git/head.ts";
import type { Checkpoint } from "./checkpoint.ts";
import { type Author, Ledger } from "./ledger.ts";
import type { Patch } from "./patch/build_patch.ts";
import { BASE_VERSION, type BaseFacts, loadBase, type SavedBase } from "./saved_base.ts";
import { matcherOf, OWN_RECORDS } from "./selectors.ts";
import { Spool } from "./spool.ts";
import { openGitStore, openStore, openWalkStore } from "./stores/open_store.ts";
import { findRepository, hasOutsideRules } from "./stores/repository.ts";
import type { Difference, Reach, StoreOptions, TreeStore } from "./stores/tree_store.ts";
import type { SavedWalk, WalkStore } from "./stores/walk_store.ts";

/** Watching one more file lists its folder and saves the base again. After this many, it is cheaper to watch all. */
const MAX_SINGLE_WATCHES = 50;

export type ChangeLogOptions = {
  agent: Agentao;
  keepsContents: boolean;
  onlyListsChanges: boolean;
  /** The globs of `changes.ignore`. */
  ignore: readonly string[];
  /** Real paths of the files that we write ourselves. */
  ownFiles: readonly string[];
  checkpoint: Checkpoint | undefined;
  /** Takes a real path. */
  isOthersChange?(path: string): boolean;
};

/** Who made the changes, or a function that says so for each. */
type Authorship = Author | ((difference: Difference) => Author);

/** What was checked out when the session last ran. A command that was still running may have moved it since. */
type LastSeen = { head?: string; isCommandRunning?: true };

/** A session's changes from its base on, by author. It outlives the process, so that a resumed run carries it on. */
export class ChangeLog implements AsyncDisposable {
  readonly ledger: Ledger;
  readonly facts: BaseFacts;
  /** An earlier run of the session began it. */
  readonly isResumed: boolean;
  /** The files that the model has written, even those in which git sees no difference. */
  readonly rewritten: Set<string>;
  /** Whether a path never counts as changed. */
  readonly isLeftOut: (path: string) => boolean;
  readonly #options: ChangeLogOptions;
  readonly #outputs = ["/dev/stdout", "/dev/stderr"].map((path) => unlessFailing(() => Deno.statSync(path)));
  readonly #storeOptions: StoreOptions;
  #store: TreeStore;
  /** The store, for as long as it stands in for git's. */
  #standIn: WalkStore | undefined;
  #checkpoint: Checkpoint | undefined;
  #spool: Spool | undefined;
  #patch: Patch | undefined;
  #isSaved = false;
  #singleWatches = 0;

  /** Opens the log that an earlier run of the session left, with all that has happened since, or else a new one. */
  static async open(options: ChangeLogOptions, signal?: AbortSignal): Promise<ChangeLog> {
    const { agent, keepsContents, ignore, ownFiles } = options;
    const root = agent.workingDirectory;
    const isIgnored = ignore.length > 0 ? matcherOf(root, ignore) : () => false;
    const ownNames = new Set(ownFiles.map((path) => relativePath(root, path)));
    const isLeftOut = (path: string) => OWN_RECORDS.test(path) || ownNames.has(path) || isIgnored(path);
    const saved = options.checkpoint && loadBase(options.checkpoint);
    const checkpoint = usable(options.checkpoint, agent);
    const storeOptions = { root, keepsContents, isLeftOut, folder: checkpoint?.folder };
    // Git needs a sandbox of its own and several processes, which a run that only lists its changes can mostly do without.
    const defersGit = saved ? saved.isGitDeferred : options.onlyListsChanges && canDeferGit(agent);
    const standIn = defersGit
      ? await openWalkStore(
        agent,
        { ...storeOptions, standsInForGit: true },
        saved?.store.state as SavedWalk | undefined,
      )
      : undefined;
    const store = standIn ?? await openStore(agent, storeOptions, saved?.store, signal);
    const log = new ChangeLog({ ...options, checkpoint }, { store, standIn, storeOptions }, saved);
    try {
      if (saved) await log.#catchUp(saved, signal);
      return log;
    } catch (error) {
      await log[Symbol.asyncDispose]();
      throw error;
    }
  }

  private constructor(
    options: ChangeLogOptions,
    { store, standIn, storeOptions }: { store: TreeStore; standIn?: WalkStore; storeOptions: StoreOptions },
    saved?: SavedBase,
  ) {
    const { commit, before, workBeganMs, setupRoots, setupBuilds } = saved ?? {};
    this.#options = options;
    this.#checkpoint = options.checkpoint;
    this.#store = store;
    this.#standIn = standIn;
    this.#storeOptions = storeOptions;
    this.isLeftOut = storeOptions.isLeftOut;
    this.isResumed = saved !== undefined;
    this.rewritten = new Set(saved?.rewritten);
    this.ledger = new Ledger(store, saved?.entries);
    this.facts = { commit: saved ? commit : store.firstCommit, before, workBeganMs, setupRoots, setupBuilds };
  }

  get store(): TreeStore {
    return this.#store;
  }

  /** The model's work. A base that was saved under other settings may hold paths that are left out now. */
  get work(): Difference[] {
    return this.ledger.work.filter(({ path }) => !this.isLeftOut(path));
  }

  /** Records the state of what is about to change, unless that was done before. */
  async watch(wanted: Reach, signal?: AbortSignal): Promise<void> {
    const reach = wanted === "all" || this.#singleWatches >= MAX_SINGLE_WATCHES ? "all" : wanted;
    if (reach === "all" && this.#standIn) await this.#watchCheckout(this.#standIn, signal);
    if (!await this.store.watch(reach, signal)) return;
    this.#singleWatches++;
    this.#isSaved = false;
    // Only git knows whether a file under an ignore pattern is tracked all the same.
    const isUnknown = (path: string) => !this.#standIn!.holds(path) && tryLstat(join(this.#storeOptions.root, path));
    if (this.#standIn && reach !== "all" && reach.some(isUnknown)) await this.#handOverToGit(signal);
  }

  /** Books what has changed since the last look, and gives it. Nothing may be writing to the workspace. */
  async record(author: Authorship, signal?: AbortSignal): Promise<Difference[]> {
    const found = await this.#book(author, signal);
    if (this.#standIn?.needsGit) await this.#handOverToGit(signal);
    return found;
  }

  /** Whether this real path is the patch or the log file. */
  isOwnFile(path: string): boolean {
    return this.#options.ownFiles.includes(path);
  }

  /** Whether a change to this file is not the work of the model, setup or the checks. */
  isOutsideRun(path: string): boolean {
    const { agent, isOthersChange } = this.#options;
    return this.isOwnOutput(path) || isOthersChange?.(join(agent.workingDirectory, path)) === true;
  }

  /** Our own output may have been redirected into the workspace. */
  isOwnOutput(path: string): boolean {
    const info = tryLstat(join(this.#options.agent.workingDirectory, path));
    return info?.nlink === 1 &&
      this.#outputs.some((file) => file?.ino && file.ino === info.ino && file.dev === info.dev);
  }

  /** The model's work as a patch. */
  async patch(signal?: AbortSignal): Promise<Patch> {
    const { agent } = this.#options;
    const { buildPatch } = await import("./patch/build_patch.ts");
    const root = agent.workingDirectory;
    return this.#patch ??= await buildPatch(this.work, {
      store: this.store,
      spool: this.#spool ??= new Spool(),
      prefix: prefixOf(root, findCheckout(root)?.top ?? root),
      commit: this.facts.commit,
      findSecrets: (text) => agent.findSecrets(text),
      signal,
    });
  }

  /** From here on, a run that resumes this one takes every change for the model's. Call it before the model writes. */
  beginWork(): void {
    this.facts.workBeganMs ??= Date.now();
    if (!this.#isSaved) this.save();
  }

  /** With `isInSetup`, a run that resumes this one takes every change from here on for setup's. */
  save({ isInSetup = false } = {}): void {
    this.#isSaved = !isInSetup;
    this.#saving((checkpoint) => {
      const store = { kind: this.store.kind, state: this.store.save() };
      checkpoint.save<SavedBase>("base", {
        version: BASE_VERSION,
        ...this.facts,
        store,
        entries: [...this.ledger.entries],
        rewritten: [...this.rewritten],
        isGitDeferred: this.#standIn !== undefined,
        isInSetup,
      });
    });
    this.noteHead();
  }

  /** Lets a resumed run tell the model's commits from those that somebody made since. */
  noteHead({ isCommandRunning = false } = {}): void {
    if (this.store.kind !== "git" && !this.#standIn) return;
    const seen: LastSeen = isCommandRunning
      ? { isCommandRunning }
      : { head: headMark(this.#options.agent.workingDirectory) };
    this.#saving((checkpoint) => checkpoint.save("last-seen", seen));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#spool?.[Symbol.dispose]();
    await this.store[Symbol.asyncDispose]();
  }

  async #book(author: Authorship, signal?: AbortSignal): Promise<Difference[]> {
    const { differences, rewritten } = await this.store.advance(signal);
    const found = differences.filter(({ path }) => !this.isOutsideRun(path));
    if (author === "model") rewritten.forEach((path) => this.rewritten.add(path));
    if (found.length > 0) this.#patch = undefined;
    for (const difference of found) {
      await this.ledger.record(difference, typeof author === "string" ? author : author(difference));
    }
    return found;
  }

  async #catchUp({ isInSetup }: SavedBase, signal?: AbortSignal): Promise<void> {
    await this.record(isInSetup ? "setup" : "model", signal);
    await this.#handOverToGit(signal);
    const seen = this.store.kind === "git" && this.#checkpoint?.load<LastSeen>("last-seen");
    if (!seen || seen.isCommandRunning || seen.head === headMark(this.#options.agent.workingDirectory)) return;
    await this.ledger.rebaseOnCommit();
    Object.assign(this.facts, { commit: await this.store.head(), before: undefined });
    this.save();
  }

  async #watchCheckout(standIn: WalkStore, signal?: AbortSignal): Promise<void> {
    if (standIn.watchesAll) return;
    if (!await standIn.watchByIndex(signal)) return await this.#handOverToGit(signal);
    this.facts.commit = headCommit(this.#storeOptions.root);
    this.#isSaved = false;
  }

  /** If git has no view of the workspace, the stand-in stays for good. */
  async #handOverToGit(signal?: AbortSignal): Promise<void> {
    if (!this.#standIn) return;
    await this.#book("model", signal);
    const { droppedFromIndex } = this.#standIn;
    const options = { ...this.#storeOptions, firstCommit: this.facts.commit };
    const git = await openGitStore(this.#options.agent, options, undefined, signal);
    await using _unused = git ? this.#store : undefined;
    [this.#store, this.#standIn, this.#isSaved] = [git ?? this.#store, undefined, false];
    this.facts.commit = git?.firstCommit;
    if (!git) return;
    const unignored = await git.versionsIn("last look", droppedFromIndex.map(({ path }) => path));
    for (const deletion of droppedFromIndex) {
      if (!unignored.has(deletion.path)) await this.ledger.record(deletion, "model");
    }
    await this.ledger.moveTo(git);
  }

  /** A run that cannot save its base still gives a right result. Only a resumed one would not, and must find no base. */
  #saving(write: (checkpoint: Checkpoint) => void): void {
    const checkpoint = this.#checkpoint;
    try {
      if (checkpoint) write(checkpoint);
    } catch (error) {
      this.#checkpoint = undefined;
      unlessFailing(() => checkpoint!.remove("base"));
      warnUnsaved(this.#options.agent, error);
    }
  }
}

function canDeferGit({ workingDirectory, surroundings }: Agentao): boolean {
  const repository = findRepository(workingDirectory);
  return repository !== undefined && !hasOutsideRules(repository, surroundings);
}

function usable(checkpoint: Checkpoint | undefined, agent: Agentao): Checkpoint | undefined {
  try {
    if (checkpoint) Deno.mkdirSync(checkpoint.folder, { recursive: true, mode: OWNER_ONLY_FOLDER });
    return checkpoint;
  } catch (error) {
    warnUnsaved(agent, error);
  }
}

function warnUnsaved(agent: Agentao, error: unknown): void {
  agent.warn(`A resumed run would not know the files as this one found them: ${messageOf(error)}`);
}
