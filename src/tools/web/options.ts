import type { Environment } from "../../base/json.ts";

/** A search service. `url` replaces its usual endpoint; SearXNG has none, and takes the address of an instance. */
export type SearchBackend =
  | { name: "jina" | "bocha"; apiKey: string; url?: string }
  | { name: "duckduckgo"; url?: string }
  | { name: "searxng"; url: string };

/** How `web_fetch` and `web_search` reach the web. */
export type WebOptions = {
  /** Tried in order until one answers. The default is DuckDuckGo alone. */
  search?: readonly SearchBackend[];
  /** Networks (`10.1.0.0/16`) or addresses that `web_fetch` may reach although they are not public. */
  allowedNetworks?: readonly string[];
  /** A reader service for public pages that fail or that need scripts. It learns their URLs. */
  fallback?: { name: "jina"; apiKey?: string; url?: string };
  /** Gives a host name's addresses, in place of the system's resolver. */
  resolve?(hostname: string): Promise<readonly string[]>;
};

/** What the web tools are made with. The environment names proxies and certificate authorities. */
export type WebSettings = { options: WebOptions; environment: Environment };

export function webOptionsFrom(environment: Environment, warn?: (message: string) => void): WebOptions {
  const variable = (name: string) => environment[name]?.trim() || undefined;
  const [jina, bocha, searxng] = ["JINA_API_KEY", "BOCHA_API_KEY", "SEARXNG_URL"].map(variable);

  const search: SearchBackend[] = [];
  if (searxng) search.push({ name: "searxng", url: searxng });
  if (jina) search.push({ name: "jina", apiKey: jina });
  if (bocha) search.push({ name: "bocha", apiKey: bocha });
  // Whoever runs an instance of their own does not want queries to leave when it is down.
  if (!searxng) search.push({ name: "duckduckgo" });

  const fallback = variable("AGENTAO_WEB_FETCH_FALLBACK")?.toLowerCase() ?? "none";
  if (fallback !== "none" && fallback !== "jina") {
    warn?.(`AGENTAO_WEB_FETCH_FALLBACK is "${fallback}", so web_fetch has no fallback. Set it to jina or none.`);
  }
  return {
    search,
    allowedNetworks: variable("AGENTAO_WEB_FETCH_ALLOW_CIDRS")?.split(/[\s,]+/).filter(Boolean),
    fallback: fallback === "jina" ? { name: "jina", apiKey: jina } : undefined,
  };
}
