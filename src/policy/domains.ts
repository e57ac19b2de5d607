import type { Json } from "../base/json.ts";
import type { Rule } from "../core/ports/permissions.ts";

/** A URL's host name, without the brackets of an IPv6 address and without a trailing dot. */
export function hostOf(url: URL): string {
  return url.hostname.toLowerCase().replace(/^\[|\]$|\.$/g, "");
}

/** The host that an argument names. A missing scheme is taken to be https. */
export function parseHost(url: Json | undefined): string | undefined {
  if (typeof url !== "string") return undefined;
  const address = /^\s*(https?:|[a-z][a-z\d+.-]*:\/\/)/i.test(url) ? url : `https://${url.trim()}`;
  const parsed = URL.parse(address);
  return (parsed && hostOf(parsed)) || undefined;
}

/** Whether an entry of a list names hosts and nothing else: no scheme, port, path or inner wildcard. */
export function isHostEntry(entry: string): boolean {
  return /^((\*?\.)?[^\s/:*@?#\\,;|^$()]+|\[?[\da-f]*:[\da-f]*:[\da-f:.]*\]?)$/i.test(entry.trim());
}

/**
 * An entry with a path, such as `example.org/docs`, stands for its whole host in a deny or ask rule. An allow rule
 * ignores it, since allowing the whole host would allow more than was written.
 */
export function fitsDomain(
  { allowlist = [], blocklist = [] }: NonNullable<Rule["domain"]>,
  url: Json | undefined,
  allows: boolean,
): boolean {
  const host = parseHost(url);
  if (host === undefined) return false;
  const fits = (entry: string) => fitsEntry(host, entry);
  if (!allows) return allowlist.some(fits) || blocklist.some(fits);
  return allowlist.filter(isHostEntry).some(fits) && !blocklist.some(fits);
}

function fitsEntry(host: string, entry: string): boolean {
  const [, wildcard, name = ""] = /^(?:\w+:\/\/)?(\*?\.)?(.*)$/s.exec(entry.trim()) ?? [];
  const listed = parseHost(name) ?? parseHost(`[${name}]`);
  if (listed === undefined) return false;
  return host === listed ? wildcard !== "*." : wildcard !== undefined && host.endsWith(`.${listed}`);
}
