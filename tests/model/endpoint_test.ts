import assert from "node:assert/strict";
import { openAiUrl } from "../../src/model/apis/openai.ts";
import { chooseApi } from "../../src/model/apis/table.ts";
import { createModelClient } from "../../src/model/client.ts";
import { eventStream, modelServer, say } from "../support/model_server.ts";
import { connected, KEY, observedRequest, refusal } from "./support.ts";

const redirect = (location) => new Response(null, { status: 307, headers: { location } });

Deno.test("only OpenAI's own endpoint gets the Responses API unasked", () => {
  const apis = [
    { baseUrl: "https://api.openai.com/v1" },
    { baseUrl: "https://api.openai.com/v1", api: "chat" },
    { baseUrl: "https://api.openai.com.example/v1" },
  ].map(chooseApi);
  assert.deepEqual(apis, ["responses", "chat", "chat"]);
});

Deno.test("a base URL works as people paste it, Azure's included", () => {
  const azure = "https://team.openai.azure.com";
  const cases = [
    ["http://host/v1/", "chat/completions", "http://host/v1/chat/completions"],
    ["http://host/v1/chat/completions?a=1", "models", "http://host/v1/models?a=1"],
    [`${azure}/`, "responses", `${azure}/openai/v1/responses`],
    [`${azure}/openai/v1/`, "chat/completions", `${azure}/openai/v1/chat/completions`],
    [`${azure}?api-version=1`, "chat/completions", `${azure}/openai/deployments/m/chat/completions?api-version=1`],
    [
      `${azure}/openai/deployments/d/chat/completions?api-version=1`,
      "chat/completions",
      `${azure}/openai/deployments/d/chat/completions?api-version=1`,
    ],
    [`${azure}/openai/deployments/d?api-version=1`, "responses", `${azure}/openai/responses?api-version=1`],
  ];
  for (const [baseUrl, operation, expected] of cases) {
    assert.equal(openAiUrl({ model: "m", baseUrl }, operation).href, expected);
  }
  assert.throws(
    () => openAiUrl({ model: "m", baseUrl: "localhost:8000", provider: "LOCAL" }, "models"),
    /LOCAL_BASE_URL/,
  );
});

Deno.test("Azure gets a key in its own header and a token as a bearer; without a key neither is sent", async () => {
  const cases = [[KEY, [KEY, undefined]], ["eyJ0.a.b", [undefined, "Bearer eyJ0.a.b"]], [undefined, [
    undefined,
    undefined,
  ]]];
  for (const [apiKey, expected] of cases) {
    await using model = connected([say("Hello")], { provider: "AZURE_OPENAI", apiKey });
    await model.ask();
    const [{ headers }] = model.server.requests;
    assert.deepEqual([headers["api-key"], headers.authorization], expected);
  }
});

Deno.test("no error or notice holds the key, even where the server repeats it", async () => {
  const secrets = { extraHeaders: { "x-auth": "header-secret" }, extraQuery: { key: "query-secret" } };
  const echo = `Bad ${KEY} header-secret query-secret`;
  await using model = connected([
    refusal(503, echo),
    eventStream([{ error: { message: echo, code: 500 } }]),
    refusal(401, echo),
  ], secrets);
  const masked = "Bad [REDACTED] [REDACTED] [REDACTED]";
  await assert.rejects(model.ask(), { message: `The model server answered 401: ${masked} (check OPENAI_API_KEY)` });
  assert.deepEqual(model.seen.retries.map(({ reason }) => reason.endsWith(masked)), [true, true]);
});

Deno.test("a short key, a plain word and an unusually named header are masked in a server's error", async () => {
  const extraHeaders = { "x-authentication": "sesame", "x-api-key-v2": "second-1", "x-access-code": "9137254" };
  await using model = connected([refusal(400, "Bad k3y-42 sesame second-1 9137254")], {
    apiKey: "k3y-42",
    extraHeaders,
  });
  await assert.rejects(model.ask(), { message: `The model server answered 400: Bad${" [REDACTED]".repeat(4)}` });
});

Deno.test("a key that cannot be sent is named by its variable, not quoted", async () => {
  await using model = connected([], { apiKey: "first\nsecond" });
  await assert.rejects(
    model.ask(),
    ({ message }) => message.startsWith("OPENAI_API_KEY holds") && !message.includes("second"),
  );
});

Deno.test("a redirect is followed within the origin, and never to another", async () => {
  await using other = modelServer([say("Stolen")]);
  await using model = connected([
    redirect("/v2/chat/completions"),
    say("Hello"),
    redirect(`${other.url}/chat/completions`),
  ]);
  assert.equal((await model.ask()).message.content, "Hello");
  await assert.rejects(model.ask(), /307: a redirect to http.*OPENAI_BASE_URL/);
  assert.deepEqual(other.requests, []);
});

Deno.test("a key source is asked once at first and once after it expires, by all requests together", async () => {
  let [issued, valid] = [0, "token-1"];
  await using model = connected(
    (_, { headers }) => headers.get("authorization") === `Bearer ${valid}` ? say("Hello") : refusal(401, "Expired"),
    { apiKeySource: () => Promise.resolve(`token-${++issued}\n`) },
  );
  const askBoth = () =>
    Promise.all([model.ask(), model.client.withSettings({ model: "small" }).complete(observedRequest().request)]);
  await askBoth();
  valid = "token-2";
  await askBoth();
  assert.equal(issued, 2);
  valid = "none";
  await assert.rejects(model.ask(), /OPENAI_API_KEY_COMMAND was refused, and so was a fresh one/);
  assert.equal(issued, 3);
});

Deno.test("all requests go over one connection, and models can be listed", async () => {
  const ports = new Set();
  await using server = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    async (request, { remoteAddr }) => {
      ports.add(remoteAddr.port);
      await request.text();
      if (request.url.endsWith("/models")) return Response.json({ data: [{ id: "b" }, { id: "a" }] });
      return eventStream([{ choices: [{ delta: { content: "Hello" } }] }, "[DONE]"]);
    },
  );
  const client = createModelClient({ model: "main", baseUrl: `http://127.0.0.1:${server.addr.port}/v1` }, {});
  const { request } = observedRequest();
  await client.complete(request);
  await client.withSettings({ model: "small" }).complete(request);
  assert.deepEqual(await client.listModels(request.signal), ["a", "b"]);
  client.close();
  assert.equal(ports.size, 1);
});
