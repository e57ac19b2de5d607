import { Yielder } from "../base/yielder.ts";
import { tryLstat, unlessFailing } from "./files.ts";
import { changeTimeMs } from "./stamps.ts";
import { UndecodableNames } from "./undecodable_names.ts";

/** Differs after a write, whatever is done to the file's times, unless the clock has not ticked since the last one. */
export type Stamp = { inode: number; size: number; changedMs: number; modifiedMs?: number };

/** A file or a symlink, from the outside. */
export type FileStatus = Stamp & {
  /** As git writes it: a plain file, an executable one or a symlink. */
  mode: "100644" | "100755" | "120000";
  /** It is there, but cannot be opened: for a folder's permissions, or for a name that is too long or not UTF-8. */
  closed?: true;
};

/** Says what a walk takes in. `Scope` is whatever it wants to know of a folder when it judges the folder's entries. */
export type Selector<Scope> = {
  enter(folder: string, has: (name: string) => boolean, outer: Scope | undefined): Scope | Promise<Scope>;
  takes(path: string, isFolder: boolean, scope: Scope): boolean;
  /** Whether to look at what a symlink leads to. */
  follows?(path: string): boolean;
};

/** The path of the walk's own folder, if that is closed. */
export const ROOT = "./";

const UNKNOWN: Stamp = { inode: 0, size: 0, changedMs: 0 };

/** Paths start at `root` and have forward slashes. A folder is visited only if it is closed, and then ends in one. */
export async function walk<Scope>(
  root: string,
  selector: Selector<Scope>,
  visit: (path: string, status: FileStatus) => void,
  signal?: AbortSignal,
): Promise<void> {
  using undecodableNames = new UndecodableNames();
  const pace = new Yielder(signal);

  async function walkFolder(folder: string, outer: Scope | undefined): Promise<void> {
    const place = `${root}/${folder}`;
    const entries = unlessFailing(() => [...Deno.readDirSync(place)]);
    if (!entries) return visit(folder || ROOT, closed(stampOf(tryLstat(place))));
    const scope = await selector.enter(folder, (name) => entries.some((entry) => entry.name === name), outer);
    const undecodable = undecodableNames.entriesOf(place);
    for (const { name, isFolder, stamp } of undecodable) {
      if (selector.takes(folder + name, isFolder, scope)) visit(folder + name + (isFolder ? "/" : ""), closed(stamp));
    }
    for (const { name, isDirectory, isSymlink } of entries) {
      // A later Deno lists an undecodable name too, in a spelling that leads nowhere.
      if (name === ".git" || (undecodable.length > 0 && !tryLstat(place + name))) continue;
      const path = folder + name;
      const target = isSymlink && selector.follows?.(path) ? Deno.statSync(place + name) : undefined;
      if (target?.isFile) visitFile(path, target);
      else if (!isDirectory && selector.takes(path, false, scope)) visitFile(path, tryLstat(place + name));
      if (isDirectory ? selector.takes(path, true, scope) : target?.isDirectory) await walkFolder(`${path}/`, scope);
      if (pace.isPauseDue) await pace.pause();
    }
  }

  function visitFile(path: string, info: Deno.FileInfo | undefined): void {
    if (!info) return visit(path, closed(UNKNOWN));
    if (!info.isFile && !info.isSymlink) return;
    const { inode, size, changedMs, modifiedMs } = stampOf(info);
    const mode = info.isSymlink ? "120000" : (info.mode ?? 0) & 0o100 ? "100755" : "100644";
    visit(path, { inode, size, changedMs, modifiedMs, mode });
  }

  await walkFolder("", undefined);
}

function closed(stamp: Stamp): FileStatus {
  return { ...stamp, mode: "100644", closed: true };
}

function stampOf(info: Deno.FileInfo | undefined): Stamp {
  if (!info) return UNKNOWN;
  return { inode: info.ino ?? 0, size: info.size, changedMs: changeTimeMs(info), modifiedMs: info.mtime?.getTime() };
}
