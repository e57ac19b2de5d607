// A run with `candidates`: one setup, several tries, and the winner's result.
import { dirname, join } from "node:path";
import { isWithin } from "../../base/paths.ts";
import { timeLimit } from "../../core/budget.ts";
import { type Failure, failureOf, invalidInput, messageOf } from "../../core/errors.ts";
import type { CandidateResult, EventBody, RunEvent } from "../../core/events.ts";
import { failureOfTurn } from "../../core/loop.ts";
import type { Agentao } from "../../host/agentao.ts";
import { OWNER_ONLY_FOLDER, removeTree } from "../../os/file_writes.ts";
import { resolveLinks } from "../../os/real_paths.ts";
import { workspaceKey } from "../../records/files.ts";
import type { RecordedTry } from "../../records/replay/playback.ts";
import { baseFolder } from "../../records/sessions/file_store.ts";
import { Checkpoint } from "../changes/checkpoint.ts";
import { contentsOfFile } from "../changes/contents.ts";
import { removePatch, resolvePatchPath, writePatch } from "../changes/patch/patch_file.ts";
import { pruneBases } from "../changes/saved_base.ts";
import { type Envelope, envelopeOf, revised } from "../envelope.ts";
import { moveTree } from "../proof/move_tree.ts";
import { SharedSetup } from "../shared_setup.ts";
import type { ResolvedSpec } from "../spec/types.ts";
import { buildTask, runResolvedSpec, setUpOnce, type TaskOptions } from "../task_run.ts";
import { openPool } from "../workspaces/pool.ts";
import { hiding, type WorkspacePool } from "../workspaces/workspace.ts";
import { type ContestResult, runContest } from "./contest.ts";
import { runTry, type TryContext } from "./one_try.ts";
import { SharedBudget, totalUsage } from "./spending.ts";
import { CandidatesState, type SavedRun } from "./state.ts";

type Candidates = NonNullable<ResolvedSpec["candidates"]>;

/** It never rejects: a failure is a result too. */
export async function runCandidates(whole: ResolvedSpec, options: TaskOptions): Promise<Envelope> {
  const { candidates, ...spec } = whole;
  const startedAt = performance.now();
  const envelope = await begin(spec, candidates!, options).catch((error) =>
    envelopeOf({ cwd: spec.cwd, model: spec.model, error: failureOf(error), duration_ms: 0 })
  );
  return revised(envelope, { duration_ms: Math.round(performance.now() - startedAt) });
}

async function begin(spec: ResolvedSpec, candidates: Candidates, options: TaskOptions): Promise<Envelope> {
  const { tries } = candidates;
  const { llmClient } = options;
  if (llmClient && !llmClient.withSettings && tries.some(({ model }) => model && model !== llmClient.model)) {
    throw invalidInput("candidates.models names another model than your llmClient's, which has no withSettings");
  }
  await requirePrices(spec, candidates, options);
  // Any try may be the spec's own model, so only where none is can the spec do without one.
  const leadModel = tries.find(({ model }) => model === undefined) ?? tries[0]!;
  {
    await using lead = (await buildTask({ ...spec, ...leadModel }, options)).agent;
    await using folder = stateFolder(lead, options);
    using state = new CandidatesState(folder.path, lead.workingDirectory);
    const saved = spec.resume === undefined ? undefined : await findStoppedRun(lead, state, spec.resume);
    if (saved || spec.resume === undefined) {
      return await new CandidatesRun(lead, state, spec, candidates, options).run(saved);
    }
  }
  // The tries are over, so the session goes on as the one conversation that it is.
  return await runResolvedSpec({ ...spec, ...tries.at(-1) }, options);
}

/** Building a try's agent checks its price, which would otherwise wait until the setup and earlier tries have run. */
async function requirePrices(spec: ResolvedSpec, { tries }: Candidates, options: TaskOptions): Promise<void> {
  if (spec.budget.costUsd === undefined || spec.pricing || options.playback !== undefined || options.llmClient) return;
  const models = new Set(tries.filter(({ pricing }) => !pricing).map(({ model = spec.model }) => model));
  for (const model of models) {
    await (await buildTask({ ...spec, model }, { ...options, isRelayed: true })).agent.close();
  }
}

/** A run that keeps no sessions cannot be resumed, and so keeps nothing else either. */
function stateFolder(lead: Agentao, { checkpoint }: TaskOptions): { path: string } & Disposable {
  const { agentaoHome } = lead.surroundings;
  const lasting = checkpoint ? join(checkpoint.folder, "candidates") : agentaoHome && lead.storage.runs &&
    join(agentaoHome, "sessions", "candidates", workspaceKey(lead.workingDirectory));
  const path = resolveLinks(lasting || Deno.makeTempDirSync({ prefix: "agentao-candidates-" }));
  return { path, [Symbol.dispose]: () => lasting || removeTree(path) };
}

/** The stopped run that the selected session is a try of, if there is one. */
async function findStoppedRun(lead: Agentao, state: CandidatesState, selector: string): Promise<SavedRun | undefined> {
  const saved = state.load();
  if (!saved) return undefined;
  if (selector === saved.id) return saved;
  const session = await lead.storage.runs?.show(selector);
  const isOfRun = saved.tries.some(({ sessionId }) => sessionId !== undefined && sessionId === session?.id);
  // A run that was killed before its first request has no session, and may be the latest all the same.
  const isLatest = selector === "latest" && saved.tries.every(({ sessionId }) => sessionId === undefined) &&
    (!session || Date.parse(session.updatedAt) <= saved.beganMs);
  return isOfRun || isLatest ? saved : undefined;
}

/**
 * The lead agent asks no model and runs no command. It stands for the run as a whole: the events of setup and of the
 * tries pass through it, which gives one stream, one log, one replay and one trace.
 */
