import { join } from "node:path";
import { within } from "../../base/time.ts";
import type { ToolContext } from "../../core/tool.ts";
import { linesThatFit, maxBodyChars } from "../output.ts";
import { withContextLines } from "./context_lines.ts";
import { ignoredTrackedFiles } from "./tracked.ts";
import { ripgrepEngine } from "./ripgrep.ts";
import {
  type Engine,
  type MatchCollector,
  MAX_MATCHES,
  type Query,
  resolveScope,
  type Scope,
  type ShownLine,
} from "./scope.ts";
import type { Target } from "./target.ts";

const MAX_FILES = 1000;
/** For more files than this, reading their modification times would take longer than finding them. */
const MAX_DATED_FILES = 200;
const RECENT_MS = 24 * 60 * 60 * 1000;
const MAX_PATTERN_CHARS = 4000;
const MAX_CONTEXT_LINES = 50;
const TIME_LIMIT_MS = 60_000;
const LOOKS_LIKE_REGEX = /\||[.)\]][*+?]|\\.|^\^|\$$|\[\w-\w|\{\d+(?:,\d*)?\}|^\(\?i\)/;
const SKIPPED_NOTE =
  "[Binary and ignored files, and folders like node_modules, are skipped. To search one, name it as directory.]";

export async function findFiles(target: Target, context: ToolContext): Promise<string> {
  const scope = await resolveScope(target, context);
  if (!scope) return nothingFound(target);
  const first = firstByPath(MAX_FILES);
  let total = 0;
  const notes = await withEngine(context, scope, (engine, part) =>
    engine.files(part, (path) => {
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
  return "No files found. " + (glob.includes("**") ? "" : "Only **/ matches at any depth. ") +
    "Ignored files are skipped, and an ignored folder is searched only if you name it.";
}

async function recentFirst(paths: string[], root: string, { files }: ToolContext): Promise<string[]> {
  const longAgo = Date.now() - RECENT_MS;
  const dated = await Promise.all(paths.map(async (path) => {
    const info = await files.stat(join(root, path)).catch(() => undefined);
    return { path, time: Math.max(info?.modifiedMs ?? 0, longAgo) };
  }));
  return dated.sort((a, b) => b.time - a.time).map(({ path }) => path);
}

/** `regex` is undefined if the model did not say. `contextLines` is how many lines to show around each match. */
export type LineRequest = Omit<Query, "regex"> & { regex?: boolean; contextLines?: number };

export async function findLines(request: LineRequest, target: Target, context: ToolContext): Promise<string> {
  const { pattern, regex = false, contextLines = 0 } = request;
  if (pattern === "") throw new Error("pattern is empty. To list files, use glob.");
  if (/[\n\r\0]/.test(pattern) || pattern.length > MAX_PATTERN_CHARS) {
    throw new Error(`pattern must be one line of up to ${MAX_PATTERN_CHARS} characters. Search for a part of it.`);
  }
  const scope = await resolveScope(target, context);
  if (!scope) return `No matches found: ${target.path} does not exist.`;

  let found = await collectMatches({ ...request, regex }, scope, context).catch((error) => {
    if (!(error instanceof SyntaxError)) throw error;
    throw new Error(
      `pattern is not a valid regular expression: ${error.message}\n` +
        "There is no look-around and no backreference. For plain text, leave out regex.",
    );
  });
  let hint = "";
  if (found.total === 0 && !regex && LOOKS_LIKE_REGEX.test(pattern)) {
    const again = request.regex === false ? undefined : await collectAsRegex(request, scope, context);
    if (!again) hint = " The pattern was taken literally; set regex for a regular expression.";
    else if (again.total > 0) {
      found = {
        ...again,
        notes: ["[The text itself is not there, so it was taken as a regular expression.]", ...again.notes],
      };
    }
  }
  const { total, files, notes } = found;
  if (total === 0) return [`No matches found.${hint}`, ...scope.listed ? [] : [SKIPPED_NOTE], ...notes].join("\n");

  const { lines, matches } = await formatMatches(files, Math.min(contextLines, MAX_CONTEXT_LINES), scope, context);
  if (matches < total) {
    notes.push(`[${total - matches} more match(es) not shown. Narrow pattern, file_pattern or directory.]`);
  }
  return [`Found ${total} match(es):`, ...lines, ...notes].join("\n");
}

type FileMatches = { path: string; lines: ShownLine[] };

async function collectMatches(query: Query, scope: Scope, context: ToolContext) {
  const first = firstByPath<FileMatches>(MAX_MATCHES);
  let total = 0;
  const collector: MatchCollector = {
    wants: first.wants,
    add(path, count, lines) {
      total += count;
      if (first.wants(path)) first.add({ path, lines });
    },
  };
  const notes = await withEngine(context, scope, (engine, part) => engine.lines(part, query, collector));
  return { total, files: first.sorted(), notes };
}

/** Gives undefined if the pattern is no regular expression, or one that every line would match, as `a || b` is. */
async function collectAsRegex({ pattern, caseSensitive }: LineRequest, scope: Scope, context: ToolContext) {
  // In grep's basic syntax, `\|` separates alternatives.
  const expression = /(?<!\\)\|/.test(pattern) ? pattern : pattern.replaceAll("\\|", "|");
  if (/^\s*\||(?<!\\)\|\s*(?:\||$)/.test(expression)) return undefined;
  return await collectMatches({ pattern: expression, caseSensitive, regex: true }, scope, context).catch((error) => {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  });
}

/** Formats as many matches as fit, in grep's way: `path:number:text`. A line of context is only `number-text`. */
async function formatMatches(files: FileMatches[], contextLines: number, scope: Scope, context: ToolContext) {
  const lines: string[] = [];
  let [matches, room] = [0, maxBodyChars(context)];
  for (const file of files) {
    const own = file.lines.slice(0, MAX_MATCHES - matches);
    if (own.length === 0) break;
    const shown = contextLines > 0
      ? await withContextLines(join(scope.root, file.path), own, contextLines, context)
      : own;
    for (const [index, { number, text, isContext }] of shown.entries()) {
      const startsGroup = contextLines > 0 && lines.length > 0 && shown[index - 1]?.number !== number - 1;
      const line = (startsGroup ? "--\n" : "") +
        (isContext ? `${number}-${text}` : `${scope.shown(file.path)}:${number}:${text}`);
      if ((room -= line.length + 1) < 0 && lines.length > 0) return { lines, matches };
      lines.push(line);
      if (!isContext) matches++;
    }
  }
  return { lines, matches };
}

/** Runs a search under a time limit, with ripgrep if the file system has it. Gives the notes to add to the result. */
function withEngine(
  { files, signal }: ToolContext,
  scope: Scope,
  search: (engine: Engine, part: Scope) => Promise<string[]>,
) {
  const message = `The search took over ${TIME_LIMIT_MS / 1000} s. Name a narrower directory.`;
  return within({ ms: TIME_LIMIT_MS, message, signal }, async (signal) => {
    const portable = async () => (await import("./portable.ts")).portableEngine(files, signal);
    async function searchWith(engine: Engine): Promise<string[]> {
      const listed = await ignoredTrackedFiles(scope, engine, files);
      if (listed.length === 0) return await search(engine, scope);
      // The walk may find a listed file too, if an ignore file has changed since the list was made.
      const apart = new Set(listed);
      const walked = await search(engine, { ...scope, includes: (path) => !apart.has(path) && scope.includes(path) });
      // There may be more files than fit on ripgrep's command line.
      return [...walked, ...await search(await portable(), { ...scope, listed })];
    }
    const walk = async () => searchWith(await portable());
    const unreadable = !files.ripgrep
      ? await walk()
      : await searchWith(ripgrepEngine(files.ripgrep.bind(files), signal))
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
