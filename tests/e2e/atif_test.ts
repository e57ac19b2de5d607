import assert from "node:assert/strict";
import { VERSION } from "../../src/base/version.ts";
import { PYTHON_REPLAY } from "../store/events.ts";
import { assertValidTrajectories, lacksHarbor } from "../support/harbor.ts";
import { callTool, callTools, say } from "../support/model_server.ts";
import { project, root } from "../support/program.ts";
import { contest, WRONG } from "./candidates_support.ts";
import { FIX } from "./proof_support.ts";

/** Every export of this file, for Harbor to check in the last test. */
const exports = [];

async function exported(site, replay = "latest") {
  const { code, stdout, stderr } = await site.agentao(["replay", "export", replay, "--format", "atif"]);
  assert.equal(code, 0, stderr);
  exports.push(stdout);
  return JSON.parse(stdout);
}

const recorded = (fields) => ({ prompt: "Go", replay: true, pricing: { input: 1000, output: 10_000 }, ...fields });
const inConversation = ({ steps }) => steps.filter(({ extra }) => extra?.seen_by_model !== false);
const events = ({ steps }) => steps.flatMap(({ extra }) => extra?.event ?? []);
const refs = (step) => step.observation.results.map((result) => result.subagent_trajectory_ref?.[0].trajectory_id);

/** The texts that the model has been sent by the end of these steps, by the format's rules. */
function contextOf(steps) {
  return steps.reduce((context, { message, observation, extra }) => {
    const results = observation?.results.map(({ content }) => content) ?? [];
    if (extra?.context_management?.boundary === "replace") return results;
    return [...context, ...extra?.context_management ? [] : [message], ...results];
  }, []);
}

const sentTexts = ({ body }) => body.messages.map(({ content }) => content ?? "");

Deno.test("a trajectory has all that the model was sent and all that it said, refusals included", async () => {
  await using site = await project({
    files: { "long.txt": "A line of a long file.\n".repeat(600) },
    replies: [
      {
        ...callTools(
          callTool("read_file", { file_path: "long.txt" }),
          callTool("write_file", { file_path: "new.txt", content: "x" }),
          callTool("read_file", '{"file_path": "cut'),
          callTool("read_file", '{"file_path": "none", "offset": 12345678901234567890}'),
        ),
        text: "Looking \ud83d",
        reasoning: "First read the file.",
        usage: { cachedTokens: 40 },
      },
      say("Done"),
    ],
  });
  const deny = [{ tool: "write_file", args: { file_path: "new" } }];
  const { result } = await site.run(recorded({ interaction_policy: "continue", permissions: { deny } }));
  const trajectory = await exported(site);
  const [system, user, working, answer] = inConversation(trajectory);
  const [first, last] = site.server.requests;

  assert.deepEqual([system.source, user.source, working.source, answer.source], ["system", "user", "agent", "agent"]);
  assert.deepEqual(contextOf([system, user, working]), sentTexts(last).map((text) => text.toWellFormed()));
  assert.ok(working.observation.results[0].content.length > 12_000);
  assert.deepEqual([user.extra.prompt, working.reasoning_content, answer.message], [
    "Go",
    "First read the file.",
    "Done",
  ]);
  const agent = { name: "agentao", version: VERSION, model_name: "test-model", tool_definitions: first.body.tools };
  assert.deepEqual(trajectory.agent, agent);

  const [, refused, invalid] = working.observation.results;
  assert.deepEqual([refused.source_call_id, refused.extra.outcome], [working.tool_calls[1].tool_call_id, "denied"]);
  assert.deepEqual(refused.extra.permission.rule, { ...deny[0], action: "deny" });
  assert.deepEqual([working.tool_calls[2].extra, invalid.extra.outcome], [
    { raw_arguments: '{"file_path": "cut' },
    "invalid",
  ]);
  assert.match(exports.at(-1), /"offset": 12345678901234567890/);

  assert.deepEqual(working.metrics, { prompt_tokens: 100, completion_tokens: 10, cached_tokens: 40, cost_usd: 0.2 });
  assert.deepEqual(trajectory.final_metrics, {
    total_prompt_tokens: result.usage.prompt_tokens,
    total_completion_tokens: result.usage.completion_tokens,
    total_cached_tokens: result.usage.cached_tokens,
    total_cost_usd: result.usage.cost_usd,
    total_steps: trajectory.steps.length,
  });
  assert.deepEqual([trajectory.session_id, trajectory.notes, trajectory.extra.outcome], [
    result.session_id,
    undefined,
    "ok",
  ]);
  assert.deepEqual(trajectory.extra.replay, { verified: true, complete: true, head: result.audit_head });

  const saved = await site.agentao(["replay", "export", result.session_id.slice(0, 8), "--out", "out/t.json"]);
  assert.equal(saved.stdout, `Wrote ${site.work.at("out/t.json")}\n`);
  assert.deepEqual(JSON.parse(await site.work.read("out/t.json")), trajectory);
});

