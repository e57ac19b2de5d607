import assert from "node:assert/strict";
import { parseDocument } from "../../src/config/documents/documents.ts";
import { callTool, say } from "../../testing.ts";
import { lastText, openTerminal, toolNames } from "./support.ts";

const save = (content) => callTool("plan_save", { content });
const draftIds = ({ messages }) => messages.flatMap(({ content }) => /draft_id: (\d{14})/.exec(content)?.[1] ?? []);
const finalize = (index) => (request) => callTool("plan_finalize", { draft_id: draftIds(request).at(index) });
const endGoal = (status) => callTool("update_goal", { status });
const plansOf = async ({ work }) => await work.contents(work.at(".agentao"));

Deno.test("an approved plan is carried out with the right to write, and archived", async () => {
  const write = callTool("write_file", { file_path: "a.txt", content: "done" });
  await using session = await openTerminal({
    replies: [save("Write a.txt <!-- and more -->"), finalize(-1), write, say("Written.")],
    answers: ["yes"],
  });
  await session.agent.setPermissionMode("read-only");
  await session.type("/plan add a file");
  assert.deepEqual(session.questions.map(({ subject }) => subject), ["Write a.txt <!-- and more -->"]);
  assert.deepEqual(session.model.requests.map((request) => toolNames(request).includes("plan_save")), [
    ...[true, true],
    ...[false, false],
  ]);
  assert.deepEqual([session.agent.permissionMode, await session.work.read("a.txt")], ["workspace-write", "done"]);
  assert.match(Object.keys(await plansOf(session)).join(), /^\.agentao\/plan-history\/\d{8}-\d{6}\.md$/);
});

Deno.test("a stale draft cannot be finalized, and a declined plan stays a draft", async () => {
  await using session = await openTerminal({
    replies: [save("First"), save("Second"), finalize(0), finalize(-1)],
    answers: ["no"],
  });
  await session.agent.setPermissionMode("read-only");
  await session.type("/plan think");
  assert.match(lastText(session.model.requests[3]), /is stale/);
  assert.equal(session.agent.permissionMode, "plan");
  assert.match(await session.work.read(".agentao/plan.md"), /Status: Draft_\n\n---\n\nSecond\n$/);
  await session.type("/plan clear");
  assert.equal(session.agent.permissionMode, "read-only");
  assert.deepEqual(Object.values(await plansOf(session)).map((text) => text.split("\n").at(-2)).sort(), [
    "First",
    "Second",
  ]);
});

