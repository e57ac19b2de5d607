import assert from "node:assert/strict";
import { claudeRules } from "../support/claude_rules.ts";
import { callTool, callTools, say } from "../support/model_server.ts";
import { project } from "../support/program.ts";

const source = (number) => Array.from({ length: 40 }, (_, line) => `export const value${line} = ${number};\n`).join("");
const FILES = {
  ...Object.fromEntries(Array.from({ length: 60 }, (_, number) => [`src/${number}.js`, source(number)])),
  ".agentao/agents/helper.md": "---\ndescription: Helps\n---\nHelp.",
};
const read = (number) => callTool("read_file", { file_path: `src/${number}.js` });
const reads = (from, count) => Array.from({ length: count }, (_, offset) => read(from + offset));

/** A task of 30 steps, with a sub-agent, a step of twelve calls and a failed check, and then a resume of five. */
async function longTask(env, { thinks }) {
  const steps = [
    ...reads(0, 10),
    callTool("agent_helper", { task: "Look around" }),
    ...reads(10, 4),
    say("Nothing there"),
    callTools(...reads(14, 12)),
    ...reads(26, 6),
    callTool("write_file", { file_path: "first.txt", content: "x" }),
    say("Done"),
    ...reads(32, 3),
    callTool("write_file", { file_path: "second.txt", content: "x" }),
    say("Done now"),
    ...reads(35, 4),
    say("Still here"),
  ].values();
  const { replies, refusals } = claudeRules(() => ({ ...steps.next().value, reasoning: thinks ? "Let me see" : "" }));
  await using site = await project({ files: FILES, replies, env });
  const spec = {
    prompt: "Go",
    permission_mode: "workspace-write",
    sandbox: { required: false },
    verify: { commands: ["test -f second.txt"] },
  };
  const first = await site.run(spec);
  const second = await site.run({ ...spec, prompt: "Go on" }, { args: ["--resume", "latest"] });
  assert.deepEqual([first.result.final_text, second.result.final_text, refusals], ["Done now", "Still here", []]);
  assert.equal(site.server.requests.length, 35);
  return [first.result, second.result];
}

const ROUTES = {
  "the Messages API": [{ OPENAI_API: "messages", OPENAI_MODEL: "claude-sonnet-5" }, { thinks: true }],
  "a gateway's Chat Completions": [{ OPENAI_MODEL: "anthropic/claude-sonnet-5" }, { thinks: false }],
};

for (const [route, scene] of Object.entries(ROUTES)) {
  Deno.test(`over ${route}, 90% of a long task's input is read from Claude's cache, after a resume too`, async () => {
    for (const { usage } of await longTask(...scene)) {
      const share = usage.cached_tokens / usage.prompt_tokens;
      assert.ok(share >= 0.9, `Only ${share} was read from the cache`);
    }
  });
}

Deno.test("a long run that never hits the cache says so once", async () => {
  const [{ usage, warnings }] = await longTask({ OPENAI_MODEL: "an-alias" }, { thinks: false });
  assert.equal(usage.cached_tokens, 0);
  assert.equal(warnings.filter((warning) => /10 requests in a row read nothing from/.test(warning)).length, 1);
});

Deno.test("thinking that a compaction has cut off from its history is dropped, and later thinking is kept", async () => {
  const steps = [...reads(0, 30), say("Done")].values();
  const { replies, refusals } = claudeRules(({ tools }) =>
    tools ? { ...steps.next().value, reasoning: "Let me see" } : say("A summary")
  );
  const env = { OPENAI_API: "messages", AGENTAO_CONTEXT_TOKENS: "16000" };
  await using site = await project({ files: FILES, replies, env });
  const { result } = await site.run({ prompt: "Go" });
  assert.equal(result.final_text, "Done");
  assert.deepEqual([...new Set(refusals)], ["Invalid `signature` in `thinking` block"]);
  assert.ok(refusals.length <= 3, `${refusals.length} requests were refused`);
  assert.equal(site.server.requests.at(-1).body.messages.at(-2).content[0].type, "thinking");
});
