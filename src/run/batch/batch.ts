import { join, resolve } from "node:path";
import { linkedController } from "../../base/time.ts";
import { findHome } from "../../config/places.ts";
import { requireListPrices, timeLimit } from "../../core/budget.ts";
import { type Failure, failureOf, messageOf } from "../../core/errors.ts";
import { createModelClient } from "../../model/client.ts";
import { replaceFile } from "../../os/file_writes.ts";
import { resolveLinks } from "../../os/real_paths.ts";
import { envelopeOf } from "../envelope.ts";
import { Recording } from "../out/recording.ts";
import { toModelOptions } from "../spec/agent_options.ts";
import type { ResolvedSpec, SpecInput } from "../spec/load.ts";
import type { CandidateModel } from "../spec/types.ts";
import { runAttempt } from "./attempt.ts";
import { formatJunit } from "./junit.ts";
import { BatchBudget, type BatchLimits, type BatchSpending } from "./limits.ts";
import { fingerprintSpec, loadTaskSpec, type PlanRequest, planTasks, type Task } from "./plan.ts";
import { SourceWorkspace, type WorkspaceOptions } from "./source.ts";
import { type BatchSummary, summarizeBatch, summarizeTask, type TaskOutcome } from "./summary.ts";
import { prepareOutFolder, TaskFolder, type TaskResult } from "./task_folder.ts";
import { BatchWorkspaces } from "./workspaces.ts";

export type BatchRequest = Omit<PlanRequest, "check" | "home"> & {
  options: WorkspaceOptions & { pluginDirectories: readonly string[] };
  jobs: number;
  limits: BatchLimits;
  /** How far this same invocation had come before its process was renewed. */
  progress?: BatchProgress;
};

/** The outcomes are those of the first tasks, with none missing between. */
export type BatchProgress = { outcomes: TaskOutcome[]; spent: BatchSpending; elapsedMs: number };

/** When it is due, no further task starts. Once the running ones have ended, another process takes over. */
export type Renewal = { isDue(): boolean; handOver(progress: BatchProgress): Promise<never> };

/** Receives the batch's progress. */
export type BatchObserver = {
  note(task: string, text: string): void;
  ended(outcome: TaskOutcome, warnings: readonly string[]): void;
};

/** Runs many tasks, up to `jobs` at a time. */
export class BatchRunner {
  readonly tasks: readonly Task[];
  readonly #request: BatchRequest & Pick<SpecInput, "home">;
  readonly #budget: BatchBudget;
  readonly #workspaces: BatchWorkspaces;

  private constructor(request: BatchRequest, tasks: readonly Task[]) {
    this.tasks = tasks;
    this.#request = request;
    this.#budget = new BatchBudget(request.limits, request.progress?.spent);
    const specPaths = request.specs.map(({ name }) => resolveLinks(resolve(request.processDirectory, name)));
    this.#workspaces = new BatchWorkspaces(request.options.out, request.jobs, specPaths);
  }

  /** Checks every spec and row. It starts nothing, and writes nothing. */
  static async plan(given: BatchRequest): Promise<BatchRunner> {
    const options = { ...given.options, out: resolveLinks(given.options.out) };
    const request = { ...given, options, home: findHome(options.environment) };
    return new BatchRunner(request, await planTasks({ ...request, check: (spec) => checkRunnable(spec, request) }));
  }

