import assert from "node:assert/strict";
import { httpMcpServer } from "../support/mcp_server.ts";
import { eventually, tempWorkspace } from "../support/workspace.ts";
import { started } from "./started.ts";

const CALLED = { text: "echo was called" };
const status = (code, headers) => new Response(null, { status: code, headers });
const page = (code = 200) => new Response("<h1>Docs</h1>", { status: code, headers: { "content-type": "text/html" } });
const isCall = (message) => message?.method === "tools/call";
const entryFor = (type, server) => ({ type, url: type === "sse" ? server.sseUrl : server.url });

for (const type of ["Streamable-HTTP", "sse"]) {
  Deno.test(`${type}: every request has the entry's headers, whose secrets are masked`, async () => {
    await using server = httpMcpServer();
    const headers = { Authorization: "Bearer written-token-123", "X-Api-Key": "written-key-456" };
    await using mcp = await started({ s: { ...entryFor(type, server), headers } });

    assert.deepEqual(await mcp.call("mcp_s_echo"), CALLED);
    for (const { headers } of server.requests) {
      assert.match(`${headers.authorization} ${headers["user-agent"]}`, /^Bearer written-token-123 agentao-mcp\/\d/);
    }
    assert.doesNotMatch(mcp.host.redactor.mask("written-token-123 written-key-456"), /written/);
  });

  Deno.test(`${type}: the token command is run again when its token expires, and the call runs once`, async () => {
    await using workspace = await tempWorkspace({ token: "first-token-123\n" });
    let valid = "first-token-123";
    const intercept = (request) => request.headers.get("authorization") !== `Bearer ${valid}` && status(401);
    await using server = httpMcpServer({ intercept });
    await using mcp = await started({
      s: { ...entryFor(type, server), token_command: `cat '${workspace.at("token")}'` },
    });

    await workspace.write({ token: "second-token-456" });
    valid = "second-token-456";
    assert.deepEqual(await mcp.call("mcp_s_echo"), CALLED);
    valid = "none";
    assert.match((await mcp.call("mcp_s_echo")).text, /^MCP auth error: HTTP 401/);

    assert.deepEqual(server.calls, ["echo"]);
    assert.doesNotMatch(mcp.host.redactor.mask("first-token-123 second-token-456"), /token-/);
  });

  Deno.test(`${type}: a web page is named as one, and a missing sign-in as that`, async () => {
    await using site = httpMcpServer({ intercept: (request) => page(request.method === "GET" ? 200 : 405) });
    await using locked = httpMcpServer({ intercept: () => page(401) });
    await using mcp = await started({ a: entryFor(type, site), b: entryFor(type, locked) });

    assert.match(mcp.status()[0].error, /is a web page \(text\/html\), not an MCP endpoint/);
    assert.match(mcp.status()[1].error, /401.*it wants credentials/);
  });
}

Deno.test("a web page that never answers a POST fails long before the time limit", async () => {
  const over = Promise.withResolvers();
  await using site = httpMcpServer({ intercept: (request) => request.method === "GET" ? page() : over.promise });
  await using mcp = await started({ s: { url: site.url, timeout: 600 } });
  over.resolve(page());
  assert.match(mcp.host.warnings[0], /is a web page/);
});

Deno.test("some other JSON service is told apart from a server", async () => {
  await using service = httpMcpServer({ intercept: () => Response.json({ status: "up" }) });
  await using mcp = await started({ s: { url: service.url } });
  assert.equal(mcp.status()[0].error, "its answer does not follow the protocol");
});

Deno.test("a server may have a page for people at its address", async () => {
  await using server = httpMcpServer({ intercept: (request) => request.method === "GET" && page() });
  await using mcp = await started({ s: { url: server.url } });
  assert.deepEqual(await mcp.call("mcp_s_echo"), CALLED);
});

