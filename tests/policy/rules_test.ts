import assert from "node:assert/strict";
import * as z from "../../src/libs/zod.ts";
import { ruleSchema, specRuleSchema } from "../../src/policy/rule_schema.ts";
import { fixture, shell, TOOLS } from "./fixture.ts";

const MODES = ["read-only", "plan", "workspace-write", "full-access"];
const WRITE = { file_path: "a.txt", content: "" };

Deno.test("each mode has its defaults", async () => {
  await using at = await fixture();
  const table = [
    ["read_file", { file_path: "a" }, "allow allow allow allow"],
    ["todo_write", {}, "allow allow allow allow"],
    ["write_file", WRITE, "deny deny allow allow"],
    ["plan_save", {}, "deny allow allow allow"],
    ["save_memory", { scope: "project" }, "deny deny allow allow"],
    ["save_memory", { scope: "user" }, "deny deny ask allow"],
    ["run_shell_command", { command: "ls" }, "deny allow allow allow"],
    ["run_shell_command", { command: "make" }, "deny deny ask allow"],
    ["web_fetch", { url: "https://api.github.com/x" }, "ask allow allow allow"],
    ["web_fetch", { url: "https://github.com.example.org" }, "ask ask ask allow"],
    ["web_fetch", { url: "https://r.jina.ai/https://example.org" }, "ask ask ask allow"],
    ["web_fetch", { url: "http://[::1]:8080/" }, "ask deny deny allow"],
    ["web_fetch", { url: "LOCALHOST.:80" }, "ask deny deny allow"],
    ["web_search", { query: "a" }, "ask ask ask allow"],
    ["mcp_db_query", {}, "allow allow allow allow"],
    ["mcp_db_drop", {}, "deny ask ask allow"],
  ];
  for (const [tool, args, expected] of table) {
    const got = await Promise.all(MODES.map((mode) => at.policy(mode, {}, { attended: true }).action(tool, args)));
    assert.equal(got.join(" "), expected, `${tool} ${JSON.stringify(args)}`);
  }
});

Deno.test("a denial names its origin and gives the rule as written", async () => {
  await using at = await fixture();
  const rule = { tool: "write_.*", action: "DENY", note: "x" };
  const denial = async (mode, rules) => {
    const { reason, rule } = await at.policy(mode, rules).call("write_file", WRITE);
    return [reason, rule];
  };
  assert.deepEqual(await denial("full-access", { user: [rule] }), ["user-rule:write_.*", rule]);
  assert.deepEqual(await denial("plan", { user: [rule], spec: [rule] }), ["injected:run-spec:write_.*", rule]);
  assert.deepEqual(await denial("read-only", { spec: [rule], managed: [rule] }), ["managed-policy:write_.*", rule]);
  assert.deepEqual(await denial("workspace-write", { project: [rule] }), ["project-rule:write_.*", rule]);
  assert.deepEqual(await denial("read-only", { spec: [rule] }), ["mode-preset:read-only", undefined]);
  assert.deepEqual(await denial("plan", {}), ["mode-preset:write_file", { tool: "write_file", action: "deny" }]);
});

Deno.test("a deny beats every allow, an ask beats the spec, and an approval answers an ask", async () => {
  await using at = await fixture();
  const [allow, ask, deny] = ["allow", "ask", "deny"].map((action) => ({ tool: "*", action }));
  const table = [
    [{ user: [allow, deny] }, "deny"],
    [{ approval: [allow], spec: [allow], project: [deny] }, "deny"],
    [{ user: [ask], spec: [allow] }, "ask"],
    [{ user: [{ tool: "*", action: "maybe" }] }, "ask"],
    [{ user: [ask], project: [allow], managed: [allow] }, "ask"],
    [{ user: [allow, ask] }, "allow"],
    [{ user: [ask], approval: [allow] }, "allow"],
  ];
  for (const [rules, expected] of table) {
    for (const mode of MODES.slice(1)) {
      const policy = at.policy(mode, rules);
      const got = [await policy.action("read_file", { file_path: "a" }), (await policy.command("ls")).action];
      assert.deepEqual(got, [expected, expected], `${mode} ${JSON.stringify(rules)}`);
    }
  }
});

Deno.test("allow rules open MCP tools in read-only mode, and never a tool that writes", async () => {
  await using at = await fixture();
  const everything = { spec: [{ tool: "*", action: "allow" }] };
  assert.equal(await at.policy("read-only", everything).action("mcp_db_drop"), "allow");
  assert.equal(await at.policy("read-only", everything).action("deploy"), "deny");
  for (const mode of ["read-only", "plan"]) {
    assert.equal(await at.policy(mode, everything).action("write_file", WRITE), "deny");
  }
  const narrow = at.policy("read-only", {
    spec: [{ tool: "mcp_db_insert", action: "allow", args: { table: "^log$" } }],
  });
  assert.equal(await narrow.action("mcp_db_insert", { table: "log" }), "allow");
  assert.equal(await narrow.action("mcp_db_insert", { table: "users" }), "deny");
});

