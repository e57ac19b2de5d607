// Writing that never leaves half a file. Paths are real, and the caller has checked that they may be written.
import { dirname, join } from "node:path";
import type { Splice } from "../../core/ports/capabilities.ts";
import { assertHoldable, ConcurrentWriteError, spliced } from "../../core/splices.ts";
import { appendWhole, writeAll } from "../../os/file_writes.ts";
import { tryLstat, unlessFailing } from "../../os/files.ts";

const COPY_BYTES = 256 * 1024;

type Fill = (file: Deno.FsFile) => void;

export function mayWrite(path: string): boolean {
  return Deno.permissions.querySync({ name: "write", path }).state === "granted";
}

export function createFile(path: string, data: Uint8Array): void {
  makeParent(path);
  replace(path, (file) => writeAll(file, data));
}

export function appendToFile(path: string, before: Deno.FileInfo, data: Uint8Array): void {
  using file = openWritable(path, before);
  appendWhole(file, data);
}

export function moveFile(from: string, to: string): void {
  if (tryLstat(to)) throw new Deno.errors.AlreadyExists(`${to} exists`);
  assertNotReadOnly(from, Deno.lstatSync(from));
  makeParent(to);
  Deno.renameSync(from, to);
}

export function overwriteFile(path: string, before: Deno.FileInfo, data: Uint8Array): void {
  rewrite(path, before, () => replace(path, (file) => writeAll(file, data), before), () => data);
}

/** Refuses the edit, and keeps the other's write, if somebody else writes to the file meanwhile. */
export function spliceFile(path: string, before: Deno.FileInfo, splices: readonly Splice[]): void {
  using source = Deno.openSync(path);
  const isUntouched = ({ ino, size, mtime }: Deno.FileInfo) =>
    ino === before.ino && size === before.size && mtime?.getTime() === before.mtime?.getTime();
  function assertUntouched() {
    if (!isUntouched(Deno.lstatSync(path))) throw new ConcurrentWriteError(path);
  }

  function replaceWithCopy() {
    replace(path, (target) => {
      copySpliced(source, target, before.size, splices);
      // The rename may wait for the data to reach the disk, which should not happen after the last check.
      if (before.size > COPY_BYTES) target.syncDataSync();
      assertUntouched();
    }, before);
    // A write between that check and the rename went to the old file, which is still open here and is put back.
    const old = source.statSync();
    if (isUntouched(old)) return;
    replace(path, (target) => copySpliced(source, target, old.size, []), before);
    throw new ConcurrentWriteError(path);
  }

  rewrite(path, before, replaceWithCopy, () => {
    assertHoldable(path, before.size);
    const bytes = Deno.readFileSync(path);
    assertUntouched();
    return spliced(bytes, splices);
  });
}

/** Copies the first `size` bytes with the splices applied. It stops early if the source has been cut short. */
function copySpliced(source: Deno.FsFile, target: Deno.FsFile, size: number, splices: readonly Splice[]): void {
  const buffer = new Uint8Array(Math.min(COPY_BYTES, size));
  let position = source.seekSync(0, Deno.SeekMode.Start);
  const copyUpTo = (end: number) => {
    while (position < end) {
      const count = source.readSync(buffer.subarray(0, end - position));
      if (count === null) return;
      writeAll(target, buffer.subarray(0, count));
      position += count;
    }
  };
  for (const { offset, length, bytes } of splices) {
    copyUpTo(offset);
    writeAll(target, bytes);
    position = source.seekSync(length, Deno.SeekMode.Current);
  }
  copyUpTo(size);
}

/** Has `replaceFile` put a new file in this one's place. Where that is impossible, `contents` are written in place. */
function rewrite(path: string, before: Deno.FileInfo, replaceFile: () => void, contents: () => Uint8Array): void {
  using file = openWritable(path, before);
  if ((before.nlink ?? 1) === 1 && mayWrite(dirname(path))) {
    try {
      return replaceFile();
    } catch (error) {
      // Any other failure means a bind-mounted file, another user's file or a read-only folder: write in place.
      if (error instanceof ConcurrentWriteError) throw error;
    }
  }
  const data = contents();
  // The part that makes the file longer goes first: if the disk is full, the old contents are still whole.
  appendWhole(file, data.subarray(before.size));
  file.seekSync(0, Deno.SeekMode.Start);
  writeAll(file, data.subarray(0, before.size));
  file.truncateSync(data.length);
}

function makeParent(path: string): void {
  if (!tryLstat(dirname(path))?.isDirectory) Deno.mkdirSync(dirname(path), { recursive: true });
}

function openWritable(path: string, info: Deno.FileInfo): Deno.FsFile {
  assertNotReadOnly(path, info);
  return Deno.openSync(path, { write: true });
}

/** The kernel lets root write to any file, and lets anybody rename one or rename over it. */
function assertNotReadOnly(path: string, { mode }: Deno.FileInfo): void {
  if (((mode ?? 0o200) & 0o222) === 0) throw new Deno.errors.PermissionDenied(`${path} is read-only`);
}

/** Writes beside the target and renames, so that the target is at all times either the old file or the new. */
function replace(path: string, fill: Fill, before?: Deno.FileInfo): void {
  const staging = join(dirname(path), `.agentao-${crypto.randomUUID().slice(-12)}.tmp`);
  try {
    {
      using file = Deno.openSync(staging, { write: true, createNew: true, ...(before && { mode: 0o600 }) });
      fill(file);
    }
    if (before?.mode && Deno.build.os !== "windows") {
      const { uid, gid } = Deno.statSync(staging);
      if (uid !== before.uid || gid !== before.gid) Deno.chownSync(staging, before.uid, before.gid);
      Deno.chmodSync(staging, before.mode & 0o7777);
    }
    Deno.renameSync(staging, path);
  } catch (error) {
    unlessFailing(() => Deno.removeSync(staging));
    if (error instanceof Error) error.message = error.message.replace(staging, path);
    throw error;
  }
}
