import { dirname, isAbsolute, relative, resolve, sep } from "node:path";

const NOT_NORMALIZED = /^(?!\/)|\/\.{0,2}(\/|$)/;

/** Makes a path absolute, with a leading `~` standing for the home folder. It follows no symlink. */
export function absolutePath(path: string, from: { workingDirectory: string; home?: string }): string {
  const startsAtHome = from.home !== undefined && /^~($|[\\/])/.test(path);
  return resolve(from.workingDirectory, startsAtHome ? from.home + path.slice(1) : path);
}

/** Whether `path` is `folder` or lies below it. Both are absolute. */
export function isWithin(path: string, folder: string): boolean {
  // Each run asks this of every credential store, where `relative` would cost milliseconds.
  if (sep === "/" && !NOT_NORMALIZED.test(path) && !NOT_NORMALIZED.test(folder)) {
    return path === folder || path.startsWith(`${folder}/`);
  }
  const rest = relative(folder, path);
  return rest !== ".." && !rest.startsWith(`..${sep}`) && !isAbsolute(rest);
}

/** An absolute path and every folder above it, outermost first. */
export function foldersDownTo(path: string): string[] {
  return dirname(path) === path ? [path] : [...foldersDownTo(dirname(path)), path];
}

/** The folders that lead to a relative path with forward slashes, outermost first: `a` and `a/b` for `a/b/c`. */
export function parentsOf(path: string): string[] {
  return Array.from(path.matchAll(/\/(?=.)/gs), ({ index }) => path.slice(0, index));
}

export function withForwardSlashes(path: string): string {
  return path.replaceAll(sep, "/");
}

/** The path from `folder` to `path`, with forward slashes on every platform. */
export function relativePath(folder: string, path: string): string {
  return withForwardSlashes(relative(folder, path));
}
