import { cutPoint } from "../output.ts";
import { type Document, eachLine, isOwn } from "./document.ts";
import { numbered } from "./page.ts";

const MIN_LIKENESS = 0.4;
const MAX_LINES = 20;
const MAX_LINE_CHARS = 300;
const WORD = /[\p{L}\p{N}_]+/gu;

/** The numbered lines that share the most words with the text, if they share enough. It takes one pass. */
export async function nearestPassage(document: Document, text: string): Promise<string[]> {
  const wanted = text.trim().split("\n", MAX_LINES);
  const words = wanted.flatMap(wordsOf);
  const known = new Set(words);

  type Line = { text: string; number: number; shared: string[]; words: number };
  const recent: Line[] = [];
  // How many more of each word the text has than the recent lines.
  const missing = new Map<string, number>();
  for (const word of words) missing.set(word, (missing.get(word) ?? 0) + 1);
  let [number, shared, total] = [0, 0, 0];
  const count = (line: Line, sign: 1 | -1) => {
    total += sign * line.words;
    for (const word of line.shared) {
      const before = missing.get(word)!;
      missing.set(word, before - sign);
      if (Math.max(before, before - sign) > 0) shared += sign;
    }
  };

  let best = { likeness: MIN_LIKENESS, lines: [] as Line[] };
  function visit(text: string) {
    const own = wordsOf(text);
    const line = { text, number: ++number, shared: own.filter((word) => known.has(word)), words: own.length };
    count(line, 1);
    if (recent.push(line) > wanted.length) count(recent.shift()!, -1);
    const likeness = 2 * shared / (total + words.length);
    if (likeness > best.likeness) best = { likeness, lines: [...recent] };
  }
  // The margin holds all that counts of a line, at up to four units a character.
  for await (const window of document.windows(4 * MAX_LINE_CHARS)) {
    eachLine(window, (line, start) => isOwn(window, start) && visit(line));
  }
  return best.lines.map(({ text, number }) =>
    numbered(number, text.length > MAX_LINE_CHARS ? `${text.slice(0, cutPoint(text, MAX_LINE_CHARS, -1))}…` : text)
  );
}

function wordsOf(line: string): string[] {
  return line.slice(0, MAX_LINE_CHARS).toLowerCase().match(WORD) ?? [];
}