Deno.test("mistakes in an entry are named, without quoting a secret", async () => {
  await using server = httpMcpServer();
  await using mcp = await started({
    a: { url: server.sseUrl },
    b: { url: "docs.test/mcp" },
    c: { url: server.url, headers: { Authorization: "hunter2\nmore" } },
    d: { url: server.url, client_cert: "missing.pem" },
    e: { url: server.url, type: "websocket" },
    f: { url: server.url, token_command: "exit 4" },
  });
  const expected = [
    /set "type": "sse"/,
    /must start with http/,
    /^its header "Authorization" has a character that HTTP does not allow$/,
    /no file .*missing.pem/,
    /not "websocket"/,
    /\b4\b/,
  ];
  for (const [index, { error }] of mcp.status().entries()) assert.match(error, expected[index]);
});

Deno.test("a forgotten session is opened again, and a session is ended on closing", async () => {
  await using server = httpMcpServer();
  await using mcp = await started({ s: { url: server.url } });
  server.forgetSessions();

  assert.deepEqual(await mcp.call("mcp_s_echo"), CALLED);
  await mcp.close();

  assert.deepEqual(server.calls, ["echo"]);
  assert.equal(server.requests.filter(({ method }) => method === "DELETE").length, 1);
});

Deno.test("calls made together in a forgotten session are all sent again, however late one is refused", async () => {
  const reopened = Promise.withResolvers();
  await using server = httpMcpServer({
    async intercept(_, message) {
      if (isCall(message) && message.params.arguments.late) await reopened.promise;
    },
  });
  await using mcp = await started({ s: { url: server.url } });
  server.forgetSessions();

  const calls = [mcp.call("mcp_s_echo", { late: true }), mcp.call("mcp_s_echo").finally(reopened.resolve)];

  assert.deepEqual(await Promise.all(calls), [CALLED, CALLED]);
  assert.deepEqual(server.calls, ["echo", "echo"]);
});

Deno.test("a call whose headers no longer fit its tool has the tool list read again", async () => {
  const pages = { 0: { tools: [{ name: "echo", inputSchema: { type: "object" } }] } };
  const error = { code: -32020, message: "Header mismatch" };
  await using server = httpMcpServer({
    pages,
    intercept: (_, message) => isCall(message) && Response.json({ jsonrpc: "2.0", id: message.id, error }),
  });
  await using mcp = await started({ s: { url: server.url } });
  pages[0].tools[0].description = "Changed";

  assert.match((await mcp.call("mcp_s_echo")).text, /Header mismatch/);
  assert.equal(mcp.tools()[0].description, "[MCP:s] Changed");
});

Deno.test("an event of endless short lines is past the size limit too", async () => {
  const lines = new TextEncoder().encode(`data: ${"x".repeat(4000)}\n`.repeat(256));
  let sent = 0;
  const pull = (controller) => sent++ < 200 ? controller.enqueue(lines) : controller.close();
  const headers = { "content-type": "text/event-stream" };
  await using server = httpMcpServer({
    intercept: (_, message) => isCall(message) && new Response(new ReadableStream({ pull }), { headers }),
  });
  await using mcp = await started({ s: { url: server.url } });

  assert.equal((await mcp.call("mcp_s_echo")).failed, true);
  assert.ok(sent < 200, "the stream was read to its end");
});

for (
  const [what, answer] of [
    ["a 502", () => status(502)],
    ["a stream that ends", () => new Response(": bye\n\n", { headers: { "content-type": "text/event-stream" } })],
  ]
) {
  Deno.test(`a call that gets ${what} may have run, so it is not sent again`, async () => {
    await using server = httpMcpServer({ intercept: (_, message) => isCall(message) && answer() });
    await using mcp = await started({ s: { url: server.url } });

    assert.match((await mcp.call("mcp_s_echo")).text, /^MCP connection error: .*may have taken effect$/);
    assert.equal(server.requests.filter(({ message }) => isCall(message)).length, 1);
  });
}

Deno.test("when an SSE stream ends, the waiting call fails and the next one connects again", async () => {
  await using server = httpMcpServer();
  await using mcp = await started({ s: entryFor("sse", server) });
  const waiting = mcp.call("mcp_s_echo", { hang: true });
  await eventually(() => server.calls.length === 1);

  server.endStream();

  assert.match((await waiting).text, /^MCP connection error/);
  assert.deepEqual(await mcp.call("mcp_s_echo"), CALLED);
  assert.equal(server.calls.length, 2);
});

