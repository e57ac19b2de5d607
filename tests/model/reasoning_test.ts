import assert from "node:assert/strict";
import { callTool, say } from "../support/model_server.ts";
import { chunks, connected, delta, fragment, refusal, replyTo, resultOf, user } from "./support.ts";

const CALL = fragment({ index: 0, id: "a" }, "read_file", "{}");

/** Asks, then asks again with the reply and its result. Gives the last request's body. */
async function secondRequest(replies, settings = {}) {
  await using model = connected([...replies, say("Done")], settings);
  const { message } = await model.ask();
  await model.ask({ messages: [user("Hi"), message, ...message.toolCalls.map((call) => resultOf(call))] });
  return model.bodies().at(-1);
}

for (const field of ["reasoning", "reasoning_content"]) {
  Deno.test(`${field} stays out of the answer, and goes back under that name in a tool loop`, async () => {
    const reply = () => chunks(delta({ [field]: "Look " }), delta({ [field]: "first" }), CALL);
    const { message, reasoning } = await replyTo(reply());
    assert.deepEqual([message.content, reasoning], ["", "Look first"]);
    const { tool_calls: _, ...sent } = (await secondRequest([reply()])).messages[2];
    assert.deepEqual(sent, { role: "assistant", content: "", [field]: "Look first" });
    assert.ok(!(field in (await secondRequest([reply()], { sendReasoning: false })).messages[2]));
  });
}

Deno.test("reasoning is left out once the server refuses it", async () => {
  const refused = refusal(400, "property 'reasoning_content' is unsupported");
  const body = await secondRequest([{ ...callTool("read_file"), reasoning: "Hm" }, refused]);
  assert.deepEqual(Object.keys(body.messages[2]), ["role", "content", "tool_calls"]);
});

Deno.test("a gateway's signed reasoning goes back in whole blocks", async () => {
  const piece = (fields) => delta({ reasoning_details: [{ type: "reasoning.text", index: 0, ...fields }] });
  const body = await secondRequest([
    chunks(piece({ text: "Look " }), piece({ text: "first" }), piece({ signature: "s" }), CALL),
  ]);
  assert.deepEqual(body.messages[2].reasoning_details, [{
    type: "reasoning.text",
    index: 0,
    text: "Look first",
    signature: "s",
  }]);
});

Deno.test("reasoning in tags is parted from the answer, also when one tag is missing", async () => {
  const cases = [
    ["<think>\nHm\n</think>\n\nYes", "Yes"],
    ["Hm\n</think>\n\nYes", "Yes"],
    ["Hm</think>Yes", "Yes"],
    ["<think>Hm", ""],
  ];
  for (const [text, answer] of cases) {
    const { message, reasoning } = await replyTo(say(text));
    assert.deepEqual([message.content, reasoning], [answer, "Hm"]);
  }
});

Deno.test("where the server has separated the reasoning, only tags at the very start are left over from it", async () => {
  const cases = [["<think>Hm</think>Yes", "Yes"], ["</think>Yes", "Yes"], ["Tags:\n</think>", "Tags:\n</think>"]];
  for (const [text, answer] of cases) assert.equal((await replyTo({ text, reasoning: "Hm" })).message.content, answer);
});

Deno.test("an answer that talks about think tags keeps them", async () => {
  for (
    const text of [
      "Strip `</think>` first",
      "Remove the stray </think> tag",
      "Use <think>x</think>",
      "```\n</think>\n```",
      "<thin",
    ]
  ) {
    await using model = connected([say(text)]);
    assert.deepEqual([(await model.ask()).message.content, model.seen.text], [text, text]);
  }
});

Deno.test("once a model has left out the opening tag, its reasoning is no longer shown as its answer", async () => {
  await using model = connected([say("Hm</think>One"), say("Let me see </think>Two"), say("Three")]);
  await model.ask();
  for (const answer of ["Two", "Three"]) {
    model.seen.text = "";
    await model.ask();
    assert.equal(model.seen.text, answer);
  }
});

Deno.test("the Responses API is used without state, and reasoning items travel through the tool loop", async () => {
  const step = { ...callTool("read_file"), text: "Reading", reasoning: "Look first" };
  const { tools, prompt_cache_key: _key, ...body } = await secondRequest([step], {
    api: "responses",
    reasoningEffort: "low",
    maxTokens: 900,
  });
  assert.deepEqual(tools.map(({ type, name, strict }) => [type, name, strict]), [["function", "read_file", false]]);
  assert.deepEqual(body, {
    model: "main",
    stream: true,
    store: false,
    include: ["reasoning.encrypted_content"],
    max_output_tokens: 900,
    reasoning: { effort: "low", summary: "auto" },
    tool_choice: "auto",
    input: [
      { role: "system", content: "Be brief." },
      { role: "user", content: "Hi" },
      {
        type: "reasoning",
        id: "rs_1",
        summary: [{ type: "summary_text", text: "Look first" }],
        encrypted_content: "sealed_1",
      },
      {
        type: "message",
        role: "assistant",
        id: "msg_1",
        status: "completed",
        content: [{ type: "output_text", text: "Reading", annotations: [] }],
      },
      { type: "function_call", id: "fc_1_0", call_id: "call_1_0", name: "read_file", arguments: "{}" },
      { type: "function_call_output", call_id: "call_1_0", output: "done" },
    ],
  });
});

Deno.test("without its reasoning item a call goes back without its item id", async () => {
  const body = await secondRequest([{ ...callTool("read_file"), reasoning: "Hm" }], {
    api: "responses",
    sendReasoning: false,
  });
  assert.deepEqual(body.input[2], { type: "function_call", call_id: "call_1_0", name: "read_file", arguments: "{}" });
});
