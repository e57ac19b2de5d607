// A container forbids taking a descriptor from a command. So we make each socket ourselves, and keep a copy for as long
// as we may have to act on it. A copy keeps its socket open, so it goes once that is connected or listening.
import { AT_FDCWD, type Kernel } from "../../os/system_calls.ts";
import { EBADF, ENFILE, ENOENT, ENOTSOCK } from "../linux/constants.ts";
import { toCString } from "./byte_strings.ts";
import { CallFailure } from "./listener.ts";

export type SocketCopy = {
  descriptor: number;
  inode: number;
  family: number;
  isUdp: boolean;
  /** The process that asked for the socket, and the number that it has there. */
  owner: { process: number; descriptor: number };
  state: "new" | "bound" | "connecting";
};

const STATX_TYPE_AND_INODE = 0x101, S_IFMT = 0xf000, S_IFSOCK = 0xc000, MODE_OFFSET = 28, INODE_OFFSET = 32;
const FIRST_SWEEP_SIZE = 16;
/** The copies count against Agentao's own limit on open files. */
const MAX_COPIES = 1024;

const status = new DataView(new ArrayBuffer(256));

/** The inode of the socket behind a descriptor of a process or a thread, or the negative `errno`. */
export function socketInode(kernel: Kernel, holder: number | "self", descriptor: number): number {
  const path = toCString(`/proc/${holder}/fd/${descriptor}`);
  const result = kernel.attempt("statx", AT_FDCWD, path, 0, STATX_TYPE_AND_INODE, status);
  if (result < 0) return result === -ENOENT ? -EBADF : result;
  const isSocket = (status.getUint16(MODE_OFFSET, true) & S_IFMT) === S_IFSOCK;
  return isSocket ? Number(status.getBigUint64(INODE_OFFSET, true)) : -ENOTSOCK;
}

export class SocketCopies {
  readonly #kernel: Kernel;
  readonly #byInode = new Map<number, SocketCopy>();
  #sweepSize = FIRST_SWEEP_SIZE;

  constructor(kernel: Kernel) {
    this.#kernel = kernel;
  }

  find(inode: number): SocketCopy | undefined {
    return this.#byInode.get(inode);
  }

  /** Comes before each new socket, and fails the call if commands hold too many that are not in use yet. */
  makeRoom(): void {
    if (this.#byInode.size < this.#sweepSize) return;
    this.releaseClosed(({ state }) => state !== "connecting");
    this.#sweepSize = Math.min(FIRST_SWEEP_SIZE + 2 * this.#byInode.size, MAX_COPIES);
    if (this.#byInode.size >= MAX_COPIES) throw new CallFailure(ENFILE);
  }

  add(copy: SocketCopy): void {
    this.#byInode.set(copy.inode, copy);
  }

  release({ inode, descriptor }: SocketCopy): void {
    if (this.#byInode.delete(inode)) this.#kernel.call("close", descriptor);
  }

  /** Releases those of the selected copies whose socket its owner has closed. */
  releaseClosed(isSelected: (copy: SocketCopy) => boolean): void {
    for (const copy of this.#byInode.values()) {
      const { owner, inode } = copy;
      if (isSelected(copy) && socketInode(this.#kernel, owner.process, owner.descriptor) !== inode) this.release(copy);
    }
  }

  [Symbol.dispose](): void {
    for (const copy of this.#byInode.values()) this.release(copy);
  }
}
