// After `kill -9`, commands end with the run, and the next run cleans up and says so.
import assert from "node:assert/strict";
import { isRunning, lacks, noLandlock, outside } from "../sandbox/support.ts";
import { say } from "../support/model_server.ts";
import { project } from "../support/program.ts";
import { eventually } from "../support/workspace.ts";
import { shell } from "./proof_support.ts";
import { allowingCommands } from "./sandbox_support.ts";

const ignore = noLandlock || lacks("git", "setsid");

/** Kills a run while its command, which has planted a setting and a repository, waits beside a daemon. */
async function killedRun() {
  const command =
    `git config core.pager planted; git config user.name Kept; git init -q new; echo x >new/.git/hooks/pre-push
    setsid sleep 600 >/dev/null 2>&1 & echo $! $$ "$TMPDIR" >seen.part; mv seen.part seen; exec env -i sleep 600`;
  const scene = await project({ replies: [shell(command), say("Done"), say("Done")] });
  await outside("git init -q", scene.work.path);
  await scene.home.write({ "task.json": JSON.stringify(allowingCommands()) });
  const child = scene.spawn(["run", "--spec", scene.home.at("task.json")], { stdout: "null", stderr: "null" });
  await eventually(() => scene.work.read("seen").catch(() => false));
  const [daemon, leader, temp] = (await scene.work.read("seen")).trim().split(" ");
  assert.ok(isRunning(daemon) && isRunning(leader));
  const alongside = await scene.run(allowingCommands());
  assert.doesNotMatch(`${alongside.result.warnings}`, /killed/);
  child.kill("SIGKILL");
  await child.status;
  await eventually(() => !isRunning(daemon) && !isRunning(leader));
  return { ...scene, temp, settings: () => outside("git config --local -l", scene.work.path) };
}

Deno.test("the next run restores control files, removes the temp folder and reports", { ignore }, async () => {
  await using scene = await killedRun();
  const { result } = await scene.run(allowingCommands());
  assert.match(result.warnings.join("\n"), /was killed[^]*restored: "\.git\/config", "new\/\.git\/hooks\/pre-push"/);
  assert.match(await scene.settings(), /user\.name=Kept/);
  assert.doesNotMatch(await scene.settings(), /planted/);
  for (const gone of [scene.temp, scene.work.at("new/.git/hooks/pre-push")]) await assert.rejects(Deno.lstat(gone));
  assert.deepEqual([...Deno.readDirSync(scene.home.at(".agentao/sessions/running"))], []);
});

Deno.test("a control file that was changed after the kill is reported and left", { ignore }, async () => {
  await using scene = await killedRun();
  await outside("touch -d '1 hour ago' .agentao/sessions/running/*.lock", scene.home.path);
  const { result } = await scene.run(allowingCommands());
  assert.match(result.warnings.join("\n"), /could not be restored: "\.git\/config"/);
  assert.match(await scene.settings(), /planted/);
});
