// A hook's `if`: one rule in the form `Tool` or `Tool(pattern)`. In doubt it matches, since the hook may be a guard.
import { absolutePath, relativePath } from "../../base/paths.ts";
import type { GovernedCall } from "../../core/extension.ts";
import type { Places } from "../../core/places.ts";
import type { Effect } from "../../core/tool.ts";
import { parseHost } from "../../policy/domains.ts";
import { compileGlob, compilePattern } from "../../policy/patterns.ts";
import { isComplete, parseCommandLine } from "../../policy/shell/command_line.ts";
import { programName, type Word } from "../../policy/shell/words.ts";
import { compileNamePattern, nameAndAliases } from "../tool_aliases.ts";
import type { Hook } from "./hook.ts";

type CallFilter = NonNullable<Hook["filter"]>;

/** Undefined if the text is not one such rule. */
export function parseFilter(text: string): CallFilter | undefined {
  const [, tool, pattern] = /^([\w*-]+)(?:\((.*)\))?$/.exec(text.trim().replace(/\s+/g, " ")) ?? [];
  if (tool === undefined || /\)[\s|&,]+\w+\(/.test(pattern ?? "")) return undefined;
  return { tool, pattern: pattern?.trim() || undefined };
}

export async function matchesCall(filter: CallFilter, { tool, args }: GovernedCall, places: Places): Promise<boolean> {
  // In a rule, `Edit` stands for every tool that changes a file.
  const names = [...nameAndAliases(tool.name), ...tool.name === "write_file" ? ["Edit"] : []];
  const named = compileNamePattern(filter.tool);
  if (!names.some((name) => named.test(name))) return false;
  const { pattern } = filter;
  const effects = tool.effects?.(args) ?? [];
  if (pattern === undefined || pattern === "*" || effects.length === 0) return true;
  return (await Promise.all(effects.map((effect) => matchesEffect(pattern, effect, places)))).includes(true);
}

function matchesEffect(pattern: string, effect: Effect, places: Places): boolean | Promise<boolean> {
  if (effect.kind === "command") return matchesCommandLine(pattern.replace(/:\*$/, " *"), effect.command);
  if (effect.kind !== "fetch") return matchesPath(pattern, absolutePath(effect.path, places), places);
  const domain = /^domain:(.+)/.exec(pattern)?.[1];
  const host = parseHost(effect.url);
  return domain === undefined || host === undefined || host === parseHost(domain) ||
    compileNamePattern(domain).test(host);
}

/** The pattern is tried on each simple command, with and without its wrappers. `git *` also matches a bare `git`. */
async function matchesCommandLine(pattern: string, source: string): Promise<boolean> {
  const expression = pattern.replace(/[\\^$.+?()[\]{}|]/g, "\\$&").replaceAll("*", ".*").replace(/ \.\*$/, "(?: .*)?");
  const { search } = compilePattern(`(?s)\\A${expression}\\Z`);
  // A pattern with a pipe or a redirect spans several commands, so it is searched for in the whole line.
  const searchLine = /[|&;<>]/.test(pattern) ? compilePattern(`(?s)${expression}`).search : search;
  const [fixedStart = ""] = pattern.split("*");

  function matchesWords(words: readonly Word[]): boolean {
    const unquoted = words.map(({ value }) => value);
    const unknownAt = /^\w+=/.test(unquoted[0] ?? "") ? -1 : words.findIndex(({ kind }) => kind !== "literal");
    return [words.map(({ text }) => text), unquoted, [programName(words[0]), ...unquoted.slice(1)]].some((values) => {
      if (unknownAt === -1) return search(values.join(" ")) !== false;
      // An expansion can become anything, so only the words before it can rule the command out.
      const known = values.slice(0, unknownAt).join(" ");
      return known.startsWith(fixedStart) || fixedStart.startsWith(known);
    });
  }

  const line = await parseCommandLine(source);
  return !isComplete(line) || searchLine(source.trim()) !== false ||
    line.commands.some(({ layers }) => layers.some(matchesWords));
}

/** A pattern starts at the root with `//`, at home with `~/`, and otherwise at the working directory. */
function matchesPath(pattern: string, path: string, { workingDirectory, home }: Places): boolean {
  const [, start, rest = ""] = /^(\/\/|~\/|\.?\/)?(.*?)\/?$/s.exec(pattern === "~" ? "~/" : pattern)!;
  const folder = start === "//" ? "/" : start === "~/" ? home : workingDirectory;
  if (folder === undefined || rest === "" || rest === ".") return true;
  // A bare name matches at any depth, and a folder's name matches all that is in it.
  const glob = start === undefined && !rest.includes("/") ? `**/${rest}` : rest;
  const below = relativePath(folder, path);
  return [glob, `${glob}/**`].some((glob) => compileGlob(glob)(below) !== false);
}
