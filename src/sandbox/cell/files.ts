// Every operation here is synchronous. An asynchronous one would run on a pool thread. If that thread started before
// the lock, it is not confined. If it started afterwards, it is one more thread of ours that commands may signal.
import { join } from "node:path";
import { isWithin } from "../../base/paths.ts";
import type { DirectoryEntry, FileInfo, Splice } from "../../core/ports/capabilities.ts";
import { assertUnchanged } from "../../core/splices.ts";
import { readAt, statIfPresent, tryLstat } from "../../os/files.ts";
import { resolveLinks } from "../../os/real_paths.ts";
import { isControlFile } from "../../policy/protected_paths.ts";
import type { Confinement } from "../plan/confinement.ts";
import { isRunByGit } from "./git_settings.ts";
import { appendToFile, createFile, mayWrite, moveFile, overwriteFile, spliceFile } from "./writing.ts";

export function cellFiles({ mode, hidden, workspace, home, globalGitConfigs, tempDirectory }: Confinement) {
  /** Deno's permissions do not resolve symlinks, so only real paths are passed on. */
  function resolveReadable(path: string): string {
    const real = resolveLinks(path);
    // Through /proc, our own thread could read our memory.
    if ([...hidden, "/proc"].some((closed) => real.startsWith(closed) && isWithin(real, closed))) {
      throw new Deno.errors.PermissionDenied(`The sandbox hides ${real}`);
    }
    return real;
  }

  function resolveWritable(path: string): string {
    const real = resolveReadable(path);
    // Asking first keeps Deno from prompting on the terminal of a program that embeds us.
    if (!mayWrite(real)) throw new Deno.errors.NotCapable(`The sandbox allows no write to ${real} in ${mode} mode`);
    const isGuarded = mode !== "full-access" && !isWithin(real, tempDirectory);
    if (isGuarded && (isControlFile(real, workspace) || isRunByGit(real, { home, globalGitConfigs }))) {
      throw new Deno.errors.PermissionDenied(
        `The sandbox allows no write to the control file ${real}: ` +
          "it decides what runs outside the sandbox later, so only full-access mode may change it",
      );
    }
    return real;
  }

  return {
    stat(path: string): FileInfo | undefined {
      const info = statIfPresent(resolveReadable(path));
      return info && toFileInfo(info);
    },

    readBytes(path: string, { offset, length } = { offset: 0, length: Infinity }, spare?: ArrayBufferLike): Uint8Array {
      const real = resolveReadable(path);
      // Opening a pipe would block the cell, so this comes first.
      const { size } = assertRegularFile(real, Deno.statSync(real));
      using file = Deno.openSync(real);
      const wanted = Math.max(0, Math.min(length, size - offset, file.statSync().size));
      const bytes = spare && spare.byteLength >= wanted ? new Uint8Array(spare, 0, wanted) : new Uint8Array(wanted);
      return readAt(file, offset, bytes);
    },

    writeBytes(path: string, data: Uint8Array, append: boolean): void {
      const real = resolveWritable(path);
      const before = tryLstat(real);
      if (!before) createFile(real, data);
      else (append ? appendToFile : overwriteFile)(real, assertRegularFile(real, before), data);
    },

    splice(path: string, splices: readonly Splice[], seen: FileInfo): void {
      const real = resolveWritable(path);
      const before = assertRegularFile(real, Deno.lstatSync(real));
      assertUnchanged(path, seen, toFileInfo(before));
      spliceFile(real, before, splices);
    },

    move(from: string, to: string): void {
      const source = resolveWritable(from);
      assertRegularFile(source, Deno.lstatSync(source));
      moveFile(source, resolveWritable(to));
    },

    remove: (path: string): void => Deno.removeSync(resolveWritable(path)),

    listDir(path: string): DirectoryEntry[] {
      const real = resolveReadable(path);
      return [...Deno.readDirSync(real)].flatMap(({ name }) => {
        const info = tryLstat(join(real, name));
        return info ? [{ name, ...toFileInfo(info) }] : [];
      });
    },
  };
}

function toFileInfo({ isFile, isDirectory, isSymlink, size, mtime }: Deno.FileInfo): FileInfo {
  const kind = isFile ? "file" : isDirectory ? "directory" : isSymlink ? "symlink" : "other";
  return { kind, size, modifiedMs: mtime?.getTime() ?? 0 };
}

function assertRegularFile(path: string, info: Deno.FileInfo): Deno.FileInfo {
  if (info.isDirectory) throw new Deno.errors.IsADirectory(`${path} is a directory`);
  if (!info.isFile) throw new Deno.errors.InvalidData(`${path} is not a regular file`);
  return info;
}
