import assert from "node:assert/strict";
import { callTool } from "../support/model_server.ts";
import { finished } from "../support/program.ts";
import { eventually } from "../support/workspace.ts";
import { collector } from "../telemetry/collector.ts";
import { contest, outcomes, WRONG } from "./candidates_support.ts";
import { FIX, GIT, listed } from "./proof_support.ts";

const INSTALL = "mkdir -p node_modules/lib; echo 1 > node_modules/lib/value";
const IGNORING = { ".gitignore": "node_modules/\n" };
const MESS =
  `${WRONG}; echo 2 > node_modules/lib/value; echo x > new.txt; rm notes.txt; ${GIT} commit -qam wrong; git tag mess`;
const ANSWER = ["modified src/answer.txt"];
const never = () => new Promise(() => {});
const priced = (model, input) => ({ model, pricing: { input, output: 0 } });

Deno.test("tries start from one setup and the user's own files, until one passes", async () => {
  const isFresh = 'grep -q 1 node_modules/lib/value && test -e notes.txt && ! test -e new.txt && test -z "$(git tag)"';
  await using p = await contest({ small: [MESS], large: [`${isFresh} && ${FIX}`] }, {
    files: IGNORING,
    afterCommit: "echo a > notes.txt",
  });
  const ended = await p.run({
    setup: [INSTALL],
    verify: { before: "fail" },
    candidates: { count: 4, models: [priced("small", 1000), priced("large", 10_000)] },
  });
  const { result } = ended;
  await p.assertProved(ended);
  assert.deepEqual(outcomes(result), ["small verification_failed", "large ok"]);
  assert.deepEqual([result.model, listed(result), result.warnings], ["large", ANSWER, []]);
  // The first try has changed what setup installed, so only its proof needs setup again.
  assert.deepEqual(ended.stderr.match(/(\[try .\] )?setup mkdir/g), ["setup mkdir", "[try 1] setup mkdir"]);
  assert.deepEqual(result.candidates.map(({ usage }) => usage.cost_usd), [0.2, 2]);
  assert.deepEqual([result.usage.total_tokens, result.usage.cost_usd, result.tool_calls], [440, 2.2, 2]);
  assert.match(JSON.stringify(p.server.requests[2].body.messages), /The checks fail now/);

  // The winner's session is the latest, and its patch still counts from the base.
  const more = await p.run({ resume: "latest", candidates: { count: 2 } });
  assert.deepEqual([more.result.session_id, listed(more.result)], [result.session_id, ANSWER]);
  assert.equal(more.result.candidates, undefined);
});

Deno.test("with no winner the workspace is as it was, and the exit code is the last try's", async () => {
  const giveUp = callTool("give_up", { reason: "Too hard" });
  const afterCommit = `${INSTALL}; echo a > notes.txt; echo mine >> src/answer.txt`;
  await using p = await contest([[MESS], [WRONG, giveUp], [WRONG, WRONG, WRONG]], { files: IGNORING, afterCommit });
  const before = await p.state();
  const { code, result } = await p.run({ max_iterations: 2, candidates: { count: 3 }, verify: { protect: [] } });
  assert.deepEqual(outcomes(result).slice(0, 2), ["test-model verification_failed", "test-model gave_up"]);
  assert.deepEqual([code, result.error], [4, result.candidates[2].error]);
  assert.deepEqual([await p.state(), result.changes, await Deno.readTextFile(p.patch)], [before, [], ""]);
});

Deno.test("smallest runs every try and leaves the fewest lines, also without git or a patch", async () => {
  const extra = (lines) => [`${FIX}; seq ${lines} > extra.txt`];
  await using p = await contest([extra(3), extra(1), [WRONG], [`${FIX}; echo 2 > extra.txt`]], { git: false });
  const { code, result } = await p.run({ output: {}, candidates: { count: 4, pick: "smallest" } });
  assert.deepEqual(result.candidates.map(({ changed_lines }) => changed_lines), [5, 3, undefined, 3]);
  assert.deepEqual([code, result.changed_lines, await p.work.read("extra.txt")], [0, 3, "1\n"]);
});

for (const [reason, budget, requests] of [["tokens", { tokens: 300 }, 3], ["tool_calls", { tool_calls: 1 }, 3]]) {
  Deno.test(`a budget of ${reason} covers all tries`, async () => {
    await using p = await contest([[WRONG], [FIX], [FIX]]);
    const { code, result } = await p.run({ budget, candidates: { count: 3 } }, { args: ["--isolated"] });
    assert.deepEqual([code, result.error.reason, p.server.requests.length], [4, reason, requests]);
    assert.match(result.error.message, new RegExp(`budget of ${Object.values(budget)} `));
    assert.deepEqual([result.candidates.length, (await p.work.read("src/answer.txt")).includes("41")], [2, true]);
  });
}

Deno.test("a failed setup, and checks that already pass, end the run before any try", async () => {
  await using p = await contest([]);
  const candidates = { count: 2 };
  const failed = await p.run({ setup: ["false"], candidates });
  const idle = await p.run({ verify: { commands: ["true"], before: "fail" }, candidates });
  assert.deepEqual([failed.outcome, idle.outcome, idle.result.candidates], ["setup_failed", "ok", []]);
  assert.deepEqual([idle.result.proof.before, p.server.requests.length], ["passed", 0]);
});

