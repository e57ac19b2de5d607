import assert from "node:assert/strict";
import { keyFilesOf } from "../../src/extensions/mcp/config.ts";
import { expandVariables, fileMcpRegistry, inMemoryMcpRegistry } from "../../src/extensions/mcp/registry.ts";
import { extensionHost } from "../support/mcp_host.ts";
import { tempWorkspace } from "../support/workspace.ts";

const asFile = (value) => typeof value === "string" ? value : JSON.stringify({ mcpServers: value }, null, 2);

async function listed({ user, project, trusted = true, ...overrides }) {
  await using workspace = await tempWorkspace({
    ...user && { "home/mcp.json": asFile(user) },
    ...project && { ".agentao/mcp.json": asFile(project) },
  });
  const asked = [];
  const trustsProject = (what) => Promise.resolve(asked.push(what) && trusted);
  const host = extensionHost(workspace.path, { agentaoHome: workspace.at("home"), trustsProject, ...overrides });
  const servers = await fileMcpRegistry(host).listServers();
  return { servers, asked, warnings: host.warnings.map((text) => text.replaceAll(`${workspace.path}/`, "")) };
}

Deno.test("without files there is nothing to trust or report", async () => {
  assert.deepEqual(await listed({}), { servers: {}, asked: [], warnings: [] });
  assert.deepEqual(await listed({ project: {} }), { servers: {}, asked: [], warnings: [] });
  assert.deepEqual((await listed({ user: { a: { command: "a" } }, isolated: true })).servers, {});
});

Deno.test("an untrusted project adds no server, and cannot fail the run", async () => {
  assert.deepEqual(await listed({ project: { a: { command: "a" }, b: { required: true } }, trusted: false }), {
    servers: {},
    asked: ["MCP servers in .agentao/mcp.json (a, b)"],
    warnings: [],
  });
});

Deno.test("a trusted project adds servers, and replaces none of the user's", async () => {
  const { servers, warnings } = await listed({
    user: { a: { command: "mine" } },
    project: { a: { command: "theirs" }, b: { command: "b" } },
  });
  assert.deepEqual(servers, { a: { command: "mine" }, b: { command: "b" } });
  assert.deepEqual(warnings, [
    'Skipped the MCP server "a" in .agentao/mcp.json: home/mcp.json has one of that name, which wins',
  ]);
});

Deno.test("even a trusted project sets no token command, certificate or key file", async () => {
  const url = "https://docs.test/mcp";
  const entries = {
    a: { url, token_command: "cat token" },
    b: { url, client_cert: "me.pem" },
    c: { url, oauth: { client_id: "x", private_key_file: "me.key" } },
  };
  const { servers, warnings } = await listed({ project: entries });

  assert.deepEqual(servers, {});
  assert.deepEqual(warnings.map((text) => /cannot set ([\w.]+)/.exec(text)[1]), [
    "token_command",
    "client_cert",
    "oauth.private_key_file",
  ]);
  assert.deepEqual((await listed({ user: entries })).servers, entries);
  assert.deepEqual(
    keyFilesOf({ ...entries, d: { client_cert: "c.pem", client_key: "~/c.key" } }, {
      workingDirectory: "/w",
      home: "/h",
    }),
    ["/w/me.pem", "/w/me.key", "/h/c.key"],
  );
});

Deno.test("a bad file or entry is reported with its line, and the rest still loads", async () => {
  const { servers, warnings } = await listed({
    user: { good: { command: "a" }, typo: { comand: "b" }, empty: {} },
    project: '{ // Ours\n"mcpServers": {\n"a"}}',
  });
  assert.deepEqual(servers, { good: { command: "a" } });
  assert.match(warnings[0], /^Skipped a file of MCP servers: .agentao\/mcp.json:3: not valid JSON/);
  assert.deepEqual(warnings.slice(1), [
    'Skipped an MCP server: home/mcp.json:7: typo: comand: unknown field; did you mean "command"?',
    "Skipped an MCP server: home/mcp.json:9: empty: give a command or a url",
  ]);
  assert.match((await listed({ user: '{"mcpServers": []}' })).warnings[0], /expected servers by name/);
});

