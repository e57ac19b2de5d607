// What OpenAI's two APIs have in common, on Azure too.
import type { Image } from "../../core/messages.ts";
import type { ModelSettings } from "../../core/ports/model.ts";
import type { Chat, ReasoningEffort, Responses } from "../../libs/types/openai.ts";
import { parseBaseUrl, requestHeaders } from "../endpoint.ts";
import { type EncodedItems, encodeItems } from "../request_body.ts";

/** The URL of an operation such as `chat/completions`. The base URL may have been pasted with an operation on it. */
export function openAiUrl(settings: ModelSettings, operation: string): URL {
  const url = parseBaseUrl(settings);
  let path = url.pathname.replace(/(\/chat\/completions|\/responses)?\/*$/, "");
  const azure = isAzure(settings) && /^(|.*\/openai)(\/deployments\/[^/]+)?$/.exec(path);
  if (azure) {
    // With `api-version`, Azure addresses a chat model by its deployment. Without, it has OpenAI's paths under `/v1`.
    const root = azure[1] || "/openai";
    const deployment = azure[2] ?? `/deployments/${encodeURIComponent(settings.model)}`;
    if (!url.searchParams.has("api-version")) path = `${root}/v1`;
    else path = operation === "chat/completions" ? root + deployment : root;
  }
  url.pathname = `${path}/${operation}`;
  return url;
}

export function openAiHeaders(settings: ModelSettings, key: string | undefined): Headers {
  // Azure takes its own keys in `api-key`, and Entra ID tokens, which are JWTs, as bearer tokens.
  const isAzureKey = isAzure(settings) && !key?.startsWith("eyJ");
  return requestHeaders(settings, isAzureKey ? { "api-key": key } : { authorization: key && `Bearer ${key}` });
}

export function isAzure(settings: ModelSettings): boolean {
  return /^AZURE/.test(settings.provider ?? "") ||
    /\.(azure\.(com|us|cn)|azure-api\.net)$/.test(parseBaseUrl(settings).hostname);
}

/** Both APIs take the system text as the first message. */
export function encodeSystemMessage(system: string): EncodedItems {
  const message = { role: "system", content: system } satisfies
    & Chat.ChatCompletionSystemMessageParam
    & Responses.EasyInputMessage;
  return encodeItems(system ? [message] : []);
}

/** Any effort is passed on, since other servers have levels of their own. */
export function reasoningEffort(settings: ModelSettings): ReasoningEffort | undefined {
  return settings.reasoningEffort as ReasoningEffort | undefined;
}

export function dataUrl({ mimeType, data }: Image): string {
  return `data:${mimeType};base64,${data}`;
}
