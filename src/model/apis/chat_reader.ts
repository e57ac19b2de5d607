import { asObject, isJsonObject, type Json, type JsonObject } from "../../base/json.ts";
import type { Chat, CompletionUsage } from "../../libs/types/openai.ts";
import type { Dialect } from "../dialect.ts";
import { reportedFailure } from "../failure.ts";
import { asJson, asList, asString, unlessEmpty } from "../fields.ts";
import type { ReplyDraft, ReplyReader } from "./api.ts";
import { type CallFragment, callJoiner, parseCall } from "./chat_calls.ts";
import { recordUsage, type ReportedCost } from "./usage.ts";

// OpenAI's types, with the fields that other servers add.
type Delta = Chat.ChatCompletionChunk.Choice.Delta & {
  reasoning_content?: Json;
  reasoning?: Json;
  /** OpenRouter's signed reasoning. */
  reasoning_details?: Json;
  /** LiteLLM's signed reasoning. */
  thinking_blocks?: Json;
};
type Choice = Pick<Chat.ChatCompletionChunk.Choice, "finish_reason"> & { delta?: Delta; message?: Delta; error?: Json };
type Usage = CompletionUsage & ReportedCost & {
  /** DeepSeek's and Kimi's counts of cached tokens. */
  prompt_cache_hit_tokens?: number;
  cached_tokens?: number;
  /** Anthropic's own count, which LiteLLM passes on. */
  cache_creation_input_tokens?: number;
};
type Body = Pick<Chat.ChatCompletionChunk, "model"> & {
  object?: string;
  choices?: (Choice & { usage?: Usage })[];
  usage?: Usage;
  error?: Json;
};

type SignedBlock = Record<string, Json | undefined>;

export function chatReader(draft: ReplyDraft, { thinkTag }: Dialect, headers: Headers): ReplyReader {
  const joinCall = callJoiner(draft.calls);
  const details: SignedBlock[] = [];
  const thinkingBlocks: SignedBlock[] = [];
  let reasoningField: string | undefined;
  let reasoningIsContent = false;
  let isClaude = false;
  let sawDelta = false;

  function read(body: Body, addCall: (call: CallFragment) => void): void {
    if (body.error || body.object === "error") throw reportedFailure(asJson(body));
    draft.responseModel ||= asString(body.model);
    const choice = asObject(asList(body.choices)[0]);
    // Kimi may put the usage into the choice.
    if (body.usage ?? choice.usage) readUsage(asObject(body.usage ?? choice.usage));
    if (choice.error) throw reportedFailure(asJson(choice));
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
    for (const piece of asList(delta.reasoning_details)) joinDetail(details, asObject(piece));
    for (const piece of asList(delta.thinking_blocks)) joinThinkingBlock(thinkingBlocks, asObject(piece));
    for (const fragment of asList(delta.tool_calls)) {
      if (!isJsonObject(fragment)) continue;
      draft.callFragments++;
      addCall(fragment);
    }
  }

  function readContent(content: Json | undefined): void {
    if (typeof content === "string") return void (draft.text += content);
    for (const part of asList(content)) {
      const { text, thinking } = asObject(part);
      draft.text += asString(text);
      draft.thought += asString(thinking) || asList(thinking).map((part) => asString(asObject(part).text)).join("");
      reasoningIsContent ||= Array.isArray(thinking);
    }
  }

  function readUsage(usage: Partial<Usage>): void {
    const inputDetails = asObject(usage.prompt_tokens_details);
    isClaude ||= typeof usage.cache_creation_input_tokens === "number";
    recordUsage(draft, {
      input: usage.prompt_tokens,
      output: usage.completion_tokens,
      total: usage.total_tokens,
      cached: inputDetails.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.cached_tokens,
      cacheWrites: inputDetails.cache_write_tokens ?? usage.cache_creation_input_tokens,
    }, usage);
  }

  return {
    event: (chunk: Body) => read(chunk, joinCall),
    whole(body: Body) {
      if (!body.choices) throw reportedFailure(asJson(body));
      read(body, (call) => draft.calls.push(parseCall(call)));
    },
    providerData({ reasoning, taggedReasoning, hasCalls }) {
      const signedBlocks = thinkingBlocks.filter(({ signature, data }) => signature || data);
      return unlessEmpty({
        // Fields that go back in the message as they came.
        chat: unlessEmpty({
          ...(reasoningField && { [reasoningField]: reasoning }),
          ...(details.length > 0 && { reasoning_details: details }),
          ...(signedBlocks.length > 0 && { thinking_blocks: signedBlocks }),
        }),
        // Reasoning that goes back within the content. Only `<think>` is the model's own; other tags are the server's.
        inlineReasoning: unlessEmpty({
          ...(hasCalls && taggedReasoning && thinkTag === "think" && { tagged: taggedReasoning }),
          ...(hasCalls && reasoningIsContent && { parts: reasoning }),
        }),
        // What the reply showed of the way to the model. It is kept in the message, so a resumed run knows it at once.
        route: unlessEmpty({ liteLlm: headers.has("x-litellm-version") || undefined, claude: isClaude || undefined }),
      });
    },
  };
}

/** Gateways stream signed reasoning in pieces, and each block must be sent back in one piece. */
function joinDetail(details: SignedBlock[], piece: JsonObject): void {
  const last = details.at(-1);
  if (!last || last.type !== piece.type || last.index !== piece.index || piece.data) {
    return void details.push({ ...piece });
  }
  for (const [name, value] of Object.entries(piece)) {
    last[name] = name === "text" || name === "summary" ? asString(last[name]) + asString(value) : value || last[name];
  }
}

/** A block ends with its signature, beside which a gateway may repeat all of its text. */
function joinThinkingBlock(blocks: SignedBlock[], { index: _index, ...piece }: JsonObject): void {
  const last = blocks.at(-1);
  if (last?.type !== "thinking" || piece.type !== "thinking" || last.signature) return void blocks.push({ ...piece });
  const isRepetition = piece.signature && piece.thinking === last.thinking;
  if (!isRepetition) last.thinking = asString(last.thinking) + asString(piece.thinking);
  last.signature = piece.signature;
}
