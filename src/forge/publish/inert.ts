// Makes a model's Markdown safe to post. A zero-width space breaks whatever a forge or a bot would act on, without
// changing how it reads. Forges disagree on where inline code ends, so it is treated as prose. Code blocks are written
// anew in a form that every forge takes for code.
import { markInvisible } from "../../base/invisible.ts";
import { clip, oneLine, terminalSafe } from "../../base/text.ts";
import { codeFence, fencedBlock } from "../../views/format.ts";
import { splitAtFences } from "../fences.ts";

const BREAK = "\u200b";

const CLOSING_KEYWORD = "(?:clos(?:e[sd]?|ing)|resolv(?:e[sd]?|ing)|(?:fix|implement|reopen)(?:e?s|ed|ing)?)(?![a-z])";

/** `#1`, `owner/name#1`, a URL, or a key such as `GH-1`, with any markup before it. */
const ISSUE_REFERENCE = String
  .raw`(?:[\W_]{0,40}?\S{0,200}?(?:[#!]|(?:issues|items|pulls?)/)|[\s:*_[]{1,40}\w{2,20}-)\d`;

/** What is obeyed in raw text, and so in code too. Each match is the one character before the break. */
const ACTIVE_ANYWHERE = [
  // A slash command of GitLab's or of a bot, unlike a path or a comment.
  /\/(?=[a-z][\w-]*(?:\s|$))(?<=^[^\S\n]*\/)/gim,
  // A keyword that closes or reopens the issue which follows it.
  new RegExp(`(?<![a-z])(?=${CLOSING_KEYWORD}(?:[\\W_]{1,9}issues?)?${ISSUE_REFERENCE})[a-z]`, "gi"),
  // A squashed pull request's text becomes a commit message, where these turn CI off.
  /\[(?=(?:skip|no)[ -](?:ci|actions)\]|(?:ci|actions)[ -]skip\])|s(?=kip-checks:)/gi,
];

const ACTIVE_IN_PROSE = [
  /(?<![a-z\d])@(?=\S)/gi,
  // Images, Gitea's [[links]], which can be images too, and HTML.
  /!(?=\\?\[)|\[(?=\[)|<(?=[a-z/!?])/gi,
  // An entity can spell any of the above.
  /&(?=#?\w+;)/g,
  // These open blocks of mathematics or quotations, inside which a fence would not start a code block.
  /\$(?=\$)|>(?=>>)/g,
  /\\(?=\[)(?<=^[^\S\n]*\\)/gm,
  // A code block that is not one of ours, such as one in a quotation, must not be a suggestion or be drawn.
  /[`~](?=[`~]{2})/g,
];

/** A block in one of these languages is drawn or offered as a change, and not shown as text. */
const ACTIVE_LANGUAGE = /^(suggestion|mermaid|math|glql|geojson|topojson|stl|graphviz|vega)|uml|diag$/i;

function broken(text: string, patterns: readonly RegExp[]): string {
  return patterns.reduce((result, pattern) => result.replace(pattern, `$&${BREAK}`), text);
}

function visible(text: string): string {
  return markInvisible(terminalSafe(text));
}

function inertProse(text: string): string {
  const withBareLinks = text.replace(/<(https?:\/\/[^\s<>]+)>/g, "$1");
  return broken(withBareLinks, [...ACTIVE_ANYWHERE, ...ACTIVE_IN_PROSE]);
}

/** Untrusted Markdown that mentions nobody, loads no image, closes no issue and runs no command. */
export function inertMarkdown(text: string, maxChars: number): string {
  for (let keptChars = maxChars;; keptChars = Math.floor(keptChars * 0.8)) {
    const parts = splitAtFences(visible(clip(text, keptChars))).map(({ text, info }) =>
      info === undefined ? inertProse(text).replace(/^\n+/, "").trimEnd() : inertCode(text, info)
    );
    const inert = parts.filter(Boolean).join("\n\n");
    if (inert.length <= maxChars) return inert;
  }
}

/** The same for one line, such as a title. */
export function inertLine(text: string, maxChars: number): string {
  return clip(inertProse(visible(oneLine(text, maxChars))), maxChars);
}

export function inertCode(text: string, info = ""): string {
  const word = /^[\w+#-]{1,30}/.exec(info)?.[0] ?? "";
  // GitLab's search for commands takes any line of backticks for a block's end, and renderers cap a fence's length.
  const content = broken(visible(text), [...ACTIVE_ANYWHERE, /^`(?=``)|`{16}(?=`)/gm]);
  return fencedBlock(content, ACTIVE_LANGUAGE.test(word) ? "" : word);
}

/** A block that holds exactly this text, or undefined if that would not be inert. */
export function exactCode(text: string, info: string): string | undefined {
  const fence = codeFence(text, 3);
  const content = text === "" ? "" : `${text}\n`;
  return inertCode(text) === fencedBlock(text) ? `${fence}${info}\n${content}${fence}` : undefined;
}
