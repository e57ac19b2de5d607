import { MODEL_API_NAMES, type ModelSettings } from "../../core/ports/model.ts";
import { parseBaseUrl } from "../endpoint.ts";
import type { ModelApi } from "./api.ts";
import { chatApi } from "./chat.ts";

type ModelApiName = typeof MODEL_API_NAMES[number];

type Row = {
  load(): Promise<ModelApi>;
  /** Whether a base URL gets this API when the settings name none. A URL that no row claims gets `chat`. */
  isDefaultFor?(baseUrl: URL): boolean;
};

const MODEL_APIS: Record<ModelApiName, Row> = {
  chat: { load: () => Promise.resolve(chatApi) },
  responses: {
    load: async () => (await import("./responses.ts")).responsesApi,
    isDefaultFor: ({ hostname, pathname }) =>
      /(^|\.)api\.openai\.com$/.test(hostname) || /\/responses\/*$/.test(pathname),
  },
};

export function chooseApi(settings: ModelSettings): ModelApiName {
  const baseUrl = parseBaseUrl(settings);
  return settings.api ?? MODEL_API_NAMES.find((name) => MODEL_APIS[name].isDefaultFor?.(baseUrl)) ?? "chat";
}

export function loadApi(settings: ModelSettings): Promise<ModelApi> {
  return MODEL_APIS[chooseApi(settings)].load();
}
