import assert from "node:assert/strict";
import { isRunning, lacks } from "../sandbox/support.ts";
import { finished, project } from "../support/program.ts";
import { eventually } from "../support/workspace.ts";
import { allowingCommands, running } from "./sandbox_support.ts";

const unconfined = allowingCommands({ permission_mode: "full-access" });
const onLinux = { ignore: Deno.build.os !== "linux" || lacks("setsid") };

Deno.test("SIGTERM ends a command that ignores it, with its group, and leaves no temp folder", async () => {
  const replies = running("trap '' TERM; sleep 600 & echo $! >pid; wait");
  await using scene = await project({ replies, homeFiles: { "task.json": JSON.stringify(unconfined), "tmp/": "" } });
  const env = { TMPDIR: scene.home.at("tmp") };
  const child = scene.spawn(["run", "--spec", scene.home.at("task.json"), "--format", "json"], { env });
  const pid = await eventually(() => scene.work.read("pid").catch(() => ""));
  child.kill("SIGTERM");
  const { code, stdout } = await finished(child);
  assert.deepEqual([code, JSON.parse(stdout).error.type, isRunning(pid)], [130, "interrupted", false]);
  assert.deepEqual([...Deno.readDirSync(env.TMPDIR)], []);
});

Deno.test("with no sandbox to find it by, a daemon still ends with the run", onLinux, async () => {
  await using scene = await project({
    replies: running("(setsid sh -c 'echo $$ >pid; exec sleep 600 >&- 2>&-' &) | cat"),
  });
  await scene.run(unconfined);
  assert.equal(isRunning(await scene.work.read("pid")), false);
});

Deno.test("an orphan that has exited is collected while the run goes on", onLinux, async () => {
  await using scene = await project({
    files: {
      "wait.sh": 'pid=$( (sleep 0.1 >&- & echo $!) ); while [ -e "/proc/$pid" ]; do sleep 0.05; done; echo gone-$?',
    },
    replies: running("bash wait.sh"),
  });
  await scene.run(unconfined);
  assert.match(scene.server.toolResults()[0], /gone-0/);
});
