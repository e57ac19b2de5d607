import type { Environment } from "../base/json.ts";
import { messageOf } from "../core/errors.ts";
import { proxyFor } from "./proxy.ts";

/** The product's HTTP client. It keeps its connections open until it is closed. */
export type Http = {
  /**
   * As the global `fetch`, except that a redirect to another origin takes no credentials along, and is followed only
   * by a request without a body. Rejects with the signal's reason or a {@linkcode NetworkError}.
   */
  fetch(input: string | URL, init?: RequestInit): Promise<Response>;
  close(): void;
};

export type HttpOptions = {
  environment: Environment;
  clientCertificate?: { cert: string; key: string };
  connectTimeoutMs?: number;
};

/** No response came. The message names the server by its origin alone, since a path or query may hold a secret. */
export class NetworkError extends TypeError {
  override readonly name = "NetworkError";

  /** `permanent` says that trying again is useless, as with an untrusted certificate. */
  constructor(message: string, readonly permanent: boolean) {
    super(message);
  }
}

const CONNECT_TIMEOUT_MS = 15_000;
const MAX_REDIRECTS = 10;
const HEADERS_FOR_ANY_ORIGIN = ["accept", "accept-language", "range", "user-agent"];

/** Proxies and certificate authorities come from `environment`. Nothing is read or built before it is needed. */
export function createHttp(
  { environment, clientCertificate, connectTimeoutMs = CONNECT_TIMEOUT_MS }: HttpOptions,
): Http {
  /** The servers and proxies that answered their last request. */
  const reached = new Set<string>();
  const clients = new Map<string, Deno.HttpClient>();
  let tlsOptions: Promise<Deno.CreateHttpClientOptions> | undefined;

  async function loadTlsOptions(): Promise<Deno.CreateHttpClientOptions> {
    if (clientCertificate) (await import("./client_certificate.ts")).checkClientCertificate(clientCertificate);
    const { trustedAuthorities } = await import("./authorities.ts");
    return { caCerts: await trustedAuthorities(environment), ...clientCertificate };
  }

  async function clientFor(url: URL, proxy: string | undefined): Promise<Deno.HttpClient> {
    const secure = url.protocol === "https:" || /^https:/i.test(proxy ?? "");
    const tls = secure ? await (tlsOptions ??= loadTlsOptions()) : {};
    const route = `${secure} ${proxy}`;
    const client = clients.get(route) ?? newClient(tls, proxy);
    clients.set(route, client);
    return client;
  }

  /**
   * Adds a connect timeout to `fetch`, which has none and does not tell when it has connected. If the first response
   * from a server is late, a second connection finds out whether the server is slow or unreachable.
   */
  async function fetchIfReachable(url: URL, peer: URL, init: RequestInit & { client: Deno.HttpClient }) {
    const [unanswered, settled] = [new AbortController(), new AbortController()];
    const key = `${peer.protocol}${peer.host}`;
    const timer = reached.has(key) ? undefined : setTimeout(async () => {
      const { ignoresConnections } = await import("./silent_host.ts");
      if (!await ignoresConnections(peer, connectTimeoutMs * 2 / 3, settled.signal)) return;
      unanswered.abort(new Error(`no connection within ${connectTimeoutMs / 1000} s; a firewall may be dropping it`));
    }, connectTimeoutMs / 3);
    const signal = init.signal ? AbortSignal.any([init.signal, unanswered.signal]) : unanswered.signal;
    try {
      const response = await fetch(url, { ...init, signal });
      reached.add(key);
      return response;
    } catch (error) {
      reached.delete(key);
      throw error;
    } finally {
      clearTimeout(timer);
      settled.abort();
    }
  }

  async function send(url: URL, init: RequestInit): Promise<Response> {
    let proxy, client;
    try {
      proxy = proxyFor(url, environment);
      client = await clientFor(url, proxy);
      return await fetchIfReachable(url, proxy ? new URL(proxy) : url, { ...init, client });
    } catch (error) {
      init.signal?.throwIfAborted();
      if (client) throw unreachableError(url, proxy, error);
      throw new NetworkError(`Cannot set up the connection to ${url.origin}: ${messageOf(error)}`, true);
    }
  }

  return {
    async fetch(input, init = {}) {
      let url = new URL(input);
      if ((init.redirect ?? "follow") !== "follow") return await send(url, init);
      // Redirects are followed here because each hop may need another proxy, and fewer headers.
      for (let hops = 0;; hops++) {
        const response = await send(url, { ...init, redirect: "manual" });
        const target = hops < MAX_REDIRECTS && redirectTarget(response, url, init);
        if (!target) return response;
        await response.body?.cancel();
        if (target.origin !== url.origin) {
          const headers: [string, string][] = [...new Headers(init.headers)].filter(([name]) =>
            HEADERS_FOR_ANY_ORIGIN.includes(name)
          );
          init = { ...init, headers };
        }
        url = target;
      }
    },
    close() {
      for (const client of clients.values()) client.close();
      clients.clear();
    },
  };
}

