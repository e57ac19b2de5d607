// Keeps text that only stands for a file's contents out of the file: our display's, and the model's own abbreviations.
import { INVISIBLE_MARK } from "../../base/invisible.ts";
import { clip } from "../../base/text.ts";
import { type Document, eachLine, holdsValidText, ownsIndex } from "./document.ts";

/** The placeholders that the model may see in place of what a file really holds, each with its meaning. */
const PLACEHOLDERS: [RegExp, string][] = [
  [/\[REDACTED[^\]\n]{0,80}\]/, "a secret that is hidden from you"],
  [/\ufffd/, "a byte that is not valid UTF-8"],
  [/\[\d+ more characters\]$/m, "the rest of a long line"],
  [INVISIBLE_MARK, "characters that are hidden from you"],
  [/^\[… \d+ characters left out …\]$/m, "the middle of a long result"],
  [/^\[More lines follow\. Continue with offset=\d+\.\]$/m, "the rest of the file"],
];

/** A line number as `read_file` prints it, or as `cat -n` does, padded to six characters. */
const LINE_NUMBER = /^(?:\d+ |(?=[ \d]{6}\t) +\d+)\t/;
/** Files whose lines may well start with a number and a tab. */
const TABLE_FILE = /\.(?:tsv|tab|csv|txt|dat|out|log)$|(?:^|[\\/])[^.\\/]*$/i;

const COMMENT = String.raw`(?:#|//|/\*|\{/\*|<!--|--|;|%)`;
const DOTS = String.raw`(?:\.\.\.|…)`;
const THE_REST = String.raw`(?:(?:the|all|keep) )?(?:rest of|remaining|remainder|existing|previous|other)\b`;
const IS_LEFT_OUT = String.raw`\b(?:unchanged|omitted|the same|as before)\b`;
const CONTENTS = String.raw`\b(?:file|code|class|module|functions?|methods?|contents?|implementation|tests?|lines)\b`;
/** A line such as `# ... existing code ...` or `// The rest of the file is unchanged`. */
const ELISION = new RegExp(
  [
    String.raw`^\s*(?:${COMMENT}[\s[(]*${DOTS}|[[(]?${DOTS}\s)[\s[(]*(?:${THE_REST}|.*${IS_LEFT_OUT})`,
    String.raw`^\s*${COMMENT}[\s[(]*(?:${THE_REST}.*|.*${IS_LEFT_OUT}\W*)${DOTS}\W*$`,
    String.raw`^\s*(?:${COMMENT}|[[(])[\s[(]*${THE_REST}.*${CONTENTS}.*(?:${IS_LEFT_OUT}|\bhere)\W*$`,
    String.raw`^\s*${COMMENT}\s*${DOTS}\s*(?:\*/\}?|-->)?\s*$`,
  ].join("|"),
  "i",
);

/** A line that should not be written as it is. `kind` is the same for lines that have the same fault. */
type Suspect = { line: string; kind: RegExp; reason: string };

/** Explains a placeholder in this text, if it has one. */
export function explainPlaceholder(text: string): string | undefined {
  return findPlaceholder(text)?.reason;
}

/** Refuses an edit whose new lines bring in text that only stands for something, unless the old lines had such text. */
export function assertRealEdit(name: string, oldLines: readonly string[], newLines: readonly string[]): void {
  const shrinks = newLines.join().length < oldLines.join().length;
  const suspects = suspectsIn(name, newLines, shrinks);
  const known = suspects.length > 0 ? suspectsIn(name, oldLines, shrinks).map(({ kind }) => kind) : [];
  refuse(name, suspects.find(({ kind }) => !known.includes(kind)));
}

/** Whether the text starts with a number and a tab, in any padding. */
export function looksNumbered(text: string): boolean {
  return /^ *\d+ ?\t/.test(text);
}

/** Refuses content with text that only stands for something, unless the file that it goes into has that very line. */
export async function assertRealContent(name: string, content: string, old: Document, shrinks: boolean): Promise<void> {
  const suspects = new Map(suspectsIn(name, content.split(/\r?\n/), shrinks).map((it) => [it.line, it]));
  if (suspects.size === 0) return;
  let isNumbered = false;
  for await (const window of old.windows(old.codec.encode(content).length + 1)) {
    eachLine(window, (line, start, end) => {
      isNumbered ||= looksNumbered(line);
      if (suspects.has(line) && ownsIndex(window, start) && holdsValidText(window, { start, end })) {
        suspects.delete(line);
      }
    });
  }
  refuse(name, suspects.values().find(({ kind }) => !(isNumbered && kind === LINE_NUMBER)));
}

function findPlaceholder(line: string): Suspect | undefined {
  for (const [kind, meaning] of PLACEHOLDERS) {
    const found = kind.exec(line);
    if (found) return { line, kind, reason: `"${found[0]}" stands for ${meaning}` };
  }
}

/** An elision counts only where the text `shrinks`, since otherwise nothing was left out. */
function suspectsIn(name: string, lines: readonly string[], shrinks: boolean): Suspect[] {
  const numberOf = (line = "") => Number(/^ *(\d+)\t/.exec(line)?.[1]);
  const countsOn = (index: number) => numberOf(lines[index + 1]) === numberOf(lines[index]) + 1;
  const isTable = TABLE_FILE.test(name);
  return lines.flatMap((line, index) => {
    if (LINE_NUMBER.test(line) || (!isTable && index === 0 && countsOn(0) && countsOn(1))) {
      return { line, kind: LINE_NUMBER, reason: "the number at the start is read_file's, and no part of the file" };
    }
    if (shrinks && line.length < 200 && ELISION.test(line)) {
      return { line, kind: ELISION, reason: "the comment stands for text that is left out, and that would be lost" };
    }
    return findPlaceholder(line) ?? [];
  });
}

function refuse(name: string, suspect: Suspect | undefined): void {
  if (!suspect) return;
  throw new Error(
    `${name} was not written: in the line ${JSON.stringify(clip(suspect.line, 100))}, ${suspect.reason}. ` +
      "Write the real text, or use replace on only the parts that should change. " +
      "If the file should hold exactly this text, add the argument literal: true.",
  );
}
