import type { Environment } from "../base/json.ts";
import { portOf } from "../base/urls.ts";

/** The lower-case name wins, as it does in curl. */
function variable(environment: Environment, name: string): string | undefined {
  return environment[name.toLowerCase()]?.trim() || environment[name]?.trim() || undefined;
}

/** The proxy that the usual variables name for a URL. Loopback is always reached directly. */
export function proxyFor(url: URL, environment: Environment): string | undefined {
  const names = [url.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY", "ALL_PROXY"];
  const name = names.find((name) => variable(environment, name));
  if (!name || isLoopback(url.hostname)) return undefined;
  const exceptions = variable(environment, "NO_PROXY")?.toLowerCase().split(/[\s,]+/) ?? [];
  if (exceptions.some((entry) => entry !== "" && matchesNoProxyEntry(entry, url))) return undefined;
  const value = variable(environment, name) ?? "";
  const proxy = value.includes("://") ? value : `http://${value}`;
  // The value is left out of the message: it may hold a password.
  if (!/^(https?|socks5h?):/i.test(proxy) || !URL.canParse(proxy)) {
    throw new Error(`${name} is not a proxy's address; write it as http://host:port or socks5://host:port`);
  }
  return proxy;
}

export function isLoopback(hostname: string): boolean {
  return /^((.+\.)?localhost\.?|127(\.\d+){3}|0\.0\.0\.0|\[::1?\]|\[::ffff:7f[\da-f]{2}:[\da-f]+\])$/.test(hostname);
}

/** Whether an entry of `NO_PROXY` names this URL: `*`, a domain with its subdomains, an address or a network. */
function matchesNoProxyEntry(entry: string, url: URL): boolean {
  if (entry === "*") return true;
  const [, name = entry, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (port && Number(port) !== portOf(url)) return false;
  if (looksLikeAddress(url.hostname)) return isInNetwork(url.hostname, name);
  return `.${url.hostname.replace(/\.$/, "")}`.endsWith(`.${name.replace(/^\*?\.|\.$/g, "")}`);
}

function looksLikeAddress(host: string): boolean {
  return /^\d+(\.\d+){3}$|:/.test(host);
}

/** `network` is an address or a CIDR range. A malformed one contains nothing. */
function isInNetwork(hostname: string, network: string): boolean {
  const [, base = "", prefix] = /^\[?([\da-f:.]*)\]?(?:\/(\d+))?$/.exec(network) ?? [];
  if (!looksLikeAddress(base)) return false;
  // Loading this module takes milliseconds, which most runs need not spend.
  const { BlockList, isIP } = process.getBuiltinModule("node:net");
  const address = hostname.replace(/^\[|\]$/g, "");
  const [family, bits] = isIP(address) === 4 ? ["ipv4", 32] as const : ["ipv6", 128] as const;
  if (isIP(base) !== isIP(address)) return false;
  const list = new BlockList();
  list.addSubnet(base, Math.min(Number(prefix ?? bits), bits), family);
  return list.check(address, family);
}