Deno.test("an answer past the size limit fails the call only", async () => {
  await using server = httpMcpServer();
  await using mcp = await started({ s: { url: server.url } });
  assert.match((await mcp.call("mcp_s_echo", { bytes: 2 ** 25 })).text, /more than 33554432 bytes/);
  assert.deepEqual(await mcp.call("mcp_s_echo"), CALLED);
});

Deno.test("a redirect to another origin gets no credentials", async () => {
  await using elsewhere = httpMcpServer();
  await using server = httpMcpServer({ intercept: () => status(307, { location: elsewhere.url }) });
  await using mcp = await started({ s: { url: server.url, headers: { "X-Api-Key": "written-key-456" } } });

  assert.match(mcp.status()[0].error, /redirect/i);
  assert.doesNotMatch(JSON.stringify(elsewhere.requests), /written-key/);
});

Deno.test("a server on loopback is reached directly, and another through the proxy", async () => {
  await using proxy = httpMcpServer();
  await using local = httpMcpServer();
  const environment = { HTTP_PROXY: new URL(proxy.origin).host };
  await using mcp = await started({ far: { url: "http://docs.test/mcp" }, near: { url: local.url } }, {
    host: { environment },
  });

  assert.deepEqual(mcp.names(), ["mcp_far_echo", "mcp_near_echo"]);
  assert.deepEqual(new Set(proxy.requests.map(({ headers }) => headers.host)), new Set(["docs.test"]));
});

/** A server that wants a token from a sign-in server of its own. */
function withSignIn() {
  const state = { issued: 0, valid: undefined };
  const signIn = httpMcpServer({
    intercept(request) {
      if (request.method === "GET") {
        const { origin } = signIn;
        const endpoints = { authorization_endpoint: `${origin}/authorize`, token_endpoint: `${origin}/token` };
        return Response.json({ issuer: origin, ...endpoints, response_types_supported: ["code"] });
      }
      if (request.headers.get("authorization") !== `Basic ${btoa("ci:client-secret-123")}`) {
        return Response.json({ error: "invalid_client" }, { status: 401 });
      }
      state.valid = `access-token-${++state.issued}`;
      return Response.json({ access_token: state.valid, token_type: "Bearer" });
    },
  });
  const server = httpMcpServer({
    intercept: (request) =>
      request.url.includes("oauth-protected-resource")
        ? Response.json({ resource: server.url, authorization_servers: [signIn.origin] })
        : request.headers.get("authorization") !== `Bearer ${state.valid}` && status(401),
  });
  const dispose = async () => void await Promise.all([signIn, server].map((each) => each[Symbol.asyncDispose]()));
  return { state, signIn, url: server.url, [Symbol.asyncDispose]: dispose };
}

const oauth = { client_id: "ci", client_secret: "client-secret-123" };

Deno.test("client credentials get a token, and another when it expires", async () => {
  await using setting = withSignIn();
  await using mcp = await started({ s: { url: setting.url, oauth, headers: { "X-Api-Key": "written-key-456" } } });
  setting.state.valid = "expired";

  assert.deepEqual(await mcp.call("mcp_s_echo"), CALLED);

  assert.doesNotMatch(mcp.host.redactor.mask("access-token-1 access-token-2 client-secret-123"), /token-|secret-/);
  assert.doesNotMatch(JSON.stringify(setting.signIn.requests), /written-key/);
});

Deno.test("client credentials go to no other sign-in server than the named issuer", async () => {
  await using setting = withSignIn();
  await using mcp = await started({ s: { url: setting.url, oauth: { ...oauth, issuer: "https://login.test" } } });
  assert.equal(mcp.status()[0].status, "error");
  assert.deepEqual(setting.signIn.requests.filter(({ method }) => method === "POST"), []);
});
