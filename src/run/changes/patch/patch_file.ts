import { basename, dirname, join } from "node:path";
import { isWithin } from "../../../base/paths.ts";
import { invalidInput } from "../../../core/errors.ts";
import { replaceFile } from "../../../os/file_writes.ts";
import { tryLstat, unlessMissing } from "../../../os/files.ts";
import { resolveLinks } from "../../../os/real_paths.ts";
import type { Contents } from "../contents.ts";

/** The checkout may hold a symlink under the patch's name, or under its folder's, that leads anywhere. */
export function resolvePatchPath(path: string, workspace: string, field = "output.patch"): string {
  const real = join(resolveLinks(dirname(path)), basename(path));
  if (isWithin(path, workspace) && !isWithin(real, workspace)) {
    throw invalidInput(`${field}: a symlink leads ${path} out of the workspace`);
  }
  const info = tryLstat(real);
  if (info && !info.isFile && !(info.isSymlink && isWithin(real, workspace))) {
    throw invalidInput(`${field}: ${path} is not a regular file`);
  }
  return real;
}

/** Writes the patch atomically. A symlink that the model put in its way is replaced or refused, never followed. */
export function writePatch(path: string, patch: Contents | undefined): void {
  requireRealFolder(path);
  Deno.mkdirSync(dirname(path), { recursive: true });
  replaceFile(path, patch?.pieces() ?? []);
}

/** No earlier patch may pass for that of a run which is killed, or cannot write its own. */
export function removePatch(path: string): void {
  requireRealFolder(path);
  unlessMissing(() => Deno.removeSync(path));
}

/** Throws if a symlink has taken the place of a folder above this real path. */
export function requireRealFolder(path: string): void {
  const folder = dirname(path);
  if (resolveLinks(folder) !== folder) throw new Error(`${folder} has become a symlink during the run`);
}
