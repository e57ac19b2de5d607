import assert from "node:assert/strict";
import { ContextOverflowError } from "../../src/core/ports/model.ts";
import { eventStream, say } from "../support/model_server.ts";
import { connected, delta, KEY, READ_FILE, refusal, resultOf, user } from "./support.ts";

const CALL = { id: "a", name: "read_file", arguments: "{}" };
const assistant = (content, toolCalls = []) => ({ role: "assistant", content, toolCalls });

Deno.test("a request holds nothing that is empty or unset", async () => {
  await using model = connected([say("Hello")]);
  await model.ask({ tools: [], system: "", messages: [user("Hi"), assistant(""), user("Well?", [])] });
  assert.deepEqual(model.bodies(), [{
    model: "main",
    stream: true,
    stream_options: { include_usage: true },
    messages: [{ role: "user", content: "Hi" }, { role: "assistant", content: "Noted." }, {
      role: "user",
      content: "Well?",
    }],
  }]);
});

Deno.test("settings and extra headers, query and body fields reach the server", async () => {
  await using model = connected([say("Hello")], {
    temperature: 0,
    maxTokens: 900,
    reasoningEffort: "low",
    extraHeaders: { "X-Team": "ci" },
    extraQuery: { tenant: "a b" },
    extraBody: { top_k: 5, stream_options: null },
  });
  await model.ask();
  const [{ url, headers, body: { messages: _, ...fields } }] = model.server.requests;
  assert.equal(url, `${model.server.url}/chat/completions?tenant=a+b`);
  assert.deepEqual([headers.authorization, headers["x-team"]], [`Bearer ${KEY}`, "ci"]);
  assert.deepEqual(fields, {
    model: "main",
    stream: true,
    temperature: 0,
    max_tokens: 900,
    reasoning_effort: "low",
    tools: [{ type: "function", function: READ_FILE }],
    tool_choice: "auto",
    top_k: 5,
  });
});

Deno.test("roles alternate, and each request only appends to the one before", async () => {
  const history = [assistant("Hello"), user("a"), user("b"), assistant("", [CALL]), resultOf(CALL), user("c")];
  await using model = connected(() => say("Hello"));
  for (const length of [2, 3, 5, 6]) await model.ask({ messages: history.slice(0, length) });
  const { messages } = model.bodies().at(-1);
  assert.equal(
    messages.map(({ role }) => role).join(" "),
    "system user assistant user assistant user assistant tool assistant user",
  );
  for (const earlier of model.bodies()) assert.deepEqual(earlier.messages, messages.slice(0, earlier.messages.length));
});

Deno.test("a message is serialised once, however many requests carry it", async () => {
  let reads = 0;
  const message = {
    role: "user",
    get content() {
      return `${++reads}`;
    },
  };
  await using model = connected(() => say("Hello"));
  await model.ask({ messages: [message] });
  const readsForOne = reads;
  await model.ask({ messages: [message] });
  assert.equal(reads, readsForOne);
});

Deno.test("half a character is neither sent nor returned, and one split over two chunks is mended", async () => {
  await using model = connected([
    eventStream([delta({ content: "\ud83d" }), delta({ content: "\ude00 \ud83d" }, "stop")]),
  ]);
  const call = { ...CALL, arguments: '{"path":"\\ud83d"}' };
  const reply = await model.ask({ messages: [user("a\ud83d"), assistant("", [call]), resultOf(call, "\ude00😀")] });
  const [, asked, called, result] = model.bodies()[0].messages;
  assert.deepEqual([asked.content, called.tool_calls[0].function.arguments, result.content], [
    "a�",
    '{"path":"�"}',
    "�😀",
  ]);
  assert.equal(reply.message.content, "😀 �");
});

const rewordings = {
  "the other name for the output limit": [
    "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
    (body) => body.max_completion_tokens === 65536 && !("max_tokens" in body),
  ],
  "no temperature": ["`temperature` is deprecated for this model.", (body) => !("temperature" in body)],
  "no stream options": ["Unknown parameter: 'stream_options'.", (body) => body.stream && !body.stream_options],
  "no stream": ["Streaming is not supported for this model", (body) => !body.stream && !body.stream_options],
  "no system message": [
    "System role not supported",
    ({ messages }) => messages[0].role === "user" && messages[0].content === "Be brief.",
  ],
  "the output limit that it states": [
    "max_tokens is too large: 65536. This model supports at most 16384 completion tokens",
    (body) => body.max_tokens === 16384,
  ],
  "an output limit that fits its window": [
    "'max_tokens' or 'max_completion_tokens' is too large: 65536. This model's maximum context length is 32768 tokens and your request has 464 input tokens (65536 > 32768 - 464).",
    (body) => body.max_tokens === 8192,
  ],
};
for (const [wanted, [complaint, accepts]] of Object.entries(rewordings)) {
  Deno.test(`a server that wants ${wanted} gets that at once, and from then on`, async () => {
    const settings = { maxTokens: 65536, temperature: 0.2, maxAttempts: 1 };
    await using model = connected((body) => accepts(body) ? say("Hello") : refusal(400, complaint), settings);
    await model.ask();
    await model.ask();
    assert.deepEqual(model.bodies().map(accepts), [false, true, true]);
  });
}

