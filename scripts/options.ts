import { messageOf } from "../src/core/errors.ts";
import { didYouMean } from "../src/base/text.ts";

/** Runs a script's work. An error becomes one line and exit code 1. */
export async function script(name: string, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    console.error(`${name}: ${messageOf(error)}`);
    Deno.exitCode = 1;
  }
}

/** The items that a repeatable flag names, or all of them if it was not given. */
export function chosen<T extends { name: string }>(flag: string, names: string[] | undefined, all: readonly T[]): T[] {
  const known = all.map(({ name }) => name);
  const wanted = names?.flatMap((list) => list.split(",")) ?? known;
  const unknown = wanted.find((name) => !known.includes(name));
  if (unknown === undefined) return all.filter(({ name }) => wanted.includes(name));
  throw new Error(`${flag} must be among ${known.join(", ")}, and is "${unknown}"${didYouMean(unknown, known)}`);
}

export function positiveInteger(flag: string, text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new Error(`${flag} must be a whole number above 0, and is "${text}"`);
  return Number(text);
}

/** Aborts on SIGINT or SIGTERM, so that a script can stop what it started and remove its files. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"] as const) {
    Deno.addSignalListener(name, () => controller.abort(new Error("Interrupted")));
  }
  return controller.signal;
}
