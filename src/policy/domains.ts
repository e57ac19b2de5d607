import type { Json } from "../base/json.ts";
import type { Rule } from "../core/ports/permissions.ts";

/** A URL's host as a resolver takes it: without brackets, and without the final dot that changes nothing. */
export function hostOf(url: URL): string {
  return url.hostname.toLowerCase().replace(/^\[|\]$|\.$/g, "");
}

/** The host that an argument names. A missing scheme is taken to be https. */
export function hostIn(url: Json | undefined): string | undefined {
  if (typeof url !== "string") return undefined;
  const address = /^\s*(https?:|[a-z][a-z\d+.-]*:\/\/)/i.test(url) ? url : `https://${url.trim()}`;
  const parsed = URL.parse(address);
  return (parsed && hostOf(parsed)) || undefined;
}

/** Whether an entry of a list names hosts and nothing else: no scheme, port, path or inner wildcard. */
export function isHostEntry(entry: string): boolean {
  return /^((\*?\.)?[^\s/:*@?#\\,;|^$()]+|\[?[\da-f]*:[\da-f]*:[\da-f:.]*\]?)$/i.test(entry.trim());
}

/** An entry such as `example.org/docs` restricts its whole host. It allows nothing, since that would be more than it says. */
export function fitsDomain(
  { allowlist = [], blocklist = [] }: NonNullable<Rule["domain"]>,
  url: Json | undefined,
  allows: boolean,
): boolean {
  const host = hostIn(url);
  if (host === undefined) return false;
  const fits = (entry: string) => fitsEntry(host, entry);
  if (!allows) return allowlist.some(fits) || blocklist.some(fits);
  return allowlist.filter(isHostEntry).some(fits) && !blocklist.some(fits);
}

function fitsEntry(host: string, entry: string): boolean {
  const [, wildcard, name = ""] = /^(?:\w+:\/\/)?(\*?\.)?(.*)$/s.exec(entry.trim()) ?? [];
  const listed = hostIn(name) ?? hostIn(`[${name}]`);
  if (listed === undefined) return false;
  return host === listed ? wildcard !== "*." : wildcard !== undefined && host.endsWith(`.${listed}`);
}
