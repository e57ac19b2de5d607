import assert from "node:assert/strict";
import { connect, editing, select } from "../support/acp_editor.ts";
import { callTool, modelServer, say } from "../support/model_server.ts";
import { project, withoutShellWarning } from "../support/program.ts";

const write = (file_path) => callTool("write_file", { file_path, content: "x" });
const values = ({ configOptions }) => configOptions.map(({ currentValue }) => currentValue);

Deno.test("a mode holds for its own session, by either method", async () => {
  await using ide = await editing({ replies: ["a", "b", "c"].flatMap((name) => [write(name), say("Done")]) });
  const other = await ide.editor.session();
  assert.deepEqual(await ide.request("session/set_mode", { modeId: "read-only" }), { modeId: "read-only" });
  await ide.prompt("Write");
  await ide.editor.prompt(other, "Write");
  const options = await ide.request("session/set_config_option", { configId: "mode", value: "workspace-write" });
  await ide.prompt("Write");
  assert.deepEqual(await ide.work.contents(), { b: "x", c: "x" });
  assert.deepEqual(values(options), ["openai/test-model", "workspace-write"]);
  assert.deepEqual(ide.editor.updates("current_mode_update").map((it) => it.currentModeId), [
    "read-only",
    "workspace-write",
  ]);
});

Deno.test("a mode picked during a turn holds at once, and a model from the next turn on", async () => {
  let options;
  async function pickingMeanwhile() {
    await ide.request("session/set_mode", { modeId: "read-only" });
    options = await ide.request("session/set_config_option", { configId: "model", type: "value_id", value: "other" });
    return write("b");
  }
  await using ide = await editing({ replies: [write("a"), pickingMeanwhile, say("Done"), say("Hi")] });
  assert.deepEqual([await ide.prompt("Write"), await ide.prompt("Hi")], ["end_turn", "end_turn"]);
  assert.deepEqual(values(options), ["openai/other", "read-only"]);
  assert.deepEqual(await ide.work.contents(), { a: "x" });
  assert.deepEqual(ide.server.requests.map(({ body }) => body.model), [...Array(3).fill("test-model"), "other"]);
});

Deno.test("a write that is approved after a change to read-only does not happen", async () => {
  await using ide = await editing({
    homeFiles: { ".agentao/permissions.json": JSON.stringify({ rules: [{ tool: "write_file", action: "ask" }] }) },
    replies: [write("a"), say("Done")],
    answer: () => ide.request("session/set_mode", { modeId: "read-only" }).then(() => select("allow_once")),
  });
  await ide.prompt("Write");
  assert.deepEqual([await ide.work.contents(), ide.editor.updates("tool_call_update").at(-1).status], [{}, "failed"]);
});

Deno.test("a mode of the client's own is accepted with a warning, and changes no permission", async () => {
  await using ide = await editing({ replies: [write("a"), say("Done")] });
  await ide.request("session/set_mode", { modeId: "plan" });
  assert.deepEqual(await ide.request("session/set_mode", { modeId: "code" }), { modeId: "code" });
  await ide.prompt("Write");
  assert.deepEqual(await ide.work.contents(), {});
  assert.deepEqual(withoutShellWarning(ide.editor.log), [
    'warning: "code" is no permission mode, so plan stays in force',
  ]);
});

Deno.test("a saved mode can take rights from a new session, and gives it none", async () => {
  for (const [mode, expected] of [["read-only", "read-only"], ["full-access", "workspace-write"]]) {
    await using place = await project({ homeFiles: { ".agentao/settings.json": JSON.stringify({ mode }) } });
    await using editor = connect(place);
    await editor.initialize();
    const { modes } = await editor.request("session/new", { cwd: place.work.path, mcpServers: [] });
    assert.equal(modes.currentModeId, expected);
  }
});

Deno.test("each way to set the model changes the next request", async () => {
  await using ide = await editing({ replies: () => say("Hi") });
  const steps = [
    ["session/set_config_option", { configId: "model", value: "OpenAI/org/large" }],
    ["session/set_config_option", { configId: "model", value: "bare" }],
    ["_agentao.cn/set_model", { model: "other/literal" }],
    ["session/set_model", { contextLength: 32_000 }],
    ["session/set_model", { model: "small", maxTokens: 500 }],
  ];
  const results = [];
  for (const [method, params] of steps) {
    const result = await ide.request(method, params);
    results.push(result.configOptions ? values(result)[0] : result);
    await ide.prompt("Hi");
  }
  assert.deepEqual(results, [
    "openai/org/large",
    "openai/bare",
    { model: "other/literal" },
    { model: "other/literal", contextLength: 32_000, maxTokens: null },
    { model: "small", contextLength: 32_000, maxTokens: 500 },
  ]);
  const bodies = ide.server.requests.map(({ body }) => body);
  assert.deepEqual(bodies.map(({ model }) => model), ["org/large", "bare", "other/literal", "other/literal", "small"]);
  assert.equal(bodies.at(-1).max_tokens ?? bodies.at(-1).max_completion_tokens, 500);
});

Deno.test("another provider is used with its own key, and none can be brought along", async () => {
  await using second = modelServer([say("Hi")]);
  await using ide = await editing({
    env: { LOCAL_BASE_URL: second.url, LOCAL_MODEL: "own", LOCAL_API_KEY: "local-key-0123456789" },
  });
  const refused = [
    ["session/set_config_option", { configId: "model", value: "x", apiKey: "k" }, /apiKey: unknown field/],
    ["_agentao.cn/set_model", { model: "x", baseUrl: "u" }, /baseUrl: unknown field/],
    [
      "session/set_config_option",
      { configId: "model", value: "absent/x" },
      /"absent" is not set up.*openai\/absent\/x/,
    ],
    ["session/set_config_option", { configId: "model", value: "openai/" }, /names no model/],
    ["session/set_config_option", { configId: "mode", value: "code" }, /must be one of read-only/],
    ["session/set_model", {}, /Give model, contextLength or maxTokens/],
    ["session/set_model", { contextLength: 0 }, /contextLength: must be more than 0/],
  ];
  for (const [method, params, message] of refused) {
    const error = await ide.error(method, params);
    assert.equal(error.code, -32602);
    assert.match(error.message, message);
  }
  await ide.request("session/set_config_option", { configId: "model", value: "local/tiny" });
  await ide.prompt("Hi");
  const [{ body, headers }] = second.requests;
  assert.deepEqual([body.model, headers.authorization], ["tiny", "Bearer local-key-0123456789"]);
});

Deno.test("listed models join the picker, and the last list outlives a failure", async () => {
  const replies = [Response.json({ data: [{ id: "a" }, { id: "b" }] }), new Response("{}", { status: 401 })];
  await using endpoint = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, () => replies.shift());
  await using ide = await editing({ env: { OPENAI_BASE_URL: `http://127.0.0.1:${endpoint.addr.port}/v1` } });
  assert.deepEqual(await ide.request("session/list_models"), { models: ["a", "b"] });
  const [{ configOptions: [{ options }] }] = ide.editor.updates("config_option_update");
  assert.deepEqual(options.map(({ value }) => value), ["openai/test-model", "openai/a", "openai/b"]);
  const { models, warning } = await ide.request("session/list_models");
  assert.deepEqual(models, ["a", "b"]);
  assert.match(warning, /401/);
});
