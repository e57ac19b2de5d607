import assert from "node:assert/strict";
import { Agentao } from "../../mod.ts";
import { eventStream, modelServer, say } from "../support/model_server.ts";
import { tempWorkspace } from "../support/workspace.ts";

// gpt-4o costs $2.50 and $10 for a million tokens, and gpt-4o-mini $0.15 and $0.60.
const reply = { ...say("Done"), usage: { promptTokens: 10_000, completionTokens: 1000 } };

async function withAgent(replies, options, use) {
  await using server = modelServer(replies);
  await using work = await tempWorkspace({});
  await using agent = new Agentao({ workingDirectory: work.path, baseUrl: server.url, model: "gpt-4o", ...options });
  return await use(agent, server);
}

const costOf = (replies, options = {}) =>
  withAgent(replies, options, async (agent) => (await agent.runTurn("Go")).usage.costUsd);

Deno.test("the cost is the server's, else by pricing, else by the table for the model that answered", async () => {
  const pricing = { input: 1, output: 1 };
  const reporting = (fields, cost = undefined) =>
    eventStream([{
      ...fields,
      choices: [{ delta: { content: "Done" }, finish_reason: "stop" }],
      usage: { prompt_tokens: 10_000, completion_tokens: 1000, cost },
    }, "[DONE]"]);
  const gone = Response.json({ error: { message: "No such model" } }, { status: 404 });

  assert.equal(await costOf([reply]), 0.035);
  assert.equal(await costOf([reply], { pricing }), 0.011);
  assert.equal(await costOf([reporting({}, 0.5)], { pricing }), 0.5);
  assert.equal(await costOf([gone, reply], { fallbackModels: ["gpt-4o-mini"] }), 0.0021);
  assert.equal(await costOf([reporting({ model: "gpt-4o-mini-2024-07-18" })], { model: "my-deployment" }), 0.0021);
  assert.equal(await costOf([reply], { model: "my-model" }), undefined);
});

Deno.test("a budget in USD refuses a model or a fallback of unknown price, before any request", async () => {
  for (const options of [{ model: "my-model" }, { fallbackModels: ["my-model"] }]) {
    await withAgent([reply], { ...options, budget: { costUsd: 1 } }, async (agent, server) => {
      const { error } = await agent.runTurn("Go");
      assert.deepEqual([error.type, server.requests.length], ["invalid_spec", 0]);
      assert.match(error.message, /needs pricing.*"my-model"/);
    });
  }
});

Deno.test("the table's prices enforce a budget", async () => {
  const { error } = await withAgent(
    [{ ...reply, text: "" }],
    { budget: { costUsd: 0.03 } },
    (agent) => agent.runTurn("Go"),
  );
  assert.equal(error.reason, "cost_usd");
});

Deno.test("the window is the table's, unless one is set", async () => {
  for (const [maxContextTokens, expected] of [[undefined, 128_000], [50_000, 50_000], [300_000, 300_000]]) {
    await withAgent([reply], { maxContextTokens }, async (agent) => {
      await agent.chat("Go");
      assert.equal(agent.context.maxTokens, expected);
    });
  }
});
