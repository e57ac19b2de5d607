import assert from "node:assert/strict";
import * as fc from "fast-check";
import { loadSpec } from "../../src/run/spec/load.ts";
import { tempWorkspace } from "../support/workspace.ts";
import { load, refusalOf } from "./support.ts";

const DEFAULTS = {
  permission_mode: "workspace-write",
  auto: false,
  interaction_policy: "reject",
  max_iterations: 100,
  replay: false,
  tools: {},
  skills: [],
  mcp_servers: {},
  setup: [],
  cwd: Deno.cwd(),
  parameters: {},
  permissions: { allow: [], deny: [] },
  sandbox: {},
  plugins: [],
  attachments: [],
  budget: {},
  output: { format: "text" },
};

Deno.test("a prompt alone gets every default", async () => {
  assert.deepEqual(await load("prompt: Hello"), { ...DEFAULTS, prompt: "Hello" });
});

Deno.test("every field is resolved, and each path starts where it should", async () => {
  await using root = await tempWorkspace({ "work/": "", "ci/review.schema.json": '{"type": "object"}' });
  const text = `
$schema: ./spec.schema.json
prompt: Fix it
instructions: Be brief
cwd: work
provider: DEEPSEEK
model: m
base_url: http://localhost:1/v1
api: responses
reasoning_effort: high
fallback_models: [n]
context_tokens: 32768
permission_mode: read-only
interaction_policy: continue
permissions: {allow: [{tool: a, args: {command: ^npm}}], deny: [{tool: b, domain: {blocklist: [x.test]}}]}
sandbox: {network: ["db.test:5432"], writable: [~/.cache], readable: [in], unreadable: [/x], env: [NPM_TOKEN], required: true}
tools: {enabled: [glob]}
skills: [review]
plugins: [plugin]
mcp_servers: {docs: {command: docs-server, trust: true}}
attachments: [build.log]
resume: latest
setup: [npm ci]
verify: {commands: [npm test], attempts: 2, timeout: 1h30m, protect: [tests/**]}
max_iterations: 7
budget: {time: 10m, tokens: 500000, tool_calls: 200, cost_usd: 2.5}
pricing: {input: 1.25, cached_input: 0.125, output: 10}
replay: true
output: {format: jsonl, schema: review.schema.json, patch: fix.patch}`;
  const source = { text, name: "task.yaml", folder: root.at("ci") };

  const spec = await loadSpec({ source, overrides: {}, parameters: {}, processDirectory: root.path, home: "/h" });

  assert.deepEqual(spec, {
    auto: false,
    prompt: "Fix it",
    instructions: "Be brief",
    parameters: {},
    cwd: root.at("work"),
    provider: "DEEPSEEK",
    model: "m",
    base_url: "http://localhost:1/v1",
    api: "responses",
    reasoning_effort: "high",
    fallback_models: ["n"],
    context_tokens: 32768,
    permission_mode: "read-only",
    interaction_policy: "continue",
    permissions: {
      allow: [{ tool: "a", args: { command: "^npm" }, action: "allow" }],
      deny: [{ tool: "b", domain: { blocklist: ["x.test"] }, action: "deny" }],
    },
    sandbox: {
      network: ["db.test:5432"],
      writable: ["/h/.cache"],
      readable: [root.at("work/in")],
      unreadable: ["/x"],
      env: ["NPM_TOKEN"],
      required: true,
    },
    tools: { enabled: ["glob"] },
    skills: ["review"],
    plugins: [root.at("ci/plugin")],
    mcp_servers: { docs: { command: "docs-server", trust: true } },
    attachments: [root.at("work/build.log")],
    resume: "latest",
    setup: ["npm ci"],
    verify: { commands: ["npm test"], attempts: 2, timeoutMs: 5_400_000, protect: ["tests/**"] },
    max_iterations: 7,
    budget: { timeMs: 600_000, tokens: 500000, toolCalls: 200, costUsd: 2.5 },
    pricing: { input: 1.25, cached_input: 0.125, output: 10 },
    replay: true,
    output: { format: "jsonl", schema: { type: "object" }, patch: root.at("work/fix.patch") },
  });
});

Deno.test("a list of commands is the short form of verify", async () => {
  const { verify } = await load("prompt: p\nverify: [make test]");
  assert.deepEqual(verify, { commands: ["make test"], attempts: 3, timeoutMs: 600_000, protect: [] });
});

