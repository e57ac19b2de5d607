import { MODEL_API_NAMES, type ModelSettings } from "../../core/ports/model.ts";
import { parseBaseUrl } from "../endpoint.ts";
import { isOpenAiReasoningModel } from "../families.ts";
import type { ModelApi } from "./api.ts";
import { chatApi } from "./chat.ts";
import { isAzure } from "./openai.ts";

type ModelApiName = typeof MODEL_API_NAMES[number];

type Row = {
  load(): Promise<ModelApi>;
  /** Whether an endpoint gets this API when the settings name none. One that no row claims gets `chat`. */
  isDefaultFor?(baseUrl: URL, settings: ModelSettings): boolean;
};

const MODEL_APIS: Record<ModelApiName, Row> = {
  chat: { load: () => Promise.resolve(chatApi) },
  responses: {
    load: async () => (await import("./responses.ts")).responsesApi,
    isDefaultFor({ hostname, pathname, searchParams }, settings) {
      if (/(^|\.)api\.openai\.com$/.test(hostname) || /\/responses\/*$/.test(pathname)) return true;
      // Azure also hosts other makers' models, which may have only chat, and its dated API is addressed by deployment.
      const namesAnotherApi = searchParams.has("api-version") || /\/(deployments|chat|anthropic)(\/|$)/.test(pathname);
      return isAzure(settings) && isOpenAiReasoningModel(settings.model) && !namesAnotherApi;
    },
  },
  messages: {
    load: async () => (await import("./messages/api.ts")).messagesApi,
    isDefaultFor({ hostname, pathname }, { provider = "" }) {
      // Bedrock and Vertex serve OpenAI's APIs too, under paths of their own.
      if (/\/(openai|openapi|chat\/completions)(\/|$)/.test(pathname)) return false;
      return /^(ANTHROPIC|BEDROCK|VERTEX)$/.test(provider) || /\/anthropic(\/|$)|\/messages\/*$/.test(pathname) ||
        /^api\.anthropic\.com$|^bedrock-runtime[.-].*\.amazonaws\.com$/.test(hostname);
    },
  },
};

export function chooseApi(settings: ModelSettings): ModelApiName {
  const baseUrl = parseBaseUrl(settings);
  return settings.api ?? MODEL_API_NAMES.find((name) => MODEL_APIS[name].isDefaultFor?.(baseUrl, settings)) ?? "chat";
}

export function loadApi(settings: ModelSettings): Promise<ModelApi> {
  return MODEL_APIS[chooseApi(settings)].load();
}
