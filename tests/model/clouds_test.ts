import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { createHash, createHmac } from "node:crypto";
import { crc32 } from "node:zlib";
import { callTool, messageEventsOf, say } from "../support/model_server.ts";
import { connected, KEY, refusal } from "./support.ts";

const BEDROCK = { provider: "BEDROCK", model: "eu.anthropic.claude-haiku-4-5-20251001-v1:0" };
const AWS = { accessKeyId: "TESTKEYID", secretAccessKey: "test/secret", sessionToken: "session", region: "eu-west-1" };

const uint = (value, size = 4) => Buffer.from(value.toString(16).padStart(size * 2, "0"), "hex");
const withChecksum = (...parts) => Buffer.concat([...parts, uint(crc32(Buffer.concat(parts)))]);

/** One frame of AWS's event stream. */
function frame(headers, payload) {
  const head = Buffer.concat(
    Object.entries(headers).flatMap((
      [name, value],
    ) => [uint(name.length, 1), Buffer.from(name), uint(7, 1), uint(value.length, 2), Buffer.from(value)]),
  );
  const body = Buffer.from(JSON.stringify(payload));
  return withChecksum(withChecksum(uint(16 + head.length + body.length), uint(head.length)), head, body);
}

const framesOf = (step) =>
  messageEventsOf(step).map((event) =>
    frame({ ":message-type": "event", ":event-type": "chunk" }, {
      bytes: Buffer.from(JSON.stringify(event)).toString("base64"),
    })
  );

/** Sends frames in pieces of seven bytes. */
function frameStream(frames) {
  const bytes = Buffer.concat(frames);
  const pieces = Array.from({ length: Math.ceil(bytes.length / 7) }, (_, at) => bytes.subarray(at * 7, at * 7 + 7));
  return new Response(ReadableStream.from(pieces), {
    headers: { "content-type": "application/vnd.amazon.eventstream" },
  });
}

/** The `Authorization` header that AWS's Signature Version 4 gives for a request that the server received. */
function expectedAuthorization({ url, headers, body }, signedNames) {
  const sha256 = (text) => createHash("sha256").update(text).digest("hex");
  const { host, pathname } = new URL(url);
  const path = pathname.split("/").map(encodeURIComponent).join("/");
  const lines = signedNames.map((name) => `${name}:${{ ...headers, host }[name]}\n`).join("");
  const canonical = ["POST", path, "", lines, signedNames.join(";"), sha256(JSON.stringify(body))].join("\n");
  const scope = [headers["x-amz-date"].slice(0, 8), AWS.region, "bedrock", "aws4_request"];
  const text = ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope.join("/"), sha256(canonical)].join("\n");
  const signature = [...scope, text]
    .reduce((key, part) => createHmac("sha256", key).update(part).digest(), `AWS4${AWS.secretAccessKey}`);
  return `AWS4-HMAC-SHA256 Credential=${AWS.accessKeyId}/${scope.join("/")}, ` +
    `SignedHeaders=${signedNames.join(";")}, Signature=${signature.toString("hex")}`;
}

Deno.test("Bedrock has the model in its URL, takes an API key, and streams in frames", async () => {
  const step = { ...callTool("read_file", { path: "語" }), text: "Reading 語", reasoning: "Look first" };
  await using model = connected([frameStream(framesOf(step))], { ...BEDROCK, aws: AWS });
  const { message, reasoning } = await model.ask();
  assert.deepEqual([message.content, message.toolCalls[0].arguments, reasoning], [
    step.text,
    '{"path":"語"}',
    "Look first",
  ]);
  const [{ url, headers, body }] = model.server.requests;
  assert.equal(url, `${model.server.url}/model/${BEDROCK.model}/invoke-with-response-stream`);
  assert.equal(headers.authorization, `Bearer ${KEY}`);
  assert.deepEqual([body.anthropic_version, body.model, body.stream], ["bedrock-2023-05-31", undefined, undefined]);
});

Deno.test("without a key, a request to Bedrock is signed, also for a profile's ARN", async () => {
  const arn = "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/abc";
  await using model = connected(() => frameStream(framesOf(say("Hi"))), { ...BEDROCK, apiKey: undefined, aws: AWS });
  await model.ask();
  await model.askWith({ model: arn });
  for (const request of model.server.requests) {
    const expected = expectedAuthorization(request, ["host", "x-amz-date", "x-amz-security-token"]);
    assert.equal(request.headers.authorization, expected);
  }
  assert.match(model.server.requests[1].url, /profile%2Fabc\/invoke/);
  await assert.rejects(model.askWith({ aws: { ...AWS, region: undefined } }), /Set AWS_REGION/);
});

Deno.test("credentials that Bedrock refuses are named by the variables that can hold them", async () => {
  await using model = connected(() => refusal(403, "Authentication failed"), BEDROCK);
  await assert.rejects(model.ask(), /check BEDROCK_API_KEY or AWS_BEARER_TOKEN_BEDROCK/);
  await assert.rejects(model.askWith({ apiKey: undefined, aws: AWS }), /check AWS_ACCESS_KEY_ID/);
});

Deno.test("an exception, a damaged frame and a cut in Bedrock's stream are retried, but not a refusal", async () => {
  const start = framesOf(say("Half of it")).slice(0, -2);
  const exception = (type) => frame({ ":message-type": "exception", ":exception-type": type }, { message: "No" });
  const damaged = Buffer.from(start.at(-1)).fill("x", 70, 71);
  await using model = connected([
    frameStream([...start, exception("throttlingException")]),
    frameStream([...start, damaged, ...framesOf(say("")).slice(-2)]),
    frameStream([...start, damaged.subarray(0, 20)]),
    frameStream(framesOf(say("Whole"))),
    frameStream([exception("validationException")]),
  ], BEDROCK);
  assert.equal((await model.ask()).message.content, "Whole");
  await assert.rejects(model.ask(), /reported an error: No$/);
});

Deno.test("a role that may not stream from Bedrock gets whole replies", async () => {
  const message = "User: ci is not authorized to perform: bedrock:InvokeModelWithResponseStream on resource: x";
  const whole = Response.json({ content: [{ type: "text", text: "Hi" }], stop_reason: "end_turn" });
  await using model = connected([refusal(403, message), whole], BEDROCK);
  assert.equal((await model.ask()).message.content, "Hi");
  assert.match(model.server.requests[1].url, /\/invoke$/);
});

Deno.test("Vertex has the model in its URL, and takes the key command's token", async () => {
  const settings = {
    provider: "VERTEX",
    model: "claude-haiku-4-5@20251001",
    apiKeySource: () => Promise.resolve("ya29.t"),
  };
  await using model = connected([say("Hi")], settings);
  await assert.rejects(model.ask(), /VERTEX_BASE_URL must name the project and the region/);
  const baseUrl = `${model.server.url}/projects/p/locations/global`;
  assert.equal((await model.askWith({ baseUrl })).message.content, "Hi");
  const [{ url, headers, body }] = model.server.requests;
  assert.equal(url, `${baseUrl}/publishers/anthropic/models/claude-haiku-4-5@20251001:streamRawPredict`);
  assert.deepEqual([headers.authorization, headers["x-api-key"]], ["Bearer ya29.t", undefined]);
  assert.deepEqual([body.anthropic_version, body.model, body.stream], ["vertex-2023-10-16", undefined, true]);
});
