import { asObject } from "../../base/json.ts";
import type { AssistantMessage, Message, ToolCall, ToolMessage } from "../../core/messages.ts";
import type { ModelSettings } from "../../core/ports/model.ts";
import type { Chat } from "../../libs/types/openai.ts";
import type { Dialect } from "../dialect.ts";
import { isClaude, isOpenAiModel } from "../families.ts";
import { asString } from "../fields.ts";
import { CACHE_MARKER, messagesToMark, promptCacheKey, wantsCacheMarkers } from "../prompt_cache.ts";
import { assembleBody, cachingEncoder, encodeItems, withAlternatingRoles } from "../request_body.ts";
import type { BodyWriter, ModelApi } from "./api.ts";
import { chatReader } from "./chat_reader.ts";
import { dataUrl, encodeSystemMessage, openAiHeaders, openAiUrl, reasoningEffort } from "./openai.ts";

type Item = Chat.ChatCompletionMessageParam;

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
  const encode = cachingEncoder((message) => [messageItem(message, dialect)]);
  return (request) => {
    const { system, tools } = request;
    const fields: Omit<Chat.ChatCompletionCreateParams, "messages"> = {
      model: settings.model,
      ...(dialect.stream && { stream: true, stream_options: { include_usage: true } }),
      temperature: settings.temperature,
      [dialect.maxTokensField satisfies keyof Chat.ChatCompletionCreateParams]: dialect.maxTokens,
      reasoning_effort: reasoningEffort(settings),
      prompt_cache_key: isOpenAiModel(settings.model) ? promptCacheKey(request) : undefined,
      ...(tools.length > 0 && {
        tools: tools.map(({ name, description, parameters }) => ({
          type: "function",
          function: { name, description, parameters },
        })),
        tool_choice: "auto",
      }),
    };

    // A gateway's alias hides that the model is Claude, until a reply shows it.
    const route = asObject(request.messages.findLast((message) => message.role === "assistant")?.providerData?.route);
    const caches = (isClaude(settings.model) || route.claude) && wantsCacheMarkers(settings, dialect, request);
    const messages = withAlternatingRoles(withResultImagesMoved(request.messages));
    const marked = caches ? messagesToMark(messages) : [];
    const encodeMarked = (item: Item) => encodeItems([withCacheMarker(item, route.liteLlm === true)]);
    const items = [
      caches && system ? encodeMarked({ role: "system", content: system }) : encodeSystemMessage(system),
      ...messages.map((message, index) =>
        marked.includes(index) ? encodeMarked(messageItem(message, dialect)) : encode(message)
      ),
    ];
    return assembleBody(settings, dialect, fields, { name: "messages", items });
  };
}

/** Gateways read the marker from the last part of the content. LiteLLM reads a tool result's from the message. */
function withCacheMarker(item: Item, isLiteLlm: boolean): object {
  if (item.role === "tool" && isLiteLlm) return { ...item, ...CACHE_MARKER };
  if (!item.content) return item;
  const parts = typeof item.content === "string" ? [{ type: "text", text: item.content }] : item.content;
  return { ...item, content: [...parts.slice(0, -1), { ...parts.at(-1), ...CACHE_MARKER }] };
}

/** The message that shows the images of a step's results, by the last of those results. */
const imageMessages = new WeakMap<Message, Message>();

/** A tool's result can hold only text in this API, so the images of a step's results follow them as the user's. */
function withResultImagesMoved(messages: readonly Message[]): Message[] {
  let results: ToolMessage[] = [];
  return messages.flatMap((message, index) => {
    if (message.role === "tool" && message.images?.length) results.push(message);
    if (results.length === 0 || messages[index + 1]?.role === "tool") return [message];
    const content = `The images from the results of ${results.map(({ toolCallId }) => toolCallId).join(", ")}:`;
    const images = results.flatMap(({ images = [] }) => images);
    results = [];
    const known = imageMessages.get(message);
    const shown: Message = known?.content === content ? known : { role: "user", content, images };
    imageMessages.set(message, shown);
    return [message, shown];
  });
}

function messageItem(message: Message, dialect: Dialect): Item {
  const { content } = message;
  switch (message.role) {
    case "user": {
      const images = (message.images ?? []).map((image): Chat.ChatCompletionContentPart => (
        { type: "image_url", image_url: { url: dataUrl(image) } }
      ));
      const text: Chat.ChatCompletionContentPart[] = content ? [{ type: "text", text: content }] : [];
      return { role: "user", content: images.length > 0 ? [...text, ...images] : content };
    }
    case "assistant":
      return assistantItem(message, dialect);
    case "tool": {
      const name = dialect.toolResultNames && { name: message.name };
      return { role: "tool", tool_call_id: message.toolCallId, ...name, content };
    }
  }
}

function assistantItem(message: AssistantMessage, dialect: Dialect): Chat.ChatCompletionAssistantMessageParam {
  const { content, toolCalls, providerData } = message;
  // Only a tool loop needs the reasoning back. After an answer it would just fill the window.
  const sendsReasoning = dialect.sendReasoning && (toolCalls.length > 0 || dialect.reasoningIsRequired);
  const fields = sendsReasoning ? asObject(providerData?.chat) : {};
  const { tagged, parts } = asObject(sendsReasoning ? providerData?.inlineReasoning : undefined);
  // LiteLLM replaces empty content with a notice, which Claude then reads as its own words.
  const omitsContent = !content && asObject(providerData?.route).liteLlm;
  const plain = omitsContent ? undefined : content;
  return {
    role: "assistant",
    content: tagged ? `<think>\n${asString(tagged)}\n</think>\n\n${content}` : plain,
    ...(parts ? mistralContent(asString(parts), content) : {}),
    ...(dialect.reasoningIsRequired && { reasoning_content: "" }),
    ...fields,
    tool_calls: toolCalls.length > 0 ? toolCalls.map(callItem) : undefined,
  };
}

/** Mistral's reasoning is a part of the content, of a type that OpenAI's API does not have. */
function mistralContent(reasoning: string, text: string): object {
  const thinking = { type: "thinking", thinking: [{ type: "text", text: reasoning }] };
  return { content: text ? [thinking, { type: "text", text }] : [thinking] };
}

function callItem({ id, name, arguments: args, providerData }: ToolCall): Chat.ChatCompletionMessageFunctionToolCall {
  const called = { ...asObject(providerData?.function), name, arguments: args };
  return { ...providerData, id, type: "function", function: called };
}
