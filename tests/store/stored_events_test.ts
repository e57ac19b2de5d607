import assert from "node:assert/strict";
import { Agentao, hostEventsOf, parseReplayEvents, readReplayEvents, sessionEvents } from "../../mod.ts";
import { addFormats, Ajv2020 } from "../../src/libs/json_schema.ts";
import { callTool, say, scriptedModel } from "../../testing.ts";
import { root } from "../support/program.ts";
import { tempWorkspace } from "../support/workspace.ts";

/** Runs one recorded turn with one call, and gives what was emitted and what was stored. */
async function recordTurn(workspace) {
  await using agent = new Agentao({
    workingDirectory: workspace.at("work"),
    environment: { HOME: workspace.at("home") },
    llmClient: scriptedModel([callTool("stock", { product: "lamps" }), say("Three.")]),
    extraTools: [{
      name: "stock",
      description: "Count the items of a product in stock.",
      parameters: { type: "object", properties: { product: { type: "string" } } },
      readOnly: true,
      execute: () => "3",
    }],
    storage: "local",
    replay: true,
  });
  const live = [];
  agent.subscribe((event) => live.push(event));
  await agent.chat("How many lamps?");
  return { live, path: agent.replay.path, session: await agent.storage.runs.show(agent.sessionId) };
}

const FOLDERS = { "work/notes.txt": "", "home/notes.txt": "" };

Deno.test("a replay gives the same events from its file, its lines and its parsed lines", async () => {
  await using workspace = await tempWorkspace(FOLDERS);
  const { live, path } = await recordTurn(workspace);
  const lines = Deno.readTextFileSync(path).trimEnd().split("\n");

  const events = [...readReplayEvents(path)];

  const results = (list) => list.filter(({ type }) => type === "tool_completed");
  assert.equal(results(live).length, 1);
  assert.deepEqual(results(events), JSON.parse(JSON.stringify(results(live))));
  assert.deepEqual([...parseReplayEvents(lines.map((line) => JSON.parse(line)))], events);
  assert.deepEqual([...parseReplayEvents([...lines.map((line) => `\ufeff${line}\r`), "", "{torn"])], events);
  const newer = { kind: "replay_header", payload: { schema_version: "2.0", signed: false } };
  assert.throws(() => [...parseReplayEvents([newer])], /format version 2.0/);
});

Deno.test("a stored session gives the events that its messages hold", async () => {
  await using workspace = await tempWorkspace(FOLDERS);
  const { live, session } = await recordTurn(workspace);
  const { call_id } = live.find(({ type }) => type === "tool_requested");
  const note = "<system-reminder>\nRun the tests\n</system-reminder>";

  assert.deepEqual(sessionEvents({ messages: [...session.messages, { role: "user", content: note }] }), [
    { type: "turn_started", content: "How many lamps?" },
    {
      type: "llm_call_completed",
      content: "",
      tool_calls: [{ id: call_id, name: "stock", arguments: '{"product":"lamps"}' }],
    },
    { type: "tool_requested", call_id, tool: "stock", args: { product: "lamps" } },
    { type: "tool_completed", call_id, tool: "stock", content: "3" },
    { type: "llm_call_completed", content: "Three.", tool_calls: [] },
    { type: "note_added", content: note },
  ]);
});

Deno.test("host events fit their published schema, and altered ones do not", async () => {
  await using workspace = await tempWorkspace(FOLDERS);
  const { live } = await recordTurn(workspace);
  const ajv = new Ajv2020({ allowUnionTypes: true });
  addFormats(ajv);
  const fits = ajv.compile(JSON.parse(Deno.readTextFileSync(`${root}docs/schema/host-event.json`)));
  const subAgent = { ...live[0], type: "subagent_started", task_id: "t1", task: "Help" };

  const events = [...live, subAgent].flatMap(hostEventsOf());

  assert.deepEqual(events.map((event) => [event.event_type, fits(event), fits({ ...event, session_id: 1 })]), [
    ["permission_decision", true, false],
    ["tool_lifecycle", true, false],
    ["tool_lifecycle", true, false],
    ["subagent_lifecycle", true, false],
  ]);
});
