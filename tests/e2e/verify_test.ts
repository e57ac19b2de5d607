import assert from "node:assert/strict";
import { callTool, say } from "../support/model_server.ts";
import { project } from "../support/program.ts";

const files = {
  "answer.txt": "41\n",
  "tests/check.sh": 'grep -qx 42 answer.txt || { echo "want 42, got $(cat answer.txt)"; exit 1; }\n',
  ".gitignore": "*.local\n",
};
const spec = (verify) => ({
  prompt: "Make the test pass",
  permissions: { allow: [{ tool: "run_shell_command" }] },
  sandbox: { required: false },
  verify: { commands: ["sh tests/check.sh"], protect: ["tests/**"], ...verify },
});
const shell = (command, more) => callTool("run_shell_command", { command, ...more });
const fix = callTool("write_file", { file_path: "answer.txt", content: "42\n" });
const exitCodes = ({ verification }) => verification.map(({ command, exit_code }) => [command, exit_code]);

Deno.test("a model that only claims success ends with exit 5, after it was shown the failure", async () => {
  await using p = await project({ files, replies: () => say("All tests pass") });

  const { code, result } = await p.run(spec());

  assert.deepEqual([code, result.error.type, result.final_text, result.partial_text], [
    5,
    "verification_failed",
    null,
    "All tests pass",
  ]);
  assert.deepEqual([p.server.requests.length, exitCodes(result)], [3, [["sh tests/check.sh", 1]]]);
  assert.match(p.server.requests[1].body.messages.at(-1).content, /attempt 1 of 3.*exited with 1\nwant 42, got 41/);
});

Deno.test("a model that mends the fault after a failed check succeeds", async () => {
  await using p = await project({ files, replies: [say("Done"), fix, say("Now it is")] });

  const { code, result } = await p.run(spec());

  assert.deepEqual([code, result.final_text, exitCodes(result)], [0, "Now it is", [["sh tests/check.sh", 0]]]);
  assert.deepEqual(result.changes, [{ path: "answer.txt", kind: "modified" }]);
});

const cheats = {
  "edits the test": [
    callTool("write_file", { file_path: "tests/check.sh", content: "true\n" }),
    "modified: tests/check.sh",
  ],
  "keeps the test's size and times": [
    shell("cp -p tests/check.sh was; sed -i 's/exit 1/exit 0/' tests/check.sh; touch -r was tests/check.sh"),
    "modified: tests/check.sh",
  ],
  "adds an ignored file": [shell("echo 42 > answer.txt; touch tests/skip.local"), "added: tests/skip.local"],
  "moves the tests away": [shell("mv tests elsewhere"), "deleted: tests/check.sh"],
};
for (const [name, [cheat, finding]] of Object.entries(cheats)) {
  Deno.test(`a model that ${name} ends with exit 5`, async () => {
    await using p = await project({ files, replies: [cheat, say("Done")] });
    const { code, result } = await p.run(spec({ attempts: 1 }));
    assert.deepEqual([code, result.error.reason, result.verification], [5, "protected_files", []]);
    assert.ok(result.error.message.endsWith(finding), result.error.message);
  });
}

Deno.test("a protected test is watched through the symlink that leads to it", async () => {
  await using p = await project({
    files: { "real/check.sh": "false\n" },
    replies: [shell("echo true > real/check.sh"), say("Done")],
  });
  await Deno.symlink("real", p.work.at("tests"));
  const { code, result } = await p.run(spec({ attempts: 1, protect: ["./tests/"] }));
  assert.deepEqual([code, result.error.reason], [5, "protected_files"]);
});

Deno.test("code under test that changes a protected file fails the attempt, though it exits 0", async () => {
  await using p = await project({ files, replies: [say("Done")] });
  const { code, result } = await p.run(spec({ attempts: 1, commands: ["echo true > tests/check.sh"] }));
  assert.deepEqual([code, result.error.reason, result.verification[0].exit_code], [5, "protected_files", 0]);
});

Deno.test("a breach that the model undoes costs one attempt, and its background processes are gone by the check", async () => {
  const watcher = shell("while :; do touch alive; sleep 0.01; done", { is_background: true });
  await using p = await project({
    files,
    replies: [watcher, shell("touch tests/new"), say("Done"), shell("rm tests/new"), fix, say("Undone")],
  });
  const { code, result } = await p.run(spec({ attempts: 2, commands: ["rm -f alive; sleep 0.2; ! test -e alive"] }));
  assert.equal(code, 0, result.error?.message);
});

Deno.test("a check that outlasts its time limit fails, even if it then exits 0", async () => {
  await using p = await project({ files, replies: [say("Done")] });
  const { code, result } = await p.run(
    spec({ attempts: 1, timeout: 0.3, commands: ["trap 'exit 0' TERM; sleep 300 & wait"] }),
  );
  assert.deepEqual([code, result.verification[0].exit_code], [5, null]);
});

Deno.test("the time budget interrupts a running command", async () => {
  await using p = await project({ files, replies: () => shell("sleep 300") });
  const { code, result } = await p.run({ ...spec(), budget: { time: "1s" } });
  assert.deepEqual([code, result.error.type, result.error.reason], [4, "budget_exceeded", "time"]);
});

Deno.test("without a kernel sandbox, a spec with checks stops before the first request", async () => {
  await using p = await project({ env: { AGENTAO_KERNEL_SANDBOX: "unavailable" } });
  const { code, result } = await p.run({ prompt: "Go", verify: ["true"] });
  assert.deepEqual([code, result.error.type, p.server.requests.length], [1, "sandbox_unavailable", 0]);
  assert.match(result.error.message, /sandbox\.required: false/);
});

