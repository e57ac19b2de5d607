import assert from "node:assert/strict";
import { createModelClient } from "../../src/model/client.ts";
import { eventStream, modelServer, say } from "../support/model_server.ts";
import { connected, delta, observedRequest, refusal, resultOf, user } from "./support.ts";

Deno.test("the client waits as it is told, otherwise backs off, and says so", async () => {
  const told = refusal(429, "Slow down", { "retry-after": "20" });
  await using model = connected([told, refusal(503, "Busy"), refusal(503, "Busy"), say("Hello")]);
  await model.ask();
  const [first, second, third] = model.waits;
  assert.equal(first, 20_000);
  assert.ok(second >= 3000 && second <= 3900 && third >= 6000 && third <= 7800, `${model.waits}`);
  assert.deepEqual(model.seen.retries[0], { reason: "The model server answered 429: Slow down", delayMs: 20_000 });
});

Deno.test("a wait given as a date is understood and capped, and one in the past still backs off", async () => {
  const at = (date) => refusal(503, "Busy", { "retry-after": date });
  await using model = connected([
    at("Fri, 01 Jan 2100 00:00:00 GMT"),
    at("Sat, 01 Jan 2000 00:00:00 GMT"),
    say("Hello"),
  ]);
  await model.ask();
  assert.equal(model.waits[0], 120_000);
  assert.ok(model.waits[1] >= 3000, `${model.waits}`);
});

Deno.test("attempts are capped, and the error names the setting", async () => {
  await using model = connected(() => new Response("<html><h1>Bad\nGateway</h1></html>", { status: 502 }));
  const message = "The model server answered 502: Bad Gateway; gave up after 5 attempts (LLM_MAX_ATTEMPTS)";
  await assert.rejects(model.ask(), { failure: { type: "runtime_error", reason: "llm_error", message } });
  assert.equal(model.bodies().length, 5);
});

Deno.test("a request that would fail in the same way is not sent again", async () => {
  const responses = [
    refusal(400, "Bad request"),
    refusal(400, "The temperature is unsupported, as is the image"),
    refusal(401, "Who?"),
    Response.json({ error: { message: "Pay up", code: "insufficient_quota" } }, { status: 429 }),
  ];
  for (const response of responses) {
    await using model = connected([response, say("Hello")]);
    await assert.rejects(model.ask(), new RegExp(`answered ${response.status}`));
    assert.equal(model.bodies().length, 1);
  }
});

Deno.test("a wait can be interrupted", async () => {
  await using server = modelServer([refusal(429, "Slow down", { "retry-after": "100" })]);
  const client = createModelClient({ model: "main", baseUrl: server.url }, {});
  const controller = new AbortController();
  const reason = new Error("Stop");
  const observer = { retry: () => setTimeout(() => controller.abort(reason)) };
  const { request } = observedRequest({ signal: controller.signal, observer });
  await assert.rejects(client.complete(request), (error) => error === reason);
  client.close();
});

Deno.test("a refused connection is tried again, then named", async () => {
  await using model = connected([], { maxAttempts: 2 });
  await model.server[Symbol.asyncDispose]();
  await assert.rejects(model.ask(), { message: /^Cannot reach http:\/\/127.0.0.1:\d+: .*refused.*after 2 attempts/ });
});

Deno.test("a fallback answers for a model that is overloaded or gone, is named, and is kept for the next step", async () => {
  const replies = { main: () => refusal(529, "Overloaded"), old: () => refusal(404, "The model `old` does not exist") };
  await using model = connected((body) => replies[body.model]?.() ?? say("Hello"), {
    fallbackModels: ["old", "spare"],
  });
  assert.deepEqual([(await model.ask()).fallbackModel, (await model.ask()).fallbackModel], ["spare", "spare"]);
  assert.deepEqual(model.bodies().map(({ model }) => model), ["main", "main", "old", "spare", "spare"]);
  assert.equal(model.seen.warnings[0], 'Falling back from "main" to "old". The model server answered 529: Overloaded');
});

