import { isJsonObject, type Json, type JsonObject } from "../../base/json.ts";
import type { AssistantMessage, Message } from "../../core/messages.ts";
import type { ModelSettings } from "../../core/ports/model.ts";
import type { Dialect } from "../dialect.ts";
import { abortedReplyFailure, reportedFailure } from "../failure.ts";
import { asArgumentsText, asCount, asList, asObject, asString } from "../fields.ts";
import { assembleBody, cachingEncoder } from "../request_body.ts";
import type { BodyWriter, ModelApi, ReplyDraft, ReplyReader } from "./api.ts";
import { dataUrl, encodeSystemMessage, openAiHeaders, openAiUrl } from "./openai.ts";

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
  const encode = cachingEncoder(dialect, messageItems);
  return ({ system, messages, tools }) => {
    const fields = {
      model: settings.model,
      stream: dialect.stream || undefined,
      store: false,
      include: dialect.sendReasoning ? ["reasoning.encrypted_content"] : undefined,
      temperature: settings.temperature,
      max_output_tokens: dialect.maxTokens,
      reasoning: settings.reasoningEffort ? { effort: settings.reasoningEffort } : undefined,
      ...(tools.length > 0 && {
        // Strict is this API's default, and would make every optional parameter required.
        tools: tools.map(({ name, description, parameters }) => (
          { type: "function", name, description, parameters, strict: false }
        )),
        tool_choice: "auto",
      }),
    };
    const items = [encodeSystemMessage(system), ...messages.map(encode)];
    return assembleBody(settings, dialect, fields, { name: "input", items });
  };
}

function messageItems(message: Message, dialect: Dialect): Json[] {
  switch (message.role) {
    case "user": {
      const { role, content, images = [] } = message;
      const parts = images.map((image) => ({ type: "input_image", image_url: dataUrl(image), detail: "auto" }));
      const text = content ? [{ type: "input_text", text: content }] : [];
      return [{ role, content: parts.length > 0 ? [...text, ...parts] : content }];
    }
    case "assistant":
      return assistantItems(message, dialect.sendReasoning);
    case "tool":
      return [{ type: "function_call_output", call_id: message.toolCallId, output: message.content }];
  }
}

/** OpenAI ties a reasoning item to the items after it by their ids, so ids are sent only along with the reasoning. */
function assistantItems({ content, toolCalls, providerData }: AssistantMessage, sendReasoning: boolean): Json[] {
  const kept = asObject(providerData?.responses);
  const reasoning = sendReasoning ? asList(kept.reasoning) : [];
  const ids = reasoning.length > 0 ? asObject(kept.callItemIds) : {};
  const messageId = reasoning.length > 0 ? kept.messageId : undefined;
  const text = messageId
    ? { id: messageId, status: "completed", content: [{ type: "output_text", text: content, annotations: [] }] }
    : { content };
  return [
    ...reasoning,
    ...(content ? [{ type: "message", role: "assistant", phase: kept.phase, ...text }] : []),
    ...toolCalls.map(({ id, name, arguments: args }) => (
      { type: "function_call", id: asString(ids[id]) || undefined, call_id: id, name, arguments: args }
    )),
  ];
}

function responsesReader(draft: ReplyDraft, { maxTokens = Infinity }: Dialect): ReplyReader {
  /** The reply's items so far. Deltas, finished items and the final event all repeat them, and any may be missing. */
  let items: Record<string, Json | undefined>[] = [];
  const byKey = new Map<Json | undefined, Record<string, Json | undefined>>();
  let streamedText = false;
  let streamedThought = false;

  function findItem(event: JsonObject, id: Json | undefined) {
    return id && byKey.has(id) ? byKey.get(id) : byKey.get(event.output_index);
  }

  function open(event: JsonObject): void {
    const item = { ...asObject(event.item) };
    items.push(item);
    for (const key of [item.id, item.call_id, event.output_index]) if (key !== undefined) byKey.set(key, item);
  }

  function close(response: JsonObject, status: Json | undefined): void {
    if (response.error || status === "failed" || status === "cancelled") {
      throw response.error ? reportedFailure(response) : abortedReplyFailure();
    }
    const output = asList(response.output).filter(isJsonObject);
    if (output.length >= items.length) items = output.map((item) => ({ ...findItem({}, item.id), ...item }));
    for (const item of items) {
      if (item.type === "message" && !streamedText) draft.text += joinTextParts(item.content);
      if (item.type === "reasoning" && !streamedThought) {
        draft.thought += joinTextParts(item.content) || joinTextParts(item.summary);
      }
      if (item.type !== "function_call") continue;
      draft.calls.push({
        id: asString(item.call_id),
        name: asString(item.name),
        arguments: asArgumentsText(item.arguments),
      });
    }
    const { input_tokens, output_tokens, input_tokens_details } = asObject(response.usage);
    // llama.cpp calls a reply completed even when the output limit cut it off.
    draft.finishReason = status === "incomplete" || asCount(output_tokens) >= maxTokens
      ? asString(asObject(response.incomplete_details).reason) || "length"
      : draft.calls.length > 0
      ? "tool_calls"
      : "stop";
    if (input_tokens || output_tokens) {
      draft.usage = {
        promptTokens: asCount(input_tokens),
        completionTokens: asCount(output_tokens),
        cachedTokens: asCount(asObject(input_tokens_details).cached_tokens),
      };
    }
    draft.closed = true;
  }

  return {
    event(event) {
      switch (event.type) {
        case "response.output_text.delta":
        case "response.refusal.delta":
          streamedText = true;
          draft.text += asString(event.delta);
          return;
        case "response.reasoning_text.delta":
        case "response.reasoning_summary_text.delta":
          streamedThought = true;
          draft.thought += asString(event.delta);
          return;
        case "response.output_item.added":
          return open(event);
        case "response.function_call_arguments.delta": {
          const item = findItem(event, event.item_id) ?? items.at(-1);
          if (item) item.arguments = asArgumentsText(item.arguments) + asString(event.delta);
          draft.callFragments++;
          return;
        }
        case "response.output_item.done": {
          const done = asObject(event.item);
          const item = findItem(event, done.id ?? done.call_id);
          if (item) Object.assign(item, done);
          else open(event);
          draft.callFragments++;
          return;
        }
        case "response.completed":
        case "response.incomplete":
        case "response.failed": {
          const response = asObject(event.response);
          return close(response, response.status ?? event.type.slice("response.".length));
        }
        default:
          if (event.type === "error" || event.error) throw reportedFailure(event);
      }
    },
    whole(body) {
      if (!body.output) throw reportedFailure(body);
      close(body, body.status);
    },
    providerData() {
      const ofType = (wanted: string) => items.filter(({ type }) => type === wanted);
      // An item with neither plain nor encrypted content refers to state on the server, which stores none.
      const reasoning = ofType("reasoning").filter((item) => item.encrypted_content || joinTextParts(item.content))
        .map(({ type, id, summary, content, encrypted_content }) => (
          {
            type,
            id,
            summary: summary ?? [],
            content: content ?? undefined,
            encrypted_content: encrypted_content || undefined,
          }
        ));
      const [message] = ofType("message");
      if (reasoning.length === 0 && !message?.phase) return undefined;
      const callItemIds = Object.fromEntries(ofType("function_call").map(({ call_id, id }) => [asString(call_id), id]));
      return { responses: { reasoning, callItemIds, messageId: message?.id, phase: message?.phase ?? undefined } };
    },
  };
}

function joinTextParts(parts: Json | undefined): string {
  return asString(parts) || asList(parts).map(asObject).map(({ text, refusal }) => asString(text ?? refusal)).join("");
}
