// Writing that never leaves half a file. Paths are real, and the caller has checked that they may be written.
import { dirname, join } from "node:path";
import type { Splice } from "../../core/ports/capabilities.ts";
import { assertHoldable, spliced } from "../../core/splices.ts";
import { appendWhole, writeAll } from "../../os/file_writes.ts";
import { tryLstat, unlessFailing } from "../../os/files.ts";

const COPY_BYTES = 256 * 1024;

type Fill = (file: Deno.FsFile) => void;

export function mayWrite(path: string): boolean {
  return Deno.permissions.querySync({ name: "write", path }).state === "granted";
}

export function createFile(path: string, data: Uint8Array): void {
  if (!tryLstat(dirname(path))?.isDirectory) Deno.mkdirSync(dirname(path), { recursive: true });
  replace(path, (file) => writeAll(file, data));
}

export function appendToFile(path: string, before: Deno.FileInfo, data: Uint8Array): void {
  using file = openWritable(path, before);
  appendWhole(file, data);
}

export function overwriteFile(path: string, before: Deno.FileInfo, data: Uint8Array): void {
  rewrite(path, before, (file) => writeAll(file, data), () => data);
}

export function spliceFile(path: string, before: Deno.FileInfo, splices: readonly Splice[]): void {
  function copy(target: Deno.FsFile) {
    using source = Deno.openSync(path);
    const buffer = new Uint8Array(Math.min(COPY_BYTES, before.size));
    let position = 0;
    const copyUpTo = (end: number) => {
      while (position < end) {
        const count = source.readSync(buffer.subarray(0, end - position));
        if (count === null) throw new Deno.errors.UnexpectedEof(`${path} was cut short while it was being edited`);
        writeAll(target, buffer.subarray(0, count));
        position += count;
      }
    };
    for (const { offset, length, bytes } of splices) {
      copyUpTo(offset);
      writeAll(target, bytes);
      position = source.seekSync(length, Deno.SeekMode.Current);
    }
    copyUpTo(before.size);
  }
  rewrite(path, before, copy, () => {
    assertHoldable(path, before.size);
    return spliced(Deno.readFileSync(path), splices);
  });
}

/** Replaces the file with a new one that `fill` writes. Where that is impossible, `contents` are written in place. */
function rewrite(path: string, before: Deno.FileInfo, fill: Fill, contents: () => Uint8Array): void {
  using file = openWritable(path, before);
  if ((before.nlink ?? 1) === 1 && mayWrite(dirname(path))) {
    try {
      return replace(path, fill, before);
    } catch (error) {
      // Any other failure means a bind-mounted file, another user's file or a read-only folder: write in place.
      if (error instanceof Deno.errors.UnexpectedEof) throw error;
    }
  }
  const data = contents();
  // The part that makes the file longer goes first: if the disk is full, the old contents are still whole.
  appendWhole(file, data.subarray(before.size));
  file.seekSync(0, Deno.SeekMode.Start);
  writeAll(file, data.subarray(0, before.size));
  file.truncateSync(data.length);
}

function openWritable(path: string, { mode }: Deno.FileInfo): Deno.FsFile {
  // The kernel lets root write to any file, and lets anybody rename over one.
  if (((mode ?? 0o200) & 0o222) === 0) throw new Deno.errors.PermissionDenied(`${path} is read-only`);
  return Deno.openSync(path, { write: true });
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
