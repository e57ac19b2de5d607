// Prompt caching, where it has to be asked for.
import type { ModelRequest, ModelSettings } from "../core/ports/model.ts";
import type { Messages } from "../libs/types/anthropic.ts";
import type { ReplyDraft } from "./apis/api.ts";
import type { Dialect } from "./dialect.ts";

/** Asks Claude to cache the request up to the end of the block that carries it. A request may have four. */
export const CACHE_MARKER = { cache_control: { type: "ephemeral" } } satisfies Partial<Messages.TextBlockParam>;

/** No provider caches a prompt that is shorter than its minimum, and this is the largest minimum. */
const CACHEABLE_TOKENS = 4096;
const MISSES_BEFORE_WARNING = 10;

/**
 * Whether this request gets markers. A write costs more than plain input, and a summary's prompt is never sent again.
 * A `cache_control` in the user's extra fields replaces the markers.
 */
export function wantsCacheMarkers({ extraBody }: ModelSettings, dialect: Dialect, { purpose }: ModelRequest): boolean {
  return dialect.cacheMarkers && purpose === "step" && extraBody?.cache_control === undefined;
}

/**
 * The indexes of the messages to mark: the last, and the one that was last in the previous request. The server looks
 * only 20 blocks back from a marker for an earlier entry, and a step with ten calls adds more than that.
 */
export function messagesToMark(messages: ModelRequest["messages"]): number[] {
  const lastReply = messages.findLastIndex(({ role }) => role === "assistant");
  return [lastReply - 1, messages.length - 1];
}

/**
 * OpenAI sends requests with one key to the same cache. The key is a hash of the conversation's start, so a resumed
 * run has the same one, and each sub-agent and each task of a batch has its own.
 */
export function promptCacheKey({ messages, agent = "" }: ModelRequest): string {
  const start = agent + messages[0]?.content;
  let hash = 0;
  for (let index = 0; index < start.length; index++) hash = (Math.imul(hash, 31) + start.charCodeAt(index)) >>> 0;
  return `agentao-${hash.toString(16)}`;
}

export type CacheWatch = (request: ModelRequest, reply: ReplyDraft) => void;

/** Warns once if many long steps in a row read nothing from the cache. Only a server that counts hits can be judged. */
export function watchCache(): CacheWatch {
  let misses = 0;
  let warned = false;
  return ({ purpose, observer }, { usage, countsCachedTokens }) => {
    if (warned || purpose !== "step" || !countsCachedTokens || !usage || usage.promptTokens < CACHEABLE_TOKENS) return;
    misses = usage.cachedTokens > 0 ? 0 : misses + 1;
    if (misses < MISSES_BEFORE_WARNING) return;
    warned = true;
    observer.warn(
      `${misses} requests in a row read nothing from the server's prompt cache, so each step pays for the whole ` +
        "conversation. Check that the model, and any gateway before it, cache prompts; Claude caches over the API " +
        '"messages"',
    );
  };
}
