// The official SDKs as the oracle. Each reads the same stream as our client, and then continues the conversation from
// its own reading, in the way that its manual shows.
import assert from "node:assert/strict";
import Anthropic from "npm:@anthropic-ai/sdk@0.137.0";
import OpenAI from "npm:openai@7.83.0";
import * as fc from "fast-check";
import { callTool, callTools } from "../support/model_server.ts";
import { connected, KEY, READ_FILE, resultOf, user } from "./support.ts";

const { name, description, parameters } = READ_FILE;
const SYSTEM = { role: "system", content: "Be brief." };
const TASK = { role: "user", content: "Hi" };
const text = (text) => ({ type: "text", text });
const ofType = (items, wanted) => items.filter(({ type }) => type === wanted);

/** For each API: asks through the SDK, and gives the reply in our terms, with the history that follows from it. */
const ORACLES = {
  async messages(baseURL, history = [{ role: "user", content: [text("Hi")] }]) {
    const { content, usage } = await new Anthropic({ baseURL: baseURL.replace(/\/v1$/, ""), apiKey: KEY }).messages
      .stream({
        model: "main",
        max_tokens: 900,
        system: [text(SYSTEM.content)],
        tools: [{ name, description, input_schema: parameters }],
        messages: history,
      }).finalMessage();
    const calls = ofType(content, "tool_use");
    const results = calls.map(({ id }) => ({ type: "tool_result", tool_use_id: id, content: "done" }));
    return {
      text: ofType(content, "text").map(({ text }) => text).join(""),
      calls: calls.map(({ name, input }) => [name, input]),
      tokens: [usage.input_tokens + usage.cache_read_input_tokens, usage.output_tokens, usage.cache_read_input_tokens],
      history: [...history, { role: "assistant", content }, { role: "user", content: results }],
    };
  },
  async chat(baseURL, history = [SYSTEM, TASK]) {
    const { choices: [{ message }], usage } = await new OpenAI({ baseURL, apiKey: KEY }).chat.completions.stream({
      model: "main",
      max_tokens: 900,
      stream_options: { include_usage: true },
      tools: [{ type: "function", function: READ_FILE }],
      tool_choice: "auto",
      messages: history,
    }).finalChatCompletion();
    const results = message.tool_calls.map(({ id }) => ({ role: "tool", tool_call_id: id, name, content: "done" }));
    return {
      text: message.content,
      calls: message.tool_calls.map((call) => [call.function.name, JSON.parse(call.function.arguments)]),
      tokens: [usage.prompt_tokens, usage.completion_tokens, usage.prompt_tokens_details.cached_tokens],
      history: [...history, message, ...results],
    };
  },
  async responses(baseURL, history = [SYSTEM, TASK]) {
    const stream = await new OpenAI({ baseURL, apiKey: KEY }).responses.create({
      model: "main",
      max_output_tokens: 900,
      stream: true,
      store: false,
      include: ["reasoning.encrypted_content"],
      tools: [{ type: "function", ...READ_FILE, strict: false }],
      tool_choice: "auto",
      input: history,
    });
    const { output, usage } = (await Array.fromAsync(stream)).at(-1).response;
    const calls = ofType(output, "function_call");
    const results = calls.map(({ call_id }) => ({ type: "function_call_output", call_id, output: "done" }));
    return {
      text: ofType(output, "message")[0].content[0].text,
      calls: calls.map((call) => [call.name, JSON.parse(call.arguments)]),
      tokens: [usage.input_tokens, usage.output_tokens, usage.input_tokens_details.cached_tokens],
      history: [...history, ...output, ...results],
    };
  },
};

/** A request without what only asks for caching, or is empty or a default. The server numbers ids by request. */
function comparable({ url, headers, body }, api) {
  const ignored = ["cache_control", "prompt_cache_key", "annotations", "status"];
  const json = JSON.stringify(body, (key, value) => ignored.includes(key) || value === null ? undefined : value);
  const names = api === "messages" ? ["x-api-key", "anthropic-version"] : ["authorization"];
  return {
    url,
    headers: [...names, "content-type"].map((name) => headers[name]),
    body: JSON.parse(json.replace(/\b(call|fc|rs|msg|sealed|signed)_\d+/g, "$1")),
  };
}

const prose = fc.string({ unit: fc.constantFrom("a", " ", "語", "😀", "\n", '"', "\\", ":", "data:"), maxLength: 20 });

for (const [api, oracle] of Object.entries(ORACLES)) {
  Deno.test(`the SDK reads the same reply and then sends the same request (${api})`, async () => {
    let step;
    await using model = connected(() => step, { api, maxTokens: 900 });
    const paths = fc.array(prose, { minLength: 1, maxLength: 3 });
    const property = fc.asyncProperty(prose, prose, paths, async (said, thought, paths) => {
      step = {
        ...callTools(...paths.map((path) => callTool(name, { path }))),
        text: `A${said}`,
        // OpenAI's own Chat Completions API has no reasoning.
        reasoning: api === "chat" ? "" : `B${thought}`,
        usage: { cachedTokens: 60 },
      };
      const { history, ...expected } = await oracle(model.server.url);
      await oracle(model.server.url, history);
      const { message, usage } = await model.ask();
      await model.ask({ messages: [user("Hi"), message, ...message.toolCalls.map((call) => resultOf(call))] });

      assert.deepEqual({
        text: message.content,
        calls: message.toolCalls.map((call) => [call.name, JSON.parse(call.arguments)]),
        tokens: [usage.promptTokens, usage.completionTokens, usage.cachedTokens],
      }, expected);
      const requests = model.server.requests.slice(-4).map((request) => comparable(request, api));
      assert.deepEqual(requests.slice(2), requests.slice(0, 2));
    });
    await fc.assert(property, { seed: 1, numRuns: 15 });
  });
}
