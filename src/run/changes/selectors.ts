import { dirname, join, relative, sep } from "node:path";
import { globMatcher } from "../../base/glob.ts";
import { isWithin, parentsOf } from "../../base/paths.ts";
import type { FileSystem } from "../../core/ports/capabilities.ts";
import { ignore } from "../../libs/ignore.ts";
import { unlessFailing } from "../../os/files.ts";
import { findCheckout } from "../../os/git/checkout.ts";
import { entering, type IgnoreRules, ignoringAll, isIgnored, rulesIn } from "../../os/git/ignore_rules.ts";
import type { Selector } from "../../os/walk.ts";

/** What we write into a workspace ourselves. */
export const OWN_RECORDS = /^\.agentao\/(replays($|\/)|memory\.db|\.gitignore$)|^\.agentao-aside-/;

const REMEMBERED_PATHS = 2_000;

/** Takes what git would not ignore, by the ignore files as they are now. */
export function unignored(root: string, files: FileSystem): Selector<IgnoreRules> {
  const base = join(root, sep);
  const top = findCheckout(root)?.top ?? root;
  let judged = 0;
  const gitRulesIn = (folder: string, outer: IgnoreRules, has: (name: string) => boolean) =>
    rulesIn(folder, outer, {
      files: { readBytes: (path) => files.readBytes(storedAt(path)), stat: (path) => files.stat(path) },
      inRepository: true,
      has: (name) => name.startsWith(".git") && has(name),
    });

  async function rulesAbove(folder: string): Promise<IgnoreRules> {
    if (folder === top) return [];
    const parent = dirname(folder);
    return await gitRulesIn(parent, await rulesAbove(parent), (name) => name !== ".git" || parent === top);
  }

  return {
    async enter(folder, has, outer) {
      // A tracked file can lead a walk into an ignored folder, where no other rule brings a file back.
      if (outer && isIgnored(base + folder.slice(0, -1), true, outer)) return ignoringAll(base);
      // The workspace may itself be ignored by the checkout around it.
      const inherited = outer ?? entering(root, await rulesAbove(root));
      return has(".git") || has(".gitignore") ? await gitRulesIn(join(root, folder), inherited, has) : inherited;
    },
    takes(path, isFolder, scope) {
      // The library remembers its answer for every path until something is added, and no path comes twice.
      if (++judged % REMEMBERED_PATHS === 0) { for (const { rules } of scope) rules.add(ignore()); }
      return !isIgnored(base + path, isFolder, scope);
    },
  };
}

/** One spelling for all those of a path that some file system takes for the same. */
export function spellingOf(path: string): string {
  return path.normalize().toLowerCase();
}

/** Narrows a selector to these spellings, and the folders that lead to them. */
export function takingOnly<Scope>(paths: ReadonlySet<string>, selector: Selector<Scope>): Selector<Scope> {
  const folders = new Set(paths.values().flatMap(parentsOf));
  return {
    ...selector,
    takes: (path, isFolder, scope) =>
      (isFolder ? folders : paths).has(spellingOf(path)) && selector.takes(path, isFolder, scope),
  };
}

/** Narrows a selector to the files that have none of these spellings. */
export function leavingOut<Scope>(paths: ReadonlySet<string>, selector: Selector<Scope>): Selector<Scope> {
  return {
    ...selector,
    takes: (path, isFolder, scope) =>
      (isFolder || !paths.has(spellingOf(path))) && selector.takes(path, isFolder, scope),
  };
}

/** In a worktree or a submodule, `.git` is a file that says where the exclude file is. */
function storedAt(ignoreFile: string): string {
  const exclude = join("info", "exclude");
  if (!ignoreFile.endsWith(join(sep, ".git", exclude))) return ignoreFile;
  const top = join(ignoreFile, "../../..");
  const checkout = findCheckout(top);
  return checkout?.top === top && checkout.gitFolders[0] ? join(checkout.gitFolders[0], exclude) : ignoreFile;
}

/** Whether one of these globs names a path. A folder's name stands for all that is in it. */
export function matcherOf(root: string, patterns: readonly string[]): (path: string) => boolean {
  return globMatcher(patterns.map((pattern) => globFrom(root, pattern)).flatMap((glob) => [glob, `${glob}/**`]));
}

/** Whether a pattern takes files out of what the others name. */
export function isException(pattern: string): boolean {
  return /^!(?!\()/.test(pattern);
}

/** Takes what these globs name, ignored or not. */
export function matching(root: string, patterns: readonly string[]): Selector<undefined> {
  const given = patterns.filter((pattern) => !isException(pattern));
  const taken = given.length > 0 ? given : ["**"];
  const isNamed = matcherOf(root, taken);
  const isExcepted = matcherOf(root, patterns.filter(isException).map((pattern) => pattern.slice(1)));
  const matches = (path: string) => isNamed(path) && !isExcepted(path);
  const bases = taken.map((pattern) => /^([^*?[{(!]*\/)*([^*?[{(!]*$)?/.exec(globFrom(root, pattern))![0]);
  const leadsTo = (folder: string) => bases.some((base) => base.startsWith(`${folder}/`) || folder.startsWith(base));
  return {
    enter: () => undefined,
    takes: (path, isFolder) => !OWN_RECORDS.test(path) && (isFolder ? leadsTo(path) : matches(path)),
    // A test that is a link is changed by changing its target. Nothing outside the workspace is opened, and a link
    // is not followed into a folder that the walk is already in.
    follows(path) {
      if (!matches(path) && !bases.some((base) => base.startsWith(`${path}/`))) return false;
      const realPath = (path: string) => unlessFailing(() => Deno.realPathSync(join(root, path)));
      const target = realPath(path);
      const parts = path.split("/");
      return target !== undefined && isWithin(target, root) &&
        parts.every((_, depth) => !isWithin(realPath(parts.slice(0, depth).join("/")) ?? root, target));
    },
  };
}

function globFrom(root: string, pattern: string): string {
  const inside = pattern.startsWith(root + sep) ? relative(root, pattern) : pattern;
  return inside.replace(/^(\.?\/)+|\/+$/g, "").replace(/^\.?$/, "**");
}
