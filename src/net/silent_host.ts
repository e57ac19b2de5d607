import { lookup } from "node:dns/promises";

const SOCKS_PORT = 1080;

/**
 * Whether a host lets a new connection go unanswered for this long, as behind a firewall that drops packets. A refusal
 * is an answer. Like `fetch`, it tries each of the host's addresses. Aborting `signal` ends the attempts that are left.
 */
export async function ignoresConnections(url: URL, timeoutMs: number, signal: AbortSignal): Promise<boolean> {
  const port = Number(url.port || ({ "http:": 80, "https:": 443 }[url.protocol] ?? SOCKS_PORT));
  const addresses = await lookup(url.hostname.replace(/^\[|\]$/g, ""), { all: true }).catch(() => []);
  const timeout = AbortSignal.timeout(timeoutMs);
  const attempts = addresses.map(async ({ address: hostname }) =>
    (await Deno.connect({ hostname, port, signal: AbortSignal.any([signal, timeout]) })).close()
  );
  return await Promise.any(attempts).then(() => false, () => timeout.aborted && !signal.aborted);
}