Deno.test("flags replace the spec's fields, and leave the rest of output alone", async () => {
  const spec = await load("prompt: a\nmodel: m\nskills: [x]\nreplay: true\noutput: {format: text, patch: /p}", {
    overrides: { prompt: "b", model: undefined, skills: ["y"], replay: false, output: { format: "json" } },
  });
  assert.deepEqual(spec, {
    ...DEFAULTS,
    prompt: "b",
    model: "m",
    skills: ["y"],
    output: { format: "json", patch: "/p" },
  });
});

Deno.test("a spec reads the same however it was saved", async () => {
  const expected = { ...DEFAULTS, prompt: "One\nTwo\n", replay: true, max_iterations: 5 };
  for (
    const text of [
      "\uFEFFprompt: |\r\n  One\r\n  Two\r\nreplay: yes\r\nmax_iterations: '5'\r\noutput: {format: TEXT}",
      '{\n\t"prompt": "One\\nTwo\\n",\n\t"replay": "true",\n\t"max_iterations": 5,\n\t"model": null\n}',
      '---\n<<: {replay: On, max_iterations: 5.0}\nprompt: "One\\nTwo\\n"\npermissions:\n  deny:\n    # - tool: x\n---\n',
    ]
  ) assert.deepEqual(await load(text), expected);
});

Deno.test("yes and no are booleans only where a boolean belongs", async () => {
  const spec = await load(`
prompt: no
sandbox: {network: no}
mcp_servers: {a: {command: x, trust: yes}}
output: {schema: {enum: [yes, no, null], default: null}}`);
  assert.deepEqual([spec.prompt, spec.sandbox, spec.mcp_servers, spec.output.schema], [
    "no",
    { network: false },
    { a: { command: "x", trust: true } },
    { enum: ["yes", "no", null], default: null },
  ]);
});

Deno.test("a fault is named by file, line and field, with its fix", async () => {
  const cases = {
    "prompt: p\npermision_mode: plan": 'task.yaml:2: permision_mode: unknown field; did you mean "permission_mode"?',
    "prompt: p\nmaxIterations:": 'task.yaml:2: maxIterations: unknown field; did you mean "max_iterations"?',
    "prompt: p\npermission_mode: readonly": 'task.yaml:2: permission_mode: unknown value; did you mean "read-only"?',
    "prompt: p\nmodel: 4.1": "task.yaml:2: model: expected text, found a number; put it in quotes",
    "prompt: p\npermissions:\n  deny:\n    - tool: a\n    - tool: b\n      action: deny":
      "task.yaml:6: permissions.deny[1].action: unknown field; expected one of tool, args, domain",
    "prompt: p\npermissions:\n  allow:\n    - args: {}": "task.yaml:4: permissions.allow[0].tool: is required: text",
    "prompt: p\nverify:\n  commands: [a]\n  atempts: 2":
      'task.yaml:4: verify.atempts: unknown field; did you mean "attempts"?',
    "prompt: p\nskills: 5": "task.yaml:2: skills: expected a list, found a number",
    "prompt: p\nbudget:\n  time: soon":
      "task.yaml:3: budget.time: expected a duration such as 90s, 10m or 1h30m, of at most 24d",
    "prompt: p\nbudget: {tokens: 0}": "task.yaml:2: budget.tokens: must be at least 1",
    "prompt: p\ntools: {enabled: [a], disabled: [b]}": "task.yaml:2: tools: give enabled or disabled, not both",
    "prompt: p\nsandbox:\n  network: [https://x.test]": "task.yaml:3: sandbox.network[0]: expected a host or host:port",
    "prompt: p\nbase_url: localhost:8000": "task.yaml:2: base_url: expected an http:// or https:// URL",
    "prompt: p\ncwd: /no/such/folder": "task.yaml:2: cwd: The working directory /no/such/folder does not exist",
    "prompt: p\noutput: {schema: /no/such.json}": "task.yaml:2: output.schema: /no/such.json does not exist",
    '{\n"prompt": "p",\n"modle": "m"}': 'task.yaml:3: modle: unknown field; did you mean "model"?',
    "prompt: p\nmodel: a\nmodel: b": 'task.yaml:3: the key "model" is repeated; keep one',
    "prompt: p\noutput:\n\tformat: json": "task.yaml:3: not valid YAML: indent with spaces, not tabs",
    "prompt: {{ task }}": 'task.yaml:1: not valid YAML: put text that starts with "{{" or "[" in quotes',
    "prompt: a\n---\nprompt: b": 'task.yaml: holds 2 documents; remove the inner "---"',
    "prompt: p\npermissions: {allow: [{tool: a, args: {command: }}]}":
      "task.yaml:2: permissions.allow[0].args.command: expected text, found nothing",
    "prompt: p\ntools:\n  enabled:": "task.yaml:3: tools.enabled: expected a list, found nothing",
    "```yaml\nprompt: p\n```": "task.yaml:1: not valid YAML: remove the Markdown fence around it",
    "Fix the test": 'task.yaml: expected a mapping of fields, such as "prompt: Fix the test"',
    "": "task.yaml: prompt: is required: say what to do",
  };
  for (const [text, message] of Object.entries(cases)) assert.equal(await refusalOf(text), message);
});

