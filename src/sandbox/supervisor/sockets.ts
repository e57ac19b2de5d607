// Serves `socket`, `bind`, `listen` and `connect`, so that commands have a loopback network without a namespace.
import { unlessFailing } from "../../os/files.ts";
import { AT_FDCWD, type Kernel, O_CLOEXEC } from "../../os/system_calls.ts";
import {
  AF_UNIX,
  EACCES,
  EAGAIN,
  EALREADY,
  ECONNREFUSED,
  EINPROGRESS,
  EINVAL,
  EISCONN,
  ENETUNREACH,
  EPERM,
  IPPROTO_TCP,
  IPPROTO_UDP,
  SOCK_DGRAM,
  SOCK_STREAM,
  SOCK_TYPE_MASK,
  SOL_SOCKET,
} from "../linux/constants.ts";
import type { SocketCall } from "../linux/seccomp.ts";
import { asDestination, readEndpoint, writeEndpoint } from "./addresses.ts";
import { fromBytes, toCString } from "./byte_strings.ts";
import type { Call } from "./call.ts";
import { Destinations } from "./destinations.ts";
import { type Answer, ANSWERED, CallFailure, CONTINUE, type Listener, orFail } from "./listener.ts";
import { poller, POLLOUT } from "./poll.ts";
import { SocketCopies, type SocketCopy, socketInode } from "./socket_copies.ts";
import type { SupervisorTask } from "./task.ts";
import { canStopSending, stopSending } from "./udp.ts";
import { locate, pathOfDescriptor, withinAny } from "./writable_folders.ts";

const SO_ERROR = 4, SO_BINDTODEVICE = 25, SO_BINDTOIFINDEX = 62, LOOPBACK_INDEX = 1, SHUT_RDWR = 2;
const F_GETFL = 3, F_SETFL = 4, F_DUPFD_CLOEXEC = 1030, O_NONBLOCK = 0x800;
const MAX_ADDRESS_BYTES = 128;

/** A connection that could not be made at once. It is looked at again until it returns true. */
type Unfinished = () => boolean;

export class Sockets implements Record<SocketCall, (call: Call) => Answer> {
  readonly #kernel: Kernel;
  readonly #listener: Listener;
  readonly #unixSockets: SupervisorTask["unixSockets"];
  readonly #isWritable: (location: string) => boolean;
  readonly #copies: SocketCopies;
  readonly #destinations: Destinations;
  /** The address families in which a UDP socket has been seen not to send. */
  readonly #silentFamilies = new Set<number>();
  #unfinished: Unfinished[] = [];

  constructor(kernel: Kernel, listener: Listener, { unixSockets, writable, routes }: SupervisorTask) {
    this.#kernel = kernel;
    this.#listener = listener;
    this.#unixSockets = unixSockets;
    this.#isWritable = withinAny(writable);
    this.#copies = new SocketCopies(kernel);
    this.#destinations = new Destinations(kernel, routes);
  }

  get hasUnfinished(): boolean {
    return this.#unfinished.length > 0;
  }

  advanceUnfinished(): void {
    this.#unfinished = this.#unfinished.filter((advance) => !advance());
  }

