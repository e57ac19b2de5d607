import { fileURLToPath } from "node:url";
import { classify } from "../../src/core/event_stream.ts";
import { fileAuditStore } from "../../src/records/replay/file_store.ts";

/** Gives event bodies what the agent would add. */
export function stamped(bodies, { session_id = "session-1", stepMs = 10 } = {}) {
  return bodies.map((body, index) => ({
    turn_id: "turn-1",
    ...body,
    seq: index + 1,
    session_id,
    created_at: new Date(Date.UTC(2027, 0, 1) + index * stepMs).toISOString(),
    classification: classify(body.type),
  }));
}

export const started = (cwd = "/project") => ({
  type: "session_started",
  cwd,
  model: "test-model",
  mode: "workspace-write",
  resumed: false,
});

/** A request and its reply. Each call is `[id, tool, args]`. */
export function reply(content, calls = [], more = {}) {
  const shared = { attempt: 1, purpose: "step", model: "test-model", ...more };
  return [{ type: "llm_call_started", n_messages: 3, tool_count: 9, ...shared }, {
    type: "llm_call_completed",
    duration_ms: 5,
    finish_reason: calls.length > 0 ? "tool_calls" : "stop",
    prompt_tokens: 100,
    completion_tokens: 10,
    cached_tokens: 0,
    content,
    tool_calls: calls.map(([id, name, args]) => ({ id, name, arguments: JSON.stringify(args) })),
    ...shared,
  }];
}

/** A reply with one call, and that call's events. */
export function step(call_id, tool, args, result = {}, decision = {}) {
  const call = { call_id, tool };
  return [
    ...reply("", [[call_id, tool, args]]),
    { type: "tool_requested", ...call, args },
    {
      type: "permission_decision",
      ...call,
      outcome: "allow",
      mode: "workspace-write",
      reason: "mode-preset:workspace-write",
      loaded_sources: ["preset:workspace-write"],
      ...decision,
    },
    ...decision.outcome === "deny" ? [] : [{ type: "tool_started", ...call, args }],
    { type: "tool_completed", ...call, outcome: "ok", duration_ms: 3, content: "done", ...result },
  ];
}

export const answered = (text) => [
  ...reply(text),
  {
    type: "turn_completed",
    status: "ok",
    final_text: text,
    tool_count: 1,
    finish_reason_missing: false,
    duration_ms: 9,
  },
];

/** Records these events in the workspace. */
export async function recorded(workspace, bodies, options = {}) {
  const store = fileAuditStore({ workingDirectory: workspace.path, ...options });
  const log = await store.open("session-1");
  for (const event of stamped(bodies, options)) log.record(event);
  const head = log.close();
  const text = await Deno.readTextFile(log.path);
  return { store, path: log.path, head, text, lines: text.trimEnd().split("\n").map((line) => JSON.parse(line)) };
}

export const fixture = (name) => fileURLToPath(new URL(`../fixtures/${name}`, import.meta.url));
export const PYTHON_REPLAY = fixture("replays/python/sess_a6cda3d7b24a49a2a8143f1836d28c11.a2f6cdb4074d.jsonl");
export const PYTHON_SESSION = fixture("sessions/python/20270102_072901_344457.json");