Deno.test("a rewording that did not help is forgotten", async () => {
  const refused = () => refusal(400, "Unsupported temperature");
  await using model = connected([refused, refused, say("Hello")], { temperature: 0.2 });
  await assert.rejects(model.ask(), /400: Unsupported temperature/);
  await model.ask();
  assert.deepEqual(model.bodies().map(({ temperature }) => temperature), [0.2, undefined, 0.2]);
});

Deno.test("an outage that mentions images does not cost the images", async () => {
  await using model = connected([refusal(500, "The image model is overloaded"), say("Hello")]);
  await model.ask({ messages: [user("Look", [{ data: "AAAA", mimeType: "image/png" }])] });
  assert.deepEqual(model.bodies()[1], model.bodies()[0]);
});

Deno.test("schemas are simplified, with a warning, for a server that cannot build its grammar", async () => {
  const schemaWith = (bounds) => ({
    type: "object",
    properties: {
      pattern: { type: "string", ...bounds },
      list: { type: "array", items: { anyOf: [{ type: "string", ...bounds }] } },
    },
    required: ["pattern"],
  });
  await using model = connected([refusal(500, "Failed to parse grammar"), say("Hello")]);
  await model.ask({ tools: [{ ...READ_FILE, parameters: schemaWith({ pattern: "a+", maxLength: 65536 }) }] });
  assert.deepEqual(model.bodies()[1].tools[0].function.parameters, schemaWith({}));
  assert.match(model.seen.warnings.join(), /schemas are sent without patterns/);
});

Deno.test("images that the model refuses are replaced by tags", async () => {
  const messages = [user("Look", [{ data: "AAAA", mimeType: "image/png", uri: 'file:///a"b.png' }])];
  for (const api of ["chat", "responses"]) {
    await using model = connected([refusal(500, "image input is not supported"), say("Hello")], { api });
    await model.ask({ messages });
    const [first, second] = model.bodies().map((body) => (body.messages ?? body.input)[1].content);
    assert.match(JSON.stringify(first), /"data:image\/png;base64,AAAA"/);
    assert.equal(second, 'Look\n<attachment uri="file:///a&#34;b.png" mimetype="image/png"/>');
  }
});

const overflows = [
  [{
    message:
      "This model's maximum context length is 32768 tokens. However, you requested 41000 tokens (40000 in the messages, 1000 in the completion).",
  }, 32768],
  [{ message: "the request exceeds the available context size, try increasing it", n_ctx: 4096 }, 4096],
  [{ message: "request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it" }, 8192],
  [{ message: "prompt too long; exceeded max context length by 310 tokens" }, undefined],
  [{ message: "prompt is too long: 210000 tokens > 200000 maximum" }, 200000],
  [
    "Trying to keep the first 6000 tokens when context the overflows. However, the model is loaded with context length of only 4096 tokens",
    4096,
  ],
  ["The number of tokens to keep from the initial prompt is greater than the context length", undefined],
  [{ message: "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)." }, 1048576],
  [{ message: "Input prompt (35247 tokens) is too long and exceeds limit of 8192" }, 8192],
  [{ message: "max_tokens must be at least 1, got -186." }, undefined],
  [{ message: "Too big", code: "context_length_exceeded" }, undefined],
];

Deno.test("each server's wording of an overflow is recognised, with its limit, also inside a stream", async () => {
  for (const [error, contextTokens] of overflows) {
    await using model = connected([Response.json({ error }, { status: 400 }), eventStream([{ error }])], {
      maxTokens: 1000,
    });
    for (const _ of ["status", "stream"]) {
      const thrown = await model.ask().catch((error) => error);
      assert.ok(thrown instanceof ContextOverflowError, thrown.message);
      assert.equal(thrown.contextTokens, contextTokens, thrown.message);
    }
    assert.equal(model.bodies().length, 2);
  }
});

Deno.test("a rate limit that mentions tokens is not an overflow", async () => {
  const limited = "Rate limit reached on tokens per minute (TPM): Limit 6000, Used 5000, Requested 2000";
  await using model = connected([refusal(413, limited), refusal(429, "Too many tokens, please wait"), say("Hello")]);
  assert.equal((await model.ask()).message.content, "Hello");
});
