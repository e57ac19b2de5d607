// A run with `candidates`: one setup, several tries, and the winner's result.
import { dirname, join } from "node:path";
import { isWithin } from "../../base/paths.ts";
import { timeLimit } from "../../core/budget.ts";
import { messageOf } from "../../core/errors.ts";
import type { CandidateResult } from "../../core/events.ts";
import { failureOfTurn } from "../../core/loop.ts";
import type { Agentao } from "../../host/agentao.ts";
import { OWNER_ONLY_FOLDER, removeTree } from "../../os/file_writes.ts";
import { resolveLinks } from "../../os/real_paths.ts";
import type { RecordedTry } from "../../records/replay/playback.ts";
import { baseFolder } from "../../records/sessions/file_store.ts";
import { Checkpoint } from "../changes/checkpoint.ts";
import { contentsOfFile } from "../changes/contents.ts";
import { removePatch, resolvePatchPath, writePatch } from "../changes/patch/patch_file.ts";
import { pruneBases } from "../changes/saved_base.ts";
import { type Envelope, revised } from "../envelope.ts";
import { moveTree } from "../proof/move_tree.ts";
import { SharedSetup } from "../shared_setup.ts";
import type { ResolvedSpec } from "../spec/types.ts";
import { setUpOnce, type TaskOptions } from "../task_run.ts";
import { openPool } from "../workspaces/pool.ts";
import { hiding, type WorkspacePool } from "../workspaces/workspace.ts";
import { type Candidates, type ContestResult, runContest } from "./contest.ts";
import { runTry, type TryContext } from "./one_try.ts";
import { TryOutcomes } from "./outcomes.ts";
import { EventRelay } from "./relay.ts";
import { SharedBudget } from "./spending.ts";
import type { CandidatesState, SavedRun } from "./state.ts";

/**
 * The lead agent asks no model and runs no command. It stands for the run as a whole: the events of setup and of the
 * tries pass through it, which gives one stream, one log, one replay and one trace.
 */
export class CandidatesRun {
  readonly #lead: Agentao;
  readonly #state: CandidatesState;
  readonly #spec: ResolvedSpec;
  readonly #candidates: Candidates;
  readonly #options: TaskOptions;
  readonly #relay: EventRelay;
  readonly #outcomes: TryOutcomes;
  #setupWarnings: readonly string[] = [];
  #recorded: ReadonlyMap<number, RecordedTry> | undefined;

  constructor(lead: Agentao, state: CandidatesState, spec: ResolvedSpec, candidates: Candidates, options: TaskOptions) {
    const { agentaoHome } = lead.surroundings;
    const isHidden = agentaoHome !== undefined && isWithin(state.folder, resolveLinks(agentaoHome));
    this.#lead = lead;
    this.#state = state;
    this.#spec = hiding(spec, isHidden ? [] : [state.folder]);
    this.#candidates = candidates;
    this.#options = options;
    this.#relay = new EventRelay(lead);
    this.#outcomes = new TryOutcomes(lead, state, this.#relay);
  }

