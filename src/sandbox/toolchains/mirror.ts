// A mirror is a tree of real folders whose files are symlinks into the user's cache. A tool can read all that is
// there, and add or replace entries. A write through a link is refused like any other write outside the sandbox.
import { join } from "node:path";
import type { Yielder } from "../../base/yielder.ts";
import { tryReadDir, unlessFailing } from "../../os/files.ts";

/** Each pattern is matched against a path from the top of the cache, with forward slashes. */
export type MirrorRules = {
  /** The entries at the top that are mirrored. */
  takes: RegExp;
  /** Folders that never change once written, and so need only one link. */
  linksWhole?: RegExp;
  /** Files that the tool changes in place. */
  copies?: RegExp;
  /** Locks and leftovers. */
  skips?: RegExp;
};

export type MirrorSource = {
  folder: string;
  rules: MirrorRules;
  isHidden(path: string): boolean;
  /** What is written to these folders is meant to last, so each gets one link. */
  writable: readonly string[];
};

/** Mirrors the entry at `path` in the cache as `target`. An entry that cannot be read is simply a cache miss. */
export async function mirrorEntry(
  source: MirrorSource,
  path: string,
  { isDirectory, isFile }: Deno.DirEntry,
  target: string,
  yielder: Yielder,
): Promise<void> {
  const { linksWhole, copies, skips } = source.rules;
  const original = join(source.folder, path);
  if (skips?.test(path) || source.isHidden(original)) return;
  if (isDirectory && !linksWhole?.test(path) && !source.writable.includes(original)) {
    Deno.mkdirSync(target);
    for (const entry of tryReadDir(original)) {
      await mirrorEntry(source, `${path}/${entry.name}`, entry, join(target, entry.name), yielder);
    }
    if (yielder.isPauseDue) await yielder.pause();
  } else if (isFile && copies?.test(path)) {
    unlessFailing(() => Deno.copyFileSync(original, target));
  } else {
    Deno.symlinkSync(original, target);
  }
}
