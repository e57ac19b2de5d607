type CharacterTest = (code: number) => boolean;

/** A regular expression as a tree. Groups and laziness are left out: they do not change whether it matches. */
export type Expression =
  | { type: "character"; fits: CharacterTest }
  | { type: "anchor"; holds(text: string, at: number): boolean }
  | { type: "sequence" | "choice"; items: Expression[] }
  | { type: "repeat"; item: Expression; min: number; max: number }
  | { type: "look"; item: Expression; behind: boolean; negated: boolean };

/** Valid in Python, but with no way to match it in bounded time. */
export class UnsupportedExpression extends Error {}

const NEWLINE = 10;
const CONTROLS: Record<string, number> = { a: 7, b: 8, t: 9, n: 10, v: 11, f: 12, r: 13 };
const CLASSES: Record<string, [ascii: RegExp, unicode: string]> = {
  d: [/\d/, "\\p{Nd}"],
  s: [/\s/, "\\p{White_Space}"],
  w: [/\w/, "[\\p{L}\\p{N}]"],
};

/** Reads Python's dialect. Throws `SyntaxError` where Python would. */
export function parseExpression(source: string): Expression {
  let rest = source;
  let flags = "";

  function take(token: RegExp): RegExpExecArray | null {
    const match = token.exec(rest);
    if (match) rest = rest.slice(match[0].length);
    return match;
  }

  function fail(problem: string): never {
    throw new SyntaxError(`${problem} at position ${source.length - rest.length}`);
  }

  function skipComments(): void {
    while (take(/^\(\?#[^)]*\)/) ?? (flags.includes("x") && take(/^(\s+|#.*)/)));
  }

  function choice(): Expression {
    const items = [sequence()];
    while (take(/^\|/)) items.push(sequence());
    return { type: "choice", items };
  }

  function sequence(): Expression {
    const items: Expression[] = [];
    for (skipComments(); !/^($|[|)])/.test(rest); skipComments()) {
      const setting = take(/^\(\?([aimsux]+)\)/);
      if (setting) flags += setting[1];
      else items.push(repeated());
    }
    return { type: "sequence", items };
  }

  function bounds(): { min: number; max: number } | undefined {
    const [sign, low, comma, high] = take(/^(?:[*+?]|\{(?!\})(\d*)(,?)(\d*)\})/) ?? [];
    if (sign === undefined) return undefined;
    if (low === undefined) return { min: sign === "+" ? 1 : 0, max: sign === "?" ? 1 : Infinity };
    return { min: Number(low), max: comma ? Number(high || Infinity) : Number(low) };
  }

  function repeated(): Expression {
    if (bounds()) fail("nothing to repeat");
    const item = atom();
    skipComments();
    const range = bounds();
    if (!range) return item;
    if (item.type === "anchor" || range.min > range.max) fail("bad repeat");
    if (take(/^[?+]/)?.[0] === "+") throw new UnsupportedExpression("a possessive repeat");
    return { type: "repeat", item, ...range };
  }

  function atom(): Expression {
    if (take(/^(\\[1-9](?![0-7]{2})|\(\?P=|\(\?\(|\(\?>)/)) {
      throw new UnsupportedExpression("a back-reference, condition or atomic group");
    }
    if (take(/^\(/)) return group();
    const anchorName = take(/^([$^]|\\[AZzbB])/);
    if (anchorName) return { type: "anchor", holds: anchor(anchorName[0], flags) };
    if (take(/^\./)) return { type: "character", fits: flags.includes("s") ? () => true : (code) => code !== NEWLINE };
    const opening = take(/^\[\^?/)?.[0];
    const member = opening ? set() : compileTest(character());
    const fits = flags.includes("i") ? inEitherCase(member) : member;
    return { type: "character", fits: opening === "[^" ? (code) => !fits(code) : fits };
  }

  function group(): Expression {
    const outerFlags = flags;
    const look = take(/^\?(<?)([=!])/);
    const [, added = "", removed = ""] = (!look && take(/^\?(?:P<\w+>|([aimsux]*)(?:-([imsx]+))?:)/)) || [];
    flags = [...flags + added].filter((flag) => !removed.includes(flag)).join("");
    const item = choice();
    if (!take(/^\)/)) fail("missing )");
    flags = outerFlags;
    return look ? { type: "look", item, behind: look[1] === "<", negated: look[2] === "!" } : item;
  }

  function set(): CharacterTest {
    const members: CharacterTest[] = [];
    do {
      const low = character();
      if (!take(/^-(?!\])/)) {
        members.push(compileTest(low));
        continue;
      }
      const high = character();
      if (typeof low !== "number" || typeof high !== "number" || low > high) fail("bad character range");
      members.push((code) => code >= low && code <= high);
    } while (!take(/^\]/));
    return (code) => members.some((fits) => fits(code));
  }

  /** One character, or a class such as `\d`. */
  function character(): number | CharacterTest {
    const [, hex, octal] = take(/^\\(?:(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8})|([0-7]{1,3}))/) ?? [];
    if (hex) return parseInt(hex.slice(1), 16);
    if (octal) return parseInt(octal, 8);
    const letter = take(/^\\([A-Za-z\d])/)?.[1];
    if (letter === "N") throw new UnsupportedExpression("a named character");
    if (letter) return CONTROLS[letter] ?? classNamed(letter, flags) ?? fail(`bad escape \\${letter}`);
    return take(/^(?:\\(.)|([^\\]))/su)?.slice(1).join("").codePointAt(0) ?? fail("unexpected end");
  }

  const expression = choice();
  return rest === "" ? expression : fail("unbalanced )");
}

function compileTest(member: number | CharacterTest): CharacterTest {
  return typeof member === "number" ? (code) => code === member : member;
}

function inEitherCase(fits: CharacterTest): CharacterTest {
  return (code) => {
    const character = String.fromCodePoint(code);
    return [character, character.toLowerCase(), character.toUpperCase()].some((text) => fits(text.codePointAt(0) ?? 0));
  };
}

function classNamed(letter: string, flags: string): CharacterTest | undefined {
  const [ascii, unicodeSource] = CLASSES[letter.toLowerCase()] ?? [];
  if (!ascii || !unicodeSource) return undefined;
  const wanted = letter in CLASSES;
  let unicode: RegExp | undefined;
  return (code) => {
    const character = String.fromCodePoint(code);
    if (code < 128) return ascii.test(character) === wanted;
    return (!flags.includes("a") && (unicode ??= new RegExp(unicodeSource, "u")).test(character)) === wanted;
  };
}

function anchor(name: string, flags: string): (text: string, at: number) => boolean {
  const byLine = flags.includes("m");
  if (name === "^" || name === "\\A") {
    return (text, at) => at === 0 || (name === "^" && byLine && text[at - 1] === "\n");
  }
  if (name === "$") {
    return (text, at) => at === text.length || (text[at] === "\n" && (byLine || at === text.length - 1));
  }
  if (name.toLowerCase() === "\\z") return (text, at) => at === text.length;
  const word = classNamed("w", flags);
  const isWord = (code: number | undefined) => code !== undefined && word?.(code);
  return (text, at) => (isWord(codeBefore(text, at)) !== isWord(text.codePointAt(at))) === (name === "\\b");
}

/** The code point that ends at this index. */
export function codeBefore(text: string, at: number): number | undefined {
  const pair = text.codePointAt(at - 2);
  return pair !== undefined && pair > 0xffff ? pair : text.codePointAt(at - 1);
}
