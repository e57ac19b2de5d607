import assert from "node:assert/strict";
import { callTool, say } from "../support/model_server.ts";
import { project } from "../support/program.ts";

// At the table's prices, such a reply costs $0.035 from gpt-4o and $0.0021 from gpt-4o-mini.
const paid = (step) => ({ ...step, usage: { promptTokens: 10_000, completionTokens: 1000 } });
const helperWith = (model) => ({ ".agentao/agents/helper.md": `---\ndescription: Helps\nmodel: ${model}\n---\nHelp.` });
const delegate = paid(callTool("agent_helper", { task: "Look around" }));
const env = { OPENAI_MODEL: "gpt-4o" };

Deno.test("a budget in USD with a model or a fallback of unknown price is exit 2 before setup runs", async () => {
  const spec = { prompt: "Go", setup: ["touch made.txt"], sandbox: { required: false }, budget: { cost_usd: 1 } };
  const candidates = { candidates: { count: 2, models: ["gpt-4o", "my-model"] }, verify: { commands: ["false"] } };
  for (const unknown of [{ model: "my-model" }, { fallback_models: ["my-model"] }, candidates]) {
    await using task = await project({ replies: [say("Done")], env });
    const { code, result } = await task.run({ ...spec, ...unknown });
    assert.deepEqual([code, await task.work.contents(), task.server.requests], [2, {}, []]);
    assert.match(result.error.message, /needs pricing.*"my-model"/);
  }
});

Deno.test("a sub-agent's requests count at its own model's prices, in the run's cost and against its budget", async () => {
  const replies = [delegate, paid(say("Nothing there")), paid(say("Done"))];
  await using task = await project({ files: helperWith("gpt-4o-mini"), replies: [...replies, ...replies], env });
  const whole = await task.run({ prompt: "Go" });
  assert.deepEqual(task.server.requests.map(({ body }) => body.model), ["gpt-4o", "gpt-4o-mini", "gpt-4o"]);
  assert.equal(whole.result.usage.cost_usd, 0.0721);

  const { result } = await task.run({ prompt: "Go", budget: { cost_usd: 0.036 } });
  assert.deepEqual([result.error.reason, result.usage.cost_usd], ["cost_usd", 0.0371]);
});

Deno.test("under a budget in USD, a sub-agent's model of unknown price is never asked", async () => {
  await using task = await project({ files: helperWith("my-model"), replies: [delegate, paid(say("Done"))], env });
  await task.run({ prompt: "Go", budget: { cost_usd: 1 } });
  assert.deepEqual(task.server.requests.map(({ body }) => body.model), ["gpt-4o", "gpt-4o"]);
  assert.match(task.server.toolResults()[0], /the price of "my-model" is not known/);
});
