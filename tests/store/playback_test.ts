import assert from "node:assert/strict";
import { loadPlayback } from "../../src/records/replay/playback.ts";
import { tempWorkspace } from "../support/workspace.ts";
import { answered, PYTHON_REPLAY, recorded, reply, started, step } from "./events.ts";

async function play(path) {
  const { model, listener } = await loadPlayback(path);
  const ask = async (more = {}) => {
    const observer = { text() {} };
    const request = { messages: [], purpose: "step", signal: new AbortController().signal, observer, ...more };
    return (await model.complete(request)).message;
  };
  return {
    ask,
    listener,
    nextArguments: async () => JSON.parse((await ask()).toolCalls[0].arguments),
    end: ({ toolCalls: [{ id, name }] }, outcome, more) =>
      listener({ type: "tool_completed", call_id: id, tool: name, outcome, ...more }),
  };
}

async function playRecorded(bodies) {
  await using work = await tempWorkspace();
  return await play((await recorded(work, bodies)).path);
}

async function playScript(text) {
  await using work = await tempWorkspace({ "script.jsonl": text });
  return await play(work.at("script.jsonl"));
}

const diverged = (message) => ({ code: "playback_diverged", message });

Deno.test("a script of replies plays in order and diverges when it runs out", async () => {
  const calls = [{ name: "glob", arguments: { pattern: "*" } }, { name: "glob", arguments: '{"pattern":"a"}' }];
  const lines = [{ tool_calls: calls }, { content: "Done." }]
    .map((payload) => JSON.stringify({ kind: "llm_call_completed", payload }));
  const { ask, end } = await playScript(`\uFEFF${lines.join("\r\n\r\n")}`);
  const first = await ask();
  assert.deepEqual(first.toolCalls, [
    { id: "call_1", name: "glob", arguments: '{"pattern":"*"}' },
    { id: "call_2", name: "glob", arguments: '{"pattern":"a"}' },
  ]);
  end(first, "error");
  assert.equal((await ask()).content, "Done.");
  await assert.rejects(ask(), diverged(/no more replies/));
});

Deno.test("a mistake in a script is named by its line", async () => {
  const good = '{"kind":"llm_call_completed","payload":{"content":"a"}}\n';
  await assert.rejects(playScript(`${good}{"kind":`), {
    code: "invalid_spec",
    message: /script.jsonl:2: expected one/,
  });
  await assert.rejects(playScript(good.replace('"content":"a"', '"tool_calls":[{}]')), /jsonl:1: tool_calls\[0\].name/);
  await assert.rejects(playScript(""), /holds no reply/);
  await assert.rejects(loadPlayback("/no/such/file"), /there is no such file/);
});

Deno.test("playback diverges when a call's success differs, either way", async () => {
  for (const [then, now, same] of [["ok", "error"], ["error", "ok"], ["ok", "denied"], ["error", "error", true]]) {
    const { ask, end } = await playRecorded([...step("c1", "sh", {}, { outcome: then }), ...answered("Done.")]);
    end(await ask(), now);
    if (same) assert.equal((await ask()).content, "Done.");
    else await assert.rejects(ask(), diverged(new RegExp(`ended as "${now}", and in the recording as "${then}"`)));
  }
});

Deno.test("calls that shared one id are each held to their own outcome", async () => {
  const steps = ["error", "ok"].flatMap((outcome) => step("0", "sh", {}, { outcome }));
  const { ask, end } = await playRecorded([...steps, ...answered("Done.")]);
  for (const outcome of ["error", "ok"]) end(await ask(), outcome);
  assert.equal((await ask()).content, "Done.");
});

