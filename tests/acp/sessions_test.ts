import assert from "node:assert/strict";
import { fileSessionStore } from "../../mod.ts";
import { connect } from "../support/acp_editor.ts";
import { callTool, callTools, say } from "../support/model_server.ts";
import { project } from "../support/program.ts";

const HISTORY = ["user_message_chunk", "agent_message_chunk", "tool_call"];
const shown = (editor) => editor.updates(...HISTORY).map((it) => it.content.text ?? `${it.title} ${it.status}`);

/** Has one turn in a session, ends the connection, and gives the session's id. */
async function stored(place, prompt = "Read it") {
  await using editor = connect(place);
  const sessionId = await editor.session();
  await editor.prompt(sessionId, prompt);
  return sessionId;
}

Deno.test("loading replays the history before its reply, and the model goes on from there", async () => {
  const todos = [{ content: "Read", status: "completed" }];
  await using place = await project({
    files: { "a.txt": "alpha" },
    replies: [
      callTools(callTool("read_file", { file_path: "a.txt" }), callTool("todo_write", { todos })),
      say("Read"),
      say("Yes"),
    ],
  });
  const sessionId = await stored(place);
  await using editor = connect(place);
  await editor.initialize();
  const reply = await editor.reply("session/load", { sessionId, cwd: place.work.path, mcpServers: [] });
  assert.deepEqual(shown(editor), ["Read it", "read_file completed", "todo_write completed", "Read"]);
  assert.equal(editor.received.indexOf(reply), 5);
  assert.match(editor.updates("tool_call")[0].content[0].content.text, /alpha/);
  assert.equal(reply.result.configOptions[0].currentValue, "openai/test-model");
  assert.deepEqual((await editor.update("plan", sessionId)).entries, [{ ...todos[0], priority: "medium" }]);

  await editor.prompt(sessionId, "Sure?");
  const roles = place.server.requests.at(-1).body.messages.map(({ role }) => role);
  assert.deepEqual(roles, ["system", "user", "assistant", "tool", "tool", "assistant", "user"]);
});

Deno.test("a session loads by its whole id only, and in one place at a time", async () => {
  await using place = await project({ replies: [say("Hi")] });
  const sessionId = await stored(place);
  await using first = connect(place);
  await using second = connect(place);
  await Promise.all([first.initialize(), second.initialize()]);
  const resume = async (editor, sessionId) =>
    (await editor.reply("session/resume", { sessionId, cwd: place.work.path })).error;

  for (const id of ["latest", sessionId.slice(0, 8), "../x"]) {
    assert.deepEqual(await resume(first, id), {
      code: -32600,
      message: `Session not found: ${id} (in ${place.work.path})`,
    });
  }
  assert.deepEqual([await resume(first, sessionId), shown(first)], [undefined, []]);
  assert.match((await resume(first, sessionId)).message, /already active/);
  assert.match((await resume(second, sessionId)).message, /in use/);
  await first.request("session/close", { sessionId });
  assert.equal(await resume(second, sessionId), undefined);
});

Deno.test("sessions are listed newest first for their folder, and can be deleted", async () => {
  await using place = await project({ files: { "other/": "" }, replies: () => say("Hi") });
  const [older, newer] = [await stored(place, "First task"), await stored(place, "Second task")];
  await using editor = connect(place);
  await editor.initialize();
  const list = async (params) =>
    (await editor.request("session/list", params)).sessions.map(({ sessionId, cwd, title }) => [sessionId, cwd, title]);
  const cwd = place.work.path;
  assert.deepEqual(await list({ cwd }), [[newer, cwd, "Second task"], [older, cwd, "First task"]]);
  assert.deepEqual(await list({ cwd: place.work.at("other") }), []);
  for (const sessionId of ["latest", older]) await editor.request("session/delete", { sessionId });
  assert.deepEqual(await list({}), [[newer, cwd, "Second task"]]);
});

Deno.test("a long list comes in pages that a deletion does not shift, and needs no model", async () => {
  await using place = await project({ env: { OPENAI_MODEL: "" } });
  const store = fileSessionStore({ workingDirectory: place.work.path, agentaoHome: place.home.at(".agentao") });
  const ids = Array.from({ length: 103 }, (_, index) => `s${1000 + index}`);
  for (const id of ids) {
    const log = store.create(id);
    log.append({ type: "message", message: { role: "user", content: id } });
    log.close();
  }
  await using editor = connect(place);
  await editor.initialize();
  const first = await editor.request("session/list", {});
  await editor.request("session/delete", { sessionId: first.sessions[0].sessionId });
  const last = await editor.request("session/list", { cursor: first.nextCursor });
  assert.deepEqual([first.sessions.length, last.nextCursor], [100, undefined]);
  assert.deepEqual([...first.sessions, ...last.sessions].map(({ sessionId }) => sessionId), ids.toReversed());
  assert.deepEqual(await editor.request("session/list", { cwd: place.work.at("removed") }), { sessions: [] });
});

Deno.test("after --resume only the first new session continues, with the process's model", async () => {
  await using place = await project({ replies: () => say("Hi") });
  const sessionId = await stored(place);
  const environment = { ...place.environment, OPENAI_MODEL: "newer-model" };
  await using editor = connect({ ...place, environment }, { resume: "latest" });
  await editor.initialize();
  await editor.reply("session/new", { cwd: "relative", mcpServers: [] });
  assert.deepEqual([await editor.session(), shown(editor)], [sessionId, ["Read it", "Hi"]]);
  assert.notEqual(await editor.session(), sessionId);
  await editor.prompt(sessionId, "More");
  const { model, messages } = place.server.requests.at(-1).body;
  assert.deepEqual([model, messages.length], ["newer-model", 4]);
});

Deno.test("--resume of an unknown or a corrupt session gives a fresh one and a warning", async () => {
  await using place = await project({ replies: () => say("Hi") });
  const corrupt = await stored(place);
  const file = Object.keys(await place.home.contents()).find((name) => name.includes(corrupt));
  await place.home.write({ [file]: "not a session\n{}\n" });
  for (const resume of ["unknown", corrupt]) {
    await using editor = connect(place, { resume });
    const sessionId = await editor.session();
    assert.notEqual(sessionId, resume);
    assert.match(editor.log.join(), /This is a new session, since --resume failed/);
    assert.equal(await editor.prompt(sessionId, "Hi"), "end_turn");
  }
});

Deno.test("a session that the Python Agentao saved loads under its id", async () => {
  const folder = new URL("../fixtures/sessions/python/", import.meta.url);
  const [{ name }] = Deno.readDirSync(folder);
  const saved = await Deno.readTextFile(new URL(name, folder));
  const { session_id: sessionId, messages } = JSON.parse(saved);
  await using place = await project({ files: { [`.agentao/sessions/${name}`]: saved } });
  await using editor = connect(place);
  await editor.initialize();
  await editor.request("session/load", { sessionId, cwd: place.work.path, mcpServers: [] });
  const count = (role) => messages.filter((message) => message.role === role).length;
  assert.deepEqual([editor.updates("user_message_chunk").length, editor.updates("tool_call").length], [
    count("user"),
    count("tool"),
  ]);
  assert.doesNotMatch(editor.said("user_message_chunk"), /system-reminder/);
});
