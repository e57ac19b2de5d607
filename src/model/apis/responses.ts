import { asObject } from "../../base/json.ts";
import type { AssistantMessage, Image, Message } from "../../core/messages.ts";
import type { ModelSettings } from "../../core/ports/model.ts";
import type { Responses } from "../../libs/types/openai.ts";
import type { Dialect } from "../dialect.ts";
import { isClaude } from "../families.ts";
import { asList, asString } from "../fields.ts";
import { CACHE_MARKER, promptCacheKey, wantsCacheMarkers } from "../prompt_cache.ts";
import { assembleBody, cachingEncoder, withAlternatingRoles } from "../request_body.ts";
import type { BodyWriter, ModelApi } from "./api.ts";
import { dataUrl, encodeSystemMessage, openAiHeaders, openAiUrl, reasoningEffort } from "./openai.ts";
import { type KeptItems, type KeptMessage, responsesReader } from "./responses_reader.ts";

type Item = Responses.ResponseInputItem;

/** The Responses API, used statelessly: the server stores nothing, and each request carries the earlier reasoning. */
export const responsesApi: ModelApi = {
  replyUrl: (settings) => openAiUrl(settings, "responses"),
  modelListUrl: (settings) => openAiUrl(settings, "models"),
  headers: openAiHeaders,
  bodyWriter,
  reader: responsesReader,
  finishReasonIsOptional: false,
};

function bodyWriter(settings: ModelSettings, dialect: Dialect): BodyWriter {
  const encode = cachingEncoder((message) => messageItems(message, dialect));
  const effort = reasoningEffort(settings);
  // Without a summary, the user sees no thoughts, and the stream is silent for as long as the model thinks.
  const summary = dialect.reasoningSummary ? "auto" : undefined;
  return (request) => {
    const { system, messages, tools } = request;
    const fields: Omit<Responses.ResponseCreateParams, "input"> = {
      model: settings.model,
      stream: dialect.stream || undefined,
      store: false,
      include: dialect.sendReasoning ? ["reasoning.encrypted_content"] : undefined,
      temperature: settings.temperature,
      max_output_tokens: dialect.maxTokens,
      reasoning: effort || summary ? { effort, summary } : undefined,
      prompt_cache_key: promptCacheKey(request),
      // Items have no place for a marker. At the top of the body, it asks a gateway to mark the last block.
      ...(isClaude(settings.model) && wantsCacheMarkers(settings, dialect, request) && CACHE_MARKER),
      ...(tools.length > 0 && {
        // Strict is this API's default, and would make every optional parameter required.
        tools: tools.map(({ name, description, parameters }) => (
          { type: "function", name, description, parameters, strict: false }
        )),
        tool_choice: "auto",
      }),
    };
    const items = [encodeSystemMessage(system), ...withAlternatingRoles(messages).map(encode)];
    return assembleBody(settings, dialect, fields, { name: "input", items });
  };
}

function messageItems(message: Message, dialect: Dialect): Item[] {
  switch (message.role) {
    case "user":
      return [{ role: "user", content: withImages(message.content, message.images) }];
    case "assistant":
      return assistantItems(message, dialect.sendReasoning);
    case "tool": {
      const output = withImages(message.content, message.images);
      return [{ type: "function_call_output", call_id: message.toolCallId, output }];
    }
  }
}

function withImages(text: string, images: readonly Image[] = []) {
  if (images.length === 0) return text;
  const textParts: Responses.ResponseInputText[] = text ? [{ type: "input_text", text }] : [];
  const imageParts = images.map((image): Responses.ResponseInputImage => (
    { type: "input_image", image_url: dataUrl(image), detail: "auto" }
  ));
  return [...textParts, ...imageParts];
}

/** OpenAI ties a reasoning item to the items after it by their ids, so ids are sent only along with the reasoning. */
function assistantItems({ content, toolCalls, providerData }: AssistantMessage, sendReasoning: boolean): Item[] {
  const kept: KeptItems = asObject(providerData?.responses);
  const reasoning = sendReasoning ? asList(kept.reasoning) : [];
  const sendsIds = reasoning.length > 0;
  const callIds = asObject(sendsIds ? kept.callItemIds : undefined);
  const messageItem = ({ id, phase, text }: KeptMessage): Item =>
    id && sendsIds
      ? {
        type: "message",
        role: "assistant",
        phase,
        id,
        status: "completed",
        content: [{ type: "output_text", text, annotations: [] }],
      }
      : { type: "message", role: "assistant", phase, content: text };
  return [
    ...reasoning,
    ...(kept.commentary ?? []).map(messageItem),
    ...(content ? [messageItem({ id: kept.messageId, phase: kept.phase, text: content })] : []),
    ...toolCalls.map(({ id, name, arguments: args }): Item => (
      { type: "function_call", id: asString(callIds[id]) || undefined, call_id: id, name, arguments: args }
    )),
  ];
}
