import type { Environment } from "../base/json.ts";
import { oneLine } from "../base/text.ts";
import type { ModelSettings } from "../core/ports/model.ts";
import { readAtMost } from "../net/body.ts";
import { createHttp, NetworkError, transferProblem } from "../net/http.ts";
import { isLoopback } from "../net/proxy.ts";
import { maskCredentials } from "../policy/secrets/redactor.ts";
import { secretsInModelSettings } from "../policy/secrets/values.ts";
import type { HttpRequest, ModelApi } from "./apis/api.ts";
import { providerVariable } from "./endpoint.ts";
import { AttemptFailure, demandedApi, httpFailure } from "./failure.ts";

const MAX_ERROR_BYTES = 65_536;
const MAX_QUOTED_CHARS = 1000;

/** The sockets and the key that all models of one endpoint share. */
export type Connection = {
  /** Gives a successful response, or throws an `AttemptFailure`. */
  send(api: ModelApi, settings: ModelSettings, request: HttpRequest, signal: AbortSignal): Promise<Response>;
  /** Describes a failure for the user, on one line, with a remedy and with secrets masked. */
  explain(failure: AttemptFailure, settings: ModelSettings): string;
  close(): void;
};

export function openConnection(
  { apiKey, apiKeySource, clientCertificate }: ModelSettings,
  environment: Environment,
): Connection {
  const http = createHttp({ environment, clientCertificate });
  const usedKeys = new Set<string>();
  let hasAnswered = false;
  let sharedKey: Promise<string> | undefined;

  /** Concurrent requests share one call of the key source, also when they all get a 401 for the same key. */
  async function currentKey(signal: AbortSignal): Promise<{ key?: string; expire(): void }> {
    if (!apiKeySource) return { key: apiKey?.trim(), expire() {} };
    const shared = sharedKey !== undefined;
    const pending = sharedKey ??= apiKeySource(signal);
    const expire = () => void (sharedKey === pending && (sharedKey = undefined));
    try {
      return { key: (await pending).trim(), expire };
    } catch (error) {
      expire();
      signal.throwIfAborted();
      // The request that started the call may have been cancelled, which is no reason for this one to fail.
      if (shared) return await currentKey(signal);
      throw error;
    }
  }

  const sendOnce: Connection["send"] = async (api, settings, request, signal) => {
    const { key, expire } = await currentKey(signal);
    if (key) usedKeys.add(key);
    const { url, body } = request;
    const init = { method: body ? "POST" : "GET", headers: await api.headers(settings, key, request), body, signal };
    const response = await http.fetch(url, init).catch((error) => {
      if (!(error instanceof NetworkError)) throw error;
      // A server that has answered before may be restarting.
      const isOffline = !hasAnswered && isLoopback(url.hostname) && /refused/i.test(error.message);
      throw new AttemptFailure(error.permanent ? "refused" : isOffline ? "offline" : "broken", error.message);
    });
    hasAnswered = true;
    if (response.ok) return response;
    if (response.status === 401) expire();
    throw httpFailure(response, await readText(response, MAX_ERROR_BYTES, signal).catch(() => ""));
  };

  return {
    async send(...args) {
      try {
        return await sendOnce(...args);
      } catch (error) {
        if (!apiKeySource || !(error instanceof AttemptFailure) || error.kind !== "unauthorized") throw error;
        return await sendOnce(...args);
      }
    },
    explain(failure, settings) {
      const mask = (text: string) => maskCredentials(text, [...usedKeys, ...secretsInModelSettings(settings)]);
      const quoted = oneLine(mask(failure.serverError?.message ?? ""), MAX_QUOTED_CHARS);
      const remedy = remedyFor(failure, settings);
      return `${mask(failure.message)}${quoted && `: ${quoted}`}${remedy ? ` (${remedy})` : ""}`;
    },
    close: () => http.close(),
  };
}

function remedyFor(failure: AttemptFailure, settings: ModelSettings): string | undefined {
  const { kind, message, serverError } = failure;
  const name = (suffix: string) => providerVariable(settings, suffix);
  if (/client certificate|SSL certificate/i.test(`${message} ${serverError?.matchText}`)) {
    return `check ${name("CLIENT_CERT")} and ${name("CLIENT_KEY")}`;
  }
  if (kind === "unauthorized") {
    if (settings.apiKeySource) return `the token from ${name("API_KEY_COMMAND")} was refused, and so was a fresh one`;
    const source = credentialVariables(settings);
    return source ? `check ${source}` : `no key was sent; set ${name("API_KEY")}`;
  }
  if (kind === "offline") return `start the server, or check ${name("BASE_URL")}`;
  const api = demandedApi(failure);
  if (api) return `set ${name("API")}=${api}`;
  const modelVariable = settings.fallbackModels?.includes(settings.model) ? "LLM_FALLBACK_MODELS" : name("MODEL");
  if (kind === "gone") return `check the model's name, "${settings.model}", in ${modelVariable} or the spec`;
  const status = serverError?.status;
  if (status === 403 && kind === "refused") {
    const source = credentialVariables(settings);
    return source
      ? `check that the account behind ${source} may use "${settings.model}", or change ${modelVariable}`
      : `no key was sent; set ${name("API_KEY")}`;
  }
  if (status && (status < 400 || [404, 405, 501].includes(status))) {
    return `check ${name("BASE_URL")}, which usually ends in /v1, and ${name("API")}`;
  }
}

/** The variables that a request's credentials come from, if it has any. */
function credentialVariables(settings: ModelSettings): string | undefined {
  if (settings.apiKeySource) return providerVariable(settings, "API_KEY_COMMAND");
  if (!settings.apiKey) return settings.aws && "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN";
  return settings.provider === "BEDROCK"
    ? "BEDROCK_API_KEY or AWS_BEARER_TOKEN_BEDROCK"
    : providerVariable(settings, "API_KEY");
}

/** The text of a body, up to `maxBytes`. A failed transfer throws the signal's reason or an `AttemptFailure`. */
export async function readText(response: Response, maxBytes: number, signal: AbortSignal): Promise<string> {
  const { bytes } = await readAtMost(response, maxBytes).catch((error) => failTransfer(error, signal));
  return new TextDecoder().decode(bytes);
}

export function failTransfer(error: unknown, signal: AbortSignal): never {
  signal.throwIfAborted();
  throw new AttemptFailure("broken", `The connection to the model server broke: ${transferProblem(error)}`);
}
