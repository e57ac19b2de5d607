// Decides where a command's TCP connection may go: along a route, or to a listener of the sandbox's own.
import type { Kernel } from "../../os/system_calls.ts";
import { ECONNREFUSED, ENETUNREACH } from "../linux/constants.ts";
import { couldAccept, type Endpoint, isLoopback, LOOPBACK } from "./addresses.ts";
import { CallFailure } from "./listener.ts";
import type { Route } from "./task.ts";
import { findTcpListeners } from "./tcp_listeners.ts";

const FIRST_PRUNING_SIZE = 64;

export class Destinations {
  readonly #kernel: Kernel;
  readonly #routes: readonly Route[];
  /** The inodes of the sockets on which commands have listened. */
  #own = new Set<number>();
  #pruningSize = FIRST_PRUNING_SIZE;

  constructor(kernel: Kernel, routes: readonly Route[]) {
    this.#kernel = kernel;
    this.#routes = routes;
  }

  addListener(inode: number): void {
    this.#own.add(inode);
    if (this.#own.size < this.#pruningSize) return;
    this.#own = this.#own.intersection(new Set(findTcpListeners(this.#kernel, 0).map(({ inode }) => inode)));
    this.#pruningSize = FIRST_PRUNING_SIZE + 2 * this.#own.size;
  }

  /** Returns where to connect in truth, or fails the call as it would fail in a network namespace. */
  resolve(wanted: Endpoint): Endpoint {
    const route = this.#routes.find(({ address, port }) => address === wanted.address && port === wanted.port);
    if (route) return route.relayPort === undefined ? wanted : { address: LOOPBACK, port: route.relayPort };
    if (!isLoopback(wanted.address)) throw new CallFailure(ENETUNREACH);
    // The port alone says too little: a command can listen on 127.0.0.2, at the port of a service on 127.0.0.1.
    const takers = findTcpListeners(this.#kernel, wanted.port)
      .filter(({ address, port }) => port === wanted.port && couldAccept(address, wanted.address));
    if (takers.length === 0 || takers.some(({ inode }) => !this.#own.has(inode))) throw new CallFailure(ECONNREFUSED);
    return wanted;
  }
}
