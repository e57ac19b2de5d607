import { join } from "node:path";
import { within } from "../../base/time.ts";
import type { ToolContext } from "../../core/tool.ts";
import { linesThatFit, maxBodyChars } from "../output.ts";
import { ripgrepEngine } from "./ripgrep.ts";
import { type Engine, type MatchCollector, MAX_MATCHES, type Query, resolveScope, type Scope } from "./scope.ts";
import type { Target } from "./target.ts";

const MAX_FILES = 1000;
/** For more files than this, reading their modification times would take longer than finding them. */
const MAX_DATED_FILES = 200;
const RECENT_MS = 24 * 60 * 60 * 1000;
const MAX_PATTERN_CHARS = 4000;
const TIME_LIMIT_MS = 60_000;

export async function findFiles(target: Target, context: ToolContext): Promise<string> {
  const scope = await resolveScope(target, context);
  if (!scope) return nothingFound(target);
  const first = firstByPath(MAX_FILES);
  let total = 0;
  const notes = await withEngine(context, scope, (engine) =>
    engine.files(scope, (path) => {
      total++;
      if (first.wants(path)) first.add({ path });
    }));
  if (total === 0) return [nothingFound(target), ...notes].join("\n");

  let paths = first.sorted().map(({ path }) => path);
  if (total > 1 && total <= MAX_DATED_FILES) paths = await recentFirst(paths, scope.root, context);
  const lines = linesThatFit(paths.map(scope.shown), maxBodyChars(context));
  if (lines.length < total) notes.push(`[${total - lines.length} more not shown. Narrow the pattern or directory.]`);
  return [`Found ${total} file(s):`, ...lines, ...notes].join("\n");
}

function nothingFound({ glob }: Target): string {
  return "No files found. " +
    (glob.includes("**") ? "An ignored folder is searched only if you name it." : "Only **/ matches at any depth.");
}

async function recentFirst(paths: string[], root: string, { files }: ToolContext): Promise<string[]> {
  const longAgo = Date.now() - RECENT_MS;
  const dated = await Promise.all(paths.map(async (path) => {
    const info = await files.stat(join(root, path)).catch(() => undefined);
    return { path, time: Math.max(info?.modifiedMs ?? 0, longAgo) };
  }));
  return dated.sort((a, b) => b.time - a.time).map(({ path }) => path);
}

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

  const found = first.sorted().flatMap(({ path, lines }) => lines.map((line) => `${scope.shown(path)}:${line}`));
  const lines = linesThatFit(found.slice(0, MAX_MATCHES), maxBodyChars(context));
  if (lines.length < total) {
    notes.push(`[${total - lines.length} more match(es) not shown. Narrow pattern, file_pattern or directory.]`);
  }
  return [`Found ${total} match(es):`, ...lines, ...notes].join("\n");
}

/** Runs a search under a time limit, with ripgrep if the file system has it. Gives the notes to add to the result. */
function withEngine({ files, signal }: ToolContext, scope: Scope, search: (engine: Engine) => Promise<string[]>) {
  const message = `The search took over ${TIME_LIMIT_MS / 1000} s. Name a narrower directory.`;
  return within({ ms: TIME_LIMIT_MS, message, signal }, async (signal) => {
    const walk = async () => search((await import("./portable.ts")).portableEngine(files, signal));
    const unreadable = !files.ripgrep ? await walk() : await search(ripgrepEngine(files.ripgrep.bind(files), signal))
      // ripgrep cannot start, as when the temp folder is mounted noexec. It has given no output, so nothing counts
      // twice.
      .catch((error) => error?.name === "NotSupported" ? walk() : Promise.reject(error));
    return unreadable.some(scope.mayRead) ? ["[Some files or folders could not be read.]"] : [];
  });
}

/** Keeps the first `limit` items in the order of their paths, in bounded memory however many are added. */
function firstByPath<Item extends { path: string }>(limit: number) {
  let items: Item[] = [];
  let cutoff: string | undefined;
  const sorted = () => items = items.sort((a, b) => a.path < b.path ? -1 : 1).slice(0, limit);
  return {
    sorted,
    wants: (path: string) => cutoff === undefined || path < cutoff,
    add(item: Item): void {
      if (items.push(item) >= 2 * limit) cutoff = sorted().at(-1)!.path;
    },
  };
}
