import { type Document, eachLine, holdsValidText, ownsIndex, type Span, type Window } from "./document.ts";
import { foldTypography } from "./typography.ts";

/** How the text matched: exactly, ignoring spaces at the ends of lines, or as whole lines after normalising each. */
export type MatchKind = "exact" | "trailing_space" | "lines";

/** The matches in one window. */
export type Matches = { window: Window; spans: Span[]; kind: MatchKind };

/** The characters that a match may ignore at the end of a line. */
const CARRIAGE_RETURN = /\r(?=\n)/g;
const TRAILING_SPACE = /(?<![ \t\r])[ \t\r]+(?=\n)/g;

/** A loose match may span four units for each unit of the text, and this many more. */
const MAX_EXTRA_UNITS = 32 * 1024;

/**
 * Finds the text with the strictest kind of match that finds it at all. With `overlapping`, matches may overlap, which
 * reveals an ambiguity; without, they can all be replaced.
 */
export async function* findMatches(document: Document, text: string, overlapping: boolean): AsyncIterable<Matches> {
  const { codec } = document;
  const needle = codec.unitsOf(codec.encode(text));
  const longest = 4 * needle.length + MAX_EXTRA_UNITS;
  const strategies: [MatchKind, (window: Window, from: number) => Span[]][] = [
    ["exact", ({ units }, from) => textMatches(units, from, needle, CARRIAGE_RETURN, overlapping)],
    ["lines", (window) => lineMatches(window, text, (line) => line.trim())],
    ["lines", (window) => lineMatches(window, text, (line) => foldTypography(line).trim())],
    [
      "trailing_space",
      ({ units }, from) => /\S/.test(text) ? textMatches(units, from, needle, TRAILING_SPACE, overlapping) : [],
    ],
  ];
  // A replacement character would match any invalid byte, which the edit would then overwrite.
  const mayBeInvalid = text.toWellFormed().includes("\ufffd");

  for (const [kind, find] of strategies) {
    let lastMatchEnd = 0;
    for await (const window of document.windows(longest)) {
      const { offset } = window;
      let from = overlapping ? 0 : Math.max(lastMatchEnd - offset, 0) / codec.unitBytes;
      const spans = find(window, from).filter((span) => {
        const isTaken = span.start >= from && ownsIndex(window, span.start) &&
          span.end - span.start <= longest && (!mayBeInvalid || holdsValidText(window, span));
        if (isTaken && !overlapping) from = span.end;
        return isTaken;
      });
      if (spans.length === 0) continue;
      lastMatchEnd = offset + spans.at(-1)!.end * codec.unitBytes;
      yield { window, spans, kind };
    }
    if (lastMatchEnd > 0) return;
  }
}

/** Every place after `from` where the text occurs once `ignored` is taken out of both. */
function textMatches(all: string, from: number, text: string, ignored: RegExp, overlapping: boolean): Span[] {
  const [units, needle] = [all.slice(from), text.replace(ignored, "")];
  const haystack = /[\r\n]/.test(needle) ? units.replace(ignored, "") : units;
  const [startAt, endAt] = haystack.length < units.length
    ? [offsetMapper(units, ignored), offsetMapper(units, ignored)]
    : [];
  const spans: Span[] = [];
  for (let at = haystack.indexOf(needle); at >= 0;) {
    const end = at + needle.length;
    spans.push({ start: from + (startAt?.(at) ?? at), end: from + (endAt?.(end) ?? end) });
    // One overlap shows the ambiguity; looking for all of them would take quadratic time.
    at = haystack.indexOf(needle, overlapping && spans.length === 1 ? at + 1 : end);
  }
  return spans;
}

/** Maps offsets in the text without `ignored` back to the original text. Call it with ascending offsets. */
function offsetMapper(units: string, ignored: RegExp): (offset: number) => number {
  const gaps = units.matchAll(ignored);
  let [removed, gap] = [0, gaps.next().value];
  return (offset) => {
    for (; gap && gap.index - removed < offset; gap = gaps.next().value) removed += gap[0].length;
    return offset + removed;
  };
}

/**
 * Every run of whole lines that equals the text's lines under `normalize`, overlapping ones included. A span has the
 * last line's ending only if the text has one. This is Knuth-Morris-Pratt, as files of equal lines are common.
 */
function lineMatches(window: Window, text: string, normalize: (line: string) => string): Span[] {
  const wanted = text.replace(/\r?\n$/, "").split("\n").map(normalize);
  if (wanted.every((line) => line === "")) return [];

  const fallback = [0];
  const advance = (matched: number, line: string) => {
    while (matched > 0 && wanted[matched] !== line) matched = fallback[matched - 1]!;
    return wanted[matched] === line ? matched + 1 : 0;
  };
  for (const line of wanted.slice(1)) fallback.push(advance(fallback.at(-1)!, line));

  const spans: Span[] = [];
  const recentStarts: number[] = [];
  let [seen, matched] = [0, 0];
  eachLine(window, (line, start, end, next) => {
    recentStarts[seen++ % wanted.length] = start;
    matched = advance(matched, normalize(line));
    if (matched < wanted.length) return;
    spans.push({ start: recentStarts[seen % wanted.length]!, end: text.endsWith("\n") ? next : end });
  });
  return spans;
}
