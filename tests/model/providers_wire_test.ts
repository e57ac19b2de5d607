// What particular providers need on the wire, against scripted replies.
import assert from "node:assert/strict";
import { callTool, eventStream, messageEventsOf, namedEventStream, say } from "../support/model_server.ts";
import { chunks, connected, delta, fragment, READ_FILE, refusal, replyTo, resultOf, user } from "./support.ts";

const CALL = fragment({ index: 0, id: "a" }, "read_file", "{}");
const RESPONSES = { api: "responses" };
const PICTURE = { mimeType: "image/png", data: "AAAA", uri: "chart.png" };

/** Asks twice, and gives the first reply and the last request. */
async function twoSteps(replies, settings = {}) {
  await using model = connected([...replies, say("Done")], settings);
  const reply = await model.ask();
  const { message } = reply;
  const next = message.toolCalls.length > 0 ? message.toolCalls.map((call) => resultOf(call)) : [user("And?")];
  await model.ask({ messages: [user("Hi"), message, ...next] });
  return { reply, body: model.bodies().at(-1), seen: model.seen };
}

Deno.test("a server that wants reasoning on every assistant message gets it, on answers and fillers too", async () => {
  const complaint = "The `reasoning_content` in the thinking mode must be passed back to the API.";
  await using model = connected(({ messages }) =>
    messages.some((message) => message.role === "assistant" && !("reasoning_content" in message))
      ? refusal(400, complaint)
      : { text: "Done", reasoning: "Sure" }
  );
  const { message } = await model.ask();
  await model.ask({ messages: [user("Hi"), message, user("A summary"), user("The check failed")] });
  const replies = model.bodies().at(-1).messages.filter(({ role }) => role === "assistant");
  assert.deepEqual(replies.map(({ reasoning_content }) => reasoning_content), ["Sure", ""]);
});

Deno.test("a reply that broke off, or ended for an unknown reason, is never the answer", async () => {
  const ending = (reason) => eventStream([delta({ content: "I will now fix the" }), delta({}, reason)]);
  for (const reason of ["function_call_filter: MALFORMED_FUNCTION_CALL", "network_error", "OTHER", "brand_new"]) {
    await using model = connected([ending(reason), say("Whole")]);
    assert.deepEqual([(await model.ask()).message.content, model.seen.text], ["Whole", "Whole"]);
  }
  for (const reason of ["content_filter", "sensitive", "RECITATION", "brand_new"]) {
    await using model = connected(() => ending(reason));
    await assert.rejects(model.ask(), new RegExp(`finish reason "${reason}"`));
  }
  const output = [{ type: "message", content: [{ text: "Half" }] }];
  const incomplete = (reason) => ({ status: "incomplete", incomplete_details: { reason } });
  const endings = ["max_messages", "steered", "reasoning_deadline_exceeded"].map(incomplete);
  for (const ending of [...endings, { status: "in_progress" }]) {
    await using model = connected(() => Response.json({ output, ...ending }), RESPONSES);
    await assert.rejects(model.ask(), /finish reason/);
  }
});

Deno.test("usage counts reasoning, cache reads and writes and a reported cost wherever a server puts them", async () => {
  const base = { promptTokens: 100, completionTokens: 10, cachedTokens: 0 };
  const cases = [
    [{ total_tokens: 9110 }, { completionTokens: 9010 }],
    [{ total_tokens: 110, completion_tokens_details: { reasoning_tokens: 8 } }, {}],
    [{ cached_tokens: 80 }, { cachedTokens: 80 }],
    [{ prompt_tokens_details: { cache_write_tokens: 90 }, cost: 0.5 }, { cacheWriteTokens: 90, costUsd: 0.5 }],
    [{ cost: 0.5, is_byok: true, cost_details: { upstream_inference_cost: 2 } }, { costUsd: 2.5 }],
    [{ cost: 0, is_byok: true, cost_details: { upstream_inference_cost: null } }, {}],
  ];
  for (const [usage, expected] of cases) {
    const last = { model: "main-1", usage: { prompt_tokens: 100, completion_tokens: 10, ...usage } };
    const reply = await replyTo(chunks(delta({ content: "Hi" }), last));
    assert.deepEqual([reply.usage, reply.responseModel], [{ ...base, ...expected }, "main-1"]);
  }
});

