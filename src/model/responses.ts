import { isJsonObject, type Json, type JsonObject } from "../base/json.ts";
import type { AssistantMessage } from "../core/messages.ts";
import type { Dialect } from "./dialect.ts";
import { abandonedReply, reportedFailure } from "./failure.ts";
import { argumentsIn, countIn, listIn, objectIn, textIn } from "./fields.ts";
import { dataUrl, type Draft, type ReplyReader, type WireFormat } from "./wire.ts";

/** The Responses API, used without state: the server stores nothing, and reasoning travels with the conversation. */
export const responsesFormat: WireFormat = {
  path: "responses",
  conversationField: "input",
  finishIsOptional: false,

  fields: (settings, dialect, tools) => ({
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
  }),

  items(message, dialect) {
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
  },

  reader: responsesReader,
};

/** OpenAI ties a reasoning item to the items after it by their ids, so those go back together or not at all. */
function assistantItems({ content, toolCalls, providerData }: AssistantMessage, sendReasoning: boolean): Json[] {
  const kept = objectIn(providerData?.responses);
  const reasoning = sendReasoning ? listIn(kept.reasoning) : [];
  const ids = reasoning.length > 0 ? objectIn(kept.callItemIds) : {};
  const messageId = reasoning.length > 0 ? kept.messageId : undefined;
  const text = messageId
    ? { id: messageId, status: "completed", content: [{ type: "output_text", text: content, annotations: [] }] }
    : { content };
  return [
    ...reasoning,
    ...(content ? [{ type: "message", role: "assistant", phase: kept.phase, ...text }] : []),
    ...toolCalls.map(({ id, name, arguments: args }) => (
      { type: "function_call", id: textIn(ids[id]) || undefined, call_id: id, name, arguments: args }
    )),
  ];
}

function responsesReader(draft: Draft, { maxTokens = Infinity }: Dialect): ReplyReader {
  /** The reply's items so far. Deltas, finished items and the closing event each repeat them, and any may be missing. */
  let items: Record<string, Json | undefined>[] = [];
  const byKey = new Map<Json | undefined, Record<string, Json | undefined>>();
  let streamedText = false;
  let streamedThought = false;

  function itemOf(event: JsonObject, id: Json | undefined) {
    return id && byKey.has(id) ? byKey.get(id) : byKey.get(event.output_index);
  }

  function open(event: JsonObject): void {
    const item = { ...objectIn(event.item) };
    items.push(item);
    for (const key of [item.id, item.call_id, event.output_index]) if (key !== undefined) byKey.set(key, item);
  }

  function close(response: JsonObject, status: Json | undefined): void {
    if (response.error || status === "failed" || status === "cancelled") {
      throw response.error ? reportedFailure(response) : abandonedReply();
    }
    const output = listIn(response.output).filter(isJsonObject);
    if (output.length >= items.length) items = output.map((item) => ({ ...itemOf({}, item.id), ...item }));
    for (const item of items) {
      if (item.type === "message" && !streamedText) draft.text += textOf(item.content);
      if (item.type === "reasoning" && !streamedThought) draft.thought += textOf(item.content) || textOf(item.summary);
      if (item.type !== "function_call") continue;
      draft.calls.push({ id: textIn(item.call_id), name: textIn(item.name), arguments: argumentsIn(item.arguments) });
    }
    const { input_tokens, output_tokens, input_tokens_details } = objectIn(response.usage);
    // llama.cpp calls a reply completed even when the output limit cut it off.
    draft.finishReason = status === "incomplete" || countIn(output_tokens) >= maxTokens
      ? textIn(objectIn(response.incomplete_details).reason) || "length"
      : draft.calls.length > 0
      ? "tool_calls"
      : "stop";
    if (input_tokens || output_tokens) {
      draft.usage = {
        promptTokens: countIn(input_tokens),
        completionTokens: countIn(output_tokens),
        cachedTokens: countIn(objectIn(input_tokens_details).cached_tokens),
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
          draft.text += textIn(event.delta);
          return;
        case "response.reasoning_text.delta":
        case "response.reasoning_summary_text.delta":
          streamedThought = true;
          draft.thought += textIn(event.delta);
          return;
        case "response.output_item.added":
          return open(event);
        case "response.function_call_arguments.delta": {
          const item = itemOf(event, event.item_id) ?? items.at(-1);
          if (item) item.arguments = argumentsIn(item.arguments) + textIn(event.delta);
          draft.callPieces++;
          return;
        }
        case "response.output_item.done": {
          const done = objectIn(event.item);
          const item = itemOf(event, done.id ?? done.call_id);
          if (item) Object.assign(item, done);
          else open(event);
          draft.callPieces++;
          return;
        }
        case "response.completed":
        case "response.incomplete":
        case "response.failed": {
          const response = objectIn(event.response);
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
      // An item with neither form of its content is a reference to stored state, of which there is none.
      const reasoning = ofType("reasoning").filter((item) => item.encrypted_content || textOf(item.content))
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
      const callItemIds = Object.fromEntries(ofType("function_call").map(({ call_id, id }) => [textIn(call_id), id]));
      return { responses: { reasoning, callItemIds, messageId: message?.id, phase: message?.phase ?? undefined } };
    },
  };
}

function textOf(parts: Json | undefined): string {
  return textIn(parts) || listIn(parts).map(objectIn).map(({ text, refusal }) => textIn(text ?? refusal)).join("");
}
