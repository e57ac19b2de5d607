// Where a restore point keeps the bytes of files.
import { Buffer } from "node:buffer";
import { join } from "node:path";
import { OWNER_ONLY_FILE, writeAll } from "../../os/file_writes.ts";
import { readAt, tryLstat, unlessFailing } from "../../os/files.ts";

/** A part of `file` if there is an `offset`, and else all of it. A file that is not ours must still have `modifiedMs`. */
export type SavedContents = { file: string; offset?: number; modifiedMs?: number };

/** Creating a file costs far more than writing its bytes, so smaller ones are appended to a single archive. */
const LARGE_FILE_BYTES = 1 << 20;
const GIT_PACK = /[\\/]objects[\\/]pack[\\/]pack-\w+\.\w+$/;

/** Saves files into a folder. The last ones are there only after `flush`. */
export class ContentsWriter implements Disposable {
  readonly #folder: string;
  readonly #archivePath: string;
  readonly #archive: Deno.FsFile;
  readonly #buffer = new Uint8Array(LARGE_FILE_BYTES);
  /** How much the archive has, and how much more waits in the buffer. */
  #written = 0;
  #buffered = 0;
  #largeFiles = 0;

  constructor(folder: string) {
    this.#folder = folder;
    this.#archivePath = join(folder, "small-files");
    this.#archive = Deno.openSync(this.#archivePath, { write: true, createNew: true, mode: OWNER_ONLY_FILE });
  }

  save(path: string, size: number): SavedContents {
    if (size > LARGE_FILE_BYTES) return this.#saveLarge(path);
    if (this.#buffered + size > this.#buffer.length) this.flush();
    const offset = this.#written + this.#buffered;
    using source = Deno.openSync(path);
    for (const end = this.#buffered + size; this.#buffered < end;) {
      const count = source.readSync(this.#buffer.subarray(this.#buffered, end));
      if (!count) throw new Error(`${path} changed while it was being saved`);
      this.#buffered += count;
    }
    return { file: this.#archivePath, offset };
  }

  flush(): void {
    writeAll(this.#archive, this.#buffer.subarray(0, this.#buffered));
    this.#written += this.#buffered;
    this.#buffered = 0;
  }

  [Symbol.dispose](): void {
    this.#archive.close();
  }

  /** Git never rewrites a pack, so a hard link preserves it. A copy shares blocks where the file system can. */
  #saveLarge(path: string): SavedContents {
    const file = join(this.#folder, `large-file-${this.#largeFiles++}`);
    if (GIT_PACK.test(path)) unlessFailing(() => Deno.linkSync(path, file));
    if (!tryLstat(file)) Deno.copyFileSync(path, file);
    return { file };
  }
}

/** Creates a file with the saved bytes. */
export function writeContents(path: string, { file, offset, modifiedMs }: SavedContents, size: number): void {
  if (modifiedMs !== undefined && tryLstat(file)?.mtime?.getTime() !== modifiedMs) {
    throw new Error(`${path} cannot be restored, because ${file} has changed`);
  }
  if (offset === undefined) return Deno.copyFileSync(file, path);
  using archive = Deno.openSync(file);
  Deno.writeFileSync(path, readAt(archive, offset, new Uint8Array(size)), { createNew: true, mode: OWNER_ONLY_FILE });
}

/** Whether a file of this size has the saved bytes. */
export function hasContents(path: string, { file, offset = 0 }: SavedContents, size: number): boolean {
  using present = Deno.openSync(path);
  using saved = Deno.openSync(file);
  for (let position = 0; position < size; position += LARGE_FILE_BYTES) {
    const read = (from: Deno.FsFile, start: number) =>
      readAt(from, start + position, Buffer.allocUnsafe(Math.min(LARGE_FILE_BYTES, size - position)));
    if (Buffer.compare(read(present, 0), read(saved, offset)) !== 0) return false;
  }
  return true;
}