  readonly socket = (call: Call): Answer => {
    const kernel = this.#kernel;
    const [family, type, protocol] = [call.integer(0), call.integer(1), call.integer(2)];
    const kind = type & SOCK_TYPE_MASK;
    const isInternet = family !== AF_UNIX;
    const isUdp = isInternet && kind === SOCK_DGRAM && [0, IPPROTO_UDP].includes(protocol);
    const isTcp = kind === SOCK_STREAM && [0, IPPROTO_TCP].includes(protocol);
    if (isUdp ? !this.#allowsUdp(family) : isInternet && !isTcp) return -EPERM;
    this.#copies.makeRoom();
    const descriptor = orFail(kernel.attempt("socket", family, type | O_CLOEXEC, protocol));
    try {
      // Anyone may set this once, and only a capability that commands lack can change it.
      if (isInternet) orFail(kernel.attempt("setsockopt", descriptor, SOL_SOCKET, SO_BINDTODEVICE, toCString("lo"), 3));
      if (isUdp) stopSending(kernel, descriptor);
      const inode = orFail(socketInode(kernel, "self", descriptor));
      const process = call.process();
      const owner = { process, descriptor: orFail(this.#listener.answerWithDescriptor(call.id, descriptor, type)) };
      this.#copies.add({ descriptor, inode, family, isUdp, owner, state: "new" });
      return ANSWERED;
    } catch (failure) {
      kernel.call("close", descriptor);
      throw failure;
    }
  };

  readonly bind = (call: Call): Answer => {
    const copy = this.#findCopy(call);
    // The kernel has to make a Unix socket's file, with the command's rights. If the command swaps a TCP socket in
    // meanwhile, Landlock refuses the call, or on an old kernel `listen` does.
    if (!copy || copy.family === AF_UNIX) return CONTINUE;
    // Programs find a free port by binding a socket and closing it, and our copy would keep that port in use.
    this.#copies.releaseClosed(({ state }) => state === "bound");
    const address = writeEndpoint(readEndpoint(readAddress(call), copy.family), copy.family);
    call.confirmCaller();
    orFail(this.#kernel.attempt("bind", copy.descriptor, address, address.length));
    copy.state = "bound";
    return 0;
  };

  readonly listen = (call: Call): Answer => {
    const copy = this.#findCopy(call);
    // Workers listen again on a socket that they inherit. All that this could change is the length of its queue.
    if (!copy) return this.#isLeftToBackend(call) ? CONTINUE : 0;
    if (copy.state === "connecting") return -EINVAL;
    call.confirmCaller();
    orFail(this.#kernel.attempt("listen", copy.descriptor, call.integer(1)));
    try {
      if (copy.family === AF_UNIX) return 0;
      // From here on the device cannot change any more.
      if (this.#readOption(copy, SO_BINDTOIFINDEX) !== LOOPBACK_INDEX) return this.#abort(copy, EPERM);
      this.#destinations.addListener(copy.inode);
      return 0;
    } finally {
      this.#copies.release(copy);
    }
  };

  readonly connect = (call: Call): Answer => {
    const copy = this.#findCopy(call);
    // If the command swaps a TCP socket in before the kernel goes on, the back end refuses that too.
    if (!copy) return this.#isLeftToBackend(call) ? CONTINUE : -EISCONN;
    if (copy.isUdp) return -ENETUNREACH;
    if (copy.state === "connecting") return -EALREADY;
    return copy.family === AF_UNIX ? this.#connectUnix(call, copy) : this.#connectTcp(call, copy);
  };

  [Symbol.dispose](): void {
    // The commands have ended, so this closes what their unfinished connections hold.
    this.advanceUnfinished();
    this.#copies[Symbol.dispose]();
  }

  #allowsUdp(family: number): boolean {
    if (!this.#silentFamilies.has(family) && canStopSending(this.#kernel, family)) this.#silentFamilies.add(family);
    return this.#silentFamilies.has(family);
  }

  #connectTcp(call: Call, copy: SocketCopy): Answer {
    const wanted = asDestination(readEndpoint(readAddress(call), copy.family));
    call.confirmCaller();
    const address = writeEndpoint(this.#destinations.resolve(wanted), copy.family);
    const { id } = call;
    const blocks = this.#blocks(copy);
    let result = this.#connectAtOnce(copy, address);
    // On loopback the handshake is nearly always over by now, and a second call tells how it went.
    if (result === -EINPROGRESS) result = this.#connectAtOnce(copy, address);
    if (result === 0) {
      this.#copies.release(copy);
      return blocks ? 0 : -EINPROGRESS;
    }
    if (result !== -EALREADY && result !== -EINPROGRESS) return result;

    // The listener's queue is full. The kernel tries again for minutes, in which the port may pass to somebody else.
    copy.state = "connecting";
    const poll = poller(this.#kernel, [copy.descriptor], POLLOUT);
    this.#unfinished.push(() => {
      const isOver = poll(0)[0] !== 0;
      if (!isOver && unlessFailing(() => this.#destinations.resolve(wanted))) return false;
      const refusal = isOver ? undefined : this.#abort(copy, ECONNREFUSED);
      // Reading the error clears it, so a command that does not block has to do that itself.
      const result = refusal ?? (blocks ? -this.#readOption(copy, SO_ERROR) : 0);
      this.#copies.release(copy);
      if (blocks) this.#listener.answer(id, result);
      return true;
    });
    return blocks ? ANSWERED : -EINPROGRESS;
  }

  #connectUnix(call: Call, copy: SocketCopy): Answer {
    let address = readAddress(call);
    const [path = ""] = fromBytes(address.subarray(2)).split("\0");
    const opensAll = this.#unixSockets === "all";
    // An abstract name is in no folder, so nothing says whose it is.
    if (path === "" && !opensAll) return -ECONNREFUSED;
    const pinned = path === "" ? undefined : call.pinPath(AT_FDCWD, path, true);
    if (pinned !== undefined && !opensAll && !this.#isWritable(locate(this.#kernel, pinned))) return -EACCES;
    call.confirmCaller();
    // The call's own descriptors are closed when it has been served, and the connection may have to wait longer.
    const file = pinned === undefined ? undefined : orFail(this.#kernel.attempt("fcntl", pinned, F_DUPFD_CLOEXEC, 0));
    if (file !== undefined) address = Uint8Array.of(AF_UNIX, 0, ...new TextEncoder().encode(pathOfDescriptor(file)), 0);

    const { id } = call;
    const blocks = this.#blocks(copy);
    const advance = () => {
      const result = this.#connectAtOnce(copy, address);
      if (result === -EAGAIN && blocks && this.#listener.isWaiting(id)) return false;
      copy.state = "new";
      if (result === 0) this.#copies.release(copy);
      if (file !== undefined) this.#kernel.call("close", file);
      this.#listener.answer(id, result);
      return true;
    };
    copy.state = "connecting";
    if (!advance()) this.#unfinished.push(advance);
    return ANSWERED;
  }

  /** One thread serves all commands, so it never waits for a connection. */
  #connectAtOnce({ descriptor }: SocketCopy, address: Uint8Array<ArrayBuffer>): number {
    const flags = this.#kernel.call("fcntl", descriptor, F_GETFL);
    if (flags & O_NONBLOCK) return this.#kernel.attempt("connect", descriptor, address, address.length);
    this.#kernel.call("fcntl", descriptor, F_SETFL, flags | O_NONBLOCK);
    const result = this.#kernel.attempt("connect", descriptor, address, address.length);
    this.#kernel.call("fcntl", descriptor, F_SETFL, flags);
    return result;
  }

  #blocks({ descriptor }: SocketCopy): boolean {
    return (this.#kernel.call("fcntl", descriptor, F_GETFL) & O_NONBLOCK) === 0;
  }

  #abort({ descriptor }: SocketCopy, errno: number): number {
    this.#kernel.call("shutdown", descriptor, SHUT_RDWR);
    return -errno;
  }

  #readOption({ descriptor }: SocketCopy, option: number): number {
    const value = new Int32Array(1);
    this.#kernel.call("getsockopt", descriptor, SOL_SOCKET, option, value, Int32Array.of(value.byteLength));
    return value[0] ?? 0;
  }

  #findCopy(call: Call): SocketCopy | undefined {
    return this.#copies.find(orFail(socketInode(this.#kernel, call.thread, call.integer(0))));
  }

  /** Whether the call is on a socket that the command has made itself. */
  #isLeftToBackend(call: Call): boolean {
    if (this.#unixSockets !== "backend") return false;
    const name = new Uint8Array(32);
    const path = `/proc/${call.thread}/fd/${call.integer(0)}`;
    orFail(this.#kernel.attempt("getxattr", path, "system.sockprotoname", name, name.length));
    return !fromBytes(name).startsWith("TCP");
  }
}

function readAddress(call: Call): Uint8Array<ArrayBuffer> {
  const length = call.integer(2);
  if (length < 0 || length > MAX_ADDRESS_BYTES) throw new CallFailure(EINVAL);
  return call.bytes(1, length);
}
