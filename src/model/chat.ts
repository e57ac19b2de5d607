import { isJsonObject, type Json, type JsonObject } from "../base/json.ts";
import type { ToolCall } from "../core/messages.ts";
import { callIn, callJoiner } from "./chat_calls.ts";
import { abandonedReply, reportedFailure } from "./failure.ts";
import { countIn, listIn, objectIn, textIn } from "./fields.ts";
import { dataUrl, type Draft, type ReplyReader, type WireFormat } from "./wire.ts";

/** Finish reasons that mean half a reply. The second is vLLM's and SGLang's, the third DeepSeek's. */
const ABANDONED = ["error", "abort", "insufficient_system_resource"];

/** The Chat Completions API. */
export const chatFormat: WireFormat = {
  path: "chat/completions",
  conversationField: "messages",
  finishIsOptional: true,

  fields: (settings, dialect, tools) => ({
    ...(dialect.stream && { stream: true, stream_options: { include_usage: true } }),
    temperature: settings.temperature,
    [dialect.capField]: dialect.maxTokens,
    reasoning_effort: settings.reasoningEffort,
    ...(tools.length > 0 && {
      tools: tools.map(({ name, description, parameters }) => ({
        type: "function",
        function: { name, description, parameters },
      })),
      tool_choice: "auto",
    }),
  }),

  items(message, dialect) {
    const { role, content } = message;
    switch (message.role) {
      case "user": {
        const images = message.images?.map((image) => ({ type: "image_url", image_url: { url: dataUrl(image) } }));
        const text = content ? [{ type: "text", text: content }] : [];
        return [{ role, content: images?.length ? [...text, ...images] : content }];
      }
      case "assistant": {
        const reasoning = dialect.sendReasoning ? objectIn(message.providerData?.chat) : {};
        const calls = message.toolCalls.map(callItem);
        return [{ role, content, ...reasoning, tool_calls: calls.length > 0 ? calls : undefined }];
      }
      case "tool":
        return [{ role, tool_call_id: message.toolCallId, name: message.name, content }];
    }
  },

  reader: chatReader,
};

function callItem({ id, name, arguments: args, providerData }: ToolCall): JsonObject {
  const called = { ...objectIn(providerData?.function), name, arguments: args };
  return { ...providerData, id, type: "function", function: called };
}

function chatReader(draft: Draft): ReplyReader {
  const joinCall = callJoiner(draft.calls);
  const details: Record<string, Json | undefined>[] = [];
  let reasoningField: string | undefined;
  let sawDelta = false;

  function read(body: JsonObject, addCall: (call: JsonObject) => void): void {
    if (body.error || body.object === "error") throw reportedFailure(body);
    if (isJsonObject(body.usage)) readUsage(body.usage);
    const choice = objectIn(listIn(body.choices)[0]);
    if (choice.error) throw reportedFailure(choice);
    if (ABANDONED.includes(textIn(choice.finish_reason))) throw abandonedReply();
    if (choice.finish_reason) draft.finishReason = textIn(choice.finish_reason);

    // After deltas, a whole message only repeats them.
    sawDelta ||= isJsonObject(choice.delta);
    const delta = objectIn(sawDelta ? choice.delta : choice.message);
    readContent(delta.content || delta.refusal);
    const thought = textIn(delta.reasoning_content) || textIn(delta.reasoning);
    if (thought) {
      draft.thought += thought;
      reasoningField ??= delta.reasoning_content ? "reasoning_content" : "reasoning";
    }
    if (delta.reasoning_details) listIn(delta.reasoning_details).map(objectIn).forEach(readDetail);
    if (delta.tool_calls) {
      const fragments = listIn(delta.tool_calls).filter(isJsonObject);
      draft.callPieces += fragments.length;
      fragments.forEach(addCall);
    }
  }

  function readContent(content: Json | undefined): void {
    if (typeof content === "string") return void (draft.text += content);
    for (const { text, thinking } of listIn(content).map(objectIn)) {
      draft.text += textIn(text);
      draft.thought += textIn(thinking) || listIn(thinking).map((part) => textIn(objectIn(part).text)).join("");
    }
  }

  /** Gateways stream signed reasoning in pieces, and want each block back whole. */
  function readDetail(piece: JsonObject): void {
    const last = details.at(-1);
    if (!last || last.type !== piece.type || last.index !== piece.index || piece.data) {
      return void details.push({ ...piece });
    }
    for (const [name, value] of Object.entries(piece)) {
      last[name] = name === "text" || name === "summary" ? textIn(last[name]) + textIn(value) : value || last[name];
    }
  }

  function readUsage(usage: JsonObject): void {
    if (!usage.prompt_tokens && !usage.completion_tokens) return;
    draft.usage = {
      promptTokens: countIn(usage.prompt_tokens),
      completionTokens: countIn(usage.completion_tokens),
      cachedTokens: countIn(objectIn(usage.prompt_tokens_details).cached_tokens ?? usage.prompt_cache_hit_tokens),
    };
  }

  return {
    event: (chunk) => read(chunk, joinCall),
    whole(body) {
      if (!body.choices) throw reportedFailure(body);
      read(body, (call) => draft.calls.push(callIn(call)));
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
