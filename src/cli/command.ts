import type { Environment } from "../base/json.ts";
import type { ModelClient } from "../core/ports/model.ts";
import type { Flags } from "../views/arguments.ts";
import { logSafe } from "../views/log_safe.ts";
import type { Output } from "../views/output.ts";

export type FlagValues<F extends Flags> = {
  [Name in keyof F]?: F[Name] extends { repeatable: true } ? string[]
    : F[Name] extends { choices: readonly (infer Choice)[] } ? Choice
    : F[Name] extends { value: string } ? string
    : boolean;
};

/** A command's parsed arguments, with the process's environment and streams. */
export type Invocation<F extends Flags = Flags> = {
  flags: FlagValues<F>;
  positionals: string[];
  /** From `--plugin-dir`, which every command takes. Absolute. */
  pluginDirectories: string[];
  environment: Environment;
  processDirectory: string;
  stdout: Output;
  stderr: Output;
};

export type Command<F extends Flags = Flags> = {
  /** One line for lists of commands. */
  summary: string;
  /** Further text for the command's help page. */
  details?: string;
  /** As a usage line shows them: `FILE`, `[NAME]`, `SPEC...`. Their number is checked against this. */
  positionals?: readonly string[];
  flags: F;
  /** Gives the exit code. A thrown `AgentaoError` is printed and exits by its type; any other error exits 1. */
  run(invocation: Invocation<F>): number | Promise<number>;
};

/** A command such as `replay`, which only has subcommands. */
export type CommandGroup = { summary: string; subcommands: Readonly<Record<string, Command>> };

/** Infers the types of a command's flags. */
export function defineCommand<const F extends Flags>(command: Command<F>): Command {
  return command as unknown as Command;
}

export const JSON_FLAG = { json: { help: "Print JSON" } } as const;
export const CWD_FLAG = { cwd: { value: "DIR", help: "The working directory (default: the current one)" } } as const;
export const AUTO_FLAG = {
  auto: { help: "Run every command that no deny rule stops, confined by the kernel sandbox" },
} as const;
export const TRUST_FLAG = {
  "trust-project": { help: "Let the project's own MCP servers, hooks and plugins run" },
} as const;

/** The flags that every command takes. */
export const COMMON_FLAGS: Flags = {
  "plugin-dir": { value: "DIR", repeatable: true, help: "Load the plugin in this folder" },
  help: { short: "h", help: "Show this page" },
};

/** Makes the callback by which a command prints warnings on stderr. */
export function warningPrinter({ stderr }: Pick<Invocation, "stderr">): (message: string) => void {
  return (message) => stderr.line(logSafe(`warning: ${message}`));
}

/** For an agent that is only inspected, and so must work where no model is configured. */
export const NO_MODEL: ModelClient = {
  model: "none",
  complete: () => Promise.reject(new Error("This command asks no model")),
};
