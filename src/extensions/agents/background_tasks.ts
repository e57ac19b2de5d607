import { clip, oneLine } from "../../base/text.ts";
import { abortable } from "../../base/time.ts";
import { defineTool } from "../../core/define_tool.ts";
import { AgentaoError, invalidInput } from "../../core/errors.ts";
import { escapeReminderTags } from "../../core/messages.ts";
import type { Tool } from "../../core/tool.ts";
import * as z from "../../libs/zod.ts";
import { type AgentTask, hasEnded, report } from "./task.ts";

const MAX_UNFINISHED = 32;
const MAX_NOTICE_CHARS = 4000;

type Entry = { task: AgentTask; stop: AbortController; ended: Promise<void>; reported: boolean };

/** The tasks that run beside the conversation, and which of their results the model has not seen. */
export class BackgroundTasks {
  readonly #entries = new Map<string, Entry>();

  /** `run` keeps the task's record up to date, and never rejects. */
  start(task: AgentTask, run: (signal: AbortSignal) => Promise<void>): void {
    if (this.list().filter((task) => !hasEnded(task)).length >= MAX_UNFINISHED) {
      throw new Error(`${MAX_UNFINISHED} background tasks are unfinished; wait for one or cancel one`);
    }
    const stop = new AbortController();
    this.#entries.set(task.id, { task, stop, ended: run(stop.signal), reported: false });
  }

  list(): AgentTask[] {
    return [...this.#entries.values()].map(({ task }) => ({ ...task }));
  }

  async cancel(id: string): Promise<AgentTask> {
    const { task, stop, ended } = this.#find(id);
    stop.abort(new AgentaoError({ type: "interrupted", message: "It was cancelled" }));
    await ended;
    return { ...task };
  }

  async delete(id: string): Promise<void> {
    await this.cancel(id);
    this.#entries.delete(id);
  }

  /** Ends every task and forgets them all. */
  async clear(): Promise<void> {
    await Promise.all([...this.#entries.keys()].map((id) => this.delete(id)));
  }

  async cancelAll(): Promise<void> {
    await Promise.all([...this.#entries.keys()].map((id) => this.cancel(id)));
  }

  /** Waits for these tasks to end, or rejects with the signal's reason. */
  async wait(signal: AbortSignal, ids: readonly string[] = [...this.#entries.keys()]): Promise<void> {
    await abortable(Promise.all(ids.map((id) => this.#find(id).ended)), signal);
  }

  /** The results that the model has not seen. */
  takeNotices(): string | undefined {
    const unseen = [...this.#entries.values()].filter(({ task, reported }) => !reported && hasEnded(task));
    return unseen.map((entry) => {
      entry.reported = true;
      const { task } = entry;
      const result = escapeReminderTags(clip(task.result, MAX_NOTICE_CHARS));
      const rest = task.result.length > MAX_NOTICE_CHARS ? "\ncheck_background_agent gives the whole result." : "";
      return `${heading(task)}\n${report({ ...task, result })}${rest}`;
    }).join("\n\n") || undefined;
  }

  tools(): Tool[] {
    const id = z.string().check(z.describe("The id that starting the task gave"));
    return [
      defineTool({
        name: "check_background_agent",
        mainAgentOnly: true,
        description: "Get a background task's status and result. An empty id lists all tasks.",
        parameters: z.object({
          agent_id: z._default(id, ""),
          wait: z._default(z.boolean(), false).check(z.describe("Wait until it has ended")),
        }),
        readOnly: true,
        execute: async ({ agent_id, wait }, { signal }) => {
          if (wait) await this.wait(signal, agent_id ? [agent_id] : undefined);
          if (agent_id) return this.#describe(agent_id);
          return this.list().map((task) => `${heading(task)} ${oneLine(task.task, 80)}`).join("\n") ||
            "There are no background tasks.";
        },
      }),
      defineTool({
        name: "cancel_background_agent",
        mainAgentOnly: true,
        description: "Stop a background task.",
        parameters: z.object({ agent_id: id }),
        // A task that could be started in a mode has to be stoppable in it.
        readOnly: true,
        execute: async ({ agent_id }) => {
          await this.cancel(agent_id);
          return this.#describe(agent_id);
        },
      }),
    ];
  }

  #describe(id: string): string {
    const entry = this.#find(id);
    if (!hasEnded(entry.task)) return heading(entry.task);
    entry.reported = true;
    return `${heading(entry.task)}\n${report(entry.task)}`;
  }

  #find(id: string): Entry {
    const entry = this.#entries.get(id);
    if (entry) return entry;
    const ids = [...this.#entries.keys()].join(", ") || "none";
    throw invalidInput(`No background task has the id "${id}" (there are: ${ids})`);
  }
}

function heading({ id, agent, status }: AgentTask): string {
  return `Background task ${id} (${agent}): ${status}.`;
}
