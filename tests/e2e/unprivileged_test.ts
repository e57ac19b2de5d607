import assert from "node:assert/strict";
import { lacks, noLandlock, noNamespace } from "../sandbox/support.ts";
import { callTool, say } from "../support/model_server.ts";
import { finished, program, project } from "../support/program.ts";
import { mayUnshare } from "./sandbox_support.ts";

// The limit is set inside a user namespace of the test's own, and holds only there.
const AS_LIMITED_USER =
  'echo 0 >/proc/sys/user/max_net_namespaces && exec unshare --map-user=1000 --map-group=1000 "$@"';
const limited = ["unshare", "--map-root-user", "sh", "-c", AS_LIMITED_USER, "sh"];

const MACHINES = [
  {
    name: "root may make no namespace",
    // As in a container that is not privileged.
    launcher: ["setpriv", "--bounding-set=-sys_admin,-net_admin"],
    ignore: noNamespace || Deno.uid() !== 0 || lacks("setpriv"),
  },
  {
    name: "an ordinary user has an unshare that fails",
    launcher: limited,
    ignore: noLandlock || !mayUnshare() ||
      !new Deno.Command(limited[0], { args: [...limited.slice(1), "true"] }).outputSync().success,
  },
];

for (const { name, launcher: [launcher, ...options], ignore } of MACHINES) {
  Deno.test(`where ${name}, the other layers confine, and the result says so`, { ignore }, async () => {
    const spec = { prompt: "Work.", permissions: { allow: [{ tool: "run_shell_command" }] } };
    await using task = await project({
      files: { "task.json": JSON.stringify(spec) },
      replies: [callTool("run_shell_command", { command: "echo in >made; echo out >~/made" }), say("Done.")],
    });
    const child = new Deno.Command(launcher, {
      args: [...options, ...program, "run", "--spec", "task.json", "--format", "json"],
      cwd: task.work.path,
      clearEnv: true,
      env: task.environment,
      stdin: "null",
      stdout: "piped",
      stderr: "piped",
    }).spawn();

    const { code, stdout } = await finished(child);

    const { enforcement: { kernel, network }, warnings } = JSON.parse(stdout);
    assert.deepEqual([code, kernel, network, await task.work.read("made")], [0, "landlock", "loopback", "in\n"]);
    assert.doesNotMatch(warnings.join(), /namespace/, "the probe finds it out, not the first command");
    await assert.rejects(task.home.read("made"), Deno.errors.NotFound);
  });
}
