import { isJsonObject } from "../base/json.ts";
import { didYouMean } from "../base/text.ts";
import type { Tool } from "../core/tool.ts";
import { isHostEntry } from "./domains.ts";
import { unsupportedGlobSyntax } from "./patterns.ts";
import type { ActiveRule } from "./rules.ts";

const INVISIBLE = /(?! )[\p{Zs}\p{Cf}]/u;

/**
 * The ways in which a rule cannot do what its author meant. `tools` are those whose arguments are known. A rule whose
 * tool mentions one of `pendingSources` is not said to fit no tool, since those tools have yet to be discovered.
 */
export function warningsAbout(
  active: ActiveRule,
  toolNames: readonly string[],
  tools: readonly Tool[],
  pendingSources: readonly string[] = [],
): string[] {
  const { tool = "*" } = active.rule;
  const fitting = toolNames.filter((name) => active.fitsTool(name));
  if (fitting.length === 0 && pendingSources.some((source) => tool.includes(source))) return [];
  const strays = strayCharacters(active);
  const problems = strays.length > 0
    ? strays
    : fitting.length === 0
    ? [`fits no tool${didYouMean(tool, toolNames)}`]
    : [...unknownArguments(active, fitting, tools), ...unusablePatterns(active), ...strayEntries(active)];
  return problems.map((problem) => `The ${active.action} rule for "${tool}" in ${active.source} ${problem}`);
}

/** Characters that come with pasted text and that nobody sees. They are the cause of whatever else seems wrong. */
function strayCharacters({ rule: { tool = "*", args = {}, domain } }: ActiveRule): string[] {
  const hosts = [...domain?.allowlist ?? [], ...domain?.blocklist ?? []];
  const texts = [
    { place: "its tool", text: tool },
    ...hosts.map((text) => ({ place: "a host", text })),
    ...Object.keys(args).map((text) => ({ place: "an argument's name", text })),
    ...Object.entries(args).map(([name, text]) => ({
      place: `its pattern for ${name}`,
      text,
      isCommand: name === "command",
    })),
  ];
  return texts.flatMap(({ place, text, isCommand }: { place: string; text: string; isCommand?: boolean }) => {
    const invisible = INVISIBLE.exec(text)?.[0].codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
    if (invisible) return `may fit nothing: ${place} has the invisible character U+${invisible}; type it anew`;
    const hasStray = isCommand ? hasStraySpace(text) : text !== text.trim();
    return hasStray ? `may fit nothing: ${place}, ${JSON.stringify(text)}, has stray white space` : [];
  });
}

/** A command's words are joined by single spaces. In its pattern, one space at the end marks where a word ends. */
function hasStraySpace(pattern: string): boolean {
  const atAnEdge = /^\^?\s+(?![*?\s-])|(?<!\\)\$\s+$|\n$| {2}$/.test(pattern);
  return atAnEdge || (/\w {2,}\w/.test(pattern) && !/["'\n]/.test(pattern));
}

function unknownArguments(active: ActiveRule, fitting: readonly string[], tools: readonly Tool[]): string[] {
  const fittingTools = fitting.map((name) => tools.find((tool) => tool.name === name));
  const { domain } = active.rule;
  // A domain rule needs no `url` argument where the tool may declare a fetch effect.
  const mayFetch = fittingTools.some((tool) => tool?.effects && (tool.kind ?? "fetch") === "fetch");
  if (domain && domain.url_arg === undefined && mayFetch) return [];
  const schemas = fittingTools.map((tool) => tool?.parameters.properties);
  if (!schemas.every(isJsonObject)) return [];
  const known = [...new Set(schemas.flatMap(Object.keys))];
  return active.conditions.filter((name) => !known.includes(name)).map((name) =>
    `goes by "${name}", which is no argument of that tool (it has: ${known.join(", ") || "none"})`
  );
}

function unusablePatterns(active: ActiveRule): string[] {
  const allows = active.action === "allow";
  return active.conditions.flatMap((argument) => {
    const { source, problem, syntaxError, asWildcards } = active.pattern(argument);
    const subject = `its pattern for ${argument}`;
    // In a command or a regular expression, the same characters may be meant as they stand.
    const globSyntax = argument !== "command" && !/[\\^$]|\.[*+]/.test(source) && unsupportedGlobSyntax(source);
    if (globSyntax) {
      return `may fit nothing: ${subject} has ${globSyntax}, which rules do not take; write a regular expression`;
    }
    if (syntaxError && (allows || !asWildcards)) {
      return `fits one exact text only: ${subject} is no regular expression (${syntaxError})`;
    }
    const effect = allows ? "allows nothing" : "applies to every value";
    return problem ? `${effect}: ${subject} has ${problem}, which cannot be matched in bounded time` : [];
  });
}

function strayEntries({ rule: { domain } }: ActiveRule): string[] {
  return [...domain?.allowlist ?? [], ...domain?.blocklist ?? []].filter((entry) => !isHostEntry(entry)).map((entry) =>
    `lists "${entry}", which is not a host; write example.org, or .example.org for its subdomains too`
  );
}
