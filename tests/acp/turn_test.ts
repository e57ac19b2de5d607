import assert from "node:assert/strict";
import { editing, never, text } from "../support/acp_editor.ts";
import { callTool, callTools, eventStream, say } from "../support/model_server.ts";
import { withoutShellWarning } from "../support/program.ts";

const fenced = (body, fence = "```") => ({ type: "content", content: text(`${fence}\n${body}\n${fence}`) });
const thoughts = (editor) => withoutShellWarning(editor.said("agent_thought_chunk"));
const statuses = (editor) =>
  editor.updates("tool_call", "tool_call_update").map(({ toolCallId, status }) => `${toolCallId} ${status}`);

Deno.test("a reply comes apart from the reasoning, and is followed by how full the window is", async () => {
  await using ide = await editing({ replies: [{ text: "It is 四 .", reasoning: "Two and two" }] });
  assert.equal(await ide.prompt("Sum?"), "end_turn");
  assert.deepEqual([ide.editor.said(), thoughts(ide.editor)], ["It is 四 .", "Two and two"]);
  assert.equal((await ide.editor.update("agent_message_chunk", ide.sessionId)).schema_version, 1);
  assert.equal(ide.editor.updates("usage_update")[0].size, 200_000);
});

Deno.test("an edit shows with its kind, its place, its diff and its result", async () => {
  const args = { file_path: "a.txt", old_text: "two", new_text: "2" };
  await using ide = await editing({
    files: { "a.txt": "one\ntwo\n" },
    replies: [callTool("replace", args), say("Done")],
  });
  await ide.prompt("Edit");
  const [path, toolCallId, [result]] = [ide.work.at("a.txt"), "call_1_0", ide.server.toolResults()];
  assert.deepEqual(ide.editor.updates("tool_call", "tool_call_update"), [
    {
      sessionUpdate: "tool_call",
      toolCallId,
      title: "replace",
      name: "replace",
      kind: "edit",
      status: "pending",
      rawInput: args,
      locations: [{ path }],
    },
    { sessionUpdate: "tool_call_update", toolCallId, status: "in_progress", title: "replace a.txt" },
    {
      sessionUpdate: "tool_call_update",
      toolCallId,
      status: "completed",
      content: [{ type: "diff", path, oldText: "one\ntwo\n", newText: "one\n2\n" }, fenced(result.trimEnd())],
      locations: [{ path, line: 2 }],
      rawOutput: { outcome: "ok", text: result },
    },
  ]);
});

Deno.test("a result stays text, without secrets, and a call that fails says why", async () => {
  await using ide = await editing({
    files: { "a.md": "```\n![x](http://example.com) test-key-0123456789" },
    replies: [
      callTools(callTool("read_file", { file_path: "a.md" }), callTool("no_such_tool")),
      say("Done"),
    ],
  });
  await ide.prompt("Read");
  const ended = ide.editor.updates("tool_call_update").filter(({ rawOutput }) => rawOutput);
  const [read, unknown] = ide.server.toolResults();
  assert.deepEqual(ended.map(({ status, content }) => [status, content]), [
    ["completed", [fenced(read.trimEnd(), "````")]],
    ["failed", [fenced(unknown)]],
  ]);
  assert.doesNotMatch(JSON.stringify(ide.editor.received), /test-key/);
});

Deno.test("a flood of output is shown as a bounded tail", async () => {
  const command = "seq 300000";
  await using ide = await editing({ replies: [callTool("run_shell_command", { command }), say("Done")] });
  await ide.request("session/set_mode", { modeId: "full-access" });
  await ide.prompt("Count");
  const live = ide.editor.updates("tool_call_update").filter((it) => it.status === "in_progress" && it.content);
  assert.equal(Math.max(...live.map(({ content }) => content[0].content.text.length)) <= 8_008, true);
  assert.notEqual(live.length, 0);
  assert.equal(statuses(ide.editor).at(-1), "call_1_0 completed");
});

Deno.test("calls stay apart when a server gives each the same id", async () => {
  const call = (path) => () =>
    eventStream([{
      choices: [{
        finish_reason: "tool_calls",
        delta: { tool_calls: [{ index: 0, id: "0", function: { name: "glob", arguments: `{"pattern":"${path}"}` } }] },
      }],
    }, "[DONE]"]);
  await using ide = await editing({ replies: [call("a"), call("b"), say("Done")] });
  await ide.prompt("Look");
  const [first, second] = ide.editor.updates("tool_call").map(({ toolCallId }) => toolCallId);
  assert.notEqual(first, second);
  const steps = (id) => ["pending", "in_progress", "completed"].map((status) => `${id} ${status}`);
  assert.deepEqual(statuses(ide.editor), [...steps(first), ...steps(second)]);
});

Deno.test("the task list shows as a plan, and only a faulty one as a call", async () => {
  const write = (todos) => callTool("todo_write", { todos });
  await using ide = await editing({
    replies: [write([{ content: "Test", status: "pending" }]), write([{ content: "Test" }]), write([]), say("Done")],
  });
  await ide.prompt("Plan");
  assert.deepEqual(ide.editor.updates("plan").map(({ entries }) => entries), [
    [{ content: "Test", priority: "medium", status: "pending" }],
    [],
  ]);
  assert.deepEqual(statuses(ide.editor), ["call_2_0 pending", "call_2_0 failed"]);
});

