import assert from "node:assert/strict";
import { noLandlock } from "../sandbox/support.ts";
import { callTool, say } from "../support/model_server.ts";
import { project } from "../support/program.ts";
import { hasTmux, terminal } from "../support/tmux.ts";

const test = (name, fn) => Deno.test({ name, ignore: !hasTmux, fn });
const testWithCommands = (name, fn) => Deno.test({ name, ignore: !hasTmux || noLandlock, fn });
const shell = (command) => callTool("run_shell_command", { command });
const prompts = ({ server }) =>
  server.requests.map(({ body }) => body.messages.at(-1).content.split("</system-reminder>\n").at(-1));
const READY = "↑↓ and Enter";

testWithCommands("a task that was approved at the terminal runs unattended from its exported spec", async () => {
  const script = [shell("touch first"), shell("mkdir second"), say("Made **both**.")];
  await using app = await project({ replies: [...script, ...script] });
  await using session = await terminal(app);
  await session.send("Make them");
  assert.match(await session.sees(READY), /┃ \$ touch first/);
  await session.type("1");
  await session.sees(/mkdir second[^]*↑↓ and Enter/);
  await session.type("2");
  await session.sees("Made both.");
  await session.send("/export-spec ci/task.yaml");
  await session.sees(/It has auto/);
  await session.press("C-d");
  await session.sees("[exit 0, terminal restored]");
  assert.equal(await session.variable("cursor_flag"), "1");

  for (const name of ["first", "second"]) await Deno.remove(app.work.at(name));
  const { code, stdout } = await app.agentao(["run", "ci/task.yaml"]);
  assert.deepEqual([code, stdout, prompts(app)[3]], [0, "Made **both**.\n", "Make them"]);
  assert.ok((await Deno.stat(app.work.at("second"))).isDirectory);
});

