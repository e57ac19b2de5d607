import { invalidInput } from "../core/errors.ts";

/**
 * The record that a selector names: `latest` for the newest, else a whole name, else a prefix that matches exactly one
 * record. A record may have several names, and messages show the first.
 */
export function select<T>(
  newestFirst: readonly T[],
  selector: string,
  listNames: (record: T) => readonly string[],
): T | undefined {
  if (selector === "latest") return newestFirst[0];
  if (selector === "") return undefined;
  const exact = newestFirst.find((record) => listNames(record).includes(selector));
  if (exact) return exact;
  const matches = newestFirst.filter((record) => listNames(record).some((name) => name.startsWith(selector)));
  const names = [...new Set(matches.map((record) => listNames(record)[0]))];
  if (names.length > 1) {
    const examples = names.slice(0, 5).join(", ") + (names.length > 5 ? ", …" : "");
    throw invalidInput(`"${selector}" is the start of ${names.length} ids (${examples}). Give more of the id`);
  }
  return matches[0];
}
