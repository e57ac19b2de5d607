import assert from "node:assert/strict";
import snapshot from "../../docs/schema/acp.json" with { type: "json" };
import { extensionMethodsSchema } from "../../src/acp/extension_methods.ts";
import { schemaFaults } from "../support/acp_schema.ts";

Deno.test("the published schema of our own methods is the one that the server checks", () => {
  const expected = JSON.stringify(extensionMethodsSchema(), null, 2);
  assert.deepEqual(snapshot, JSON.parse(expected), `docs/schema/acp.json should hold:\n${expected}`);
});

Deno.test("the check on every message refuses one that the schemas do not allow", () => {
  const update = (update) => ({ jsonrpc: "2.0", method: "session/update", params: { sessionId: "s", update } });
  const faulty = [
    [update({ sessionUpdate: "tool_call", toolCallId: "1" })],
    [update({ sessionUpdate: "agent_message_chunk", content: "bare" })],
    [{ jsonrpc: "2.0", method: "session/invented", params: {} }],
    [{ jsonrpc: "2.0", id: 1, result: { stopReason: "error" } }, "session/prompt"],
    [{ jsonrpc: "2.0", id: 1, result: { models: "one" } }, "session/list_models"],
    [{ jsonrpc: "2.0", id: 1, error: { code: "bad" } }],
  ];
  assert.deepEqual(faulty.map((args) => schemaFaults(...args).length), faulty.map(() => 1));
  assert.deepEqual(schemaFaults(update({ sessionUpdate: "tool_call", toolCallId: "1", title: "t" })), []);
});
