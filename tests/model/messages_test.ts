import assert from "node:assert/strict";
import { Budget } from "../../src/core/budget.ts";
import { chooseApi } from "../../src/model/apis/table.ts";
import { claudeRules } from "../support/claude_rules.ts";
import { callTool, messageEventsOf, namedEventStream, say } from "../support/model_server.ts";
import { connected, KEY, refusal, replyTo, resultOf, user } from "./support.ts";

const MESSAGES = { api: "messages" };
const ADAPTIVE = { type: "adaptive", display: "summarized" };

Deno.test("Anthropic, Bedrock and Vertex get the Messages API, except at their paths for OpenAI's", () => {
  const cases = [
    ["messages", "https://api.anthropic.com/v1"],
    ["messages", "https://gateway.example", "ANTHROPIC"],
    ["messages", "https://api.deepseek.com/anthropic"],
    ["messages", "https://gateway.example/v1/messages/"],
    ["messages", "https://my.services.ai.azure.com/anthropic", "AZURE_OPENAI"],
    ["messages", "https://bedrock-runtime.eu-west-1.amazonaws.com"],
    ["chat", "https://bedrock-runtime.eu-west-1.amazonaws.com/openai/v1", "BEDROCK"],
    ["chat", "https://aiplatform.googleapis.com/v1/projects/p/locations/global/endpoints/openapi", "VERTEX"],
    ["responses", "https://my.openai.azure.com"],
    ["chat", "https://my.openai.azure.com?api-version=2024-10-21"],
  ];
  const chosen = cases.map(([, baseUrl, provider]) => chooseApi({ model: "gpt-5.6", baseUrl, provider }));
  assert.deepEqual(chosen, cases.map(([api]) => api));
});

Deno.test("a base URL works with or without /v1, and a gateway gets the key in both of its usual headers", async () => {
  await using model = connected(() => say("Hi"), MESSAGES);
  const { origin } = new URL(model.server.url);
  for (const path of ["", "/", "/v1", "/v1/messages", "/anthropic"]) await model.askWith({ baseUrl: origin + path });
  const paths = model.server.requests.map(({ url }) => new URL(url).pathname);
  assert.deepEqual(paths, [...Array(4).fill("/v1/messages"), "/anthropic/v1/messages"]);
  const [{ headers }] = model.server.requests;
  assert.deepEqual([headers["x-api-key"], headers.authorization], [KEY, `Bearer ${KEY}`]);
});

Deno.test("each model is asked to think in the form that it takes", async () => {
  const budget = (budget_tokens) => ({ type: "enabled", budget_tokens });
  const cases = [
    [{ model: "claude-opus-5" }, ADAPTIVE],
    [{ model: "claude-sonnet-4-6", reasoningEffort: "max" }, ADAPTIVE, { effort: "max" }],
    [{ model: "claude-opus-5", reasoningEffort: "minimal" }, ADAPTIVE, { effort: "low" }],
    [{ model: "claude-opus-5", reasoningEffort: "none" }, { type: "disabled" }],
    [{ model: "claude-sonnet-4-6", temperature: 0 }],
    [{ model: "claude-haiku-4-5" }],
    [{ model: "us.anthropic.claude-haiku-4-5-20251001-v1:0", reasoningEffort: "high" }, budget(16_000)],
    [{ model: "claude-sonnet-4-20250514", reasoningEffort: "low", maxTokens: 2000 }, budget(1024)],
    [{ model: "qwen3" }],
  ];
  await using model = connected(() => say("Hi"), MESSAGES);
  for (const [settings] of cases) await model.askWith(settings);
  assert.deepEqual(
    model.bodies().map(({ thinking, output_config }) => [thinking, output_config]),
    cases.map(([, thinking, effort]) => [thinking, effort]),
  );
});

Deno.test("a refused form of thinking, temperature or default output limit is changed", async () => {
  await using model = connected([
    refusal(400, "adaptive thinking is not supported on this model"),
    refusal(400, "`temperature` may only be set to 1 when thinking is enabled"),
    refusal(400, "max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens"),
    say("Hi"),
  ], { ...MESSAGES, reasoningEffort: "high", temperature: 0.2 });
  await model.ask();
  const { thinking, temperature, max_tokens } = model.bodies().at(-1);
  assert.deepEqual([thinking, temperature, max_tokens], [{ type: "enabled", budget_tokens: 4096 }, undefined, 8192]);
  assert.deepEqual(model.seen.warnings, ["The model takes no temperature; LLM_TEMPERATURE is ignored"]);
});

Deno.test("an effort that the model lacks is an error, and does not turn thinking off", async () => {
  const message = "This model does not support effort level 'xhigh'. Supported levels: high, low, max, medium.";
  await using model = connected(() => refusal(400, message), { ...MESSAGES, reasoningEffort: "xhigh" });
  await assert.rejects(model.ask(), /Supported levels/);
  assert.equal(model.bodies().length, 1);
});

