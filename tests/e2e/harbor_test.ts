// Harbor's own command line runs the adapter and the binary, in namespaces with no network but loopback.
import assert from "node:assert/strict";
import { VERSION } from "../../src/base/version.ts";
import { findProgram, SYSTEM_PATH } from "../../src/os/process/process.ts";
import { outside } from "../sandbox/support.ts";
import { assertValidTrajectories, lacksHarbor } from "../support/harbor.ts";
import { finished, program, root } from "../support/program.ts";
import { tempWorkspace } from "../support/workspace.ts";
import { mayUnshare } from "./sandbox_support.ts";

const KEY = "model-key-0123456789abcdef";
const AWKWARD =
  "Task serve: 'one' \"two\" $(touch injected) `touch injected` $HOME {{ 1 + 1 }} {% x %} \\n\n--help é 😀";
const QUOTING = `Task quoting: remove ghp_${"a1B2".repeat(9)} from the history.`;

const TASKS = {
  serve: [AWKWARD, `[ "$(ls -A)" = index.html ] && for time in 1 2; do curl -fs 127.0.0.1:8123 || exit; done`],
  slow: ["Task slow: wait.", `[ "$(ls)" = started ] && ! grep -qs 'slee[p].600' /proc/[0-9]*/cmdline`, 10],
  quoting: [QUOTING, "[ -e done ]"],
  refused: ["Task refused: try.", "false"],
};

function taskFiles([name, [instruction, check, seconds = 120]]) {
  return Object.entries({
    "instruction.md": instruction,
    "task.toml": `[agent]\ntimeout_sec = ${seconds}\n`,
    "environment/Dockerfile": "FROM debian\n",
    "tests/test.sh":
      `#!/bin/bash\nif (${check}); then echo 1; else echo 0; fi | tail -n 1 >/logs/verifier/reward.txt\n`,
  }).map(([path, text]) => [`tasks/${name}/${path}`, text]);
}

const isBinary = program.length === 1;
const ignore = lacksHarbor || !isBinary || !mayUnshare() ||
  ["curl", "python3"].some((name) => !findProgram(name, SYSTEM_PATH));

Deno.test("Harbor installs and runs the binary", { ignore }, async (test) => {
  await using folder = await tempWorkspace(Object.fromEntries(Object.entries(TASKS).flatMap(taskFiles)));
  const namespaces = ["--map-root-user", "--mount", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"];
  const scene = [Deno.execPath(), "run", "-A", "--no-check", "--cached-only", `${root}tests/harbor/scene.ts`];
  const { stdout, stderr } = await finished(new Deno.Command("unshare", {
    args: [
      ...namespaces,
      "bash",
      "-c",
      'ulimit -u 2000; "$@"; exit',
      "-",
      ...scene,
      ...program,
      KEY,
    ],
    cwd: folder.path,
    env: { DENO_NO_UPDATE_CHECK: "1" },
    stdout: "piped",
    stderr: "piped",
  }).spawn());
  assert.ok(stdout, stderr);
  const { code, printed, requests } = JSON.parse(stdout);
  assert.equal(code, 0, printed);

  const trialNames = [...Deno.readDirSync(folder.at("jobs/job"))].map(({ name }) => name);
  const read = (task, path) =>
    folder.read(`jobs/job/${trialNames.find((name) => name.startsWith(`${task}__`))}/${path}`);
  const resultOf = async (task) => JSON.parse(await read(task, "result.json"));
  const promptOf = (task) =>
    requests.map(({ body }) => body.messages[0].content.map(({ text }) => text).join(""))
      .find((text) => text.includes(`Task ${task}:`));

  await test.step("a server outlives the run, and the trial has its tokens and cost", async () => {
    const { verifier_result, exception_info, agent_info, agent_result } = await resultOf("serve");
    assert.deepEqual([exception_info, verifier_result.rewards, agent_info.version], [null, { reward: 1 }, VERSION]);
    const { n_input_tokens, n_cache_tokens, n_output_tokens, cost_usd, model_usage, metadata } = agent_result;
    assert.deepEqual([n_input_tokens, n_cache_tokens, n_output_tokens], [3000, 1200, 300]);
    // Three requests at 3 USD for a million tokens of input, 0.3 for cached input and 15 for output.
    assert.equal(cost_usd.toFixed(5), "0.01026");
    assert.equal(model_usage["claude-sonnet-4-6"].cost_usd.toFixed(5), "0.01026");
    assert.match(metadata.kept_processes[0].command, /http\.server 8123/);
  });

  await test.step("the task arrives as it was written, and is in no command", async () => {
    assert.ok(promptOf("serve").endsWith(AWKWARD));
    assert.doesNotMatch(await outside("cat roots/*/commands.log", folder.path), /Task \w+:/);
    assert.ok(promptOf("quoting").includes(QUOTING));
    assert.deepEqual((await resultOf("quoting")).verifier_result.rewards, { reward: 1 });
  });

  await test.step("the key reaches the endpoint, and no file, command or message", async () => {
    assert.ok(
      requests.every(({ headers, body }) => headers["x-api-key"] === KEY && body.model === "claude-sonnet-4-6"),
    );
    // Harbor masks keys in its own folder afterwards, so the environments' files are searched too.
    assert.equal(await outside(`grep -rl ${KEY} . || true`, folder.path), "");
    assert.doesNotMatch(printed + JSON.stringify(requests.map(({ body }) => body)), new RegExp(KEY));
    const seen = JSON.parse(await read("serve", "agent/trajectory.json")).steps.at(-2).observation.results[0].content;
    assert.match(seen, /LLM_PROVIDER=ANTHROPIC/);
    assert.doesNotMatch(seen, /^ANTHROPIC_API_KEY=/m);
  });

  await test.step("at Harbor's time limit the run is stopped before the tests, and still reported", async () => {
    const { exception_info, verifier_result, agent_result } = await resultOf("slow");
    assert.deepEqual([exception_info.exception_type, verifier_result.rewards], ["AgentTimeoutError", { reward: 1 }]);
    assert.deepEqual([agent_result.n_input_tokens, agent_result.metadata.error.type], [1000, "interrupted"]);
  });

  await test.step("an endpoint's refusal is an error of the trial, by Harbor's name for it", async () => {
    assert.equal((await resultOf("refused")).exception_info.exception_type, "AgentAuthenticationError");
  });

  await test.step("every trial has a valid trajectory", async () => {
    const trajectories = await Promise.all(Object.keys(TASKS).map((task) => read(task, "agent/trajectory.json")));
    await assertValidTrajectories(trajectories);
    assert.deepEqual(trajectories.map((text) => JSON.parse(text).extra.outcome), [
      "ok",
      "interrupted",
      "ok",
      "runtime_error",
    ]);
  });
});
