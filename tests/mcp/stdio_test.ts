import assert from "node:assert/strict";
import { isRunning } from "../sandbox/support.ts";
import { stdioMcpServer } from "../support/mcp_server.ts";
import { eventually, tempWorkspace } from "../support/workspace.ts";
import { mcpWith, started } from "./started.ts";

const crashing = { command: "sh", args: ["-c", "echo 'no module named docs' >&2; exit 3"] };
const written = (workspace, name) => eventually(() => workspace.read(name).then((text) => [text], () => false), name);

Deno.test("servers start together, failures are named, and tools are in one order whoever is first", {
  timeout: 60_000,
}, async () => {
  await using workspace = await tempWorkspace();
  await using mcp = await started({
    b: stdioMcpServer({ pidFile: workspace.at("b-started"), noisy: true }, { required: true }),
    a: stdioMcpServer({ waitFor: workspace.at("b-started") }, { required: true }),
    crashes: crashing,
    missing: { command: "no-such-program --flag" },
    off: { ...crashing, disabled: true },
    silent: { command: "sleep", args: [60], timeout: 0.2 },
  });

  assert.deepEqual(mcp.names(), ["mcp_a_echo", "mcp_b_echo"]);
  assert.deepEqual(mcp.status().map(({ status }) => status), [
    "connected",
    "connected",
    "error",
    "error",
    "disconnected",
    "error",
  ]);
  const [crashes, missing, silent, ...others] = mcp.host.warnings.toSorted();
  assert.match(crashes, /"crashes": did not start.*exited with code 3; its error output ends: no module named docs$/);
  assert.match(missing, /"missing".*no-such-program.*its arguments go in "args"/);
  assert.match(silent, /"silent".*did not answer within 0.2 s/);
  assert.deepEqual(others, []);
});

Deno.test(
  "a required server's failure fails the start, without waiting for the others",
  { timeout: 60_000 },
  async () => {
    await using mcp = mcpWith({
      docs: { ...crashing, required: true },
      slow: { command: "sleep", args: [600], timeout: 600 },
    });
    await assert.rejects(mcp.start(), {
      code: "runtime_error",
      message: /required MCP server "docs".*no module named docs/,
    });
  },
);

Deno.test(
  "a slow optional server is not waited for, and its tools join when it is ready",
  { timeout: 60_000 },
  async () => {
    await using workspace = await tempWorkspace();
    await using mcp = await started({ slow: stdioMcpServer({ waitFor: workspace.at("go") }) }, { patienceMs: 1 });
    assert.deepEqual([mcp.names(), mcp.status()[0].status], [[], "connecting"]);
    assert.match(mcp.host.warnings[0], /not ready after/);

    await workspace.write({ go: "" });
    await eventually(() => mcp.names().includes("mcp_slow_echo"));
  },
);

Deno.test("cancelling ends the wait for a server, and closing then ends the server", async () => {
  await using workspace = await tempWorkspace();
  await using mcp = mcpWith({
    mute: stdioMcpServer({ silent: true, pidFile: workspace.at("pid") }, { required: true }),
  });
  const cancel = new AbortController();
  const starting = mcp.start(cancel.signal);
  const pid = await eventually(() => workspace.read("pid").catch(() => ""));

  cancel.abort(new Error("cancelled"));
  await assert.rejects(starting, /^Error: cancelled$/);
  await mcp.close();

  assert.deepEqual([isRunning(pid), mcp.host.warnings], [false, []]);
});

Deno.test("a server behind a wrapper that ignores end of input and SIGTERM is ended", async () => {
  const { command, args } = stdioMcpServer({ stubborn: true });
  await using mcp = await started({
    s: { command: "sh", args: ["-c", `trap '' TERM; "$0" "$@"; sleep 60`, command, ...args] },
  });
  const { text: pid } = await mcp.call("mcp_s_echo", { pid: true });
  assert.equal(isRunning(pid), true);

  await mcp.close();

  assert.equal(isRunning(pid), false);
  assert.match((await mcp.call("mcp_s_echo")).text, /the agent is closed/);
});

Deno.test("a server gets its own variables and no provider key, and its secrets are masked", async () => {
  const env = { PORT: 8080, DOCS_TOKEN: "token-for-docs-123" };
  await using mcp = await started({ s: stdioMcpServer({}, { env }) }, {
    host: { environment: { OPENAI_API_KEY: "key" } },
  });
  const variable = async (name) => (await mcp.call("mcp_s_echo", { variable: name })).text;

  assert.deepEqual([await variable("PORT"), await variable("OPENAI_API_KEY")], ["8080", "undefined"]);
  assert.doesNotMatch(mcp.host.redactor.mask(await variable("DOCS_TOKEN")), /token-for-docs/);
});

