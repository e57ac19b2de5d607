// A maintainer approves an issue as the forge shows it. What the page hides must not reach the model.
import { clip, headAndTail, stripEscapeSequences, terminalSafe } from "../../base/text.ts";
import { fencedBlock } from "../../views/format.ts";
import { splitAtFences } from "../fences.ts";

/** Joiners and single variation selectors stay, since scripts and emoji need them. */
const UNSEEN_CHARACTERS =
  /[\u200c\u200d\p{Variation_Selector}]{3,}|(?![\u200c\u200d\ufe00-\ufe0f])\p{Default_Ignorable_Code_Point}/gu;

/** These go from code too, because whether a forge takes a line for code can depend on the HTML around it. */
const HTML_COMMENT = /<!--[\s\S]*?-->/g;

/** The elements whose content is not shown. */
const UNSHOWN = "script|style|template|title|noscript|iframe|object|svg|math";

const HIDDEN_IN_PROSE: readonly (readonly [RegExp, string])[] = [
  [new RegExp(String.raw`<(${UNSHOWN})\b[\s\S]*?</\1\s*>`, "gi"), ""],
  // The other things that HTML takes for comments.
  [/<\?[\s\S]*?\?>|<!\[CDATA\[[\s\S]*?\]\]>|<![a-z][^>]*>/gi, ""],
  // What is never closed hides all that follows, unless it is only quoted as code.
  [new RegExp(String.raw`(?<!\x60)<(?:!--|\?|!\[CDATA\[|(?:${UNSHOWN})\b)[\s\S]*`, "gi"), ""],
  // A tag's attributes. Its name stays, since in code it may be a type's argument.
  [/<(\/?[a-z][\w-]{0,30})[\s/](?:"[^"]*"|'[^']*'|[^"'<>])*>/gi, "<$1>"],
  [/<\/?[a-z][\w-]{31,}[^<>]*>/gi, ""],
  // An image's alternative text, a link with no text, and a link's title.
  [/!\[(?:[^[\]]|\[[^[\]]*\])*\]/g, "![image]"],
  [/\[\s*\]\([^()]*\)/g, ""],
  [/(\]\(\s*[^\s()]*)\s+(?:"[^"]*"|'[^']*'|\([^()]*\))\s*\)/g, "$1)"],
  // A link's definition, which is the usual way to write a comment in Markdown.
  [/^[ >*+-]*\[(?!\^)[^[\]]+\]:\s*(?:<[^<>\n]*>|\S+)(?:\s+(?:"[^"]*"|'[^']*'|\([^()]*\)))?[ \t]*$/gm, ""],
];

/** Forges allow more than this, but the search for hidden parts has to end soon on any text. */
const MAX_INPUT_CHARS = 70_000;

function plain(text: string): string {
  return terminalSafe(stripEscapeSequences(text).replace(UNSEEN_CHARACTERS, ""));
}

/** Markdown from a forge, without what its page does not show, in at most `maxChars`. */
export function visibleText(markdown: string, maxChars: number): string {
  const parts = splitAtFences(plain(clip(markdown, MAX_INPUT_CHARS)).replace(HTML_COMMENT, ""));
  let isInHtml = false;
  const shown = parts.map(({ text, info }) => {
    if (info !== undefined) {
      return fencedBlock(isInHtml ? withoutHiddenMarkup(text) : text, /^[\w+#-]{0,20}/.exec(info)![0]);
    }
    // A fence that follows HTML with no blank line between them is part of that HTML.
    isInHtml ||= /<[a-z/!?]/i.test(text.split(/\n[ \t]*(?:\n|$)/).at(-1)!) || /<(pre|textarea)\b/i.test(text);
    return withoutHiddenMarkup(text);
  });
  return headAndTail(shown.filter(Boolean).join("\n").trim(), maxChars);
}

function withoutHiddenMarkup(text: string): string {
  return HIDDEN_IN_PROSE.reduce((rest, [pattern, replacement]) => rest.replace(pattern, replacement), text);
}

/** The end of a job's log as a terminal would show it, without the runner's timestamps and clean-up. */
export function visibleLog(log: string, maxChars: number): string {
  const lines = log.split(/\r?\n/).map((line) =>
    plain(line.replace(/\r+$/, "").split("\r").at(-1)!).replace(/^\d{4}-\d\d-\d\dT[\d:.]+Z /, "")
  );
  const lastError = lines.findLastIndex((line) => line.startsWith("##[error]"));
  const text = lines.slice(0, lastError < 0 ? undefined : lastError + 1).join("\n").trimEnd();
  if (text.length <= maxChars) return text;
  return `[… earlier lines left out …]\n${text.slice(-maxChars).replace(/^.{0,500}\n/, "").toWellFormed()}`;
}
