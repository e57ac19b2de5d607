import { isAbsolute } from "node:path";

/** Where a search starts, and the glob for paths below that. An empty glob means `path` itself. */
export type Target = { directory: string; path: string; glob: string };

/**
 * Moves a pattern's literal leading folders into the path that is searched. That way policy judges the real place,
 * nothing else is walked, and an ignored folder is searched if the pattern names it.
 */
export function parseTarget(pattern: string, directory?: string): Target {
  directory ||= ".";
  const wildcard = pattern.search(/^!|[*?[{\\]|[@+!]\(/);
  const end = wildcard < 0 ? pattern.length : pattern.lastIndexOf("/", wildcard) + 1;
  const base = pattern.slice(0, end);
  const path = isAbsolute(base) || base.startsWith("~/") ? base : base ? `${directory}/${base}` : directory;
  return { directory, path, glob: pattern.slice(end) };
}

/** As with grep's `--include`, a pattern without a slash is for names at any depth. */
export function searchTarget({ file_pattern, directory }: { file_pattern?: string; directory?: string }): Target {
  const pattern = file_pattern || "*";
  return parseTarget(pattern.includes("/") ? pattern : pattern.replace(/^!?/, "$&**/"), directory);
}