test("typing ahead does not answer an approval, which shows a coloured diff", async () => {
  const reply = Promise.withResolvers();
  await using app = await project({
    files: { "a.txt": "old\n" },
    homeFiles: { ".agentao/permissions.json": JSON.stringify({ rules: [{ tool: "write_file", action: "ask" }] }) },
    replies: [() => reply.promise, say("Left alone.")],
  });
  await using session = await terminal(app);
  await session.send("Edit it");
  await session.type("see line ");
  reply.resolve(callTool("write_file", { file_path: "a.txt", content: "new\n" }));
  await session.sees(READY);
  await session.send("121");
  await session.sees(/Esc declines[^]*queued: see line 121|queued: see line 121[^]*Esc declines/);
  // deno-lint-ignore no-control-regex
  assert.match(await session.screen({ styled: true }), /\x1b\[31m-old.*\n.*\x1b\[32m\+new/);
  await session.type("3");
  await session.sees(/denied: write_file[^]*Left alone\.[^]*› see line 121/);
  assert.equal(await app.work.read("a.txt"), "old\n");
});

testWithCommands("a command's output is live, and Ctrl-C stops the turn and keeps the session", async () => {
  await using app = await project({
    homeFiles: {
      ".agentao/permissions.json": JSON.stringify({ rules: [{ tool: "run_shell_command", action: "allow" }] }),
    },
    replies: [shell("printf 'step %s\\n' one; sleep 600"), say("Still here.")],
  });
  await using session = await terminal(app);
  await session.send("Build");
  await session.sees("│ step one");
  await session.send("Hello");
  await session.sees("queued: Hello");
  await session.press("C-c");
  await session.sees(/Stopped[^]*─\n Hello/);
  await session.press("Enter");
  await session.sees("Still here.");
  assert.match(app.server.requests[1].body.messages[1].content, /Build$/);

  Deno.kill(await session.pid(), "SIGTERM");
  await session.sees(
    /\nStill here\.\nTo continue .*\nagentao: Interrupted by SIGTERM\n\[exit 130, terminal restored\]/,
  );
  await using resumed = await terminal(app, { args: ["--resume"] });
  await resumed.sees(/› Build[^]*Still here\./);
});

test("the editor has lines, paste, completion and history, and a question is answered in it", async () => {
  await using app = await project({
    files: { "notes.txt": "" },
    replies: [say("First."), callTool("ask_user", { question: "Which name?" }), say("Second.")],
  });
  await using session = await terminal(app);
  await session.type("read not");
  await session.press("Tab");
  await session.sees("read notes.txt");
  await session.press("M-Enter");
  await session.paste("two\nthree");
  await session.press("Enter");
  await session.sees("First.");
  await session.press("Up", "Enter");
  await session.sees("Enter answers");
  await session.send("Ada");
  await session.sees("Second.");
  assert.deepEqual(prompts(app), ["read notes.txt\ntwo\nthree", "read notes.txt\ntwo\nthree", "Ada"]);

  await session.type("/mod");
  await session.sees(/\/model .*\n.*\/mode /);
  await session.send("e");
  await session.sees("The mode is workspace-write.");
  await session.press("C-c", "C-c");
  await session.sees(/\nThe mode is workspace-write\.\nTo continue .* --resume \S+\n\[exit 0, terminal restored\]$/);
});

test("a narrow window reflows wide characters, without colour and without obeying the model", async () => {
  const words = "汉字".repeat(20);
  await using app = await project({ replies: [say(`\`code\` \x1b]2;owned\x07\n\n${words}`)], env: { NO_COLOR: "1" } });
  await using session = await terminal(app, { columns: 90 });
  await session.send("你好");
  await session.sees(`\`code\` \\x1b]2;owned\\x07\n\n${words}`);
  await session.resize(20, 30);
  await session.sees(`${"汉字".repeat(5)}\n`.repeat(4) + "\n" + "─".repeat(20));
  await session.resize(2, 30);
  await session.type("字");
  await session.sees("─…\n");
  await session.resize(30, 30);
  await session.sees(" 字\n" + "─".repeat(30));
  assert.notEqual(await session.variable("pane_title"), "owned");
  // deno-lint-ignore no-control-regex
  assert.doesNotMatch(await session.screen({ styled: true }), /\x1b\[(\d+;)*[349][0-8][;m]/);
});

Deno.test("without a terminal each line is an input, nothing is approved, and the end of input exits", async () => {
  await using app = await project({ replies: [shell("touch made"), say("Refused.")] });
  const { code, stdout } = await app.agentao([], { input: "\ufeff/mode\r\n\nMake it\n/todos" });
  assert.deepEqual([code, stdout], [0, "The mode is workspace-write.\nRefused.\nThe task list is empty.\n"]);
  assert.deepEqual(await app.work.contents(), {});
  assert.equal((await app.agentao([])).code, 0);
});

testWithCommands("a typed command runs live and can be stopped, and a pasted one asks first", async () => {
  await using app = await project();
  await using session = await terminal(app);
  await session.type("!printf 'step %s\\n' one; sleep 600");
  await session.sees("sleep 600");
  await session.press("Enter");
  await session.sees("step one");
  await session.press("C-c");
  await session.sees(/step one[^]*Stopped/);

  await session.paste("!touch pasted");
  await session.sees("!touch pasted");
  await session.press("Enter");
  await session.sees(/Run it as a command\?[^]*↑↓ and Enter/);
  await session.press("Escape");
  await session.sees("Declined");
  await assert.rejects(app.work.read("pasted"));
});

Deno.test("piped lines can show and undo a change", async () => {
  await using app = await project({
    files: { "a.txt": "old\n" },
    replies: [callTool("write_file", { file_path: "a.txt", content: "new\n" }), say("Done.")],
  });
  const { stdout } = await app.agentao([], { input: "Edit it\n/diff\n/undo\n" });
  assert.match(
    stdout,
    /a\.txt\n@@ -1,1 \+1,1 @@\n-old\n\+new\nmodified {2}a\.txt {2}\+1 -1\nUndid .*\n {2}restored {2}a\.txt\n$/,
  );
  assert.equal(await app.work.read("a.txt"), "old\n");
});

test("a dumb terminal takes one line at a time", async () => {
  await using app = await project({ replies: [say("Hello there.")] });
  await using session = await terminal(app, { env: { TERM: "dumb" } });
  await session.sees("each line is one message");
  await session.send("Hi");
  await session.sees("Hello there.");
  await session.send("/exit");
  await session.sees("[exit 0");
});
