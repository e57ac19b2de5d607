// The sandbox in somebody else's process, with that process's flags and variables.
import assert from "node:assert/strict";
import { finished } from "../support/program.ts";
import { tempWorkspace } from "../support/workspace.ts";
import { noLandlock } from "./support.ts";

const FLAGS = [
  "--unstable-worker-options",
  "--allow-read",
  "--allow-write",
  "--allow-run",
  "--allow-env",
  "--allow-ffi",
];

/** Runs a script that has `open()` to make a sandbox, and returns what it printed. */
async function embed(flags, script, env = {}) {
  await using folder = await tempWorkspace({
    "work/": "",
    "temp/": "",
    "host.js": `import { createSandbox } from "${import.meta.resolve("../../src/sandbox/sandbox.ts")}";
      const cwd = import.meta.dirname + "/work", temp = import.meta.dirname + "/temp";
      const open = () => createSandbox({ places: { workingDirectory: cwd }, mode: "workspace-write", commands: "allowed",
        settings: {}, environment: { PATH: "/usr/bin:/bin", TMPDIR: temp }, warn: console.error });
      ${script}`,
  });
  const args = ["run", "--no-config", "--no-lock", "--no-prompt", ...flags, folder.at("host.js")];
  const options = { args, env: { NO_COLOR: "1", ...env }, stdout: "piped", stderr: "piped" };
  const { code, stdout, stderr } = await finished(new Deno.Command(Deno.execPath(), options).spawn());
  assert.equal(code, 0, stderr);
  return stdout.trim();
}

const ECHO = `const sandbox = open();
  console.log(await sandbox.shell.run({ command: "echo works", cwd }).then((result) => result.stdout.head,
    (error) => error.code + ": " + error.message));
  await sandbox.close();`;

Deno.test(
  "the listed Deno flags are enough, and a missing one is named in an error",
  { ignore: noLandlock },
  async () => {
    assert.equal(await embed(FLAGS, ECHO), "works");
    await Promise.all(FLAGS.map(async (missing) => {
      const printed = await embed(FLAGS.filter((flag) => flag !== missing), ECHO);
      assert.match(printed, new RegExp(`^sandbox_unavailable: .*${missing}`));
    }));
  },
);

Deno.test("commands cannot read the embedding process's variables", { ignore: noLandlock }, async () => {
  const script = `const sandbox = open();
    const command = "cat /proc/$PPID/environ /proc/$PPID/task/*/environ /proc/self/environ | grep -aoE 'the-key|TMPDIR'";
    console.log((await sandbox.shell.run({ command, cwd })).stdout.head);
    await sandbox.close();`;
  assert.equal(await embed(["-A", FLAGS[0]], script, { OPENAI_API_KEY: "the-key" }), "TMPDIR");
});

Deno.test("commands do not inherit a file that the process was given open", { ignore: noLandlock }, async () => {
  // Deno's own calls would mark the descriptor to be closed.
  const script =
    `const { symbols } = Deno.dlopen("libc.so.6", { creat: { parameters: ["buffer", "i32"], result: "i32" } });
    const outside = import.meta.dirname + "/outside";
    const descriptor = symbols.creat(new TextEncoder().encode(outside + "\\0"), 0o600);
    const sandbox = open();
    const { stderr } = await sandbox.shell.run({ command: "echo written >&" + descriptor, cwd });
    console.log(descriptor > 2, /Bad file descriptor/.test(stderr.head), Deno.statSync(outside).size);
    await sandbox.close();`;
  assert.equal(await embed(["-A", FLAGS[0]], script), "true true 0");
});

Deno.test("many sandboxes run at once and leave no thread, handle or folder", { ignore: noLandlock }, async () => {
  const script = `const use = async (index) => {
      const sandbox = open();
      const { stdout } = await sandbox.shell.run({ command: "sleep 600 & echo " + index, cwd });
      await sandbox.close();
      return Number(stdout.head);
    };
    const count = (folder) => [...Deno.readDirSync(folder)].length;
    const cells = () => [...Deno.readDirSync("/proc/self/task")].filter(({ name }) => {
      try { return Deno.readTextFileSync("/proc/self/task/" + name + "/comm").startsWith("worker"); } catch {}
    }).length;
    const until = async (condition) => {
      for (let tries = 0; !condition() && tries < 2000; tries++) await new Promise((resolve) => setTimeout(resolve, 10));
      return condition();
    };
    await use(0);
    await until(() => cells() === 0);
    const handles = () => Array.from({ length: 500 }, (_, fd) => fd).filter((fd) => {
      try { return Deno.lstatSync("/proc/self/fd/" + fd); } catch {}
    }).length;
    // Deno keeps a few descriptors once, whatever the number of Workers.
    const before = handles();
    const outputs = await Promise.all([1, 2, 3, 4, 5, 6, 7, 8].map(use));
    console.log(outputs.join(""), count(temp), await until(() => cells() === 0 && handles() < before + 8));`;
  assert.equal(await embed(["-A", FLAGS[0]], script), "12345678 0 true");
});