Deno.test("a plan that the model only wrote out is saved, and small talk is not", async () => {
  await using session = await openTerminal({ replies: [say("Which file?"), say("## Approach\nEdit it.")] });
  await session.type("/plan fix it");
  assert.deepEqual(await session.work.contents(), {});
  await session.type("That one");
  assert.match(await session.type("/plan show"), /## Approach\nEdit it\./);
  assert.match(await session.type("/goal do it"), /^error: A goal cannot run in plan mode/);
});

Deno.test("a goal takes turns until the model ends it, and its tool goes with it", async () => {
  await using session = await openTerminal({ replies: [say("Half."), endGoal("complete"), say("All."), say("Hi.")] });
  await session.agent.setPermissionMode("read-only");
  await session.type("/goal clear the cache with --force --for 1h30m");
  await session.type("Hello");
  const { objective, status, turns_used, max_turns, time_budget_seconds } = await session.json("goal.json");
  assert.deepEqual(
    [objective, status, turns_used, max_turns, time_budget_seconds],
    ["clear the cache with --force", "complete", 2, 25, 5400],
  );
  const offered = session.model.requests.map((request) => toolNames(request).includes("update_goal"));
  assert.deepEqual(offered, [true, true, true, false]);
});

Deno.test("a goal out of budget wraps up once, and goes on with a larger one", async () => {
  await using session = await openTerminal({
    replies: [say("One."), say("So far."), endGoal("blocked"), say("Stuck.")],
  });
  assert.match(await session.type("/goal tidy --turns 1"), /Status \| limit_reached/);
  assert.match(lastText(session.model.requests[1]), /budget is used up/);
  assert.match(await session.type("/goal resume"), /^error: The budget is used up/);
  assert.match(await session.type("/goal budget --turns 5"), /Status \| blocked.*\nTurns \| 2 of 5/);
});

Deno.test("stopping or a failure pauses a goal, which a later session resumes", async () => {
  const stop = new AbortController();
  await using session = await openTerminal({
    replies: [
      () => (stop.abort(), say("Cut.")),
      () => Promise.reject(new Error("Down")),
      endGoal("complete"),
      say("Done."),
    ],
    answers: ["no"],
  });
  assert.match(await session.type("/goal tidy --unbounded", stop.signal), /Status \| paused/);
  await session.restart();
  await session.type("/goal something else");
  assert.match(await session.type("/goal resume"), /^Working on the goal: tidy\nGoal \| tidy\nStatus \| paused/);
  assert.match(await session.type("/goal resume"), /Status \| complete\nTurns \| 3\n/);
});

Deno.test("a goal follows the settings, and refuses limits that make no sense", async () => {
  await using session = await openTerminal({
    files: { ".agentao/settings.json": '{"goal": {"default_max_turns": 2}}' },
    replies: say("On."),
  });
  assert.match(await session.type("/goal x --turns 0"), /^error: Expected a whole number/);
  assert.match(await session.type("/goal x --for soon"), /^error: --for takes a time/);
  assert.match(await session.type("/goal x"), /Turns \| 2 of 2/);
  await session.work.write({ ".agentao/settings.json": '{"goal": {"enabled": false}}' });
  await session.restart();
  assert.match(await session.type("/goal x"), /^error: Goals are turned off/);
});

Deno.test("a skill is drafted outside the conversation, revised and saved", async () => {
  const skill = (steps) => `---\nname: Cut Release\ndescription: Use when: releasing\n---\n# Release\n${steps}`;
  await using session = await openTerminal({
    replies: [
      say("Released."),
      say(`Here:\n\`\`\`md\n${skill("Tag.")}\n\`\`\``),
      say("Sorry."),
      say(skill("Test, tag.")),
    ],
    answers: ["user"],
  });
  await session.type("Cut a release");
  assert.match(await session.type("/crystallize"), /# Release\nTag\.\n\/crystallize/);
  assert.match(await session.type("/crystallize refine"), /^error: The model's reply is not a skill/);
  await session.type("/crystallize feedback run the tests first");
  const request = session.model.requests.at(-1);
  assert.match(lastText(request), /user: Cut a release[^]*Tag\.[^]*- run the tests first$/);
  assert.deepEqual([request.tools, session.agent.history.length], [[], 2]);

  assert.match(await session.type("/crystallize create ../up"), /^error: "..\/up" cannot name a skill/);
  await session.type("/crystallize create");
  assert.equal(
    await session.home.read(".agentao/skills/cut-release/SKILL.md"),
    '---\nname: cut-release\ndescription: "Use when: releasing"\n---\n\n# Release\nTest, tag.\n',
  );
  assert.equal(await session.type("/skills activate cut-release"), "The skill cut-release is activated.");
  assert.deepEqual(await session.work.contents(), {});
});

Deno.test("an exported spec holds the person's words exactly, and no secret", async () => {
  await using session = await openTerminal({
    files: { "task.yaml": "mine", "skills/review/SKILL.md": "Be strict." },
    env: { MY_TOKEN: "token-value-0123456789" },
    replies: say("Done."),
    answers: ["no", "yes"],
  });
  assert.match(await session.type("/export-spec task.yaml"), /^error: There is no task/);
  const task = 'Fix: {{ x }} # "now"\n\n\t- indented\n---\n修复';
  for (const input of ["/skills activate review", task, "Use token-value-0123456789"]) await session.type(input);
  await session.type("/export-spec task.yaml");
  assert.equal(await session.work.read("task.yaml"), "mine");
  await session.type("/export-spec task.yaml");
  assert.deepEqual(parseDocument(await session.work.read("task.yaml"), "task.yaml"), {
    prompt: `${task}\n\nUse ${session.agent.mask("token-value-0123456789")}`,
    auto: true,
    permission_mode: "workspace-write",
    skills: ["review"],
  });
});