Deno.test("a tool pattern fits whole names, as a glob or as a regular expression", async () => {
  await using at = await fixture();
  const denied = (tool) =>
    Object.keys(TOOLS).filter((name) =>
      !at.policy("full-access", { user: [{ tool, action: "deny" }] }).offers(TOOLS[name], true)
    );
  assert.deepEqual(denied("mcp_db_*"), ["mcp_db_query", "mcp_db_insert", "mcp_db_drop"]);
  assert.deepEqual(denied("*_drop"), ["mcp_db_drop"]);
  assert.deepEqual(denied("write_file|replace"), ["write_file", "replace", "apply_patch"]);
  assert.deepEqual(denied("mcp_(?!db_query).*"), ["mcp_db_insert", "mcp_db_drop"]);
  assert.deepEqual(denied("(?i)GLOB"), ["glob"]);
  assert.deepEqual(denied("file"), []);
});

Deno.test("arguments that are not text are spelled as in Python", async () => {
  await using at = await fixture();
  const args = { flag: true, nothing: null, list: ["a", "it's", 1], map: { k: false } };
  const patterns = {
    flag: "^True$",
    nothing: "^None$",
    list: `^\\['a', "it's", 1\\]$`,
    map: "^{'k': False}$",
    absent: "^$",
    constructor: "^$",
  };
  const policy = at.policy("full-access", { user: [{ tool: "deploy", action: "deny", args: patterns }] });
  assert.equal(await policy.action("deploy", args), "deny");
  assert.equal(await policy.action("deploy", { ...args, flag: false }), "allow");
});

Deno.test("a blocklist in an allow rule allows nothing", async () => {
  await using at = await fixture();
  const rule = (domain) => ({ user: [{ tool: "web_fetch", action: "allow", domain }] });
  const fetches = (policy, urls) => Promise.all(urls.map((url) => policy.action("web_fetch", { url })));
  const both = at.policy(
    "workspace-write",
    rule({ allowlist: [".example.org", "bücher.example"], blocklist: ["bad.example.org"] }),
  );
  assert.deepEqual(
    await fetches(both, [
      "example.org/a",
      "https://A.Example.org:8",
      "https://bücher.example",
      "https://bad.example.org",
      "https://example.org@other.example",
      "https://notexample.org",
    ]),
    ["allow", "allow", "allow", "ask", "ask", "ask"],
  );
  assert.deepEqual(await fetches(at.policy("workspace-write", rule({ blocklist: ["example.org"] })), ["example.org"]), [
    "ask",
  ]);
});

Deno.test("a pattern that cannot be matched in bounded time restricts, never allows, and warns", async () => {
  await using at = await fixture();
  await at.policy("workspace-write", { user: [shell("allow", "(m)\\1?ake")] }).expect("ask", ["make"]);
  const policy = at.policy("workspace-write", {
    user: [shell("deny", "(a)\\1"), { tool: "read_fil", action: "deny" }],
  });
  await policy.expect("deny", ["ls"]);
  const [unbounded, unmatched] = policy.unmatchedRules(Object.keys(TOOLS), []);
  assert.match(unbounded, /applies to every value.*back-reference/);
  assert.equal(unmatched, 'The deny rule for "read_fil" in user fits no tool; did you mean "read_file"?');
});

Deno.test("the suggested rule is a valid spec rule that allows the call and not its neighbour", async () => {
  await using at = await fixture();
  const commands = [
    "make",
    "npm ci && npm test -- --grep 'a.b' | tee log",
    "PATH=. x $((n)) \\\n y",
    "python3 - <<E\nprint(1)\nE\n",
    "A=1",
    "é 😀 [x]",
  ];
  const calls = [
    ...commands.map((command) => ["run_shell_command", { command }, { command: `${command}\nother` }]),
    ["web_fetch", { url: "https://example.org/a" }, { url: "https://sub.example.org" }],
    ["save_memory", { scope: "user" }],
    ["mcp_db_drop", {}],
  ];
  for (const [tool, args, neighbour] of calls) {
    const { action, suggestedRule } = await at.policy().call(tool, args);
    assert.equal(action, "ask");
    const rule = { ...z.parse(specRuleSchema, JSON.parse(JSON.stringify(suggestedRule))), action: "allow" };
    for (const origin of ["spec", "approval"]) {
      const policy = at.policy("workspace-write", { [origin]: [rule] });
      assert.equal(await policy.action(tool, args), "allow", JSON.stringify(rule));
      if (neighbour) assert.equal(await policy.action(tool, neighbour), "ask");
    }
  }
});

