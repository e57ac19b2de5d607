import { basename, dirname, join } from "node:path";
import { tryReadDir, unlessFailing, unlessMissing } from "./files.ts";

export const OWNER_ONLY_FILE = 0o600;
export const OWNER_ONLY_FOLDER = 0o700;

export function writeAll(file: Pick<Deno.FsFile, "writeSync">, data: Uint8Array): void {
  for (let written = 0; written < data.length;) written += file.writeSync(data.subarray(written));
}

/** Appends all of the data or none of it, so that a full disk leaves no half line. Gives the number of bytes. */
export function appendWhole(file: Deno.FsFile, data: string | Uint8Array): number {
  const bytes = typeof data === "string" ? new TextEncoder().encode(data) : data;
  const size = file.seekSync(0, Deno.SeekMode.End);
  try {
    writeAll(file, bytes);
  } catch (error) {
    if (file.statSync().size > size) file.truncateSync(size);
    throw error;
  }
  return bytes.length;
}

/**
 * Replaces a file atomically, so that neither a reader nor a crash sees a part of it. A symlink at `path` is replaced,
 * never written through.
 */
export function replaceFile(path: string, content: string | Iterable<Uint8Array>, mode?: number): void {
  const draft = join(dirname(path), `.${basename(path)}.${crypto.randomUUID()}`);
  try {
    {
      using file = Deno.openSync(draft, { write: true, createNew: true, mode });
      for (const part of typeof content === "string" ? [new TextEncoder().encode(content)] : content) {
        writeAll(file, part);
      }
    }
    Deno.renameSync(draft, path);
  } catch (error) {
    unlessFailing(() => Deno.removeSync(draft));
    throw error;
  }
}

/** Replaces a file atomically. Only the owner can read it, or enter the folders that are created for it. */
export function writePrivateText(path: string, text: string): void {
  Deno.mkdirSync(dirname(path), { recursive: true, mode: OWNER_ONLY_FOLDER });
  replaceFile(path, text, OWNER_ONLY_FILE);
}

/** Removes a file or a folder if it is there, even where a build tool such as Go has left read-only folders. */
export function removeTree(path: string): void {
  const remove = () => unlessMissing(() => Deno.removeSync(path, { recursive: true }));
  try {
    remove();
  } catch {
    makeWritable(path);
    remove();
  }
}

function makeWritable(folder: string): void {
  if (!Deno.lstatSync(folder).isDirectory) return;
  unlessFailing(() => Deno.chmodSync(folder, OWNER_ONLY_FOLDER));
  for (const { name, isDirectory } of tryReadDir(folder)) if (isDirectory) makeWritable(join(folder, name));
}
