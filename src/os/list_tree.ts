import { join } from "node:path";
import { unlessMissing } from "./files.ts";

/** An entry below the root of a listing. `name` is its path from that root, with forward slashes. */
export type TreeEntry = { name: string; path: string; info: Deno.FileInfo };

/**
 * Lists a small tree, such as a skill or a plugin, in sorted order and each folder before its contents. Symlinks are
 * listed but not followed. An entry that `takes` rejects is left out, with all that is below it.
 */
export function* listTree(
  root: string,
  takes: (entry: TreeEntry) => boolean = () => true,
  prefix = "",
): Generator<TreeEntry> {
  for (const name of Array.from(Deno.readDirSync(root), (entry) => entry.name).sort()) {
    const path = join(root, name);
    const info = unlessMissing(() => Deno.lstatSync(path));
    const entry = info && { name: prefix + name, path, info };
    if (!entry || !takes(entry)) continue;
    yield entry;
    if (info.isDirectory) yield* listTree(path, takes, `${entry.name}/`);
  }
}
