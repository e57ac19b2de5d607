import assert from "node:assert/strict";
import { Output } from "../../src/views/output.ts";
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
