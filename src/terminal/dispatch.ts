import { messageOf } from "../core/errors.ts";
import type { TerminalApp } from "./app.ts";
import { allCommands, findCommand, unknownCommand } from "./command_table.ts";
import { sendToAgent } from "./commands/acp.ts";
import { firstWord, selectForm } from "./slash_command.ts";
import type { Completion } from "./view.ts";

/** A message may well start with a path, which has a second slash. */
const COMMAND = /^\/[^\s/]+(\s|$)/;

/** Does what the person typed. Whatever goes wrong is shown, and the session goes on. */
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
  // Only a name that may be a plugin's or a server's has to wait for them.
  if (!findCommand(name, app)) await app.started(signal);
  const { action, text } = selectForm(findCommand(name, app) ?? unknownCommand(name, app), typed);
  await action.run(app, text, signal);
}

/** What the line's last word could become. The word itself comes first, so that Enter never runs something else. */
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
