// The providers' documented rules for their prompt caches. No entry expires, and each request reaches the same cache.
import { createHash } from "node:crypto";
import type { Json, JsonObject } from "../../../src/base/json.ts";

const MIN_CACHED_TOKENS = 1024;
const CLAUDE_LOOKBACK_BLOCKS = 20;
const OPENAI_CACHE_STEP_TOKENS = 128;

/** A request up to the end of one block. */
export type Prefix = { block: JsonObject; hashBefore: string; hash: string; tokens: number };
export type CacheUsage = { promptTokens: number; cachedTokens: number; cacheWriteTokens: number };
/** Takes the requests in their order, and says how each is billed. */
export type PromptCache = (prefixes: readonly Prefix[]) => CacheUsage;

type Count = (block: JsonObject) => number;
type Content = string | JsonObject[];

export type MessagesRequest = JsonObject & {
  tools?: JsonObject[];
  system?: Content;
  messages: { role: string; content: Content }[];
};
export type ResponsesRequest = JsonObject & { tools?: JsonObject[]; instructions?: string; input: JsonObject[] };

export const asBlocks = (content?: Content): JsonObject[] =>
  typeof content === "string" ? [{ type: "text", text: content }] : content ?? [];

/** A block matches an earlier one only if its `context`, the settings that bear on it, does too. */
function prefixesOf(places: readonly { block: JsonObject; context: (Json | undefined)[] }[], count: Count): Prefix[] {
  let [hash, tokens] = ["", 0];
  return places.map(({ block: marked, context }) => {
    const { cache_control: _, ...block } = marked;
    const hashBefore = hash;
    hash = createHash("sha256").update(hash + JSON.stringify([context, block])).digest("hex");
    return { block: marked, hashBefore, hash, tokens: tokens += count(block) };
  });
}

export function messagesPrefixes(request: MessagesRequest, count: Count): Prefix[] {
  const { model, tools = [], system, messages, thinking, output_config } = request;
  // A change in the settings of thinking invalidates the messages, but not the tools or the system text.
  return prefixesOf([
    ...[...tools, ...asBlocks(system)].map((block) => ({ block, context: [model] })),
    ...messages.flatMap(({ role, content }) =>
      asBlocks(content).map((block) => ({ block, context: [role, thinking, output_config] }))
    ),
  ], count);
}

export function responsesPrefixes(request: ResponsesRequest, count: Count): Prefix[] {
  const { model, prompt_cache_key, reasoning, tools = [], instructions, input } = request;
  const context = [model, prompt_cache_key, reasoning];
  return prefixesOf([...tools, ...asBlocks(instructions), ...input].map((block) => ({ block, context })), count);
}

/** Anthropic writes an entry at each marked block, and looks for one a little way back from each. */
export function claudeCache(): PromptCache {
  const entries = new Set<string>();
  return (prefixes) => {
    const marked = prefixes.filter(({ block }) => block.cache_control);
    const reachable = marked.flatMap((prefix) =>
      prefixes.slice(0, prefixes.indexOf(prefix) + 1).slice(-CLAUDE_LOOKBACK_BLOCKS)
    );
    const cachedTokens = Math.max(0, ...reachable.filter(({ hash }) => entries.has(hash)).map(({ tokens }) => tokens));
    const written = marked.filter(({ tokens }) => tokens >= MIN_CACHED_TOKENS);
    for (const { hash } of written) entries.add(hash);
    const cacheWriteTokens = Math.max(0, (written.at(-1)?.tokens ?? 0) - cachedTokens);
    return { promptTokens: prefixes.at(-1)!.tokens, cachedTokens, cacheWriteTokens };
  };
}

/** Up to GPT-5.5, OpenAI reads the longest prefix that it has seen, with no markers and no charge for writing. */
export function openAiCache(): PromptCache {
  const entries = new Set<string>();
  return (prefixes) => {
    const seen = prefixes.findLast(({ hash }) => entries.has(hash))?.tokens ?? 0;
    for (const { hash } of prefixes) entries.add(hash);
    const cachedTokens = seen < MIN_CACHED_TOKENS ? 0 : seen - seen % OPENAI_CACHE_STEP_TOKENS;
    return { promptTokens: prefixes.at(-1)!.tokens, cachedTokens, cacheWriteTokens: 0 };
  };
}
