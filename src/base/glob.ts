import { picomatch } from "../libs/picomatch.ts";

/** `dot` lets wildcards match hidden names, `posix` makes `[!a]` a negation, and `s` allows line breaks in names. */
const OPTIONS = { dot: true, posix: true, flags: "s" };

/**
 * Makes a test for whether a path, written with `/`, matches any of the globs. Parentheses are common in folder names,
 * so they always match themselves. Those of `(a|b)` or of an extglob such as `+(a)` form a group as well. Brackets at the
 * start of a name, as in the route `[id]` or `[[...slug]]`, match themselves as well as being a class.
 */
export function globMatcher(globs: readonly string[]): (path: string) => boolean {
  const variants = globs.flatMap((glob) => {
    const withGroups = glob.replace(/(?<![@?+*!\\])\(([^()|]*)\)/g, "\\($1\\)");
    // Two readings of a negated glob would each let through what the other excludes.
    if (glob.startsWith("!")) return [withGroups];
    const readings = [withGroups, glob.replace(/(?<!\\)[()|]/g, "\\$&")];
    return [...readings, ...readings.map(withLiteralRoutes)];
  });
  const expressions = [...new Set(variants)].map((glob) => picomatch.makeRe(glob, OPTIONS));
  return (path) => globs.includes(path) || expressions.some((expression) => expression.test(path));
}

function withLiteralRoutes(glob: string): string {
  return glob.replace(/(?<=^|[/{,])\[+[^/[\]]+\]+/g, (route) => route.replace(/[[\].]/g, "\\$&"));
}
