import { parseDurationMs } from "../../config/duration.ts";
import { invalidInput } from "../../core/errors.ts";
import { formatDuration } from "../../views/format.ts";
import type { TerminalApp } from "../app.ts";
import { type Goal, GOAL_FILE, type GoalLimits, isOutOfBudget } from "../goal.ts";
import { parseCount, type SlashCommand } from "../slash_command.ts";
import { confirm } from "../view.ts";

const DEFAULT_MAX_TURNS = 25;
const DEFAULT_TIME_BUDGET = "120m";

const NO_LIMITS: GoalLimits = { max_turns: null, time_budget_seconds: null };

const NEXT_STEPS: Partial<Record<Goal["status"], string>> = {
  paused: "/goal resume goes on.",
  blocked: "Give what it needs, then /goal resume.",
  limit_reached: "/goal budget raises the limit and goes on.",
};

export const goal: SlashCommand = {
  name: "goal",
  takes: "[OBJECTIVE] [--for 1h30m] [--turns N] [--unbounded]",
  summary: "Work turn after turn until an objective is met",
  async run(app, typed, signal) {
    if (!typed) return show(app, savedGoal(app));
    requireGoals(app);
    const { rest: objective, limits } = takeLimits(typed);
    if (!objective) throw invalidInput("Say what the goal is, as in /goal make the tests pass --turns 10");
    const earlier = app.goal.read();
    const isUnfinished = earlier && earlier.status !== "complete";
    if (isUnfinished && !await confirm(app.view, `Replace the goal "${earlier.objective}"?`, signal)) return;
    const now = new Date().toISOString();
    await pursue(app, {
      objective,
      goal_id: crypto.randomUUID().replaceAll("-", ""),
      status: "active",
      ...defaultLimits(app),
      ...limits,
      time_used_seconds: 0,
      turns_used: 0,
      created_at: now,
      updated_at: now,
    }, signal);
  },
  actions: {
    show: { summary: "Show the goal and what it has used", run: (app) => show(app, savedGoal(app)) },
    budget: {
      takes: "[--for 1h30m] [--turns N] [--clear]",
      summary: "Change the limits; a goal that had reached them goes on",
      async run(app, typed, signal) {
        const { rest, limits } = takeLimits(typed.replace("--clear", "--unbounded"));
        if (rest) throw invalidInput(`"${rest}" is not a limit. Give --for, --turns or --clear`);
        const goal = { ...savedGoal(app), ...limits };
        if (goal.status === "limit_reached" && !isOutOfBudget(goal)) await pursue(app, goal, signal);
        else await change(app, goal);
      },
    },
    pause: {
      summary: "Set the goal aside; while it runs, Ctrl-C does that",
      run: (app) => change(app, { ...unfinishedGoal(app), status: "paused" }),
    },
    resume: {
      summary: "Go on with a paused or blocked goal",
      async run(app, _text, signal) {
        const goal = unfinishedGoal(app);
        if (isOutOfBudget(goal)) throw invalidInput(`The budget is used up. ${NEXT_STEPS.limit_reached}`);
        await pursue(app, goal, signal);
      },
    },
    edit: {
      takes: "TEXT",
      summary: "Reword the objective",
      run: (app, objective) => change(app, { ...savedGoal(app), objective }),
    },
    clear: {
      summary: "Forget the goal",
      async run({ files, view }) {
        await files.remove(GOAL_FILE);
        view.print("There is no goal now.", "note");
      },
    },
  },
};

function requireGoals({ agent, plan }: TerminalApp): void {
  if (agent.settings.goal?.enabled === false) {
    throw invalidInput("Goals are turned off by goal.enabled in settings.json");
  }
  if (plan.isOn) throw invalidInput("A goal cannot run in plan mode. Leave it with /plan implement");
}

async function pursue(app: TerminalApp, goal: Goal, signal: AbortSignal): Promise<void> {
  requireGoals(app);
  // A saved goal may have come with the checkout, so the user gets to see it.
  app.view.print(`Working on the goal: ${goal.objective}`, "note");
  show(app, await app.goal.pursue(goal, signal));
}

async function change(app: TerminalApp, goal: Goal): Promise<void> {
  await app.goal.save(goal);
  show(app, goal);
}

function savedGoal(app: TerminalApp): Goal {
  const goal = app.goal.read();
  if (!goal) throw invalidInput("There is no goal. Set one with /goal OBJECTIVE");
  return goal;
}

function unfinishedGoal(app: TerminalApp): Goal {
  const goal = savedGoal(app);
  if (goal.status === "complete") throw invalidInput("The goal is complete. Set another with /goal OBJECTIVE");
  return goal;
}

function show({ view }: TerminalApp, goal: Goal): void {
  const time = (seconds: number) => formatDuration(seconds * 1000).replace(/ 0 s$/, "");
  view.printTable([
    ["Goal", goal.objective],
    ["Status", [goal.status, NEXT_STEPS[goal.status]].filter(Boolean).join(". ")],
    ["Turns", `${goal.turns_used}${goal.max_turns ? ` of ${goal.max_turns}` : ""}`],
    ["Time", time(goal.time_used_seconds) + (goal.time_budget_seconds ? ` of ${time(goal.time_budget_seconds)}` : "")],
  ]);
}

function defaultLimits({ agent }: TerminalApp): GoalLimits {
  const settings = agent.settings.goal ?? {};
  const { default_max_turns = DEFAULT_MAX_TURNS, default_time_budget = DEFAULT_TIME_BUDGET } = settings;
  return { max_turns: default_max_turns || null, time_budget_seconds: parseSeconds(default_time_budget) };
}

/** Takes our three flags out of the text. Any other word with dashes is part of the objective. */
function takeLimits(text: string): { rest: string; limits: GoalLimits } {
  const limits: GoalLimits = {};
  const flags = /(?:^|\s)--(?:(unbounded)|(for|turns)(?:[ =]+(\S+))?)(?=\s|$)/g;
  const rest = text.replace(flags, (_flag, unbounded?: string, name?: string, value = "") => {
    if (unbounded) Object.assign(limits, NO_LIMITS);
    else if (name === "for") limits.time_budget_seconds = parseSeconds(value);
    else limits.max_turns = parseCount(value);
    return "";
  });
  return { rest: rest.trim(), limits };
}

function parseSeconds(duration: string | number): number {
  const milliseconds = parseDurationMs(duration);
  if (milliseconds === undefined) throw invalidInput(`--for takes a time such as 90s, 10m or 1h30m, not "${duration}"`);
  return Math.ceil(milliseconds / 1000);
}
