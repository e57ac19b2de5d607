// Finds where in a file each hunk belongs.
import { foldTypography } from "../files/typography.ts";
import { type Hunk, oldLinesOf } from "./envelope.ts";

const MAX_LISTED_LINES = 10;

type Normalizer = (line: string) => string;

const trimmed: Normalizer = (line) => line.trim();

/** Ways to compare lines, from the strictest. The first that finds a hunk at all is used. */
const NORMALIZERS: readonly Normalizer[] = [
  (line) => line,
  (line) => line.trimEnd(),
  trimmed,
  (line) => foldTypography(line).trim(),
];

/** A hunk, with its number in its section and the index of the line where it starts. */
export type PlacedHunk = { hunk: Hunk; number: number; start: number };

/** A hunk that has no place in its file. `missing` has its old lines, if they are nowhere to be found. */
export class HunkError extends Error {
  override readonly name = "HunkError";

  constructor(readonly number: number, reason: string, readonly missing?: string[]) {
    super(reason);
  }
}

/** Gives the hunks in the order of the file. It throws if one fits nowhere, or could be meant for several places. */
export function placeHunks(lines: readonly string[], hunks: readonly Hunk[]): PlacedHunk[] {
  const finder = new HunkFinder(lines, hunks);
  let from = 0;
  const placed = hunks.map((hunk, index) => {
    const [number, old] = [index + 1, oldLinesOf(hunk)];
    const { starts: ahead, isAnchored } = finder.find(hunk, from);
    if (old.length === 0 && hunk.anchors.length > 0 && !isAnchored) {
      throw new HunkError(number, "it has no context, and its @@ line is not in the file", hunk.anchors);
    }
    // Hunks should come in the order of the file, but one that has only one place is clear in any order.
    const starts = ahead.length > 0 ? ahead : finder.find({ ...hunk, anchors: [] }, 0).starts;
    const [start, second] = starts;
    if (start === undefined) throw new HunkError(number, 'its context and "-" lines are not in the file', old);
    const isClear = second === undefined ||
      (ahead.length > 0 && (isAnchored || !finder.fitInOrder(hunks.slice(number), second + old.length)));
    if (!isClear) {
      const places = starts.slice(0, MAX_LISTED_LINES).map((at) => at + 1).join(", ");
      throw new HunkError(number, `it fits at lines ${places}. Add context, or an @@ line that quotes a line above it`);
    }
    from = start + old.length;
    return { hunk, number, start, end: from };
  }).sort((a, b) => a.start - b.start);

  for (const [index, { number, start }] of placed.entries()) {
    // Neighbours may share lines of context, but not a line that one of them changes.
    const before = placed[index - 1];
    const shared = before ? before.end - start : 0;
    if (!before || shared <= 0) continue;
    const sharedLines = [...before.hunk.lines.slice(-shared), ...placed[index]!.hunk.lines.slice(0, shared)];
    if (sharedLines.some(({ sign }) => sign !== " ")) {
      throw new HunkError(number, `it overlaps hunk ${before.number}. Join the two`);
    }
  }
  return placed;
}

class HunkFinder {
  readonly #quoted: readonly string[];
  readonly #indexes = new Map<Normalizer, Map<string, number[]>>();

  constructor(readonly lines: readonly string[], hunks: readonly Hunk[]) {
    this.#quoted = hunks.flatMap((hunk) => [...hunk.anchors, ...oldLinesOf(hunk)]);
  }

  /** Every line from `from` on where the hunk could start. An anchor that is not in the file is passed over. */
  find(hunk: Hunk, from: number): { starts: number[]; isAnchored: boolean } {
    let anchor: number | undefined;
    for (const text of hunk.anchors) {
      anchor = this.#findAnchor(text, anchor === undefined ? from : anchor + 1) ?? anchor;
    }
    const isAnchored = anchor !== undefined;
    const old = oldLinesOf(hunk);
    if (old.length === 0) {
      return { starts: [anchor === undefined || hunk.endsFile ? this.lines.length : anchor + 1], isAnchored };
    }
    const atEnd = hunk.endsFile ? this.#findLines(old, Math.max(this.lines.length - old.length, from)) : [];
    return { starts: atEnd.length > 0 ? atEnd : this.#findLines(old, anchor ?? from), isAnchored };
  }

  fitInOrder(hunks: readonly Hunk[], from: number): boolean {
    return hunks.every((hunk) => {
      const [start] = this.find(hunk, from).starts;
      from = (start ?? 0) + oldLinesOf(hunk).length;
      return start !== undefined;
    });
  }

  /** An anchor is a whole line, or else a part of one, such as `class Parser`. */
  #findAnchor(text: string, from: number): number | undefined {
    const whole = this.#placesOf(text, trimmed).find((at) => at >= from);
    if (whole !== undefined) return whole;
    const asWords = new RegExp(`(?<!\\w)${RegExp.escape(text)}(?!\\w)`);
    for (let at = from; at < this.lines.length; at++) {
      if (this.lines[at]!.includes(text) && asWords.test(this.lines[at]!)) return at;
    }
  }

  #findLines(wanted: readonly string[], from: number): number[] {
    for (const normalize of NORMALIZERS) {
      const needle = wanted.map(normalize);
      // The hunk's rarest line leaves the fewest places to compare.
      const rarest = wanted.map((line, offset) => ({ offset, places: this.#placesOf(line, normalize) }))
        .reduce((best, other) => other.places.length < best.places.length ? other : best);
      const starts: number[] = [];
      for (const place of rarest.places) {
        const start = place - rarest.offset;
        if (start < from || start + needle.length > this.lines.length) continue;
        if (needle.every((line, index) => line === normalize(this.lines[start + index]!))) starts.push(start);
        if (starts.length === MAX_LISTED_LINES) break;
      }
      if (starts.length > 0) return starts;
    }
    return [];
  }

  /** Where the file has a line that a hunk quotes. One pass over the file finds them for all the hunks. */
  #placesOf(quoted: string, normalize: Normalizer): readonly number[] {
    if (!this.#indexes.has(normalize)) {
      const index = new Map(this.#quoted.map((line): [string, number[]] => [normalize(line), []]));
      this.lines.forEach((line, at) => index.get(normalize(line))?.push(at));
      this.#indexes.set(normalize, index);
    }
    return this.#indexes.get(normalize)!.get(normalize(quoted))!;
  }
}