Deno.test("a bad entry that is required is an error", async () => {
  await assert.rejects(listed({ user: { a: { command: "a", timeout: -1, required: true } } }), {
    code: "invalid_spec",
  });
});

Deno.test("entries copied from other clients load", async () => {
  const entries = {
    a: { type: "local", command: ["npx", "docs"], environment: { PORT: 1 }, enabled: false },
    b: {
      serverUrl: "https://docs.test/sse",
      transport: "SSE",
      timeout: "30",
      autoApprove: ["x"],
      description: "Docs",
      title: "Docs",
      optional: true,
      tools: ["*"],
      env: null,
    },
  };
  const servers = {
    a: { command: "npx", args: ["docs"], env: { PORT: 1 }, disabled: true },
    b: { url: "https://docs.test/sse", type: "SSE", timeout: 30 },
  };
  for (const document of [entries, { servers: entries, inputs: [] }, { mcp_servers: entries }]) {
    const user = `\ufeff${JSON.stringify(document, null, "\t").replaceAll("\n", "\r\n")}`;
    assert.deepEqual(await listed({ user }), { servers, asked: [], warnings: [] });
  }
});

Deno.test("another client's restriction is never dropped in silence", async () => {
  const { servers, warnings } = await listed({ user: { a: { command: "a", excludeTools: ["drop"] } } });
  assert.deepEqual(servers, {});
  assert.match(warnings[0], /excludeTools: unknown field/);
  assert.deepEqual((await listed({ user: { a: { command: "a", tools: ["read"] } } })).servers, {});
});

Deno.test("an entry that needs a browser to sign in says so", async () => {
  const { warnings } = await listed({
    user: { a: { url: "https://a.test", oauth: { clientId: "1", callbackPort: 1 } } },
  });
  assert.match(warnings.join(), /a: oauth: sign-in through a browser is not supported/);
});

Deno.test("variables are filled in once, and unset ones are reported", () => {
  const unset = [];
  const config = {
    url: "${BASE}/mcp?$filter=1",
    args: ["$A-${A}-${env:A}", "${NONE:-plain}", "$NONE", "$constructor", "5$", 7],
    headers: { Authorization: "Bearer $B" },
    oauth: { client_id: "$A", scope: undefined },
    token_command: "echo $A",
  };
  assert.deepEqual(
    expandVariables(config, { A: "a", B: "$A", BASE: "https://docs.test" }, (name) => unset.push(name)),
    {
      url: "https://docs.test/mcp?$filter=1",
      args: ["a-a-a", "plain", "", "", "5$", "7"],
      headers: { Authorization: "Bearer $A" },
      oauth: { client_id: "a", scope: undefined },
      token_command: "echo $A",
    },
  );
  assert.deepEqual(unset, ["NONE", "constructor"]);
});

Deno.test("an in-memory registry is not changed through what it was given or gives", () => {
  const servers = { a: { command: "a" } };
  const registry = inMemoryMcpRegistry(servers);
  servers.a.command = "b";
  registry.listServers().a.command = "c";
  assert.deepEqual(registry.listServers(), { a: { command: "a" } });
});

Deno.test("comments and trailing commas are allowed, and the same characters in a value stay", async () => {
  const user =
    `// Mine\r\n{"servers": {\r\n/* "old": {"command": "x"}, */\r\n"a": {"url": "https://a.test/*,}",}, // Docs\r\n},}`;
  assert.deepEqual(await listed({ user }), { servers: { a: { url: "https://a.test/*,}" } }, asked: [], warnings: [] });
  assert.deepEqual(await listed({ user: "// Nothing yet" }), { servers: {}, asked: [], warnings: [] });
});
