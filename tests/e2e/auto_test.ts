import assert from "node:assert/strict";
import { callTool, say } from "../support/model_server.ts";
import { project } from "../support/program.ts";
import { noLandlock } from "../sandbox/support.ts";

const confinedTest = (name, test) => Deno.test(name, { ignore: noLandlock }, test);

const shell = (command) => callTool("run_shell_command", { command });
const offered = (p) => p.server.requests[0].body.tools.map((tool) => tool.function.name);
const results = (p) =>
  p.server.requests.at(-1).body.messages.filter(({ role }) => role === "tool").map(({ content }) => content);

for (const start of [["run", "--prompt"], ["-p"]]) {
  confinedTest(`one line of ${start[0]} does the work, checks it and writes the patch`, async () => {
    await using p = await project({
      files: { "app/check.sh": "test -f out/a\n" },
      replies: [shell("mkdir -p junk out && rm -rf junk && echo fixed > out/a"), say("Done")],
    });
    const flags = ["--auto", "--cwd", "app", "--verify", "true", "--verify", "sh check.sh", "--protect", "check.sh"];
    const { code, stdout } = await p.agentao([
      ...start,
      "Fix it",
      ...flags,
      "--patch",
      "fix.patch",
      "--format",
      "json",
    ]);
    assert.deepEqual([code, JSON.parse(stdout).verification.map(({ command }) => command)], [0, [
      "true",
      "sh check.sh",
    ]]);
    assert.match(await p.work.read("fix.patch"), /^\+fixed$/m);
  });
}

confinedTest("under auto a read-only run can change nothing, goes on after a refusal, and can give up", async () => {
  await using p = await project({
    files: { "a.txt": "old" },
    replies: [shell("echo new > a.txt; rm a.txt"), shell("curl x"), callTool("give_up", { reason: "It is closed" })],
  });
  const permissions = { deny: [{ tool: "run_shell_command", args: { command: "^curl" } }] };
  const { code, result } = await p.run({ prompt: "Go", auto: true, permission_mode: "read-only", permissions });
  assert.deepEqual([code, result.error.type, result.refusals.length], [5, "gave_up", 1]);
  assert.deepEqual(await p.work.contents(), { "a.txt": "old" });
  assert.deepEqual(offered(p).filter((name) => /ask_user|web_|write_file/.test(name)), []);
});

Deno.test("with no kernel sandbox, auto stops before any request, whatever the spec waives", async () => {
  await using p = await project({ env: { AGENTAO_KERNEL_SANDBOX: "unavailable" } });
  const { code, result } = await p.run({ prompt: "Go", auto: true, sandbox: { required: false } });
  assert.deepEqual([code, result.error.type, p.server.requests.length], [1, "sandbox_unavailable", 0]);
});

Deno.test("flags join a positional spec's verify, and keep its protected files", async () => {
  await using p = await project({
    files: { "a.txt": "", "b.txt": "" },
    homeFiles: {
      "task.yaml":
        "prompt: Go\nsandbox: {required: false}\nverify: {commands: ['false'], attempts: 1, protect: [a.txt]}",
    },
    replies: [callTool("write_file", { file_path: "c.txt", content: "" }), say("Done")],
  });
  const { code } = await p.agentao(["run", p.home.at("task.yaml"), "--verify", "true", "--protect", "b.txt"]);
  assert.equal(code, 0);
  assert.match(JSON.stringify(p.server.requests[0].body.messages), /under: a\.txt, b\.txt/);
});

Deno.test("a misused flag or argument is exit 2, with its cause", async () => {
  await using p = await project();
  const cases = [
    [["run", "--prompt", "Go", "--protect", "tests"], /--protect needs a check/],
    [["run", "Fix the tests"], /put --prompt before it/],
    [["run", "a.yaml", "--spec", "b.yaml"], /--spec already names the spec/],
    [["--verify", "true"], /--verify goes with -p or agentao run/],
  ];
  for (const [args, message] of cases) {
    const { code, stderr } = await p.agentao(args);
    assert.equal(code, 2);
    assert.match(stderr, message);
  }
});

