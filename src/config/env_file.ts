import { join } from "node:path";
import type { Environment } from "../base/json.ts";
import { invalidInput } from "../core/errors.ts";
import { readText } from "../os/files.ts";

const MAX_FILE_BYTES = 256 * 1024;
const MAX_EXPANDED_CHARACTERS = 4 * MAX_FILE_BYTES;
const MAX_REFERENCE_DEPTH = 16;

export type EnvFile = { path: string; variables: Environment };

/** A variable's value without outer whitespace. A blank one counts as absent. */
export function variable(environment: Environment, name: string): string | undefined {
  return (Object.hasOwn(environment, name) && environment[name]?.trim()) || undefined;
}

/** Reads a `.env` file. `${NAME}` and `${NAME:-default}` stand for the file's own variables, else those of `outer`. */
export async function readEnvFile(
  path: string,
  outer: Environment,
  warn?: (message: string) => void,
): Promise<EnvFile | undefined> {
  const text = readText(path, MAX_FILE_BYTES);
  if (text === undefined) return undefined;
  const { parseDotenv } = await import("../libs/dotenv.ts");
  const written = parseDotenv(text);
  const [malformed, ...others] = findMalformedLines(text);
  // The line is not quoted, since it may hold a key.
  if (malformed) {
    const more = others.length > 0 ? `, like ${others.length} more` : "";
    warn?.(`${path}:${malformed}: expected NAME=value; the line is ignored${more}`);
  }

  const expanded = new Map<string, string>();
  let characters = 0;
  function expand(name: string, referrers: readonly string[]): string {
    if (referrers.length > MAX_REFERENCE_DEPTH) {
      throw invalidInput(`${path}: ${name}: references are nested more than ${MAX_REFERENCE_DEPTH} deep`);
    }
    const chain = [...referrers, name];
    const value = expanded.get(name) ??
      written[name]!.replace(/\$\{(\w+)(?::-([^${}]*))?\}/g, (_whole, other: string, fallback = "") => {
        const isOwn = Object.hasOwn(written, other) && !chain.includes(other);
        const replacement = (isOwn && expand(other, chain)) || variable(outer, other) || fallback;
        if ((characters += replacement.length) <= MAX_EXPANDED_CHARACTERS) return replacement;
        throw invalidInput(`${path}: its references expand to more than ${MAX_EXPANDED_CHARACTERS} characters`);
      });
    expanded.set(name, value);
    return value;
  }
  return { path, variables: Object.fromEntries(Object.keys(written).map((name) => [name, expand(name, [])])) };
}

/** The variables of the user's own `.env`, if there is one. */
export async function readUserEnvFile(
  agentaoHome: string | undefined,
  outer: Environment,
  warn: (message: string) => void,
): Promise<Environment> {
  const file = agentaoHome ? await readEnvFile(join(agentaoHome, ".env"), outer, warn) : undefined;
  return file?.variables ?? {};
}

/** The numbers of the lines that the parser silently skips: neither comments, assignments nor in a quoted value. */
function findMalformedLines(text: string): number[] {
  const statement = /^[ \t]*(?:#|(?:export +)?[\w.-]+[ \t]*=[ \t]*(?:"[^"]*"|'[^']*'|`[^`]*`)?)[^\r\n]*/gm;
  const rest = text.replace(statement, (found) => found.replace(/[^\r\n]+/g, " "));
  return rest.split(/\r\n?|\n/).flatMap((line, index) => line.trim() ? [index + 1] : []);
}

/** The variables of `first`, with those that are unset or blank there filled from `second`. */
export function withFallbacks(first: Environment, second: Environment): Environment {
  return { ...first, ...Object.fromEntries(Object.entries(second).filter(([name]) => !variable(first, name))) };
}

/** The text of a `.env` file with these variables set, or unset where blank. Its other lines stay. */
export function withAssignments(text: string, assignments: Environment): string {
  const isReplaced = (line: string) => Object.hasOwn(assignments, /^\s*(?:export\s+)?(\w+)\s*=/.exec(line)?.[1] ?? "");
  const kept = text.split(/\r\n?|\n/).filter((line) => !isReplaced(line)).join("\n").trimEnd();
  const added = Object.entries(assignments).filter(([, value]) => value !== "").map(([name, value]) => {
    const quote = /^[\w./:@+=,-]*$/.test(value) ? "" : ["'", "`"].find((mark) => !value.includes(mark));
    if (quote === undefined || /\$\{|\\$/.test(value)) {
      throw invalidInput(`The value of ${name} cannot be written in a .env file; set it in the environment`);
    }
    return `${name}=${quote}${value}${quote}\n`;
  });
  return (kept && `${kept}\n`) + added.join("");
}
