import { join } from "node:path";
import { isWithin } from "../../base/paths.ts";
import { privateHomeIn } from "../../core/places.ts";
import type { Agentao } from "../../host/agentao.ts";
import type { CommandReport } from "../../host/operator_commands.ts";
import { tryLstat } from "../../os/files.ts";
import type { ChangeLog } from "../changes/change_log.ts";
import type { Author } from "../changes/ledger.ts";
import type { Difference } from "../changes/stores/tree_store.ts";
import type { ChangeTracker } from "../changes/tracker.ts";
import { listPaths } from "../checks/fault.ts";
import { runStage } from "../operator_stages.ts";
import type { ResolvedSpec } from "../spec/types.ts";
import { findAreas, isUsualScratch, type ProofArea } from "./areas.ts";
import { Prover, type Verdict } from "./prover.ts";
import { warnOfFilesLeftAside } from "./set_aside.ts";
import { dependsOnSource } from "./setup_inputs.ts";
import { type UncarriedChange, UncarriedFiles } from "./uncarried.ts";

export type WorkspaceOptions = {
  agent: Agentao;
  spec: ResolvedSpec;
  tracker: ChangeTracker;
  /** Other tasks may be using the folders of `sandbox.writable`. */
  sharesWritable: boolean;
};

/** What setup and the first run of the checks made, for a run that starts from another's. */
export type Beginnings = { madeBySetup: { folder: string; path: string }[]; madeByChecks: string[] };

type Watching = { log: ChangeLog; areas: ProofArea[]; uncarried: UncarriedFiles };

/** The workspace of a run with `verify`: what the patch carries, what it does not, and the checks' runs on both. */
export class Workspace {
  readonly #options: WorkspaceOptions;
  #watching: Watching | undefined;
  #noting: Promise<Watching> | undefined;
  #areNotesCurrent = false;
  /** The uncarried changes as the last attempt found them. */
  #lastFound: UncarriedChange[] = [];
  #madeBySetup: Beginnings["madeBySetup"] = [];
  /** The ignored files and folders that `verify.before` created. */
  #madeByChecks: string[] = [];

  constructor(options: WorkspaceOptions) {
    this.#options = options;
  }

