import { terminalSafe } from "../base/text.ts";

/**
 * Defuses what CI runners obey in a log: `::name::` at the start of a line and `##[name]` anywhere (GitHub), and
 * `##vso[` and `##teamcity[`. A zero-width space breaks each without changing how it reads.
 */
export function withoutWorkflowCommands(text: string): string {
  return text.replace(/^((?:[^\S\r\n]|\u0085)*):(?=:)/gm, "$1:\u200b").replace(/#(?=#(vso|teamcity)?\[)/gi, "#\u200b");
}

/** Makes untrusted text safe for stderr, which is a terminal or a CI log. */
export function logSafe(text: string): string {
  return withoutWorkflowCommands(terminalSafe(text));
}

/** Writes JSON with terminal control codes and CI workflow commands escaped. It parses to the same value. */
export function safeJson(value: unknown, indent?: number): string {
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value, null, indent).replace(/[\x7f-\x9f\u2028\u2029]|#(?=#(vso|teamcity)?\[)/gi, escaped);
}

/** Copies a JSON value, with known secrets masked in each of its strings. */
export function maskStrings<T>(value: T, secrets: { mask(text: string): string }): T {
  return JSON.parse(JSON.stringify(value, (_key, it) => typeof it === "string" ? secrets.mask(it) : it));
}
