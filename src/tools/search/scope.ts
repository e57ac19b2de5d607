import { basename, dirname, join, sep } from "node:path";
import { globMatcher } from "../../base/glob.ts";
import { foldersDownTo, isWithin } from "../../base/paths.ts";
import type { ToolContext } from "../../core/tool.ts";
import { assertFile, assertFolder } from "../files/assertions.ts";
import { onOneLine, shownPath } from "../output.ts";
import { SKIPPED_FOLDERS } from "./skipped_folders.ts";
import { splitPatterns, type Target } from "./target.ts";

const MAX_GLOB_CHARS = 1000;
/** Such as `test_*.py` or `*.{ts,js}`. Two stars or two dots together could mean more, as could a `?` beyond ASCII. */
const SIMPLE_NAME = /^(?!.*(?:\*\*|\.\.))[\w.*-]+(?:\{[\w.-]+(?:,[\w.-]+)+\})?$/;
/** ripgrep's types never match a name that ends with a dot. */
const MAY_END_WITH_DOT = /[.*](?:$|[,}])/;

/** The files of one search. Paths are relative to `root` and use `/`. */
export type Scope = {
  /** A real path. No symlink is followed below it, so every path found is real too. */
  root: string;
  /** If set, only these files are searched, and nothing is walked. */
  listed?: readonly string[];
  /** Folders not to enter. */
  skipped: readonly string[];
  /** How many levels deep the glob can match. */
  depth: number;
  /** Simple globs, one of which the name of every wanted file matches, if there are such. ripgrep filters by them. */
  names?: readonly string[];
  /** The top of the repository that `root` is in. There, git's rules say how far a `.gitignore` reaches. */
  checkout?: string;
  /** Whether the ignore files of the folders above `root` apply. */
  inheritsIgnores: boolean;
  /** Whether a path may be read. One that may not appears nowhere in a result, not even in a count or a note. */
  mayRead(path: string): boolean;
  /** Whether the file matches the glob and may be read. */
  includes(path: string): boolean;
  /** The path as it appears in a result. */
  shown(path: string): string;
};

export type Query = { pattern: string; regex: boolean; caseSensitive: boolean };

/** A line as a result shows it. */
export type ShownLine = { number: number; text: string; isContext?: boolean };

/** Takes each file's count of matching lines, and the first `MAX_MATCHES` of those lines if it wants them. */
export type MatchCollector = {
  wants(path: string): boolean;
  add(path: string, count: number, lines: ShownLine[]): void;
};

export const MAX_MATCHES = 100;
/** Beyond this, the rest of a line is not shown, and without ripgrep not searched. */
export const MAX_LINE_LENGTH = 16 * 1024 * 1024;

/** A way to search. Both methods give the files and folders that could not be read. */
export type Engine = {
  files(scope: Scope, onFile: (path: string) => void): Promise<string[]>;
  lines(scope: Scope, query: Query, collector: MatchCollector): Promise<string[]>;
};

/** Works out which files a search covers. Gives undefined if the pattern starts with a folder that does not exist. */
export async function resolveScope(target: Target, context: ToolContext): Promise<Scope | undefined> {
  const { files, workingDirectory } = context;
  if (target.glob.length > MAX_GLOB_CHARS) throw new Error(`A glob can have up to ${MAX_GLOB_CHARS} characters.`);
  const start = await files.realPath(context.resolvePath(target.path));
  const [info, ...repositories] = await Promise.all([
    files.stat(start),
    ...foldersDownTo(start).map((folder) => files.stat(join(folder, ".git")).catch(() => undefined)),
  ]);
  if (!info) {
    assertFolder(await files.stat(context.resolvePath(target.directory)), target.directory);
    return undefined;
  }
  if (info.kind !== "directory") assertFile(info, target.path);

  const file = info.kind === "file" ? basename(start) : undefined;
  const root = file ? dirname(start) : start;
  const glob = target.glob || "**";
  const matchesGlob = glob === "**" || glob === "**/*" ? () => true : globMatcher([glob]);
  const prefix = join(root, sep);
  const native = (path: string) => sep === "/" ? path : path.replaceAll("/", sep);
  const mayRead = (path: string) => context.mayRead(prefix + native(path));
  // Inside the workspace all shown paths share this prefix, so it is computed once and not for each result.
  const isInside = isWithin(root, workingDirectory);
  const shownRoot = root === workingDirectory ? "" : join(shownPath(root, context), sep);
  const checkout = foldersDownTo(start).findLast((_, index) => repositories[index]);
  return {
    root,
    listed: file ? [file] : undefined,
    skipped: SKIPPED_FOLDERS.filter((name) => !glob.split(/[/{},]/).includes(name)),
    depth: isPlain(glob) && !glob.includes("**") ? glob.split("/").length : Infinity,
    names: namesOf(glob),
    checkout,
    inheritsIgnores: checkout !== undefined || (root !== workingDirectory && isInside),
    mayRead,
    includes: (path) => matchesGlob(path) && mayRead(path),
    shown: (path) => onOneLine(isInside ? shownRoot + native(path) : shownPath(prefix + path, context)),
  };
}

/** Whether each slash in the glob separates two levels of every path that it matches. */
function isPlain(glob: string): boolean {
  return !/[!(]|\{[^}]*\//.test(glob);
}

/** The last part of each of the glob's alternatives, if ripgrep would read them all as we do. */
function namesOf(glob: string): string[] | undefined {
  const listed = splitPatterns(/^\{((?:[^{}[\]\\]|\{[^{}[\]\\]*\})*)\}$/.exec(glob)?.[1] ?? "");
  const names = (listed.length > 1 ? listed : [glob]).map((it) => isPlain(it) ? it.slice(it.lastIndexOf("/") + 1) : "");
  return names.every((name) => SIMPLE_NAME.test(name) && !MAY_END_WITH_DOT.test(name)) ? names : undefined;
}
