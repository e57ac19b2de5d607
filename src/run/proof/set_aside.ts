// Moves files out of the way for one run of the checks. A journal lets the next run bring them back after a crash.
import { dirname, join } from "node:path";
import { parentsOf } from "../../base/paths.ts";
import { messageOf } from "../../core/errors.ts";
import type { Places } from "../../core/places.ts";
import { OWNER_ONLY_FOLDER, removeTree, replaceFile, writeAll } from "../../os/file_writes.ts";
import { tryLstat, tryReadDir, unlessFailing, unlessMissing } from "../../os/files.ts";
import { resolveLinks } from "../../os/real_paths.ts";
import { newerFormatError } from "../../records/files.ts";
import { contentsOfFile, readWhole } from "../changes/contents.ts";
import type { CheckedOut } from "../changes/stores/tree_store.ts";
import { journalFolder } from "./journal_folder.ts";

/** A path to clear, relative to `folder`, and what to put in its place. `asideIn` is on the same file system. */
export type Replacement = { folder: string; asideIn: string; path: string; replacement?: CheckedOut };

/** `aside` has the files under their own paths. With `wasAbsent`, there was nothing to put aside. */
type Move = { folder: string; aside: string; path: string; wasAbsent: boolean };

type Journal = { version: number; moves: Move[] };

const JOURNAL_VERSION = 1;

/** Does the work with these paths replaced, and then puts everything back as it was. */
export async function withReplaced<T>(
  replacements: readonly Replacement[],
  places: Places,
  work: () => Promise<T>,
): Promise<T> {
  if (replacements.length === 0) return await work();
  const id = crypto.randomUUID();
  const folders = [...new Set(replacements.map(({ folder }) => folder))];
  const cleared = new Set(replacements.map(({ folder, path }) => join(folder, path)));
  const moves = new Map<string, Move>();
  for (const { folder, asideIn, path } of replacements) {
    if (parentsOf(path).some((parent) => cleared.has(join(folder, parent)))) continue;
    // A replacement may need new folders, which have to go again too.
    const outermost = parentsOf(path).find((parent) => !tryLstat(join(folder, parent))?.isDirectory) ?? path;
    const aside = join(asideIn, `.agentao-aside-${id}-${folders.indexOf(folder)}`);
    moves.set(join(folder, outermost), {
      folder,
      aside,
      path: outermost,
      wasAbsent: !tryLstat(join(folder, outermost)),
    });
  }

  const journal = writeJournal(places, id, [...moves.values()]);
  try {
    for (const move of moves.values()) if (!move.wasAbsent) moveTree(placeOf(move), join(move.aside, move.path));
    for (const { folder, path, replacement } of replacements) if (replacement) create(join(folder, path), replacement);
    return await work();
  } finally {
    using _lock = journal?.file;
    putBack([...moves.values()], (place) => unlessFailing(() => removeTree(place)));
    if (journal) Deno.removeSync(journal.path);
  }
}

/** Brings back what a run that was killed had put aside in this workspace. */
export function recoverSetAside(places: Places, warn: (message: string) => void): void {
  const folder = journalFolder(places)!;
  for (const { name } of tryReadDir(folder).filter(({ name }) => !name.startsWith("."))) {
    using file = unlessMissing(() => Deno.openSync(join(folder, name), { read: true, write: true }));
    if (!file?.tryLockSync(true) || !tryLstat(join(folder, name))) continue;
    const { version, moves }: Journal = JSON.parse(Deno.readTextFileSync(join(folder, name)));
    if (version > JOURNAL_VERSION) throw newerFormatError(join(folder, name), version, JOURNAL_VERSION);
    // What is in a file's place now may be somebody's later work, so it is kept too.
    const kept = new Set<string>();
    putBack(moves.filter((move) => tryLstat(move.folder)), (place, { aside, path }) => {
      if (!tryLstat(place)) return;
      kept.add(`${aside}-displaced`);
      moveTree(place, join(`${aside}-displaced`, path));
    });
    Deno.removeSync(join(folder, name));
    const displaced = kept.size > 0
      ? `. What stood in their place is in ${[...kept].join(", ")}, which you can delete`
      : "";
    warn(`An earlier run was killed while files were put aside for its checks. They are back${displaced}`);
  }
  unlessFailing(() => Deno.removeSync(folder));
}

/** The journal is locked for as long as the process lives, so that no other run takes it for a dead one's. */
function writeJournal(places: Places, id: string, moves: Move[]): { path: string; file: Deno.FsFile } | undefined {
  const folder = journalFolder(places);
  if (!folder) return undefined;
  const path = join(folder, `${id}.json`);
  Deno.mkdirSync(folder, { recursive: true, mode: OWNER_ONLY_FOLDER });
  const draft = join(folder, `.${id}`);
  const file = Deno.openSync(draft, { createNew: true, write: true });
  file.lockSync(true);
  writeAll(file, new TextEncoder().encode(JSON.stringify({ version: JOURNAL_VERSION, moves } satisfies Journal)));
  Deno.renameSync(draft, path);
  return { path, file };
}

function putBack(moves: readonly Move[], clear: (place: string, move: Move) => void): void {
  const failures: string[] = [];
  for (const move of moves) {
    const stored = join(move.aside, move.path);
    try {
      if (!move.wasAbsent && !tryLstat(stored)) continue;
      clear(placeOf(move), move);
      if (!move.wasAbsent) moveTree(requireNoLinkAbove(stored), placeOf(move));
    } catch (error) {
      failures.push(`${stored} could not be put back: ${messageOf(error)}`);
    }
  }
  if (failures.length > 0) throw new Error(failures.join("\n"));
  for (const aside of new Set(moves.map(({ aside }) => aside))) removeTree(aside);
}

function placeOf({ folder, path }: Move): string {
  return requireNoLinkAbove(join(folder, path));
}

/** We work outside the sandbox, and the code under test could have made a folder on the way a link to anywhere. */
function requireNoLinkAbove(path: string): string {
  if (resolveLinks(dirname(path)) !== dirname(path)) throw new Error(`a symlink has appeared on the way to ${path}`);
  return path;
}

/** A mount point cannot be renamed, nor can a folder in a container's image. Their files are moved one by one. */
function moveTree(from: string, to: string): void {
  Deno.mkdirSync(dirname(to), { recursive: true });
  try {
    return Deno.renameSync(from, to);
  } catch {
    const { isDirectory, isSymlink, mode, atime, mtime } = Deno.lstatSync(from);
    if (isDirectory) {
      if (!tryLstat(to)?.isDirectory) Deno.mkdirSync(to, { mode: mode ?? undefined });
      for (const { name } of [...Deno.readDirSync(from)]) moveTree(join(from, name), join(to, name));
      return void unlessFailing(() => Deno.removeSync(from));
    }
    if (isSymlink) Deno.symlinkSync(Deno.readLinkSync(from), to);
    else replaceFile(to, contentsOfFile(from).pieces(), mode ?? undefined);
    if (!isSymlink && mtime) Deno.utimeSync(to, atime ?? mtime, mtime);
    Deno.removeSync(from);
  }
}

function create(path: string, { contents, permissions }: CheckedOut): void {
  Deno.mkdirSync(dirname(requireNoLinkAbove(path)), { recursive: true });
  if (permissions === undefined) Deno.symlinkSync(readWhole(contents).toString(), path);
  else replaceFile(path, contents.pieces(), permissions);
}
