// Reading files outside the sandbox. The `try` functions treat every failure as "nothing is there".
import { invalidInput, messageOf } from "../core/errors.ts";

export const MAX_DOCUMENT_BYTES = 4 * 1024 * 1024;
const MAX_SMALL_BYTES = 1 << 20;

export function isAbsent(error: unknown): boolean {
  return error instanceof Deno.errors.NotFound || error instanceof Deno.errors.NotADirectory;
}

/** The result of a file operation, or undefined if the file is not there. */
export function unlessMissing<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (isAbsent(error)) return undefined;
    throw error;
  }
}

/** What is at a path, with symlinks followed, or undefined if nothing is. Any other failure is thrown. */
export function statIfPresent(path: string): Deno.FileInfo | undefined {
  return unlessMissing(() => Deno.statSync(path));
}

/** The same without following a symlink at the end of the path. */
export function lstatIfPresent(path: string): Deno.FileInfo | undefined {
  return unlessMissing(() => Deno.lstatSync(path));
}

/** A regular file's bytes, or undefined if there is none. A FIFO or a device is refused unopened, as it could block. */
export function readBytes(path: string, maxBytes = MAX_DOCUMENT_BYTES): Uint8Array | undefined {
  try {
    const { isFile, size } = Deno.statSync(path);
    if (!isFile) throw new Error("it is not a regular file");
    if (size > maxBytes) throw new Error(`it has ${size} bytes, and the limit is ${maxBytes}`);
    // Files under /proc claim to be empty, and some of them never end.
    return size === 0 ? new Uint8Array() : Deno.readFileSync(path);
  } catch (error) {
    if (isAbsent(error)) return undefined;
    const reason = error instanceof Deno.errors.PermissionDenied ? "permission denied" : messageOf(error);
    throw invalidInput(`${path}: cannot be read: ${reason}`, { cause: error });
  }
}

/** The same as UTF-8 text, without a byte order mark. */
export function readText(path: string, maxBytes = MAX_DOCUMENT_BYTES): string | undefined {
  const bytes = readBytes(path, maxBytes);
  return bytes && decodeText(bytes, path);
}

/** Fills the buffer from `position` on, or as much of it as the file has, and gives the part that was filled. */
export function readAt(file: Deno.FsFile, position: number, buffer: Uint8Array): Uint8Array {
  file.seekSync(position, Deno.SeekMode.Start);
  let filled = 0;
  for (let count; filled < buffer.length && (count = file.readSync(buffer.subarray(filled)));) filled += count;
  return buffer.subarray(0, filled);
}

export function decodeText(bytes: Uint8Array, name: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch (cause) {
    throw invalidInput(`${name}: cannot be read: it is not UTF-8 text; save it as UTF-8`, { cause });
  }
}

/** The result of an operation, or undefined if it throws anything. */
export function unlessFailing<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

export function tryLstat(path: string): Deno.FileInfo | undefined {
  return unlessFailing(() => Deno.lstatSync(path));
}

export function tryReadDir(folder: string): Deno.DirEntry[] {
  return unlessFailing(() => [...Deno.readDirSync(folder)]) ?? [];
}

/** Reads a small file, such as git's config, in any encoding. Undefined if it is too large or is no regular file. */
export function tryReadText(path: string): string | undefined {
  const bytes = unlessFailing(() => readBytes(path, MAX_SMALL_BYTES));
  return bytes && new TextDecoder().decode(bytes);
}