Deno.test("without auto the model may run the checks, and exit 3 names auto beside the rule", async () => {
  await using p = await project({
    files: { "check.sh": "echo checked\n" },
    replies: [shell("sh check.sh 2>&1 | tail"), callTool("no_such_tool", {}), shell("mkdir out")],
  });
  const { code, result } = await p.run({ prompt: "Go", verify: "sh check.sh", sandbox: { required: false } });
  assert.deepEqual([code, result.error.suggested_rule.args], [3, { command: "^mkdir( |$)" }]);
  assert.match(result.error.message, /--auto.*permissions\.allow/);
  const [checked, unknown] = results(p);
  assert.equal(checked, "STDOUT:\nchecked");
  assert.equal(unknown.split("The tools are: ")[1], offered(p).join(", "));
});

Deno.test("advice on a setting goes to the operator, and not to the model", async () => {
  await using p = await project({
    files: { ".env": "A=1" },
    replies: [callTool("read_file", { file_path: ".env" }), say("Done")],
  });
  const { result } = await p.run({ prompt: "Go" });
  assert.match(result.warnings.join(), /"\.env" is an environment file.*sandbox\.readable/);
  assert.match(results(p)[0], /is an environment file, which may hold secrets$/);
});

Deno.test("settings that would silently mean something else are named", async () => {
  await using p = await project({ replies: [say("Done")] });
  const allow = (command) => ({ permissions: { allow: [{ tool: "run_shell_command", args: { command } }] } });
  const refused = [
    [allow(""), /args\.command: the pattern is empty/],
    [allow(" "), /the pattern is empty/],
    [allow("^(npm test|)"), /has an empty alternative/],
    [{ permissions: { allow: ["Bash(npm test:*)"] } }, /Claude Code's format/],
    [{ thinking: "high", max_denials: 3 }, /reasoning_effort.*\n.*interaction_policy: continue/],
    [{ interaction_policy: "deny" }, /interaction_policy: continue/],
  ];
  for (const [fields, message] of refused) {
    const { code, result } = await p.run({ prompt: "Go", ...fields });
    assert.equal(code, 2);
    assert.match(result.error.message, message);
  }

  const claudes = JSON.stringify({ permissions: { deny: ["Bash(curl:*)"] }, hooks: {} });
  await p.home.write({ ".agentao/settings.json": claudes });
  const { warnings } = (await p.run({ prompt: "Go" }, { env: { OPENAI_API_FORMAT: "responses" } })).result;
  for (const said of [/permissions has no effect.*Claude Code/, /hooks go in a plugin/, /set OPENAI_API to/]) {
    assert.match(warnings.join("\n"), said);
  }

  const emptyRule = JSON.stringify({ rules: [{ action: "Allow", args: { command: "" } }] });
  for (const [file, message] of [[claudes, /Claude Code's format/], [emptyRule, /the pattern is empty/]]) {
    await p.home.write({ ".agentao/permissions.json": file });
    const { code, result } = await p.run({ prompt: "Go" });
    assert.equal(code, 2);
    assert.match(result.error.message, message);
  }
});

Deno.test("the Python original's flags, cache variables and saved login name their equivalents", async () => {
  await using p = await project({ replies: [say("Done.")] });
  assert.match((await p.agentao(["run", "--thinking", "high"])).stderr, /unknown flag.*\n.*reasoning_effort/);
  assert.match((await p.agentao(["run", "--max-denials=3"])).stderr, /interaction_policy: continue/);
  await p.home.write({ ".agentao/llm.json": "{}" });
  const env = { LLM_PROMPT_CACHE: "off", LLM_PROMPT_CACHE_TTL: "1h" };
  const { warnings } = (await p.run({ prompt: "Go" }, { env })).result;
  assert.match(warnings.join("\n"), /CACHE has no effect.*\n.*CACHE_TTL has no effect.*\n.*llm.json is not read/);
});

Deno.test("without progress, a denial still names the call and a remedy", async () => {
  await using p = await project({ replies: [callTool("write_file", { file_path: "a.txt", content: "" })] });
  const { code, stderr } = await p.agentao(["run", "--quiet", "--permission-mode", "read-only", "--prompt", "Go"]);
  assert.equal(code, 3);
  assert.match(stderr, /^agentao run: mode-preset:read-only\n.*denied: write_file a.txt\n.*workspace-write/m);
});
