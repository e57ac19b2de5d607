// A mount needs a file or folder to go on. The machine's entries of /tmp get theirs in the commands' private /tmp, where
// they are told from the commands' own files by this: they have a namesake in /tmp, and no permission to write.
import { join, relative, sep } from "node:path";
import { isWithin } from "../../base/paths.ts";
import { tryLstat, tryReadDir, tryReadText, unlessFailing } from "../../os/files.ts";
import { MAX_LINKS, resolveLinks } from "../../os/real_paths.ts";
import { privateTmpIn, SYSTEM_TMP } from "../plan/mounts.ts";

/** Makes a mount point for `original` at `path`, or a copy if it is a symlink. False if something else is there. */
export function makeMountPoint(path: string, original: string, { isDirectory, isSymlink }: Deno.FileInfo): boolean {
  const isMade = unlessFailing(() => {
    if (isSymlink) Deno.symlinkSync(Deno.readLinkSync(original), path);
    else if (isDirectory) Deno.mkdirSync(path, { mode: 0o555 });
    else Deno.openSync(path, { write: true, createNew: true, mode: 0o444 }).close();
    return true;
  });
  // What was made has to be recorded even if another program has just removed the original.
  return isMade ?? standsFor(path, original);
}

function standsFor(path: string, original: string): boolean {
  const [own, other] = [tryLstat(path), tryLstat(original)];
  if (!own || !other || own.isSymlink !== other.isSymlink || own.isDirectory !== other.isDirectory) return false;
  if (own.isSymlink) return unlessFailing(() => Deno.readLinkSync(path) === Deno.readLinkSync(original)) === true;
  return ((own.mode ?? 0o200) & 0o222) === 0 && (own.isDirectory || own.size === 0);
}

/** A mount point outlasts its namesake, so they are also listed, in the private folder, where commands cannot write. */
export function recordMountPoints(privateTmp: string, paths: readonly string[]): void {
  Deno.writeTextFileSync(recordOf(privateTmp), paths.map((path) => `${entryFor(path)}\0`).join(""), { append: true });
}

/** Commands can replace a symlink, since nothing is mounted on it, so it is recorded with its target. */
function entryFor(path: string): string {
  return tryLstat(path)?.isSymlink ? `${path} -> ${unlessFailing(() => Deno.readLinkSync(path))}` : path;
}

function recordOf(privateTmp: string): string {
  return join(privateTmp, "../../mount-points");
}

/** What tools and commands have left in the temp folder, as relative paths. Mount points, which must stay, are left out. */
export function listTempFolder(tempDirectory: string): string[] {
  const privateTmp = privateTmpIn(tempDirectory);
  const pathsIn = (folder: string) => tryReadDir(folder).map(({ name }) => join(folder, name));
  const recorded = new Set(tryReadText(recordOf(privateTmp))?.split("\0"));
  function isMountPoint(path: string): boolean {
    const info = tryLstat(path);
    if (path === privateTmp) return info?.isDirectory === true;
    if (!recorded.has(entryFor(path))) return false;
    return info !== undefined && (info.isSymlink || info.isDirectory || info.size === 0);
  }
  const list = (path: string): string[] =>
    !isMountPoint(path) ? [path] : tryLstat(path)?.isDirectory ? pathsIn(path).flatMap(list) : [];
  return pathsIn(tempDirectory).flatMap(list).map((path) => relative(tempDirectory, path));
}

/**
 * The real path of the file that commands with a private /tmp know by this one. `kept` are folders that stay the
 * machine's own although they may not exist yet.
 */
export function resolveInPrivateTmp(path: string, tempDirectory: string, kept: readonly string[]): string {
  // A symlink in the temp folder may lead into /tmp again.
  for (let links = 0, next = path; links < MAX_LINKS; links++) {
    const real = resolveLinks(next);
    next = pathOnHost(real, tempDirectory, kept);
    if (next === real) return real;
  }
  throw new Deno.errors.FilesystemLoop(`Too many levels of symbolic links in ${path}`);
}

function pathOnHost(path: string, tempDirectory: string, kept: readonly string[]): string {
  if (path === SYSTEM_TMP || !isWithin(path, SYSTEM_TMP)) return path;
  const below = relative(SYSTEM_TMP, path);
  const [name = ""] = below.split(sep);
  const [own, original] = [join(privateTmpIn(tempDirectory), name), join(SYSTEM_TMP, name)];
  if ([tempDirectory, ...kept].some((folder) => isWithin(folder, original))) return path;
  const isPrivate = tryLstat(own) ? !standsFor(own, original) : !tryLstat(original);
  return isPrivate ? join(privateTmpIn(tempDirectory), below) : path;
}
