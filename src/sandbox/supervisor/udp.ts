// UDP names a destination with each packet, where only a check of every `sendmsg` could see it, so it stays closed.
// Refusing the socket would break programs that want one only to list the interfaces (Java) or to hold a port (Gradle).
// So they get one that is shut down for sending, which nothing undoes.
import { type Kernel, O_CLOEXEC } from "../../os/system_calls.ts";
import { AF_INET6, EPIPE, SOCK_DGRAM } from "../linux/constants.ts";
import { LOOPBACK, writeEndpoint } from "./addresses.ts";

const SHUT_WR = 1, MSG_NOSIGNAL = 0x4000;

export function stopSending(kernel: Kernel, socket: number): void {
  // The kernel reports that the socket is not connected, and shuts it down all the same.
  kernel.call("shutdown", socket, SHUT_WR);
}

/** No manual promises that this works on a socket that is not connected, so one tries to send to itself. */
export function canStopSending(kernel: Kernel, family: number): boolean {
  const socket = kernel.call("socket", family, SOCK_DGRAM | O_CLOEXEC, 0);
  if (socket < 0) return false;
  const candidates = family === AF_INET6 ? ["::1", LOOPBACK] : [LOOPBACK];
  const address = candidates.map((address) => writeEndpoint({ address, port: 0 }, family))
    .find((address) => kernel.call("bind", socket, address, address.length) === 0);
  if (address) kernel.call("getsockname", socket, address, Int32Array.of(address.length));
  stopSending(kernel, socket);
  const result = address && kernel.attempt("sendto", socket, "?", 1, MSG_NOSIGNAL, address, address.length);
  kernel.call("close", socket);
  return result === -EPIPE;
}
