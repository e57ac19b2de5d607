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

/** What models write in place of a comma, as in `*.ts *.tsx` and `*.ts|*.tsx`. */
const OTHER_SEPARATOR = /(?<=\.\w+|\})[ ;|]+(?=\*)(?![^(]*\))/g;

/** Splits a list of globs at the commas that are in no braces or brackets. */
export function splitPatterns(list: string): string[] {
  return list.split(/,(?![^{[]*[}\]])/);
}

/** As with grep's `--include`, a pattern without a slash is for names at any depth. It may be a list of patterns. */
export function searchTarget({ file_pattern, directory }: { file_pattern?: string; directory?: string }): Target {
  const patterns = splitPatterns(file_pattern?.replace(OTHER_SEPARATOR, ",") ?? "").map((pattern) => pattern.trim())
    .filter(Boolean);
  const [first = "**/*", ...others] = patterns.map((it) => it.includes("/") ? it : it.replace(/^!?/, "$&**/"));
  if (others.length === 0) return parseTarget(first, directory);
  if (patterns.some((pattern) => /^(?:!|\/|~\/|\.\.\/)/.test(pattern))) {
    throw new Error("in a list, file_pattern takes only patterns below directory, and none with !");
  }
  return parseTarget(`{${[first, ...others].map((it) => it.replace(/^\.\//, "")).join(",")}}`, directory);
}
