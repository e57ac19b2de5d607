// Lists folders and examines their entries, for walks through large trees. On Linux it asks the kernel itself: that takes
// a third of Deno's time, gives change times to the millisecond, and sees names that are not UTF-8.
import { tryLstat, unlessFailing } from "./files.ts";
import { changeTimeMs, type Stamp } from "./stamps.ts";
import { AT_FDCWD, AT_SYMLINK_NOFOLLOW, cString, LIBC, O_CLOEXEC, systemCallNumber } from "./system_calls.ts";
import { decodeNames, encodeName } from "./undecodable_names.ts";

export type EntryKind = "file" | "folder" | "symlink" | "other";

/** `name` is spelled as `decodeName` does it. */
export type FolderEntry = { name: string; kind: EntryKind };

export type EntryStatus = Required<Stamp> & { kind: EntryKind; isExecutable: boolean };

/** Calls for one folder are fastest if they follow one another. A folder's path ends in a separator. */
export type FolderReader = Disposable & {
  /** Undefined if the folder cannot be listed. */
  list(folder: string): FolderEntry[] | undefined;
  /** How many entries `list` would give. */
  count(folder: string): number | undefined;
  /**
   * Follows no symlink at the name. Undefined if nothing is there, or if it cannot be examined. With an empty folder the
   * name is a whole path, which is faster for a single entry.
   */
  status(folder: string, name: string): EntryStatus | undefined;
  /** The folder that was last read stays open, and so is not looked up by its path again until this is called. */
  release(): void;
};

/** The reader goes on working after the `ffi` permission has been revoked. */
export function openFolderReader(): FolderReader {
  const mayAskKernel = Deno.build.os === "linux" && Deno.permissions.querySync({ name: "ffi" }).state === "granted";
  return (mayAskKernel ? unlessFailing(() => new LinuxReader()) : undefined) ?? PORTABLE_READER;
}

export const PORTABLE_READER: FolderReader = {
  list: (folder) =>
    unlessFailing(() => Array.from(Deno.readDirSync(folder), (entry) => ({ name: entry.name, kind: kindOf(entry) }))),
  count: (folder) => PORTABLE_READER.list(folder)?.length,
  status(folder, name) {
    const info = tryLstat(folder + name);
    return info && statusOf(info);
  },
  release() {},
  [Symbol.dispose]() {},
};

export function statusOf(info: Deno.FileInfo): EntryStatus {
  return {
    inode: info.ino ?? 0,
    size: info.size,
    changedMs: changeTimeMs(info),
    modifiedMs: info.mtime?.getTime() ?? 0,
    kind: kindOf(info),
    isExecutable: ((info.mode ?? 0) & OWNER_EXECUTES) !== 0,
  };
}

function kindOf({ isFile, isDirectory, isSymlink }: Omit<Deno.DirEntry, "name">): EntryKind {
  return isFile ? "file" : isDirectory ? "folder" : isSymlink ? "symlink" : "other";
}

const OWNER_EXECUTES = 0o100;
const O_DIRECTORY = Deno.build.arch === "aarch64" ? 0x4000 : 0x10000;
const STATX_BASIC_STATS = 0x7ff;
const NAME_MAX = 255;
const DOT = 0x2e;

/** Byte offsets in `struct linux_dirent64` and in `struct statx`, which are the same on every architecture. */
const DIRENT = { length: 16, type: 18, name: 19 };
const STATX = { mode: 28, inode: 32, size: 40, changed: 96, modified: 112, end: 256 };

/** By the type in a listing, which is also the top four bits of a mode. A listing has 0 where it does not know. */
const KINDS: Record<number, EntryKind> = { 4: "folder", 8: "file", 10: "symlink" };

const [OPENAT, CLOSE, GETDENTS, STATX_CALL] = (["openat", "close", "getdents64", "statx"] as const)
  .map((call) => systemCallNumber(call, Deno.build.arch)!) as [number, number, number, number];

