// The kernel's interface for seccomp user notifications: it holds a command's call until we answer it.
import { type Kernel, O_CLOEXEC } from "../../os/system_calls.ts";
import { ENOENT } from "../linux/constants.ts";

const RECEIVE = 0xc0502100, SEND = 0xc0182101, ID_VALID = 0x40082102, ADD_DESCRIPTOR = 0x40182103;
const SET_FLAGS = 0x40082104, SYNC_WAKE_UP = 1, ADD_AND_ANSWER = 2, FLAG_CONTINUE = 1;

/** A call that waits for its answer. Its arguments are copies of registers, so the command cannot change them. */
export type Notification = { id: bigint; thread: number; number: number; args: BigUint64Array };

/**
 * Lets the kernel run the call after all. The command can change its memory and its descriptors before that, so this
 * is right only for a call that would be harmless with any of them.
 */
export const CONTINUE = Symbol("continue");

/** The handler has answered, or will do so later. */
export const ANSWERED = Symbol("answered");

/** A number is the call's result, and a failure is the negative `errno`. */
export type Answer = number | typeof CONTINUE | typeof ANSWERED;

/** Thrown to fail the call that is being served. It is no `Error`, because it needs no stack trace. */
export class CallFailure {
  constructor(readonly errno: number) {}
}

/** Passes a failure of one of our own calls on to the command. */
export function orFail(result: number): number {
  if (result < 0) throw new CallFailure(-result);
  return result;
}

export class Listener {
  readonly #kernel: Kernel;
  readonly #descriptor: number;
  readonly #received = new DataView(new ArrayBuffer(80));
  readonly #args = new BigUint64Array(this.#received.buffer, 32, 6);
  readonly #receivedBytes = new Uint8Array(this.#received.buffer);
  readonly #sent = new DataView(new ArrayBuffer(24));

  /** Throws if this kernel lacks what the supervisor needs. */
  constructor(kernel: Kernel, descriptor: number) {
    this.#kernel = kernel;
    this.#descriptor = descriptor;
    // This only makes the switch between a command and us quicker, since Linux 6.6.
    kernel.call("ioctl", descriptor, SET_FLAGS, SYNC_WAKE_UP);
    if (this.answerWithDescriptor(0n, descriptor, 0) !== -ENOENT) {
      throw new Error("the kernel cannot hand a descriptor to a command, which takes Linux 5.14");
    }
  }

  /** Undefined if the caller has gone meanwhile. The arguments are valid until the next call of this method. */
  receive(): Notification | undefined {
    const received = this.#received;
    this.#receivedBytes.fill(0);
    if (this.#kernel.call("ioctl", this.#descriptor, RECEIVE, received) < 0) return undefined;
    const id = received.getBigUint64(0, true);
    return { id, thread: received.getUint32(8, true), number: received.getInt32(16, true), args: this.#args };
  }

  isWaiting(id: bigint): boolean {
    return this.#send(ID_VALID, id) === 0;
  }

  answer(id: bigint, result: number | typeof CONTINUE): void {
    if (result === CONTINUE) this.#send(SEND, id, 0, 0, 0, FLAG_CONTINUE);
    else this.#send(SEND, id, Math.max(result, 0), 0, Math.min(result, 0));
  }

  /** Gives the caller a copy of our descriptor as its call's result. Returns the number that it has there. */
  answerWithDescriptor(id: bigint, descriptor: number, flags: number): number {
    return this.#send(ADD_DESCRIPTOR, id, ADD_AND_ANSWER, descriptor, 0, flags & O_CLOEXEC);
  }

  /** Each request is the call's id and up to four 32-bit words. */
  #send(request: number, id: bigint, ...words: number[]): number {
    this.#sent.setBigUint64(0, id, true);
    for (let index = 0; index < 4; index++) this.#sent.setInt32(8 + 4 * index, words[index] ?? 0, true);
    return this.#kernel.attempt("ioctl", this.#descriptor, request, this.#sent);
  }
}
