// Deno can neither open nor examine a file whose name is not UTF-8, and version 2.7 does not even list it.
import { unlessFailing } from "./files.ts";
import { type Kernel, openKernel } from "./system_calls.ts";
import type { Stamp } from "./walk.ts";

/** `name` is spelled as `decodeName` does it. */
export type UndecodableEntry = { name: string; isFolder: boolean; stamp: Stamp };

const O_NONBLOCK = 0x800;
const AT_SYMLINK_NOFOLLOW = 0x100;
const STATX_BASIC_STATS = 0x7ff;
const DT_DIR = 4;

/** Byte offsets in `struct linux_dirent64` and in `struct statx`, which are the same on every architecture. */
const DIRENT = { length: 16, type: 18, name: 19 };
const STATX = { inode: 32, size: 40, changedSeconds: 96, changedNanoseconds: 104, end: 256 };

const STRICT_UTF8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** Asks Linux itself for such names. Elsewhere, and without the right to make system calls, it finds none. */
export class UndecodableNames implements Disposable {
  readonly #kernel: Kernel | undefined;
  readonly #listing = new Uint8Array(32 * 1024);

  constructor() {
    const mayAsk = Deno.build.os === "linux" && Deno.permissions.querySync({ name: "ffi" }).state === "granted";
    this.#kernel = mayAsk ? unlessFailing(openKernel) : undefined;
  }

  entriesOf(folder: string): UndecodableEntry[] {
    const [kernel, listing] = [this.#kernel, this.#listing];
    const view = new DataView(listing.buffer);
    const found: UndecodableEntry[] = [];
    kernel?.withOpen(folder, O_NONBLOCK, (descriptor) => {
      for (let filled; (filled = kernel.call("getdents64", descriptor, listing, listing.length)) > 0;) {
        for (let at = 0; at < filled; at += view.getUint16(at + DIRENT.length, true)) {
          let end = at + DIRENT.name;
          while (listing[end]! > 0 && listing[end]! < 0x80) end++;
          if (listing[end] === 0) continue;
          const cName = listing.subarray(at + DIRENT.name, listing.indexOf(0, end) + 1);
          if (unlessFailing(() => STRICT_UTF8.decode(cName))) continue;
          const isFolder = listing[at + DIRENT.type] === DT_DIR;
          found.push({ name: decodeName(cName.subarray(0, -1)), isFolder, stamp: stampOf(kernel, descriptor, cName) });
        }
      }
    });
    return found;
  }

  [Symbol.dispose](): void {
    this.#kernel?.[Symbol.dispose]();
  }
}

/** All zeros if the kernel does not say. */
function stampOf(kernel: Kernel, folder: number, cName: Uint8Array<ArrayBuffer>): Stamp {
  const status = new DataView(new ArrayBuffer(STATX.end));
  kernel.call("statx", folder, cName, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, status);
  const numberAt = (offset: number) => Number(status.getBigUint64(offset, true));
  const changedMs = 1000 * numberAt(STATX.changedSeconds) + status.getUint32(STATX.changedNanoseconds, true) / 1e6;
  return { inode: numberAt(STATX.inode), size: numberAt(STATX.size), changedMs };
}

/** A name as text. If it is not UTF-8, each byte above ASCII becomes U+FFFD and its two hexadecimal digits. */
export function decodeName(name: Uint8Array): string {
  return unlessFailing(() => STRICT_UTF8.decode(name)) ??
    Array.from(name, (byte) => byte < 0x80 ? String.fromCharCode(byte) : `\ufffd${byte.toString(16)}`).join("");
}

/** The bytes that `decodeName` was given. */
export function encodeName(name: string): Uint8Array {
  if (!isUndecodable(name)) return new TextEncoder().encode(name);
  return Uint8Array.from(
    name.matchAll(/\ufffd(..)|./gs),
    ([text, hex]) => hex ? parseInt(hex, 16) : text.charCodeAt(0),
  );
}

export function isUndecodable(name: string): boolean {
  return /\ufffd[89a-f][\da-f]/.test(name);
}
