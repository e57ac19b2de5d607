import type { Failure } from "../../core/errors.ts";
import type { CandidateResult } from "../../core/events.ts";
import type { Agentao } from "../../host/agentao.ts";
import { type Envelope, envelopeOf, revised } from "../envelope.ts";
import type { Candidates, ContestResult } from "./contest.ts";
import type { EventRelay } from "./relay.ts";
import { totalUsage } from "./spending.ts";
import type { CandidatesState, SavedRun } from "./state.ts";

/** Keeps how each try ended, and makes the run's one result of that. */
export class TryOutcomes {
  readonly results = new Map<number, CandidateResult>();
  /** Those of the tries that can still win, and of the last one. */
  readonly #envelopes = new Map<number, Envelope>();
  readonly #lead: Agentao;
  readonly #state: CandidatesState;
  readonly #relay: EventRelay;

  constructor(lead: Agentao, state: CandidatesState, relay: EventRelay) {
    this.#lead = lead;
    this.#state = state;
    this.#relay = relay;
  }

  add(number: number, result: CandidateResult, envelope?: Envelope): void {
    this.results.set(number, result);
    if (envelope) this.#envelopes.set(number, envelope);
  }

  /** Frees the memory of the failed tries before this one, none of which can be the last. */
  forgetFailuresBefore(number: number): void {
    for (const earlier of this.#envelopes.keys()) {
      if (earlier < number && this.results.get(earlier)?.status !== "ok") this.#envelopes.delete(earlier);
    }
  }

  resultOf({ winner, stoppedBy }: ContestResult, { tries, pick }: Candidates): Envelope {
    const number = winner ?? Math.max(0, ...this.results.keys());
    const envelope = this.#envelopes.get(number) ?? this.#state.loadEnvelope(number);
    if (winner === undefined) {
      const error = stoppedBy ?? envelope?.error ?? this.results.get(number)!.error!;
      return this.#withTotals(revised(envelope ?? this.#envelopeOf(error), { error, changes: [] }));
    }
    const unstarted = tries.length - this.results.size;
    if (stoppedBy && pick === "smallest") {
      this.#lead.warn(
        `The smallest change was picked from fewer tries, ${unstarted} having not started: ${stoppedBy.message}`,
      );
    }
    return this.#withTotals(envelope!);
  }

  /** The session that it names is one that `resume` takes to go on with the whole run. */
  interrupted({ id, tries }: SavedRun, error: Failure): Envelope {
    const last = tries.findLast(({ sessionId }) => sessionId !== undefined);
    const envelope = (last && this.#envelopes.get(last.number)) ?? this.#envelopeOf(error);
    return this.#withTotals(revised(envelope, { session_id: last?.sessionId ?? id, error, changes: [] }));
  }

  /** For a failure of the run itself. */
  failed(error: Failure): Envelope {
    return this.#withTotals(this.#envelopeOf(error));
  }

  #envelopeOf(error: Failure): Envelope {
    const { sessionId, workingDirectory, model } = this.#lead;
    return envelopeOf({ session_id: sessionId, cwd: workingDirectory, model: model.model, error, duration_ms: 0 });
  }

  #withTotals(envelope: Envelope): Envelope {
    const candidates = [...this.results].sort(([a], [b]) => a - b).map(([, result]) => result);
    const usage = totalUsage(candidates.map(({ usage }) => usage));
    return revised(envelope, { usage, tool_calls: this.#relay.toolCalls, candidates });
  }
}
