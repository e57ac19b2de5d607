import { parseArgs } from "node:util";
import { didYouMean } from "../base/text.ts";

type ParsedArguments = { flags: Record<string, string | string[] | boolean>; positionals: string[] };

/** Reads flags by their full name or an unambiguous start of it. A value may begin with a dash. */
export function parseArguments(args: readonly string[], known: Flags): ParsedArguments {
  const parsed: ParsedArguments = { flags: {}, positionals: [] };
  const { tokens } = parseArgs({ args: expandFlags(args, known), strict: false, tokens: true });
  for (const token of tokens) {
    if (token.kind === "positional") parsed.positionals.push(token.value);
    if (token.kind !== "option") continue;
    const negated = !Object.hasOwn(known, token.name);
    const name = negated ? token.name.slice("no-".length) : token.name;
    const flag = known[name]!;
    if (!flag.value) {
      if (token.value !== undefined) throw new UsageError(`--${token.name} takes no value`);
      parsed.flags[name] = !negated;
      continue;
    }
    const value = checkedValue(name, flag, token.value);
    parsed.flags[name] = flag.repeatable ? [...(parsed.flags[name] as string[] | undefined ?? []), value] : value;
  }
  return parsed;
}

/** Checks the number of positionals against names such as `FILE`, `[NAME]` and `SPEC...`. */
export function checkPositionals(given: readonly string[], expected: readonly string[] = []): void {
  const missing = expected.filter((name) => !name.startsWith("["))[given.length];
  if (missing) throw new UsageError(`${missing} is missing`);
  const extra = given[expected.length];
  if (extra !== undefined && !expected.at(-1)?.includes("...")) throw new UsageError(`unexpected argument "${extra}"`);
}

/** Rewrites each flag as `--full-name` or `--full-name=value`. */
function expandFlags(args: readonly string[], known: Flags): string[] {
  const result: string[] = [];
  for (let index = 0; index < args.length; index++) {
    const argument = args[index]!;
    if (argument === "--") return [...result, ...args.slice(index)];
    if (!/^-./.test(argument)) {
      result.push(argument);
      continue;
    }
    const [typed, inline] = argument.split(/=(.*)/s) as [string, string?];
    const name = fullName(typed, known);
    const flag = known[name];
    const next = args[index + 1];
    const takesNext = inline === undefined && flag?.value && next !== undefined && !isKnownFlag(next, known);
    const value = takesNext ? args[++index] : inline;
    result.push(value === undefined ? `--${name}` : `--${name}=${value}`);
  }
  return result;
}

function spellings(known: Flags): string[] {
  return Object.entries(known).flatMap(([name, flag]) => flag.negatable ? [name, `no-${name}`] : [name]);
}

function nameOfShort(typed: string, known: Flags): string | undefined {
  return Object.keys(known).find((name) => `-${known[name]!.short}` === typed);
}

function isKnownFlag(argument: string, known: Flags): boolean {
  return nameOfShort(argument, known) !== undefined || /^--[a-z][\w-]*(=|$)/.test(argument);
}

function fullName(typed: string, known: Flags): string {
  const names = spellings(known);
  const start = typed.replace(/^--/, "");
  const exact = nameOfShort(typed, known) ?? names.find((name) => name === start);
  const fitting = exact ? [exact] : names.filter((name) => name.startsWith(start));
  if (fitting.length === 1) return fitting[0]!;
  const flags = (list: string[]) => list.map((name) => `--${name}`);
  if (fitting.length > 1) throw new UsageError(`${typed} could be ${flags(fitting).join(" or ")}`);
  throw new UnknownFlagError(typed, flags(names));
}

function checkedValue(name: string, flag: Flag, value: string | undefined): string {
  if (value === undefined) {
    if (flag.optionalValue) return "";
    throw new UsageError(`--${name} needs a value (${flag.value})`);
  }
  if (flag.choices && !flag.choices.includes(value)) {
    throw new UsageError(`--${name} must be one of ${flag.choices.join(", ")}, not "${value}"`);
  }
  return value;
}

export type Flag = {
  help: string;
  /** The value's name in the help page. A flag without one is a switch. */
  value?: string;
  short?: string;
  repeatable?: true;
  /** The value may be left out, and is then the empty string. */
  optionalValue?: true;
  /** The switch also has a `--no-` form. The last one given wins. */
  negatable?: true;
  choices?: readonly string[];
};

export type Flags = Readonly<Record<string, Flag>>;

/** A mistake on the command line: exit 2, with a pointer to the help page. */
export class UsageError extends Error {
  override readonly name = "UsageError";
}

export class UnknownFlagError extends UsageError {
  constructor(readonly flag: string, known: readonly string[]) {
    super(`unknown flag ${flag}${didYouMean(flag, known)}`);
  }
}
