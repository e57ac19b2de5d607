// Saves a small tree of files in memory, and puts it back.
import { dirname, join } from "node:path";
import { removeTree } from "../../os/file_writes.ts";
import { tryLstat, tryReadDir, unlessFailing } from "../../os/files.ts";
import { fileStamp, settledStamp } from "../../os/stamps.ts";

/** What was at a path. Undefined means that nothing was there. */
export type SavedEntry =
  | { kind: "file"; mode: number; bytes: Uint8Array; stamp?: string }
  | { kind: "symlink"; target: string }
  | { kind: "directory"; mode: number; children: Map<string, SavedEntry> }
  /** Unreadable, too large to keep, or neither file nor folder. */
  | { kind: "opaque"; stamp: string }
  | undefined;

/** Selects the entries directly in a folder that are neither saved nor restored. */
export type NameFilter = (name: string) => boolean;

export type ControlFileChange = { path: string; restored: boolean };

const MAX_FILE_BYTES = 32 << 20;
export const permissionBits = (info: Deno.FileInfo) => (info.mode ?? 0) & 0o7777;

/** Unchanged files are taken from `earlier` and not read again. */
export function save(path: string, earlier?: SavedEntry, ignores?: NameFilter): SavedEntry {
  const info = tryLstat(path);
  if (!info) return undefined;
  if (info.isSymlink) return { kind: "symlink", target: Deno.readLinkSync(path) };
  if (info.isDirectory) {
    const known = earlier?.kind === "directory" ? earlier.children : undefined;
    const children = listNames(path, ignores).map((name) => [name, save(join(path, name), known?.get(name))] as const);
    return { kind: "directory", mode: permissionBits(info), children: new Map(children) };
  }
  if (earlier?.kind === "file" && earlier.stamp === fileStamp(info)) return earlier;
  const stamp = settledStamp(info);
  const bytes = info.isFile && info.size <= MAX_FILE_BYTES ? unlessFailing(() => Deno.readFileSync(path)) : undefined;
  return bytes
    ? { kind: "file", mode: permissionBits(info), bytes, stamp }
    : { kind: "opaque", stamp: fileStamp(info) };
}

/** Returns `saved` with one entry saved anew. The last argument is its path below `path`, split into names. */
export function updateSaved(path: string, saved: SavedEntry, [name, ...below]: readonly string[]): SavedEntry {
  if (name === undefined) return save(path);
  const info = tryLstat(path);
  if (!info?.isDirectory) return saved;
  const folder = saved?.kind === "directory"
    ? saved
    : { mode: permissionBits(info), children: new Map<string, SavedEntry>() };
  const child = updateSaved(join(path, name), folder.children.get(name), below);
  return { kind: "directory", mode: folder.mode, children: new Map(folder.children).set(name, child) };
}

/** Restores a path to its saved state, and returns what had changed. */
export function restore(path: string, saved: SavedEntry, ignores?: NameFilter): ControlFileChange[] {
  const info = tryLstat(path);
  try {
    if (info?.isDirectory && (saved?.kind === "directory" || (!saved && ignores))) {
      return restoreFolder(path, info, saved, ignores);
    }
    if (isUnchanged(path, info, saved)) return [];
    if (saved?.kind === "opaque") return [{ path, restored: false }];
    // Removed, not overwritten: what is there now may be a link to another file.
    if (info) removeTree(path);
    create(path, saved);
    return [{ path, restored: true }];
  } catch {
    return [{ path, restored: false }];
  }
}

/** Whether `restore` would find anything to do. */
export function differs(path: string, saved: SavedEntry, ignores?: NameFilter): boolean {
  const info = tryLstat(path);
  if (!info?.isDirectory || (saved ? saved.kind !== "directory" : !ignores)) {
    return !unlessFailing(() => isUnchanged(path, info, saved));
  }
  const children = saved?.kind === "directory" ? saved.children : new Map<string, SavedEntry>();
  return [...children.keys(), ...listNames(path, ignores)].some((name) =>
    differs(join(path, name), children.get(name))
  );
}

/** When anything at or below a path last changed, by a clock that no program can set. A removal shows in the parent. */
export function lastChangeMs(path: string, ignores?: NameFilter): number {
  const info = tryLstat(path);
  const own = (info ?? tryLstat(dirname(path)))?.ctime?.getTime() ?? 0;
  const names = info?.isDirectory ? listNames(path, ignores) : [];
  return names.reduce((latest, name) => Math.max(latest, lastChangeMs(join(path, name))), own);
}

/** A command may remove the owner's access to a folder, so that what it put there can be neither seen nor removed. */
export function restoreOwnerAccess(folder: string, info: Deno.FileInfo): void {
  if (info.mode !== null && (info.mode & 0o700) !== 0o700) {
    unlessFailing(() => Deno.chmodSync(folder, permissionBits(info) | 0o700));
  }
}

function restoreFolder(
  path: string,
  info: Deno.FileInfo,
  saved: SavedEntry,
  ignores?: NameFilter,
): ControlFileChange[] {
  const { mode, children } = saved?.kind === "directory" ? saved : { mode: undefined, children: new Map() };
  if (permissionBits(info) !== mode) restoreOwnerAccess(path, info);
  const names = new Set([...children.keys(), ...listNames(path, ignores)]);
  const changes = [...names].flatMap((name) => restore(join(path, name), children.get(name)));
  // A folder that is new stays only if it holds something that is ignored.
  if (mode === undefined) unlessFailing(() => changes.length > 0 && Deno.removeSync(path));
  else if (permissionBits(info) !== mode) Deno.chmodSync(path, mode);
  return changes;
}

function listNames(folder: string, ignores?: NameFilter): string[] {
  return tryReadDir(folder).map(({ name }) => name).filter((name) => !ignores?.(name));
}

function isUnchanged(path: string, info: Deno.FileInfo | undefined, saved: SavedEntry): boolean {
  if (!info || !saved) return !info && !saved;
  if (saved.kind === "directory") return false;
  if (saved.kind === "symlink") return info.isSymlink && Deno.readLinkSync(path) === saved.target;
  if (saved.stamp === fileStamp(info)) return true;
  if (
    saved.kind === "opaque" || !info.isFile || permissionBits(info) !== saved.mode || info.size !== saved.bytes.length
  ) {
    return false;
  }
  return Deno.readFileSync(path).every((byte, index) => byte === saved.bytes[index]);
}

function create(path: string, saved: SavedEntry): void {
  if (saved?.kind === "symlink") makeSymlink(saved.target, path);
  if (saved?.kind === "file") Deno.writeFileSync(path, saved.bytes, { createNew: true, mode: saved.mode });
  if (saved?.kind === "directory") {
    Deno.mkdirSync(path);
    for (const [name, child] of saved.children) create(join(path, name), child);
    if (Deno.build.os !== "windows") Deno.chmodSync(path, saved.mode);
  }
}

/** Deno makes a symlink only with permission to write everywhere, which a confined cell lacks. */
function makeSymlink(target: string, path: string): void {
  const ln = new Deno.Command("/bin/ln", { args: ["-s", "--", target, path], clearEnv: true });
  if (!ln.outputSync().success) throw new Error(`Cannot link ${path}`);
}
