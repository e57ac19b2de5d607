// As in git, a tracked file counts even if an ignore pattern fits it. Neither engine knows what is tracked.
import { join } from "node:path";
import type { FileSystem } from "../../core/ports/capabilities.ts";
import { prefixOf } from "../../os/git/checkout.ts";
import { locateIndex, trackedFiles } from "../../os/git/index_file.ts";
import type { Engine, Scope } from "./scope.ts";
import { SKIPPED_FOLDERS } from "./skipped_folders.ts";

/** For each file system and searched folder, the tracked files that a walk passes over, while the index has `stamp`. */
const known = new WeakMap<FileSystem, Map<string, { stamp: string; paths: string[] }>>();

/** The tracked files of the scope that the engine's walk would miss. */
export async function ignoredTrackedFiles(scope: Scope, engine: Engine, files: FileSystem): Promise<string[]> {
  const { root, checkout, skipped } = scope;
  if (!checkout || scope.listed) return [];
  const indexPath = await locateIndex(checkout, files).catch(() => undefined);
  const index = indexPath && await files.stat(indexPath).catch(() => undefined);
  if (!indexPath || !index) return [];

  const byRoot = known.get(files) ?? new Map<string, { stamp: string; paths: string[] }>();
  known.set(files, byRoot);
  const stamp = `${index.size} ${index.modifiedMs}`;
  if (byRoot.get(root)?.stamp !== stamp) {
    const prefix = prefixOf(root, checkout);
    const tracked = await trackedFiles(indexPath, files).catch(() => []);
    const missed = new Set<string>();
    for (const path of tracked) if (path.startsWith(prefix)) missed.add(path.slice(prefix.length));
    const everything = { ...scope, skipped: SKIPPED_FOLDERS, depth: Infinity, names: undefined, includes: () => true };
    if (missed.size > 0) await engine.files(everything, (path) => void missed.delete(path));
    byRoot.set(root, { stamp, paths: [...missed] });
  }

  const found: string[] = [];
  for (const path of byRoot.get(root)!.paths) {
    if (path.split("/").slice(0, -1).some((name) => skipped.includes(name)) || !scope.includes(path)) continue;
    if (await isRegularFile(root, path, files).catch(() => false)) found.push(path);
  }
  return found;
}

/** The index may be out of date or made up, so a name in it may be gone, or lead elsewhere through `..` or a link. */
async function isRegularFile(root: string, path: string, files: FileSystem): Promise<boolean> {
  const absolute = join(root, path);
  return !path.split("/").includes("..") && await files.realPath(absolute) === absolute &&
    (await files.stat(absolute))?.kind === "file";
}