Deno.test("the configured model is asked again when its fallback fails too", async () => {
  const gone = () => refusal(404, "No such model");
  await using model = connected([gone, say("Spare"), gone, say("Main")], { fallbackModels: ["spare"] });
  await model.ask();
  assert.equal((await model.ask()).fallbackModel, undefined);
  assert.deepEqual(model.bodies().map(({ model }) => model), ["main", "spare", "spare", "main"]);
});

Deno.test("a fallback is not tried for a bad request or a bad key", async () => {
  for (const status of [400, 401]) {
    await using model = connected([refusal(status, "No"), say("Hello")], { fallbackModels: ["spare"] });
    await assert.rejects(model.ask(), new RegExp(`answered ${status}`));
  }
});

Deno.test("a wait that a rate limit states only in its words is kept, also inside a stream", async () => {
  const limited = (message) => eventStream([{ error: { code: "rate_limit_exceeded", message } }]);
  await using model = connected([
    limited("Rate limit reached on tokens per min. Please try again in 2.512s. Visit"),
    limited("Please try again in 1m3.5s."),
    limited("Please try again in 120ms."),
    refusal(429, "Rate limit is exceeded. Try again in 50 seconds."),
    refusal(429, "Please retry after 9 seconds.", { "retry-after": "7" }),
    say("Hello"),
  ], { maxAttempts: 6 });
  await model.ask();
  assert.deepEqual(model.waits, [2512, 63_500, 120, 50_000, 7000]);
});

Deno.test("half a reply that the server abandoned is never the answer", async () => {
  for (const reason of ["error", "abort", "insufficient_system_resource"]) {
    await using model = connected([eventStream([delta({ content: "Half" }, reason), "[DONE]"]), say("Whole")]);
    assert.equal((await model.ask()).message.content, "Whole", reason);
  }
});

Deno.test("output that the server's tool parser chokes on is sampled again, whatever words it holds", async () => {
  const raw = '{"content": "model not found, context length exceeded, streaming unsupported';
  const failures = [
    refusal(500, `error parsing tool call: raw='${raw}', err=unexpected end of JSON input`),
    eventStream([{ error: { message: `Failed to parse input at pos 12: ${raw}` } }]),
    Response.json({ error: { message: "Failed to call a function.", code: "tool_use_failed" } }, { status: 400 }),
  ];
  await using model = connected([...failures, say("Hello")]);
  assert.equal((await model.ask()).message.content, "Hello");
  assert.deepEqual(model.bodies(), Array(4).fill(model.bodies()[0]));
});

Deno.test("x-should-retry outranks the status", async () => {
  const advised = (status, advice) => refusal(status, "No", { "x-should-retry": advice });
  await using model = connected([advised(400, "true"), advised(503, "false"), say("Too late")]);
  await assert.rejects(model.ask(), { message: "The model server answered 503: No" });
});

Deno.test("what a chat template refuses with status 500 is not sent again", async () => {
  for (const message of ["tools param requires --jinja flag", "Jinja Exception: No user query found in messages."]) {
    await using model = connected([refusal(500, message), say("Too late")]);
    await assert.rejects(model.ask(), { message: `The model server answered 500: ${message}` });
  }
});

Deno.test("a template that takes no reasoning beside a call's text gets the request without it", async () => {
  const complaint = "Cannot pass both content and thinking in an assistant message with tool calls! raise_exception(";
  await using model = connected([refusal(500, complaint), say("Hello")]);
  const call = { id: "a", name: "read_file", arguments: "{}" };
  const providerData = { chat: { reasoning_content: "Hm" } };
  const reply = { role: "assistant", content: "Reading", toolCalls: [call], providerData };
  await model.ask({ messages: [user("Hi"), reply, resultOf(call)] });
  assert.deepEqual(model.bodies().map(({ messages }) => messages[2].reasoning_content), ["Hm", undefined]);
});
