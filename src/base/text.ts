/** Cuts text to at most `maxChars`, with an ellipsis where it was cut. */
export function clip(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  return maxChars < 1 ? "" : `${firstChars(text, maxChars - 1)}…`;
}

/** Text on one line of at most `maxChars`. */
export function oneLine(text: string, maxChars: number): string {
  return clip(firstChars(text, maxChars * 8).replace(/\s+/g, " ").trim(), maxChars);
}

/** Cuts text to at most `maxChars` by leaving out its middle, with a note of how much that was. */
export function headAndTail(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  const keptChars = maxChars - gapNote(text.length).length;
  return keptChars < 0 ? clip(text, maxChars) : endsOf(text, keptChars);
}

/**
 * The first fifth and the last four fifths of `keptChars`, since output ends with what matters most, and a note between
 * them. `originalChars` is for text that has lost some of its middle before.
 */
export function endsOf(text: string, keptChars: number, originalChars: number = text.length): string {
  const head = firstChars(text, Math.floor(keptChars / 5));
  const tail = text.slice(text.length - (keptChars - head.length)).replace(/^[\udc00-\udfff]/, "");
  return head + gapNote(originalChars - head.length - tail.length) + tail;
}

function gapNote(missingChars: number): string {
  return `\n[… ${missingChars} characters left out …]\n`;
}

/** The first `maxChars` code units, without half of a surrogate pair at the end. */
function firstChars(text: string, maxChars: number): string {
  return text.slice(0, maxChars).replace(/[\ud800-\udbff]$/, "");
}

// deno-lint-ignore no-control-regex
const ESCAPE_SEQUENCE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])/g;

/** Removes ANSI escape sequences. `stripVTControlCharacters` would leave parts of titles, links and some colours. */
export function stripEscapeSequences(text: string): string {
  return text.replace(ESCAPE_SEQUENCE, "");
}

/** The text that a terminal would be left with: no colours, and only the last state of a progress bar. */
export function asDisplayed(output: string): string {
  const text = stripEscapeSequences(output).replaceAll("\0", "\n");
  if (!text.includes("\r")) return text;
  return text.split("\n").map((line) => line.split("\r").findLast((part) => part !== "") ?? "").join("\n");
}

// deno-lint-ignore no-control-regex
const CONTROL_CHARACTERS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Escapes every control character of a terminal, so that untrusted text cannot control it. Tabs and newlines stay. */
export function terminalSafe(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(CONTROL_CHARACTERS, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
  });
}

/** The known name that `name` is most likely a typo of. */
export function closestName(name: string, known: Iterable<string>): string | undefined {
  const fold = (text: string) => text.toLowerCase().replace(/[-_\s]/g, "");
  const typed = fold(name).slice(0, 100);
  let best: string | undefined;
  let bestDistance = Math.max(1, Math.floor(typed.length / 3)) + 1;
  for (const candidate of known) {
    const distance = editDistance(typed, fold(candidate));
    if (distance < bestDistance) [best, bestDistance] = [candidate, distance];
  }
  return best;
}

/** `; did you mean "x"?`, or nothing. */
export function didYouMean(name: string, known: Iterable<string>): string {
  const closest = closestName(name, known);
  return closest === undefined ? "" : `; did you mean "${closest}"?`;
}

/** Levenshtein's distance, where swapping two neighbours counts as one edit. */
function editDistance(from: string, to: string): number {
  let twoBack: number[] = [];
  let previous = Array.from({ length: to.length + 1 }, (_, column) => column);
  for (let row = 1; row <= from.length; row++) {
    const current = [row];
    for (let column = 1; column <= to.length; column++) {
      const swapped = row > 1 && column > 1 && from[row - 1] === to[column - 2] && from[row - 2] === to[column - 1];
      current.push(Math.min(
        previous[column]! + 1,
        current[column - 1]! + 1,
        previous[column - 1]! + (from[row - 1] === to[column - 1] ? 0 : 1),
        swapped ? twoBack[column - 2]! + 1 : Infinity,
      ));
    }
    [twoBack, previous] = [previous, current];
  }
  return previous[to.length]!;
}

/** The words of a typed line. Quotes keep words together. */
export function wordsOf(text: string): string[] {
  return [...text.matchAll(/"([^"]*)"|'([^']*)'|\S+/g)].map(([word, double, single]) => double ?? single ?? word);
}

/** Decodes percent escapes. Text with an invalid escape is returned as it is. */
export function percentDecoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** The text as one word of a POSIX shell. */
export function shellQuoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** The first `limit` items as text and, if some are left out, a last entry such as "and 3 more". */
export function firstAndMore<T>(items: readonly T[], limit: number, show: (item: T) => string = String): string[] {
  const shown = items.slice(0, limit).map((item) => show(item));
  return items.length > limit ? [...shown, `and ${items.length - limit} more`] : shown;
}
