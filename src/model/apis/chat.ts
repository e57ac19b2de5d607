import { isJsonObject, type Json, type JsonObject } from "../../base/json.ts";
import type { Message, ToolCall } from "../../core/messages.ts";
import type { ModelSettings } from "../../core/ports/model.ts";
import type { Dialect } from "../dialect.ts";
import { abortedReplyFailure, reportedFailure } from "../failure.ts";
import { asCount, asList, asObject, asString } from "../fields.ts";
import { assembleBody, cachingEncoder } from "../request_body.ts";
import type { BodyWriter, ModelApi, ReplyDraft, ReplyReader } from "./api.ts";
import { callJoiner, parseCall } from "./chat_calls.ts";
import { dataUrl, encodeSystemMessage, openAiHeaders, openAiUrl } from "./openai.ts";

/** Finish reasons of a reply that the server broke off. vLLM and SGLang send the second, DeepSeek the third. */
const ABORTED_FINISH_REASONS = ["error", "abort", "insufficient_system_resource"];

/** The Chat Completions API. */
export const chatApi: ModelApi = {
  replyUrl: (settings) => openAiUrl(settings, "chat/completions"),
  modelListUrl: (settings) => openAiUrl(settings, "models"),
  headers: openAiHeaders,
  bodyWriter,
  reader: chatReader,
  finishReasonIsOptional: true,
};

function bodyWriter(settings: ModelSettings, dialect: Dialect): BodyWriter {
  const encode = cachingEncoder(dialect, messageItems);
  return ({ system, messages, tools }) => {
    const fields = {
      model: settings.model,
      ...(dialect.stream && { stream: true, stream_options: { include_usage: true } }),
      temperature: settings.temperature,
      [dialect.maxTokensField]: dialect.maxTokens,
      reasoning_effort: settings.reasoningEffort,
      ...(tools.length > 0 && {
        tools: tools.map(({ name, description, parameters }) => ({
          type: "function",
          function: { name, description, parameters },
        })),
        tool_choice: "auto",
      }),
    };
    const items = [encodeSystemMessage(system), ...messages.map(encode)];
    return assembleBody(settings, dialect, fields, { name: "messages", items });
  };
}

function messageItems(message: Message, dialect: Dialect): Json[] {
  const { role, content } = message;
  switch (message.role) {
    case "user": {
      const images = message.images?.map((image) => ({ type: "image_url", image_url: { url: dataUrl(image) } }));
      const text = content ? [{ type: "text", text: content }] : [];
      return [{ role, content: images?.length ? [...text, ...images] : content }];
    }
    case "assistant": {
      const reasoning = dialect.sendReasoning ? asObject(message.providerData?.chat) : {};
      const calls = message.toolCalls.map(callItem);
      return [{ role, content, ...reasoning, tool_calls: calls.length > 0 ? calls : undefined }];
    }
    case "tool":
      return [{ role, tool_call_id: message.toolCallId, name: message.name, content }];
  }
}

function callItem({ id, name, arguments: args, providerData }: ToolCall): JsonObject {
  const called = { ...asObject(providerData?.function), name, arguments: args };
  return { ...providerData, id, type: "function", function: called };
}

function chatReader(draft: ReplyDraft): ReplyReader {
  const joinCall = callJoiner(draft.calls);
  const details: Record<string, Json | undefined>[] = [];
  let reasoningField: string | undefined;
  let sawDelta = false;

  function read(body: JsonObject, addCall: (call: JsonObject) => void): void {
    if (body.error || body.object === "error") throw reportedFailure(body);
    if (isJsonObject(body.usage)) readUsage(body.usage);
    const choice = asObject(asList(body.choices)[0]);
    if (choice.error) throw reportedFailure(choice);
    if (ABORTED_FINISH_REASONS.includes(asString(choice.finish_reason))) throw abortedReplyFailure();
    if (choice.finish_reason) draft.finishReason = asString(choice.finish_reason);

    // A `message` that follows deltas only repeats them.
    sawDelta ||= isJsonObject(choice.delta);
    const delta = asObject(sawDelta ? choice.delta : choice.message);
    readContent(delta.content || delta.refusal);
    const thought = asString(delta.reasoning_content) || asString(delta.reasoning);
    if (thought) {
      draft.thought += thought;
      reasoningField ??= delta.reasoning_content ? "reasoning_content" : "reasoning";
    }
    if (delta.reasoning_details) asList(delta.reasoning_details).map(asObject).forEach(readDetail);
    if (delta.tool_calls) {
      const fragments = asList(delta.tool_calls).filter(isJsonObject);
      draft.callFragments += fragments.length;
      fragments.forEach(addCall);
    }
  }

  function readContent(content: Json | undefined): void {
    if (typeof content === "string") return void (draft.text += content);
    for (const { text, thinking } of asList(content).map(asObject)) {
      draft.text += asString(text);
      draft.thought += asString(thinking) || asList(thinking).map((part) => asString(asObject(part).text)).join("");
    }
  }

  /** Gateways stream signed reasoning in pieces, and each block must be sent back in one piece. */
  function readDetail(piece: JsonObject): void {
    const last = details.at(-1);
    if (!last || last.type !== piece.type || last.index !== piece.index || piece.data) {
      return void details.push({ ...piece });
    }
    for (const [name, value] of Object.entries(piece)) {
      last[name] = name === "text" || name === "summary" ? asString(last[name]) + asString(value) : value || last[name];
    }
  }

  function readUsage(usage: JsonObject): void {
    if (!usage.prompt_tokens && !usage.completion_tokens) return;
    draft.usage = {
      promptTokens: asCount(usage.prompt_tokens),
      completionTokens: asCount(usage.completion_tokens),
      cachedTokens: asCount(asObject(usage.prompt_tokens_details).cached_tokens ?? usage.prompt_cache_hit_tokens),
    };
  }

  return {
    event: (chunk) => read(chunk, joinCall),
    whole(body) {
      if (!body.choices) throw reportedFailure(body);
      read(body, (call) => draft.calls.push(parseCall(call)));
    },
    providerData(reasoning) {
      if (!reasoningField && details.length === 0) return undefined;
      return {
        chat: {
          ...(reasoningField && { [reasoningField]: reasoning }),
          ...(details.length > 0 && { reasoning_details: details }),
        },
      };
    },
  };
}