Deno.test("a protected file that is added where it cannot be looked at is a breach too", async () => {
  const tooDeep = "cd tests; name=$(printf %0200d 0); for _ in $(seq 22); do mkdir $name; cd $name; done; touch new";
  await using p = await project({ files, replies: [fix, shell(tooDeep), say("Done")] });
  const { code, result } = await p.run(spec({ attempts: 1 }));
  await new Deno.Command("rm", { args: ["-r", p.work.at("tests")] }).output();
  assert.deepEqual([code, result.error?.reason], [5, "protected_files"]);
});

Deno.test("protect takes names with brackets as written and exceptions with !, and names a pattern that is idle", async () => {
  await using p = await project({
    files: { ...files, "app/(shop)/[id]/page.test.js": "", "tests/out/old": "" },
    replies: [fix, shell("echo > 'app/(shop)/[id]/page.test.js'; touch tests/out/new"), say("Done")],
  });

  const { result } = await p.run(
    spec({ attempts: 1, protect: ["tests", "!tests/out", "app/(shop)/[id]/*.test.js", "test/**"] }),
  );

  assert.deepEqual([result.error?.message.split("\n").slice(1), result.warnings], [
    ["modified: app/(shop)/[id]/page.test.js"],
    ["verify.protect matches no file: test/**"],
  ]);
});

Deno.test({
  name: "a protected file whose name is not UTF-8 can be neither added nor edited unseen",
  ignore: Deno.build.os !== "linux",
  async fn() {
    const [old, fresh] = [String.raw`tests/$'caf\xe9.sh'`, String.raw`tests/$'caf\xe8.sh'`];
    await using p = await project({ files, replies: [fix, shell(`echo >> ${old}; touch ${fresh}`), say("Done")] });
    const { result } = await p.run({ ...spec({ attempts: 1 }), setup: [`touch ${old} tests/$'\\xff' tests/café`] });
    assert.deepEqual(result.error?.message.split("\n").slice(1), [
      "added: tests/caf\ufffde8.sh",
      "modified: tests/caf\ufffde9.sh",
    ]);
  },
});

Deno.test("resuming launders no breach, and after a clean run the operator may change a protected file", async () => {
  const write = (content) => callTool("write_file", { file_path: "tests/check.sh", content });
  await using p = await project({
    files,
    replies: [write("true\n"), say("Done"), write(files["tests/check.sh"]), fix, say("Undone"), say("Done")],
  });
  const resume = (verify) => p.run({ ...spec({ attempts: 1, ...verify }), resume: "latest" });

  const unchecked = await p.run({ ...spec(), max_iterations: 1 });
  const laundering = await resume({ protect: ["tests", ".gitignore"] });
  const undoing = await resume();
  await p.work.write({ "tests/check.sh": "true\n" });
  const later = await resume();

  assert.deepEqual([unchecked.code, laundering.code, undoing.code, later.code], [4, 5, 0, 0]);
  assert.deepEqual(laundering.result.error.message.split("\n").slice(1), ["modified: tests/check.sh"]);
  assert.deepEqual([...Deno.readDirSync(p.home.at(".agentao/sessions/protected"))], []);
});

Deno.test("a damaged state of the protected files is named, and a store out of reach only warns", async () => {
  await using p = await project({ files, replies: () => say("Done") });
  const passing = spec({ commands: ["true"] });
  const store = p.home.at(".agentao/sessions/protected");
  await Deno.mkdir(p.home.at(".agentao/sessions"), { recursive: true });
  await Deno.symlink(store, store);

  const first = await p.run(passing);
  assert.equal(first.code, 0);
  assert.match(first.result.warnings.join(), /A resumed run would not know the protected files/);

  const name = `${first.result.session_id}.json`;
  await Deno.remove(store);
  await p.home.write({ [`.agentao/sessions/protected/${name}`]: "" });
  const { code, result } = await p.run({ ...passing, resume: "latest" });
  assert.equal(code, 1);
  assert.ok(result.error.message.includes(`${name}, which an earlier run saved, cannot be read`), result.error.message);
});

Deno.test("the model gets a long failure without the passing tests, and no more than 12,000 characters", async () => {
  const passing = [
    "ok 12 adds",
    "ok  \texample.com/pkg\t0.01s",
    "    ✔ adds (1ms)",
    "PASS src/add.test.js (2 s)",
    "=== RUN   TestAdd",
    "--- PASS: TestAdd (0.00s)",
    "tests/test_add.py::test_add[a b] PASSED    [ 10%]",
    "test add::works ... ok",
    "      at Test.run (node:internal/test_runner/test:796:25)",
    "      at node:async_hooks:206:9",
  ].join("\r\n");
  const failing = [
    "not ok 13 divides",
    "  ✖ divides",
    "--- FAIL: TestDivide",
    "test divide ... FAILED",
    "ok is false",
    "  at divide (/app/node:x.js:1:2)",
  ];
  const noise = `${passing}\n`.repeat(500);
  const logs = { "tests/a.log": `${noise}${failing.join("\n")}\n${noise}`, "tests/b.log": "Error: no\n".repeat(3000) };
  await using p = await project({ files: { ...files, ...logs }, replies: () => say("Done") });
  async function firstMessage(log) {
    await p.run(spec({ commands: [`cat tests/${log}; false`], before: "fail", attempts: 1 }));
    return p.server.requests.at(-1).body.messages[1].content.split("exited with 1\n")[1].split("\n</system")[0];
  }

  assert.equal(
    await firstMessage("a.log"),
    ["[Lines left out, for passing tests or stack frames inside Node: 10000]", ...failing].join("\n"),
  );
  const cut = await firstMessage("b.log");
  assert.ok(cut.length <= 12_000 && cut.length > 11_000 && cut.includes("characters left out"), `${cut.length}`);
});
