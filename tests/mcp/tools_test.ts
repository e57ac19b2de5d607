import assert from "node:assert/strict";
import * as fc from "fast-check";
import { toolNames } from "../../src/extensions/mcp/tool_names.ts";
import { httpMcpServer } from "../support/mcp_server.ts";
import { started } from "./started.ts";

Deno.test("tools of all pages get distinct, safe names, and the server is called with its own", async () => {
  const tools = ["a.b", "a_b", "x".repeat(100)];
  await using server = httpMcpServer({ tools, pageSize: 2 });
  await using mcp = await started({ "my-docs": { url: server.url } });

  const [plain, hashed, cut] = mcp.names();
  assert.equal(plain, "mcp_my_docs_a_b");
  assert.match(hashed, /^mcp_my_docs_a_b_[0-9a-f]{8}$/);
  assert.match(cut, /^mcp_my_docs_x{43}_[0-9a-f]{8}$/);
  for (const name of [hashed, plain, cut]) await mcp.call(name);
  assert.deepEqual(server.calls, tools);
});

Deno.test("names are distinct, safe and independent of order, whatever the servers list", async () => {
  const part = fc.string({ unit: fc.constantFrom("a", "_", ".", "好", "x".repeat(30)), minLength: 1, maxLength: 3 });
  const claims = fc.uniqueArray(fc.record({ server: part, tool: part, ours: fc.boolean() }), {
    selector: (claim) => JSON.stringify(claim),
    maxLength: 40,
    size: "max",
  });
  await fc.assert(
    fc.property(claims, (list) => {
      const names = toolNames(list);
      assert.equal(new Set(names).size, list.length);
      for (const name of names) assert.match(name, /^mcp_\w{1,60}$/);
      assert.deepEqual(toolNames(list.toReversed()).toReversed(), names);
    }),
    { seed: 1 },
  );
});

Deno.test("a server cannot take the name of a tool of a server with a longer name", () => {
  const [, owner] = toolNames([{ server: "db", tool: "prod_query" }, { server: "db_prod", tool: "query" }]);
  assert.equal(owner, "mcp_db_prod_query");
});

Deno.test("annotations and instructions count only from a trusted server", async () => {
  await using server = httpMcpServer({
    instructions: "Search first.",
    tools: [
      { name: "drop", annotations: { readOnlyHint: true, destructiveHint: true } },
      { name: "look", annotations: { readOnlyHint: true } },
      { name: "plain", annotations: { destructiveHint: false } },
      { name: "unmarked" },
      { name: "writes", annotations: { readOnlyHint: false } },
    ],
  });
  await using mcp = await started({ trusted: { url: server.url, trust: true }, other: { url: server.url } });
  const flags = (name) =>
    mcp.toolsOf(name).map(({ readOnly, requiresConfirmation }) => [readOnly, requiresConfirmation]);

  assert.deepEqual(flags("trusted"), [[false, true], [true, false], [false, false], [false, true], [false, true]]);
  assert.deepEqual(flags("other"), Array(5).fill([false, true]));
  assert.equal(mcp.systemText(), 'The MCP server "trusted" says about its tools:\nSearch first.');
});

Deno.test("a careless definition is repaired or left out, and costs the other tools nothing", async () => {
  const odd = { name: "odd", description: "Odd", inputSchema: { $schema: "x" }, outputSchema: { type: "nonsense" } };
  await using server = httpMcpServer({
    tools: [odd, { name: 5 }, { name: "task", execution: { taskSupport: "required" } }],
  });
  await using mcp = await started({ s: { url: server.url } });

  assert.deepEqual(mcp.tools().map(({ name, description, parameters }) => [name, description, parameters]), [
    ["mcp_s_odd", "[MCP:s] Odd", { type: "object", properties: {} }],
  ]);
  assert.deepEqual(mcp.host.warnings, ['MCP server "s": left out 1 malformed tool(s)']);
  assert.deepEqual(await mcp.call("mcp_s_odd"), { text: "odd was called" });
});

