// Models often type a plain quote, dash or space where a file has a typographic one, and cannot type invisible ones.

/** A word or any other character, with the invisible characters that follow it. */
const TOKEN = /(?:[\p{L}\p{N}\p{M}_]+|.)\p{Default_Ignorable_Code_Point}*/gsu;
/** Lines that differ in more tokens than this are too unlike to tell which characters were meant to stay. */
const MAX_EDITS = 2000;

/** The tokens from `start` to `end` of the model's quotation, and what the file really has there. */
type Misquote = { start: number; end: number; actual: string };

/** Gives the same result for texts that look the same. */
export function foldTypography(text: string): string {
  if (!/[^\0-\x7f]/.test(text)) return text;
  return text.normalize("NFKC")
    .replace(/\p{Default_Ignorable_Code_Point}/gu, "")
    .replace(/[\u2018-\u201b]/g, "'")
    .replace(/[\u201c-\u201f]/g, '"')
    .replace(/[\u2010-\u2015\u2212]/g, "-");
}

/**
 * The model quoted the lines `found` as `quoted`, and wants `wanted` in their place. This gives `wanted` with the file's
 * own characters wherever the model only repeated its misquotation, or undefined if that cannot be told.
 */
export async function keepSpelling(
  quoted: readonly string[],
  found: readonly string[],
  wanted: readonly string[],
): Promise<string[] | undefined> {
  const before: string[] = [];
  const misquotes = quoted.flatMap((line, index) => {
    const offset = before.length;
    for (const token of tokensOf(line)) before.push(token);
    return misquotesIn(line, found[index] ?? line).map((it) => ({
      ...it,
      start: offset + it.start,
      end: offset + it.end,
    }));
  });
  if (misquotes.length === 0 || wanted.length === 0) return [...wanted];

  const after = wanted.flatMap(tokensOf);
  const places = await placesOfKeptTokens(before, after);
  if (!places) return undefined;
  const isKept = (start: number, end: number) =>
    before.slice(start, end).every((_, index) => places[start + index] === (places[start] ?? NaN) + index);
  const kept = new Set(places);
  const added = new Set(after.filter((_, index) => !kept.has(index)));
  const result = [...after];
  for (const { start, end, actual } of misquotes) {
    const token = before[start]!;
    const count = (tokens: string[]) => tokens.filter((other) => other === token).length;
    // One plain quote can pass for another, so a misquoted one has to be known by its neighbours or by their number.
    const isCertain = isKept(start, end) && (isKept(Math.max(start - 1, 0), end + 1) || count(before) === count(after));
    if (isCertain) result.fill("", places[start]!, places[end - 1]! + 1)[places[start]!] = actual;
    else if (actual.trim() !== "" && (isKept(start, end) || added.has(token))) return undefined;
  }
  const lines = result.join("").split("\n");
  return wanted.map((line, index) => line.slice(0, line.length - line.trimStart().length) + lines[index]);
}

/** A line's tokens without its indentation. The last is a newline. */
function tokensOf(line: string): string[] {
  return [...line.trimStart().match(TOKEN) ?? [], "\n"];
}

/** Pairs the tokens of two lines that look the same, and gives the pairs that differ. */
function misquotesIn(quoted: string, found: string): Misquote[] {
  if (quoted.trimStart() === found.trimStart()) return [];
  const [typed, real] = [quoted.trim().match(TOKEN) ?? [], found.trim().match(TOKEN) ?? []];
  const misquotes: Misquote[] = [];
  for (let end = 0, next = 0; end < typed.length && next < real.length;) {
    const start = end;
    let [text, actual] = [typed[end++]!, real[next++]!];
    // One character can stand for several, as an ellipsis does for three dots.
    while (foldTypography(text) !== foldTypography(actual)) {
      const isBehind = foldTypography(text).length < foldTypography(actual).length;
      if (isBehind ? end === typed.length : next === real.length) break;
      if (isBehind) text += typed[end++];
      else actual += real[next++];
    }
    if (text !== actual) misquotes.push({ start, end, actual });
  }
  const [typedEnd, realEnd] = [quoted, found].map((line) => line.trimStart().slice(line.trim().length));
  if (typedEnd !== realEnd) {
    misquotes.push({ start: typed.length, end: tokensOf(quoted).length, actual: `${realEnd}\n` });
  }
  return misquotes;
}

/** For each token of `before`, its index in `after`, or undefined if it was removed. */
async function placesOfKeptTokens(before: string[], after: string[]): Promise<(number | undefined)[] | undefined> {
  const { diffArrays } = await import("../../libs/diff.ts");
  let place = 0;
  return diffArrays(before, after, { maxEditLength: MAX_EDITS })?.flatMap(({ added, removed, value }) => {
    if (!added) return value.map(() => removed ? undefined : place++);
    place += value.length;
    return [];
  });
}