Deno.test("only tools that could run are offered", async () => {
  await using at = await fixture();
  const hidden = (policy, canAsk) => Object.keys(TOOLS).filter((name) => !policy.offers(TOOLS[name], canAsk)).join(" ");
  assert.equal(hidden(at.policy(), true), "");
  assert.equal(hidden(at.policy(), false), "web_fetch web_search mcp_db_drop");
  assert.equal(hidden(at.policy("plan"), true), "write_file replace apply_patch save_memory");
  assert.equal(
    hidden(at.policy("read-only", { spec: [shell("allow", "^ls")] }), false),
    "write_file replace apply_patch web_fetch web_search save_memory plan_save deploy mcp_db_insert mcp_db_drop",
  );
  assert.deepEqual(MODES.map((mode) => at.policy(mode).commands), ["none", "inspection", "inspection", "allowed"]);
  assert.deepEqual(MODES.map((mode) => at.policy(mode, { spec: [shell("allow", "x")] }).commands), [
    "allowed",
    "inspection",
    "allowed",
    "allowed",
  ]);
  assert.equal(at.policy("full-access", { user: [{ tool: "run_*", action: "deny" }] }).commands, "none");
});

Deno.test("the policy describes its rules in the order in which they are tried", async () => {
  await using at = await fixture();
  const [allow, deny] = [shell("allow", "a"), shell("deny", "b")];
  assert.deepEqual(at.policy("full-access", { user: [allow, deny] }).describe(), {
    mode: "full-access",
    rules: [deny, allow, { tool: "*", action: "allow" }],
    loadedSources: ["preset:full-access", "user"],
  });
});

Deno.test("a rule file keeps extra keys, and a spec's rule has none", () => {
  assert.deepEqual(z.parse(ruleSchema, { action: "deny", note: ["x"] }), { action: "deny", note: ["x"] });
  assert.equal(z.safeParse(ruleSchema, { args: { command: 1 } }).success, false);
  assert.equal(z.safeParse(specRuleSchema, { tool: "x", action: "deny" }).success, false);
  assert.equal(z.safeParse(specRuleSchema, {}).success, false);
});

Deno.test("a host that is listed as people paste it is still restricted, and allows no more than it says", async () => {
  await using at = await fixture();
  const fetched = async (action, entry, url) => {
    const rule = { tool: "web_fetch", action, domain: { allowlist: [entry] } };
    return await at.policy("workspace-write", { user: [rule] }).action("web_fetch", { url });
  };
  const cases = [
    ["*.example.org", "https://a.example.org", "deny", "allow"],
    ["*.example.org", "https://example.org", "ask", "ask"],
    [" Example.org. ", "https://example.org", "deny", "allow"],
    ["2001:db8:0::1", "https://[2001:db8::1]/", "deny", "allow"],
    ["https://example.org/", "https://example.org", "deny", "ask"],
    ["example.org/docs", "https://example.org/admin", "deny", "ask"],
    ["example.org:8443", "https://example.org", "deny", "ask"],
  ];
  for (const [entry, url, ...wanted] of cases) {
    assert.deepEqual([await fetched("deny", entry, url), await fetched("allow", entry, url)], wanted, entry);
  }
});

Deno.test("a rule that goes by an argument which its tool lacks, or lists what is no host, warns", async () => {
  await using at = await fixture();
  const policy = at.policy("workspace-write", {
    user: [
      { tool: "read_file", action: "deny", args: { path: "^secrets/" } },
      { tool: "web_fetch", action: "allow", domain: { allowlist: ["example.org/docs", "*.example.org", "::1"] } },
      { tool: "read_file|glob", action: "deny", args: { file_path: "^secrets/" } },
      { tool: "deploy", action: "deny", args: { anything: "x" } },
    ],
  });
  assert.deepEqual(policy.unmatchedRules(Object.keys(TOOLS), Object.values(TOOLS)), [
    'The deny rule for "read_file" in user goes by "path", which is no argument of that tool (it has: ' +
    `${Object.keys(TOOLS.read_file.parameters.properties).join(", ")})`,
    'The allow rule for "web_fetch" in user lists "example.org/docs", which is not a host; ' +
    "write example.org, or .example.org for its subdomains too",
  ]);
});

Deno.test("a domain entry that is a list or a regular expression is reported, since it fits no host", async () => {
  await using at = await fixture();
  const blocklist = ["a.org,b.org", "a.org|b.org", "^a.org$"];
  const policy = at.policy("workspace-write", { user: [{ tool: "web_fetch", action: "deny", domain: { blocklist } }] });
  const warnings = policy.unmatchedRules(Object.keys(TOOLS), []);
  assert.deepEqual(warnings.map((warning) => /lists "(.*)", which is not a host/.exec(warning)[1]), blocklist);
});

Deno.test("a pattern that is no regular expression restricts by its wildcards, or else warns", async () => {
  await using at = await fixture();
  const policy = at.policy("workspace-write", {
    user: [shell("deny", "*deploy*"), shell("deny", "^rm (-r"), shell("allow", "*test")],
  });
  await policy.expect("deny", ["make deploy", "ls; ./ci/deploy.sh now"]);
  await policy.expect("ask", ["npm test"]);
  assert.deepEqual(
    policy.unmatchedRules(Object.keys(TOOLS), []).map((warning) =>
      warning.match(/^The (\w+).*no regular expression \((.*) at/).slice(1)
    ),
    [
      ["deny", "missing )"],
      ["allow", "nothing to repeat"],
    ],
  );
});
