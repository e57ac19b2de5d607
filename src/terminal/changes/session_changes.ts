import { oneLine } from "../../base/text.ts";
import { WorkQueue } from "../../base/work_queue.ts";
import { callKey, type RunEvent } from "../../core/events.ts";
import type { Extension, GovernedCall } from "../../core/extension.ts";
import type { Agentao } from "../../host/agentao.ts";
import { headMark } from "../../os/git/head.ts";
import type { CallEdits } from "./edit.ts";
import type { EditRecorder } from "./recorder.ts";

const MAX_TITLE_CHARS = 60;

/** What the calls of one turn changed. */
export type TurnChanges = {
  title: string;
  calls: CallEdits[];
  /** A command ran, and its changes could not be followed. */
  hasUnseenChanges?: true;
  hasCommands?: true;
  hasMovedHead?: true;
  /** `calls` then holds only what could not be taken back. */
  isUndone?: true;
};

/**
 * Keeps what each turn changed, for `/diff` and `/undo`. Files are compared just before and after each call that may
 * write, so that what the person edits at any other time is never taken for the agent's work.
 */
export class SessionChanges implements Extension, AsyncDisposable {
  readonly #agent: Agentao;
  #turns: TurnChanges[] = [];
  #current: TurnChanges | undefined;
  #recorder: EditRecorder | undefined;
  /** For each running call, by its agent and id, the work that records it once it has ended. */
  readonly #running = new Map<string, (() => Promise<void>)[]>();
  /** The calls that have no result yet, each with its key in `#running`. Two runs of a sub-agent may share that. */
  readonly #unanswered = new Map<string, string>();
  /** The recorder does one thing at a time. A call is recorded while the model reads its result. */
  readonly #queue = new WorkQueue();

  constructor(agent: Agentao) {
    this.#agent = agent;
    agent.subscribe((event) => this.#follow(event));
  }

  /** The turns that changed something, oldest first. */
  async turns(): Promise<TurnChanges[]> {
    await this.#queue.drained;
    return this.#turns.filter(({ calls, hasUnseenChanges }) => calls.length > 0 || hasUnseenChanges);
  }

  beforeTurn({ prompt }: { prompt: string }): void {
    this.#beginTurn(prompt);
  }

  async beforeTool({ id, agent, harmless, tool, args, signal }: GovernedCall): Promise<void> {
    if (harmless) return;
    const effects = tool.effects?.(args) ?? [];
    const written = effects.flatMap((effect) => effect.kind === "write" ? effect.path : []);
    const mayWriteAnywhere = effects.length === 0 || effects.some(({ kind }) => kind === "command");
    if (!mayWriteAnywhere && written.length === 0) return;
    const turn = this.#current && !this.#current.isUndone ? this.#current : this.#beginTurn("a sub-agent's task");
    await this.#queue.add(async () => {
      const recorder = this.#recorder ??= new (await import("./recorder.ts")).EditRecorder(this.#agent);
      const head = mayWriteAnywhere && headMark(this.#agent.workingDirectory);
      const finish = mayWriteAnywhere ? await recorder.watchWorkspace(signal) : await recorder.watchFiles(written);
      const key = `${agent} ${id}`;
      this.#running.set(key, [...this.#running.get(key) ?? [], async () => {
        const found = await finish();
        if (found === "unseen") turn.hasUnseenChanges = true;
        else if (found) turn.calls.push(found);
        if (!mayWriteAnywhere) return;
        turn.hasCommands = true;
        if (headMark(this.#agent.workingDirectory) !== head) turn.hasMovedHead = true;
      }]);
    });
  }

  async reset(): Promise<void> {
    await this.#queue.drained;
    this.#turns = [];
    this.#current = undefined;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#recorder?.stop();
    await this.#queue.drained;
    await this.#recorder?.[Symbol.asyncDispose]();
  }

  #beginTurn(prompt: string): TurnChanges {
    this.#turns.push(this.#current = { title: oneLine(this.#agent.mask(prompt), MAX_TITLE_CHARS), calls: [] });
    return this.#current;
  }

  /** `afterTool` would miss a call that was stopped, which may still have changed files. */
  #follow(event: RunEvent): void {
    if (event.type === "turn_completed" && event.agent === undefined) this.#current = undefined;
    if (event.type !== "tool_requested" && event.type !== "tool_completed") return;
    const key = `${event.agent} ${event.call_id}`;
    if (event.type === "tool_requested") return void this.#unanswered.set(callKey(event), key);
    this.#unanswered.delete(callKey(event));
    if (this.#unanswered.values().some((other) => other === key)) return;
    this.#queue.add(async () => {
      const endings = this.#running.get(key) ?? [];
      this.#running.delete(key);
      for (const record of endings) await record();
    });
  }
}
