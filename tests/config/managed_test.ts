import assert from "node:assert/strict";
import { allowsMcpServer, limitBudget, limitModeAndSandbox } from "../../src/config/managed.ts";
import { machine } from "./support.ts";

async function policy(written) {
  await using box = await machine({ "policy.json": written });
  return { ...(await box.load()).managed, path: "policy.json" };
}

const clamp = (managed, { budget, ...access }, warn) => ({
  ...limitModeAndSandbox(managed, access, warn),
  budget: limitBudget(managed, budget, warn),
});

Deno.test("the policy's deny rules come first, in an isolated run too", async () => {
  await using box = await machine({
    "policy.json": { deny: [{ tool: "web_*" }] },
    "home/.agentao/permissions.json": { rules: [{ action: "deny" }] },
  });
  const [first] = (await box.load({}, { isolated: true })).ruleSets;
  assert.deepEqual(first, {
    origin: "managed",
    source: box.at("policy.json"),
    rules: [{ tool: "web_*", action: "deny" }],
  });
});

Deno.test("a policy that cannot be used stops the run", async () => {
  const cases = [
    ["", /not valid JSON/],
    [{ max_mod: "plan" }, /did you mean "max_mode"/],
    [{ allowed_mcp_servers: [{ name: "docs" }] }, /give either a command or a url/],
    [{ budget: { cost_usd: 1 } }, /budget.cost_usd: needs pricing/],
  ];
  for (const [written, message] of cases) await assert.rejects(policy(written), { code: "invalid_spec", message });
});

Deno.test("mode, sandbox and budget are lowered to the policy's ceilings, and each cut is reported", async () => {
  const managed = await policy({
    sandbox: { required: true, network: ["db.test"], unix_sockets: false, extra_paths: false },
    budget: { time: "1m", tokens: 100, tool_calls: 5 },
  });
  const warnings = [];

  const granted = clamp(managed, {
    mode: "full-access",
    sandbox: { required: false, network: ["DB.test", "other.test"], writable: ["/x"], unreadable: ["/y"] },
    budget: { tokens: 500, toolCalls: 2 },
  }, (message) => warnings.push(message.replace("The managed policy (policy.json) ", "")));

  assert.deepEqual(granted, {
    mode: "workspace-write",
    sandbox: {
      required: true,
      network: ["DB.test"],
      unix_sockets: false,
      writable: [],
      readable: [],
      unreadable: ["/y"],
    },
    budget: { timeMs: 60_000, tokens: 100, toolCalls: 2 },
  });
  assert.deepEqual(warnings, [
    "lowers the mode from full-access to workspace-write",
    "sets sandbox.required to true",
    'sets sandbox.network to ["DB.test"]',
    "sets sandbox.writable to []",
    "lowers the budget's tokens from 500 to 100",
  ]);
});

Deno.test("a ceiling never raises what was asked for", async () => {
  const managed = await policy({ max_mode: "plan", sandbox: { network: ["db.test"] } });
  const granted = clamp(managed, { mode: "read-only", sandbox: {}, budget: {} }, assert.fail);
  assert.deepEqual(granted, { mode: "read-only", sandbox: { required: true }, budget: {} });
});

Deno.test("only endpoints at or below an allowed URL get requests", async () => {
  await using box = await machine({ "policy.json": { allowed_endpoints: ["https://gateway.test/team"] } });
  const { modelSettings } = await box.load({ OPENAI_MODEL: "m" });

  for (const baseUrl of ["https://gateway.test/team", "https://GATEWAY.test:443/team/v1/"]) {
    assert.equal(modelSettings({ baseUrl }).baseUrl, baseUrl);
  }
  for (
    const baseUrl of [
      "http://gateway.test/team",
      "https://gateway.test/teammate",
      "https://gateway.test/team/../other",
      "https://gateway.test/team/..%2Fother",
      "https://gateway.test.other.test/team",
      "https://gateway.test@other.test/team",
    ]
  ) assert.throws(() => modelSettings({ baseUrl }), { code: "invalid_spec", message: /does not allow the endpoint/ });
});

Deno.test("an MCP server is judged by what it runs or reaches, not by its name", async () => {
  const managed = await policy({
    allowed_mcp_servers: [{ command: "/opt/run", args: ["docs"] }, { name: "wiki", url: "https://mcp.test/wiki" }],
  });
  const cases = [
    ["any", { command: "/opt/run", args: ["docs"] }, true],
    ["any", { command: "/opt/run", args: ["other"] }, false],
    ["wiki", { url: "https://mcp.test/wiki/v2" }, true],
    ["other", { url: "https://mcp.test/wiki" }, false],
    ["wiki", { command: "sh", url: "https://mcp.test/wiki" }, false],
    ["any", { command: "/opt/run", args: ["docs"], url: "https://other.test" }, false],
  ];
  for (const [name, target, allowed] of cases) assert.equal(allowsMcpServer(managed, name, target), allowed);
  assert.equal(allowsMcpServer(await policy({}), "any", { command: "sh" }), true);
  assert.equal(allowsMcpServer(await policy({ allowed_mcp_servers: [] }), "any", { command: "sh" }), false);
});
