import assert from "node:assert/strict";
import { hostEventsOf } from "../../src/records/host_events.ts";
import { PYTHON_REPLAY, stamped, step } from "./events.ts";

const derived = (bodies) => stamped(bodies).flatMap(hostEventsOf());

Deno.test("a call gives a decision, a start and an end, with the Python release's keys and none of its data", () => {
  const events = derived(step("c1", "read_file", { file_path: "private" }, { content: "private" }));
  const python = Deno.readTextFileSync(PYTHON_REPLAY).trim().split("\n").map((line) => JSON.parse(line).payload)
    .filter((payload) => payload.event_type).slice(0, 3);
  const shape = (event) => [event.event_type, event.phase, event.outcome, event.summary, Object.keys(event)];
  assert.deepEqual(events.map(shape), python.map(shape));
  assert.deepEqual([events[2].started_at, events[2].completed_at], [events[1].started_at, "2027-01-01T00:00:00.050Z"]);
  assert.doesNotMatch(JSON.stringify(events), /private/);
});

Deno.test("a denied call never starts, and ends as failed and cancelled", () => {
  const reason = `a hook\nsaid ${"no ".repeat(200)}`;
  const [decision, ...rest] = derived(step("c1", "write_file", {}, { outcome: "denied" }, { outcome: "deny", reason }));
  assert.equal(decision.reason, `${reason.replace("\n", " ").slice(0, 239)}…`);
  assert.deepEqual(rest.map(({ phase, outcome }) => [phase, outcome]), [["failed", "cancelled"]]);
});

Deno.test("a sub-agent's end repeats its start and says why it failed", () => {
  const [, ended] = derived([
    { type: "subagent_started", task_id: "t1", name: "scout", task: "Look\naround", max_turns: 3, background: true },
    { type: "subagent_completed", task_id: "t1", name: "scout", state: "failed", error: { type: "max_iterations" } },
  ]);
  assert.deepEqual(ended, {
    event_type: "subagent_lifecycle",
    session_id: "session-1",
    parent_session_id: "session-1",
    parent_task_id: "t1",
    child_session_id: null,
    child_task_id: "t1",
    phase: "failed",
    task_summary: "Look around",
    started_at: "2027-01-01T00:00:00.000Z",
    completed_at: "2027-01-01T00:00:00.010Z",
    error_type: "incomplete:max_iterations",
  });
});
