import type { ToolContext } from "../../core/tool.ts";
import { linesThatFit, maxBodyChars } from "../output.ts";
import { firstByPath, withEngine } from "./engine.ts";
import { type MatchCollector, MAX_MATCHES, type Query, resolveScope } from "./scope.ts";
import type { Target } from "./target.ts";

const MAX_PATTERN_CHARS = 4000;

export async function findLines(query: Query, target: Target, context: ToolContext): Promise<string> {
  const { pattern } = query;
  if (pattern === "") throw new Error("pattern is empty. To list files, use glob.");
  if (/[\n\r\0]/.test(pattern) || pattern.length > MAX_PATTERN_CHARS) {
    throw new Error(`pattern must be one line of up to ${MAX_PATTERN_CHARS} characters. Search for a part of it.`);
  }
  const scope = await resolveScope(target, context);
  if (!scope) return `No matches found: ${target.path} does not exist.`;

  const first = firstByPath<{ path: string; lines: string[] }>(MAX_MATCHES);
  let total = 0;
  const collector: MatchCollector = {
    wants: first.wants,
    add(path, count, lines) {
      total += count;
      if (first.wants(path)) first.add({ path, lines });
    },
  };
  const notes = await withEngine(context, scope, (engine) => engine.lines(scope, query, collector)).catch((error) => {
    if (!(error instanceof SyntaxError)) throw error;
    throw new Error(
      `pattern is not a valid regular expression: ${error.message}\n` +
        "There is no look-around and no backreference. For plain text, leave out regex.",
    );
  });
  if (total === 0) {
    const looksLikeRegex = !query.regex && /\||\.[*+]|\\[\w.(]|^\^|\$$/.test(pattern);
    const hint = looksLikeRegex ? " The pattern was taken literally; set regex for a regular expression." : "";
    return [`No matches found.${hint}`, ...notes].join("\n");
  }

  const found = first.sorted().flatMap(({ path, lines }) => {
    const name = scope.shown(path);
    return lines.map((line) => `${name}:${line}`);
  });
  const lines = linesThatFit(found.slice(0, MAX_MATCHES), maxBodyChars(context));
  if (lines.length < total) {
    notes.push(`[${total - lines.length} more match(es) not shown. Narrow pattern, file_pattern or directory.]`);
  }
  return [`Found ${total} match(es):`, ...lines, ...notes].join("\n");
}
