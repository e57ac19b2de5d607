import type { Environment } from "../base/json.ts";
import { oneLine } from "../base/text.ts";
import type { ModelSettings } from "../core/ports/model.ts";
import { createHttp, NetworkError } from "../net/http.ts";
import { headersOf, urlOf, variableOf } from "./endpoint.ts";
import { AttemptFailure, httpFailure } from "./failure.ts";
import { leadingText } from "./stream.ts";

const MAX_ERROR_BYTES = 65_536;
const MAX_QUOTED_CHARS = 1000;
/** A shorter key is a placeholder such as `none`, and masking it would garble ordinary words. */
const MIN_SECRET_CHARS = 6;

/** The sockets and the key that all models of one endpoint share. */
export type Connection = {
  /** Gives a successful response, or throws an `AttemptFailure`. Without a body the request is a GET. */
  send(settings: ModelSettings, operation: string, signal: AbortSignal, body?: BodyInit): Promise<Response>;
  /** A failure in words for the user: on one line, with a remedy, and without the key. */
  explain(failure: AttemptFailure, settings: ModelSettings): string;
  close(): void;
};

export function openConnection(
  { apiKey, apiKeySource, clientCertificate }: ModelSettings,
  environment: Environment,
): Connection {
  const http = createHttp({ environment, clientCertificate });
  const usedKeys = new Set<string>();
  let issued: Promise<string> | undefined;

  /** Requests that run side by side share one call of the source, also when they all meet the same 401. */
  async function currentKey(signal: AbortSignal): Promise<{ key?: string; expire(): void }> {
    if (!apiKeySource) return { key: apiKey?.trim(), expire() {} };
    const shared = issued !== undefined;
    const pending = issued ??= apiKeySource(signal);
    const expire = () => void (issued === pending && (issued = undefined));
    try {
      return { key: (await pending).trim(), expire };
    } catch (error) {
      expire();
      signal.throwIfAborted();
      // The request that asked may have been cancelled, which is no reason for this one to fail.
      if (shared) return await currentKey(signal);
      throw error;
    }
  }

  async function sendOnce(...[settings, operation, signal, body]: Parameters<Connection["send"]>): Promise<Response> {
    const { key, expire } = await currentKey(signal);
    if (key) usedKeys.add(key);
    const init = { method: body ? "POST" : "GET", headers: headersOf(settings, key), body, signal };
    const response = await http.fetch(urlOf(settings, operation), init).catch((error) => {
      throw error instanceof NetworkError
        ? new AttemptFailure(error.permanent ? "refused" : "broken", error.message)
        : error;
    });
    if (response.ok) return response;
    if (response.status === 401) expire();
    throw httpFailure(response, await leadingText(response, MAX_ERROR_BYTES, signal).catch(() => ""));
  }

  function masked(text: string, settings: ModelSettings): string {
    const url = urlOf(settings, "");
    const extra = Object.entries(settings.extraHeaders ?? {}).concat([...url.searchParams])
      .filter(([name]) => /key|token|secret|auth|sig|pass|cookie|code/i.test(name))
      .map(([, value]) => value.replace(/^(Bearer|Basic) /i, ""));
    return [...usedKeys, url.password, ...extra].filter((secret) => secret.length >= MIN_SECRET_CHARS)
      .flatMap((secret) => [secret, encodeURIComponent(secret), JSON.stringify(secret).slice(1, -1)])
      .reduce((text, secret) => text.replaceAll(secret, "[REDACTED]"), text);
  }

  return {
    async send(...request) {
      try {
        return await sendOnce(...request);
      } catch (error) {
        if (!apiKeySource || !(error instanceof AttemptFailure) || error.kind !== "unauthorized") throw error;
        return await sendOnce(...request);
      }
    },
    explain(failure, settings) {
      const said = oneLine(masked(failure.complaint?.message ?? "", settings), MAX_QUOTED_CHARS);
      const remedy = remedyFor(failure, settings);
      return `${masked(failure.message, settings)}${said && `: ${said}`}${remedy ? ` (${remedy})` : ""}`;
    },
    close: () => http.close(),
  };
}

function remedyFor({ kind, message, complaint }: AttemptFailure, settings: ModelSettings): string | undefined {
  const name = (suffix: string) => variableOf(settings, suffix);
  if (/client certificate|SSL certificate/i.test(`${message} ${complaint?.words}`)) {
    return `check ${name("CLIENT_CERT")} and ${name("CLIENT_KEY")}`;
  }
  if (kind === "unauthorized") {
    if (settings.apiKeySource) return `the token from ${name("API_KEY_COMMAND")} was refused, and so was a fresh one`;
    return settings.apiKey ? `check ${name("API_KEY")}` : `no key was sent; set ${name("API_KEY")}`;
  }
  if (kind === "gone") return `check the model's name, "${settings.model}"`;
  const status = complaint?.status;
  if (status && (status < 400 || status === 404 || status === 405)) {
    return `check ${name("BASE_URL")}, which usually ends in /v1, and ${name("API")}`;
  }
}
