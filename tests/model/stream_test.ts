import assert from "node:assert/strict";
import * as fc from "fast-check";
import { messagesApi } from "../../src/model/apis/messages/api.ts";
import { chatApi } from "../../src/model/apis/chat.ts";
import { initialDialect } from "../../src/model/dialect.ts";
import { receiveReply } from "../../src/model/reply.ts";
import { responsesApi } from "../../src/model/apis/responses.ts";
import { callTool, eventStream, modelServer, say } from "../support/model_server.ts";
import { chunks, connected, delta, fragment, observedRequest, openStream, replyTo } from "./support.ts";

Deno.test("filter notes, comments, missing deltas and late usage are all part of a valid stream", async () => {
  const reply = await replyTo(
    new Response([
      '\uFEFFdata:{"choices":[],"prompt_filter_results":[]}\r\n\r\n',
      ": ping\n\n",
      'data: {"choices":[{"index":0}]}\n\n',
      `data: ${JSON.stringify(delta({ content: "Hello", tool_calls: null }, "stop"))}\n\n`,
      'data: {"choices":[],"usage":{"prompt_tokens":7,"completion_tokens":2,"prompt_cache_hit_tokens":3}}',
    ].join("")),
  );
  assert.deepEqual(reply, {
    message: { role: "assistant", content: "Hello", toolCalls: [] },
    finishReason: "stop",
    usage: { promptTokens: 7, completionTokens: 2, cachedTokens: 3 },
  });
});

Deno.test("a gateway may number the parts of one reply as choices, and end with the whole message", async () => {
  const second = { choices: [{ ...fragment({ id: "a" }, "read_file", "{}").choices[0], index: 1 }] };
  const { message } = await replyTo(
    chunks(delta({ content: "Hello" }), second, { choices: [{ message: { content: "Hello" } }] }),
  );
  assert.deepEqual([message.content, message.toolCalls.length], ["Hello", 1]);
});

Deno.test("a stream that is closed properly needs no finish reason", async () => {
  const reply = await replyTo(eventStream([delta({ content: "Hello" }), "[DONE]"]));
  assert.deepEqual(reply, { message: { role: "assistant", content: "Hello", toolCalls: [] } });
});

Deno.test("a server that keeps the stream open after its last event is not waited for", async () => {
  assert.equal((await replyTo(openStream(delta({ content: "Hello" }), "[DONE]"))).message.content, "Hello");
});

Deno.test("plain JSON is accepted in place of a stream, whatever its content type", async () => {
  const headers = { "content-type": "text/event-stream" };
  const called = { name: "read_file", arguments: "{}" };
  const bodies = {
    chat: {
      choices: [{ message: { content: "Hello", tool_calls: [{ id: "a", function: called }] }, finish_reason: "stop" }],
    },
    responses: {
      status: "completed",
      output: [
        { type: "message", content: [{ type: "output_text", text: "Hello" }] },
        { type: "function_call", call_id: "a", ...called },
      ],
    },
  };
  for (const [api, body] of Object.entries(bodies)) {
    await using model = connected([new Response(`\n${JSON.stringify(body, null, 2)}`, { headers })], { api });
    const { message } = await model.ask();
    assert.deepEqual(message, { role: "assistant", content: "Hello", toolCalls: [{ id: "a", ...called }] });
    assert.equal(model.seen.text, "Hello");
  }
});

Deno.test("a web page in place of a reply points at the base URL", async () => {
  await assert.rejects(replyTo(new Response("<!doctype html><h1>Sign in</h1>")), /web page.*OPENAI_BASE_URL/);
});

const partial = [delta({ content: "Half" }), fragment({ index: 0, id: "a" }, "read_file", "{}")];
const damaged = {
  "a passing error": () => eventStream([...partial, { error: { message: "Overloaded" } }, "[DONE]"]),
  "an error in a field of its own": () => new Response('error: {"code":500,"message":"slot lost"}\n\ndata: [DONE]\n\n'),
  "error as its finish reason": () => eventStream([...partial, delta({}, "error"), "[DONE]"]),
  "no end": () => eventStream(partial),
  "an event that is not JSON": () => chunks(...partial, '{"choices":['),
};
for (const [what, response] of Object.entries(damaged)) {
  Deno.test(`a stream with ${what} is discarded and asked for again`, async () => {
    await using model = connected([response(), say("Whole")]);
    assert.deepEqual((await model.ask()).message, { role: "assistant", content: "Whole", toolCalls: [] });
    assert.deepEqual([model.seen.text, model.seen.retries.length], ["Whole", 1]);
  });
}

Deno.test("a lasting error in the stream fails with the server's message", async () => {
  const error = { message: "Blocked by the content policy", code: "policy" };
  const streams = [
    ["chat", [...partial, { error }]],
    ["responses", [{ type: "error", ...error }]],
    ["responses", [{ type: "response.failed", response: { error } }]],
  ];
  for (const [api, events] of streams) {
    await using model = connected(() => eventStream(events), { api });
    await assert.rejects(model.ask(), { message: "The model server reported an error: Blocked by the content policy" });
    assert.equal(model.bodies().length, 1);
  }
});

