import type { Message } from "../messages.ts";

const TOKENS_PER_IMAGE = 1_200;
const TOKENS_PER_MESSAGE = 4;

/** Counts a quarter of a token for an ASCII character and 1.3 for any other, so that no tokenizer is needed. */
export function estimateTokens(text: string): number {
  // deno-lint-ignore no-control-regex
  const others = text.replace(/[\x00-\x7f]+/g, "").length;
  return Math.ceil((text.length - others) / 4 + others * 1.3);
}

export function messageTokens(message: Message): number {
  const text = TOKENS_PER_MESSAGE + estimateTokens(message.content);
  if (message.role !== "assistant") return text + (message.images?.length ?? 0) * TOKENS_PER_IMAGE;
  return message.toolCalls.reduce((sum, call) => sum + estimateTokens(call.name + call.arguments), text);
}

export function totalTokens(messages: readonly Message[]): number {
  return messages.reduce((sum, message) => sum + messageTokens(message), 0);
}
