/** The URL, if the text is a valid one that starts with `http://` or `https://`. */
export function parseHttpUrl(text: string): URL | undefined {
  return /^\s*https?:\/\//i.test(text) ? URL.parse(text) ?? undefined : undefined;
}

/** The port of an HTTP URL, also where it is the scheme's default. */
export function portOf(url: URL): number {
  return Number(url.port || (url.protocol === "https:" ? 443 : 80));
}
