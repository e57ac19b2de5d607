import { VERSION } from "../base/version.ts";
import { AgentaoError } from "../core/errors.ts";
import type { ModelSettings } from "../core/ports/model.ts";

/** The name of one of the provider's variables, such as `OPENAI_BASE_URL`. */
export function variableOf({ provider = "OPENAI" }: ModelSettings, suffix: string): string {
  return `${provider}_${suffix}`;
}

export function modelError(message: string): AgentaoError {
  return new AgentaoError({ type: "runtime_error", reason: "llm_error", message });
}

function baseOf(settings: ModelSettings): URL {
  const url = URL.parse(settings.baseUrl.trim());
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  throw modelError(`The base URL (${variableOf(settings, "BASE_URL")}) must look like http://localhost:8000/v1`);
}

function isAzure(settings: ModelSettings): boolean {
  return /^AZURE/.test(settings.provider ?? "") ||
    /\.(azure\.(com|us|cn)|azure-api\.net)$/.test(baseOf(settings).hostname);
}

export function apiOf(settings: ModelSettings): "chat" | "responses" {
  const { hostname, pathname } = baseOf(settings);
  if (settings.api) return settings.api;
  return /(^|\.)api\.openai\.com$/.test(hostname) || /\/responses\/*$/.test(pathname) ? "responses" : "chat";
}

/** The URL of an operation such as `chat/completions`. A base URL that was pasted with an operation on it works too. */
export function urlOf(settings: ModelSettings, operation: string): URL {
  const url = baseOf(settings);
  for (const [name, value] of Object.entries(settings.extraQuery ?? {})) url.searchParams.set(name, value);
  let path = url.pathname.replace(/(\/chat\/completions|\/responses)?\/*$/, "");
  const azure = isAzure(settings) && /^(|.*\/openai)(\/deployments\/[^/]+)?$/.exec(path);
  if (azure) {
    // Azure's dated API addresses a chat model by its deployment. Its v1 API is OpenAI's under another prefix.
    const root = azure[1] || "/openai";
    const deployment = azure[2] ?? `/deployments/${encodeURIComponent(settings.model)}`;
    if (!url.searchParams.has("api-version")) path = `${root}/v1`;
    else path = operation === "chat/completions" ? root + deployment : root;
  }
  url.pathname = `${path}/${operation}`;
  return url;
}

export function headersOf(settings: ModelSettings, key: string | undefined): Headers {
  const headers = new Headers({ "content-type": "application/json", "user-agent": `agentao/${VERSION}` });
  const set = (name: string, value: string | undefined, source: string) => {
    try {
      if (value?.trim()) headers.set(name, value);
    } catch {
      // The runtime's own message would quote the value.
      throw modelError(`${source} holds a line break or another character that cannot be sent in a header`);
    }
  };
  const keyVariable = variableOf(settings, settings.apiKeySource ? "API_KEY_COMMAND" : "API_KEY");
  // Azure takes its own keys in one header, and Entra's tokens, which are JWTs, in the other.
  if (isAzure(settings) && !key?.startsWith("eyJ")) set("api-key", key, keyVariable);
  else set("authorization", key && `Bearer ${key}`, keyVariable);
  for (const [name, value] of Object.entries(settings.extraHeaders ?? {})) set(name, value, "LLM_EXTRA_HEADERS");
  return headers;
}
