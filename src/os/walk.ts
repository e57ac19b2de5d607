import { Yielder } from "../base/yielder.ts";
import { type EntryStatus, type FolderEntry, openFolderReader, PORTABLE_READER, statusOf } from "./folder_reader.ts";
import type { Stamp } from "./stamps.ts";
import { isUndecodable } from "./undecodable_names.ts";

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

/** Paths start at `root` and have forward slashes. A folder is visited only if it is closed, and then ends in one. */
export async function walk<Scope>(
  root: string,
  selector: Selector<Scope>,
  visit: (path: string, status: FileStatus) => void,
  signal?: AbortSignal,
): Promise<void> {
  using reader = openFolderReader();
  const pace = new Yielder(signal);

  /** Visits one entry, and says whether it is a folder to walk. */
  function take(folder: string, place: string, { name, kind }: FolderEntry, scope: Scope): boolean {
    const path = folder + name;
    const isFolder = kind === "folder";
    if (isUndecodable(name)) {
      if (!selector.takes(path, isFolder, scope)) return false;
      visit(isFolder ? `${path}/` : path, closed(reader.status(place, name)));
      return false;
    }
    if (isFolder) return selector.takes(path, true, scope);
    const target = kind === "symlink" && selector.follows?.(path) ? statusOf(Deno.statSync(place + name)) : undefined;
    if (target?.kind === "file") visitFile(path, target);
    else if (selector.takes(path, false, scope)) visitFile(path, reader.status(place, name));
    return target?.kind === "folder";
  }

  async function walkFolder(folder: string, outer: Scope | undefined): Promise<void> {
    const place = `${root}/${folder}`;
    const entries = reader.list(place);
    if (!entries) return visit(folder || ROOT, closed(PORTABLE_READER.status(place, "")));
    const scope = await selector.enter(folder, (name) => entries.some((entry) => entry.name === name), outer);
    const subfolders: string[] = [];
    for (const entry of entries) {
      if (entry.name !== ".git" && take(folder, place, entry, scope)) subfolders.push(`${folder}${entry.name}/`);
      if (pace.isPauseDue) await pace.pause();
    }
    for (const subfolder of subfolders) await walkFolder(subfolder, scope);
  }

  function visitFile(path: string, status: EntryStatus | undefined): void {
    const mode = status && modeOf(status);
    if (!status) visit(path, closed(undefined));
    else if (mode) {
      const { inode, size, changedMs, modifiedMs } = status;
      visit(path, { inode, size, changedMs, modifiedMs, mode });
    }
  }

  await walkFolder("", undefined);
}

/** Undefined for what git cannot hold. */
function modeOf({ kind, isExecutable }: EntryStatus): FileStatus["mode"] | undefined {
  return kind === "symlink" ? "120000" : kind !== "file" ? undefined : isExecutable ? "100755" : "100644";
}

function closed(status: EntryStatus | undefined): FileStatus {
  const { inode = 0, size = 0, changedMs = 0, modifiedMs } = status ?? {};
  return { inode, size, changedMs, modifiedMs, mode: "100644", closed: true };
}
