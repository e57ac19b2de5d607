import { didYouMean } from "../base/text.ts";
import { invalidInput, messageOf } from "../core/errors.ts";
import type { PromptCommand } from "../views/prompt_commands.ts";
import type { TerminalApp } from "./app.ts";
import { acp, sendToAgent } from "./commands/acp.ts";
import { agent, agents } from "./commands/agents.ts";
import { diff, undo } from "./commands/changes.ts";
import { compact, context, copy, image, markdown, status, todos } from "./commands/conversation.ts";
import { crystallize } from "./commands/crystallize.ts";
import { exportSpec } from "./commands/export_spec.ts";
import { plugins, skills, tools } from "./commands/extensions.ts";
import { goal } from "./commands/goal.ts";
import { mcp } from "./commands/mcp.ts";
import { memory } from "./commands/memory.ts";
import { model, provider, temperature, thinking } from "./commands/model.ts";
import { mode, permissions, sandbox } from "./commands/permissions.ts";
import { plan } from "./commands/plan.ts";
import { replay } from "./commands/replay.ts";
import { run } from "./commands/run.ts";
import { clear, exit, newSession, resume, sessions } from "./commands/sessions.ts";
import { firstWord, listForms, selectForm, type SlashCommand } from "./slash_command.ts";
import type { Completion, Input } from "./view.ts";

const PREFIXES = "!COMMAND runs a shell command · @ completes a path";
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
    view.print(`/help COMMAND shows the forms of a command.\n${PREFIXES}\n${KEYS}`, "note");
  },
};

/** The built-in commands. Dispatch, `/help`, completion and docs/terminal.md all follow this table. */
export const SLASH_COMMANDS: readonly SlashCommand[] = [
  ...[help, status, exit, newSession, clear, resume, sessions],
  ...[diff, undo, run],
  ...[model, provider, temperature, thinking],
  ...[mode, permissions, sandbox],
  ...[plan, goal, todos, exportSpec],
  ...[context, compact, image, copy, markdown],
  ...[skills, crystallize, memory, tools, mcp, plugins, agent, agents, acp, replay],
];

/** Adds the commands of plugins and MCP servers, once the agent has started. A built-in command wins a name clash. */
function allCommands(app: TerminalApp): SlashCommand[] {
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

function findCommand(typed: string, app: TerminalApp): SlashCommand | undefined {
  const isTyped = (name: string) => name.toLowerCase() === typed.toLowerCase();
  return allCommands(app).find(({ name, aliases = [] }) => [name, ...aliases].some(isTyped));
}

function unknownCommand(typed: string, app: TerminalApp): never {
  const hint = didYouMean(`/${typed}`, allCommands(app).map(({ name }) => `/${name}`));
  throw invalidInput(`There is no command /${typed}${hint || "."} See /help`);
}

/** A first word with a second slash is a path, so that line is a message and not a command. */
const COMMAND = /^\/[^\s/]+(\s|$)/;

/** `![` starts an image in Markdown, and `!!` or `!=` no command either. */
const SHELL_COMMAND = /^!\s*[^\s[!=]/;

/** Handles one line of input. An error is shown, and the session goes on. */
export async function handleInput({ text: input, isTyped, signal }: Input, app: TerminalApp): Promise<void> {
  app.isInputTyped = isTyped;
  try {
    if (COMMAND.test(input)) return await runCommand(input.slice(1), app, signal);
    if (SHELL_COMMAND.test(input)) {
      if (isTyped || app.view.canAsk) return await app.userCommands.run(input.slice(1).trim(), signal);
      app.view.print(
        "This line was piped or pasted, so it is sent as a message. To run a command, write /run COMMAND.",
        "warning",
      );
    }
    // A faulty acp.json was reported at the start, and must not hold up every message.
    const addressed = (await app.loadAcpAgents().catch(() => undefined))?.addressedIn(input);
    if (addressed) await sendToAgent(app, addressed.name, addressed.text, signal);
    else await app.send(input, signal);
  } catch (error) {
    if (signal.aborted) app.view.print("Stopped.", "warning");
    else app.view.print(app.agent.mask(messageOf(error)), "error");
  } finally {
    app.paths.forget();
  }
}

async function runCommand(line: string, app: TerminalApp, signal: AbortSignal): Promise<void> {
  const [name, typed] = firstWord(line);
  // Only commands of plugins and MCP servers have to wait for the agent to start.
  if (!findCommand(name, app)) await app.started(signal);
  const { action, text } = selectForm(findCommand(name, app) ?? unknownCommand(name, app), typed);
  await action.run(app, text, signal);
}

/** Completes the line's last word. An exact match comes first, so that Enter never runs another command. */
export function completeLine(line: string, app: TerminalApp): Completion[] {
  const words = line.split(/ +/);
  const typed = words.pop()!.toLowerCase();
  const isTyped = ({ value }: Completion) => Number(value.toLowerCase() === typed);
  return candidatesAfter(words, app)
    .filter(({ value }) => value.toLowerCase().startsWith(typed))
    .sort((a, b) => isTyped(b) - isTyped(a));
}

function candidatesAfter([name, word, ...more]: string[], app: TerminalApp): Completion[] {
  if (name === undefined) {
    return [
      ...allCommands(app).map(({ name, summary }) => ({ value: `/${name}`, description: summary })),
      ...(app.acpAgents?.list() ?? []).map(({ name, description }) => ({ value: `@${name}`, description })),
    ];
  }
  const command = name.startsWith("/") && more.length === 0 ? findCommand(name.slice(1), app) : undefined;
  const actions = Object.entries(command?.actions ?? {});
  const form = word === undefined ? command : actions.find(([key]) => key === word.toLowerCase())?.[1];
  return [
    ...(form?.choices?.(app) ?? []).map((value) => ({ value })),
    ...word === undefined ? actions.map(([value, { summary }]) => ({ value, description: summary })) : [],
  ];
}
