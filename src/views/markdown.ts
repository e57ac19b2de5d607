// Markdown for forges and step summaries, which limit its size.
import { firstAndMore, headAndTail, oneLine, terminalSafe } from "../base/text.ts";
import { codeFence } from "./format.ts";

const MAX_BLOCK_CHARS = 20_000;
const MAX_SPAN_CHARS = 300;
const MAX_ITEMS = 100;

/** A list under a title, or nothing if it is empty. */
export function list<T>(title: string, items: readonly T[], show: (item: T) => string): string {
  if (items.length === 0) return "";
  const lines = firstAndMore(items, MAX_ITEMS, show);
  return `**${title}**\n\n${lines.map((line) => `- ${line}`).join("\n")}`;
}

export function codeSpan(text: string): string {
  const { content, fence } = fenced(oneLine(text, MAX_SPAN_CHARS), 1);
  return `${fence} ${content} ${fence}`;
}

export function codeBlock(text: string): string {
  const { content, fence } = fenced(headAndTail(text, MAX_BLOCK_CHARS).trimEnd(), 3);
  return content && `${fence}text\n${content}\n${fence}`;
}

/** A fence is longer than any run of backticks in the text. Renderers cap its length, so long runs are broken up. */
function fenced(text: string, shortest: number): { content: string; fence: string } {
  const content = terminalSafe(text).replace(/`{16}(?=`)/g, "$&\u200b");
  return { content, fence: codeFence(content, shortest) };
}