Deno.test("after a compaction or a resume, the trajectory still gives the context of each request", async () => {
  let steps = 0;
  await using site = await project({
    files: { "book.txt": "A line of the book, of a usual length for a line.\n".repeat(500) },
    replies(body) {
      const usage = { promptTokens: Math.ceil(JSON.stringify(body).length / 4) };
      if (!body.tools) return say("Many pages were read.");
      const reading = callTool("read_file", { file_path: "book.txt", offset: ++steps, limit: 60 });
      return { ...steps > 40 ? say("Done") : { ...reading, text: "Next. ".repeat(60) }, usage };
    },
  });
  for (const resume of [undefined, "latest"]) {
    site.server.requests.length = 0;
    const { result } = await site.run(recorded({ context_tokens: 12_000, resume }));
    const trajectory = await exported(site, result.replay_path);
    const conversation = inConversation(trajectory);
    const contexts = conversation.flatMap(({ source }, index) =>
      source === "agent" ? [contextOf(conversation.slice(0, index))] : []
    );
    // For servers that want roles to alternate, the client joins user messages, or puts a reply between them.
    const joined = (texts) => texts.join("").replace(/\n|Noted\./g, "");
    assert.deepEqual(
      contexts.map(joined),
      site.server.requests.filter(({ body }) => body.tools).map(sentTexts).map(joined),
    );
    assert.equal(trajectory.final_metrics.total_prompt_tokens, result.usage.prompt_tokens);
    const kinds = new Set(conversation.flatMap(({ extra }) => extra?.context_management?.type ?? []));
    assert.ok((resume ? ["injection"] : ["pruning", "compaction"]).every((kind) => kinds.has(kind)), [...kinds].join());
    if (!resume) assert.equal(trajectory.subagent_trajectories[0].steps[0].message, "Many pages were read.");
  }
});

Deno.test("each sub-agent is a trajectory of its own, under the call that started it", async () => {
  const delegate = (task, more) => callTool("agent_helper", { task, ...more });
  await using site = await project({
    homeFiles: { ".agentao/agents/helper.md": "---\ndescription: Helps\n---\nHelp." },
    replies({ messages }) {
      const isChild = messages[0].content.includes('sub-agent "helper"');
      const task = isChild ? messages[1].content.split("\n").at(-1) : "main";
      if (messages.length > 2 || !["main", "outer"].includes(task)) return say(`Finished ${task}`);
      if (isChild) return delegate("inner");
      return callTools(delegate("outer"), delegate("beside"), delegate("later", { run_in_background: true }));
    },
  });
  const { result } = await site.run(recorded());
  const trajectory = await exported(site);
  const childrenOf = (parent) =>
    refs(parent.steps.find(({ tool_calls }) => tool_calls))
      .map((id) => parent.subagent_trajectories.find(({ trajectory_id }) => trajectory_id === id));
  const describe = ({ agent, steps, extra }) =>
    `${agent.name} ${steps[0].source} ${extra.outcome}: ${steps.at(-1).message}`;

  const children = childrenOf(trajectory);
  assert.deepEqual(
    children.map(describe),
    ["outer", "beside", "later"].map((it) => `helper system ok: Finished ${it}`),
  );
  assert.deepEqual(childrenOf(children[0]).map(describe), ["helper system ok: Finished inner"]);
  assert.equal(trajectory.final_metrics.total_prompt_tokens, result.usage.prompt_tokens);
  assert.equal(children[0].final_metrics.total_prompt_tokens, 300);
});

Deno.test("each try is a trajectory of its own, with its checks and the notes that it got", async () => {
  await using site = await contest({ "test-model": [WRONG], large: [FIX] });
  const { result } = await site.run({ replay: true, candidates: { models: ["test-model", "large"] } });
  const trajectory = await exported(site, result.replay_path);
  const tries = trajectory.subagent_trajectories;
  assert.deepEqual(tries.map(({ trajectory_id, agent, extra }) => [trajectory_id, agent.model_name, extra]), [
    ["try-1", "test-model", { outcome: "verification_failed" }],
    ["try-2", "large", { outcome: "ok", picked: true }],
  ]);
  assert.ok(events(tries[0]).includes("command_completed"));
  assert.equal(trajectory.final_metrics.total_prompt_tokens, result.usage.prompt_tokens);
  assert.match(trajectory.notes, /lacks system text/);
});

Deno.test("a failed run says how it failed", async () => {
  await using site = await project({ replies: [say("Done")] });
  const spec = recorded({ permission_mode: "full-access", pricing: undefined });
  const { result } = await site.run({ ...spec, verify: "echo wrong; false" });
  const failed = await exported(site, result.replay_path);
  assert.deepEqual([failed.extra.outcome, failed.extra.error], ["runtime_error", result.error.message]);
  assert.deepEqual(events(failed), ["command_completed", "note_added", "llm_call_failed", "turn_completed"]);
  assert.equal(failed.steps.find(({ extra }) => extra?.sent_as).message, sentTexts(site.server.requests[1]).at(-1));
  assert.equal(failed.final_metrics.total_cost_usd, undefined);
  assert.match(failed.notes, /failed requests spent is not counted\. The cost of some requests is not known/);

  const early = await exported(site, (await site.run({ ...spec, setup: "exit 3" })).result.replay_path);
  assert.deepEqual([early.extra.outcome, early.steps.at(-1).message], ["setup_failed", "Ended with setup_failed"]);
});

