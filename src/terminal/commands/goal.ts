import { durationMs } from "../../config/duration.ts";
import { invalidInput } from "../../core/errors.ts";
import { formatDuration } from "../../views/wording.ts";
import { type Goal, type GoalLimits, isOutOfBudget } from "../goal.ts";
import { countOf, type SlashCommand } from "../slash_command.ts";
import { confirm } from "../view.ts";
import type { Workbench } from "../workbench.ts";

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
  async run(bench, typed, signal) {
    if (!typed) return show(bench, savedGoal(bench));
    requireGoals(bench);
    const { rest: objective, limits } = takeLimits(typed);
    if (!objective) throw invalidInput("Say what the goal is, as in /goal make the tests pass --turns 10");
    const earlier = bench.goal.read();
    const isUnfinished = earlier && earlier.status !== "complete";
    if (isUnfinished && !await confirm(bench.view, `Replace the goal "${earlier.objective}"?`, signal)) return;
    const now = new Date().toISOString();
    await pursue(bench, {
      objective,
      goal_id: crypto.randomUUID().replaceAll("-", ""),
      status: "active",
      ...defaultLimits(bench),
      ...limits,
      time_used_seconds: 0,
      turns_used: 0,
      created_at: now,
      updated_at: now,
    }, signal);
  },
  actions: {
    show: { summary: "Show the goal and what it has used", run: (bench) => show(bench, savedGoal(bench)) },
    budget: {
      takes: "[--for 1h30m] [--turns N] [--clear]",
      summary: "Change the limits; a goal that had reached them goes on",
      async run(bench, typed, signal) {
        const { rest, limits } = takeLimits(typed.replace("--clear", "--unbounded"));
        if (rest) throw invalidInput(`"${rest}" is not a limit. Give --for, --turns or --clear`);
        const goal = { ...savedGoal(bench), ...limits };
        if (goal.status === "limit_reached" && !isOutOfBudget(goal)) await pursue(bench, goal, signal);
        else await change(bench, goal);
      },
    },
    pause: {
      summary: "Set the goal aside; while it runs, Ctrl-C does that",
      run: (bench) => change(bench, { ...unfinishedGoal(bench), status: "paused" }),
    },
    resume: {
      summary: "Go on with a paused or blocked goal",
      async run(bench, _text, signal) {
        const goal = unfinishedGoal(bench);
        if (isOutOfBudget(goal)) throw invalidInput(`The budget is used up. ${NEXT_STEPS.limit_reached}`);
        await pursue(bench, goal, signal);
      },
    },
    edit: {
      takes: "TEXT",
      summary: "Reword the objective",
      run: (bench, objective) => change(bench, { ...savedGoal(bench), objective }),
    },
    clear: {
      summary: "Forget the goal",
      async run({ goal, view }) {
        await goal.clear();
        view.print("There is no goal now.", "note");
      },
    },
  },
};

function requireGoals({ agent, plan }: Workbench): void {
  if (agent.settings.goal?.enabled === false) {
    throw invalidInput("Goals are turned off by goal.enabled in settings.json");
  }
  if (plan.isOn) throw invalidInput("A goal cannot run in plan mode. Leave it with /plan implement");
}

async function pursue(bench: Workbench, goal: Goal, signal: AbortSignal): Promise<void> {
  requireGoals(bench);
  // A saved goal may have come with the checkout, so the person gets to see it.
  bench.view.print(`Working on the goal: ${goal.objective}`, "note");
  show(bench, await bench.goal.pursue(goal, signal));
}

async function change(bench: Workbench, goal: Goal): Promise<void> {
  await bench.goal.save(goal);
  show(bench, goal);
}

function savedGoal(bench: Workbench): Goal {
  const goal = bench.goal.read();
  if (!goal) throw invalidInput("There is no goal. Set one with /goal OBJECTIVE");
  return goal;
}

function unfinishedGoal(bench: Workbench): Goal {
  const goal = savedGoal(bench);
  if (goal.status === "complete") throw invalidInput("The goal is complete. Set another with /goal OBJECTIVE");
  return goal;
}

function show({ view }: Workbench, goal: Goal): void {
  const time = (seconds: number) => formatDuration(seconds * 1000).replace(/ 0 s$/, "");
  view.printTable([
    ["Goal", goal.objective],
    ["Status", [goal.status, NEXT_STEPS[goal.status]].filter(Boolean).join(". ")],
    ["Turns", `${goal.turns_used}${goal.max_turns ? ` of ${goal.max_turns}` : ""}`],
    ["Time", time(goal.time_used_seconds) + (goal.time_budget_seconds ? ` of ${time(goal.time_budget_seconds)}` : "")],
  ]);
}

function defaultLimits({ agent }: Workbench): GoalLimits {
  const { default_max_turns = DEFAULT_MAX_TURNS, default_time_budget = DEFAULT_TIME_BUDGET } = agent.settings.goal ??
    {};
  return { max_turns: default_max_turns || null, time_budget_seconds: secondsOf(default_time_budget) };
}

/** Takes our three flags out of the text. Any other word with dashes is part of the objective. */
function takeLimits(text: string): { rest: string; limits: GoalLimits } {
  const limits: GoalLimits = {};
  const flags = /(?:^|\s)--(?:(unbounded)|(for|turns)(?:[ =]+(\S+))?)(?=\s|$)/g;
  const rest = text.replace(flags, (_flag, unbounded?: string, name?: string, value = "") => {
    if (unbounded) Object.assign(limits, NO_LIMITS);
    else if (name === "for") limits.time_budget_seconds = secondsOf(value);
    else limits.max_turns = countOf(value);
    return "";
  });
  return { rest: rest.trim(), limits };
}

function secondsOf(duration: string | number): number {
  const milliseconds = durationMs(duration);
  if (milliseconds === undefined) throw invalidInput(`--for takes a time such as 90s, 10m or 1h30m, not "${duration}"`);
  return Math.ceil(milliseconds / 1000);
}
