import { commonEnds } from "./change.ts";
import type { MatchKind } from "./matching.ts";
import { keepSpelling } from "./typography.ts";

/** The lines of old_text and of new_text. */
export type OldAndNewLines = [string[], string[]];

/**
 * The replacement for the text that was found. Lines that the model repeated unchanged stay as the file has them, with
 * their own endings, spaces and quotes. Gives undefined if the indentation or the spelling of the new lines is ambiguous.
 */
export async function rewrite(
  found: string,
  [oldLines, newLines]: OldAndNewLines,
  ending: string,
  kind: MatchKind,
): Promise<string | undefined> {
  const foundLines = found.split(/\r?\n/);
  const endings = found.match(/\r?\n/g) ?? [];
  const indent = kind === "lines" ? reindenter(oldLines, foundLines) : (line: string) => line;
  const { prefix, suffix } = commonEnds(oldLines, newLines);
  const unchanged = new Map(oldLines.map((line, index) => [line, index]));
  const respelled = kind === "exact" ? newLines : await respellChangedLines([oldLines, newLines], foundLines);
  if (!respelled) return undefined;

  let result = "";
  for (const [index, line] of newLines.entries()) {
    const fromEnd = newLines.length - index;
    const source = index < prefix ? index : fromEnd <= suffix ? oldLines.length - fromEnd : undefined;
    const moved = line.trim() === "" ? undefined : unchanged.get(line);
    const text = foundLines[source ?? moved ?? -1] ?? indent(respelled[index]!);
    if (text === undefined) return undefined;
    result += fromEnd === 1 ? text : text + (endings[source ?? moved ?? index] ?? ending);
  }
  // The model assumed a final newline that the file does not have.
  return foundLines.length < oldLines.length ? result.replace(/\r?\n$/, "") : result;
}

/** The new lines, of which those that are no mere repetition get the file's characters where the model misquoted them. */
async function respellChangedLines([oldLines, newLines]: OldAndNewLines, foundLines: string[]) {
  const [oldSet, newSet] = [new Set(oldLines), new Set(newLines)];
  const isRemoved = (_: string, index: number) => !newSet.has(oldLines[index]!);
  const added = newLines.filter((line) => !oldSet.has(line));
  const respelled = (await keepSpelling(oldLines.filter(isRemoved), foundLines.filter(isRemoved), added))?.values();
  return respelled && newLines.map((line) => oldSet.has(line) ? line : respelled.next().value!);
}

/** Makes a function that converts a new line from the model's indentation to the file's. */
export function reindenter(oldLines: string[], foundLines: string[]): (line: string) => string | undefined {
  const leadingSpace = (line: string) => /^[ \t]*/.exec(line)![0];
  const pairs = oldLines.flatMap((line, index) =>
    line.trim() === "" ? [] : [{ from: leadingSpace(line), to: leadingSpace(foundLines[index]!) }]
  );
  if (pairs.every(({ from, to }) => from === to)) return (line) => line;

  const outer = pairs.reduce((least, pair) => pair.from.length < least.from.length ? pair : least);
  const width = pairs.map(({ from, to }) => /^ +$/.test(from) && /^\t+$/.test(to) ? from.length / to.length : 0)
    .find((ratio) => ratio > 1 && Number.isInteger(ratio));
  const rules: ((indent: string) => string | undefined)[] = [
    (indent) => width ? indent.replaceAll(" ".repeat(width), "\t") : undefined,
    (indent) => indent.startsWith(outer.from) ? outer.to + indent.slice(outer.from.length) : undefined,
  ];
  const rule = rules.find((rule) => pairs.every(({ from, to }) => rule(from) === to));
  return (line) => {
    if (line.trim() === "") return line;
    const own = leadingSpace(line);
    const seen = new Set(pairs.filter(({ from }) => from === own).map(({ to }) => to));
    const indent = seen.size === 1 ? [...seen][0] : rule?.(own);
    return indent === undefined ? undefined : indent + line.slice(own.length);
  };
}
