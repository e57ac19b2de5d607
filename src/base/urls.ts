export function hasHttpScheme({ protocol }: URL): boolean {
  return protocol === "http:" || protocol === "https:";
}

/** The URL, if the text is a valid one with the scheme `http` or `https`. */
export function parseHttpUrl(text: string): URL | undefined {
  const url = URL.parse(text);
  return url && hasHttpScheme(url) ? url : undefined;
}

/** The port of an HTTP URL, also where it is the scheme's default. */
export function portOf(url: URL): number {
  return Number(url.port || (url.protocol === "https:" ? 443 : 80));
}
