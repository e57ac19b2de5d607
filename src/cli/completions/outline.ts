import type { Flag } from "../../views/arguments.ts";
import { type Command, type CommandGroup, COMMON_FLAGS } from "../command.ts";

/** What a flag or a positional accepts: one of some words, a path, or free text. */
export type Value = readonly string[] | "file" | "folder" | "text";

export type Option = Omit<Flag, "value"> & { long: string; value?: Value };

/** One command or group, as a shell needs to know it. */
export type Outline = {
  /** Its words from `agentao` on, joined by spaces. */
  path: string;
  options: Option[];
  subcommands: { name: string; summary: string }[];
  positional?: Value;
};

type Commands = Readonly<Record<string, Command | CommandGroup>>;

/** The command and all below it. */
export function buildOutlines(path: string, command: Command | CommandGroup, below: Commands = {}): Outline[] {
  const isGroup = "subcommands" in command;
  const subcommands = Object.entries(isGroup ? command.subcommands : below);
  const positional = isGroup ? undefined : command.positionals?.[0];
  return [
    {
      path,
      options: Object.entries({ ...!isGroup && command.flags, ...COMMON_FLAGS }).flatMap(toOptions),
      subcommands: subcommands.map(([name, { summary }]) => ({ name, summary })),
      positional: positional && valueFromPlaceholder(positional) || undefined,
    },
    ...subcommands.flatMap(([name, subcommand]) => buildOutlines(`${path} ${name}`, subcommand)),
  ];
}

export function flagSpellings({ long, short }: Option): string[] {
  return short ? [`--${long}`, `-${short}`] : [`--${long}`];
}

function toOptions([long, flag]: [string, Flag]): Option[] {
  const value = flag.choices ?? (flag.value === undefined ? undefined : valueFromPlaceholder(flag.value));
  const option = { ...flag, long, value };
  return flag.negatable
    ? [option, { ...option, long: `no-${long}`, short: undefined, help: `Undo --${long}` }]
    : [option];
}

/** Infers a value's type from its placeholder in the help page, such as FILE or DIR. */
function valueFromPlaceholder(name: string): Value {
  if (name.includes("|")) return name.split("|");
  return /FILE|SPEC|SOURCE/.test(name) ? "file" : /DIR/.test(name) ? "folder" : "text";
}
