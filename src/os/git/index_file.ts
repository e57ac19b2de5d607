// Reads git's index, in versions 2 to 4 of its format, so that no program has to run.
import { dirname, join, resolve } from "node:path";
import type { FileSystem } from "../../core/ports/capabilities.ts";
import type { EntryStatus } from "../folder_reader.ts";
import { decodeNames } from "../undecodable_names.ts";

const HEADER_BYTES = 12;
/** An entry starts with ten 32-bit fields. A time takes two: seconds and nanoseconds. */
const FIELD = { changed: 0, modified: 8, inode: 20, mode: 24, size: 36, id: 40 };
const FLAG = { assumedUnchanged: 0x8000, extended: 0x4000, mergeStage: 0x3000 };
/** The extended flag of a file that a sparse checkout leaves out. */
const SKIP_WORKTREE = 0x4000;
const MODE = { plain: 0o100644, executable: 0o100755, symlink: 0o120000, submodule: 0o160000 };
/** The extensions of a split index and of a sparse one. */
const PARTIAL_FORMS = ["link", "sdir"];

/** A file's entry is its offset in the index. `entries[n]` belongs to `names[n]`. */
export type IndexFolder = { names: string[]; entries: number[] };

/** An entry that git has been told not to compare with the working tree. */
export type MarkedEntry = { path: string; isSkipped: boolean };

/** All paths start at the top of the checkout. An index can be made up, so a path may also hold `..`. */
export class IndexFile {
  /** The files and symlinks, by their folder. That is empty for the top, and else ends in a slash. */
  readonly folders = new Map<string, IndexFolder>();
  readonly submodules: string[] = [];
  readonly marked: MarkedEntry[] = [];
  /** Some entries are kept elsewhere: in a shared index, or in the trees of a sparse checkout. */
  readonly isPartial: boolean;
  readonly #bytes: Uint8Array;
  readonly #view: DataView;
  readonly #hashBytes: number;

  /** `config` is the text of the repository's settings. Throws if the bytes are no index. */
  constructor(bytes: Uint8Array, config: string) {
    this.#bytes = bytes;
    this.#view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.#hashBytes = /^\s*objectformat\s*=\s*sha256/im.test(config) ? 32 : 20;
    const { entries, paths, end } = this.#readEntries();
    this.isPartial = this.#extensionsFrom(end).some((name) => PARTIAL_FORMS.includes(name));
    this.#group(entries, paths);
  }

