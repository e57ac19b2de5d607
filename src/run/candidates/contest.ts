// Which tries run, when they stop, and which one wins. How a try is carried out is in `one_try.ts`.
import { AgentaoError, type Failure, type FailureType } from "../../core/errors.ts";
import type { CandidateResult } from "../../core/events.ts";
import { failureOfTurn } from "../../core/loop.ts";
import type { ResolvedSpec } from "../spec/types.ts";

export type Candidates = NonNullable<ResolvedSpec["candidates"]>;

export type ContestOptions = Pick<Candidates, "parallel" | "pick"> & {
  /** The tries that are still to run, in order. */
  pending: readonly number[];
  /** The tries that an earlier run finished. */
  finished: ReadonlyMap<number, CandidateResult>;
  /** The tries that run even once there is a winner, because a recording holds them. */
  isRequired?(number: number): boolean;
  /** The limit that keeps further tries from starting, if any. */
  exceededBudget(): Failure | undefined;
  run(number: number, signal: AbortSignal): Promise<CandidateResult>;
  /** Is called once for each try that can no longer win. */
  discard(number: number): Promise<void>;
  /** Aborts when the caller stops the run, or when its time is up. */
  signal: AbortSignal;
  isInterrupted(): boolean;
};

/** `stoppedBy` is why tries were left that might have run. */
export type ContestResult = { winner?: number; stoppedBy?: Failure };

/** These would end any other try in the same way. */
const SHARED_FAILURES: readonly FailureType[] = [
  "invalid_spec",
  "sandbox_unavailable",
  "setup_failed",
  "playback_diverged",
  "budget_exceeded",
];

/** The reason with which a try is stopped once another has won. */
export const OUTRUN: Failure = { type: "interrupted", reason: "another_won", message: "Another try has won" };

export async function runContest(options: ContestOptions): Promise<ContestResult> {
  const { pending, finished, parallel, pick, signal } = options;
  const decided = new AbortController();
  const triesSignal = AbortSignal.any([signal, decided.signal]);
  const queue = [...pending];
  let best: { number: number; changedLines: number } | undefined;
  let stoppedBy: Failure | undefined;

  async function judge(number: number, { status, error, changed_lines = 0 }: CandidateResult): Promise<void> {
    if (status !== "ok") {
      if (error && SHARED_FAILURES.includes(error.type)) stoppedBy ??= error;
      return await options.discard(number);
    }
    // A tie goes to the earlier try, so that the result does not depend on which one happened to end first.
    const isBetter = !best || (pick === "smallest" && (changed_lines - best.changedLines || number - best.number) < 0);
    const loser = isBetter ? best?.number : number;
    if (isBetter) best = { number, changedLines: changed_lines };
    if (pick === "first" && !queue.some((next) => options.isRequired?.(next))) decided.abort(new AgentaoError(OUTRUN));
    if (loser !== undefined) await options.discard(loser);
  }

  function takeNext(): number | undefined {
    const [next] = queue;
    if (next === undefined || signal.aborted) return undefined;
    if (options.isRequired?.(next) && stoppedBy?.type !== "playback_diverged") return queue.shift();
    if (pick === "first" && best) return undefined;
    stoppedBy ??= options.exceededBudget();
    return stoppedBy ? undefined : queue.shift();
  }

  async function work(): Promise<void> {
    try {
      for (let number; (number = takeNext());) {
        const result = await options.run(number, triesSignal);
        // A try that the user interrupted stays as it is, for a resumed run.
        if (!options.isInterrupted() || result.status === "ok") await judge(number, result);
      }
    } catch (error) {
      decided.abort(error);
      queue.length = 0;
      throw error;
    }
  }

  for (const [number, result] of finished) await judge(number, result);
  // What stopped an earlier run need not stop this one.
  stoppedBy = undefined;
  // Every try has to have ended before a failure is passed on, since the workspace is put back next.
  const workers = await Promise.allSettled(Array.from({ length: parallel }, work));
  for (const worker of workers) if (worker.status === "rejected") throw worker.reason;
  return { winner: best?.number, stoppedBy: signal.aborted ? failureOfTurn(signal.reason, signal) : stoppedBy };
}