for (const signal of ["SIGKILL", "SIGTERM"]) {
  Deno.test(`after ${signal}, a resume goes on with the try that was running`, async () => {
    let isStopped = false;
    const second = ["echo 1 > half.txt", () => isStopped ? callTool("run_shell_command", { command: FIX }) : never()];
    await using p = await contest([[`${WRONG}; rm notes.txt`], second], { afterCommit: "echo mine > notes.txt" });
    const more = { setup: ["echo ran >> setup.local"], output: {}, candidates: { count: 3 } };
    await p.home.write({ "first.json": JSON.stringify(p.specWith(more)) });
    const child = p.spawn(["run", p.home.at("first.json")]);
    await eventually(() => p.server.requests.length === 4);
    child.kill(signal);
    await finished(child);
    isStopped = true;

    const ended = await p.run({ ...more, resume: "latest" });
    assert.deepEqual(outcomes(ended.result), ["test-model verification_failed", "test-model ok"]);
    assert.deepEqual(listed(ended.result), ["added half.txt", ...ANSWER]);
    assert.deepEqual([await p.work.read("notes.txt"), await p.work.read("setup.local")], ["mine\n", "ran\n"]);
    assert.equal(ended.result.usage.total_tokens, 5 * 110);
  });
}

Deno.test("progress, the summary, the report and the trace show each try, and playback repeats them", async () => {
  await using traces = collector();
  await using p = await contest({ "test-model": [WRONG], large: [FIX] }, { env: traces.environment });
  p.environment.GITHUB_STEP_SUMMARY = p.home.at("summary.md");
  const spec = { replay: true, candidates: { models: [{ pricing: { input: 1000, output: 0 } }] } };
  const args = ["--escalate", "large"];
  const { result, stderr } = await p.run(spec, { args });
  const first = String.raw`test-model.*verification_failed.*220 tokens, 0.2 USD`;
  assert.match(stderr, new RegExp(`\\[try 1\\] ${first}[^]*\\[try 2\\] large: passed`));
  assert.match(await p.home.read("summary.md"), new RegExp(`Tries[^]*${first}[^]*large.*passed`));
  const page = (await p.agentao(["replay", "report", result.replay_path])).stdout;
  assert.match(page, new RegExp(`<h2>Tries</h2>[^]*?${first}[^]*?large: passed`));
  assert.equal((await p.agentao(["replay", "verify", result.replay_path])).code, 0);

  const tries = traces.spans().filter(({ name }) => name === "agentao candidate").map(({ attributes }) => attributes);
  assert.deepEqual(
    tries.map((it) => [it["gen_ai.request.model"], it["agentao.candidate.status"], it["agentao.candidate.cost_usd"]]),
    [
      ["test-model", "error", 0.2],
      ["large", "ok", undefined],
    ],
  );
  assert.deepEqual(traces.tree().filter((line) => !line.startsWith("     ")), [
    "agentao session",
    "  agentao candidate (verification_failed)",
    "    agentao verify (verify_failed)",
    "    invoke_agent agentao (verification_failed)",
    "  agentao candidate",
    "    agentao verify",
    "    invoke_agent agentao",
  ]);

  await using again = await contest([]);
  const played = await again.run(spec, { args: [...args, "--playback", result.replay_path] });
  await again.assertProved(played);
  assert.deepEqual([outcomes(played.result), played.result.usage], [outcomes(result), result.usage]);
  assert.equal(again.server.requests.length, 0);
});

Deno.test("a batch's task makes its own tries, and goes on with them after an interruption", async () => {
  let isStopped = false;
  const large = ["echo 1 > half.txt", () => isStopped ? callTool("run_shell_command", { command: FIX }) : never()];
  await using p = await contest({ small: [WRONG], large }, { files: IGNORING, env: { OPENAI_MODEL: undefined } });
  const spec = p.specWith({ output: {}, setup: [INSTALL], candidates: { models: ["small"] } });
  await p.home.write({ "fix.json": JSON.stringify(spec) });
  const args = ["batch", p.home.at("fix.json"), "--out", p.home.at("out"), "--candidates", "3", "--escalate", "large"];
  const child = p.spawn(args);
  let first;
  const ending = finished(child).then((ended) => first = ended);
  await eventually(() => first || p.server.requests.length === 6);
  assert.equal(first, undefined);
  child.kill("SIGTERM");
  await ending;
  isStopped = true;

  const { code, stderr } = await p.agentao(args);
  assert.deepEqual([code, p.server.requests.length], [0, 8], stderr);
  const result = JSON.parse(await p.home.read("out/fix/result.json"));
  assert.deepEqual(outcomes(result), [...Array(2).fill("small verification_failed"), "large ok"]);
  assert.match(await p.home.read("out/fix/changes.patch"), /half.txt[^]*-41\n\+42\n/);
  assert.match(await p.work.read("src/answer.txt"), /41/);
});
