import { terminalSafe } from "../base/text.ts";

/**
 * Defuses what CI runners obey in a log: `::name::` at the start of a line and `##[name]` anywhere (GitHub), and
 * `##vso[` and `##teamcity[`. A zero-width space breaks each without changing how it reads.
 */
export function withoutWorkflowCommands(text: string): string {
  return text.replace(/^((?:[^\S\r\n]|\u0085)*):(?=:)/gm, "$1:\u200b").replace(/#(?=#(vso|teamcity)?\[)/gi, "#\u200b");
}

/** Others' text as it may go to stderr, which is a terminal or a CI log. */
export function logSafe(text: string): string {
  return withoutWorkflowCommands(terminalSafe(text));
}

/** JSON in which nothing is left that a terminal or a CI runner would obey. It parses to the same value. */
export function safeJson(value: unknown, indent?: number): string {
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value, null, indent).replace(/[\x7f-\x9f\u2028\u2029]|#(?=#(vso|teamcity)?\[)/gi, escaped);
}
