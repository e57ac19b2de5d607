import { commonEnds } from "./change.ts";
import type { Fit } from "./matching.ts";

/** The lines of old_text and of new_text. */
export type Lines = [string[], string[]];

/**
 * What takes the place of the text found. Lines that the model repeated unchanged stay as the file has them, with their
 * own endings, spaces and quotes. Undefined if the indentation of the new lines cannot be told.
 */
export function rewrite(found: string, [oldLines, newLines]: Lines, ending: string, fit: Fit): string | undefined {
  const foundLines = found.split(/\r?\n/);
  const endings = found.match(/\r?\n/g) ?? [];
  const indent = fit === "lines" ? indentation(oldLines, foundLines) : (line: string) => line;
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

/** Carries the difference between the model's indentation and the file's over to a new line. */
function indentation(oldLines: string[], foundLines: string[]): (line: string) => string | undefined {
  const indentOf = (line: string) => /^[ \t]*/.exec(line)![0];
  const pairs = oldLines.flatMap((line, index) =>
    line.trim() === "" ? [] : [{ from: indentOf(line), to: indentOf(foundLines[index]!) }]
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
    const own = indentOf(line);
    const seen = new Set(pairs.filter(({ from }) => from === own).map(({ to }) => to));
    const indent = seen.size === 1 ? [...seen][0] : rule?.(own);
    return indent === undefined ? undefined : indent + line.slice(own.length);
  };
}
