import type { Flag } from "../views/arguments.ts";
import { type Command, type CommandGroup, COMMON_FLAGS } from "./command.ts";
import { loadCommands } from "./commands.ts";

/** The help page of the command that `path` names. */
export async function helpPage(path: readonly string[], command: Command | CommandGroup): Promise<string> {
  const name = path.join(" ");
  const isGroup = "subcommands" in command;
  const below = isGroup ? command.subcommands : path.length === 1 ? await loadCommands() : undefined;
  const usages = [
    ...isGroup ? [] : [[name, "[flags]", ...command.positionals ?? []].join(" ")],
    ...below ? [`${name} COMMAND [flags]`] : [],
  ];
  const flags = isGroup ? [] : Object.entries({ ...command.flags, ...COMMON_FLAGS });
  const sections = [
    command.summary,
    `Usage: ${usages.join("\n       ")}`,
    !isGroup && command.details,
    below && table("Commands", Object.entries(below).map(([name, { summary }]) => [name, summary])),
    flags.length > 0 && table("Flags", flags.map(([name, flag]) => [spelling(name, flag), describeFlag(flag)])),
    below && `Each command has its own page: ${name} COMMAND --help`,
  ];
  return `${sections.filter(Boolean).join("\n\n")}\n`;
}

function spelling(name: string, { short, value, optionalValue, negatable }: Flag): string {
  const long = negatable ? `--[no-]${name}` : `--${name}`;
  return [short && `-${short},`, long, value && (optionalValue ? `[${value}]` : value)].filter(Boolean).join(" ");
}

function describeFlag({ help, choices, repeatable }: Flag): string {
  return help + (choices ? `: ${choices.join(", ")}` : "") + (repeatable ? " (repeatable)" : "");
}

function table(title: string, rows: readonly [string, string][]): string {
  const width = Math.max(...rows.map(([left]) => left.length));
  return [`${title}:`, ...rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`)].join("\n");
}
