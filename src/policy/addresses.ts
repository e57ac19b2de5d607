import { hasHttpScheme } from "../base/urls.ts";
import { ipaddr } from "../libs/ipaddr.ts";
import { hostOf } from "./domains.ts";

type Address = ipaddr.IPv4 | ipaddr.IPv6;
export type Network = [Address, number];

const LOCAL_NAME = /^[^.]*$|\.(localhost|local|localdomain|internal|home\.arpa)$/;

/** Parsing a URL has already turned every other spelling of an address, such as `0x7f.1`, into the usual one. */
export function isAddress(host: string): boolean {
  return ipaddr.isValid(host);
}

/** Why this URL may not be fetched, whatever its name resolves to. */
export function urlProblem(url: URL): string | undefined {
  if (!hasHttpScheme(url)) return "only http and https URLs can be fetched";
  if (url.username || url.password) return "it holds a user name or password";
  if (url.port === "0") return "its port is not valid";
  const host = hostOf(url);
  if (host.split(".").includes("")) return "its host name is not valid";
  return !isAddress(host) && LOCAL_NAME.test(host) ? `${host} is a local name` : undefined;
}

/** Takes networks such as `10.1.0.0/16`, and single addresses. */
export function parseNetworks(entries: readonly string[]): Network[] {
  return entries.map((entry) => {
    const [address = ""] = entry.split("/");
    // The library would read `10` or `010.1` as an address, though not the one that was meant.
    if (ipaddr.IPv4.isValidFourPartDecimal(address) || ipaddr.IPv6.isValid(address)) {
      const network = address === entry ? `${address}/${address.includes(":") ? 128 : 32}` : entry;
      if (ipaddr.isValidCIDR(network)) return ipaddr.parseCIDR(network);
    }
    throw new Error(`"${entry}" in AGENTAO_WEB_FETCH_ALLOW_CIDRS or allowedNetworks is not a network like 10.1.0.0/16`);
  });
}

/** Why a connection to this address is refused: it is neither public nor in an allowed network. */
export function addressProblem(text: string, allowed: readonly Network[] = []): string | undefined {
  if (!ipaddr.isValid(text)) return `${text} is not an address`;
  const written = ipaddr.parse(text);
  const address = unwrapped(written);
  const isIn = (network: Network) =>
    [written, address].some((one) => one.kind() === network[0].kind() && one.match(network));
  if (allowed.some(isIn)) return undefined;
  // Public IPv6 addresses all lie in 2000::/3. The library also calls other ranges unicast, such as `::/96`.
  const isUnassigned = address instanceof ipaddr.IPv6 && address.parts[0]! >> 13 !== 1;
  const range = address.range() === "unicast" && isUnassigned ? "reserved" : address.range();
  return range === "unicast" ? undefined : `${text} is not a public address (${range})`;
}

/** The IPv4 address that a mapped, NAT64 or 6to4 address leads to. */
function unwrapped(address: Address): Address {
  if (address instanceof ipaddr.IPv4) return address;
  const bytes = address.toByteArray();
  if (address.range() === "6to4") return ipaddr.fromByteArray(bytes.slice(2, 6));
  const wraps = address.isIPv4MappedAddress() || address.match(ipaddr.IPv6.parseCIDR("64:ff9b::/96"));
  return wraps ? ipaddr.fromByteArray(bytes.slice(12)) : address;
}
