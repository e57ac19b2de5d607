import assert from "node:assert/strict";
import { createModelClient } from "../../src/model/client.ts";
import { eventStream, modelServer, say } from "../support/model_server.ts";
import { connected, observedRequest, refusal } from "./support.ts";

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

Deno.test("each server's words for a request that can never fit are an overflow, with the size", async () => {
  const cases = [
    [400, "Input length (40000 tokens) exceeds the maximum allowed length (32768 tokens).", 32_768],
    [400, "Input length 140000 exceeds the maximum allowed input length of 131,072 tokens.", 131_072],
    [400, "Range of input length should be [1, 30720]", 30_720],
    [400, "Prompt exceeds max length", undefined],
    [400, "prompt is too long: 213462 tokens > 200000 maximum", 200_000],
    [429, "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 31538.", 30_000],
    [413, "Request too large for model on tokens per minute (TPM): Limit 6000, Requested 9000", 6000],
  ];
  for (const [status, message, contextTokens] of cases) {
    await using model = connected([refusal(status, message), say("Too late")]);
    await assert.rejects(model.ask(), { contextTokens }, message);
  }
});

Deno.test("an error inside a stream is retried, unless it blames the request", async () => {
  const reported = (message) => eventStream([{ error: { message } }]);
  for (const message of ["The model is at capacity", "Rate increased too quickly", "Provider returned error", "Oops"]) {
    await using model = connected([reported(message), say("Hello")]);
    assert.equal((await model.ask()).message.content, "Hello", message);
  }
  await using model = connected([reported("Invalid value for n"), say("Too late")]);
  await assert.rejects(model.ask(), /Invalid value/);
});

Deno.test("a wrong key, model or API names the setting to change", async () => {
  const cases = [
    [400, "API key not valid. Please pass a valid API key.", /\(check ACME_API_KEY\)$/],
    [400, "Incorrect API key provided: sk***", /\(check ACME_API_KEY\)$/],
    [403, "The security token included in the request is expired", /\(check ACME_API_KEY\)$/],
    [400, "No connected db.", /\(check ACME_API_KEY\)$/],
    [400, "Model Not Exist", /"main", in ACME_MODEL/],
    [400, "main is not a valid model ID", /"main", in ACME_MODEL/],
    [400, "The provided model identifier is invalid.", /"main", in ACME_MODEL/],
    [
      404,
      "This model is only supported in v1/responses and not in v1/chat/completions.",
      /\(set ACME_API=responses\)$/,
    ],
    [400, "The supported API model names are one or two, but you passed main.", /"main", in ACME_MODEL/],
    [400, "Invocation of model ID main with on-demand throughput isn’t supported.", /"main", in ACME_MODEL/],
    [403, "You don't have access to the model", /behind ACME_API_KEY may use "main", or change ACME_MODEL\)$/],
    [404, "Not Found", /ACME_BASE_URL.*ACME_API\)$/],
    [501, "Not Implemented", /ACME_BASE_URL.*ACME_API\)$/],
  ];
  for (const [status, said, message] of cases) {
    await using model = connected([refusal(status, said), say("Too late")], { provider: "ACME", api: "chat" });
    await assert.rejects(model.ask(), { message }, said);
  }
});

Deno.test("a model that needs the Responses API gets it, and keeps it", async () => {
  const complaint = "Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions. " +
    "To use function tools, use /v1/responses or set reasoning_effort to 'none'.";
  await using model = connected((body) => body.messages ? refusal(400, complaint) : say("Hello"));
  assert.equal((await model.ask()).message.content, "Hello");
  await model.ask();
  assert.deepEqual(model.bodies().map((body) => "input" in body), [false, true, true]);
});

Deno.test("the waits for a rate limit outlast a minute, unless the attempts are set", async () => {
  for (const headers of [{}, { "retry-after": "1" }]) {
    await using model = connected(() => refusal(429, "Slow down", headers));
    await assert.rejects(model.ask(), /gave up after \d+ attempts/);
    assert.ok(sum(model.waits) > 60_000 && model.waits.length < 10, `${model.waits}`);
  }
  await using model = connected(() => refusal(429, "Slow down"), { maxAttempts: 3 });
  await assert.rejects(model.ask(), /gave up after 3 attempts/);
});

Deno.test("while one client waits for a rate limit, others of that model hold back, and other models go on", async () => {
  await using server = modelServer([refusal(429, "Slow down", { "retry-after": "30" }), say("a"), say("b"), say("c")]);
  const [waiting, over] = [Promise.withResolvers(), Promise.withResolvers()];
  const wait = (delayMs) => delayMs === 30_000 ? (waiting.resolve(), over.promise) : Promise.resolve();
  async function ask(model) {
    const client = createModelClient({ model, baseUrl: server.url }, {}, wait);
    await client.complete(observedRequest().request).finally(client.close);
  }
  const first = ask("main");
  await waiting.promise;
  const second = ask("main");
  await ask("other");
  over.resolve();
  await Promise.all([first, second]);
  assert.deepEqual(server.requests.map(({ body }) => body.model), ["main", "other", "main", "main"]);
});

Deno.test("a local server that is not on gets two attempts, and one that went away gets all", async () => {
  await using absent = connected([]);
  await absent.server[Symbol.asyncDispose]();
  await assert.rejects(absent.ask(), /start the server, or check OPENAI_BASE_URL.*after 2 attempts/);

  await using restarting = connected([say("Hello")]);
  await restarting.ask();
  await restarting.server[Symbol.asyncDispose]();
  await assert.rejects(restarting.ask(), /after 5 attempts/);
});
