// Deno's `lstat` takes several times as long as the system call, and a walk of `node_modules` makes little else.
import { unlessFailing } from "./files.ts";
import { type Architecture, LIBC, systemCallNumber } from "./system_calls.ts";
import type { FileStatus } from "./walk.ts";

const AT_FDCWD = -100n;
const AT_SYMLINK_NOFOLLOW = 0x100n;
const STATX_BASIC_STATS = 0x7ffn;
const PATH_MAX = 4096;
const FILE_TYPE = { mask: 0o170000, regular: 0o100000 };

/** Byte offsets in `struct statx`, which are the same on every architecture. */
const STATX = { mode: 28, inode: 32, size: 40, changed: 96, modified: 112, end: 256 };

const SYMBOLS = { syscall: { parameters: ["i64", "i64", "buffer", "i64", "i64", "buffer"], result: "i32" } } as const;

/** Asks Linux itself for the status of regular files. The values are those that Deno gives. */
export class FastStatus implements Disposable {
  readonly #library: Deno.DynamicLibrary<typeof SYMBOLS> | undefined;
  readonly #callNumber = BigInt(systemCallNumber("statx", Deno.build.arch as Architecture) ?? -1);
  readonly #encoder = new TextEncoder();
  readonly #path = new Uint8Array(PATH_MAX);
  readonly #result = new Uint8Array(STATX.end);
  readonly #view = new DataView(this.#result.buffer);

  constructor() {
    const mayAsk = Deno.build.os === "linux" && Deno.permissions.querySync({ name: "ffi" }).state === "granted";
    this.#library = mayAsk ? unlessFailing(() => Deno.dlopen(LIBC, SYMBOLS)) : undefined;
  }

  /** Undefined for anything but a regular file, and wherever the call cannot be made. */
  of(path: string): FileStatus | undefined {
    if (!this.#library) return undefined;
    const { read, written } = this.#encoder.encodeInto(path, this.#path);
    if (read < path.length || written === PATH_MAX) return undefined;
    this.#path[written] = 0;
    const { syscall } = this.#library.symbols;
    const failed = syscall(
      this.#callNumber,
      AT_FDCWD,
      this.#path,
      AT_SYMLINK_NOFOLLOW,
      STATX_BASIC_STATS,
      this.#result,
    );
    const mode = this.#view.getUint16(STATX.mode, true);
    if (failed || (mode & FILE_TYPE.mask) !== FILE_TYPE.regular) return undefined;
    const modifiedNs = this.#view.getUint32(STATX.modified + 8, true);
    return {
      inode: this.#numberAt(STATX.inode),
      size: this.#numberAt(STATX.size),
      changedMs: 1000 * this.#numberAt(STATX.changed),
      modifiedMs: 1000 * this.#numberAt(STATX.modified) + Math.floor(modifiedNs / 1e6),
      mode: mode & 0o100 ? "100755" : "100644",
    };
  }

  [Symbol.dispose](): void {
    this.#library?.close();
  }

  #numberAt(offset: number): number {
    return this.#view.getUint32(offset, true) + 2 ** 32 * this.#view.getInt32(offset + 4, true);
  }
}
