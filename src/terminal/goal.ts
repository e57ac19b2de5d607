import { readJsonFile } from "../config/documents/documents.ts";
import { defineTool } from "../core/define_tool.ts";
import type { Extension } from "../core/extension.ts";
import { reminder } from "../core/messages.ts";
import type { Tool } from "../core/tool.ts";
import * as z from "../libs/zod.ts";
import type { TerminalApp } from "./app.ts";

export const GOAL_FILE = "goal.json";

function goalSchema() {
  const amount = z.number().check(z.nonnegative());
  return z.object({
    objective: z.string(),
    goal_id: z.string(),
    status: z.enum(["active", "paused", "complete", "blocked", "limit_reached"]),
    time_budget_seconds: z.nullish(amount),
    max_turns: z.nullish(amount),
    time_used_seconds: amount,
    turns_used: amount,
    created_at: z.string(),
    updated_at: z.string(),
  });
}

export type Goal = z.infer<ReturnType<typeof goalSchema>>;

export type GoalLimits = Pick<Goal, "time_budget_seconds" | "max_turns">;

const HOW_TO_END = "Call update_goal with complete once you have checked that all of it is done, or with blocked if " +
  "you cannot go on without the user. Until then you will be asked to continue.";

const WRAP_UP = "The goal's budget is used up. Start nothing new. Say what is done, what is left and how to go on.";

export function isOutOfBudget(goal: Goal): boolean {
  return goal.turns_used >= (goal.max_turns || Infinity) ||
    goal.time_used_seconds >= (goal.time_budget_seconds || Infinity);
}

/** Repeats whole turns until the model says that the goal is met or blocked, or its budget runs out. */
export class GoalLoop implements Extension {
  readonly #app: TerminalApp;
  #tools: readonly Tool[] | undefined;
  /** The goal that is being worked on at this moment. */
  #running: Goal | undefined;

  constructor(app: TerminalApp) {
    this.#app = app;
  }

  get progress(): string | undefined {
    const goal = this.#running;
    if (goal?.status !== "active") return undefined;
    return `goal, turn ${goal.turns_used + 1}${goal.max_turns ? ` of ${goal.max_turns}` : ""}`;
  }

  tools(): readonly Tool[] {
    if (!this.#running) return [];
    return this.#tools ??= [defineTool({
      name: "update_goal",
      mainAgentOnly: true,
      description: "End the work on the goal: it is complete, or you are blocked.",
      parameters: z.object({ status: z.enum(["complete", "blocked"]) }),
      // It touches nothing of the user's, and a goal must be able to end in any mode.
      readOnly: true,
      execute: ({ status }) => {
        if (this.#running) this.#running.status = status;
        return `The goal is marked ${status}. Now tell the user briefly how it stands.`;
      },
    })];
  }

  pinnedText(): string | undefined {
    return this.#running && `The goal: ${this.#running.objective}\n${HOW_TO_END}`;
  }

  read(): Goal | undefined {
    return readJsonFile(this.#app.files.path(GOAL_FILE), goalSchema());
  }

  save(goal: Goal): Promise<void> {
    return this.#app.files.writeJson(GOAL_FILE, { ...goal, updated_at: new Date().toISOString() });
  }

  /** Works on the goal until it is no longer active, and gives it as it then stands. */
  async pursue(given: Goal, signal: AbortSignal): Promise<Goal> {
    const goal: Goal = this.#running = { ...given, status: "active" };
    try {
      let message = `${reminder(`This is your goal. ${HOW_TO_END}`)}\n${goal.objective}`;
      while (goal.status === "active") {
        await this.save(goal);
        if (isOutOfBudget(goal)) {
          goal.status = "limit_reached";
          await this.#app.takeTurn(reminder(WRAP_UP), signal);
          break;
        }
        const startedAt = performance.now();
        const { error } = await this.#app.takeTurn(message, signal);
        goal.turns_used++;
        goal.time_used_seconds += Math.round(performance.now() - startedAt) / 1000;
        // Reaching the iteration limit is the only failure that another turn can fix.
        if (error && error.type !== "max_iterations") break;
        message = reminder(`Continue with the goal: ${goal.objective}\n${HOW_TO_END}`);
      }
    } finally {
      this.#running = undefined;
      if (goal.status === "active") goal.status = "paused";
      await this.save(goal);
    }
    return goal;
  }
}
