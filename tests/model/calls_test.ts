import assert from "node:assert/strict";
import { callTool, eventStream, say } from "../support/model_server.ts";
import { chunks, connected, delta, fragment, replyTo, resultOf, user } from "./support.ts";

const A = '{"path":"a"}';
const B = '{"path":"b"}';
const call = (id, args, name = "read_file") => ({ id, name, arguments: args });
const callsOf = async (...fragments) => (await replyTo(chunks(...fragments))).message.toolCalls;

const twoCalls = {
  "share an index": [fragment({ index: 0, id: "a" }, "read_file", A), fragment({ index: 0, id: "b" }, "read_file", B)],
  "have no index": [
    fragment({ id: "a" }, "read_file", '{"path"'),
    fragment({}, undefined, ':"a"}'),
    fragment({ id: "b" }, "read_file", ""),
    fragment({}, undefined, B),
  ],
  "take turns by index": [
    fragment({ index: 0, id: "a" }, "read_file", ""),
    fragment({ index: 1, id: "b" }, "read_file", ""),
    fragment({ index: 0 }, undefined, A),
    fragment({ index: 1 }, undefined, B),
  ],
  "take turns by id under one index": [
    fragment({ index: 0, id: "a" }, "read_file", ""),
    fragment({ index: 0, id: "b" }, "read_file", ""),
    fragment({ index: 0, id: "a" }, undefined, A),
    fragment({ index: 0, id: "b" }, undefined, B),
  ],
};
for (const [how, fragments] of Object.entries(twoCalls)) {
  Deno.test(`two calls stay apart when they ${how}`, async () => {
    assert.deepEqual(await callsOf(...fragments), [call("a", A), call("b", B)]);
  });
}

const oneCall = {
  "have an empty id and name": [{ index: 0, id: "" }, ""],
  "repeat the id and the name": [{ index: 0, id: "a" }, "read_file"],
  "each have a fresh id": [{ index: 0, id: "fresh" }, undefined],
  "each have a fresh index": [{ index: 1 }, undefined],
};
for (const [how, [place, name]] of Object.entries(oneCall)) {
  Deno.test(`a call keeps its first id and name when later fragments ${how}`, async () => {
    const first = fragment({ index: 0, id: "a" }, "read_file", '{"path":');
    assert.deepEqual(await callsOf(first, fragment(place, name, '"a"}')), [call("a", A)]);
  });
}

Deno.test("a name in pieces is joined, and a placeholder for the arguments is replaced", async () => {
  const at = { index: 0, id: "a" };
  const calls = await callsOf(fragment(at, "read_", ""), fragment(at, "file", "{}"), fragment(at, undefined, A));
  assert.deepEqual(calls, [call("a", A)]);
});

Deno.test("a call that is sent again whole runs once", async () => {
  const whole = fragment({ index: 0, id: "a" }, "read_file", A);
  assert.deepEqual(await callsOf(whole, whole), [call("a", A)]);
});

Deno.test("calls with no id, or with the same one, all get ids of their own", async () => {
  for (
    const [first, second] of [[{}, {}], [{ index: 0, id: "x" }, { index: 1, id: "x" }], [{ id: "x" }, { id: "x" }]]
  ) {
    const calls = await callsOf(fragment(first, "read_file", A), fragment(second, "read_file", B));
    assert.deepEqual(calls.map((call) => call.arguments), [A, B]);
    assert.equal(new Set(calls.map(({ id }) => id).filter(Boolean)).size, 2);
  }
});

Deno.test("arguments that come as an object go back as text, with the call's unknown fields", async () => {
  const extra_content = { google: { thought_signature: "signed" } };
  await using model = connected([
    chunks(fragment({ id: "a", extra_content }, "read_file", { path: "a" })),
    say("Done"),
  ]);
  const { message } = await model.ask();
  await model.ask({ messages: [user("Hi"), message, resultOf(message.toolCalls[0])] });
  assert.deepEqual(model.bodies()[1].messages[2], {
    role: "assistant",
    content: "",
    tool_calls: [{ id: "a", type: "function", function: { name: "read_file", arguments: A }, extra_content }],
  });
});

for (const api of ["chat", "responses"]) {
  Deno.test(`arguments that were cut off are handed on as they came (${api})`, async () => {
    const reply = await replyTo({ ...callTool("read_file", '{"path":"a'), finishReason: "length" }, { api });
    assert.deepEqual([reply.message.toolCalls, reply.finishReason], [[call("call_1_0", '{"path":"a')], "length"]);
  });
}

Deno.test("every vendor's word for a reply that was cut off is length", async () => {
  for (const word of ["max_tokens", "MAX_TOKENS", "model_length"]) {
    assert.equal((await replyTo(eventStream([delta({ content: "Hal" }, word)]))).finishReason, "length");
  }
});

Deno.test("a Responses reply that used up the output limit was cut off, whatever its status", async () => {
  const reasonAt = async (maxTokens) => (await replyTo(say("Hal"), { api: "responses", maxTokens })).finishReason;
  assert.deepEqual([await reasonAt(10), await reasonAt(11)], ["length", "stop"]);
});

const JSON_MARKUP = `<tool_call>\n{"name": "read_file", "arguments": ${A}}\n</tool_call>`;
const XML_MARKUP = "<tool_call>\n<function=read_file>\n<parameter=path>\nb\n</parameter>\n</function>\n</tool_call>";

Deno.test("calls that the server left in the text are recovered", async () => {
  const cases = [
    [JSON_MARKUP, "", [A]],
    [XML_MARKUP, "", [B]],
    [`<function=read_file>${A}</function>`, "", [A]],
    [JSON_MARKUP.replace("</tool_call>", ""), "", [A]],
    [JSON_MARKUP.replaceAll("tool_call", "tools"), "", [A]],
    [JSON_MARKUP.replaceAll("tool_call", "function_call"), "", [A]],
    [`<think>Look first.</think>I will read both.\n\n${JSON_MARKUP}\n${XML_MARKUP}\n`, "I will read both.", [A, B]],
  ];
  for (const [text, content, args] of cases) {
    const { message } = await replyTo(say(text));
    assert.equal(message.content, content);
    assert.deepEqual(
      message.toolCalls.map((call) => [call.name, call.arguments]),
      args.map((one) => ["read_file", one]),
    );
  }
});

Deno.test("a call that is only quoted never runs", async () => {
  const inline = JSON_MARKUP.replaceAll("\n", "");
  for (
    const text of [
      `Here:\n\`\`\`xml\n${JSON_MARKUP}\n\`\`\``,
      `Here:\n~~~\n${JSON_MARKUP}`,
      `Write \`${inline}\``,
      `> ${inline}`,
      `Here:\n\n    ${inline}`,
      `The model writes ${inline} and the server parses it.`,
      `For example:\n${JSON_MARKUP}`,
      `A call looks like this:\n\n${XML_MARKUP}\n\nThat is all.`,
      JSON_MARKUP.replace("read_file", "get_weather"),
    ]
  ) {
    assert.deepEqual((await replyTo(say(text))).message, { role: "assistant", content: text, toolCalls: [] });
  }
});

Deno.test("call markup that cannot be run is asked for again, then fails and points at the tool parser", async () => {
  for (
    const text of [
      JSON_MARKUP.replace('"a"}}', '"a'),
      `${JSON_MARKUP}\nI have read it.`,
      XML_MARKUP.replace("</parameter>", ""),
    ]
  ) {
    await using model = connected(() => say(text));
    await assert.rejects(model.ask(), /tool parser.*--jinja/);
    assert.equal(model.bodies().length, 2);
  }
});
