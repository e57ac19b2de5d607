import assert from "node:assert/strict";
import { runSpec } from "../../mod.ts";
import { callTool, say, scriptedModel } from "../../testing.ts";
import { finished } from "../support/program.ts";
import { eventually } from "../support/workspace.ts";
import { contest, outcomes, WRONG } from "./candidates_support.ts";
import { FIX, hasProgram, listed, shell } from "./proof_support.ts";

const hasOverlays = Deno.build.os === "linux" && Deno.env.get("AGENTAO_KERNEL_SANDBOX") !== "none" &&
  hasProgram(
    `d=$(mktemp -d); cd $d; mkdir l u w m; unshare -Urm mount -t overlay -o userxattr,lowerdir=l,upperdir=u,workdir=w x m; s=$?; chmod -R u+rwx $d; rm -rf $d; exit $s`,
  );

Deno.test("side by side, the winner cancels the loser and its processes, and playback repeats that", {
  ignore: !hasOverlays,
}, async () => {
  const marker = `sleep 600.${Deno.pid}`;
  const isRunning = () => hasProgram(`pgrep -fx '${marker}'`);
  const onceOtherRuns = () => eventually(isRunning).then(() => shell(`! test -e slow.txt && ${FIX}`));
  await using p = await contest({ slow: [`${WRONG}; touch slow.txt; ${marker}`], quick: [onceOtherRuns] });
  const spec = { replay: true, candidates: { models: ["slow", "quick", "unused"], parallel: 2 } };
  const ended = await p.run(spec);
  await p.assertProved(ended);
  assert.deepEqual([outcomes(ended.result), isRunning()], [["slow cancelled", "quick ok"], false]);
  assert.deepEqual([listed(ended.result), ended.result.warnings], [["modified src/answer.txt"], []]);
  assert.match(await p.state(), /^ M src\/answer.txt\n(!! .agentao\/\n)?\w{40} commit/);

  await using again = await contest([]);
  const played = await again.run(spec, { args: ["--playback", ended.result.replay_path] });
  await again.assertProved(played);
  assert.deepEqual([outcomes(played.result), played.result.usage], [outcomes(ended.result), ended.result.usage]);
});

Deno.test("a host's own client makes the tries in turn, and is told so", async () => {
  await using p = await contest([]);
  const write = (content) => [callTool("write_file", { file_path: "src/answer.txt", content }), say("Done")];
  const events = [];
  const result = await runSpec(p.specWith({ cwd: p.work.path, candidates: { count: 2, parallel: 2 } }), {
    llmClient: scriptedModel([...write("43\n"), ...write("42\n")]),
    environment: p.environment,
    onEvent: (event) => events.push(event),
  });
  assert.deepEqual(result.candidates.map(({ status }) => status), ["error", "ok"]);
  assert.match(result.warnings.join(), /1 at a time, not 2: your own llmClient/);
  assert.deepEqual(events.map(({ seq }) => seq), events.map((_, index) => index + 1));
  const outline = events.filter(({ type }) => /^(session|candidate)_/.test(type));
  assert.deepEqual(outline.map(({ type, candidate = "" }) => `${type} ${candidate}`.trim()), [
    "session_started",
    "candidate_started 1",
    "candidate_completed 1",
    "candidate_started 2",
    "candidate_completed 2",
    "candidate_picked 2",
    "session_ended",
  ]);
});

Deno.test("the time limit covers all tries, and leaves the workspace as it was", async () => {
  const unanswered = () => new Promise(() => {});
  await using p = await contest([[WRONG, unanswered]]);
  const before = await p.state();
  const { code, result } = await p.run({ budget: { time: "4s" }, candidates: { count: 2 } });
  assert.deepEqual([code, result.error.reason, result.candidates.length < 2], [4, "time", true]);
  assert.equal(await p.state(), before);
});

Deno.test("after kill -9, tries side by side all go on, and the smallest stays", { ignore: !hasOverlays }, async () => {
  let isKilled = false;
  const afterKill = () => isKilled ? shell(FIX) : new Promise(() => {});
  await using p = await contest({ long: ["seq 9 > extra.txt", afterKill], short: ["seq 2 > extra.txt", afterKill] });
  const more = { candidates: { models: ["long", "short"], parallel: 2, pick: "smallest" } };
  await p.home.write({ "first.json": JSON.stringify(p.specWith(more)) });
  const child = p.spawn(["run", p.home.at("first.json")]);
  await eventually(() => p.server.requests.length === 4);
  child.kill("SIGKILL");
  await finished(child);
  isKilled = true;

  const ended = await p.run({ ...more, resume: "latest" });
  await p.assertProved(ended);
  assert.deepEqual(ended.result.candidates.map(({ changed_lines }) => changed_lines), [11, 4]);
  assert.deepEqual([await p.work.read("extra.txt"), p.server.requests.length], ["1\n2\n", 8]);
});
