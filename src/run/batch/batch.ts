import { join } from "node:path";
import { findHome } from "../../config/places.ts";
import { timeLimit } from "../../core/budget.ts";
import { type Failure, failureOf, messageOf } from "../../core/errors.ts";
import { resolveLinks } from "../../os/real_paths.ts";
import { envelopeOf } from "../envelope.ts";
import { agentOptionsOf, modelOptionsOf } from "../prepare.ts";
import type { ResolvedSpec, SpecInput } from "../spec/load.ts";
import { attempt } from "./attempt.ts";
import { junitOf } from "./junit.ts";
import { Allowance, type BatchLimits } from "./limits.ts";
import { fingerprintOfSpec, type PlanRequest, planTasks, specOf, type Task } from "./plan.ts";
import { type Outcome, outcomeOf, type Summary, summaryOf } from "./summary.ts";
import { prepareOutFolder, publish, TaskFolder } from "./task_folder.ts";
import { Original, type WorkplaceOptions } from "./workplace.ts";

export type BatchRequest = Omit<PlanRequest, "check" | "home"> & {
  options: WorkplaceOptions & { pluginDirectories: readonly string[] };
  jobs: number;
  limits: BatchLimits;
};

/** Is told how the batch goes. */
export type BatchObserver = {
  note(task: string, text: string): void;
  ended(outcome: Outcome, warnings: readonly string[]): void;
};

/** Many tasks, some at a time, in this process. */
export class Batch {
  readonly tasks: readonly Task[];
  readonly #request: BatchRequest & Pick<SpecInput, "home">;
  readonly #allowance: Allowance;

  private constructor(request: BatchRequest, tasks: readonly Task[]) {
    this.tasks = tasks;
    this.#request = request;
    this.#allowance = new Allowance(request.limits);
  }

  /** Checks every spec and row. It starts nothing, and writes nothing. */
  static async plan(given: BatchRequest): Promise<Batch> {
    const options = { ...given.options, out: resolveLinks(given.options.out) };
    const request = { ...given, options, home: findHome(options.environment) };
    return new Batch(request, await planTasks({ ...request, check: (spec) => check(spec, request) }));
  }

  /** Runs what has not succeeded yet, and writes the summary. Whatever `stop` interrupts, the next run resumes. */
  async run(stop: AbortSignal, observer: BatchObserver): Promise<Summary> {
    const { options: { out }, jobs, limits, shard } = this.#request;
    prepareOutFolder(out);
    const startedAt = performance.now();
    using deadline = timeLimit(limits.timeMs, stop);
    const { signal } = deadline;
    const outcomes: Outcome[] = [];
    const queue = this.tasks.entries();
    const work = async () => {
      for (const [index, task] of queue) outcomes[index] = await this.#settle(task, signal, observer);
    };
    await Promise.all(Array.from({ length: Math.min(jobs, this.tasks.length) }, work));

    const summary = summaryOf(outcomes, this.#reasonToStop(signal), Math.round(performance.now() - startedAt));
    const suffix = shard ? `-${shard.index}-of-${shard.count}` : "";
    publish(join(out, `summary${suffix}.json`), `${JSON.stringify(summary, null, 2)}\n`);
    publish(join(out, `junit${suffix}.xml`), junitOf(summary));
    return summary;
  }

  #reasonToStop(signal: AbortSignal): Failure | undefined {
    return signal.aborted ? failureOf(signal.reason) : this.#allowance.refusal;
  }

  /** It never rejects: one task's trouble, even with the disk, is that task's alone. */
  async #settle(task: Task, signal: AbortSignal, observer: BatchObserver): Promise<Outcome> {
    const { outcome, warnings = [] } = await this.#carryOut(task, signal, observer).catch((error) => ({
      outcome: outcomeOf(task, signal.aborted ? "interrupted" : "failed", { error: failureOf(error) }),
      warnings: undefined,
    }));
    if (outcome.status === "failed") this.#allowance.countFailure();
    observer.ended(outcome, warnings);
    return outcome;
  }

  async #carryOut(
    task: Task,
    stop: AbortSignal,
    observer: BatchObserver,
  ): Promise<{ outcome: Outcome; warnings?: string[] }> {
    const { options, processDirectory } = this.#request;
    const { name, source, parameters } = task;
    const spec = await specOf(task, this.#request);
    const fingerprint = await fingerprintOfSpec(spec, processDirectory);
    const folder = new TaskFolder(options.out, name);
    const tidy = () =>
      Promise.try(() => folder.clearWork()).catch((error) =>
        observer.note(name, `its copy stays: ${messageOf(error)}`)
      );
    using lock = this.#reasonToStop(stop)
      ? undefined
      : await folder.lock(stop, () => observer.note(name, "waiting for another batch"));

    const earlier = folder.read();
    if (earlier?.status === "ok" && earlier.task?.fingerprint === fingerprint) {
      if (lock) await tidy();
      return { outcome: outcomeOf(task, "skipped", earlier) };
    }
    if (!lock || this.#reasonToStop(stop)) return { outcome: outcomeOf(task, "not_run", {}) };

    folder.clearResult();
    // `AbortSignal.any` would leave an entry on the batch's signal for every task.
    const controller = new AbortController();
    const forward = () => controller.abort(stop.reason);
    stop.addEventListener("abort", forward);
    const { signal } = controller;
    const envelope = await attempt({
      spec,
      fingerprint,
      folder,
      options: { ...options, signal, onEvent: this.#allowance.watcher(agentOptionsOf(spec).pricing, controller) },
      onStart: (resumed) => observer.note(name, resumed ? "resumed" : "started"),
    }).catch((error) => envelopeOf({ cwd: spec.cwd, error: failureOf(error), duration_ms: 0 }));
    stop.removeEventListener("abort", forward);

    folder.write({ ...envelope, task: { name, spec: source.name, parameters, fingerprint } });
    const status = !envelope.error ? "succeeded" : signal.aborted ? "interrupted" : "failed";
    if (status !== "interrupted") await tidy();
    return { outcome: outcomeOf(task, status, envelope), warnings: envelope.warnings };
  }
}

async function check(spec: ResolvedSpec, { options, limits }: BatchRequest): Promise<void> {
  if (spec.resume !== undefined) throw new Error("resume cannot be used in a batch, which resumes its tasks by itself");
  if (limits.costUsd !== undefined && !spec.pricing) throw new Error("--max-cost needs pricing in the spec");
  const original = await Original.of(spec, options);
  original.checkApartFromResults();
  original.configuration.modelSettings(modelOptionsOf(spec));
}
