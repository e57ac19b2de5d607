// Moves files and folders so that, whenever it is stopped, each file is whole in at least one of the two places.
import { dirname, join } from "node:path";
import { replaceFile } from "../../os/file_writes.ts";
import { tryLstat, unlessFailing } from "../../os/files.ts";
import { contentsOfFile } from "../changes/contents.ts";

const OWNER_MAY_WRITE = 0o200;

/** Where both sides have a folder, the two are merged. `clear` has to remove anything else that is in the way. */
export function moveTree(from: string, to: string, clear: (place: string) => void): void {
  const source = Deno.lstatSync(from);
  const obstacle = tryLstat(to);
  const merges = source.isDirectory && obstacle?.isDirectory;
  Deno.mkdirSync(dirname(to), { recursive: true });
  withWritable([dirname(from), dirname(to), from], () => {
    if (obstacle && !merges) clear(to);
    if (!merges && tryRename(from, to)) return;
    // A mount point cannot be renamed, nor can a folder in a container's image. Their files are moved one by one.
    if (source.isDirectory) moveEntries(from, to, clear);
    else moveByCopy(from, to, source);
  });
  if (source.isDirectory && !merges && source.mode !== null) Deno.chmodSync(to, source.mode);
}

function tryRename(from: string, to: string): boolean {
  try {
    Deno.renameSync(from, to);
    return true;
  } catch {
    return false;
  }
}

function moveEntries(from: string, to: string, clear: (place: string) => void): void {
  Deno.mkdirSync(to, { recursive: true });
  for (const { name } of [...Deno.readDirSync(from)]) moveTree(join(from, name), join(to, name), clear);
  unlessFailing(() => Deno.removeSync(from));
}

/** A socket or a FIFO holds no data, and stays where it is. */
function moveByCopy(from: string, to: string, { isFile, isSymlink, mode, atime, mtime }: Deno.FileInfo): void {
  if (!isFile && !isSymlink) return;
  if (isSymlink) Deno.symlinkSync(Deno.readLinkSync(from), to);
  else replaceFile(to, contentsOfFile(from).pieces(), mode ?? undefined);
  if (isFile && mode !== null) Deno.chmodSync(to, mode);
  if (isFile && mtime) Deno.utimeSync(to, atime ?? mtime, mtime);
  Deno.removeSync(from);
}

/** A read-only folder, as in Go's module cache, can neither be moved nor give up an entry. */
export function withWritable(paths: readonly string[], work: () => void): void {
  const readOnly = paths.flatMap((path) => {
    const { isDirectory, mode } = tryLstat(path) ?? {};
    return isDirectory && mode && !(mode & OWNER_MAY_WRITE) ? [{ path, mode }] : [];
  });
  for (const { path, mode } of readOnly) unlessFailing(() => Deno.chmodSync(path, mode | OWNER_MAY_WRITE));
  try {
    work();
  } finally {
    for (const { path, mode } of readOnly) unlessFailing(() => Deno.chmodSync(path, mode));
  }
}