Deno.test("--replay-root records outside the workspace, also beside a result folder", async () => {
  await using site = await project({ replies: () => say("Done") });
  for (const more of [[], ["--out", site.home.at("result")]]) {
    const args = ["--replay-root", site.home.at("logs"), "--isolated", ...more];
    const { result } = await site.run({ prompt: "Go" }, { args });
    const { stdout } = await site.agentao(["replay", "export", "latest", "--cwd", site.home.at("logs")]);
    assert.equal(JSON.parse(stdout).session_id, result.session_id);
  }
  assert.deepEqual([...Deno.readDirSync(site.work.path)], []);
});

Deno.test("a reply that broke off is kept, and marked as no part of the conversation", async () => {
  const lines = Object.entries({
    user_message: { content: "Go" },
    llm_call_started: { attempt: 1 },
    assistant_thought_chunk: { text: "Thinking" },
    assistant_text_chunk: { chunk: "Half a" },
    llm_call_retrying: { attempt: 1, reason: "The connection was reset" },
    llm_call_completed: { attempt: 1, content: "Whole" },
  }).map(([kind, payload]) => JSON.stringify({ kind, payload }));
  await using site = await project({ files: { broken: lines.join("\n") } });
  const { steps } = await exported(site, "broken");
  const discarded = { source: "agent", message: "Half a", reasoning_content: "Thinking", extra: { discarded: true } };
  assert.deepEqual(steps[1], { step_id: 2, ...discarded });
  assert.deepEqual(steps[3], {
    step_id: 4,
    source: "agent",
    message: "Whole",
    llm_call_count: 1,
    extra: { duration_ms: 0 },
  });
});

Deno.test("a compaction whose new context was not recorded claims only its summary", async () => {
  const lines = Object.entries({
    llm_call_completed: { purpose: "summary", content: "So far, little." },
    context_compressed: { method: "summary" },
  }).map(([kind, payload]) => JSON.stringify({ kind, payload }));
  await using site = await project({ files: { old: lines.join("\n") } });
  const { extra, observation } = (await exported(site, "old")).steps[1];
  assert.deepEqual(extra.context_management, { type: "compaction", boundary: "truncate" });
  assert.deepEqual(observation.results, [{ content: "So far, little." }]);
});

const RELEASED = `${root}tests/fixtures/replays/version-1.3.jsonl`;

Deno.test("a released replay and a Python one are exported, and say what they lack", async () => {
  await using site = await project();
  for (
    const [path, sources] of [[RELEASED, "user agent agent agent"], [PYTHON_REPLAY, "user agent agent ".repeat(3)]]
  ) {
    const trajectory = await exported(site, path);
    const { steps, agent, extra, notes } = trajectory;
    assert.equal(steps.map(({ source }) => source).join(" "), sources.trim());
    assert.ok(steps[1].observation.results[0].content);
    assert.deepEqual([agent.version, extra.outcome, extra.final_text], ["unknown", "ok", steps.at(-1).message]);
    assert.match(notes, /^The replay lacks system text/);
  }
});

Deno.test("a replay that was cut off or edited says so, and no result is made up", async () => {
  const text = await Deno.readTextFile(RELEASED);
  const cut = text.slice(0, text.indexOf('"kind":"tool_completed"'));
  await using site = await project({ files: { cut, edited: text.replace("test-model", "other"), empty: "text\n" } });

  const { steps, extra, notes } = await exported(site, "cut");
  const [result] = steps[1].observation.results;
  assert.deepEqual([result.content, result.extra.outcome], [undefined, "unknown"]);
  assert.deepEqual([extra.outcome, steps.at(-1).message], ["unfinished", "Ended with unfinished"]);
  assert.match(notes, /missing/);
  assert.match((await exported(site, "edited")).notes, /does not verify/);

  for (const args of [["empty"], ["cut", "--format", "csv"], ["cut", "--out", "cut"], ["latest"]]) {
    const { code, stdout } = await site.agentao(["replay", "export", ...args]);
    assert.deepEqual([code, stdout], [2, ""], args.join(" "));
  }
});

Deno.test(
  "Harbor's models accept every one of these exports, and not a broken one",
  { ignore: lacksHarbor },
  async () => {
    await using site = await project();
    const broken = JSON.stringify({ ...await exported(site, RELEASED), steps: [] });
    await assertValidTrajectories(exports);
    await assert.rejects(assertValidTrajectories([broken]), /validation error/);
  },
);
