import assert from "node:assert/strict";
import { addFormats, Ajv2020 } from "../../src/libs/json_schema.ts";
import { callTool, callTools, say } from "../support/model_server.ts";
import { project, root } from "../support/program.ts";

const published = (name) => Deno.readTextFileSync(`${root}docs/schema/${name}.json`);
const linesOf = (text) => text.trimEnd().split("\n").map((line) => JSON.parse(line));

function checker(name) {
  const ajv = new Ajv2020({ allowUnionTypes: true });
  addFormats(ajv);
  return ajv.compile(JSON.parse(published(name)));
}

Deno.test("the published schemas are what the program prints", async () => {
  await using site = await project();
  await Promise.all(["spec", "result", "event", "host-event", "replay"].map(async (name) => {
    const { stdout } = await site.agentao(["schema", name]);
    assert.ok(stdout === published(name), `Run: agentao schema ${name} > docs/schema/${name}.json`);
  }));
  const unknown = await site.agentao(["schema", "results"]);
  assert.deepEqual([unknown.code, unknown.stdout], [2, ""]);
  assert.match(unknown.stderr, /"results".*result/);
});

Deno.test("real specs, results, events and replay lines fit their schemas, and altered ones do not", async () => {
  const fits = Object.fromEntries(
    ["spec", "result", "event", "host-event", "replay"].map((name) => [name, checker(name)]),
  );
  await using site = await project({
    files: { "long.txt": "line\n".repeat(1900), ".agentao/agents/helper.md": "---\ndescription: Helps\n---\nHelp." },
    replies: [
      { ...callTool("todo_write", { todos: [{ content: "Work", status: "pending" }] }), reasoning: "First a plan" },
      callTools(
        callTool("read_file", { file_path: "long.txt" }),
        callTool("write_file", { file_path: "new.txt", content: "new" }),
        callTool("run_shell_command", { command: "echo hello" }),
        callTool("web_search", { query: "refused" }),
        callTool("ask_user", { question: "Which?", options: ["a", "b"] }),
        callTool("save_memory", { key: "colour", value: "Blue" }),
        callTool("no_such_tool"),
      ),
      callTool("agent_helper", { task: "Help" }),
      say(""),
      say(""),
      say('{"done": true}'),
      callTool("run_shell_command", { command: "make" }),
    ],
  });
  const common = { prompt: "Go", replay: true, sandbox: { required: false } };
  const specs = [
    {
      ...common,
      interaction_policy: "continue",
      permissions: { deny: [{ tool: "web_search" }] },
      pricing: { input: 1, output: 2 },
      setup: ["true"],
      verify: ["true"],
      output: { schema: { type: "object" } },
    },
    common,
    common,
    { prompt: "Go", cwd: "absent" },
  ];
  const seen = { spec: specs, result: [], event: [], replay: [] };
  for (const spec of specs) {
    const { stdout } = await site.agentao(["run", "--format", "jsonl"], { input: JSON.stringify(spec) });
    const { result } = linesOf(stdout).at(-1);
    seen.event.push(...linesOf(stdout));
    seen.result.push(result);
    if (result.replay_path) seen.replay.push(...linesOf(await Deno.readTextFile(result.replay_path)));
  }
  assert.deepEqual(seen.result.map(({ error }) => error?.type), [
    undefined,
    "permission_required",
    "runtime_error",
    "invalid_spec",
  ]);
  assert.ok(new Set(seen.event.map(({ type }) => type)).size >= 20);
  for (const [name, values] of Object.entries(seen)) {
    assert.deepEqual(values.filter((value) => !fits[name](value)), [], name);
  }

  const completed = seen.event.find(({ type }) => type === "tool_completed");
  const line = seen.replay.find(({ kind }) => kind === "tool_result");
  const altered = [
    ["spec", { ...common, permission_mode: "all" }],
    ["result", { ...seen.result[0], changes: undefined }],
    ["result", { ...seen.result[1], error: { type: "unheard_of", message: "" } }],
    ["event", { ...completed, outcome: "fine" }],
    ["event", { ...completed, call_id: undefined }],
    ["event", { ...completed, surplus: 1 }],
    ["replay", { ...line, hash: "0" }],
    ["replay", { ...line, payload: { ...line.payload, content: 1 } }],
  ];
  assert.deepEqual(altered.filter(([name, value]) => fits[name](value)), []);
});
