// Carries one try out in its workspace, and keeps its record up to date.
import { AgentaoError, failureOf } from "../../core/errors.ts";
import type { CandidateResult, EventBody, RunEvent } from "../../core/events.ts";
import { unlessFailing } from "../../os/files.ts";
import { type Envelope, envelopeOf } from "../envelope.ts";
import type { ResolvedSpec } from "../spec/types.ts";
import type { TaskOptions } from "../task_run.ts";
import type { WorkspacePool } from "../workspaces/workspace.ts";
import { OUTRUN } from "./contest.ts";
import { type SharedBudget, totalUsage, usageOfReply } from "./spending.ts";
import type { CandidatesState, SavedRun, TryRecord } from "./state.ts";

export type TryContext = {
  /** What all the tries have in common. */
  spec: ResolvedSpec;
  options: TaskOptions;
  state: CandidatesState;
  run: SavedRun;
  pool: WorkspacePool;
  budget: SharedBudget;
  count: number;
  /** The try's model, and the options that select it. */
  modelOf(number: number): { name: string; spec: Partial<ResolvedSpec>; options: TaskOptions };
  publish(event: EventBody | RunEvent, candidate: number): void;
  isInterrupted(): boolean;
};

/** It rejects only if the run's own state cannot be used. Whatever else goes wrong, a full disk too, fails the try. */
export async function runTry(
  context: TryContext,
  number: number,
  stop: AbortSignal,
): Promise<{ result: CandidateResult; envelope: Envelope }> {
  const { state, run, budget, count, publish } = context;
  let record = run.tries.find((record) => record.number === number);
  const isRestarted = record !== undefined && record.sessionId === undefined;
  if (!record) run.tries.push(record = { number, durationMs: 0 });
  const model = context.modelOf(number).name;
  publish({ type: "candidate_started", model, count, resumed: record.sessionId !== undefined }, number);

  const progress = new TryProgress(context, record);
  const signal = AbortSignal.any([stop, progress.overBudget]);
  const ended = await carryOut(context, record, { isRestarted, signal, onEvent: progress.follow }).catch((error) =>
    envelopeOf({ cwd: context.spec.cwd, model, error: failureOf(error), duration_ms: 0 })
  );
  progress.finish(ended);

  // A try that passes while it is being cancelled has lost all the same.
  const isOutrun = stop.reason instanceof AgentaoError && stop.reason.failure === OUTRUN &&
    (!ended.error || ended.error.type === "interrupted");
  // The try knows only its share of the calls, and the user knows only the whole.
  const ofWholeRun = ended.error?.reason === "tool_calls" ? budget.exceededToolCalls?.failure : undefined;
  const error = isOutrun ? OUTRUN : ofWholeRun ?? ended.error;
  const isLeftOpen = error !== undefined && !isOutrun && context.isInterrupted();
  const result: CandidateResult = JSON.parse(JSON.stringify({
    model,
    status: !error ? "ok" : isOutrun || isLeftOpen ? "cancelled" : "error",
    error,
    usage: record.usage,
    duration_ms: record.durationMs,
    changed_lines: error ? undefined : ended.changed_lines,
  }));
  const envelope = { ...ended, ...error && { error } };
  // Without these files a resumed run does the try again, which is no reason to fail this one.
  unlessFailing(() => {
    state.saveEnvelope(number, envelope);
    if (!isLeftOpen) record.result = result;
    state.save(run);
  });
  publish({ type: "candidate_completed", ...result }, number);
  return { result, envelope };
}

async function carryOut(
  { spec, options, state, run, pool, budget, modelOf }: TryContext,
  { number, sessionId }: TryRecord,
  { isRestarted, signal, onEvent }: { isRestarted: boolean; signal: AbortSignal; onEvent(event: RunEvent): void },
): Promise<Envelope> {
  if (isRestarted) {
    await (await pool.open(String(number), signal)).drop();
    state.removeFilesOf(number);
  }
  state.save(run);
  const workspace = await pool.open(String(number), signal);
  const model = modelOf(number);
  const { toolCallsLeft } = budget;
  return await workspace.run({
    ...spec,
    ...model.spec,
    ...sessionId === undefined ? { ...run.task, resume: undefined } : { resume: sessionId, attachments: [] },
    budget: toolCallsLeft === Infinity ? spec.budget : { ...spec.budget, toolCalls: toolCallsLeft },
    output: { ...spec.output, patch: spec.output.patch && state.patchOf(number) },
  }, { ...options, ...model.options, checkpoint: state.checkpointOf(number), signal, onEvent });
}

/** Passes a try's events on, and books what it spends as it goes, so that a killed try's cost is known too. */
class TryProgress {
  readonly #context: TryContext;
  readonly #record: TryRecord;
  readonly #earlier: Pick<TryRecord, "usage" | "durationMs">;
  readonly #startedAt = performance.now();
  readonly #overBudget = new AbortController();
  #counted: TryRecord["usage"];

  constructor(context: TryContext, record: TryRecord) {
    this.#context = context;
    this.#record = record;
    this.#earlier = { ...record };
  }

  get overBudget(): AbortSignal {
    return this.#overBudget.signal;
  }

  readonly follow = (event: RunEvent): void => {
    const { state, run, budget, publish } = this.#context;
    const exceeded = budget.count(event);
    if (exceeded) this.#overBudget.abort(exceeded);
    const isFirstRequest = event.type === "llm_call_started" && this.#record.sessionId === undefined;
    if (isFirstRequest) this.#record.sessionId = event.session_id;
    if (event.type === "llm_call_completed") {
      this.#book(this.#counted = totalUsage([this.#counted, usageOfReply(event)]));
    }
    if (isFirstRequest || event.type === "llm_call_completed") unlessFailing(() => state.save(run));
    publish(event, this.#record.number);
  };

  finish({ usage }: Envelope): void {
    this.#context.budget.settle(usage, this.#counted);
    this.#book(usage ?? this.#counted);
  }

  #book(usage: TryRecord["usage"]): void {
    this.#record.usage = totalUsage([this.#earlier.usage, usage]);
    this.#record.durationMs = this.#earlier.durationMs + Math.round(performance.now() - this.#startedAt);
  }
}