  get beginnings(): Beginnings {
    const { tempDirectory } = this.#options.agent;
    const madeBySetup = this.#madeBySetup.filter(({ folder }) => folder !== tempDirectory);
    return { madeBySetup, madeByChecks: this.#madeByChecks };
  }

  /** Takes another run's setup and first checks for its own. */
  startFrom({ madeBySetup, madeByChecks }: Beginnings): void {
    this.#madeBySetup = [...madeBySetup];
    this.#madeByChecks = madeByChecks;
  }

  /** Learns which uncarried files the session's earlier runs changed. Call it before setup, which changes some too. */
  async resume(signal: AbortSignal): Promise<void> {
    const { checkpoint } = this.#options.tracker;
    if (!checkpoint?.has("base")) return;
    const { log, uncarried } = await this.#watch(signal);
    const saved = checkpoint.load<UncarriedChange[]>("uncarried");
    // A run that was killed has left no list, so the files' times have to tell.
    if (!saved) await uncarried.note(signal, log.facts.workBeganMs ?? Date.now());
    uncarried.earlier = saved ?? await uncarried.changes(signal);
  }

  /** Runs setup, and learns which ignored files are its own. */
  async setUp(work: () => Promise<void>, signal: AbortSignal): Promise<void> {
    const { agent: { workingDirectory, tempDirectory }, spec } = this.#options;
    const { log, areas, uncarried } = await this.#watch(signal);
    const before = new Set(await log.store.untrackedRoots(signal));
    const otherAreas = areas.slice(1);
    const othersBefore = await Promise.all(otherAreas.map(async (area) => new Set(await area.roots(signal))));
    const beganMs = Date.now();
    await work();
    await uncarried.note(signal);
    this.#areNotesCurrent = true;

    const { roots, written } = uncarried.survey(workingDirectory, beganMs);
    const made = roots.filter((root) => !before.has(root) && !log.isOwnOutput(root));
    const tracked = log.ledger.entries.entries().filter(([, { alteredBy }]) => alteredBy === "setup").map(([path]) =>
      path
    );
    const outputs = [...tracked, ...written];
    log.facts.setupRoots = [...new Set([...log.facts.setupRoots ?? [], ...made])];
    log.facts.setupBuilds ||= dependsOnSource(workingDirectory, spec.setup, outputs, (path) => log.isOwnOutput(path));

    for (const [index, { folder }] of otherAreas.entries()) {
      const { roots, written } = uncarried.survey(folder, beganMs);
      const counts = (path: string) => folder !== tempDirectory || !isUsualScratch(path);
      const made = roots.filter((root) => !othersBefore[index]!.has(root) && counts(root));
      this.#madeBySetup.push(...made.map((path) => ({ folder, path })));
      const isInstalledAtHome = (path: string) =>
        isWithin(join(folder, path), privateHomeIn(tempDirectory)) && tryLstat(join(folder, path))?.isFile;
      log.facts.setupBuilds ||= written.some((path) => counts(path) || isInstalledAtHome(path));
    }
  }

  /** Undefined in a resumed session, whose tree is no longer the base. */
  async runChecksFirst(signal: AbortSignal): Promise<CommandReport[] | undefined> {
    const { agent, spec, tracker } = this.#options;
    const { log, uncarried } = await this.#watch(signal);
    if (log.facts.before || log.work.length > 0 || uncarried.earlier.length > 0) return undefined;
    this.#areNotesCurrent = false;
    const rootsBefore = new Set(await log.store.untrackedRoots(signal));
    tracker.expectChanges("checks");
    const reports = await runStage(agent, spec, "verify", signal);
    log.facts.before = reports.every(({ exitCode }) => exitCode === 0) ? "passed" : "failed";
    await tracker.record("checks", signal);
    if (spec.output.patch) {
      await uncarried.note(signal);
      this.#areNotesCurrent = true;
      const { roots } = uncarried.survey(agent.workingDirectory, Date.now());
      this.#madeByChecks = roots.filter((root) => !rootsBefore.has(root));
    }
    return reports;
  }

  /** Has to be done before the model's first write. It does its work once. */
  prepareForWrites(signal: AbortSignal): Promise<Watching> {
    return this.#noting ??= (async () => {
      const watching = await this.#watch(signal);
      if (!this.#areNotesCurrent) await watching.uncarried.note(signal);
      // What the checks have built from the old source is not on a fresh checkout, so it must not help the new.
      watching.uncarried.forget(this.#options.agent.workingDirectory, this.#madeByChecks);
      watching.log.beginWork();
      return watching;
    })().catch((error) => {
      this.#noting = undefined;
      throw error;
    });
  }

  /**
   * Runs the checks. With `keepsRewrites`, what they change in the project's files becomes part of the work, and
   * `rewritten` names it. The files that they create never go into a patch.
   */
  async prove(
    { keepsRewrites }: { keepsRewrites: boolean },
    signal: AbortSignal,
  ): Promise<Verdict & { rewritten: string[] }> {
    const { agent, spec, tracker } = this.#options;
    const { log, areas } = await this.prepareForWrites(signal);
    const givesPatch = spec.output.patch !== undefined;
    const uncarried = this.#lastFound = await this.#findUncarried(signal);
    const run = (stage: "setup" | "verify") => runStage(agent, spec, stage, signal);
    tracker.expectChanges(givesPatch ? "checks" : "model");
    const verdict = await new Prover({
      ...spec.verify!,
      agent,
      log,
      areas,
      uncarried,
      findUncarried: () => this.#findUncarried(signal),
      madeBySetup: this.#madeBySetup,
      givesPatch,
      setup: spec.setup,
      run,
      signal,
    }).prove();

    const rewritten: string[] = [];
    function authorOf(difference: Difference): Author {
      const isRewrite = !verdict.ranSetup && log.ledger.isInPatchedTree(difference);
      if (isRewrite) rewritten.push(difference.path);
      return !givesPatch || (isRewrite && keepsRewrites) ? "model" : "checks";
    }
    await tracker.record(authorOf, signal);
    return { ...verdict, rewritten };
  }

  /** Warns of what the result depends on, and saves what a resumed run needs. `isProved` if nothing was written since the checks passed. */
  async finish({ isProved }: { isProved: boolean }, signal: AbortSignal): Promise<void> {
    const { agent, spec, tracker } = this.#options;
    const changed = this.#lastFound.filter(({ folder, isCache }) => folder === agent.workingDirectory && !isCache);
    if (spec.output.patch === undefined && changed.length > 0) {
      agent.warn(
        `The checks ran with changes to ignored files, which a commit would not carry: ${
          listPaths(changed.map(({ path }) => path))
        }`,
      );
    }
    if (!this.#noting || !tracker.checkpoint?.has("base")) return;
    await this.#noting;
    const found = isProved ? this.#lastFound : await this.#findUncarried(signal);
    tracker.checkpoint.save("uncarried", found.filter(({ folder }) => folder !== agent.tempDirectory));
  }

  async #findUncarried(signal: AbortSignal): Promise<UncarriedChange[]> {
    const { log, uncarried } = this.#watching!;
    const { workingDirectory } = this.#options.agent;
    return (await uncarried.changes(signal)).filter(({ folder, path }) =>
      folder !== workingDirectory || !log.isOutsideRun(path)
    );
  }

  async #watch(signal: AbortSignal): Promise<Watching> {
    const { agent, tracker, sharesWritable } = this.#options;
    const log = await tracker.watch("all", signal);
    if (this.#watching) return this.#watching;
    const areas = findAreas(agent, log, { sharesWritable });
    warnOfFilesLeftAside(areas[0]!.asideIn, agent);
    return this.#watching = { log, areas, uncarried: new UncarriedFiles(areas) };
  }
}
