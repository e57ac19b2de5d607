import { once } from "../../base/once.ts";

/** Scripts that are written without spaces between words. */
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}ー`;
const SPACED_LETTER = String.raw`[[\p{L}\p{M}\p{N}]--[${UNSPACED}]]`;
// These patterns and the stop words are built on first use, since most runs have no memories.
const unspacedRun = once(() => new RegExp(`[${UNSPACED}]+`, "gu"));
const spacedWord = once(() => new RegExp(`${SPACED_LETTER}{2,}`, "gv"));
const PARTICLE = /[的了吗呢吧是在我你]/;
const FILE_NAME = /(?<![\w./-])[\w./-]{1,200}\.[a-z][a-z0-9]{0,7}(?![\w/-])/g;

const stopWords = once(() =>
  new Set(
    `about all also am an and any are as at be been but by can could did do does for from had has have he her here him his
  how if in into is it its just me my no not of on or our please she should so some than that the their them then there
  these they this those to us was we were what when where which who why will with would you your
  一下 一个 什么 他们 你们 可以 哪个 哪里 如何 已经 应该 怎么 我们 我的 你的 是否 没有 现在 这个 那个 还是 需要`.split(
      /\s+/,
    ),
  )
);

/** Text as it is compared: in lower case, with full-width letters made plain. */
export function fold(text: string): string {
  return text.normalize("NFKC").toLowerCase();
}

/** The words of folded text in scripts that use spaces, without stop words. */
export function spacedWords(folded: string): string[] {
  return (folded.match(spacedWord()) ?? []).filter((word) => !stopWords().has(word));
}

/** Reduces `tests` to `test`, and `v2` to `2`. The stem is always a substring of the word. */
export function stem(word: string): string {
  if (word.length > 3 && word.endsWith("s") && !word.endsWith("ss")) return word.slice(0, -1);
  return /^v\d/.test(word) ? word.slice(1) : word;
}

/** Counts how many of these stems are words of a folded text. That is faster than splitting all of the text. */
export function stemCounter(stems: ReadonlySet<string>): (folded: string) => number {
  if (stems.size === 0) return () => 0;
  // Stems are letters and digits only, so they need no escaping.
  const aroundStem = new RegExp(`(?:${[...stems].join("|")})(?<=(${SPACED_LETTER}+))(${SPACED_LETTER}*)`, "gv");
  return (folded) => {
    const found: string[] = [];
    for (let match; (match = aroundStem.exec(folded));) {
      const word = match[1]! + match[2];
      const root = stem(word);
      if (stems.has(root) && word.length > 1 && !stopWords().has(word) && !found.includes(root)) found.push(root);
    }
    return found.length;
  };
}

/** The same for Chinese, Japanese and Thai. Only such text loads the segmenter's dictionary. */
export function unspacedWords(folded: string): string[] {
  const runs = folded.match(unspacedRun());
  if (runs === null) return [];
  const segmenter = new Intl.Segmenter("zh", { granularity: "word" });
  return runs.flatMap((run) => {
    const pieces = Array.from(segmenter.segment(run), ({ segment }) => segment);
    // A word that the dictionary lacks comes out as single characters, so neighbouring ones count as a pair.
    return pieces.map((piece, index) => {
      const next = pieces[index + 1] ?? "";
      return piece.length === 1 && next.length === 1 && !PARTICLE.test(piece + next) ? piece + next : piece;
    });
  }).filter((word) => word.length > 1 && !stopWords().has(word));
}

/** About how many words folded text has, without the cost of segmenting it. */
export function wordCount(folded: string): number {
  return spacedWords(folded).length + Math.ceil((folded.match(unspacedRun())?.join("").length ?? 0) / 2);
}

export function fileNames(folded: string): string[] {
  return folded.match(FILE_NAME) ?? [];
}
