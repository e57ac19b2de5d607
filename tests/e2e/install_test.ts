import assert from "node:assert/strict";
import { callTool, say } from "../support/model_server.ts";
import { finished, program, project } from "../support/program.ts";
import { eventually, tempWorkspace } from "../support/workspace.ts";

const UTILITIES = ["sh", "bash", "cat", "env", "ls", "sleep", "wc"];
const onUnix = { ignore: Deno.build.os === "windows" };

/** A machine with a shell, a few coreutils and, if it is one file, a copy of the program in a folder of its own. */
async function bareMachine(variables) {
  const disk = await tempWorkspace({ "bin/": "", "program/": "", "lib/": "" });
  for (const name of UTILITIES) {
    const path = ["/bin", "/usr/bin"].map((folder) => `${folder}/${name}`).find(exists);
    await Deno.symlink(path, disk.at(`bin/${name}`));
  }
  const [executable, ...flags] = program.length === 1 ? [disk.at("program/agentao")] : program;
  if (program.length === 1) await Deno.copyFile(program[0], executable);

  /** Runs a spec from stdin, so that the home and the workspace start empty. */
  async function run(spec, replies, whileRunning = () => {}) {
    await using scene = await project({ replies, env: { PATH: disk.at("bin"), ...variables(disk) } });
    const child = scene.spawn(["run", "--format", "json"], { command: [executable, ...flags], stdin: "piped" });
    await new Blob([JSON.stringify({ prompt: "Work.", ...spec })]).stream().pipeTo(child.stdin);
    await whileRunning(child, scene);
    const { code, stdout } = await finished(child);
    const results = scene.server.requests.length > 0 ? scene.server.toolResults() : [];
    return { ending: [code, JSON.parse(stdout).error?.type], results };
  }
  return { run, executable, [Symbol.asyncDispose]: disk[Symbol.asyncDispose] };
}

function exists(path) {
  try {
    return Boolean(Deno.statSync(path));
  } catch {
    return false;
  }
}

const commands = { permissions: { allow: [{ tool: "run_shell_command" }] }, sandbox: { required: false } };
const write = callTool("write_file", { file_path: "notes.txt", content: "one\nthe needle\n" });
const shell = (command) => callTool("run_shell_command", { command });

Deno.test("a binary that is deleted while it runs still has its ripgrep", { ignore: program.length > 1 }, async () => {
  await using machine = await bareMachine(() => ({}));
  const search = callTool("search_file_content", { pattern: "needle" });
  const afterDeleting = () => (Deno.removeSync(machine.executable), write);
  const { results } = await machine.run({}, [afterDeleting, search, say("Done.")]);
  assert.match(results[1], /notes\.txt:2:the needle/);
});

const MACHINES = {
  "a bare machine": () => ({}),
  "a bare machine with LD_LIBRARY_PATH set": (disk) => ({ LD_LIBRARY_PATH: disk.at("lib") }),
};

for (const [name, variables] of Object.entries(MACHINES)) {
  Deno.test(`on ${name}, the program searches and runs a command`, onUnix, async () => {
    await using machine = await bareMachine(variables);
    const search = callTool("search_file_content", { pattern: "needle" });
    const { ending, results } = await machine.run(commands, [write, search, shell("wc -l <notes.txt"), say("Done.")]);
    assert.deepEqual(ending, [0, undefined]);
    assert.match(results[1], /notes\.txt:2:the needle/);
    assert.match(results[2], /STDOUT:\s+2\b/);
  });

  Deno.test(`on ${name}, each way to fail has its exit code`, onUnix, async () => {
    await using machine = await bareMachine(variables);
    const runs = [
      await machine.run({}, [new Response("{}", { status: 401 })]),
      await machine.run({ promt: "misspelt" }, []),
      await machine.run({ permission_mode: "read-only" }, [write]),
      await machine.run({ max_iterations: 1 }, [write, write]),
      await machine.run({ ...commands, verify: { commands: ["ls missing"], attempts: 1 } }, [say("Done.")]),
      await machine.run(commands, [shell("echo yes >started; sleep 600")], async (child, { work }) => {
        await eventually(() => exists(work.at("started")));
        child.kill("SIGINT");
      }),
    ];
    assert.deepEqual(runs.map(({ ending }) => ending), [
      [1, "runtime_error"],
      [2, "invalid_spec"],
      [3, "permission_denied"],
      [4, "max_iterations"],
      [5, "verification_failed"],
      [130, "interrupted"],
    ]);
  });
}
