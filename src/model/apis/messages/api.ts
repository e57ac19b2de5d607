import type { ModelApi } from "../api.ts";
import { platformOf } from "./platforms.ts";
import { messagesReader } from "./reader.ts";
import { bodyWriter } from "./request.ts";

/** Anthropic's Messages API. */
export const messagesApi: ModelApi = {
  replyUrl: (settings, dialect) => platformOf(settings).replyUrl(settings, dialect),
  modelListUrl: (settings) => platformOf(settings).modelListUrl(settings),
  headers: (settings, key, request) => platformOf(settings).headers(settings, key, request),
  bodyWriter,
  reader: messagesReader,
  finishReasonIsOptional: false,
};
