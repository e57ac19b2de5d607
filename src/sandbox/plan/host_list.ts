// The entries of `sandbox.network`. Each is `host`, `host:port` or `*.domain`.

export type HostEntry = { hostname: string; port?: number; isWildcard: boolean };

/** Host names are normalised as in a URL. An entry that is no host is left out, and so opens nothing. */
export function parseHostList(hosts: readonly string[]): HostEntry[] {
  return hosts.flatMap((entry) => {
    const [, wildcard, name, port] = /^(\*\.)?(.*?)(?::(\d+))?$/.exec(entry.trim()) ?? [];
    const hostname = URL.parse(`http://${name}`)?.hostname;
    return hostname ? [{ hostname, port: port === undefined ? undefined : Number(port), isWildcard: !!wildcard }] : [];
  });
}

/** A listed port that commands reach over plain TCP at `address`. The host finds it at `hostname`. */
export type Service = { hostname: string; port: number; address: string };

const WEB_PORTS = [80, 443];

/**
 * The entries that name a port. A name keeps the address that `hostsFile` gives it, since commands look there first.
 * Any other name gets a loopback address of its own, which the sandbox's name server tells them.
 */
export function listServices(hosts: readonly string[], hostsFile: string): Service[] {
  const known = hostsFile.toLowerCase().split("\n").map((line) => line.replace(/#.*/, "").trim().split(/\s+/));
  const entries = parseHostList(hosts);
  const services = entries.flatMap(({ hostname, port, isWildcard }): Service[] => {
    if (isWildcard || port === undefined || port < 1 || port > 0xffff) return [];
    if (hostname === "[::1]") return [{ hostname: "::1", port, address: "::1" }];
    if (hostname === "localhost") return [{ hostname, port, address: "127.0.0.1" }];
    // Web clients use the proxy, which also honours the operator's own.
    if (hostname.startsWith("[") || (WEB_PORTS.includes(port) && !hostname.startsWith("127."))) return [];
    const position = entries.findIndex((entry) => entry.hostname === hostname) + 1;
    const address = isIpv4(hostname)
      ? hostname
      : known.find(([address = "", ...names]) => isIpv4(address) && names.includes(hostname))?.[0] ??
        `${NAMED_PREFIX}${position >> 8}.${position & 0xff}`;
    return [{ hostname, port, address }];
  });
  return [...new Map(services.map((service) => [`${service.address} ${service.port}`, service])).values()];
}

const NAMED_PREFIX = "127.77.";

/** Whether commands can learn the service's address only from the sandbox's name server. */
export function needsNameServer({ hostname, address }: Service): boolean {
  return address.startsWith(NAMED_PREFIX) && hostname !== address;
}

function isIpv4(text: string): boolean {
  return /^\d+(\.\d+){3}$/.test(text);
}