  async run(saved: SavedRun | undefined): Promise<Envelope> {
    const lead = this.#lead;
    using deadline = timeLimit(lead.budget.timeMs, this.#options.signal ?? new AbortController().signal);
    const { signal } = deadline;
    const envelope = await this.#carryOut(saved, signal).catch((thrown) => {
      const error = failureOfTurn(thrown, signal);
      return this.#outcomes.failed({ ...error, message: lead.mask(error.message) });
    });
    await lead.close({ error: envelope.error });
    return revised(envelope, {
      warnings: [...new Set([...lead.warnings, ...this.#setupWarnings, ...envelope.warnings])],
      replay_path: lead.replay?.path,
      audit_head: lead.replay?.head,
    });
  }

  async #carryOut(saved: SavedRun | undefined, signal: AbortSignal): Promise<Envelope> {
    const [lead, state, spec, options] = [this.#lead, this.#state, this.#spec, this.#options];
    await lead.open();
    if (options.playback !== undefined) {
      this.#recorded = (await import("../../records/replay/playback.ts")).readRecordedTries(options.playback);
    }
    const patchPath = spec.output.patch && resolvePatchPath(spec.output.patch, spec.cwd);
    if (patchPath) removePatch(patchPath);
    if (!saved) {
      state.clear();
      const ended = await this.#setUp(signal);
      if (ended) {
        state.clear();
        return revised(ended, { session_id: lead.sessionId, candidates: [] });
      }
    }
    this.#warnOfSharedPricing();
    const run = saved ?? state.begin(lead.sessionId, { prompt: lead.mask(spec.prompt), attachments: spec.attachments });
    let ending: ContestResult;
    {
      await using pool = await this.#openPool(run, patchPath, signal);
      ending = await this.#runTries(run, pool, signal);
      if (this.#canBeResumed(ending)) return this.#outcomes.interrupted(run, ending.stoppedBy!);
      await this.#settleWorkspace(run, pool, ending.winner);
    }
    const { winner } = ending;
    if (patchPath) writePatch(patchPath, winner === undefined ? undefined : contentsOfFile(state.patchOf(winner)));
    if (winner !== undefined) lead.publish({ type: "candidate_picked" }, winner);
    const envelope = this.#outcomes.resultOf(ending, this.#candidates);
    await this.#keepOnlySession(run, envelope.session_id, winner).catch((error) =>
      lead.warn(`The state for a later run was not saved: ${messageOf(error)}`)
    );
    return envelope;
  }

  /** Gives the run's result if there is nothing for the tries to do. */
  async #setUp(signal: AbortSignal): Promise<Envelope | undefined> {
    const shared = new SharedSetup(this.#state.setupFolder);
    const envelope = await setUpOnce({ ...this.#spec, ...this.#modelOf(1).spec, resume: undefined }, shared, {
      ...this.#optionsOfPart,
      signal,
      onEvent: (event) => this.#relay.publish({ ...event, session_id: this.#lead.sessionId }),
    });
    if (!shared.isComplete) return envelope;
    this.#setupWarnings = envelope.warnings;
    if (shared.isRepeated) this.#lead.warn("Each try runs setup again, since setup installs into the temp folder");
  }

  #warnOfSharedPricing(): void {
    const unpriced = this.#candidates.tries.filter(({ pricing }) => !pricing);
    const models = new Set(unpriced.map(({ model = this.#lead.model.model }) => model));
    if (!this.#spec.pricing || models.size < 2) return;
    this.#lead.warn(
      `The spec's pricing is applied to all of ${[...models].join(", ")}. ` +
        "To price them apart, write candidates.models: [{model: NAME, pricing: {input, output}}]",
    );
  }

  /** What the setup run and every try get. */
  get #optionsOfPart(): TaskOptions {
    const { checkpoint, sharesWritable = checkpoint !== undefined || this.#candidates.parallel > 1 } = this.#options;
    return { ...this.#options, sharesWritable, isRelayed: true, countsLines: this.#candidates.pick === "smallest" };
  }

  async #openPool(run: SavedRun, patchPath: string | undefined, signal: AbortSignal): Promise<WorkspacePool> {
    const lead = this.#lead;
    const { llmClient, logFile, playback } = this.#options;
    const asked = this.#candidates.parallel;
    const pool = await openPool({
      places: lead.surroundings,
      environment: lead.surroundings.environment,
      id: run.id,
      // A recording says which try won, and so needs no race.
      parallel: llmClient || playback !== undefined ? 1 : asked,
      // The tasks of a batch may have one path between them.
      folder: this.#options.checkpoint && join(this.#state.folder, "workspaces"),
      ownPaths: [this.#state.folder, patchPath, logFile].filter((path) => path !== undefined),
      signal,
      warn: (message) => lead.warn(message),
    });
    const whyFewer = llmClient ? "your own llmClient cannot be shared with other processes" : pool.whyFewer;
    if (pool.parallel < asked && whyFewer) {
      lead.warn(`The tries run ${pool.parallel} at a time, not ${asked}: ${whyFewer}`);
    }
    return pool;
  }

  async #runTries(run: SavedRun, pool: WorkspacePool, signal: AbortSignal): Promise<ContestResult> {
    const { tries, pick } = this.#candidates;
    const budget = new SharedBudget(this.#lead.budget);
    const isInterrupted = () => this.#isInterrupted;
    const context: TryContext = {
      spec: this.#spec,
      options: { ...this.#optionsOfPart, startsFrom: this.#state.setupFolder },
      state: this.#state,
      run,
      pool,
      budget,
      count: tries.length,
      modelOf: (number) => this.#modelOf(number),
      publish: (event, number) => this.#relay.publish(event, number),
      isInterrupted,
    };
    const outcomes = this.#outcomes;
    for (const { number, result } of run.tries) if (result) outcomes.add(number, result);
    return await runContest({
      pending: tries.map((_, index) => index + 1).filter((number) => !outcomes.results.has(number)),
      finished: new Map(outcomes.results),
      parallel: pool.parallel,
      pick,
      isRequired: (number) => this.#recorded?.has(number) ?? false,
      exceededBudget: () => budget.exceeded?.failure,
      run: async (number, stop) => {
        const { result, envelope } = this.#skipIfCancelled(number) ?? await runTry(context, number, stop);
        outcomes.add(number, result, envelope);
        return result;
      },
      discard: async (number) => {
        await (await pool.open(String(number), NEVER)).drop();
        this.#state.removeFilesOf(number);
        outcomes.forgetFailuresBefore(number);
      },
      signal,
      isInterrupted,
    });
  }

  /** A try that was cancelled in the recording has no end to play back, so it is only reported as it was. */
  #skipIfCancelled(number: number): { result: CandidateResult; envelope?: Envelope } | undefined {
    const result = this.#recorded?.get(number)?.result;
    if (result?.status !== "cancelled") return undefined;
    const count = this.#candidates.tries.length;
    this.#relay.publish({ type: "candidate_started", model: result.model, count, resumed: false }, number);
    this.#relay.publish({ type: "candidate_completed", ...result }, number);
    return { result };
  }

  #modelOf(number: number): ReturnType<TryContext["modelOf"]> {
    const { model = this.#lead.model.model, pricing = this.#spec.pricing } = this.#candidates.tries[number - 1]!;
    const { llmClient, playback } = this.#options;
    const spec = { model, pricing };
    if (playback !== undefined) {
      return { name: this.#recorded?.get(number)?.model ?? model, spec, options: { playbackTry: number } };
    }
    const options = llmClient && llmClient.model !== model ? { llmClient: llmClient.withSettings!({ model }) } : {};
    return { name: model, spec, options };
  }

  get #isInterrupted(): boolean {
    return this.#options.signal?.aborted ?? false;
  }

  /** A stop that comes after the decision changes nothing. */
  #canBeResumed({ winner }: ContestResult): boolean {
    const isDecided = winner !== undefined && this.#candidates.pick === "first";
    return this.#isInterrupted && !isDecided && this.#lead.storage.runs !== undefined;
  }

  async #settleWorkspace(run: SavedRun, pool: WorkspacePool, winner: number | undefined): Promise<void> {
    const open = (number: number) => pool.open(String(number), NEVER);
    for (const { number } of run.tries) if (number !== winner) await (await open(number)).drop();
    if (winner !== undefined) await (await open(winner)).keep();
  }

  /** The other sessions tell of work that is gone, and one of them would pass for the latest. */
  async #keepOnlySession({ tries }: SavedRun, keptId: string, winner: number | undefined): Promise<void> {
    const { storage: { runs }, surroundings: { agentaoHome } } = this.#lead;
    const { checkpoint } = this.#options;
    const base = checkpoint?.folder ?? (runs && agentaoHome && baseFolder(agentaoHome, keptId));
    if (winner !== undefined && base) {
      Deno.mkdirSync(dirname(base), { recursive: true, mode: OWNER_ONLY_FOLDER });
      moveTree(this.#state.checkpointOf(winner).folder, base, removeTree);
      if (!checkpoint) pruneBases(new Checkpoint(base));
    }
    this.#state.clear();
    for (const { sessionId } of tries) if (sessionId && sessionId !== keptId) await runs?.delete(sessionId);
  }
}

/** Putting the workspace back is never cancelled. */
const NEVER = new AbortController().signal;