Deno.test("sub-agents and summaries get their own replies, in whatever order they ask", async () => {
  const child = (turn_id, task) => {
    const origin = { agent: "scout", turn_id };
    return [{ type: "turn_started", content: task, ...origin }, ...reply(`${task} done`, [], origin)];
  };
  const summary = reply("So far", [], { purpose: "summary" });
  const { ask } = await playRecorded([
    ...child("t1", "task 1"),
    ...child("t2", "task 12"),
    ...summary,
    ...answered("End"),
  ]);
  const scout = (content) => ({ agent: "scout", messages: [{ role: "user", content }] });
  const replies = [
    await ask(scout("task 12")),
    await ask({ purpose: "summary" }),
    await ask(),
    await ask(scout("task 1")),
  ];
  assert.deepEqual(replies.map(({ content }) => content), ["task 12 done", "So far", "End", "task 1 done"]);
});

Deno.test("recorded paths move to the new workspace, and file contents stay as they were", async () => {
  const { listener, ask, end, nextArguments } = await playRecorded([
    started("/app"),
    ...step("c1", "write_file", { file_path: "/app/a.js", content: 'get("/app/login")' }),
    ...step("c2", "run_shell_command", { command: "cd /app && ls /apple /srv/app '/app/b'" }, {
      saved_to: "/tmp/1/out",
    }),
    ...step("c3", "read_file", { file_path: "/tmp/1/out" }),
  ]);
  listener(started("/ci/job"));
  assert.deepEqual(await nextArguments(), { file_path: "/ci/job/a.js", content: 'get("/app/login")' });
  const command = await ask();
  assert.equal(JSON.parse(command.toolCalls[0].arguments).command, "cd /ci/job && ls /apple /srv/app '/ci/job/b'");
  end(command, "ok", { saved_to: "/tmp/2/out" });
  assert.deepEqual(await nextArguments(), { file_path: "/tmp/2/out" });
});

Deno.test("a path that a shell would split is not pasted into a command", async () => {
  const { listener, ask } = await playRecorded([started("/app"), ...step("c1", "sh", { command: "ls /app/build" })]);
  listener(started("/my project"));
  await assert.rejects(ask(), diverged(/would need quoting/));
});

Deno.test("source code that speaks of secrets is played back as it was written", async () => {
  const content = [
    "const token = readToken(request.headers);",
    "let token = tokens[position + 1];",
    "interface Login { password: string | undefined; token: Uint8Array }",
    "client = Client(api_key=os.environ['KEY'], token=self.access_token, password=password)",
    'if (token === "identifier") return { token: "identifier", secret: config.signingSecret };',
    'login("user", { password: "example-password" });',
    'export API_TOKEN="${API_TOKEN}" DB_PASSWORD=$(cat /run/db)',
    "headers = { Authorization: `Bearer ${token}`, authorization: buildAuthorizationHeader(user) };",
    "url = `postgres://${user}:${password}@db/app`;",
    "password: ${{ secrets.DB_PASSWORD }}",
    'print("Enter your password: " + prompt_suffix)',
  ].join("\n");
  const { nextArguments } = await playRecorded(step("c1", "write_file", { file_path: "a", content }));
  assert.deepEqual(await nextArguments(), { file_path: "a", content });
});

Deno.test("a call with a redacted argument is never handed out", async () => {
  for (const content of ["DB_PASSWORD=hunter2hunter2", "key: [REDACTED]"]) {
    const { ask } = await playRecorded([...step("c1", "write_file", { content }), ...answered("Done.")]);
    await assert.rejects(ask(), diverged(/an argument of write_file was redacted/));
    await assert.rejects(ask(), diverged(/redacted/));
  }
});

Deno.test("a Python replay plays, and holds a call only to having run", async () => {
  const { ask, end } = await play(PYTHON_REPLAY);
  const first = await ask();
  assert.deepEqual(first.toolCalls, [{
    id: "call_read_file_0",
    name: "read_file",
    arguments: '{"file_path": "notes.txt"}',
  }]);
  end(first, "error");
  assert.equal((await ask()).content, "The file says the build uses port 8080.");
  end(await ask(), "denied");
  await assert.rejects(ask(), diverged(/save_memory/));
});