Deno.test("a fault in a flag is not blamed on the file", async () => {
  assert.equal(
    await refusalOf("prompt: p\ncwd: .", { overrides: { cwd: "/no/such" } }),
    "command line: cwd: The working directory /no/such does not exist",
  );
});

Deno.test("a secret is refused wherever it stands, and is not repeated", async () => {
  const token = "ghp_" + "a1B2".repeat(9);
  const cases = [
    ["api_key: hunter2", "api_key", "hunter2"],
    [`instructions: Use ${token}`, "instructions", token],
    [`setup: ["curl -u x:${token} x.test"]`, "setup[0]", token],
    ["base_url: https://me:hunter2@x.test/v1", "base_url", "hunter2"],
    ["base_url: https://x.test/v1?api-key=hunter2", "base_url", "hunter2"],
    ["instructions: See postgres://app:Zx81kqp02mmW@db.test", "instructions", "Zx81kqp02mmW"],
    ["mcp_servers: {a: {command: x, env: {DB_PASSWORD: hunter2}}}", "mcp_servers.a.env.DB_PASSWORD", "hunter2"],
    ["mcp_servers: {a: {command: x, args: [--token=hunter2]}}", "mcp_servers.a.args[0]", "hunter2"],
    ["mcp_servers: {a: {url: 'http://x.test', headers: {Authorization: Bearer hunter2}}}", "Authorization", "hunter2"],
    [`mcp_servers: {${token}: {}}`, "mcp_servers", token],
  ];
  for (const [line, field, secret] of cases) {
    const message = await refusalOf(`prompt: p\n${line}`);
    assert.match(message, /^task\.yaml:2: .*must not hold secrets/);
    assert.ok(message.includes(field) && !message.includes(secret), message);
  }
});

Deno.test("talk of secrets, and references to them, are fine", async () => {
  const spec = await load(`
prompt: "Reset the password: see password=changeme123 and postgres://user:password@localhost. The API_KEY is missing."
sandbox: {env: [NPM_TOKEN]}
permissions: {deny: [{tool: a, args: {token: ".*"}}]}
output: {schema: {properties: {password: {type: string}}}}
mcp_servers:
  token: {command: x, args: [--token=$T], env: {API_KEY: "\${KEY}", SSH_KEY: ~/.ssh/id, USE_TOKEN: "true"}}
  b: {url: "https://x.test/mcp?key=$K", headers: {Authorization: Bearer $TOKEN}}`);
  assert.deepEqual(Object.keys(spec.mcp_servers), ["token", "b"]);
});

Deno.test("alias bombs, cycles, deep nesting and huge files are refused", async () => {
  const levels = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`);
  assert.match(await refusalOf(["a0: &a0 [x]", ...levels].join("\n")), /too large with its aliases written out/);
  assert.match(await refusalOf(`a: &a ${"x".repeat(100_000)}\nb: [${"*a,".repeat(100)}]`), /too large/);
  assert.match(await refusalOf("a: &a [*a]"), /nested more than 64 levels/);
  assert.match(await refusalOf("[".repeat(100_000)), /nesting exceeded/);
  assert.match(await refusalOf(`prompt: ${"x".repeat(5_000_000)}`), /larger than 4194304 bytes/);
});

Deno.test("any value is either a spec or an invalid_spec error", async () => {
  const fields = fc.constantFrom(...Object.keys(DEFAULTS), "prompt", "verify", "pricing", "__proto__", "constructor");
  const specs = fc.oneof(fc.jsonValue(), fc.dictionary(fields, fc.jsonValue(), { maxKeys: 3 }));
  await fc.assert(
    fc.asyncProperty(specs, async (value) => {
      for (const source of [{ value }, { text: JSON.stringify(value), name: "task.json", folder: "/" }]) {
        const outcome = await load("", { source, overrides: { prompt: "p" } }).catch((error) => error);
        assert.ok(outcome.prompt === "p" || outcome.code === "invalid_spec", outcome.stack);
      }
    }),
    { seed: 1, numRuns: 300 },
  );
});