Deno.test("a failure of the model is the prompt's error, and the session goes on", async () => {
  const refusal = Response.json({ error: { message: "Bad key test-key-0123456789" } }, { status: 401 });
  await using ide = await editing({ replies: [refusal, say("Back")] });
  const error = await ide.error("session/prompt", { prompt: [text("Hi")] });
  assert.deepEqual([error.code, error.data.type], [-32603, "runtime_error"]);
  assert.match(error.message, /401.*Bad key/);
  assert.doesNotMatch(error.message, /test-key/);
  assert.deepEqual([await ide.prompt("Again"), ide.editor.said()], ["end_turn", "Back"]);
});

Deno.test("a cut reply and a stuck model each have their stop reason, and a warning that says why", async () => {
  const stuck = callTool("glob", { pattern: "*" });
  await using ide = await editing({
    capabilities: { session: { notices: {} } },
    replies: [{ text: "Half", finishReason: "length" }, stuck, stuck, stuck],
  });
  assert.deepEqual([await ide.prompt("One"), await ide.prompt("Two")], ["max_tokens", "max_turn_requests"]);
  assert.match(ide.editor.updates("notice").map(({ title }) => title).join("\n"), /cut off.*\n.*glob 3 times/);
});

Deno.test("a reply that breaks off is marked, and its retry is another message", async () => {
  async function* breakingOff() {
    for (const content of ["The ", "answ"]) {
      yield `data: ${JSON.stringify({ choices: [{ delta: { content } }] })}\n\n`;
      await ide.editor.message(({ params }) => params?.update?.content?.text === content);
    }
    yield `data: ${JSON.stringify({ error: { message: "Overloaded", type: "server_error", code: 503 } })}\n\n`;
  }
  const broken = () =>
    new Response(ReadableStream.from(breakingOff()).pipeThrough(new TextEncoderStream()), {
      headers: { "content-type": "text/event-stream" },
    });
  await using ide = await editing({ replies: [broken, say("The answer")] });
  assert.equal(await ide.prompt("Ask"), "end_turn");
  const chunks = ide.editor.received.map(({ params }) => params?.update)
    .filter((update) => update?.sessionUpdate === "agent_message_chunk");
  const messages = [...Map.groupBy(chunks, ({ messageId }) => messageId).values()];
  assert.deepEqual(messages.map((parts) => parts.map(({ content }) => content.text).join("")), [
    "The answ\n\n[This reply broke off. It starts again.]\n\n",
    "The answer",
  ]);
});

Deno.test("a sub-agent's start, calls and end are shown, and its words are not taken for the answer", async () => {
  await using ide = await editing({
    files: { ".agentao/agents/scout.md": "---\nname: scout\ndescription: Looks around\n---\nLook." },
    replies: [
      callTool("agent_scout", { task: "Find it" }),
      callTool("glob", { pattern: "*" }),
      say("Mine"),
      say("Ours"),
    ],
  });
  await ide.prompt("Go");
  assert.equal(ide.editor.said(), "Ours");
  assert.equal(
    thoughts(ide.editor),
    "The sub-agent scout started: Find it\nThe sub-agent scout ended as completed, after 2 requests and 1 tool calls\n",
  );
  assert.deepEqual(ide.editor.updates("tool_call").map(({ title }) => title), ["agent_scout", "[scout] glob"]);
});

Deno.test("a session in a turn refuses a second prompt, and our own methods that change the model", async () => {
  await using ide = await editing({ replies: [never] });
  const turn = ide.prompt("Wait");
  const codes = await Promise.all([
    ide.error("session/prompt", { prompt: [text("More")] }),
    ide.error("session/set_model", { model: "other" }),
    ide.error("_agentao.cn/set_model", { model: "other" }),
  ]);
  assert.deepEqual(codes.map(({ code }) => code), Array(3).fill(-32600));
  assert.deepEqual([await ide.request("session/cancel"), await turn], [{}, "cancelled"]);
});

Deno.test("with twelve turns under way, a cancel ends its own at once and no other", async () => {
  const [allAsked, release] = [Promise.withResolvers(), Promise.withResolvers()];
  let asked = 0;
  await using ide = await editing({
    async replies({ messages }) {
      if (++asked === 12) allAsked.resolve();
      await release.promise;
      return say(messages.at(-1).content.split("\n").at(-1));
    },
  });
  const ids = await Promise.all(Array.from({ length: 12 }, () => ide.editor.session()));
  const turns = ids.map((id) => ide.editor.prompt(id, `${id}!`));
  await allAsked.promise;
  ide.editor.notify("session/cancel", { sessionId: ids[0] });
  assert.equal(await turns[0], "cancelled");
  release.resolve();
  assert.deepEqual(await Promise.all(turns.slice(1)), Array(11).fill("end_turn"));
  for (const id of ids.slice(1)) {
    assert.equal((await ide.editor.update("agent_message_chunk", id)).content.text, `${id}!`);
  }
});

Deno.test("a cancel with no turn under way does not touch the next one", async () => {
  await using ide = await editing({ replies: [say("Here")] });
  await ide.editor.notify("session/cancel", { sessionId: ide.sessionId });
  assert.equal(await ide.prompt("Hi"), "end_turn");
});
