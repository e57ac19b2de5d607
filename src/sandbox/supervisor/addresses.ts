// Internet addresses as the kernel takes them. An IPv4 address has one spelling here, also when IPv6 has mapped it.
import { AF_INET, AF_INET6, EAFNOSUPPORT, EINVAL } from "../linux/constants.ts";
import { CallFailure } from "./listener.ts";

/** `address` is dotted for IPv4, and 16 bytes joined by colons for IPv6, except for `::` and `::1`. */
export type Endpoint = { address: string; port: number };

export const LOOPBACK = "127.0.0.1";
const MAPPED_PREFIX = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff];

/** Takes the 4 or 16 bytes of an address. */
export function spellAddress(bytes: Uint8Array): string {
  if (bytes.length === 4) return bytes.join(".");
  if (MAPPED_PREFIX.every((byte, index) => bytes[index] === byte)) return bytes.subarray(12).join(".");
  return bytes.join(":").replace(/^(0:){15}0$/, "::").replace(/^(0:){15}1$/, "::1");
}

/** Reads a `sockaddr_in` or `sockaddr_in6`, which has to be of the socket's own family. */
export function readEndpoint(bytes: Uint8Array, family: number): Endpoint {
  if (bytes.length < (family === AF_INET ? 16 : 24)) throw new CallFailure(EINVAL);
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  if (view.getUint16(0, true) !== family) throw new CallFailure(EAFNOSUPPORT);
  const address = spellAddress(family === AF_INET ? bytes.subarray(4, 8) : bytes.subarray(8, 24));
  return { address, port: view.getUint16(2) };
}

/** The inverse of `readEndpoint`. It leaves out IPv6's scope, with which `bind` would move a socket off `lo`. */
export function writeEndpoint({ address, port }: Endpoint, family: number): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(family === AF_INET6 ? 28 : 16);
  bytes.set([family, 0, port >> 8, port & 0xff]);
  const parts = address.split(/[.:]+/).map(Number);
  if (family === AF_INET) bytes.set(parts, 4);
  else if (address.includes(".")) bytes.set([...MAPPED_PREFIX, ...parts], 8);
  else bytes.set(parts, 24 - parts.length);
  return bytes;
}

/** As a destination, the wildcard means loopback. Saying which address keeps the kernel from choosing another. */
export function asDestination({ address, port }: Endpoint): Endpoint {
  return { address: address === "0.0.0.0" ? LOOPBACK : address === "::" ? "::1" : address, port };
}

export function isLoopback(address: string): boolean {
  return address.startsWith("127.") || address === "::1";
}

/** Whether a socket that listens on the first address could take a connection to the second. */
export function couldAccept(listening: string, destination: string): boolean {
  return listening === destination || listening === "::" || (listening === "0.0.0.0" && destination.includes("."));
}
