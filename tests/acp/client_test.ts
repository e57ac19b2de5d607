import assert from "node:assert/strict";
import { buildFromEnvironment } from "../../mod.ts";
import { loadAcpAgents } from "../../src/acp/client/agents.ts";
import { sendSignal } from "../../src/os/process/process_group.ts";
import { scriptedAcpAgent } from "../support/acp_agent.ts";
import { never } from "../support/acp_editor.ts";
import { schemaFaults } from "../support/acp_schema.ts";
import { callTool, say } from "../support/model_server.ts";
import { program, project } from "../support/program.ts";
import { eventually } from "../support/workspace.ts";

const PATIENT = { startupTimeoutMs: 60_000 };

/** A project whose `acp.json` has these servers, or is this text. */
async function withAgents(servers, { person, trustProject = true, graceMs, ...options } = {}) {
  await using stack = new AsyncDisposableStack();
  const text = typeof servers === "string" ? servers : JSON.stringify({ servers });
  const place = stack.use(await project({ files: { ".agentao/acp.json": text }, ...options }));
  const { environment, work } = place;
  const host = stack.use(await buildFromEnvironment({ environment, workingDirectory: work.path, trustProject }));
  const shown = [];
  const show = (_name, { kind, text }) => shown.push(`${kind}: ${text}`);
  const agents = await loadAcpAgents({ context: host.surroundings, user: { show, ...person }, graceMs });
  stack.defer(() => agents.close());
  const parts = stack.move();
  return {
    ...place,
    host,
    agents,
    shown,
    state: () => agents.list()[0].state,
    /** The last thing that the agent `helper` says to a prompt. */
    reply: async (text) => (await agents.send("helper", text), shown.at(-1).replace("text: ", "")),
    [Symbol.asyncDispose]: () => parts.disposeAsync(),
  };
}

const withHelper = (options = {}, config = {}, more = {}) =>
  withAgents({ helper: scriptedAcpAgent(options, { ...PATIENT, ...config }) }, more);

Deno.test("an agent starts on first use, its reply is shown, and its requests go to the person", async () => {
  const asked = [];
  const person = {
    choose: (name, title, options) => (asked.push([name, title, options, it.state()]), "yes"),
    ask: (_name, { question, options, allow_custom }) => (asked.push([question, options, allow_custom]), "a"),
  };
  await using it = await withHelper({}, { description: "Helps" }, { person });
  assert.deepEqual(it.agents.list(), [{ name: "helper", state: "configured", description: "Helps" }]);
  assert.equal(await it.agents.send("helper", "work"), "end_turn");
  assert.deepEqual(it.shown, ["thought: Hm", "tool: Run tests", "tool: Run tests: failed", "text: Done"]);
  assert.equal(await it.reply("permission"), '{"outcome":{"outcome":"selected","optionId":"yes"}}');
  assert.equal(await it.reply("question"), '{"outcome":"answered","text":"a"}');
  assert.equal(await it.reply("file"), "-32601");
  assert.deepEqual(asked, [
    ["helper", 'shell\n{"command":"make"}', [{ id: "yes", label: "Allow" }], "waiting_for_user"],
    ["Which?", ["a"], false],
  ]);
  await assert.rejects(it.reply("fail"), { code: "protocol_error", message: /"helper".*Out of credit/ });
  assert.equal(it.state(), "ready");

  const answered = ["session/request_permission", "_agentao.cn/ask_user"];
  const sent = (await it.work.read("received.jsonl")).trim().split("\n").map((line) => JSON.parse(line));
  assert.deepEqual(sent.flatMap((message) => schemaFaults(message, message.result && answered.shift())), []);
  assert.deepEqual(answered, []);
});

Deno.test("an agent gets a provider key only where its entry names it", async () => {
  await using it = await withHelper({}, { env: { LENT: "$OPENAI_API_KEY/${MINE}", UNSET: "$NOT_SET" } }, {
    env: { MINE: "mine" },
  });
  assert.equal(await it.reply("variables OPENAI_API_KEY LENT UNSET MINE"), "- test-key-0123456789/mine $NOT_SET mine");
});

