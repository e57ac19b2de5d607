import assert from "node:assert/strict";
import { cp } from "node:fs/promises";
import { noLandlock } from "../sandbox/support.ts";
import { callTool, say } from "../support/model_server.ts";
import { project, root } from "../support/program.ts";
import { commitAll, git, outputOf, resultsIn } from "./batch_support.ts";
import { putProgramInHome, runScript, yamlOf } from "./ci_support.ts";

const needsLandlock = { ignore: noLandlock };
const example = (path) => `${root}examples/${path}`;

async function exampleProject(name, options) {
  const made = await project(options);
  await cp(example(`${name}/project`), made.work.path, { recursive: true });
  return made;
}

Deno.test("the fix-tests recipe repairs its project, and fails a model that only says so", needsLandlock, async () => {
  await using it = await exampleProject("fix-tests", { replies: () => say("All tests pass.") });
  const run = (...args) => it.agentao(["run", "--spec", example("fix-tests/task.yaml"), ...args]);

  assert.equal((await run()).code, 5);
  assert.equal((await run("--playback", example("fix-tests/replies.jsonl"))).code, 0);

  await outputOf(["sh", "tests/run.sh"], { cwd: it.work.path });
  assert.match(await it.work.read("fix.patch"), /^\+.* sort -n /m);
});

Deno.test("the demo uses a configured model, and without one or a kernel sandbox says how it went on", async () => {
  const fix = callTool("replace", { file_path: "median.sh", old_text: "| sort |", new_text: "| sort -g |" });
  await using it = await project({ replies: [fix, say("Fixed.")] });
  const demo = (env) =>
    outputOf([Deno.execPath(), "run", "-A", "scripts/demo.ts"], { cwd: root, clearEnv: true, env, stdin: "null" });
  const { PATH, HOME, DENO_DIR } = it.environment;

  const [configured, bare] = await Promise.all([
    demo(it.environment),
    demo({ PATH, HOME, DENO_DIR, AGENTAO_KERNEL_SANDBOX: "unavailable" }),
  ]);

  assert.match(configured, /configured model, test-model.*exited with 0.*Ran under.*\+printf .* sort -g /s);
  assert.match(bare, /scripted replies.*no kernel sandbox.*exited with 0.*kernel sandbox: none.*\+printf .* sort -n /s);
});

Deno.test("the review-diff recipe reads a branch into JSON and changes nothing", needsLandlock, async () => {
  const review = {
    verdict: "request_changes",
    findings: [{ path: "price.sh", line: 1, severity: "high", message: "The tax is subtracted." }],
  };
  await using it = await project({
    files: { "price.sh": "echo $(($1 + $2))\n" },
    replies: [
      callTool("run_shell_command", { command: "git diff main...HEAD" }),
      callTool("write_file", { file_path: "price.sh", content: "" }),
      say(JSON.stringify(review)),
    ],
  });
  await commitAll(it.work.path);
  await git(it.work.path, "switch", "--create", "change");
  await it.work.write({ "price.sh": "echo $(($1 - $2))\n" });
  await git(it.work.path, "commit", "--all", "--message=Change");

  const { stdout } = await it.agentao([
    "run",
    "--spec",
    example("review-diff/task.yaml"),
    "--isolated",
    "--param=base=main",
  ]);

  assert.deepEqual(JSON.parse(stdout), review);
  assert.ok(it.server.toolResults()[0].includes("+echo $(($1 - $2))"));
  assert.equal(await git(it.work.path, "status", "--short"), "");
});

function migrating({ messages }) {
  const name = /packages\/(\w+)/.exec(messages.find(({ role }) => role === "user").content)[1];
  const file_path = `packages/${name}/service.conf`;
  const results = messages.filter(({ role }) => role === "tool");
  if (results.length === 0) return callTool("read_file", { file_path });
  const [old_text, seconds] = /timeout=(\d+)/.exec(results[0].content);
  return results.length === 1
    ? callTool("replace", { file_path, old_text, new_text: `timeout_ms=${seconds}000` })
    : say("Done.");
}

Deno.test("the three schedulers' commands each run a shard of the migration recipe", needsLandlock, async () => {
  await using it = await exampleProject("migrate-packages", { replies: migrating });
  for (const name of ["migrate.yaml", "packages.csv"]) await cp(example(`migrate-packages/${name}`), it.work.at(name));
  const github = yamlOf(example("ci/github-matrix.yml")).jobs.migrate.steps.find(({ run }) => run).run;
  const [gitlab] = yamlOf(example("ci/gitlab-parallel.yml")).migrate.script;
  const [kubernetes] = yamlOf(example("ci/kubernetes-job.yaml")).spec.template.spec.containers[0].args;

  await putProgramInHome(it);
  const ended = await Promise.all([
    runScript(it, github, { SHARD: "0/4" }),
    runScript(it, gitlab, { CI_NODE_INDEX: "2", CI_NODE_TOTAL: "4" }),
    runScript(it, kubernetes, { JOB_COMPLETION_INDEX: "2", RESULTS: "results" }),
  ]);

  for (const { stdout, stderr } of ended) assert.match(stdout, /^1 succeeded/, stderr);
  const patches = Object.keys(await resultsIn(it.work.at("results"))).map((name) => `results/${name}/changes.patch`);
  await git(it.work.path, "apply", ...patches);
  assert.deepEqual(await it.work.contents(it.work.at("packages")), {
    "packages/billing/service.conf": "name=billing\ntimeout_ms=60000\n",
    "packages/mailer/service.conf": "name=mailer\ntimeout_ms=90000\n",
    "packages/search/service.conf": "name=search\ntimeout_ms=30000\n",
  });
});

Deno.test("the action passes its inputs on as text, and ends with the run's exit code and result", async () => {
  const { steps: [install, task] } = yamlOf(`${root}action.yml`).runs;
  assert.doesNotMatch(install.run + task.run, /\$\{\{/);
  const title = `"; touch injected; $(touch injected) --isolated '`;
  await using it = await project({
    files: { "my task.yaml": "prompt: '{{ title }}|{{ area }}'\nparameters: [{name: title}, {name: area}]" },
    replies: [callTool("write_file", { file_path: "a.txt", content: "" })],
  });
  const runner = { RUNNER_TEMP: it.home.path, GITHUB_PATH: it.home.at("path"), GITHUB_OUTPUT: it.home.at("output") };
  await putProgramInHome(it);
  await runScript(it, install.run, { ...runner, INPUT_PROGRAM: it.home.at("agentao") });

  const { code } = await runScript(it, task.run, {
    ...runner,
    PATH: `${(await it.home.read("path")).trim()}:${it.environment.PATH}`,
    INPUT_SPEC: "my task.yaml",
    INPUT_PARAMETERS: `title=${title}\r\n\narea=api\n`,
    INPUT_PERMISSION_MODE: "read-only",
    INPUT_TRUST_PROJECT: "false",
  });

  const [, result, exitCode] = /^result=(.*)\nexit-code=(.*)\n$/.exec(await it.home.read("output"));
  assert.deepEqual([code, exitCode, JSON.parse(await Deno.readTextFile(result)).status], [3, "3", "error"]);
  assert.ok(it.server.requests[0].body.messages.at(-1).content.endsWith(`${title}|api`));
  assert.deepEqual(Object.keys(await it.work.contents()), ["my task.yaml"]);
});
