// Records trees as they stand, and puts back what has changed since: contents, modes, times, links and empty folders.
import { dirname, join, parse, sep } from "node:path";
import { isWithin } from "../../base/paths.ts";
import { Yielder } from "../../base/yielder.ts";
import { OWNER_ONLY_FOLDER, removeTree } from "../../os/file_writes.ts";
import { lstatIfPresent, tryLstat, unlessFailing } from "../../os/files.ts";
import { fileStamp, settledStamp } from "../../os/stamps.ts";
import { newerFormatError } from "../../records/files.ts";
import { Checkpoint } from "../changes/checkpoint.ts";
import { moveTree, withWritable } from "../proof/move_tree.ts";
import { ContentsWriter, hasContents, type SavedContents, writeContents } from "./saved_contents.ts";
import type { Scope } from "./scope.ts";

const VERSION = 1;
const PERMISSION_BITS = 0o7777;

/** While `stamp` is the same, the entry is. It is absent if the entry was too new for that to hold. */
type Attributes = { mode: number; modifiedMs: number; owner: [number, number]; stamp?: string };
type FileEntry = Attributes & { kind: "file"; size: number; contents: SavedContents };
type FolderEntry = Attributes & { kind: "folder"; entries: Named[] };
/** An `untouched` entry is a socket, a pipe, or something that cannot be read. It is neither restored nor removed. */
type Entry = FileEntry | FolderEntry | { kind: "link"; target: string } | { kind: "untouched" };
type Named = [name: string, entry: Entry];

type Manifest = { version: number; leaveOut: string[]; roots: [path: string, entry: Entry | null][] };

export type TakeOptions = {
  signal?: AbortSignal;
  /** An earlier point of the same scope. What has not changed since is not saved again, so it has to be kept. */
  earlier?: RestorePoint;
  /** Where the file may have been copied from. It is not saved if that has the same size and time. */
  originalOf?(path: string): string | undefined;
  /** Only this process will use the point, so it cannot be loaded later. */
  isTransient?: boolean;
};

export type RestoreOptions = {
  /** A folder that takes whatever would be removed or overwritten, under its own path. */
  rescueTo?: string;
};

export class RestorePoint {
  readonly #manifest: Manifest;

  private constructor(manifest: Manifest) {
    this.#manifest = manifest;
  }

  /** Undefined unless a point in this folder was completed. */
  static load(folder: string): RestorePoint | undefined {
    const manifest = new Checkpoint(folder).load<Manifest>("manifest");
    if (manifest && manifest.version > VERSION) throw newerFormatError(folder, manifest.version, VERSION);
    return manifest && new RestorePoint(manifest);
  }

