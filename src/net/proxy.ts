import type { Environment } from "../base/json.ts";

function variable(environment: Environment, name: string): string | undefined {
  return environment[name.toLowerCase()]?.trim() || environment[name]?.trim() || undefined;
}

/** The proxy that the usual variables name for a URL. Loopback is always reached directly. */
export function proxyFor(url: URL, environment: Environment): string | undefined {
  const names = [url.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY", "ALL_PROXY"];
  const name = names.find((name) => variable(environment, name));
  if (!name || isLoopback(url.hostname)) return undefined;
  const exceptions = variable(environment, "NO_PROXY")?.toLowerCase().split(/[\s,]+/) ?? [];
  if (exceptions.some((entry) => entry !== "" && covers(entry, url))) return undefined;
  const value = variable(environment, name) ?? "";
  const proxy = value.includes("://") ? value : `http://${value}`;
  // The value is left out of the message: it may hold a password.
  if (!/^(https?|socks5h?):/i.test(proxy) || !URL.canParse(proxy)) {
    throw new Error(`${name} is not a proxy's address; write it as http://host:port or socks5://host:port`);
  }
  return proxy;
}

function isLoopback(hostname: string): boolean {
  return /^((.+\.)?localhost\.?|127(\.\d+){3}|0\.0\.0\.0|\[::1?\]|\[::ffff:7f[\da-f]{2}:[\da-f]+\])$/.test(hostname);
}

/** Whether an entry of `NO_PROXY` names this URL: `*`, a domain with its subdomains, an address or a network. */
function covers(entry: string, url: URL): boolean {
  if (entry === "*") return true;
  const [, name = entry, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (port && port !== (url.port || (url.protocol === "https:" ? "443" : "80"))) return false;
  const [network = "", length] = name.split("/");
  const [networkBits, hostBits] = [bitsOf(network), bitsOf(url.hostname)];
  if (networkBits || hostBits) {
    if (!networkBits || networkBits.length !== hostBits?.length || !/^\d+$/.test(length ?? "0")) return false;
    return hostBits.startsWith(networkBits.slice(0, Number(length ?? networkBits.length)));
  }
  return `.${url.hostname.replace(/\.$/, "")}`.endsWith(`.${name.replace(/^\*?\.|\.$/g, "")}`);
}

/** An address as a string of zeros and ones, or undefined for a name. */
function bitsOf(address: string): string | undefined {
  const binary = (parts: string[], radix: number, width: number) =>
    parts.map((part) => parseInt(part, radix).toString(2).padStart(width, "0")).join("");
  if (/^\d+(\.\d+){3}$/.test(address)) return binary(address.split("."), 10, 8);
  const canonical = URL.parse(`http://[${address.replace(/^\[|\]$/g, "")}]`)?.hostname.slice(1, -1);
  if (!canonical) return undefined;
  const [head = "", tail = ""] = canonical.split("::").map((half) => binary(half.split(":").filter(Boolean), 16, 16));
  return head + tail.padStart(128 - head.length, "0");
}
