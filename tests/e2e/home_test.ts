import assert from "node:assert/strict";
import { noSandbox } from "../sandbox/support.ts";
import { callTool, say } from "../support/model_server.ts";
import { project } from "../support/program.ts";

const test = (name, fn) => Deno.test(name, { ignore: noSandbox }, fn);
const running = (command) => [callTool("run_shell_command", { command }), say("Done")];
const checking = (command, more) => ({
  prompt: "Go",
  auto: true,
  output: { patch: "fix.patch" },
  verify: { commands: [command], attempts: 1 },
  ...more,
});

test("a check may write in the home folder", async () => {
  await using p = await project({ replies: running("mkdir ~/.wrap && touch done") });
  const { code, result } = await p.run(checking("mkdir ~/.wrap && test -f done"));
  assert.equal(code, 0, JSON.stringify(result));
});

test("what the model left in the home folder proves nothing", async () => {
  await using p = await project({ replies: running("touch done ~/.pass") });
  assert.equal((await p.run(checking("test -f ~/.pass", { setup: ["true"] }))).code, 5);
});

test("what setup built in the home folder is built again from the patch", async () => {
  await using p = await project({
    files: { answer: "41\n", "install.sh": "mkdir -p lib; cat answer >~/.built" },
    replies: running("echo 42 >answer"),
  });
  assert.equal((await p.run(checking("grep 42 ~/.built", { setup: ["sh install.sh"] }))).code, 0);
});