  /** It only reads the trees, so a failure, as for a full disk, leaves them as they are. */
  static async take(folder: string, scope: Scope, options: TakeOptions = {}): Promise<RestorePoint> {
    removeTree(folder);
    Deno.mkdirSync(folder, { recursive: true, mode: OWNER_ONLY_FOLDER });
    try {
      const earlier = new Map(options.earlier && options.earlier.#manifest.roots);
      const manifest = await recordTrees(folder, scope, earlier, options);
      if (!options.isTransient) new Checkpoint(folder).save("manifest", manifest);
      return new RestorePoint(manifest);
    } catch (error) {
      removeTree(folder);
      throw error;
    }
  }

  get scope(): Scope {
    return { roots: this.#manifest.roots.map(([path]) => path), leaveOut: this.#manifest.leaveOut };
  }

  /** Nothing may be writing to the trees. If it is stopped, calling it again finishes the work. */
  async restore({ rescueTo }: RestoreOptions = {}): Promise<void> {
    const { surplus, missing, folders } = await this.#compare({ opensFolders: true });
    // All removals come first, so that there is room on a disk that a try has filled.
    for (const path of surplus) {
      if (rescueTo) moveTree(path, placeBelow(rescueTo, path), removeTree);
      withWritable([dirname(path)], () => removeTree(path));
    }
    for (const [path, entry] of missing) withWritable([dirname(path)], () => create(path, entry));
    for (const [path, entry] of folders) setAttributes(path, entry);
  }

  /** Writes the recorded form of all that has changed below `folder`, and leaves the trees alone. False if nothing has. */
  async extractChanged(folder: string): Promise<boolean> {
    const { missing } = await this.#compare({ opensFolders: false });
    for (const [path, entry] of missing) create(placeBelow(folder, path), entry);
    return missing.length > 0;
  }

  /** A path that has changed is both surplus and missing. `folders` need their attributes set, innermost first. */
  async #compare({ opensFolders }: { opensFolders: boolean }) {
    const leaveOut = new Set(this.#manifest.leaveOut);
    const surplus: string[] = [];
    const missing: Named[] = [];
    const folders: [string, FolderEntry][] = [];
    const yielder = new Yielder();

    /** A new folder may hold something that is left out, such as the first replay. */
    function addSurplus(path: string): void {
      // A name that is not UTF-8 is listed in a spelling that leads nowhere.
      if (leaveOut.has(path) || !tryLstat(path)) return;
      const holdsLeftOut = leaveOut.values().some((kept) => isWithin(kept, path) && tryLstat(kept));
      if (!holdsLeftOut || !tryLstat(path)?.isDirectory) return void surplus.push(path);
      for (const { name } of Deno.readDirSync(path)) addSurplus(join(path, name));
    }

    /** Gives a promise only for a folder, since awaiting each file would double the time. */
    function compareEntry(path: string, entry: Entry): Promise<void> | undefined {
      if (entry.kind === "untouched") return;
      const info = lstatIfPresent(path);
      if (entry.kind === "folder" && info?.isDirectory) return compareFolder(path, entry, info);
      if (info && isUnchanged(path, entry, info)) return;
      if (info) surplus.push(path);
      missing.push([path, entry]);
    }

    async function compareFolder(path: string, folder: FolderEntry, info: Deno.FileInfo): Promise<void> {
      const found = surplus.length + missing.length;
      const isTouched = fileStamp(info) !== folder.stamp;
      if (isTouched) {
        if (opensFolders && info.mode !== folder.mode) Deno.chmodSync(path, folder.mode & PERMISSION_BITS);
        const known = new Set(folder.entries.map(([name]) => name));
        for (const { name } of Deno.readDirSync(path)) if (!known.has(name)) addSurplus(join(path, name));
      }
      for (const [name, entry] of folder.entries) {
        const comparing = compareEntry(path + sep + name, entry);
        if (comparing) await comparing;
      }
      const hasOtherTime = info.mtime?.getTime() !== folder.modifiedMs;
      if (hasOtherTime || surplus.length + missing.length > found) folders.push([path, folder]);
      if (yielder.isPauseDue) await yielder.pause();
    }

    for (const [path, entry] of this.#manifest.roots) {
      if (entry) await compareEntry(path, entry);
      else if (tryLstat(path)) surplus.push(path);
    }
    return { surplus, missing, folders };
  }
}

/** Where an absolute path goes in a folder that collects files from anywhere. */
export function placeBelow(folder: string, path: string): string {
  return join(folder, path.slice(parse(path).root.length));
}

async function recordTrees(
  folder: string,
  { roots, leaveOut }: Scope,
  earlierRoots: ReadonlyMap<string, Entry | null>,
  { signal, originalOf }: TakeOptions,
): Promise<Manifest> {
  using writer = new ContentsWriter(folder);
  const leftOut = new Set(leaveOut);
  const yielder = new Yielder(signal);

  function saveContents(path: string, { size, mtime }: Deno.FileInfo): SavedContents {
    const file = originalOf?.(path);
    const original = file === undefined ? undefined : tryLstat(file);
    const isSame = original?.isFile && original.size === size && original.mtime?.getTime() === mtime?.getTime();
    return isSame ? { file: file!, modifiedMs: mtime?.getTime() } : writer.save(path, size);
  }

  async function recordEntry(path: string, earlier?: Entry | null): Promise<Entry | null> {
    if (yielder.isPauseDue) await yielder.pause();
    try {
      const info = lstatIfPresent(path);
      if (!info) return null;
      if (earlier && isUnchanged(path, earlier, info)) return earlier;
      if (info.isSymlink) return { kind: "link", target: Deno.readLinkSync(path) };
      if (info.isFile) {
        return { kind: "file", ...attributesOf(info), size: info.size, contents: saveContents(path, info) };
      }
      if (!info.isDirectory) return { kind: "untouched" };
      const earlierEntries = new Map(earlier?.kind === "folder" ? earlier.entries : []);
      const entries: Named[] = [];
      for (const { name } of [...Deno.readDirSync(path)]) {
        const inner = path + sep + name;
        const entry = !leftOut.has(inner) && await recordEntry(inner, earlierEntries.get(name));
        if (entry) entries.push([name, entry]);
      }
      return { kind: "folder", ...attributesOf(info), entries };
    } catch (error) {
      if (error instanceof Deno.errors.PermissionDenied) return { kind: "untouched" };
      throw error;
    }
  }

  const manifest: Manifest = { version: VERSION, leaveOut, roots: [] };
  for (const root of roots) manifest.roots.push([root, await recordEntry(root, earlierRoots.get(root))]);
  writer.flush();
  return manifest;
}

function attributesOf(info: Deno.FileInfo): Attributes {
  const { mode, mtime, uid, gid } = info;
  return { mode: mode ?? 0, modifiedMs: mtime?.getTime() ?? 0, owner: [uid ?? 0, gid ?? 0], stamp: settledStamp(info) };
}

/** For files and links. A file that had to be read gets a new stamp, so that it is not read again. */
function isUnchanged(path: string, entry: Entry, info: Deno.FileInfo): boolean {
  if (entry.kind === "link") return info.isSymlink && Deno.readLinkSync(path) === entry.target;
  if (entry.kind !== "file" || !info.isFile) return false;
  if (fileStamp(info) === entry.stamp) return true;
  const looksSame = info.size === entry.size && info.mode === entry.mode && info.mtime?.getTime() === entry.modifiedMs;
  if (!looksSame || !unlessFailing(() => hasContents(path, entry.contents, entry.size))) return false;
  entry.stamp = settledStamp(info);
  return true;
}

function create(path: string, entry: Entry): void {
  if (entry.kind === "untouched") return;
  Deno.mkdirSync(dirname(path), { recursive: true });
  if (entry.kind === "link") return Deno.symlinkSync(entry.target, path);
  if (entry.kind === "file") writeContents(path, entry.contents, entry.size);
  else {
    Deno.mkdirSync(path, { mode: OWNER_ONLY_FOLDER });
    for (const [name, inner] of entry.entries) create(join(path, name), inner);
  }
  setAttributes(path, entry);
}

/** Only root can give a file away, and only a folder's owner can set its time. */
function setAttributes(path: string, { mode, modifiedMs, owner: [user, group] }: Attributes): void {
  const info = Deno.lstatSync(path);
  if (info.uid !== user || info.gid !== group) unlessFailing(() => Deno.chownSync(path, user, group));
  if (info.mode !== mode) Deno.chmodSync(path, mode & PERMISSION_BITS);
  unlessFailing(() => Deno.utimeSync(path, new Date(), new Date(modifiedMs)));
}
