import assert from "node:assert/strict";
import { Output } from "../../src/views/output.ts";
import { lacks } from "../sandbox/support.ts";
import { callTool, callTools, say } from "../support/model_server.ts";
import { finished, program, project } from "../support/program.ts";

Deno.test("every byte arrives where a write takes only a part, or would block", async () => {
  const taken = [];
  let calls = 0;
  const output = new Output({
    write(bytes) {
      if (++calls === 2) return Promise.reject(new Deno.errors.WouldBlock());
      taken.push(...bytes.subarray(0, 3));
      return Promise.resolve(Math.min(3, bytes.length));
    },
  });

  output.line("héllo, wörld");
  await output.flush();

  assert.deepEqual([new TextDecoder().decode(new Uint8Array(taken)), output.failure], ["héllo, wörld\n", undefined]);
});

const withScript = { ignore: Deno.build.os !== "linux" || lacks("script") };

/** Runs a task with both streams on one terminal, and gives all that was written to it. */
async function runOnTerminal(scene, ...flags) {
  const line = [...program, "run", "--prompt", "Go", ...flags].map((word) => `'${word}'`).join(" ");
  const terminal = scene.spawn(["-qec", line, "/dev/null"], { command: ["script"], stdin: "piped" });
  const { code, stdout } = await finished(terminal);
  await terminal.stdin.close();
  assert.equal(code, 0, stdout);
  return stdout;
}

Deno.test("on a terminal, the status line is erased before the answer is printed", withScript, async () => {
  await using scene = await project({ replies: [say("Done")], env: { TERM: "xterm" } });
  const written = await runOnTerminal(scene);
  assert.ok(written.endsWith("\r\x1b[2KDone\r\n"), JSON.stringify(written));
});

Deno.test("on a terminal, events and progress keep their order, with no status line", withScript, async () => {
  const names = Array.from({ length: 20 }, (_, index) => `${index}.txt`);
  await using scene = await project({
    files: Object.fromEntries(names.map((name) => [name, "text"])),
    replies: [callTools(...names.map((name) => callTool("read_file", { file_path: name }))), say("Done")],
    env: { TERM: "xterm" },
  });

  const written = await runOnTerminal(scene, "--format", "jsonl");

  assert.ok(!written.includes("\x1b"), JSON.stringify(written));
  const lines = written.split("\r\n");
  const afterProgress = lines.filter((_, index) => lines[index - 1]?.startsWith("ok "));
  assert.deepEqual(afterProgress.map((line) => line.includes('"tool_completed"')), names.map(() => true));
});

// No module can be added to the binary.
Deno.test("under ACP, what a library logs goes to stderr", { ignore: program.length === 1 }, async () => {
  await using place = await project({
    homeFiles: { "noisy.js": 'addEventListener("unload", () => console.log("noise"));' },
  });
  const [deno, run, ...rest] = program;
  const child = new Deno.Command(deno, {
    args: [run, "--preload", place.home.at("noisy.js"), ...rest, "--acp"],
    cwd: place.work.path,
    clearEnv: true,
    env: place.environment,
    stdin: "null",
    stdout: "piped",
    stderr: "piped",
  }).spawn();

  assert.deepEqual(await finished(child), { code: 0, stdout: "", stderr: "noise\n" });
});
