import { absolutePath } from "../base/paths.ts";
import { didYouMean } from "../base/text.ts";
import type { Awaitable } from "../base/time.ts";
import { invalidInput } from "../core/errors.ts";
import type { TerminalApp } from "./app.ts";

/** One form of a slash command. */
export type Action = {
  /** Its arguments as a usage line shows them. Those in brackets may be left out. */
  takes?: string;
  summary: string;
  /** The values that its first argument can have. */
  choices?(app: TerminalApp): readonly string[];
  /** What it throws is shown to the user, and the session goes on. */
  run(app: TerminalApp, text: string, signal: AbortSignal): Awaitable<unknown>;
};

/** A command runs as an action itself. `actions` are its subcommands, by the word that selects each. */
export type SlashCommand = Action & {
  name: string;
  aliases?: readonly string[];
  actions?: Readonly<Record<string, Action>>;
};

/** Lists the usage and summary of a command and of each of its subcommands. */
export function listForms(command: SlashCommand): string[][] {
  const { name, aliases = [], actions = {} } = command;
  const also = aliases.map((alias) => ` (also /${alias})`).join("");
  return [
    [formatUsage(name, command), command.summary + also],
    ...Object.entries(actions).map(([word, action]) => [formatUsage(`${name} ${word}`, action), action.summary]),
  ];
}

/** Selects the command or the subcommand that the typed text means, and checks its arguments. */
export function selectForm(command: SlashCommand, typed: string): { action: Action; text: string } {
  const { name, actions = {} } = command;
  const [word, rest] = firstWord(typed);
  const key = word.toLowerCase();
  const named = Object.hasOwn(actions, key) ? actions[key] : undefined;
  // In "/goal clear the cache", "clear" is the start of the objective.
  if (named && (named.takes || !rest || !command.takes)) return checkArguments(`${name} ${key}`, named, rest);
  if (typed && !command.takes && command.actions) {
    throw invalidInput(`/${name} has no "${word}"${didYouMean(word, Object.keys(actions)) || "."} See /help ${name}`);
  }
  return checkArguments(name, command, typed);
}

export function firstWord(text: string): [word: string, rest: string] {
  const [word = ""] = text.split(/\s/, 1);
  return [word, text.slice(word.length).trim()];
}

/** Resolves a typed path. It may be quoted or escaped, as it is when a file is dropped onto a terminal. */
export function parsePath(typed: string, { agent }: TerminalApp): string {
  return absolutePath(typed.replace(/^(["'])(.*)\1$/, "$2").replaceAll("\\ ", " "), agent.surroundings);
}

export function parseCount(typed: string): number {
  if (/^[1-9]\d*$/.test(typed)) return Number(typed);
  throw invalidInput(`Expected a whole number from 1 up, not "${typed}"`);
}

/** The one of `choices` that was typed, in any letter case. */
export function parseChoice<T extends string>(typed: string, choices: readonly T[]): T {
  const choice = choices.find((choice) => choice.toLowerCase() === typed.toLowerCase());
  if (choice !== undefined) return choice;
  throw invalidInput(`"${typed}" is not one of ${choices.join(", ")}${didYouMean(typed, choices)}`);
}

/** A table with its heading, or a note that there is nothing to list. */
export function printList({ view }: TerminalApp, heading: string[], rows: string[][], whenEmpty: string): void {
  if (rows.length === 0) view.print(whenEmpty, "note");
  else view.printTable([heading, ...rows]);
}

function checkArguments(name: string, action: Action, text: string): { action: Action; text: string } {
  const { takes } = action;
  const fits = takes ? text !== "" || takes.startsWith("[") : text === "";
  if (!fits) throw invalidInput(`Usage: ${formatUsage(name, action)}`);
  return { action, text };
}

function formatUsage(name: string, { takes }: Action): string {
  return takes ? `/${name} ${takes}` : `/${name}`;
}