Deno.test("a checkout that is not trusted has no agents", async () => {
  await using it = await withHelper({}, {}, { trustProject: false });
  assert.deepEqual([it.agents.list(), it.agents.addressedIn("@helper hi")], [[], undefined]);
  await assert.rejects(it.reply("pid"), { code: "server_not_found" });
  assert.match(it.host.warnings.join(), /ACP agents \(\.agentao\/acp\.json\)/);
});

Deno.test("one faulty entry fails the file, with its line and field; a BOM and the older keys are fine", async () => {
  const file = (entry) => `\ufeff{"servers": {\r\n"good": {"command": "a"},\r\n"other": {"command": "b", ${entry}}}}`;
  const cases = [
    ['"nonInteractivePolicy": "accept_all"', /acp\.json:3: servers\.other\.nonInteractivePolicy: expected a mapping/],
    ['"arg": []', /acp\.json:3: servers\.other\.arg: unknown field; did you mean "args"/],
    ['"requestTimeoutMs": 0', /requestTimeoutMs: must be more than 0/],
  ];
  for (const [entry, message] of cases) {
    await assert.rejects(withAgents(file(entry)), { code: "config_invalid", message });
  }
  await using it = await withAgents(
    file('"autoStart": true, "capabilities": {}, "nonInteractivePolicy": {"mode": "reject_all"}'),
  );
  assert.deepEqual(it.agents.list().map(({ state }) => state), ["configured", "configured"]);
  assert.doesNotMatch(it.host.warnings.join(), /acp\.json/);
});

Deno.test("a key that asks for what cannot happen here gives a warning", async () => {
  const entry = { command: "a", capabilities: { terminal: true }, nonInteractivePolicy: { mode: "accept_all" } };
  await using it = await withAgents({ qa: entry });
  assert.match(it.host.warnings.join(), /qa\.capabilities has no effect.*qa\.nonInteractivePolicy has no effect/);
});

Deno.test("a start without a name starts those with autoStart, whatever becomes of the others", async () => {
  await using it = await withAgents({
    missing: { command: "./no-such-program" },
    helper: scriptedAcpAgent({}, PATIENT),
    manual: scriptedAcpAgent({}, { autoStart: false }),
  });
  await it.agents.start();
  assert.deepEqual(it.agents.list().map(({ state }) => state), ["failed", "ready", "configured"]);
});

Deno.test("input is for an agent only when it starts by addressing one", async () => {
  await using it = await withAgents({ qa: { command: "a" }, "qa.2": { command: "b" } });
  const cases = {
    "@qa run\nall": "qa|run\nall",
    " qa: run": "qa|run",
    "qa：运行": "qa|运行",
    "让 qa 运行": "qa|运行",
    "请qa.2 运行": "qa.2|运行",
    "@qa": "qa|",
    "qa is down": undefined,
    "@qa/notes.md is wrong": undefined,
    "@qax2 run": undefined,
    "ask @qa to": undefined,
  };
  for (const [input, expected] of Object.entries(cases)) {
    const found = it.agents.addressedIn(input);
    assert.equal(found && `${found.name}|${found.text}`, expected, input);
  }
});

Deno.test("a cancel ends the prompt and takes back an open question, and the agent stays", async () => {
  const asking = Promise.withResolvers();
  await using it = await withHelper({}, {}, { person: { choose: (...args) => (asking.resolve(args[3]), never()) } });
  const pid = await it.reply("pid");
  const waiting = it.agents.send("helper", "wait");
  await eventually(() => it.shown.includes("text: Waiting"));
  await assert.rejects(it.reply("pid"), { code: "server_busy" });
  it.agents.cancel("helper");
  assert.equal(await waiting, "cancelled");

  const interrupt = new AbortController();
  const asked = it.agents.send("helper", "permission", interrupt.signal);
  const questionSignal = await asking.promise;
  interrupt.abort();
  assert.deepEqual([await asked, questionSignal.aborted], ["cancelled", true]);
  assert.deepEqual([it.shown.at(-1), await it.reply("pid")], ['text: {"outcome":{"outcome":"cancelled"}}', pid]);
});

