import assert from "node:assert/strict";
import { callTool, say } from "../support/model_server.ts";
import { project } from "../support/program.ts";
import { collector, silence } from "../telemetry/collector.ts";

Deno.test("a run is one trace under the caller's span, with its commands, model calls and tools", async () => {
  await using server = collector();
  const [traceId, callerId] = ["0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"];
  await using site = await project({
    files: { "a.txt": "text" },
    replies: [{ ...callTool("read_file", { file_path: "a.txt" }), usage: { cachedTokens: 40 } }, say("Done")],
    env: { ...server.environment, TRACEPARENT: `00-${traceId}-${callerId}-01` },
  });
  const { code, result } = await site.run({
    prompt: "Go",
    permission_mode: "read-only",
    setup: ["true"],
    verify: ["true"],
    sandbox: { required: false },
  });
  assert.equal(code, 0);
  assert.deepEqual(server.tree(callerId), [
    "agentao session",
    "  agentao setup",
    "  agentao verify",
    "  invoke_agent agentao",
    "    chat test-model",
    "    execute_tool read_file",
    "    chat test-model",
  ]);
  assert.deepEqual([...new Set(server.spans().map((span) => span.traceId))], [traceId]);
  const attributesOf = (start) => server.spans().find(({ name }) => name.startsWith(start)).attributes;
  assert.deepEqual(attributesOf("chat"), {
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": "openai",
    "gen_ai.request.model": "test-model",
    "gen_ai.conversation.id": result.session_id,
    "gen_ai.response.model": "test-model",
    "gen_ai.response.finish_reasons": ["tool_calls"],
    "gen_ai.usage.input_tokens": 100,
    "gen_ai.usage.output_tokens": 10,
    "gen_ai.usage.cache_read.input_tokens": 40,
    "server.address": "127.0.0.1",
    "server.port": Number(new URL(site.server.url).port),
    "agentao.request.purpose": "step",
  });
  assert.deepEqual(attributesOf("execute_tool"), {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": "read_file",
    "gen_ai.tool.call.id": "call_1_0",
    "gen_ai.tool.type": "function",
    "agentao.permission.outcome": "allow",
    "agentao.permission.mode": "read-only",
    "agentao.permission.reason": "default",
    "agentao.tool.outcome": "ok",
  });
});

Deno.test("the exporter's credentials reach the collector, and neither a command nor the model", async () => {
  await using server = collector();
  const token = "collector-token-0123456789";
  await using site = await project({
    files: { "leak.txt": token },
    replies: [callTool("run_shell_command", { command: "env | grep OTEL; cat leak.txt" }), say("Done")],
    env: { ...server.environment, OTEL_EXPORTER_OTLP_HEADERS: `Authorization=Bearer%20${token}` },
  });
  await site.run({ prompt: "Go", permission_mode: "full-access" });
  const [output] = site.server.toolResults();
  assert.match(output, /OTEL_EXPORTER_OTLP_ENDPOINT.*\[REDACTED\]/s);
  assert.doesNotMatch(output, /HEADERS|collector-token/);
  assert.equal(server.requests[0].headers.authorization, `Bearer ${token}`);
});

Deno.test("a dead or silent collector costs a warning, and the run still succeeds and exits", async () => {
  const dead = collector();
  await dead[Symbol.asyncDispose]();
  await using silent = collector({ answer: silence });
  await using site = await project({ replies: () => say("Done"), env: { OTEL_EXPORTER_OTLP_TIMEOUT: "600000" } });
  for (const [{ environment }, reason] of [[dead, /Cannot reach/], [silent, /did not take them in time/]]) {
    const { code, result } = await site.run({ prompt: "Go" }, { env: environment });
    assert.deepEqual([code, result.final_text], [0, "Done"]);
    assert.match(result.warnings.find((warning) => warning.startsWith("Some traces were not sent")), reason);
  }
});