  /** The mode and the object, as git prints them. */
  versionOf(entry: number): { mode: string; id: string } {
    const id = this.#bytes.subarray(entry + FIELD.id, entry + FIELD.id + this.#hashBytes);
    return { mode: this.#field(entry, FIELD.mode).toString(8), id: id.toHex() };
  }

  /** The size in the working tree, which differs from the object's where git converts the file. */
  sizeOf(entry: number): number {
    return this.#field(entry, FIELD.size);
  }

  isSymlink(entry: number): boolean {
    return this.#field(entry, FIELD.mode) === MODE.symlink;
  }

  isSkipped(entry: number): boolean {
    const flagsAt = this.#flagsAt(entry);
    return (this.#view.getUint16(flagsAt) & FLAG.extended) !== 0 &&
      (this.#view.getUint16(flagsAt + 2) & SKIP_WORKTREE) !== 0;
  }

  /** Whether a file has the stamp and the mode that git noted when it last read it. Git keeps 32 bits of each number. */
  hasStamp(entry: number, { kind, isExecutable, inode, size, changedMs, modifiedMs }: EntryStatus): boolean {
    if (size !== this.sizeOf(entry) || !this.#hasTime(entry + FIELD.modified, modifiedMs)) return false;
    if (this.#view.getUint16(this.#flagsAt(entry)) & FLAG.mergeStage) return false;
    // On Windows, git notes no inode, change time or mode of the file's own.
    if (Deno.build.os === "windows") return kind === "file";
    const mode = kind === "symlink" ? MODE.symlink : kind !== "file" ? 0 : isExecutable ? MODE.executable : MODE.plain;
    return mode === this.#field(entry, FIELD.mode) && inode >>> 0 === this.#field(entry, FIELD.inode) &&
      this.#hasTime(entry + FIELD.changed, changedMs);
  }

  /** Where either side knows only the second, the seconds are compared. */
  #hasTime(at: number, timeMs: number): boolean {
    const fractionMs = timeMs - this.#view.getUint32(at) * 1000;
    const nanoseconds = this.#view.getUint32(at + 4);
    return fractionMs === Math.floor(nanoseconds / 1e6) || fractionMs === 0 ||
      (nanoseconds === 0 && fractionMs > 0 && fractionMs < 1000);
  }

  #field(entry: number, field: number): number {
    return this.#view.getUint32(entry + field);
  }

  #flagsAt(entry: number): number {
    return entry + FIELD.id + this.#hashBytes;
  }

  #readEntries(): { entries: number[]; paths: string[]; end: number } {
    const [bytes, view] = [this.#bytes, this.#view];
    const [version, count] = [view.getUint32(4), view.getUint32(8)];
    if (this.#signatureAt(0) !== "DIRC" || version < 2 || version > 4) {
      throw new Error("it is not a git index of a known version");
    }
    const entries: number[] = [];
    // One call decodes all the paths much faster than a call for each.
    let packed = new Uint8Array(bytes.length);
    let [start, filled, lastStart] = [HEADER_BYTES, 0, 0];
    while (entries.length < count) {
      entries.push(start);
      let at = this.#flagsAt(start);
      at += view.getUint16(at) & FLAG.extended ? 4 : 2;
      let shared = 0;
      if (version === 4) {
        // A path is given as how many bytes to drop from the end of the one before, and what to add.
        let dropped = view.getUint8(at) & 0x7f;
        while (view.getUint8(at++) & 0x80) dropped = ((dropped + 1) << 7) | (view.getUint8(at) & 0x7f);
        shared = Math.max(0, filled - 1 - lastStart - dropped);
        // Only in this version can the paths take more room than the index.
        if (filled + shared + bytes.length - at > packed.length) {
          packed = new Uint8Array(packed.buffer.transfer(2 * packed.length));
        }
        packed.copyWithin(filled, lastStart, lastStart + shared);
      }
      lastStart = filled;
      filled += shared;
      while ((packed[filled++] = view.getUint8(at++)) !== 0);
      // Before version 4, NULs pad an entry to a multiple of eight bytes.
      start = version === 4 ? at : start + ((at - start + 7) & ~7);
    }
    return { entries, paths: decodeNames(packed.subarray(0, filled)), end: start };
  }

  #group(entries: readonly number[], paths: readonly string[]): void {
    let prefix: string | undefined;
    let folder: IndexFolder | undefined;
    for (let index = 0; index < entries.length; index++) {
      const entry = entries[index]!;
      const path = paths[index]!;
      // A conflict has up to three entries for one path.
      if (path === "" || path === paths[index - 1]) continue;
      if (this.#field(entry, FIELD.mode) === MODE.submodule) {
        this.submodules.push(path);
        continue;
      }
      const isSkipped = this.isSkipped(entry);
      if (isSkipped || this.#view.getUint16(this.#flagsAt(entry)) & FLAG.assumedUnchanged) {
        this.marked.push({ path, isSkipped });
      }
      const nameStart = path.lastIndexOf("/") + 1;
      if (path.slice(0, nameStart) !== prefix) {
        prefix = path.slice(0, nameStart);
        this.folders.set(prefix, folder = this.folders.get(prefix) ?? { names: [], entries: [] });
      }
      folder!.names.push(path.slice(nameStart));
      folder!.entries.push(entry);
    }
  }

  #extensionsFrom(start: number): string[] {
    const names: string[] = [];
    for (let at = start; at + 8 <= this.#bytes.length - this.#hashBytes; at += 8 + this.#view.getUint32(at + 4)) {
      names.push(this.#signatureAt(at));
    }
    return names;
  }

  #signatureAt(at: number): string {
    return String.fromCharCode(...this.#bytes.subarray(at, at + 4));
  }
}

type Files = Pick<FileSystem, "stat" | "readBytes">;

/** Where the index of the checkout at this folder is. In a worktree or a submodule, `.git` is a file that says so. */
export async function locateIndex(checkout: string, files: Files): Promise<string> {
  const dotGit = join(checkout, ".git");
  if ((await files.stat(dotGit))?.kind !== "file") return join(dotGit, "index");
  return resolve(checkout, (await readText(dotGit, files)).replace(/^gitdir:/, "").trim(), "index");
}

/** The regular files that an index tracks, relative to its checkout. It throws if the index cannot be read. */
export async function trackedFiles(indexPath: string, files: Files): Promise<string[]> {
  const gitFolder = dirname(indexPath);
  const common = await readText(join(gitFolder, "commondir"), files).catch(() => ".");
  const config = await readText(resolve(gitFolder, common.trim(), "config"), files).catch(() => "");
  const index = new IndexFile(await files.readBytes(indexPath), config);
  return [...index.folders].flatMap(([folder, { names, entries }]) =>
    names.filter((_, n) => !index.isSymlink(entries[n]!) && !index.isSkipped(entries[n]!)).map((name) => folder + name)
  );
}

async function readText(path: string, files: Files): Promise<string> {
  return new TextDecoder().decode(await files.readBytes(path));
}
