import { didYouMean } from "../base/text.ts";
import { invalidInput } from "../core/errors.ts";
import type { PromptCommand } from "../views/prompt_commands.ts";
import type { TerminalApp } from "./app.ts";
import { acp } from "./commands/acp.ts";
import { agent, agents } from "./commands/agents.ts";
import { compact, context, copy, image, markdown, status, todos } from "./commands/conversation.ts";
import { crystallize } from "./commands/crystallize.ts";
import { exportSpec } from "./commands/export_spec.ts";
import { plugins, skills, tools } from "./commands/extensions.ts";
import { goal } from "./commands/goal.ts";
import { mcp } from "./commands/mcp.ts";
import { memory } from "./commands/memory.ts";
import { model, provider, temperature, thinking } from "./commands/model.ts";
import { mode, permissions } from "./commands/permissions.ts";
import { plan } from "./commands/plan.ts";
import { replay } from "./commands/replay.ts";
import { sandbox } from "./commands/sandbox.ts";
import { clear, exit, newSession, resume, sessions } from "./commands/sessions.ts";
import { listForms, type SlashCommand } from "./slash_command.ts";

const KEYS = "Enter sends · Alt-Enter or Ctrl-J adds a line · Tab completes · Ctrl-C stops the turn · Ctrl-D leaves";

const help: SlashCommand = {
  name: "help",
  takes: "[COMMAND]",
  summary: "List the commands, or the forms of one",
  choices: (app) => allCommands(app).map(({ name }) => name),
  run(app, typed) {
    const { view } = app;
    const name = typed.replace(/^\//, "");
    if (name) return view.printTable(listForms(findCommand(name, app) ?? unknownCommand(name, app)));
    view.printTable(allCommands(app).map(({ name, summary, actions }) => [`/${name}${actions ? " …" : ""}`, summary]));
    view.print(`/help COMMAND shows the forms of a command.\n${KEYS}`, "note");
  },
};

/** The built-in commands. Dispatch, `/help`, completion and docs/terminal.md all follow this table. */
export const SLASH_COMMANDS: readonly SlashCommand[] = [
  ...[help, status, exit, newSession, clear, resume, sessions],
  ...[model, provider, temperature, thinking],
  ...[mode, permissions, sandbox],
  ...[plan, goal, todos, exportSpec],
  ...[context, compact, image, copy, markdown],
  ...[skills, crystallize, memory, tools, mcp, plugins, agent, agents, acp, replay],
];

/** Adds the commands of plugins and MCP servers, once the agent has started. A built-in command wins a name clash. */
export function allCommands(app: TerminalApp): SlashCommand[] {
  return [...SLASH_COMMANDS, ...app.promptCommands.map(fromPromptCommand)];
}

function fromPromptCommand({ name, description, hint = "ARGUMENTS", expand }: PromptCommand): SlashCommand {
  return {
    name,
    takes: hint.startsWith("[") ? hint : `[${hint}]`,
    summary: description,
    run: async (app, typed, signal) => await app.send(await expand(typed, signal), signal),
  };
}

export function findCommand(typed: string, app: TerminalApp): SlashCommand | undefined {
  const isTyped = (name: string) => name.toLowerCase() === typed.toLowerCase();
  return allCommands(app).find(({ name, aliases = [] }) => [name, ...aliases].some(isTyped));
}

export function unknownCommand(typed: string, app: TerminalApp): never {
  const hint = didYouMean(`/${typed}`, allCommands(app).map(({ name }) => `/${name}`));
  throw invalidInput(`There is no command /${typed}${hint || "."} See /help`);
}
