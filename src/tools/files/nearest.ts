import type { ToolContext } from "../../core/tool.ts";
import { cutPoint, linesThatFit, maxBodyChars, numberLine } from "../output.ts";
import { type Document, eachLine, ownsIndex } from "./document.ts";
import { explainPlaceholder, looksNumbered } from "./placeholders.ts";

const MIN_SIMILARITY = 0.4;
const MAX_LINES = 20;
const MAX_LINE_CHARS = 300;
const WORD = /[\p{L}\p{N}_]+/gu;

/** Tells the model why the text that it quoted may not be in the file, or what is there instead. */
export async function explainMissingText(document: Document, text: string, context: ToolContext): Promise<string> {
  const placeholder = explainPlaceholder(text);
  if (placeholder) return `${placeholder}: quote only the text before it or after it.`;
  if (looksNumbered(text)) return "Leave out the line numbers that read_file puts before each line.";
  const { units } = document.head;
  if (units === "") return "The file is empty.";
  if (units.includes("\r") && !units.includes("\n")) {
    return "Its lines end with a carriage return alone. Use replace within one line, or quote each ending as \\r.";
  }
  const nearest = linesThatFit(await nearestPassage(document, text), maxBodyChars(context));
  if (nearest.length === 0) return "Read the file again and copy the text exactly.";
  return ["The most similar text is:", ...nearest].join("\n");
}

/** The passage that shares the most words with the text, as numbered lines, if it shares enough. It takes one pass. */
async function nearestPassage(document: Document, text: string): Promise<string[]> {
  const wanted = text.trim().split("\n", MAX_LINES);
  const words = wanted.flatMap(splitWords);
  const known = new Set(words);

  type Line = { text: string; number: number; shared: string[]; words: number };
  const recent: Line[] = [];
  // For each word, how many more times it occurs in the text than in the recent lines.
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

  let best = { similarity: MIN_SIMILARITY, lines: [] as Line[] };
  function visit(text: string) {
    const lineWords = splitWords(text);
    const line = {
      text,
      number: ++number,
      shared: lineWords.filter((word) => known.has(word)),
      words: lineWords.length,
    };
    count(line, 1);
    if (recent.push(line) > wanted.length) count(recent.shift()!, -1);
    const similarity = 2 * shared / (total + words.length);
    if (similarity > best.similarity) best = { similarity, lines: [...recent] };
  }
  // The margin covers the part of a line that is compared, at up to four code units a character.
  for await (const window of document.windows(4 * MAX_LINE_CHARS)) {
    eachLine(window, (line, start) => ownsIndex(window, start) && visit(line));
  }
  return best.lines.map(({ text, number }) =>
    numberLine(number, text.length > MAX_LINE_CHARS ? `${text.slice(0, cutPoint(text, MAX_LINE_CHARS, -1))}…` : text)
  );
}

function splitWords(line: string): string[] {
  return line.slice(0, MAX_LINE_CHARS).toLowerCase().match(WORD) ?? [];
}
