// Ordinary work has to succeed confined, with no settings.
import assert from "node:assert/strict";
import { join } from "node:path";
import { GIT_IDENTITY, lacks, noSandbox, onGvisor, outside } from "../sandbox/support.ts";
import { callTool, say } from "../support/model_server.ts";
import { project } from "../support/program.ts";
import { allowingCommands, giveTo, isRoot, NOBODY, running, USERS } from "./sandbox_support.ts";

const SERVES = `const server = require("node:http").createServer((_, reply) => reply.end("served"));
server.listen(0, "127.0.0.1", async () => {
  console.log(await (await fetch("http://127.0.0.1:" + server.address().port)).text());
  process.exit();
});`;

const FILES = {
  "tracked.txt": "one\n",
  "package.json": JSON.stringify({ scripts: { test: "node -e 0" } }),
  "serves.cjs": SERVES,
  "test_sum.py":
    "import multiprocessing, unittest\nclass T(unittest.TestCase):\n  def test(self): multiprocessing.Lock()\n",
  "Makefile": "check: main\n\t./main\n",
  "main.c": "int main(void) { return 0; }\n",
  "go/go.mod": "module example\n",
  "go/a_test.go": 'package a\nimport "testing"\nfunc TestA(t *testing.T) {}\n',
  "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
  "src/lib.rs": "#[test]\nfn passes() {}\n",
};

/** Each job begins with the programs that it needs. */
const JOBS = [
  [["git"], "echo two >>tracked.txt && git status --short && git diff && git commit -am two && git log"],
  [["npm", "node"], "npm test"],
  [["python3"], "python3 -m unittest"],
  [["make", "gcc"], "make CC=gcc check"],
  [["go"], "cd go && go test -vet=off ./..."],
  [["cargo"], "cargo test --offline --lib"],
  [["mktemp"], 'echo x >"$(mktemp)" && echo x >/dev/null && echo x >/dev/stderr && cat <(echo x)'],
  [["mktemp"], 'file=$(mktemp -p /dev/shm) && rm "$file" && head -c 1 /dev/urandom >/dev/null'],
];

// The tests' home is an empty one, and rustup's proxies look for their toolchains under the home folder.
const RUSTUP_HOME = Deno.env.get("RUSTUP_HOME") ?? join(Deno.env.get("HOME") ?? "/", ".rustup");
const SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin";
const ignore = noSandbox || lacks("git");

for (const user of USERS) {
  Deno.test(`builds and tests work confined, as ${user.name}`, { ignore: ignore || user.ignore }, async (test) => {
    // Another user cannot reach the tools in this user's home.
    const PATH = user.as.uid ? SYSTEM_PATH : Deno.env.get("PATH");
    const has = (programs) =>
      outside(programs.map((name) => `PATH='${PATH}' command -v ${name}`).join(";"), "/").catch(() => false);
    const usable = await Promise.all(JOBS.map(([programs]) => has(programs)));
    const commands = JOBS.filter((_, index) => usable[index]).map(([, command]) => command);
    await using scene = await project({
      files: FILES,
      homeFiles: { ".npmrc": "//registry.example/:_authToken=secret\n", ".cargo/credentials.toml": "" },
      replies: running(...commands.map((command) => `${command} && echo passed-$?`), "node serves.cjs || true"),
      env: { ...GIT_IDENTITY, PATH, RUSTUP_HOME, ...(user.as.uid && { DENO_DIR: undefined }) },
    });
    await outside("git init -q; git add tracked.txt; git commit -qm one", scene.work.path);
    await giveTo(user.as, scene.work, scene.home);

    const { result } = await scene.run(allowingCommands(), user.as);
    const outputs = scene.server.toolResults();
    for (const [index, [, name]] of JOBS.entries()) {
      await test.step({
        name,
        ignore: !usable[index],
        fn: () => assert.match(outputs[commands.indexOf(name)], /passed-0/),
      });
    }
    await test.step({
      name: "a test that serves on loopback",
      ignore: result.enforcement.network !== "loopback" || !await has(["node"]),
      fn: () => assert.match(outputs.at(-1), /served/),
    });
    assert.deepEqual(result.warnings ?? [], []);
  });
}

// In a gVisor container root is confined in a user namespace, where it has no rights over other users' files.
Deno.test("root commits in a worktree that another user owns", { ignore: ignore || !isRoot || onGvisor }, async () => {
  const replies = running("echo two >>a.txt && git commit -qam two && echo passed-$?");
  await using scene = await project({ files: { "main/a.txt": "one\n" }, replies, env: GIT_IDENTITY });
  await outside("cd main; git init -q; git add .; git commit -qm one; git worktree add -q ../tree", scene.work.path);
  await giveTo(NOBODY, scene.work);
  await scene.run(allowingCommands(), { cwd: scene.work.at("tree") });
  assert.match(scene.server.toolResults()[0], /passed-0/);
});

Deno.test("a cell that may run only ripgrep searches with no home and with LD_LIBRARY_PATH set", async () => {
  await using scene = await project({
    files: { "a.txt": "the needle\n" },
    replies: [callTool("search_file_content", { pattern: "needle" }), say("Done")],
    env: { HOME: undefined, LD_LIBRARY_PATH: "/opt/lib" },
  });
  const { result } = await scene.run({ prompt: "Go", permission_mode: "read-only" }, { args: ["--isolated"] });
  assert.match(scene.server.toolResults()[0], /the needle/);
  assert.match(result.enforcement.deno.at(-1), /^--allow-run=.*rg$/);
});

Deno.test(
  "when the sandbox fails a command, the model learns why and the operator what to set",
  { ignore },
  async () => {
    await using scene = await project({
      homeFiles: { cache: "" },
      replies: running("echo x >~/cache", "git init -q; echo x >.git/hooks/pre-commit"),
    });
    const { result } = await scene.run(allowingCommands());
    const [toModel, toOperator] = [scene.server.toolResults(), result.warnings].map((told) => told.join("\n"));
    assert.match(toModel, /cannot write to .*\$TMPDIR[^]*restored: "\.git\/hooks\/pre-commit"/);
    assert.doesNotMatch(toModel, /sandbox\.writable/);
    assert.match(toOperator, /such as \S+\/cache to `sandbox\.writable`[^]*restored: "\.git\/hooks\/pre-commit"/);
  },
);

for (const user of USERS) {
  Deno.test(
    `a host list is served to ${user.name}`,
    { ignore: noSandbox || user.ignore || lacks("curl") },
    async (test) => {
      await using server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, () => new Response("reached"));
      const host = `127.0.0.1:${server.addr.port}`;
      await using scene = await project({
        replies: running(`curl -s ${host}`),
        env: user.as.uid && { DENO_DIR: undefined },
      });
      await giveTo(user.as, scene.work, scene.home);
      const { result } = await scene.run(allowingCommands({ sandbox: { network: [host] } }), user.as);
      assert.doesNotMatch(`${result.warnings}`, /could not be set up/);
      await test.step({
        name: "where there is a namespace",
        ignore: result.enforcement.network === "off",
        fn: () => assert.match(scene.server.toolResults()[0], /reached/),
      });
    },
  );
}