class CandidatesRun {
  readonly #lead: Agentao;
  readonly #state: CandidatesState;
  readonly #spec: ResolvedSpec;
  readonly #candidates: Candidates;
  readonly #options: TaskOptions;
  readonly #results = new Map<number, CandidateResult>();
  /** Those of the tries that can still win, and of the last one. */
  readonly #envelopes = new Map<number, Envelope>();
  readonly #relayedWarnings = new Set<string>();
  #setupWarnings: readonly string[] = [];
  #recorded: ReadonlyMap<number, RecordedTry> | undefined;
  #toolCalls = 0;

  constructor(lead: Agentao, state: CandidatesState, spec: ResolvedSpec, candidates: Candidates, options: TaskOptions) {
    const { agentaoHome } = lead.surroundings;
    const isHidden = agentaoHome !== undefined && isWithin(state.folder, resolveLinks(agentaoHome));
    this.#lead = lead;
    this.#state = state;
    this.#spec = hiding(spec, isHidden ? [] : [state.folder]);
    this.#candidates = candidates;
    this.#options = options;
  }

  async run(saved: SavedRun | undefined): Promise<Envelope> {
    const lead = this.#lead;
    using deadline = timeLimit(lead.budget.timeMs, this.#options.signal ?? new AbortController().signal);
    const { signal } = deadline;
    const envelope = await this.#carryOut(saved, signal).catch((thrown) => {
      const error = failureOfTurn(thrown, signal);
      return this.#withTotals(this.#failed({ ...error, message: lead.mask(error.message) }));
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
      if (this.#canBeResumed(ending)) return this.#interrupted(run, ending.stoppedBy!);
      await this.#settleWorkspace(run, pool, ending.winner);
    }
    const { winner } = ending;
    if (patchPath) writePatch(patchPath, winner === undefined ? undefined : contentsOfFile(state.patchOf(winner)));
    if (winner !== undefined) lead.publish({ type: "candidate_picked" }, winner);
    const envelope = this.#resultOf(ending);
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
      onEvent: (event) => this.#publish({ ...event, session_id: this.#lead.sessionId }),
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
      publish: (event, number) => this.#publish(event, number),
      isInterrupted,
    };
    for (const { number, result } of run.tries) if (result) this.#results.set(number, result);
    return await runContest({
      pending: tries.map((_, index) => index + 1).filter((number) => !this.#results.has(number)),
      finished: new Map(this.#results),
      parallel: pool.parallel,
      pick,
      isRequired: (number) => this.#recorded?.has(number) ?? false,
      exceededBudget: () => budget.exceeded?.failure,
      run: async (number, stop) => {
        const { result, envelope } = this.#skipIfCancelled(number) ?? await runTry(context, number, stop);
        this.#results.set(number, result);
        if (envelope) this.#envelopes.set(number, envelope);
        return result;
      },
      discard: async (number) => {
        await (await pool.open(String(number), NEVER)).drop();
        this.#state.removeFilesOf(number);
        for (const earlier of this.#envelopes.keys()) {
          if (earlier < number && this.#results.get(earlier)?.status !== "ok") this.#envelopes.delete(earlier);
        }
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
    this.#publish({ type: "candidate_started", model: result.model, count, resumed: false }, number);
    this.#publish({ type: "candidate_completed", ...result }, number);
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

  #publish(event: EventBody | RunEvent, candidate?: number): void {
    // The run has one start and one end, which are the lead's.
    if (event.type === "session_started" || event.type === "session_ended") return;
    if (event.type === "warning") {
      // Every agent reads the same configuration, and so gives the same warnings about it.
      if (this.#lead.warnings.includes(event.message) || this.#relayedWarnings.has(event.message)) return;
      this.#relayedWarnings.add(event.message);
    }
    const hasRun = event.type === "tool_completed" && ["ok", "error"].includes(event.outcome);
    if (hasRun && !("agent" in event && event.agent)) this.#toolCalls++;
    this.#lead.publish(event, candidate);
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

  #resultOf({ winner, stoppedBy }: ContestResult): Envelope {
    const number = winner ?? Math.max(0, ...this.#results.keys());
    const envelope = this.#envelopes.get(number) ?? this.#state.loadEnvelope(number);
    if (winner === undefined) {
      const error = stoppedBy ?? envelope?.error ?? this.#results.get(number)!.error!;
      return this.#withTotals(revised(envelope ?? this.#failed(error), { error, changes: [] }));
    }
    const unstarted = this.#candidates.tries.length - this.#results.size;
    if (stoppedBy && this.#candidates.pick === "smallest") {
      this.#lead.warn(
        `The smallest change was picked from fewer tries, ${unstarted} having not started: ${stoppedBy.message}`,
      );
    }
    return this.#withTotals(envelope!);
  }

  /** The session that it names is one that `resume` takes to go on with the whole run. */
  #interrupted({ id, tries }: SavedRun, error: Failure): Envelope {
    const last = tries.findLast(({ sessionId }) => sessionId !== undefined);
    const envelope = (last && this.#envelopes.get(last.number)) ?? this.#failed(error);
    return this.#withTotals(revised(envelope, { session_id: last?.sessionId ?? id, error, changes: [] }));
  }

  #failed(error: Failure): Envelope {
    const { sessionId, workingDirectory, model } = this.#lead;
    return envelopeOf({ session_id: sessionId, cwd: workingDirectory, model: model.model, error, duration_ms: 0 });
  }

  #withTotals(envelope: Envelope): Envelope {
    const candidates = [...this.#results].sort(([a], [b]) => a - b).map(([, result]) => result);
    const usage = totalUsage(candidates.map(({ usage }) => usage));
    return revised(envelope, { usage, tool_calls: this.#toolCalls, candidates });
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
