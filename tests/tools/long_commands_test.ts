import assert from "node:assert/strict";
import { callTool, say } from "../../testing.ts";
import { scriptedAgent } from "../support/agent.ts";
import { onDisk, toolbox } from "./support.ts";

const captured = (head) => ({ head, tail: "", droppedBytes: 0 });
const printing = (text, exitCode = 0) => ({
  run: () => Promise.resolve({ exitCode, signal: null, stdout: captured(text), stderr: captured("") }),
});

async function resultsOf(commands, shell) {
  const script = [...commands.map((command) => callTool("run_shell_command", { command })), say("Done")];
  await using t = scriptedAgent(script, { shell, permissions: { allow: [{ tool: "run_shell_command" }] } });
  const { error } = await t.agent.runTurn("Go");
  return { results: t.results(), error: error?.type };
}

Deno.test("a here-document that is too long for one argument runs", async () => {
  await using t = await onDisk();
  const text = "é😀 $HOME `x` \\ \"'\n".repeat(15_000);
  const command = `cat > out <<'EOF'\n${text}EOF\necho $#; exit 3`;
  assert.equal(await t.call("run_shell_command", { command }), "STDOUT:\n0\n\nExit code: 3");
  assert.equal(await Deno.readTextFile(`${t.path}/out`), text);
  assert.equal((await resultsOf([command], printing("ran"))).results[0], "STDOUT:\nran");
});

Deno.test("a timeout in milliseconds is understood, and none is above an hour", async () => {
  const limits = [];
  const run = ({ idleTimeoutMs }) => (limits.push(idleTimeoutMs / 1000), printing("").run());
  for (const timeout of [undefined, 30, 1000, 5000, 120_000, 7200, 1e12]) {
    await toolbox({ shell: { run } }).call("run_shell_command", { command: "x", ...timeout && { timeout } });
  }
  assert.deepEqual(limits, [600, 30, 1000, 5, 120, 3600, 3600]);
});

Deno.test("a wait ends with a text, with its time or with the job, and gives only new output", async () => {
  await using t = await onDisk();
  const command = "echo ready; until [ -e go ]; do sleep 0.02; done; echo over; exit 4";
  const pid = Number(/PID: (\d+)/.exec(await t.call("run_shell_command", { command, is_background: true }))[1]);
  assert.equal(await t.call("wait_for_job", { pid, until: "ready" }), "OUTPUT:\nready\n\nThe job is still running.");
  assert.equal(
    await t.call("wait_for_job", { pid, timeout: 0 }),
    "No new output.\n\nThe job is still running after 0 s.",
  );
  await Deno.writeTextFile(`${t.path}/go`, "");
  assert.equal(await t.call("wait_for_job", { pid }), "OUTPUT:\nover\n\nThe job has ended. Exit code: 4");
  await assert.rejects(t.call("wait_for_job", { pid: 1 }), /no background job 1. The jobs are/);
});

Deno.test("waiting is no loop, unless it goes on and on", async () => {
  const errorAfter = async (count, command) => (await resultsOf(Array(count).fill(command), printing(""))).error;
  assert.equal(await errorAfter(10, "sleep 1; cat out.txt"), undefined);
  assert.equal(await errorAfter(30, "sleep 1; cat out.txt"), "doom_loop");
  assert.equal(await errorAfter(3, "cat out.txt"), "doom_loop");
});

Deno.test("a long log is cut short if its command passed, but not a failure's or an inspection's", async () => {
  const log = `${"ok - a test\n".repeat(2500)}2500 passed`;
  const resultOf = async (command, exitCode) => (await resultsOf([command], printing(log, exitCode))).results[0];
  const passed = await resultOf("npm test", 0);
  assert.ok(passed.length <= 6000);
  assert.match(passed, /All of it is in [^]*2500 passed$/);
  assert.ok((await resultOf("npm test", 1)).includes(log));
  assert.ok((await resultOf("cat log.txt", 0)).includes(log));
});

Deno.test("passing tests are cut from a long log before anything else, but not from an inspection's", async () => {
  const passing = "ok 1 - adds\n".repeat(20_000);
  const log = `${passing}not ok 2 - divides\n${passing}`;
  const resultOf = async (command) => (await resultsOf([command], printing(log, 1))).results[0];
  assert.match(await resultOf("npm test"), /All of it is in [^]*inside Node: 40000\][^]*not ok 2 - divides/);
  assert.doesNotMatch(await resultOf("cat log.txt"), /passing tests/);
});
