import { AgentaoError } from "../errors.ts";
import type { Verdict } from "../ports/permissions.ts";
import type { Turn } from "../turn_state.ts";
import {
  approve,
  decide,
  failureOfVerdict,
  judge,
  type Judgement,
  labelWithAgent,
  toGovernedCall,
} from "./authorize.ts";
import { type CallResult, execute } from "./execute.ts";
import type { RepetitionWatch } from "./repetition.ts";
import { type CheckedCall, isValid, type ValidCall } from "./validate.ts";

const MAX_PARALLEL_READS = 8;
const TURN_ENDED = "the turn ended first";

/**
 * The calls of one reply, on the path that every call takes: decide, guard, approve, execute, mask, bound, record.
 * Each gets exactly one result, in the order of the calls, however the batch ends.
 */
export class CallBatch {
  readonly #screened = new Map<ValidCall, Judgement>();
  #recorded = 0;
  #somethingRan = false;

  constructor(readonly turn: Turn, readonly calls: readonly CheckedCall[], readonly watch: RepetitionWatch) {
    for (const { call, given } of calls) {
      turn.emit({ type: "tool_requested", call_id: call.id, tool: call.name, args: given });
    }
  }

  /** Gives the turn's answer if a call ends it. */
  async run(): Promise<string | undefined> {
    let answer: string | undefined;
    try {
      this.turn.budget.requireTokens();
      if (this.turn.pipeline.interactionPolicy === "reject") await this.#screen();
      while (this.#recorded < this.calls.length && answer === undefined) {
        const results = await this.#runGroup(this.#nextGroup());
        const stop = results.find((result) => result.fatal !== undefined);
        if (stop) throw stop.fatal;
        answer = results.find((result) => result.endsTurn)?.text;
      }
      return answer;
    } finally {
      this.skip(TURN_ENDED);
    }
  }

  /** Gives every call that is still open its result, without running it. */
  skip(why: string): void {
    for (const checked of this.calls.slice(this.#recorded)) {
      const verdict = isValid(checked) ? this.#screened.get(checked) : undefined;
      const refused = isValid(checked) && verdict && verdict.action !== "allow";
      this.#record(checked, refused ? this.#refuse(checked, verdict) : skipped(why));
    }
  }

  /** Where a refusal ends the turn, all calls are judged before any runs, so that no half of a plan is carried out. */
  async #screen(): Promise<void> {
    const turn = this.turn;
    for (const valid of this.calls.filter(isValid)) this.#screened.set(valid, await judge(turn, valid));
    const denied = [...this.#screened].find(([, verdict]) => verdict.action === "deny");
    if (denied) throw new AgentaoError(failureOfVerdict(turn, ...denied));
    for (const [valid, judged] of this.#screened) {
      const verdict = await approve(turn, valid, judged);
      this.#screened.set(valid, verdict);
      if (verdict.action === "ask") throw new AgentaoError(failureOfVerdict(turn, valid, verdict));
    }
  }

  /** Consecutive read-only calls run in parallel. Any other call runs alone. */
  #nextGroup(): readonly CheckedCall[] {
    const next = this.calls.slice(this.#recorded, this.#recorded + MAX_PARALLEL_READS);
    const firstChange = next.findIndex((checked) => isValid(checked) && !checked.tool.readOnly);
    return firstChange === -1 ? next : next.slice(0, Math.max(1, firstChange));
  }

  async #runGroup(group: readonly CheckedCall[]): Promise<CallResult[]> {
    const running = group.map((checked) => this.#settle(checked).catch((fatal) => ({ ...skipped(TURN_ENDED), fatal })));
    const results: CallResult[] = [];
    for (const [index, checked] of group.entries()) {
      const result = await running[index]!;
      const warning = this.watch.observe(checked, result);
      this.#record(checked, warning ? { ...result, text: `${result.text}\n\n${warning}` } : result);
      results.push(result);
    }
    this.#somethingRan = true;
    return results;
  }

  async #settle(checked: CheckedCall): Promise<CallResult> {
    const turn = this.turn;
    turn.signal.throwIfAborted();
    if (!isValid(checked)) return { outcome: "invalid", text: `Error: ${checked.problem}` };
    const verdict = await this.#standingVerdict(checked) ?? await approve(turn, checked, await judge(turn, checked));
    if (verdict.action === "allow") {
      return await execute(turn, verdict.replacement ?? checked, toGovernedCall(turn, checked, verdict));
    }
    const endsTurn = verdict.action !== "refuse" && turn.pipeline.interactionPolicy === "reject";
    const fatal = endsTurn ? new AgentaoError(failureOfVerdict(turn, checked, verdict)) : undefined;
    return { ...this.#refuse(checked, verdict), fatal };
  }

  /** The verdict from `#screen`, if it still holds. An earlier call may have changed where a path leads. */
  async #standingVerdict(valid: ValidCall): Promise<Judgement | undefined> {
    const screened = this.#screened.get(valid);
    if (!screened || !this.#somethingRan) return screened;
    const now = await decide(this.turn, screened.replacement ?? valid);
    const stands = now.action === "allow" ? screened.action === "allow" : now.reason === screened.reason;
    return stands ? { ...screened, harmless: now.harmless } : undefined;
  }

  #refuse({ call, given }: ValidCall, verdict: Verdict): CallResult {
    const reason = verdict.action === "ask" ? "permission_required" : verdict.reason;
    this.turn.tally.refusals.push({ tool_name: labelWithAgent(this.turn, call.name), args: given, reason });
    const lead = verdict.action === "ask" ? "This call needs an approval that it did not get" : "Permission denied";
    return { outcome: "denied", text: `Error: ${lead}: ${verdict.explanation}` };
  }

  #record(
    { call }: CheckedCall,
    { outcome, durationMs = 0, change, changes, savedTo, text, images }: CallResult,
  ): void {
    const { conversation, tally, emit, pipeline } = this.turn;
    // The output of a successful call is masked already. Our text about any other may quote its arguments.
    const content = outcome === "ok" ? text : pipeline.redactor.mask(text);
    this.#recorded++;
    conversation.append({
      role: "tool",
      toolCallId: call.id,
      name: call.name,
      content,
      ...images?.length ? { images } : {},
    });
    tally.toolCalls.push({ name: call.name, outcome });
    const which = { call_id: call.id, tool: call.name };
    emit({
      type: "tool_completed",
      ...which,
      outcome,
      duration_ms: durationMs,
      content,
      change,
      ...changes && { changes },
      saved_to: savedTo,
    });
  }
}

function skipped(why: string): CallResult {
  return { outcome: "skipped", text: `Not run: ${why}.` };
}
