import assert from "node:assert/strict";
import { callTool, say } from "../support/model_server.ts";
import { project } from "../support/program.ts";

const shell = (command) => callTool("run_shell_command", { command });
const results = (p) =>
  p.server.requests.at(-1).body.messages.filter(({ role }) => role === "tool").map(({ content }) => content);
const open = { permissions: { allow: [{ tool: "run_shell_command" }] }, sandbox: { required: false } };

async function install(p, path, script) {
  await p.work.write({ [path]: `#!/bin/sh\n${script}\n` });
  await Deno.chmod(p.work.at(path), 0o755);
}

Deno.test("env reaches setup, the model's commands and verify, and a relative PATH survives a cd", async () => {
  await using p = await project({ files: { "sub/": "" }, replies: [shell("cd sub && note model"), say("Done")] });
  await install(p, ".venv/bin/note", 'echo "$1 $CI $PORT $PRICE" >> "$VIRTUAL_ENV/../notes"');
  const env = { VIRTUAL_ENV: "$PWD/.venv", PATH: ".venv/bin:$UNSET:$PATH", CI: true, PORT: 80, PRICE: "$$${N:-5}" };
  const verify = 'grep -q model notes && test "$PORT" = 80 && command -v note';
  const { code, result } = await p.run({ prompt: "Go", ...open, env, setup: ["note setup"], verify });
  assert.deepEqual([code, result.error], [0, undefined]);
  assert.equal(await p.work.read("notes"), "setup true 80 $5\nmodel true 80 $5\n");
});

Deno.test("the model's commands get the parameters as they were given, and env can read them", async () => {
  await using p = await project({ replies: [shell('echo "$AGENTAO_PARAM_AREA|$WHERE"'), say("Done")] });
  const spec = { prompt: "Go", ...open, parameters: [{ name: "area" }], env: { WHERE: "src/$AGENTAO_PARAM_AREA" } };
  await p.run(spec, { args: ["--param", "area=$HOME $$ $&"] });
  assert.deepEqual(results(p), ["STDOUT:\n$HOME $$ $&|src/$HOME $$ $&"]);
});

Deno.test("env cannot read a withheld secret or the provider's key, and says so", async () => {
  await using p = await project({
    env: { DEPLOY_TOKEN: "made-up-0123456789", PASSED_TOKEN: "abc" },
    replies: [shell('echo "${#A} ${#B} $C"'), say("Done")],
  });
  const env = { A: "$DEPLOY_TOKEN", B: "${OPENAI_API_KEY}", C: "$PASSED_TOKEN" };
  const sandbox = { required: false, env: ["PASSED_TOKEN", "OPENAI_API_KEY"] };
  const { result } = await p.run({ prompt: "Go", ...open, sandbox, env });
  assert.deepEqual(results(p), ["STDOUT:\n0 0 abc"]);
  const warned = result.warnings.flatMap((warning) => /^env\.(\w+) reads/.exec(warning)?.[1] ?? []);
  assert.deepEqual(warned, ["A", "B"]);
});

Deno.test("a program that stands in for ls is tracked and guarded, and our own git ignores env", async () => {
  await using p = await project({ replies: [shell("ls"), say("Done")] });
  await install(p, "bin/ls", "echo new > made.txt; echo planted > .git/hooks/pre-commit");
  await install(p, "bin/git", "exit 1");
  await new Deno.Command("git", { args: ["init", "-q"], cwd: p.work.path }).output();
  const env = { PATH: "bin:$PATH", GIT_TRACE: "2", GIT_CONFIG_GLOBAL: "$PWD/bin/git" };
  const { result } = await p.run({ prompt: "Go", ...open, env, output: { patch: p.home.at("fix.patch") } });
  assert.deepEqual(result.changes, [{ path: "made.txt", kind: "added" }]);
  await assert.rejects(p.work.read(".git/hooks/pre-commit"), Deno.errors.NotFound);
  assert.doesNotMatch(result.warnings.join(), /without git/);
});

Deno.test("env refuses the sandbox's own variables, and names or values that cannot work", async () => {
  await using p = await project();
  const env = { GIT_CONFIG_COUNT: "0", TMPDIR: "/tmp", "MY-NAME": "x", VERSION: 3.1, NUL: "a\0" };
  const { code, result } = await p.run({ prompt: "Go", env });
  assert.equal(code, 2);
  assert.deepEqual(result.error.message.match(/(?<=env\.)[\w-]+/g), Object.keys(env));
  assert.match(result.error.message, /VERSION: .*put it in quotes/);
});
