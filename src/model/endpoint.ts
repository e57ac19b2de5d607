import { parseHttpUrl } from "../base/urls.ts";
import { VERSION } from "../base/version.ts";
import { AgentaoError } from "../core/errors.ts";
import type { ModelSettings } from "../core/ports/model.ts";

/** The name of one of the provider's variables, such as `OPENAI_BASE_URL`. */
export function providerVariable({ provider = "OPENAI" }: ModelSettings, suffix: string): string {
  return `${provider}_${suffix}`;
}

export function modelError(message: string): AgentaoError {
  return new AgentaoError({ type: "runtime_error", reason: "llm_error", message });
}

/** The base URL with the extra query parameters. */
export function parseBaseUrl(settings: ModelSettings): URL {
  const url = parseHttpUrl(settings.baseUrl.trim());
  if (!url) {
    throw modelError(
      `The base URL (${providerVariable(settings, "BASE_URL")}) must look like http://localhost:8000/v1`,
    );
  }
  for (const [name, value] of Object.entries(settings.extraQuery ?? {})) url.searchParams.set(name, value);
  return url;
}

/** The common headers, then an API's own, which carry the key, then the user's. Blank values are left out. */
export function requestHeaders(settings: ModelSettings, apiHeaders: Record<string, string | undefined>): Headers {
  const headers = new Headers({ "content-type": "application/json", "user-agent": `agentao/${VERSION}` });
  function setAll(values: Record<string, string | undefined>, source: string): void {
    try {
      for (const [name, value] of Object.entries(values)) if (value?.trim()) headers.set(name, value);
    } catch {
      // The runtime's own message would quote the value.
      throw modelError(`${source} holds a line break or another character that cannot be sent in a header`);
    }
  }
  setAll(apiHeaders, providerVariable(settings, settings.apiKeySource ? "API_KEY_COMMAND" : "API_KEY"));
  setAll(settings.extraHeaders ?? {}, "LLM_EXTRA_HEADERS");
  return headers;
}