Deno.test("a Responses stream without its closing event is not a reply", async () => {
  const response = eventStream([{ type: "response.output_text.delta", delta: "Half" }, "[DONE]"]);
  await assert.rejects(replyTo(response, { api: "responses", maxAttempts: 1 }), /ended before it was complete/);
});

Deno.test("a role-only chunk is not a first token, and the error names that limit", async () => {
  const settings = { firstTokenTimeoutMs: 150, idleTimeoutMs: 1, maxAttempts: 1 };
  await assert.rejects(replyTo(openStream(delta({ role: "assistant", content: "" })), settings), {
    message: "The model sent no token within 0.15 s; LLM_FIRST_TOKEN_TIMEOUT sets this limit",
  });
});

Deno.test("a stream that dies halfway is tried once more, and the error names the other limit", async () => {
  await using model = connected(() => openStream(delta({ content: "Half" })), { idleTimeoutMs: 20 });
  await assert.rejects(model.ask(), /fell silent for 0.02 s.*LLM_IDLE_TIMEOUT/);
  assert.equal(model.bodies().length, 2);
});

Deno.test("cancelling in the middle of a stream rejects with the signal's reason", async () => {
  await using model = connected([openStream(delta({ content: "Half" }))]);
  const controller = new AbortController();
  const reason = new Error("Stop");
  const observer = { text: () => controller.abort(reason) };
  await assert.rejects(model.ask({ signal: controller.signal, observer }), (error) => error === reason);
});

/** Reads a reply whose network reads are exactly these. */
async function receive(reads, api = chatApi) {
  const { seen, request } = observedRequest();
  const watchdog = { signal: request.signal, progressed() {}, shortenTo() {} };
  const reply = await receiveReply(new Response(ReadableStream.from(reads)), request, {
    api,
    dialect: initialDialect({ model: "main", baseUrl: "http://127.0.0.1/v1" }),
    watchdog,
    learned: {},
  });
  return { reply, text: seen.text, thought: seen.thought };
}

Deno.test("an endless line, document or stream is refused", async () => {
  function* endless(start, piece) {
    yield new TextEncoder().encode(start);
    for (const bytes = new TextEncoder().encode(piece);;) yield bytes;
  }
  const filler = "x".repeat(2 ** 20);
  await assert.rejects(receive(endless("data: ", filler)), /event of more than 16 MiB/);
  await assert.rejects(receive(endless('{"a":"', filler)), /reply of more than 16 MiB/);
  await assert.rejects(receive(endless("", `: ${filler}\n\n`)), /reply of more than 128 MiB/);
  await assert.rejects(receive(endless("", `data: ${JSON.stringify(delta({ content: filler }))}\n\n`)), /than 4 MiB/);
});

for (
  const [operation, api] of [["chat/completions", chatApi], ["responses", responsesApi], ["messages", messagesApi]]
) {
  Deno.test(`any split of a stream gives the same reply (${operation})`, async () => {
    const prose = fc.string({
      unit: fc.constantFrom("a", " ", "é", "語", "😀", "\n", '"', "\\", "<", "data:"),
      maxLength: 30,
    });
    const steps = fc.record({ text: prose, thought: prose, path: prose, tagged: fc.boolean() });
    let step;
    await using server = modelServer(() => step);
    const property = fc.asyncProperty(
      steps,
      fc.array(fc.integer({ min: 1, max: 60 }), { minLength: 1 }),
      fc.constantFrom("\n", "\r\n"),
      async ({ text, thought, path, tagged }, sizes, lineEnd) => {
        const words = tagged ? { text: `<think>${thought}</think>A${text}` } : { text: `A${text}`, reasoning: thought };
        step = { ...callTool("read_file", { path }), ...words };
        const response = await fetch(`${server.url}/${operation}`, { method: "POST", body: "{}" });
        const bytes = new TextEncoder().encode((await response.text()).replaceAll("\n", lineEnd));
        const reads = [];
        for (let at = 0; at < bytes.length;) reads.push(bytes.subarray(at, at += sizes[reads.length % sizes.length]));

        const split = await receive(reads, api);
        assert.deepEqual(split, await receive([bytes], api));
        assert.deepEqual([split.reply.message.content, split.text, split.thought], [`A${text}`, `A${text}`, thought]);
        assert.deepEqual(JSON.parse(split.reply.message.toolCalls[0].arguments), { path });
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });
}

Deno.test("think tags that arrive a character at a time stay out of what is shown", async () => {
  const events = [..."\n<think>a < b</think>\n\nYes"].map((content) => delta({ content }));
  const reads = [...events, delta({}, "stop")].map((event) =>
    new TextEncoder().encode(`data: ${JSON.stringify(event)}\n\n`)
  );
  const { reply, text, thought } = await receive(reads);
  assert.deepEqual([reply.message.content, reply.reasoning, text, thought], ["Yes", "a < b", "Yes", "a < b"]);
});
