import assert from "node:assert/strict";
import { fingerprintSpec } from "../../src/run/batch/plan.ts";
import { toAgentOptions, toModelOptions } from "../../src/run/spec/agent_options.ts";
import { FIELDS, SPEC_FIELDS } from "../../src/run/spec/fields.ts";
import { root } from "../support/program.ts";
import { load } from "./support.ts";

/** For each field that is an option of the agent: a value other than its default, and the options that it must set. */
const SAMPLES = {
  instructions: ["Be brief", { projectInstructions: "Be brief" }],
  cwd: ["dev", { workingDirectory: "/dev" }],
  provider: ["LOCAL", { provider: "LOCAL" }],
  model: ["small", { model: "small" }],
  base_url: ["http://localhost:1/v1", { baseUrl: "http://localhost:1/v1" }],
  api: ["responses", { api: "responses" }],
  reasoning_effort: ["low", { reasoningEffort: "low" }],
  fallback_models: [["large"], { fallbackModels: ["large"] }],
  context_tokens: [9000, { maxContextTokens: 9000 }],
  permission_mode: ["read-only", { permissionMode: "read-only" }],
  auto: [true, { auto: true, interactionPolicy: "continue" }],
  keep_processes: [true, { keepProcesses: true, permissionMode: "full-access" }, { permission_mode: "full-access" }],
  interaction_policy: ["continue", { interactionPolicy: "continue" }],
  permissions: [{ deny: [{ tool: "a" }] }, { permissions: { allow: [], deny: [{ tool: "a", action: "deny" }] } }],
  sandbox: [{ writable: ["out"] }, { sandbox: { writable: ["/out"] } }],
  tools: [{ disabled: ["glob"] }, { disableTools: ["glob"] }],
  plugins: [["lint"], { pluginDirectories: ["/lint"] }],
  mcp_servers: [{ notes: { command: "notes" } }, { mcpServers: { notes: { command: "notes" } } }],
  verify: ["make check", { allowedCommands: ["make check"] }],
  max_iterations: [7, { maxIterations: 7 }],
  budget: [{ time: "2s", tool_calls: 3 }, { budget: { timeMs: 2000, toolCalls: 3 } }],
  pricing: [{ input: 1, cached_input: 2, output: 3 }, { pricing: { input: 1, cachedInput: 2, output: 3 } }],
  replay: [true, { replay: true }],
};

const loadAtRoot = (fields, input) =>
  load(JSON.stringify({ prompt: "Go", ...fields }), { processDirectory: "/", ...input });

async function optionsFor(fields) {
  const spec = await loadAtRoot(fields);
  return { ...toAgentOptions(spec), ...toModelOptions(spec) };
}

Deno.test("each field sets its options of the agent, and no others", async () => {
  assert.deepEqual(new Set(Object.keys(SAMPLES)), new Set(SPEC_FIELDS.filter((name) => !FIELDS[name].usedBy)));
  const defaults = await optionsFor({});
  for (const [name, [value, expected, needed]] of Object.entries(SAMPLES)) {
    const options = await optionsFor({ ...needed, [name]: value });
    assert.notDeepEqual(options, defaults, name);
    assert.deepEqual(options, { ...defaults, ...expected }, name);
  }
});

Deno.test("a field that is no option is named in the file that its row gives", () => {
  for (const [name, { usedBy }] of Object.entries(FIELDS)) {
    if (!usedBy?.startsWith("src/")) continue;
    assert.match(Deno.readTextFileSync(root + usedBy), new RegExp(String.raw`spec\.${name}\b|[{,] ${name}[,: ]`), name);
  }
});

/** Specs, their overrides, and the fingerprints under which release 0.5.0 stored their results. */
const RELEASED = [
  [{}, {}, "1dc2914aeaa4a01aa20f32c9570394a63a3474ed86f4a7f23260115b846b2e42"],
  [
    { cwd: "dev", model: "small", verify: ["make"], instructions: " " },
    { api: "chat", replay: true },
    "26c69f22ee33cbe57eede8d8b6417bef5547fa63100405afb35d33674992f845",
  ],
  [
    { $schema: "spec.json", output: { patch: "a.diff" }, verify: [] },
    { output: { format: "json" }, cwd: "." },
    "be282c1a2f2c05443d5d4634244b53c27cc7e7d628452a744ae4fa681ff7f721",
  ],
  [
    {
      parameters: [{ name: "file", default: "a.js" }],
      prompt: "Fix {{ file }}",
      instructions: "Be brief",
      provider: "LOCAL",
      base_url: "http://localhost:1/v1",
      reasoning_effort: "low",
      fallback_models: ["large"],
      context_tokens: 9000,
      permission_mode: "read-only",
      interaction_policy: "continue",
      permissions: { deny: [{ tool: "a", args: { b: "c" } }], allow: [{ tool: "d" }] },
      sandbox: { network: true, unreadable: ["private"], writable: ["out"] },
      tools: { disabled: ["glob"] },
      skills: ["review"],
      plugins: ["lint"],
      mcp_servers: { notes: { command: "notes" } },
      attachments: ["{{ file }}"],
      resume: "latest",
      setup: ["make setup"],
      verify: { commands: ["make"], timeout: "1m", protect: ["tests/**"] },
      max_iterations: 7,
      budget: { cost_usd: 1, time: "2s" },
      pricing: { input: 1, output: 3 },
      output: { schema: { type: "object" } },
    },
    {},
    "0968ef6eb522300dabaf6facbe0737638f5197f1702afb636d7145753a4cd737",
  ],
];

async function fingerprints() {
  const specs = await Promise.all(RELEASED.map(([fields, overrides]) => loadAtRoot(fields, { overrides })));
  return await Promise.all(specs.map((spec) => fingerprintSpec(spec, "/dev")));
}

Deno.test("a task keeps the fingerprint that the released version gave it", async () => {
  assert.deepEqual(await fingerprints(), RELEASED.map(([, , fingerprint]) => fingerprint));
});

Deno.test("a new field with a default changes only the fingerprints of tasks that set it", async () => {
  const before = await fingerprints();
  FIELDS.later = { ...FIELDS.replay };
  SPEC_FIELDS.push("later");
  try {
    assert.equal((await loadAtRoot({})).later, false);
    assert.deepEqual(await fingerprints(), before);
    assert.notEqual(await fingerprintSpec(await loadAtRoot({ later: true }), "/dev"), before[0]);
  } finally {
    delete FIELDS.later;
    SPEC_FIELDS.pop();
  }
});