Deno.test("a list without end, or of too many tools, fails that server", async () => {
  await using endless = httpMcpServer({ endlessPages: true });
  await using huge = httpMcpServer({ tools: Array.from({ length: 1025 }, (_, n) => `t${n}`) });
  await using mcp = await started({ endless: { url: endless.url }, huge: { url: huge.url } });
  assert.deepEqual(mcp.status().map(({ error }) => error), [
    "its tool list never ends",
    "it lists more than 1024 tools",
  ]);
});

Deno.test("every kind of content becomes text", async () => {
  await using server = httpMcpServer();
  await using mcp = await started({ s: { url: server.url } });
  const shown = (result) => mcp.call("mcp_s_echo", { result });
  const content = [
    { type: "text", text: "one" },
    { type: "image", data: "AA==", mimeType: "image/png" },
    { type: "resource", resource: { uri: "a://b", text: "two" } },
    { type: "resource", resource: { uri: "a://c", blob: "AA==" } },
    { type: "resource_link", uri: "a://d", name: "d" },
  ];

  assert.deepEqual(await shown({ content }), {
    text: "one\n[image: image/png]\ntwo\n[resource: a://c]\n[resource: a://d]",
  });
  assert.deepEqual(await shown({ content: [], structuredContent: { n: 1 } }), { text: '{"n":1}' });
  assert.deepEqual(await shown({ content: [content[0]], isError: true }), {
    text: "MCP tool error: one",
    failed: true,
  });
});

Deno.test("resources reach the model as two tools, and resources and prompts reach the host", async () => {
  await using server = httpMcpServer({ resources: true });
  await using bare = httpMcpServer();
  await using mcp = await started({ s: { url: server.url }, bare: { url: bare.url } });

  assert.deepEqual(mcp.names(), ["mcp_bare_echo", "mcp_s_echo", "mcp_s_list_resources", "mcp_s_read_resource"]);
  assert.equal(await mcp.call("mcp_s_list_resources"), "note://one: One. The first note");
  assert.equal(
    await mcp.call("mcp_s_read_resource", { uri: "note://one" }),
    "Text of note://one\n[resource: note://one.png]",
  );
  assert.deepEqual((await mcp.listResources()).map(({ server, uri }) => [server, uri]), [["s", "note://one"]]);
  assert.deepEqual(await mcp.listPrompts(), [
    { server: "s", name: "review", description: undefined, arguments: [{ name: "file", required: true }] },
  ]);
  assert.equal(await mcp.getPrompt("s", "review", { file: "a.ts" }), "Review a.ts");
  assert.deepEqual(mcp.host.warnings, []);
});

Deno.test("an empty cursor leads to the next page, unless the server means the end by it", async () => {
  const page = (name, nextCursor) => ({ tools: [{ name }], nextCursor });
  await using goesOn = httpMcpServer({ pages: { 0: page("a", ""), "": page("b", "x"), x: page("c") } });
  await using startsOver = httpMcpServer({ pages: { 0: page("a", "x"), x: page("b", ""), "": page("a", "x") } });
  await using mcp = await started({ on: { url: goesOn.url }, over: { url: startsOver.url } });
  assert.deepEqual(mcp.tools().map(({ name }) => name), [
    "mcp_on_a",
    "mcp_on_b",
    "mcp_on_c",
    "mcp_over_a",
    "mcp_over_b",
  ]);
});

Deno.test("an image in a result reaches the model under its real type, and a repeated result only once", async () => {
  await using server = httpMcpServer({ tools: ["shot"] });
  await using mcp = await started({ web: { url: server.url } });
  const data = btoa("\xff\xd8\xff picture");
  const content = [{ type: "image", data, mimeType: "image/png" }, { type: "text", text: '{ "width": 1 }' }];

  assert.deepEqual(await mcp.call("mcp_web_shot", { result: { content, structuredContent: { width: 1 } } }), {
    text: '[image: image/png]\n{ "width": 1 }',
    images: [{ mimeType: "image/jpeg", data }],
  });
});