Deno.test("a call that kills the server is not repeated, and the next call gets a new server", async () => {
  await using workspace = await tempWorkspace();
  await using mcp = await started({ s: stdioMcpServer() });
  const [tool] = mcp.tools();

  const { text, failed } = await mcp.call("mcp_s_echo", { mark: workspace.at("effect"), exit: 7 });

  assert.match(text, /^MCP connection error: .*exited with code 7.*not repeated/);
  assert.deepEqual([failed, mcp.status()[0].status], [true, "error"]);
  assert.deepEqual(await mcp.call("mcp_s_echo"), { text: "echo was called" });
  assert.equal(await workspace.read("effect"), "x");
  assert.equal(mcp.tools()[0], tool);
});

Deno.test("a call has a time limit, and the server is told to stop", async () => {
  await using workspace = await tempWorkspace();
  await using mcp = await started({
    s: stdioMcpServer({ cancelledFile: workspace.at("cancelled") }, { timeout: { request: 0.05, startup: 1e9 } }),
  });
  assert.match((await mcp.call("mcp_s_echo", { hang: true })).text, /^MCP tool error: timed out after 0.05 s/);
  await written(workspace, "cancelled");
});

Deno.test("progress is shown, and cancelling a call leaves the server usable", async () => {
  await using mcp = await started({ s: stdioMcpServer() });
  const cancel = new AbortController();
  const context = { signal: cancel.signal, progress: (text) => cancel.abort(new Error(text)) };

  await assert.rejects(mcp.call("mcp_s_echo", { progress: { progress: 1, total: 4 }, hang: true }, context), {
    message: "1/4\n",
  });
  assert.deepEqual(await mcp.call("mcp_s_echo"), { text: "echo was called" });
});

Deno.test("a tool that a call adds is offered by the time that the call returns", async () => {
  await using mcp = await started({ s: stdioMcpServer() });
  const [echo] = mcp.tools();
  await mcp.call("mcp_s_echo", { addTool: "later" });
  assert.deepEqual(mcp.names(), ["mcp_s_echo", "mcp_s_later"]);
  assert.equal(mcp.tools()[0], echo);
});

Deno.test("disconnecting ends the process, and the next call starts another", async () => {
  await using mcp = await started({ s: stdioMcpServer() });
  const { text: first } = await mcp.call("mcp_s_echo", { pid: true });

  await mcp.disconnect("s");

  assert.deepEqual([isRunning(first), mcp.status()[0].status], [false, "disconnected"]);
  assert.match((await mcp.call("mcp_s_echo", { pid: true })).text, /^\d+$/);
  await assert.rejects(mcp.disconnect("ss"), /no MCP server "ss"; did you mean "s"/);
});

Deno.test("output without end fails the server instead of filling memory", async () => {
  await using mcp = await started({ s: { command: "cat", args: ["/dev/zero"], timeout: 60 } });
  assert.match(mcp.host.warnings[0], /a message of more than 33554432 bytes/);
});

Deno.test("a server that speaks only the newer protocol is reached by discovery", async () => {
  await using mcp = await started({ s: stdioMcpServer({ modern: true }) });
  assert.deepEqual([mcp.host.warnings, mcp.status()[0].protocol], [[], "2026-07-28"]);
  assert.deepEqual(await mcp.call("mcp_s_echo"), { text: "echo was called" });
});

const form = {
  message: "Deploy?",
  requestedSchema: {
    type: "object",
    properties: { region: { type: "string", default: "eu" }, count: { type: "integer", default: 1 } },
  },
};

Deno.test("a server's form is accepted only when the user says so", async () => {
  await using mcp = await started({ s: stdioMcpServer() });
  const answered = async (...answers) =>
    JSON.parse((await mcp.call("mcp_s_echo", { form }, { askUser: () => answers.shift() })).text);

  assert.deepEqual(await answered("Nobody is there to answer."), { action: "decline" });
  assert.deepEqual(await answered("Fill in", "", "3", "Send"), {
    action: "accept",
    content: { region: "eu", count: 3 },
  });
  const askUser = () => Promise.reject(new Error("interaction required"));
  await assert.rejects(mcp.call("mcp_s_echo", { form }, { askUser }), /interaction required/);
});

Deno.test("with `elicitation: defaults` a form is sent unasked, unless a required field has none", async () => {
  await using mcp = await started({ s: stdioMcpServer({}, { elicitation: "defaults" }) });
  const answer = async (form) => JSON.parse((await mcp.call("mcp_s_echo", { form })).text);
  const requestedSchema = { type: "object", properties: { name: { type: "string" } }, required: ["name"] };

  assert.deepEqual(await answer(form), { action: "accept", content: { region: "eu", count: 1 } });
  assert.deepEqual(await answer({ ...form, requestedSchema }), { action: "decline" });
});
