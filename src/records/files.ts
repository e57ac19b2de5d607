import { basename, join } from "node:path";
import { unlessMissing } from "../os/files.ts";

/** The name under which a workspace's records are stored: its folder's name, and a hash (FNV-1a) of its whole path. */
export function workspaceKey(workingDirectory: string): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of new TextEncoder().encode(workingDirectory)) {
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  }
  const name = basename(workingDirectory).replace(/[^\w-]/g, "_").slice(0, 40);
  return `${name}-${hash.toString(16).padStart(16, "0")}`;
}

/** The paths of a folder's regular files with this extension. Symlinks and pipes are left out. */
export function listFiles(folder: string, extension: string): string[] {
  const entries = unlessMissing(() => [...Deno.readDirSync(folder)]) ?? [];
  return entries.filter(({ isFile, name }) => isFile && name.endsWith(extension)).map(({ name }) => join(folder, name));
}

export function newestFirst(paths: readonly string[]): { path: string; modified: Date }[] {
  return paths
    .flatMap((path) => {
      const modified = unlessMissing(() => Deno.lstatSync(path).mtime);
      return modified ? [{ path, modified }] : [];
    })
    .sort((a, b) => b.modified.getTime() - a.modified.getTime());
}

/**
 * Removes a file unless a writer holds its lock, and says whether it is gone. With `modified`, the file also stays if
 * it has been written since that time.
 */
export function removeUnlessInUse({ path, modified }: { path: string; modified?: Date }): boolean {
  using file = unlessMissing(() => Deno.openSync(path, { read: true, write: true }));
  if (!file) return true;
  if (!file.tryLockSync(true)) return false;
  if (modified && Number(file.statSync().mtime) !== Number(modified)) return false;
  unlessMissing(() => Deno.removeSync(path));
  return true;
}
