import { compileSearch, type Search } from "./regex/matcher.ts";
import { type Expression, parseExpression, UnsupportedExpression } from "./regex/syntax.ts";

/** A pattern from a rule's `args`. */
export type Pattern = {
  source: string;
  search: Search;
  /** It is one negative look-ahead, such as `^(?!src/)`: it matches everything except what it names. */
  isExclusion: boolean;
  /** Why it cannot be matched in bounded time. */
  problem?: string;
  /** Why it is no regular expression. */
  syntaxError?: string;
  /** For an invalid expression such as `*deploy*`, the search that reads `*` as a wildcard. */
  asWildcards?: Search;
};

/** An invalid expression matches only its own text. The search for one with no time bound always gives undefined. */
export function compilePattern(source: string): Pattern {
  const literal = spelledOut(source);
  // Suggested rules have this form, and can be longer than an automaton may be.
  if (literal !== undefined && exactPattern(literal) === source) {
    return { source, search: (text) => text === literal || text === `${literal}\n`, isExclusion: false };
  }
  try {
    const expression = parseExpression(source);
    return { source, search: compileSearch(expression), isExclusion: isExclusion(source, expression) };
  } catch (error) {
    if (error instanceof SyntaxError) {
      const asWildcards = source.includes("*")
        ? compilePattern(`(?s)${exactPattern(source).replaceAll("\\*", ".*")}`).search
        : undefined;
      return { source, search: (text) => text === source, isExclusion: false, syntaxError: error.message, asWildcards };
    }
    const problem = error instanceof UnsupportedExpression ? error.message : "too many nested groups";
    return { source, search: () => undefined, isExclusion: false, problem };
  }
}

function isExclusion(source: string, expression: Expression): boolean {
  const [only, other] = expression.type === "choice" ? expression.items : [];
  const tail = /^(?:\^|\\A)\(\?!.*\)(\.[*+])?(\$?)$/s.exec(source);
  return tail !== null && !other && only?.type === "sequence" &&
    only.items.length === 2 + (tail[1] ? 1 : 0) + (tail[2] ? 1 : 0);
}

/** Fits whole names, as a glob or as a regular expression. */
export function compileToolPattern(source: string): Search {
  if (source === "*") return () => true;
  if (/^\w+$/.test(source)) return (name) => name === source;
  const asExpression = compilePattern(`\\A(?:${source})\\Z`).search;
  const asGlob = compileGlob(source);
  return (name) => asGlob(name) || asExpression(name);
}

/** Fits whole paths. `*` and `?` stay within a name, `**` crosses folders, and dots are not special. */
export function compileGlob(glob: string): Search {
  const wildcards: Record<string, string> = { "**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]" };
  const translate = (text: string): string =>
    text.replace(/\*\*\/?|\[!?[^\]]+\]|\{[^{}]*,[^{}]*\}|\W/gu, (token) => {
      if (token in wildcards) return wildcards[token] ?? "";
      if (token.length > 1 && token.startsWith("[")) return token.replace("[!", "[^");
      if (token.length > 1 && token.startsWith("{")) {
        return `(?:${token.slice(1, -1).split(",").map(translate).join("|")})`;
      }
      return `\\${token}`;
    });
  return compilePattern(`(?s)\\A${translate(glob)}\\Z`).search;
}

/** Names the syntax in a glob that other dialects take and `compileGlob` reads as plain text. */
export function unsupportedGlobSyntax(glob: string): string | undefined {
  if (/\{[^{}]*\{[^{}]*,/.test(glob) || /\{[^{}]*,[^{}]*\{/.test(glob)) return "nested braces";
  if (/\{\w+\.\.\w+\}/.test(glob)) return "a range in braces";
  if (/(^|[/.*])[@!]\(|(^|\/)[+?*]\(/.test(glob)) return "an extended glob such as @(a|b)";
  return undefined;
}

/** The pattern that fits this text and no other. */
export function exactPattern(text: string): string {
  return `^${escapePattern(text)}$`;
}

export function escapePattern(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** Why a pattern fits every value although it does not look so, if it does. */
export function accidentalCatchAll(source: string): string | undefined {
  if (source.trim() === "") return "is empty";
  if (!source.includes("|") || /\*|\(\?!/.test(source)) return undefined;
  const { search } = compilePattern(source);
  return search("") && search("\u0001") ? "has an empty alternative" : undefined;
}

/** The one text that a pattern spells out between `^` and `$`, if it does. */
export function spelledOut(source: string): string | undefined {
  const body = /^(?:\^|\\A)((?:[^\\^$*+?()[\]{}|]|\\[^A-Za-z\d])*)(?:\$|\\Z)$/.exec(source)?.[1];
  return body?.replace(/\\(.)/gs, "$1");
}