function redirectTarget(response: Response, from: URL, init: RequestInit): URL | undefined {
  const location = response.headers.get("location");
  if (!location || ![301, 302, 303, 307, 308].includes(response.status)) return undefined;
  const target = URL.parse(location, from);
  if (target?.protocol !== "https:" && target?.protocol !== from.protocol) return undefined;
  const onlyReads = /^(GET|HEAD)$/i.test(init.method ?? "GET");
  return onlyReads || (target.origin === from.origin && response.status >= 307) ? target : undefined;
}

/**
 * Deno adds the process's own proxy variables to every client, and has no option against that. It reads them while it
 * builds the client, so `NO_PROXY` is overridden for just that synchronous moment.
 */
function newClient(options: Deno.CreateHttpClientOptions, proxy: string | undefined): Deno.HttpClient {
  const create = () => Deno.createHttpClient({ ...options, ...(proxy && { proxy: { url: proxy } }) });
  const interfering = proxy ? ["NO_PROXY"] : ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];
  if (!interfering.some((name) => Deno.env.get(name) || Deno.env.get(name.toLowerCase()))) return create();
  const before = Deno.env.get("NO_PROXY");
  Deno.env.set("NO_PROXY", proxy ? "none.invalid" : "*,0.0.0.0/0,::/0");
  try {
    return create();
  } finally {
    if (before === undefined) Deno.env.delete("NO_PROXY");
    else Deno.env.set("NO_PROXY", before);
  }
}

/** The runtime's description of a failed transfer, without the URL. Newer versions of Deno put it in `cause`. */
export function transferProblem(error: unknown): string {
  const detail = messageOf(error instanceof Error && error.cause ? error.cause : error);
  return detail.replace(/^error sending request.*?:\/\/\S+( \(\S+\):)? (client error \(\w+\): )?/, "");
}

function unreachableError(url: URL, proxy: string | undefined, error: unknown): NetworkError {
  const detail = transferProblem(error);
  const remedy = /UnknownIssuer|CaUsedAsEndEntity|BadSignature/.test(detail)
    ? "Its certificate is not trusted: add the CA to the system's store, or set SSL_CERT_FILE to the CA's PEM file"
    : /invalid peer certificate/.test(detail)
    ? "Its certificate is not valid for this name or this date"
    : /fatal alert: \w*(Certificate|UnknownCA)/.test(detail)
    ? "It wants a client certificate that it trusts"
    : /corrupt message/.test(detail)
    ? "It does not seem to speak TLS: try http:// in place of https://"
    : undefined;
  const route = proxy ? ` through the proxy ${new URL(proxy).host}` : "";
  return new NetworkError(`Cannot reach ${url.origin}${route}: ${detail}${remedy ? `. ${remedy}` : ""}`, !!remedy);
}
