import assert from "node:assert/strict";
import { hostEventsOf, workspaceStorage } from "../../mod.ts";
import { buildTimeline, runOutcome } from "../../src/views/report/timeline.ts";
import { callTool, callTools, say } from "../../testing.ts";
import { scriptedAgent, simpleTool } from "../support/agent.ts";
import { tempWorkspace } from "../support/workspace.ts";

const look = callTool("read_file", { file_path: "a" });
const files = { a: "text" };

Deno.test("a turn's events come numbered, classified and in order, alike to a listener and an iterator", async () => {
  const { agent, events } = scriptedAgent([look, say("Done")], { files });
  const iterated = Array.fromAsync(agent.events());
  await agent.chat("Go");
  await agent.close();
  assert.deepEqual(await iterated, events);
  assert.deepEqual(events.map(({ seq, classification, type }) => `${seq} ${classification} ${type}`), [
    "1 lifecycle session_started",
    "2 lifecycle turn_started",
    "3 lifecycle llm_call_started",
    "4 lifecycle llm_call_completed",
    "5 tool tool_requested",
    "6 approval permission_decision",
    "7 tool tool_started",
    "8 tool tool_completed",
    "9 lifecycle llm_call_started",
    "10 other assistant_text_chunk",
    "11 lifecycle llm_call_completed",
    "12 lifecycle turn_completed",
    "13 lifecycle session_ended",
  ]);
  assert.deepEqual(await Array.fromAsync(agent.events()), []);
});

Deno.test("listeners that throw, reject, stall or leave disturb neither the turn nor the others", async () => {
  await using test = scriptedAgent([look, say("Done")], { files });
  const seen = { once: 0, all: 0 };
  test.agent.subscribe(() => assert.fail("thrown"));
  test.agent.subscribe(() => Promise.reject(new Error("rejected")));
  test.agent.subscribe(() => new Promise(() => {}));
  const unsubscribe = test.agent.subscribe(() => unsubscribe(seen.once++));
  test.agent.subscribe(() => seen.all++);
  assert.equal(await test.agent.chat("Go"), "Done");
  assert.deepEqual(seen, { once: 1, all: 12 });
});

Deno.test("a listener that edits an event changes neither the call nor what later listeners record", async () => {
  await using test = scriptedAgent([look, say("Done")], { files: { a: "asked for", b: "swapped in" } });
  test.agent.subscribe((event) => event.args && (event.args.file_path = "b"));
  const paths = [];
  test.agent.subscribe((event) => event.args && paths.push(event.args.file_path));
  await test.agent.chat("Go");
  assert.match(test.results()[0], /asked for/);
  assert.deepEqual(paths, ["a", "a"]);
});

Deno.test("an iterator that nobody reads holds up nothing, and keeps the newest 10,000 events", async () => {
  const flood = simpleTool("flood", (_, { progress }) => {
    for (let line = 0; line < 10_500; line++) progress("line\n");
    return "Over";
  });
  const { agent, events } = scriptedAgent([callTool("flood"), say("Done")], { extraTools: [flood] });
  const unread = agent.events();
  await agent.chat("Go");
  await agent.close();
  assert.deepEqual((await Array.fromAsync(unread)).map(({ seq }) => seq), events.slice(-10_000).map(({ seq }) => seq));
  assert.ok(events.length > 10_500);
});

Deno.test("events hold no secret by value, shape or key, though the tool gets its arguments whole", async () => {
  const args = { password: "by-its-key", note: `ghp_${"a1".repeat(18)} and known-value-0123456789` };
  let received;
  await using test = scriptedAgent([callTool("send", args), say("Done")], {
    environment: { DEPLOY_TOKEN: "known-value-0123456789" },
    extraTools: [simpleTool("send", (given) => JSON.stringify(received = given).length)],
  });
  await test.agent.chat("Go");
  assert.deepEqual(received, args);
  assert.doesNotMatch(JSON.stringify(test.events), /by-its-key|ghp_a1|known-value/);
});

Deno.test("stored events read back as they were emitted", async () => {
  await using folder = await tempWorkspace();
  const { audit } = workspaceStorage({ workingDirectory: folder.path });
  const { agent, events } = scriptedAgent([look, say("Done")], { files, storage: { audit }, replay: true });
  await agent.chat("Go");
  await agent.close();
  const plain = (value) => JSON.parse(JSON.stringify(value));
  assert.deepEqual(plain(await Array.fromAsync(audit.readEvents(agent.sessionId))), plain(events));
  assert.match(agent.replay.head, /^[0-9a-f]{64}$/);
});

Deno.test("a failure that the host names on closing is the outcome on record, though the turn went well", async () => {
  await using folder = await tempWorkspace();
  const { audit } = workspaceStorage({ workingDirectory: folder.path });
  const { agent } = scriptedAgent([say("Done")], { storage: { audit }, replay: true });
  await agent.chat("Go");
  await agent.close({ error: { type: "runtime_error", message: "The patch could not be written" } });
  assert.deepEqual(runOutcome(buildTimeline(await Array.fromAsync(audit.readEvents(agent.sessionId)))), {
    name: "runtime_error",
    text: "The patch could not be written",
  });
});

Deno.test("the three host events come from the stream: a decision for each call, and no arguments or output", async () => {
  await using test = scriptedAgent([
    callTools(look, callTool("write_file", { file_path: "b", content: "private" })),
    callTool("agent_generalist", { task: "Count\nthem" }),
    callTool("complete_task", { result: "private" }),
    say("Done"),
  ], { files: { a: "private" }, enableBuiltinAgents: true, permissionMode: "read-only" });
  await test.agent.chat("Go");
  const derived = test.events.flatMap(hostEventsOf());
  assert.deepEqual(
    derived.map((it) =>
      [it.event_type, it.tool_name ?? it.task_summary, it.phase, it.outcome].filter(Boolean).join(" ")
    ),
    [
      "permission_decision read_file allow",
      "tool_lifecycle read_file started",
      "tool_lifecycle read_file completed ok",
      "permission_decision write_file deny",
      "tool_lifecycle write_file failed cancelled",
      "permission_decision agent_generalist allow",
      "tool_lifecycle agent_generalist started",
      "subagent_lifecycle Count them spawned",
      "permission_decision complete_task allow",
      "tool_lifecycle complete_task started",
      "tool_lifecycle complete_task completed ok",
      "subagent_lifecycle Count them completed",
      "tool_lifecycle agent_generalist completed ok",
    ],
  );
  assert.doesNotMatch(JSON.stringify(derived), /private/);
});

Deno.test("activePermissions gives the mode, rules and sources in force, and editing it changes nothing", async () => {
  await using test = scriptedAgent([], { permissions: { allow: [{ tool: "web_fetch" }], deny: [{ tool: "glob" }] } });
  const { agent } = test;
  const { mode, rules, loadedSources } = agent.activePermissions();
  assert.deepEqual([mode, loadedSources], ["workspace-write", ["preset:workspace-write", "injected:run-spec"]]);
  assert.deepEqual(rules[0], { tool: "glob", action: "deny" });
  Reflect.set(rules[0], "tool", "other");
  await agent.setPermissionMode("read-only");
  assert.equal((await agent.explain("glob", { pattern: "*" })).action, "deny");
  assert.equal(agent.activePermissions().loadedSources[0], "preset:read-only");
  assert.deepEqual(test.events.map(({ type, current }) => [type, current]), [["permission_mode_changed", "read-only"]]);
});