Deno.test("commentary is not the answer, and every message goes back with its phase", async () => {
  const said = (phase, text) => ({ type: "message", id: phase, phase, content: [{ type: "output_text", text }] });
  const response = (...output) => Response.json({ status: "completed", output });
  const remark = said("commentary", "I have what I need.");
  const { reply, body } = await twoSteps([response(remark, said("final_answer", "The answer."))], RESPONSES);
  assert.equal(reply.message.content, "The answer.");
  assert.deepEqual(body.input.slice(2, 4).map(({ phase, content }) => [phase, content]), [
    ["commentary", "I have what I need."],
    ["final_answer", "The answer."],
  ]);
  assert.equal((await replyTo(response(remark), RESPONSES)).message.content, "");
  const call = { type: "function_call", call_id: "a", name: "read_file", arguments: "{}" };
  assert.equal((await replyTo(response(remark, call), RESPONSES)).message.content, "I have what I need.");
});

Deno.test("a conversation keeps one cache key, which another does not share and a server may refuse", async () => {
  for (const api of ["chat", "responses"]) {
    const replies = [say("A"), say("B"), say("C"), refusal(400, "Unknown parameter: 'prompt_cache_key'."), say("D")];
    await using model = connected(replies, { api, model: "gpt-5.6" });
    const { message } = await model.ask();
    await model.ask({ messages: [user("Hi"), message, user("And?")] });
    await model.ask({ messages: [user("Another task")] });
    await model.ask();
    const [first, second, other, , last] = model.bodies().map(({ prompt_cache_key }) => prompt_cache_key);
    assert.deepEqual([second, other === first, last], [first, false, undefined]);
  }
});

Deno.test("through LiteLLM, Claude gets its thinking back, no empty text, and markers even under an alias", async () => {
  const thinking = (fields) => delta({ thinking_blocks: [{ type: "thinking", index: 0, ...fields }] });
  const response = chunks(
    thinking({ thinking: "Look " }),
    thinking({ thinking: "first" }),
    thinking({ thinking: "", signature: "signed" }),
    CALL,
    { usage: { prompt_tokens: 9, cache_creation_input_tokens: 0 } },
  );
  response.headers.set("x-litellm-version", "1.0");
  const [, , assistant, result] = (await twoSteps([response])).body.messages;
  assert.deepEqual(assistant.thinking_blocks, [{ type: "thinking", thinking: "Look first", signature: "signed" }]);
  assert.deepEqual(["content" in assistant, result.cache_control], [false, { type: "ephemeral" }]);
});

Deno.test("a gateway that refuses cache markers gets plain text, with a warning", async () => {
  await using model = connected([refusal(400, "Extra inputs are not permitted: cache_control"), say("Hi")], {
    model: "claude-opus-5",
  });
  await model.ask();
  assert.deepEqual(model.bodies()[1].messages.map(({ content }) => content), ["Be brief.", "Hi"]);
  assert.match(model.seen.warnings.join(), /refused the request for prompt caching/);
});

Deno.test("reasoning that came within the content goes back there", async () => {
  const content = [{ type: "thinking", thinking: [{ type: "text", text: "Look first" }] }];
  assert.deepEqual((await twoSteps([chunks(delta({ content }), CALL)])).body.messages[2].content, content);
  const { body } = await twoSteps([chunks(delta({ content: "<think>Look first</think>Reading" }), CALL)]);
  assert.equal(body.messages[2].content, "<think>\nLook first\n</think>\n\nReading");
});

Deno.test("Bedrock's <reasoning> tags around gpt-oss's thoughts are taken out, and another model's stay", async () => {
  const pieces = ["<reasoning>Look</reasoning>", "<reasoning> first</reasoning>", "Yes"];
  const response = () => chunks(...pieces.map((content) => delta({ content })));
  await using model = connected(response, { model: "openai.gpt-oss-120b-1:0" });
  const { message, reasoning } = await model.ask();
  assert.deepEqual([message.content, model.seen.text, reasoning], ["Yes", "Yes", "Look first"]);
  assert.equal((await replyTo(response())).message.content, pieces.join(""));
});

Deno.test("a schema goes as one plain object, with items for every array", async () => {
  const [string, number] = [{ type: "string" }, { type: "number" }];
  const $defs = {
    ByName: { properties: { kind: number, name: string }, required: ["kind", "name"], $ref: "#/$defs/ByName" },
  };
  const schemas = [
    {
      $defs,
      oneOf: [{ properties: { kind: string, id: number }, required: ["kind", "id"] }, { $ref: "#/$defs/ByName" }],
    },
    { allOf: [{ properties: { a: string }, required: ["a"] }, { properties: { b: string }, required: ["b"] }] },
    { type: "object", properties: { items: { anyOf: [{ type: ["array", "null"] }] } }, additionalProperties: false },
    {},
  ];
  await using model = connected([say("Hi")]);
  await model.ask({ tools: schemas.map((parameters) => ({ ...READ_FILE, parameters })) });
  assert.deepEqual(model.bodies()[0].tools.map((tool) => tool.function.parameters), [
    {
      $defs,
      type: "object",
      description: "Give one of these sets of parameters: kind and id; kind and name.",
      properties: { kind: { anyOf: [string, number] }, id: number, name: string },
      required: ["kind"],
    },
    { type: "object", properties: { a: string, b: string }, required: ["a", "b"] },
    { ...schemas[2], properties: { items: { anyOf: [{ type: ["array", "null"], items: {} }] } } },
    { type: "object", properties: {} },
  ]);
});

