// Anthropic's documented rules for a request and for the prompt cache, applied to scripted replies.
import { createHash } from "node:crypto";

const MAX_MARKERS = 4;
const LOOKBACK_BLOCKS = 20;
const MIN_CACHED_TOKENS = 1024;

const asBlocks = (content) => typeof content === "string" ? [{ type: "text", text: content }] : content ?? [];
const invalid = (message) =>
  Response.json({ type: "error", error: { type: "invalid_request_error", message } }, { status: 400 });

/**
 * Wraps a script for `modelServer`. A request that breaks a rule gets a 400, which is noted in `refusals`. Any other
 * gets the script's step, with the usage that the cache gives and a signature that is bound to the conversation. A chat
 * request is first translated, as a gateway would.
 */
export function claudeRules(script) {
  const cache = new Set();
  const refusals = [];

  async function replies(sent, request) {
    const isChat = request.url.endsWith("/chat/completions");
    const body = isChat ? fromChat(sent) : sent;
    const prefixes = prefixesOf(body);
    const problem = findProblem(body, prefixes);
    if (problem) {
      refusals.push(problem);
      return invalid(problem);
    }
    const marked = [...prefixes.keys()].filter((index) => prefixes[index].block.cache_control);
    const reachable = marked.flatMap((index) => prefixes.slice(Math.max(0, index + 1 - LOOKBACK_BLOCKS), index + 1));
    const cachedTokens = Math.max(0, ...reachable.filter(({ hash }) => cache.has(hash)).map(({ tokens }) => tokens));
    const written = marked.map((index) => prefixes[index]).filter(({ tokens }) => tokens >= MIN_CACHED_TOKENS);
    for (const { hash } of written) cache.add(hash);
    const cacheWriteTokens = Math.max(0, (written.at(-1)?.tokens ?? 0) - cachedTokens);
    const { tokens: promptTokens, hash: signature } = prefixes.at(-1);
    return { ...await script(body), signature, usage: { promptTokens, cachedTokens, cacheWriteTokens } };
  }
  return { replies, refusals };
}

/** For each block, in the order tools, system, messages: the hash and the size of the request up to its end. */
function prefixesOf({ model, tools = [], system, messages, thinking, output_config }) {
  // A change in the settings of thinking invalidates the messages, but not the tools or the system text.
  const places = [
    ...[...tools, ...asBlocks(system)].map((block) => ({ block, context: model })),
    ...messages.flatMap(({ role, content }) =>
      asBlocks(content).map((block) => ({ block, context: [role, thinking, output_config] }))
    ),
  ];
  let [hash, tokens] = ["", 0];
  return places.map(({ block, context }) => {
    const text = JSON.stringify({ ...block, cache_control: undefined });
    const hashBefore = hash;
    hash = createHash("sha256").update(hash + JSON.stringify(context) + text).digest("hex");
    return { block, hashBefore, hash, tokens: tokens += Math.ceil(text.length / 4) };
  });
}

function findProblem({ max_tokens, messages, tools = [] }, prefixes) {
  const blocks = prefixes.map(({ block }) => block);
  if (!max_tokens) return "max_tokens: Field required";
  if (blocks.filter((block) => block.cache_control).length > MAX_MARKERS) return "Too many blocks with cache_control";
  if (blocks.some(({ type, text }) => type === "text" && !text.trim())) return "text content blocks must be non-empty";
  if (tools.some(({ input_schema: top }) => top.type !== "object" || top.anyOf || top.oneOf || top.allOf)) {
    return "input_schema does not support oneOf, allOf, or anyOf at the top level";
  }
  if (prefixes.some(({ block, hashBefore }) => block.type === "thinking" && block.signature !== hashBefore)) {
    return "Invalid `signature` in `thinking` block";
  }
  for (const [index, { role, content }] of messages.entries()) {
    if (role !== (index % 2 ? "assistant" : "user")) return "roles must alternate";
    const calls = asBlocks(content).filter(({ type }) => type === "tool_use").map(({ id }) => id);
    const results = asBlocks(messages[index + 1]?.content).slice(0, calls.length).map((block) => block.tool_use_id);
    if (calls.some((id) => !/^[\w-]+$/.test(id))) return "tool_use.id: String should match pattern";
    if (calls.some((id) => !results.includes(id))) return "`tool_use` ids were found without `tool_result` blocks";
  }
}

function fromChat({ model, tools = [], messages: [system, ...rest] }) {
  const messages = [];
  for (const { role, content, tool_calls = [], tool_call_id } of rest) {
    const parts = asBlocks(content || undefined);
    const calls = tool_calls.map(({ id, function: { name, arguments: input } }) => ({
      type: "tool_use",
      id,
      name,
      input,
    }));
    const [{ text, cache_control } = {}] = parts;
    const result = { type: "tool_result", tool_use_id: tool_call_id, content: text, cache_control };
    const side = role === "assistant" ? role : "user";
    if (messages.at(-1)?.role !== side) messages.push({ role: side, content: [] });
    messages.at(-1).content.push(...role === "tool" ? [result] : [...parts, ...calls]);
  }
  const converted = tools.map(({ function: { parameters, ...tool } }) => ({ ...tool, input_schema: parameters }));
  return { model, max_tokens: 4096, tools: converted, system: system.content, messages };
}
