import { commonEnds } from "./change.ts";
import type { MatchKind } from "./matching.ts";

/** The lines of old_text and of new_text. */
export type OldAndNewLines = [string[], string[]];

/**
 * The replacement for the text that was found. Lines that the model repeated unchanged stay as the file has them, with
 * their own endings, spaces and quotes. Gives undefined if the indentation of the new lines is ambiguous.
 */
export function rewrite(
  found: string,
  [oldLines, newLines]: OldAndNewLines,
  ending: string,
  kind: MatchKind,
): string | undefined {
  const foundLines = found.split(/\r?\n/);
  const endings = found.match(/\r?\n/g) ?? [];
  const indent = kind === "lines" ? reindenter(oldLines, foundLines) : (line: string) => line;
  const { prefix, suffix } = commonEnds(oldLines, newLines);
  const unchanged = new Map(oldLines.map((line, index) => [line, index]));

  let result = "";
  for (const [index, line] of newLines.entries()) {
    const fromEnd = newLines.length - index;
    const source = index < prefix ? index : fromEnd <= suffix ? oldLines.length - fromEnd : undefined;
    const moved = line.trim() === "" ? undefined : unchanged.get(line);
    const text = foundLines[source ?? moved ?? -1] ?? indent(line);
    if (text === undefined) return undefined;
    result += fromEnd === 1 ? text : text + (endings[source ?? moved ?? index] ?? ending);
  }
  // The model assumed a final newline that the file does not have.
  return foundLines.length < oldLines.length ? result.replace(/\r?\n$/, "") : result;
}

/** Makes a function that converts a new line from the model's indentation to the file's. */
function reindenter(oldLines: string[], foundLines: string[]): (line: string) => string | undefined {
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
