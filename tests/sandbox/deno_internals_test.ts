// What the sandbox assumes about Deno beyond its documentation. If one of these fails after an upgrade, it says why.
import assert from "node:assert/strict";
import { runProcess } from "../../src/os/process/process.ts";
import { holderCommand } from "../../src/sandbox/linux/holder_command.ts";
import { tempWorkspace } from "../support/workspace.ts";
import { lacks, noNamespace, PATH } from "./support.ts";

Deno.test("a forked Node process's arguments show whether --unstable-worker-options is set", async () => {
  const module = import.meta.resolve("../../src/sandbox/host/deno_flags.ts");
  await using folder = await tempWorkspace({
    "probe.js": `import { probeWorkerOptions } from "${module}"; console.log(await probeWorkerOptions());`,
  });
  const probe = async (...flags) => {
    const argv = [Deno.execPath(), "run", "-A", "--no-config", ...flags, "probe.js"];
    return (await runProcess({ argv, cwd: folder.path, env: { NO_COLOR: "1", DENO_DIR: folder.path } })).stdout.head;
  };
  assert.deepEqual([await probe(), await probe("--unstable-worker-options")], ["false\n", "true\n"]);
});

Deno.test(
  "the holder's functions run as source text in deno eval",
  { ignore: noNamespace || lacks("unshare") },
  async () => {
    await using folder = await tempWorkspace();
    const holder = holderCommand("user", [{ address: "127.0.0.1", port: 0, socket: folder.at("proxy.sock") }]);
    const argv = ["unshare", "--net", ...Deno.uid() === 0 ? [] : ["--map-root-user"], ...holder];
    const { exitCode, stdout, stderr } = await runProcess({ argv, cwd: "/", env: { PATH, DENO_DIR: folder.path } });
    assert.deepEqual([exitCode, stdout.head], [0, "ready\n"], stderr.head);
  },
);