Deno.test("an agent that falls silent and ignores the cancel is stopped", async () => {
  await using it = await withHelper({}, { requestTimeoutMs: 50 }, { graceMs: 50 });
  await assert.rejects(it.reply("hang"), { code: "request_timeout", message: /said nothing for 50 ms/ });
  assert.equal(it.state(), "stopped");
});

Deno.test("stopping closes stdin, then sends TERM, then KILL, and the last 200 lines of the log stay", async () => {
  await using it = await withHelper({ stubborn: true }, {}, { graceMs: 700 });
  const pid = Number(await it.reply("pid"));
  await it.reply("log");
  await it.agents.stop("helper");
  assert.deepEqual([it.state(), sendSignal(pid, 0)], ["stopped", false]);
  assert.deepEqual(it.agents.logs("helper", 3), ["line 300", "end of input", "TERM"]);
  assert.equal(it.agents.logs("helper", 1000).length, 200);
});

Deno.test("a prompt for an agent that is stopping goes to a new process", async () => {
  await using it = await withHelper();
  const pid = await it.reply("pid");
  const [, next] = await Promise.all([it.agents.stop("helper"), it.reply("pid")]);
  assert.deepEqual([next === pid, it.shown.length, it.state()], [false, 2, "ready"]);
});

Deno.test("an agent that is stopped as it starts does not come up", async () => {
  await using it = await withHelper({ mute: true });
  for (const reached of ["starting", "initializing"]) {
    const starting = assert.rejects(it.agents.start("helper"));
    if (reached !== "starting") await eventually(() => it.state() === reached);
    await it.agents.stop("helper");
    await starting;
    assert.equal(it.state(), "stopped");
  }
});

Deno.test("a crash is recovered from until there are too many in a row, and a death by signal never", async () => {
  await using it = await withHelper({}, { maxRecoverableRestarts: 1 });
  const crash = { code: "transport_disconnect", message: /exited with code 3; its error output ends: .*Last words$/ };
  await assert.rejects(it.reply("exit"), crash);
  await assert.rejects(it.reply("exit"), crash);
  await assert.rejects(it.reply("pid"), { message: /Restart it to try again/ });
  await it.agents.restart("helper");
  await assert.rejects(it.reply("die"), { message: /ended by SIGKILL/ });
  await assert.rejects(it.reply("pid"), { message: /SIGKILL.*Restart it/ });
  assert.equal(it.state(), "failed");
});

Deno.test("a start that fails says why, and two failed handshakes are final", async () => {
  await using it = await withAgents({
    missing: { command: "./no-such-program" },
    mute: scriptedAcpAgent({ mute: true }, { startupTimeoutMs: 50 }),
    newer: scriptedAcpAgent({ version: 7 }, PATIENT),
  });
  const send = (name) => it.agents.send(name, "pid");
  await assert.rejects(send("missing"), { code: "process_start_fail", message: /no-such-program/ });
  await assert.rejects(send("newer"), { code: "handshake_fail", message: /speaks version 7/ });
  for (const message of [/no answer in 50 ms$/, /no answer in 50 ms$/, /Restart it/]) {
    await assert.rejects(send("mute"), { message });
  }
  await assert.rejects(send("mutte"), { code: "server_not_found", message: /did you mean "mute"/ });
});

Deno.test("our client drives our server", async () => {
  const helper = { command: program[0], args: [...program.slice(1), "--acp"], ...PATIENT };
  await using it = await withAgents({ helper: { ...helper, env: { OPENAI_API_KEY: "$OPENAI_API_KEY" } } }, {
    replies: [callTool("ask_user", { question: "Which?" }), say("Done")],
    person: { ask: () => "Blue" },
  });
  await it.agents.send("helper", "Ask me");
  assert.deepEqual([it.server.toolResults(), it.shown.slice(-2)], [["Blue"], ["tool: ask_user", "text: Done"]]);
});
