import { invalidInput } from "../core/errors.ts";

/**
 * The record that a selector names: `latest` for the first, else a whole name, else the start of exactly one record's
 * name. A record's first name is the one that people are shown.
 */
export function select<T>(
  newestFirst: readonly T[],
  selector: string,
  namesOf: (record: T) => readonly string[],
): T | undefined {
  if (selector === "latest") return newestFirst[0];
  if (selector === "") return undefined;
  const exact = newestFirst.find((record) => namesOf(record).includes(selector));
  if (exact) return exact;
  const matches = newestFirst.filter((record) => namesOf(record).some((name) => name.startsWith(selector)));
  const names = [...new Set(matches.map((record) => namesOf(record)[0]))];
  if (names.length > 1) {
    const examples = names.slice(0, 5).join(", ") + (names.length > 5 ? ", …" : "");
    throw invalidInput(`"${selector}" is the start of ${names.length} ids (${examples}). Give more of the id`);
  }
  return matches[0];
}
