// Moves files out of the way for one run of the checks, and brings them back, also after a kill.
import { dirname, join } from "node:path";
import { parentsOf } from "../../base/paths.ts";
import { messageOf } from "../../core/errors.ts";
import type { Places } from "../../core/places.ts";
import { removeTree, replaceFile } from "../../os/file_writes.ts";
import { tryLstat, tryReadDir, unlessFailing } from "../../os/files.ts";
import { resolveLinks } from "../../os/real_paths.ts";
import { readWhole } from "../changes/contents.ts";
import type { CheckedOut } from "../changes/stores/tree_store.ts";
import { Journal, type Move } from "./journal.ts";
import { journalFolder } from "./journal_folder.ts";
import { moveTree, withWritable } from "./move_tree.ts";

/** A path to clear, relative to `folder`, and what to put in its place. `asideIn` is on the same file system. */
export type Replacement = { folder: string; asideIn: string; path: string; replacement?: CheckedOut };

type Host = { surroundings: Places; warn(message: string): void };

/** Gets rid of what is at a place to which a file has to go back. */
type Clear = (place: string, move: Move) => void;

export const ASIDE_PREFIX = ".agentao-aside-";
const DISPLACED_SUFFIX = "-displaced";

/** Does the work with these paths replaced, and then puts everything back as it was. */
export async function withReplaced<T>(
  replacements: readonly Replacement[],
  { host, signal }: { host: Host; signal: AbortSignal },
  work: () => Promise<T>,
): Promise<T> {
  if (replacements.length === 0) return await work();
  using journal = await openJournal(host, signal);
  if (journal) finishKilledRun(journal, host);
  const moves = planMoves(replacements);
  journal?.begin(moves);
  try {
    for (const move of moves.filter(({ wasAbsent }) => !wasAbsent)) putAside(move);
    journal?.enter("aside");
    try {
      for (const { folder, path, replacement } of replacements) {
        if (replacement) create(join(folder, path), replacement);
      }
      return await work();
    } finally {
      // What stays, such as a mount point, is merged with the originals.
      for (const move of moves.filter(isVacated)) unlessFailing(() => discard(placeOf(move)));
      journal?.enter("moving");
    }
  } finally {
    putBack(moves, discard);
    journal?.end();
  }
}

/** Brings back what a run that was killed had put aside in this workspace. */
export function recoverSetAside(host: Host): void {
  using journal = Journal.tryOpen(journalFolder(host.surroundings)!);
  if (journal) finishKilledRun(journal, host);
}

/** Without a home folder there is no journal. One in the workspace would not do, since a command could forge it. */
export function warnOfFilesLeftAside(asideIn: string, host: Host): void {
  if (journalFolder(host.surroundings)) return;
  for (const { name } of tryReadDir(asideIn).filter(({ name }) => name.startsWith(ASIDE_PREFIX))) {
    host.warn(`Another run put files aside in ${join(asideIn, name)}. If it was killed, move them back from there`);
  }
}

async function openJournal(host: Host, signal: AbortSignal): Promise<Journal | undefined> {
  const folder = journalFolder(host.surroundings);
  try {
    return folder ? await Journal.open(folder, signal) : undefined;
  } catch (error) {
    signal.throwIfAborted();
    host.warn(`After a kill, files that are put aside would stay in a folder ${ASIDE_PREFIX}*: ${messageOf(error)}`);
  }
}

function finishKilledRun(journal: Journal, host: Host): void {
  const unfinished = journal.read();
  if (!unfinished) return;
  const moves = unfinished.moves.filter(({ folder }) => tryLstat(folder));
  // What is in a file's place now may be somebody's later work, so it is kept too.
  const kept = new Set<string>();
  function displace(place: string, { folder, aside }: Move): void {
    kept.add(aside + DISPLACED_SUFFIX);
    moveTree(place, aside + DISPLACED_SUFFIX + place.slice(folder.length), discard);
  }
  if (unfinished.phase === "aside") {
    for (const move of moves.filter(isVacated)) if (tryLstat(placeOf(move))) displace(placeOf(move), move);
    journal.enter("moving");
  }
  putBack(moves, displace);
  journal.end();
  const note = kept.size > 0 ? `. What stood in their place is in ${[...kept].join(", ")}, which you can delete` : "";
  host.warn(`An earlier run was killed while files were put aside for its checks. They are back${note}`);
}

function planMoves(replacements: readonly Replacement[]): Move[] {
  const id = crypto.randomUUID();
  const folders = [...new Set(replacements.map(({ folder }) => folder))];
  const cleared = new Set(replacements.map(({ folder, path }) => join(folder, path)));
  const moves = new Map<string, Move>();
  for (const { folder, asideIn, path, replacement } of replacements) {
    if (parentsOf(path).some((parent) => cleared.has(join(folder, parent)))) continue;
    const missingParent = parentsOf(path).find((parent) => !tryLstat(join(folder, parent))?.isDirectory);
    // A file that now stands where a deleted folder was is part of the work.
    if (missingParent && !replacement && tryLstat(join(folder, missingParent))) continue;
    // A replacement may need new folders, which have to go again too.
    const outermost = missingParent ?? path;
    const place = join(folder, outermost);
    const aside = join(asideIn, `${ASIDE_PREFIX}${id}-${folders.indexOf(folder)}`);
    moves.set(place, { folder, aside, path: outermost, wasAbsent: !tryLstat(place) });
  }
  return [...moves.values()];
}

function putAside(move: Move): void {
  try {
    moveTree(placeOf(move), storedAt(move), discard);
  } catch (cause) {
    throw new Error(`${join(move.folder, move.path)} could not be put aside for the checks: ${messageOf(cause)}`, {
      cause,
    });
  }
}

function putBack(moves: readonly Move[], clear: Clear): void {
  const failures: string[] = [];
  for (const move of moves.filter((move) => tryLstat(storedAt(move)))) {
    try {
      moveTree(requireNoLinkAbove(storedAt(move)), placeOf(move), (place) => clear(place, move));
    } catch (error) {
      failures.push(`${storedAt(move)} could not be put back: ${messageOf(error)}`);
    }
  }
  if (failures.length > 0) throw new Error(failures.join("\n"));
  for (const aside of new Set(moves.map(({ aside }) => aside))) removeTree(aside);
}

/** Whether nothing of the original is in its place. If its stored copy is gone, what is there is all that is left. */
function isVacated(move: Move): boolean {
  return move.wasAbsent || tryLstat(storedAt(move)) !== undefined;
}

function discard(place: string): void {
  withWritable([dirname(place)], () => removeTree(place));
}

function placeOf({ folder, path }: Move): string {
  return requireNoLinkAbove(join(folder, path));
}

function storedAt({ aside, path }: Move): string {
  return join(aside, path);
}

/** We work outside the sandbox, and the code under test could have made a folder on the way a link to anywhere. */
function requireNoLinkAbove(path: string): string {
  if (resolveLinks(dirname(path)) !== dirname(path)) throw new Error(`a symlink has appeared on the way to ${path}`);
  return path;
}

function create(path: string, { contents, permissions }: CheckedOut): void {
  Deno.mkdirSync(dirname(requireNoLinkAbove(path)), { recursive: true });
  if (permissions === undefined) Deno.symlinkSync(readWhole(contents).toString(), path);
  else replaceFile(path, contents.pieces(), permissions);
}
