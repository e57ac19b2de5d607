import assert from "node:assert/strict";
import * as fc from "fast-check";
import { OutputCapture } from "../../src/os/process/output_capture.ts";
import { runProcess, shellArgv, startProcess } from "../../src/os/process/process.ts";
import { isRunning, PATH } from "./support.ts";

const launch = (command) => ({ argv: shellArgv(command, { PATH }), cwd: "/", env: { PATH } });
const run = (command, request = {}) => runProcess({ ...launch(command), ...request });
const whole = (head) => ({ head, tail: "", droppedBytes: 0 });

Deno.test("a process gets exactly its input and environment, and reports both streams and its code", async () => {
  const result = await run('cat; echo "$ONLY/$HOME" >&2; exit 3', { input: "héllo", env: { PATH, ONLY: "this" } });
  assert.deepEqual(result, { exitCode: 3, signal: null, stdout: whole("héllo"), stderr: whole("this/\n") });
});

Deno.test("a process has an empty stdin and no terminal to prompt on", async () => {
  const { stdout } = await run("cat; (: </dev/tty) 2>/dev/null || echo none");
  assert.equal(stdout.head, "none\n");
});

Deno.test("input that a process never reads does not hold it up", async () => {
  assert.equal((await run("exit 0", { input: "x".repeat(1 << 20) })).exitCode, 0);
});

Deno.test("a job left in the background neither delays the result nor survives it", { timeout: 60_000 }, async () => {
  const { exitCode, stdout } = await run("sleep 600 & echo $!; yes >&2 &");
  assert.equal(exitCode, 0);
  assert.equal(isRunning(stdout.head), false);
});

Deno.test("a timeout ends the whole group, by force if it ignores TERM", async () => {
  const result = await run("trap '' TERM; sleep 600 & echo $!; wait", { idleTimeoutMs: 1_000 });
  assert.deepEqual([result.timedOut, result.signal, isRunning(result.stdout.head)], ["idle", "SIGKILL", false]);
});

Deno.test("a flood is cut to its start and end, and still meets its time limit", { timeout: 60_000 }, async () => {
  const { timedOut, stdout } = await run("yes", { timeoutMs: 1_000, idleTimeoutMs: 60_000, maxOutputBytes: 8 });
  assert.deepEqual([timedOut, stdout.head, stdout.tail.length], ["total", "y\ny\n", 4]);
  assert.ok(stdout.droppedBytes > 0);
});

Deno.test("aborting ends the group and rejects with the reason", async () => {
  const controller = new AbortController();
  let pid;
  const onOutput = (text) => (pid = text, controller.abort(new Error("enough")));
  await assert.rejects(run("sleep 600 & echo $!; wait", { onOutput, signal: controller.signal }), /enough/);
  assert.equal(isRunning(pid), false);
});

Deno.test("stopping a started process first closes its stdin, even if the caller holds the writer", async () => {
  const { stdin, stdout, stderr, stop, exited } = startProcess(launch("cat; echo bye"));
  await stdin.getWriter().write(new TextEncoder().encode("hi "));
  const [output] = await Promise.all([new Response(stdout).text(), stop(60_000), stderr.cancel()]);
  assert.deepEqual([output, await exited], ["hi bye\n", { exitCode: 0, signal: null }]);
});

Deno.test("captured output is a true start and end with no broken character, however it arrives", async () => {
  const size = (text) => new TextEncoder().encode(text).length;
  const texts = fc.string({ unit: fc.constantFrom("a", "b", "é", "語", "🙂"), maxLength: 200, size: "max" });
  const property = fc.property(texts, fc.nat(100), fc.integer({ min: 1, max: 90 }), (text, limit, step) => {
    const capture = new OutputCapture(limit);
    const bytes = new TextEncoder().encode(text);
    for (let at = 0; at < bytes.length; at += step) capture.add(bytes.subarray(at, at + step));
    const { head, tail, droppedBytes } = capture.result();
    assert.ok(text.startsWith(head) && text.endsWith(tail));
    assert.equal(size(head) + droppedBytes + size(tail), bytes.length);
    assert.equal(droppedBytes === 0, bytes.length <= limit);
    assert.ok(size(head + tail) <= limit && size(head + tail) >= Math.min(bytes.length, limit - 6));
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 });
});
