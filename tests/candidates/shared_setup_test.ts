import assert from "node:assert/strict";
import { Checkpoint } from "../../src/run/changes/checkpoint.ts";
import { SharedSetup } from "../../src/run/shared_setup.ts";
import { loadSpec } from "../../src/run/spec/load.ts";
import { runResolvedSpec, setUpOnce } from "../../src/run/task_run.ts";
import { FIX, listed, repository } from "../e2e/proof_support.ts";

/** Does the spec's setup in one run, and its task in another. */
async function inTwoRuns(p, more) {
  const value = p.specWith({ cwd: p.work.path, ...more });
  const spec = await loadSpec({ source: { value }, overrides: {}, parameters: {}, processDirectory: p.work.path });
  const stages = [];
  const options = { environment: p.environment, onEvent: ({ stage }) => stage && stages.push(stage) };
  const shared = new SharedSetup(p.home.at("shared"));
  const first = await setUpOnce(spec, shared, options);
  const checkpoint = new Checkpoint(p.home.at("task"));
  const result = shared.isComplete
    ? await runResolvedSpec(spec, { ...options, checkpoint, startsFrom: p.home.at("shared") })
    : first;
  return { code: result.error ? 1 : 0, result, spec: value, stages };
}

Deno.test("a run that starts from another's setup has its caches and its failure, and not its changes", async () => {
  await using p = await repository({ steps: [`test -e $TMPDIR/cache/tool/fetched && ${FIX}`] });
  const ended = await inTwoRuns(p, {
    setup: [
      "mkdir -p deps/lib ${TMPDIR:-/none}/cache/tool; touch deps/lib/a $TMPDIR/cache/tool/fetched; echo x > noise",
    ],
    verify: { before: "fail" },
  });
  assert.deepEqual([listed(ended.result), ended.result.proof?.before], [["modified src/answer.txt"], "failed"]);
  assert.deepEqual(ended.stages.slice(0, 2), ["setup", "verify"]);
  assert.match(JSON.stringify(p.server.requests[0].body.messages), /The checks fail now/);
});

Deno.test("a setup that installs into the temp folder is done again", async () => {
  await using p = await repository({ steps: [`test -e $TMPDIR/tool && ${FIX}`] });
  const { result, stages } = await inTwoRuns(p, { setup: ["touch $TMPDIR/tool"], output: {} });
  assert.deepEqual([result.status, stages], ["ok", ["setup", "setup", "verify"]]);
});

Deno.test("a failed setup, and checks that already pass, are the run's result", async () => {
  await using p = await repository();
  assert.equal((await inTwoRuns(p, { setup: ["false"] })).result.error.type, "setup_failed");
  const { result } = await inTwoRuns(p, { verify: { commands: ["true"], before: "fail" } });
  assert.deepEqual([result.proof.before, p.server.requests.length], ["passed", 0]);
});