Deno.test("past a server's limit on tools, those of MCP servers are left out and named", async () => {
  const tools = [...Array.from({ length: 129 }, (_, number) => ({ ...READ_FILE, name: `mcp_a_${number}` })), READ_FILE];
  const complaints = [
    "Invalid 'tools': array too long. Expected an array with maximum length 128, but got an array with length 130",
    "'tools' : maximum number of items is 128",
  ];
  for (const complaint of complaints) {
    await using model = connected([refusal(400, complaint), say("Hi")]);
    await model.ask({ tools });
    const sent = model.bodies()[1].tools;
    assert.deepEqual([sent.length, sent.at(-1).function.name], [128, "read_file"]);
    assert.match(model.seen.warnings.join(), /at most 128 tools, so 2 of 130 are not offered \(mcp_a_127, mcp_a_128\)/);
  }
});

Deno.test("a result goes without the tool's name to a gateway that refuses it", async () => {
  for (
    const complaint of ['messages[3]: "name" is not supported', "messages.3.tool.name: Extra inputs are not permitted"]
  ) {
    const { body } = await twoSteps([callTool("read_file"), refusal(400, complaint)]);
    assert.deepEqual(body.messages[3], { role: "tool", tool_call_id: "call_1_0", content: "done" });
  }
});

Deno.test("an organisation that may not have summaries of reasoning keeps the reasoning itself", async () => {
  const complaint = "Your organization must be verified to generate reasoning summaries.";
  await using model = connected([refusal(400, complaint), say("Hi")], { ...RESPONSES, model: "gpt-5.6" });
  await model.ask();
  assert.deepEqual(model.bodies().map(({ reasoning, include }) => [reasoning, include.length]), [
    [{ summary: "auto" }, 1],
    [undefined, 1],
  ]);
});

Deno.test("silence while the model thinks unseen falls under the limit for the first token", async () => {
  const starts = {
    responses: () => eventStream([{ type: "response.output_item.added", item: { type: "reasoning" } }]),
    messages: () => namedEventStream(messageEventsOf({ reasoning: "Hm" }).slice(0, 3)),
  };
  for (const [api, start] of Object.entries(starts)) {
    const silent = () => new Response(new ReadableStream({ start: async (out) => out.enqueue(await start().bytes()) }));
    await using model = connected(silent, { api, idleTimeoutMs: 1, firstTokenTimeoutMs: 200, maxAttempts: 1 });
    await assert.rejects(model.ask(), /LLM_FIRST_TOKEN_TIMEOUT/);
  }
});

/** A step with two calls, the first of which gives an image. */
function withImageResult() {
  const toolCalls = ["a", "b"].map((id) => ({ id, name: "read_file", arguments: "{}" }));
  const results = [{ ...resultOf(toolCalls[0]), images: [PICTURE] }, resultOf(toolCalls[1])];
  return { messages: [user("Hi"), { role: "assistant", content: "", toolCalls }, ...results] };
}

Deno.test("an image in a tool's result reaches the model over every API", async () => {
  await using model = connected(() => say("Hi"));
  for (const api of ["chat", "responses", "messages"]) await model.askWith({ api }, withImageResult());
  const [chat, responses, messages] = model.bodies();
  const url = "data:image/png;base64,AAAA";
  assert.deepEqual(chat.messages.slice(3).map(({ role }) => role), ["tool", "tool", "assistant", "user"]);
  assert.deepEqual(chat.messages.at(-1).content[1], { type: "image_url", image_url: { url } });
  assert.deepEqual(responses.input.at(-2).output[1], { type: "input_image", image_url: url, detail: "auto" });
  assert.deepEqual(messages.messages[2].content[0].content[1], {
    type: "image",
    source: { type: "base64", media_type: "image/png", data: "AAAA" },
  });
});

Deno.test("a model that takes no images is told that it has not seen a result's", async () => {
  for (const api of ["chat", "responses", "messages"]) {
    await using model = connected([refusal(400, "image input is not supported"), say("Hi")], { api });
    await model.ask(withImageResult());
    const sent = JSON.stringify(model.bodies()[1]);
    assert.match(sent, /chart\.png.*could not be shown to you/);
    assert.doesNotMatch(sent, /AAAA/);
    assert.deepEqual(model.seen.warnings, ["The model refused the images, so it is only told their names"]);
  }
});
