import assert from "node:assert/strict";
import { ContextOverflowError } from "../../src/core/ports/model.ts";
import { callTool, callTools, say } from "../../testing.ts";
import { pairingFaults, scriptedAgent, simpleTool } from "../support/agent.ts";

const TASK = "Count the sheep, all of them";
const extraTools = [simpleTool("look", ({ n, size }) => `sheep ${n} `.padEnd(size, "z"), { readOnly: true })];

/** A model that takes `steps` steps and, like a server, refuses what does not fit its window. */
function worker(
  { steps, size = 2000, windowTokens = Infinity, states = true, summary = "Sheep were counted.", first },
) {
  let step = 0;
  return ({ system, messages, tools, purpose }) => {
    const promptTokens = Math.ceil(JSON.stringify([system, messages, tools]).length / 3.5);
    if (promptTokens > windowTokens) throw new ContextOverflowError("Too long", states ? windowTokens : undefined);
    if (purpose === "summary") return { ...say(summary), usage: { promptTokens } };
    const reply = ++step > steps ? say("Done") : step === 1 && first ? first : callTool("look", { n: step, size });
    return { ...reply, usage: { promptTokens } };
  };
}

function assertSoundRequests({ model }) {
  for (const { messages } of model.requests) {
    assert.deepEqual(pairingFaults(messages), []);
    assert.ok(messages.some(({ content }) => content.includes(TASK)));
  }
}

const compactions = ({ events }) => events.filter(({ type }) => type === "context_compressed");

Deno.test("1,000 steps fit a 32k window, in few compactions that keep the task and the todo list", async () => {
  const first = callTool("todo_write", { todos: [{ content: "Find the black sheep", status: "pending" }] });
  await using t = scriptedAgent(worker({ steps: 1000, windowTokens: 32_768, first }), {
    extraTools,
    maxContextTokens: 32_768,
    maxIterations: 2000,
  });

  assert.equal(await t.agent.chat(TASK), "Done");

  assertSoundRequests(t);
  assert.deepEqual(t.events.filter(({ type }) => type === "llm_call_failed"), []);
  assert.ok(compactions(t).length < 60, `${compactions(t).length} compactions`);
  assert.match(JSON.stringify(t.model.requests.at(-1).messages), /Sheep were counted.*Find the black sheep/);
});

Deno.test("old results are trimmed without a summary while that frees enough", async () => {
  await using t = scriptedAgent(worker({ steps: 12, size: 8000 }), { extraTools, maxContextTokens: 32_768 });
  await t.agent.chat(TASK);
  assert.deepEqual(compactions(t).map(({ method }) => method), ["trim"]);
  assert.equal(t.results().at(-1).length, 8000);
});

for (const states of [true, false]) {
  Deno.test(`the window is learnt from an overflow that ${states ? "states" : "does not state"} it`, async () => {
    await using t = scriptedAgent(worker({ steps: 80, windowTokens: 8192, states }), { extraTools });

    assert.equal(await t.agent.chat(TASK), "Done");

    assertSoundRequests(t);
    assert.equal(t.events.filter(({ type }) => type === "llm_call_failed").length, 1);
    assert.ok(t.agent.context.maxTokens < 9000);
  });
}

Deno.test("one reply whose results alone overflow the window is cut to fit", async () => {
  const first = callTools(...Array.from({ length: 16 }, (_, n) => callTool("look", { n, size: 3000 })));
  await using t = scriptedAgent(worker({ steps: 1, windowTokens: 8192, first }), {
    extraTools,
    maxContextTokens: 8192,
  });
  assert.equal(await t.agent.chat(TASK), "Done");
  assertSoundRequests(t);
});

Deno.test("an empty summary never replaces history", async () => {
  await using t = scriptedAgent(worker({ steps: 60, summary: "" }), { extraTools, maxContextTokens: 8192 });

  await t.agent.chat(TASK);

  assert.equal(t.results().length, 60);
  assert.deepEqual(t.agent.warnings, [
    "The conversation could not be summarised, so it was only trimmed: the model's summary was empty",
  ]);
});

Deno.test("a task that can never fit fails with the server's message, after few tries", async () => {
  await using t = scriptedAgent(worker({ steps: 1, windowTokens: 100 }));
  const { error } = await t.agent.runTurn(TASK);
  assert.deepEqual([error, t.model.requests.length], [{
    type: "runtime_error",
    reason: "llm_error",
    message: "Too long",
  }, 1]);
});

Deno.test("compacting on request summarises earlier turns, unless an extension vetoes it", async () => {
  let allowed = false;
  await using t = scriptedAgent(worker({ steps: 10 }), {
    extraTools,
    extensions: [{ beforeCompaction: () => allowed }],
  });
  await t.agent.chat(TASK);

  assert.deepEqual([await t.agent.compact(), t.agent.history.length], [false, 22]);
  allowed = true;
  assert.equal(await t.agent.compact(), true);

  assert.match(t.agent.history[1].content, /Sheep were counted/);
  assert.deepEqual(pairingFaults(t.agent.history), []);
});

Deno.test("a first message that could never fit does not make every later turn fail", async () => {
  await using t = scriptedAgent(worker({ steps: 0, windowTokens: 8192 }));
  assert.equal((await t.agent.runTurn("log line ".repeat(10_000))).error.message, "Too long");
  assert.equal(await t.agent.chat(TASK), "Done");
});

Deno.test("wherever the cut falls among a reply's results, each stays with its call", async () => {
  const next = worker({ steps: 40, size: 1500 });
  const inThrees = (request) => {
    const reply = next(request);
    const [call] = reply.calls ?? [];
    return call ? { ...reply, calls: [0, 1, 2].map((part) => ({ ...call, args: { ...call.args, part } })) } : reply;
  };
  await using t = scriptedAgent(inThrees, { extraTools, maxContextTokens: 12_000 });
  await t.agent.chat(TASK);
  assert.ok(compactions(t).some(({ method }) => method === "summary"));
  assertSoundRequests(t);
});

Deno.test("a later turn keeps its own task through a summary", async () => {
  const working = worker({ steps: 80 });
  await using t = scriptedAgent((request) => t.model.requests.length === 1 ? say("Hello") : working(request), {
    extraTools,
    maxContextTokens: 12_000,
  });
  await t.agent.chat("Hello");
  await t.agent.chat(TASK);
  assert.ok(compactions(t).some(({ method }) => method === "summary"));
  assertSoundRequests({ model: { requests: t.model.requests.slice(1) } });
});

Deno.test("a tool's images reach the model, count towards the window, and are dropped from old results", async () => {
  const images = [{ data: "AAAA", mimeType: "image/png" }];
  await using t = scriptedAgent(worker({ steps: 40 }), {
    extraTools: [simpleTool("look", ({ n }) => ({ text: `sheep ${n}`, images }), { readOnly: true })],
    maxContextTokens: 32_768,
  });
  await t.agent.chat(TASK);

  const results = t.model.requests.at(-1).messages.filter(({ role }) => role === "tool");
  assert.deepEqual(results.at(-1).images, images);
  assert.equal(results[0].images, undefined);
  assert.equal(results[0].content, "sheep 1\n[The images of this result were removed to save room.]");
});
