// The pattern that is suggested to an operator whose run stopped at a command.
import { escapePattern, exactPattern } from "../patterns.ts";
import type { SimpleCommand } from "./command_line.ts";
import { isLiteral, programName, type Word } from "./words.ts";

/** Programs whose first operand says what they do, so that allowing the program alone would allow too much. */
const TAKES_SUBCOMMAND =
  /^(apt(-get)?|aws|bazel|bun|bundle|bunx|cargo|composer|deno|docker|dotnet|gh|git|go|gradlew?|helm|just|kubectl|make|mix|mvnw?|npm|npx|pip3?|pnpm|poetry|rake|terraform|uv|uvx|yarn|(ba|z)?sh|node|perl|php|python[\d.]*|ruby)$/;

/** Operands that are followed by the name of what is run, as in `npm run lint` and `python -m pytest`. */
const NAMES_A_TASK = /^(run|exec|task|dlx|-m)$/;

/** What follows these is code, which is never the same twice. */
const RUNS_INLINE_CODE = /^((ba|z)?sh|node|perl|php|python[\d.]*|ruby) -[cepr]?$/;

/** With other arguments these would be on the danger list, which an allow rule opens. */
const PINNED = /^(rm|dd)$/;

/**
 * A pattern for these commands with any further arguments, since a model seldom writes the same line twice. Undefined
 * if the program of one is not known before it runs.
 */
export function reusablePattern(commands: readonly { command: SimpleCommand; text: string }[]): string | undefined {
  const patterns = commands.map(({ command, text }) => patternFor(command, text));
  return patterns.includes(undefined) ? undefined : [...new Set(patterns)].join("|");
}

function patternFor({ layers, trusted, words }: SimpleCommand, text: string): string | undefined {
  const [name, ...operands] = words;
  if (!name || !isLiteral(name)) return undefined;
  if (PINNED.test(programName(name))) return exactPattern(text);
  // A wrapper or a variable that an allow rule has to name, such as `PYTHONPATH=src`.
  const lead = layers[trusted]!.slice(0, layers[trusted]!.indexOf(name));
  const subcommand = subcommandOf(programName(name), operands);
  if (!subcommand) return exactPattern(text);
  return `^${escapePattern([...lead, name, ...subcommand].map(({ text }) => text).join(" "))}( |$)`;
}

/** The leading operands that say what the program does. Undefined if they may differ from one run to the next. */
function subcommandOf(program: string, operands: readonly Word[]): readonly Word[] | undefined {
  const [first, second] = operands;
  if (!TAKES_SUBCOMMAND.test(program) || !isPlain(first)) return [];
  if (RUNS_INLINE_CODE.test(`${program} ${first.text}`)) return [first];
  const naming = NAMES_A_TASK.test(first.text) && isPlain(second) ? [first, second] : [first];
  if (!naming.at(-1)!.text.startsWith("-")) return naming;
  // An option may take a value, as in `git -C api push`, so only all the words are sure to include the subcommand.
  return operands.every(isPlain) ? operands : undefined;
}

/** An absolute path is left out, since the workspace or the temp folder may be another next time. */
function isPlain(word: Word | undefined): word is Word {
  return word !== undefined && /^[\w.@-][\w./:@-]*$/.test(word.text);
}
