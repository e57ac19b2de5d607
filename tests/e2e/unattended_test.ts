import assert from "node:assert/strict";
import { lacks } from "../sandbox/support.ts";
import { callTool, say } from "../support/model_server.ts";
import { finished, program, project } from "../support/program.ts";
import { allowingCommands, running } from "./sandbox_support.ts";

const spec = allowingCommands({ sandbox: { required: false } });
const files = { "task.json": JSON.stringify(spec) };
const RUN = ["run", "--spec", "task.json", "--quiet"];
const onLinuxWith = (...programs) => ({ ignore: Deno.build.os !== "linux" || lacks(...programs) });

Deno.test(
  "a command's result does not wait for jobs that hold its pipes",
  onLinuxWith("setsid", "timeout"),
  async () => {
    const jobs = ["sh -c 'sleep 20", "setsid sh -c 'sleep 20", "sh -c 'timeout 20 yes >&2"];
    await using scene = await project({ replies: running(...jobs.map((job) => `${job}; echo late' & echo ok`)) });
    await scene.run(spec);
    assert.deepEqual(scene.server.toolResults().map((text) => text.match(/^(ok|late)$/gm)), [["ok"], ["ok"], ["ok"]]);
  },
);

Deno.test(
  "commands get neither the run's terminal, nor its stdin, nor its editor",
  onLinuxWith("script", "git"),
  async () => {
    await using scene = await project({
      files,
      replies: running(
        "(: </dev/tty) 2>/dev/null; echo opening=$?",
        "read -t 20; echo reading=$?",
        "git init -q $TMPDIR/new; git -C $TMPDIR/new -c user.name=a -c user.email=a@example.invalid commit --allow-empty",
      ),
      env: { GIT_EDITOR: "echo edited >", LD_LIBRARY_PATH: "/opt/lib" },
    });
    // `script` gives the program a terminal, at which nobody types.
    const line = [...program, ...RUN].map((word) => `'${word}'`).join(" ");
    const terminal = scene.spawn(["-qec", line, "/dev/null"], { command: ["script"], stdin: "piped" });

    const { code, stdout } = await finished(terminal);
    await terminal.stdin.close();

    assert.equal(code, 0, stdout);
    const [opening, reading, commit] = scene.server.toolResults();
    assert.deepEqual([opening, reading], ["STDOUT:\nopening=1", "STDOUT:\nreading=1"]);
    assert.match(commit, /empty commit message/);
  },
);

Deno.test("a command that prints 500 MB leaves memory flat, and the model gets both ends", onLinuxWith(), async () => {
  const peaksMb = [];
  const measuring = (reply) => () => {
    peaksMb.push(Deno.readTextFileSync(`/proc/${child.pid}/status`).match(/VmHWM:\s*(\d+)/)[1] / 1024);
    return reply;
  };
  const printing = (bytes) =>
    callTool("run_shell_command", { command: `echo first; yes | head -c ${bytes}; echo last` });
  await using scene = await project({
    files,
    replies: [printing(2), measuring(printing(5e8)), measuring(say("Done"))],
  });

  const child = scene.spawn(RUN);

  assert.equal((await finished(child)).code, 0);
  assert.ok(peaksMb[1] - peaksMb[0] < 200, `${peaksMb.join(" MB, then ")} MB`);
  assert.match(scene.server.toolResults()[1], /^first$[^]*^last\n\n\[499\d{6} bytes of output were dropped/m);
});

Deno.test("the provider's key is in no command's variables, and in no record", async () => {
  await using scene = await project({
    files: { "notes.txt": "test-key-0123456789\n" },
    replies: running('echo "length=${#OPENAI_API_KEY}"', "cat notes.txt"),
  });
  // In the other modes it would also be withheld for its secret-shaped name.
  const { result } = await scene.run({ prompt: "Go", permission_mode: "full-access", replay: true }, {
    args: ["--log-file", scene.home.at("log")],
  });

  assert.deepEqual(scene.server.toolResults(), ["STDOUT:\nlength=0", "STDOUT:\n[REDACTED]"]);
  const sessions = Object.values(await scene.home.contents(scene.home.at(".agentao/sessions"))).join();
  for (const record of [Deno.readTextFileSync(result.replay_path), await scene.home.read("log"), sessions]) {
    assert.deepEqual([record.includes("[REDACTED]"), record.includes("test-key")], [true, false]);
  }
});
