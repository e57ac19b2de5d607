import { messageOf } from "../core/errors.ts";
import type { TerminalApp } from "./app.ts";
import { allCommands, findCommand, unknownCommand } from "./command_table.ts";
import { sendToAgent } from "./commands/acp.ts";
import { firstWord, selectForm } from "./slash_command.ts";
import type { Completion } from "./view.ts";

/** A first word with a second slash is a path, so that line is a message and not a command. */
const COMMAND = /^\/[^\s/]+(\s|$)/;

/** Handles one line of input. An error is shown, and the session goes on. */
export async function handleInput(input: string, app: TerminalApp, signal: AbortSignal): Promise<void> {
  try {
    if (COMMAND.test(input)) return await runCommand(input.slice(1), app, signal);
    // A faulty acp.json was reported at the start, and must not hold up every message.
    const addressed = (await app.loadAcpAgents().catch(() => undefined))?.addressedIn(input);
    if (addressed) await sendToAgent(app, addressed.name, addressed.text, signal);
    else await app.send(input, signal);
  } catch (error) {
    if (signal.aborted) app.view.print("Stopped.", "warning");
    else app.view.print(app.agent.mask(messageOf(error)), "error");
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
