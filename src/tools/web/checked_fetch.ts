import { lookup } from "node:dns/promises";
import { portOf } from "../../base/urls.ts";
import { messageOf } from "../../core/errors.ts";
import type { ToolContext } from "../../core/tool.ts";
import { proxyFor } from "../../net/proxy.ts";
import { addressProblem, isAddress, parseNetworks, urlProblem } from "../../policy/addresses.ts";
import { hostOf } from "../../policy/domains.ts";
import type { WebSettings } from "./options.ts";
import { pinnedRoute } from "./pinned_route.ts";
import { transfer, type WebResponse, withTimeLimit } from "./transfer.ts";

const MAX_REDIRECTS = 20;
const REDIRECTS = [301, 302, 303, 307, 308];
const ACCEPT = "text/markdown, text/html;q=0.9, */*;q=0.8";

/** Where a chain of redirects ended. `isPublic` is false unless all its addresses are known to be public. */
export type FetchOutcome = { url: URL; isPublic: boolean; reply: WebResponse | Error };

/** Fetches a URL, and checks each redirect as it does the first URL. A refusal throws; other failures are returned. */
export async function checkedFetch(first: URL, settings: WebSettings, context: ToolContext): Promise<FetchOutcome> {
  let [url, isPublic] = [first, true];
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const addresses = await withTimeLimit(context.signal, () => checkedAddresses(url, settings, context));
    isPublic &&= addresses.length > 0 && !addresses.some((address) => addressProblem(address));
    const response = withTimeLimit(context.signal, (signal) => get(url, addresses, settings, signal));
    const reply = await response.catch((error) => {
      context.signal.throwIfAborted();
      // The loopback relay of `pinnedRoute` is not the user's proxy, so the message does not mention it.
      const message = messageOf(error);
      return new Error(proxyFor(url, settings.environment) ? message : message.replace(/ through the proxy \S+:/, ":"));
    });
    const location = reply instanceof Error || !REDIRECTS.includes(reply.status) ? null : reply.headers.get("location");
    if (location === null) return { url, isPublic, reply };

    // Header values come as Latin-1, and servers send UTF-8.
    const next = URL.parse(new TextDecoder().decode(Uint8Array.from(location, (byte) => byte.charCodeAt(0))), url);
    if (!next) throw new Error(`${url} redirects to something that is not a URL.`);
    await judgeRedirect(first, next, context);
    url = next;
  }
  throw new Error(`${first} redirects more than ${MAX_REDIRECTS} times.`);
}

async function judgeRedirect(first: URL, next: URL, context: ToolContext): Promise<void> {
  const verdict = await context.wouldAllow({ url: next.href });
  if (verdict === "allow") return;
  if (verdict === "deny") throw new Error(`${first} redirects to ${next}, which the permission rules refuse.`);
  // The approval of this call covers redirects within the same site, such as to a final slash or to https.
  const staysOnSite = next.host === first.host;
  if (staysOnSite && await context.wouldAllow({ url: first.href }) === "ask") return;
  throw new Error(`${first} redirects to ${next}, which needs approval. To ask for it, fetch that URL.`);
}

/**
 * The host's addresses, once checked. Empty if only the proxy can resolve the name, as in networks without outside DNS.
 */
async function checkedAddresses(
  url: URL,
  { options, environment }: WebSettings,
  { emit }: ToolContext,
): Promise<readonly string[]> {
  const refusal = (problem: string) => new Error(`Refused to fetch ${url.protocol}//${url.host}: ${problem}.`);
  const problem = urlProblem(url);
  if (problem) throw refusal(problem);

  const host = hostOf(url);
  const resolve = options.resolve ??
    (async (name) => (await lookup(name, { all: true })).map(({ address }) => address));
  const addresses = isAddress(host) ? [host] : await resolve(host).catch(() => []);
  if (addresses.length === 0 && !proxyFor(url, environment)) throw refusal("the name does not resolve");

  const allowed = parseNetworks(options.allowedNetworks ?? []);
  const refused = addresses.map((address) => addressProblem(address, allowed)).find(Boolean);
  if (!refused) return addresses;
  const error = refusal(refused);
  emit({ type: "warning", message: `${error.message} To allow it, list it in AGENTAO_WEB_FETCH_ALLOW_CIDRS.` });
  throw error;
}

async function get(url: URL, addresses: readonly string[], { environment }: WebSettings, signal: AbortSignal) {
  const init = { redirect: "manual", headers: { accept: ACCEPT }, signal } as const;
  // Pinning is needless for a literal address, and impossible when a proxy makes the connection.
  if (isAddress(hostOf(url)) || proxyFor(url, environment)) return await transfer(url, init, environment);

  const route = await pinnedRoute(addresses, portOf(url), signal);
  try {
    const others = Object.entries(environment).filter(([name]) => !/_proxy$/i.test(name));
    return await transfer(url, init, { ...Object.fromEntries(others), ALL_PROXY: route.proxy });
  } finally {
    route.close();
  }
}
