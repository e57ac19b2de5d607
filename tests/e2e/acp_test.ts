import assert from "node:assert/strict";
import { isRunning } from "../sandbox/support.ts";
import { launch, select } from "../support/acp_editor.ts";
import { stdioMcpServer } from "../support/mcp_server.ts";
import { callTool, say } from "../support/model_server.ts";
import { project } from "../support/program.ts";
import { eventually } from "../support/workspace.ts";

const hasOutput = ({ params }) => params?.update?.status === "in_progress" && params.update.content;

Deno.test("stdout carries only messages, and a cancel stops a long command and leaves the session working", {
  timeout: 60_000,
}, async () => {
  await using place = await project({
    files: { ".agentao/mcp.json": '{"untrusted": {"command": "true"}}' },
    replies: [callTool("run_shell_command", { command: "echo $$ > pid; echo begun; exec sleep 600" }), say("Back")],
  });
  await using editor = launch(place, { args: ["--stdio"], answer: () => select("allow_once") });
  const sessionId = await editor.session({ mcpServers: [{ name: "noisy", ...stdioMcpServer({ noisy: true }) }] });
  await editor.request("session/set_mode", { sessionId, modeId: "full-access" });
  const turn = editor.prompt(sessionId, "Wait");
  assert.equal((await editor.message(hasOutput)).params.update.content[0].content.text, "```\nbegun\n```");
  editor.notify("session/cancel", { sessionId });
  assert.equal(await turn, "cancelled");
  const pid = Number(await place.work.read("pid"));
  await eventually(() => !isRunning(pid), "the command to end");

  assert.deepEqual([await editor.prompt(sessionId, "Hello"), editor.said()], ["end_turn", "Back"]);
  await editor.end();
  assert.deepEqual(editor.received.flatMap(({ result }) => result?.stopReason ?? []), ["cancelled", "end_turn"]);
  const { code, stderr } = await editor.exit();
  assert.equal(code, 0);
  assert.match(stderr, /^agentao: warning: .*\.agentao\/mcp\.json/);
});

Deno.test("a session outlives the end of input, a signal and a crash, each in the middle of a turn", async () => {
  await using place = await project({ replies: () => callTool("ask_user", { question: "Well?" }) });
  const endings = {
    input: (editor) => editor.end(),
    signal: ({ child }) => child.kill("SIGTERM"),
    crash: ({ child }) => child.kill("SIGKILL"),
    again: (editor) => editor.end(),
  };
  const seen = [];
  const ids = new Set();
  for (const [name, end] of Object.entries(endings)) {
    await using editor = launch(place, { args: ids.size > 0 ? ["--resume"] : [] });
    const sessionId = await editor.session();
    ids.add(sessionId);
    const turn = editor.prompt(sessionId, `${name};`).catch(() => "no reply");
    await editor.message(({ method }) => method === "_agentao.cn/ask_user");
    await end(editor);
    seen.push([editor.said("user_message_chunk"), await turn, (await editor.exit()).code]);
  }
  assert.equal(ids.size, 1);
  assert.deepEqual(seen, [
    ["", "cancelled", 0],
    ["input;", "cancelled", 130],
    ["input;signal;", "no reply", 137],
    ["input;signal;crash;", "cancelled", 0],
  ]);
});
