import assert from "node:assert/strict";
import { GIT_IDENTITY, outside } from "../sandbox/support.ts";
import { callTool } from "../support/model_server.ts";
import { finished, project, root } from "../support/program.ts";

const complete = (result) => callTool("complete_task", { result });
const write = (file_path, content) => callTool("write_file", { file_path, content });

const DENO = [Deno.execPath(), "run", "-A", "--no-check", "--cached-only", "--config", `${root}deno.json`];

async function boardProject(replies) {
  const site = await project({ files: { "README.md": "A project\n" }, replies, env: GIT_IDENTITY });
  const git = (args) => outside(`git ${args}`, site.work.path);
  await git("init -q; git add .; git commit -qm Start");
  const command = [...DENO, `${root}examples/task-board/board.ts`];
  // A killed run leaves its checkout behind, so that has to go with the test's own folders.
  await site.home.write({ "tmp/.keep": "" });
  const start = (...flags) => site.spawn([...flags, ".", "Greet"], { command, env: { TMPDIR: site.home.at("tmp") } });
  const lastMessages = () => site.server.requests.map(({ body }) => body.messages.at(-1).content);
  return { ...site, git, start, board: (...flags) => finished(start(...flags)), lastMessages };
}

Deno.test("the task board retries a rejected task in a fresh copy, and commits only what was approved", async () => {
  await using site = await boardProject([
    complete("[Not a list]"),
    complete('["Add greeting.txt", "Do the impossible"]'),
    ...[write("wrong.txt", "oops\n"), complete("Added")],
    ...[write("by-reviewer.txt", ""), complete("The file has the wrong name")],
    ...[write("greeting.txt", "hello\n"), complete("Added"), complete("APPROVED")],
    ...[callTool("read_file", { file_path: "greeting.txt" }), ...Array(3).fill(complete("I cannot"))],
    ...[complete("I still cannot"), write("possible.txt", ""), complete("Added"), complete("APPROVED")],
  ]);
  const { code, stdout, stderr } = await site.board();
  assert.deepEqual([code, stderr], [1, ""]);
  const { commit, board } = JSON.parse(stdout);
  assert.deepEqual(board, [
    { task: "Add greeting.txt", status: "done", attempts: 2, notes: ["The file has the wrong name"] },
    { task: "Do the impossible", status: "failed", attempts: 3, notes: Array(3).fill("It changed nothing.") },
  ]);
  const lastMessages = site.lastMessages();
  assert.match(lastMessages[1], /An earlier answer was not a JSON list/);
  assert.match(lastMessages[4], /\+oops/);
  assert.match(lastMessages[5], /no tool "write_file"/);
  assert.match(lastMessages[6], /earlier attempt: The file has the wrong name/);
  assert.match(lastMessages[10], /hello/);
  assert.equal(await site.git(`ls-tree --name-only ${commit}`), "README.md\ngreeting.txt\n");
  assert.equal(await site.git("status --porcelain"), "");

  assert.deepEqual([(await site.board()).stdout, site.server.requests.length], [stdout, lastMessages.length]);
  const retried = await site.board("--retry-failed");
  assert.deepEqual([retried.code, JSON.parse(retried.stdout).board.map(({ attempts }) => attempts)], [0, [2, 5]]);
});

Deno.test("after a kill or an endpoint's failure it goes on, and does no finished work again", async () => {
  const reviewing = Promise.withResolvers();
  const killed = Promise.withResolvers();
  await using site = await boardProject([
    complete('["Add one.txt", "Add two.txt"]'),
    ...[write("one.txt", "1\n"), complete("Added"), complete("APPROVED")],
    ...[write("two.txt", "2\n"), complete("Added")],
    () => (reviewing.resolve(), killed.promise),
    Response.json({ error: { message: "The key has expired" } }, { status: 401 }),
    complete("APPROVED"),
  ]);
  const first = site.start();
  await reviewing.promise;
  const alongside = await site.board();
  first.kill("SIGKILL");
  await finished(first);
  killed.resolve();
  assert.deepEqual([alongside.code, /^Another process is working on/.test(alongside.stderr)], [2, true]);
  await site.git("gc --quiet --prune=now");

  const stopped = await site.board();
  assert.deepEqual([stopped.code, /expired[^]*Run this again/.test(stopped.stderr)], [2, true], stopped.stderr);
  const { code, stdout } = await site.board();
  const { commit, board, state_file } = JSON.parse(stdout);
  assert.deepEqual([code, board.map(({ attempts }) => attempts), site.server.requests.length], [0, [1, 1], 9]);
  assert.match(site.lastMessages()[8], /Task: Add two\.txt[^]*\+2/);
  assert.equal(await site.git(`log --format=%s ${commit}`), "Add two.txt\nAdd one.txt\nStart\n");

  for (
    const [text, complaint] of [['{"version": 2}', /has version 2/], ['{"version": 1}', /Cannot use/], [
      "{",
      /Cannot use/,
    ]]
  ) {
    await Deno.writeTextFile(state_file, text);
    const refused = await site.board();
    assert.deepEqual([refused.code, await Deno.readTextFile(state_file)], [2, text]);
    assert.match(refused.stderr, complaint);
  }
});
