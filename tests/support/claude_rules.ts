// Anthropic's documented rules for a request and for the prompt cache, applied to scripted replies.
import { asBlocks, claudeCache, messagesPrefixes } from "../../scripts/bench/tokens/prompt_cache.ts";

const MAX_MARKERS = 4;

const estimateTokens = (block) => Math.ceil(JSON.stringify(block).length / 4);
const invalid = (message) =>
  Response.json({ type: "error", error: { type: "invalid_request_error", message } }, { status: 400 });

/**
 * Wraps a script for `modelServer`. A request that breaks a rule gets a 400, which is noted in `refusals`. Any other
 * gets the script's step, with the usage that the cache gives and a signature that is bound to the conversation. A chat
 * request is first translated, as a gateway would.
 */
export function claudeRules(script) {
  const cache = claudeCache();
  const refusals = [];

  async function replies(sent, request) {
    const isChat = request.url.endsWith("/chat/completions");
    const body = isChat ? fromChat(sent) : sent;
    const prefixes = messagesPrefixes(body, estimateTokens);
    const problem = findProblem(body, prefixes);
    if (problem) {
      refusals.push(problem);
      return invalid(problem);
    }
    const usage = cache(prefixes);
    return { ...await script(body), signature: prefixes.at(-1).hash, usage };
  }
  return { replies, refusals };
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
