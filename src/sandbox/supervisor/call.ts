// One call of a command, and the ways to look at what its arguments point to. Each look yields a copy, or a descriptor
// of our own. What is checked and then used is that copy, which the command cannot change in between.
import { addressOf, AT_FDCWD, type Kernel, O_CLOEXEC, O_NOFOLLOW, O_PATH } from "../../os/system_calls.ts";
import { EBADF, EFAULT, ENAMETOOLONG, ENOENT } from "../linux/constants.ts";
import { type ByteString, fromBytes, PATH_MAX, toCString } from "./byte_strings.ts";
import { CallFailure, type Listener, type Notification, orFail } from "./listener.ts";

const RESOLVE_NO_MAGICLINKS = 2n;
const SMALLEST_PAGE = 4096n;
const STANDARD_STREAMS = ["/dev/stdin", "/dev/stdout", "/dev/stderr"];

const vectors = new BigUint64Array(4);
const [localVector, remoteVector] = [vectors.subarray(0, 2), vectors.subarray(2)];
const openHow = BigUint64Array.of(0n, 0n, RESOLVE_NO_MAGICLINKS);
const text = new Uint8Array(PATH_MAX);

export class Call {
  readonly id: bigint;
  readonly thread: number;
  readonly #args: BigUint64Array;
  readonly #kernel: Kernel;
  readonly #listener: Listener;
  readonly #opened: number[] = [];

  constructor(kernel: Kernel, listener: Listener, { id, thread, args }: Notification) {
    this.id = id;
    this.thread = thread;
    this.#args = args;
    this.#kernel = kernel;
    this.#listener = listener;
  }

  /** The argument as a C `int`. */
  integer(argument: number): number {
    return Number(BigInt.asIntN(32, this.#address(argument)));
  }

  isNull(argument: number): boolean {
    return this.#address(argument) === 0n;
  }

  bytes(argument: number, length: number): Uint8Array<ArrayBuffer> {
    const copy = new Uint8Array(length);
    if (length > 0) this.#read(this.#address(argument), copy);
    return copy;
  }

  string(argument: number): ByteString {
    // Page by page, since the page after the string's end may not be mapped.
    for (let length = 0; length < PATH_MAX;) {
      const address = this.#address(argument) + BigInt(length);
      const part = text.subarray(length, length + Number(SMALLEST_PAGE - address % SMALLEST_PAGE));
      this.#read(address, part);
      const end = part.indexOf(0);
      if (end >= 0) return fromBytes(text.subarray(0, length + end));
      length += part.length;
    }
    throw new CallFailure(ENAMETOOLONG);
  }

  /** Opens what the caller's descriptor refers to, or its working directory, until the call has been served. */
  pinDescriptor(descriptor: number): number {
    const link = `/proc/${this.thread}/${descriptor === AT_FDCWD ? "cwd" : `fd/${descriptor}`}`;
    const pinned = this.#kernel.attempt("openat", AT_FDCWD, toCString(link), O_PATH | O_CLOEXEC);
    return this.#closeLater(pinned === -ENOENT ? -EBADF : pinned);
  }

  /** Opens the file that the path names for the caller, until the call has been served. An empty path names `folder`. */
  pinPath(folder: number, path: ByteString, followsLink: boolean): number {
    // For us, these paths would name Agentao's own descriptors. Any other way to those is refused as a magic link.
    if (followsLink && STANDARD_STREAMS.includes(path)) return this.pinDescriptor(STANDARD_STREAMS.indexOf(path));
    const own = /^\/(?:proc\/(?:self|thread-self|(\d+))|dev)\/(?:fd\/(\d+)|cwd)(?:\/+(.*))?$/s.exec(path);
    if (own && (own[1] === undefined || Number(own[1]) === this.process())) {
      return this.pinPath(own[2] === undefined ? AT_FDCWD : Number(own[2]), own[3] ?? "", followsLink);
    }
    if (path === "") return this.pinDescriptor(folder);
    const start = path.startsWith("/") ? AT_FDCWD : this.pinDescriptor(folder);
    openHow[0] = BigInt(O_PATH | O_CLOEXEC | (followsLink ? 0 : O_NOFOLLOW));
    return this.#closeLater(this.#kernel.attempt("openat2", start, toCString(path), openHow, openHow.byteLength));
  }

  /** The id of the calling thread's process. */
  process(): number {
    const length = this.#kernel.withOpen(
      `/proc/${this.thread}/status`,
      0,
      (status) => this.#kernel.call("read", status, text, 256),
    );
    return Number(/^Tgid:\s*(\d+)/m.exec(fromBytes(text.subarray(0, Math.max(length ?? 0, 0))))?.[1] ?? this.thread);
  }

  /** Comes between the last look and the deed: if the caller has ended, its id may be another process's by now. */
  confirmCaller(): void {
    if (!this.#listener.isWaiting(this.id)) throw new CallFailure(ENOENT);
  }

  [Symbol.dispose](): void {
    for (const descriptor of this.#opened) this.#kernel.call("close", descriptor);
  }

  #address(argument: number): bigint {
    return this.#args[argument] ?? 0n;
  }

  #closeLater(result: number): number {
    this.#opened.push(orFail(result));
    return result;
  }

  #read(address: bigint, into: Uint8Array<ArrayBuffer>): void {
    vectors[0] = addressOf(into);
    vectors[2] = address;
    vectors[1] = vectors[3] = BigInt(into.length);
    const count = orFail(this.#kernel.attempt("process_vm_readv", this.thread, localVector, 1, remoteVector, 1, 0));
    if (count < into.length) throw new CallFailure(EFAULT);
  }
}
