import { join } from "node:path";
import type { ToolContext } from "../../core/tool.ts";
import { linesThatFit, maxBodyChars } from "../output.ts";
import { firstByPath, withEngine } from "./engine.ts";
import { resolveScope } from "./scope.ts";
import type { Target } from "./target.ts";

const MAX_FILES = 1000;
/** For more files than this, reading their modification times would take longer than finding them. */
const MAX_DATED_FILES = 200;
const RECENT_MS = 24 * 60 * 60 * 1000;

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
