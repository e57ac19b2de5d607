import type { Command, CommandGroup } from "./command.ts";

/** Each command is loaded only when it is used. */
export const COMMANDS: Readonly<Record<string, () => Promise<{ default: Command | CommandGroup }>>> = {
  run: () => import("./commands/run.ts"),
  batch: () => import("./commands/batch.ts"),
  review: () => import("./commands/review.ts"),
  publish: () => import("./commands/publish.ts"),
  event: () => import("./commands/event.ts"),
  init: () => import("./commands/init.ts"),
  doctor: () => import("./commands/doctor.ts"),
  config: () => import("./commands/config.ts"),
  trust: () => import("./commands/trust.ts"),
  policy: () => import("./commands/policy.ts"),
  sessions: () => import("./commands/sessions.ts"),
  replay: () => import("./commands/replay.ts"),
  skill: () => import("./commands/skill.ts"),
  plugin: () => import("./commands/plugin.ts"),
  schema: () => import("./commands/schema.ts"),
  completions: () => import("./commands/completions.ts"),
};

/** Loads every command, for the help page and the completion scripts. */
export async function loadCommands(): Promise<Record<string, Command | CommandGroup>> {
  const loading = Object.entries(COMMANDS).map(async ([name, load]) => [name, (await load()).default] as const);
  return Object.fromEntries(await Promise.all(loading));
}