Deno.test("interleaved, hidden and redacted thinking goes back unchanged and in its place", async () => {
  const content = [
    { type: "thinking", thinking: "", signature: "one" },
    { type: "text", text: "First. " },
    { type: "tool_use", id: "a", name: "read_file", input: { path: "a" } },
    { type: "redacted_thinking", data: "sealed" },
    { type: "thinking", thinking: "And b", signature: "two" },
    { type: "text", text: "Second." },
    { type: "tool_use", id: "b", name: "read_file", input: {} },
  ];
  await using model = connected([Response.json({ content, stop_reason: "tool_use" }), say("Done")], MESSAGES);
  const { message } = await model.ask();
  const stored = JSON.parse(JSON.stringify(message));
  await model.ask({ messages: [user("Hi"), stored, ...message.toolCalls.map((call) => resultOf(call))] });
  assert.deepEqual(model.bodies()[1].messages[1], { role: "assistant", content });
});

Deno.test("a history from another provider keeps the API's rules", async () => {
  const { replies, refusals } = claudeRules(() => say("Done"));
  await using model = connected(replies, MESSAGES);
  const toolCalls = ["functions.read:0", "functions.read:1"].map((id) => ({ id, name: "read_file", arguments: "{}" }));
  const foreign = { role: "assistant", content: "\n", toolCalls, providerData: { chat: { reasoning_content: "Hm" } } };
  await model.ask({ messages: [foreign, ...toolCalls.map((call) => resultOf(call, "")), user(" "), user("And?")] });
  assert.deepEqual(refusals, []);
});

Deno.test("every stop reason is an answer, a cut, a retry or an error", async () => {
  const outcome = async (finishReason) => {
    await using model = connected([{ text: "Half", finishReason }, say("Whole")], MESSAGES);
    return await model.ask().then((reply) => `${reply.message.content} ${reply.finishReason}`, () => "error");
  };
  const expected = {
    end_turn: "Half stop",
    stop_sequence: "Half stop",
    max_tokens: "Half length",
    model_context_window_exceeded: "Half length",
    pause_turn: "Whole stop",
    schema_enforcement_failed: "Whole stop",
    refusal: "error",
  };
  for (const [reason, wanted] of Object.entries(expected)) assert.equal(await outcome(reason), wanted, reason);
});

Deno.test("all input counts as prompt tokens, and a later event's zero or null does not erase a count", async () => {
  const events = messageEventsOf({ text: "Hi", usage: { cachedTokens: 60, cacheWriteTokens: 30 } });
  Object.assign(events.at(-2).usage, { input_tokens: 0, cache_read_input_tokens: null, cost: 0.5 });
  const { usage, responseModel } = await replyTo(namedEventStream(events), MESSAGES);
  assert.deepEqual(usage, {
    promptTokens: 100,
    completionTokens: 10,
    cachedTokens: 60,
    cacheWriteTokens: 30,
    costUsd: 0.5,
  });
  assert.equal(responseModel, "main-1");
});

Deno.test("a refusal is reported with the server's explanation", async () => {
  const body = { content: [], stop_reason: "refusal", stop_details: { explanation: "It looks like malware" } };
  await assert.rejects(replyTo(Response.json(body), MESSAGES), /finish reason "refusal": It looks like malware/);
});

Deno.test("an overload, an error in the stream and a stream that ends early or restarts are retried", async () => {
  const events = messageEventsOf({ ...callTool("read_file", { path: "a" }), text: "Half" });
  const start = events.slice(0, -2);
  const error = (type, message) => ({ type: "error", error: { type, message } });
  await using model = connected([
    Response.json(error("overloaded_error", "Overloaded"), { status: 529 }),
    namedEventStream([...start, error("api_error", "Internal server error")]),
    namedEventStream([...start, { type: "message_stop" }]),
    namedEventStream([...start, ...events]),
    say("Whole"),
  ], MESSAGES);
  const { message } = await model.ask();
  assert.deepEqual([message, model.seen.text], [{ role: "assistant", content: "Whole", toolCalls: [] }, "Whole"]);
});

Deno.test("a summary is not written to the cache, and the user's own cache_control replaces the markers", async () => {
  await using model = connected(() => say("Hi"), MESSAGES);
  await model.ask();
  await model.ask({ purpose: "summary" });
  await model.askWith({ extraBody: { cache_control: { type: "ephemeral", ttl: "1h" } } });
  await model.askWith({ extraBody: { cache_control: null } });
  assert.deepEqual(model.bodies().map((body) => JSON.stringify(body).split("cache_control").length - 1), [3, 0, 1, 0]);
});

Deno.test("a write to the one-hour cache costs twice the input price, unless the operator has set its price", async () => {
  const events = messageEventsOf({ text: "Hi", usage: { cachedTokens: 0, cacheWriteTokens: 30 } });
  events[0].message.usage.cache_creation = { ephemeral_5m_input_tokens: 10, ephemeral_1h_input_tokens: 20 };
  const { usage } = await replyTo(namedEventStream(events), MESSAGES);
  const prices = { input: 4, cacheWrite: 5, output: 0 };
  assert.equal(new Budget(undefined).price(usage, prices), (70 * 4 + 10 * 5 + 20 * 8) / 1e6);
  assert.equal(new Budget(prices).price(usage), (70 * 4 + 30 * 5) / 1e6);
});