class LinuxReader implements FolderReader {
  // `Kernel.call` converts its arguments on every call, which takes as long as the kernel needs for these.
  readonly #library = Deno.dlopen(LIBC, {
    withBuffer: { name: "syscall", parameters: ["u32", "i32", "buffer", "u32"], result: "i32" },
    withTwoBuffers: { name: "syscall", parameters: ["u32", "i32", "buffer", "u32", "u32", "buffer"], result: "i32" },
  });
  readonly #listing = new Uint8Array(32 * 1024);
  readonly #asciiName = new Uint8Array(NAME_MAX + 1);
  readonly #statusBytes = new Uint8Array(STATX.end);
  readonly #status = new DataView(this.#statusBytes.buffer);
  #folder: string | undefined;
  #descriptor = -1;

  /** Throws where an old kernel or a seccomp filter refuses the calls. */
  constructor() {
    if (this.#examine(AT_FDCWD, cString("/"))) return;
    this.#library.close();
    throw new Deno.errors.NotSupported("statx");
  }

  list(folder: string): FolderEntry[] | undefined {
    const entries: FolderEntry[] = [];
    const isListed = this.#readListing(folder, (names, types) =>
      decodeNames(names).forEach((name, index) => {
        const type = types[index]!;
        entries.push({ name, kind: (type === 0 ? this.status(folder, name)?.kind : KINDS[type]) ?? "other" });
      }));
    return isListed ? entries : undefined;
  }

  count(folder: string): number | undefined {
    let count = 0;
    return this.#readListing(folder, (_names, types) => count += types.length) ? count : undefined;
  }

  status(folder: string, name: string): EntryStatus | undefined {
    const descriptor = folder === "" ? -1 : this.#open(folder);
    // A folder can allow a look at its entries although it cannot be opened.
    return descriptor < 0
      ? this.#examine(AT_FDCWD, cString(folder + name))
      : this.#examine(descriptor, this.#spell(name));
  }

  release(): void {
    if (this.#descriptor >= 0) this.#library.symbols.withBuffer(CLOSE, this.#descriptor, null, 0);
    this.#folder = undefined;
    this.#descriptor = -1;
  }

  [Symbol.dispose](): void {
    this.release();
    this.#library.close();
  }

  /** Passes the listing on in pieces, and says whether it could be read to its end. */
  #readListing(folder: string, take: (names: Uint8Array, types: number[]) => void): boolean {
    // A descriptor that has been listed stands at its end.
    this.release();
    const descriptor = this.#open(folder);
    for (;;) {
      const filled = this.#library.symbols.withBuffer(GETDENTS, descriptor, this.#listing, this.#listing.length);
      if (filled <= 0) return filled === 0;
      const types: number[] = [];
      take(packNames(this.#listing, filled, types), types);
    }
  }

  #open(folder: string): number {
    if (folder === this.#folder) return this.#descriptor;
    this.release();
    this.#folder = folder;
    return this.#descriptor = this.#library.symbols.withBuffer(
      OPENAT,
      AT_FDCWD,
      cString(folder),
      O_DIRECTORY | O_CLOEXEC,
    );
  }

  #examine(descriptor: number, name: Uint8Array<ArrayBuffer>): EntryStatus | undefined {
    const { withTwoBuffers } = this.#library.symbols;
    if (withTwoBuffers(STATX_CALL, descriptor, name, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, this.#statusBytes) < 0) {
      return undefined;
    }
    const mode = this.#status.getUint16(STATX.mode, true);
    return {
      inode: this.#numberAt(STATX.inode),
      size: this.#numberAt(STATX.size),
      changedMs: this.#timeMsAt(STATX.changed),
      modifiedMs: this.#timeMsAt(STATX.modified),
      kind: KINDS[mode >> 12] ?? "other",
      isExecutable: (mode & OWNER_EXECUTES) !== 0,
    };
  }

  #numberAt(offset: number): number {
    return this.#status.getUint32(offset, true) + this.#status.getUint32(offset + 4, true) * 2 ** 32;
  }

  #timeMsAt(offset: number): number {
    return this.#numberAt(offset) * 1000 + Math.floor(this.#status.getUint32(offset + 8, true) / 1e6);
  }

  /** The name as a C string. An encoder's call costs more than copying a plain name does. */
  #spell(name: string): Uint8Array<ArrayBuffer> {
    const bytes = this.#asciiName;
    for (let at = 0; at < name.length; at++) {
      const code = name.charCodeAt(at);
      if (code >= 0x80 || at === NAME_MAX) return Uint8Array.from(encodeName(`${name}\0`));
      bytes[at] = code;
    }
    bytes[name.length] = 0;
    return bytes;
  }
}

/** Moves a listing's names, but for `.` and `..`, to its start, each with its NUL, and notes their types. */
function packNames(listing: Uint8Array, filled: number, types: number[]): Uint8Array {
  let packed = 0;
  for (let at = 0, next; at < filled; at = next) {
    next = at + listing[at + DIRENT.length]! + (listing[at + DIRENT.length + 1]! << 8);
    let from = at + DIRENT.name;
    if (listing[from] === DOT && listing[listing[from + 1] === DOT ? from + 2 : from + 1] === 0) continue;
    types.push(listing[at + DIRENT.type]!);
    while ((listing[packed++] = listing[from++]!) !== 0);
  }
  return listing.subarray(0, packed);
}
