import { oneLine } from "../base/text.ts";
import { callKey, type RunEvent, type ToolOutcome } from "../core/events.ts";
import { describeOutcome, withCandidate } from "./candidates.ts";
import { formatSeconds } from "./format.ts";
import { describeCall, describeCompaction, withAgent } from "./labels.ts";
import { logSafe } from "./log_safe.ts";
import type { Output } from "./output.ts";

export const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 100;
const CLEAR_LINE = "\r\x1b[2K";

/** Shows a run's progress on stderr: one plain line for each call and, on a terminal, a live status line. */
export class Progress implements Disposable {
  readonly #stderr: Output;
  readonly #calls = new Map<string, string>();
  readonly #animation: ReturnType<typeof setInterval> | undefined;
  #activity = { text: "starting", since: performance.now() };
  #latest = "";
  #frame = 0;

  constructor(stderr: Output, live: boolean) {
    this.#stderr = stderr;
    if (live) this.#animation = setInterval(() => this.#draw(), FRAME_MS);
  }

  readonly show = (event: RunEvent): void => {
    const inTry = (text: string) => withCandidate(text, event.candidate);
    const labelled = (text: string) => inTry(withAgent(text, event.agent));
    switch (event.type) {
      case "candidate_started":
        return this.line(inTry(`${event.model}: ${event.resumed ? "resumed" : "started"}, of at most ${event.count}`));
      case "candidate_completed":
        return this.line(inTry(`${event.model}: ${describeOutcome(event)}`));
      case "candidate_picked":
        return this.line(inTry("wins"));
      case "llm_call_started":
        return this.#begin(
          labelled(`${event.purpose === "summary" ? "summarising with" : "waiting for"} ${event.model}`),
        );
      case "assistant_text_chunk":
      case "assistant_thought_chunk":
      case "tool_output_chunk":
        this.#latest = (this.#latest + event.chunk.slice(-200)).slice(-200);
        return;
      case "tool_requested":
        this.#calls.set(callKey(event), inTry(describeCall(event)));
        return;
      case "tool_started":
        return this.#begin(inTry(describeCall(event)));
      case "tool_completed": {
        const key = callKey(event);
        this.#finished(this.#calls.get(key) ?? event.tool, event.outcome, event.duration_ms);
        this.#calls.delete(key);
        return;
      }
      case "command_completed":
        return this.#finished(
          inTry(`${event.stage} ${oneLine(event.command, 100)}`),
          event.exit_code === 0 ? "ok" : "error",
          event.duration_ms,
        );
      case "llm_call_retrying":
        return this.line(labelled(`retrying in ${formatSeconds(event.delay_ms)}: ${oneLine(event.reason, 300)}`));
      case "context_compressed":
        return this.line(labelled(describeCompaction(event).toLowerCase()));
    }
  };

  line(text: string): void {
    this.#stderr.line((this.#animation === undefined ? "" : CLEAR_LINE) + logSafe(text));
  }

  [Symbol.dispose](): void {
    if (this.#animation === undefined) return;
    clearInterval(this.#animation);
    this.#stderr.write(CLEAR_LINE);
  }

  #finished(what: string, outcome: ToolOutcome, durationMs: number): void {
    this.line(`${outcome.padEnd(7)} ${what} (${durationMs < 1000 ? `${durationMs} ms` : formatSeconds(durationMs)})`);
    this.#begin("working");
  }

  #begin(text: string): void {
    this.#activity = { text, since: performance.now() };
    this.#latest = "";
  }

  #draw(): void {
    const { text, since } = this.#activity;
    const latest = this.#latest.trimEnd().split("\n").at(-1);
    const status = `${SPINNER[this.#frame++ % SPINNER.length]} ${text} ${
      formatSeconds(performance.now() - since)
    } ${latest}`;
    // With wrapping off, a long line stays one line at any width.
    this.#stderr.write(`${CLEAR_LINE}\x1b[?7l${logSafe(oneLine(status, 300))}\x1b[?7h`);
  }
}