  /** Runs what has not succeeded yet, and writes the summary. Whatever `stop` interrupts, the next run resumes. */
  async run(stop: AbortSignal, observer: BatchObserver, renewal?: Renewal): Promise<BatchSummary> {
    const { options: { out }, jobs, limits, shard, progress } = this.#request;
    prepareOutFolder(out);
    const startedAt = performance.now() - (progress?.elapsedMs ?? 0);
    using deadline = timeLimit(limits.timeMs, stop, progress?.elapsedMs);
    const { signal } = deadline;
    const outcomes: TaskOutcome[] = progress?.outcomes ?? [];
    const queue = this.tasks.entries().drop(outcomes.length);
    let isRenewing = false;
    const work = async () => {
      for (let next; !isRenewing && (next = queue.next().value);) {
        const [index, task] = next;
        outcomes[index] = await this.#runAndReport(task, signal, observer);
        isRenewing ||= !this.#reasonToStop(signal) && (renewal?.isDue() ?? false);
      }
    };
    await Promise.all(Array.from({ length: Math.min(jobs, this.tasks.length) }, work));
    await this.#workspaces.clear().catch((error) => observer.note("batch", `its workspaces stay: ${messageOf(error)}`));
    if (renewal && outcomes.length < this.tasks.length && !this.#reasonToStop(signal)) {
      await renewal.handOver({ outcomes, spent: this.#budget.spent, elapsedMs: performance.now() - startedAt });
    }
    // If the batch was stopped while it waited for its renewal, this records the rest as not run.
    isRenewing = false;
    await work();

    const summary = summarizeBatch(outcomes, this.#reasonToStop(signal), Math.round(performance.now() - startedAt));
    const suffix = shard ? `-${shard.index}-of-${shard.count}` : "";
    replaceFile(join(out, `summary${suffix}.json`), `${JSON.stringify(summary, null, 2)}\n`);
    replaceFile(join(out, `junit${suffix}.xml`), formatJunit(summary));
    return summary;
  }

  #reasonToStop(signal: AbortSignal): Failure | undefined {
    return signal.aborted ? failureOf(signal.reason) : this.#budget.reasonNotToStart;
  }

  /** Never rejects: any error, even one of the disk, fails only this task. */
  async #runAndReport(task: Task, signal: AbortSignal, observer: BatchObserver): Promise<TaskOutcome> {
    const { outcome, warnings = [] } = await this.#runTask(task, signal, observer).catch((error) => ({
      outcome: summarizeTask(task, signal.aborted ? "interrupted" : "failed", { error: failureOf(error) }),
      warnings: undefined,
    }));
    if (outcome.status === "failed") this.#budget.countFailure();
    observer.ended(outcome, warnings);
    return outcome;
  }

  async #runTask(
    task: Task,
    stop: AbortSignal,
    observer: BatchObserver,
  ): Promise<{ outcome: TaskOutcome; warnings?: string[] }> {
    const { options, processDirectory } = this.#request;
    const { name, source, parameters } = task;
    const spec = await loadTaskSpec(task, this.#request);
    const fingerprint = await fingerprintSpec(spec, processDirectory);
    const folder = new TaskFolder(options.out, name);
    const removeCheckpoint = () =>
      Promise.try(() => folder.clearWork()).catch((error) =>
        observer.note(name, `its checkpoint stays: ${messageOf(error)}`)
      );
    using lock = this.#reasonToStop(stop)
      ? undefined
      : await folder.lock(stop, () => observer.note(name, "waiting for another batch"));

    const earlier = folder.read();
    if (earlier?.status === "ok" && earlier.task?.fingerprint === fingerprint) {
      if (lock) await removeCheckpoint();
      return { outcome: summarizeTask(task, "skipped", earlier) };
    }
    if (!lock || this.#reasonToStop(stop)) return { outcome: summarizeTask(task, "not_run", {}) };

    folder.results.clear();
    using recording = new Recording();
    const controller = linkedController(stop);
    const { signal } = controller;
    const ended = await runAttempt({
      spec,
      fingerprint,
      folder,
      recording,
      workspaces: this.#workspaces,
      options: { ...options, signal, onEvent: this.#budget.watcher(controller) },
      note: (text) => observer.note(name, text),
    }).catch((error) => envelopeOf({ cwd: spec.cwd, error: failureOf(error), duration_ms: 0 }));
    controller[Symbol.dispose]();

    const result: TaskResult = { ...ended, task: { name, spec: source.name, parameters, fingerprint } };
    const envelope = await folder.results.write(result, recording.records);
    const status = !envelope.error ? "succeeded" : signal.aborted ? "interrupted" : "failed";
    if (status !== "interrupted") await removeCheckpoint();
    return { outcome: summarizeTask(task, status, envelope), warnings: envelope.warnings };
  }
}

async function checkRunnable(spec: ResolvedSpec, { options, limits }: BatchRequest): Promise<void> {
  if (spec.resume !== undefined) throw new Error("resume cannot be used in a batch, which resumes its tasks by itself");
  const original = await SourceWorkspace.load(spec, options);
  original.checkApartFromResults();
  const { modelSettings, managed, environment } = original.configuration;
  const tries: readonly CandidateModel[] = spec.candidates?.tries ?? [{}];
  const models = tries.map((choice) => modelSettings(toModelOptions({ ...spec, ...choice })));
  if (spec.pricing || managed?.pricing || (limits.costUsd ?? spec.budget?.costUsd) === undefined) return;
  const limit = limits.costUsd === undefined ? "budget.cost_usd" : "--max-cost";
  const unpriced = models.filter((_, index) => !tries[index]?.pricing);
  for (const settings of unpriced) await requireListPrices(createModelClient(settings, environment), limit);
}
