import assert from "node:assert/strict";
import { checkTask, runTask, whyInconclusive } from "../../scripts/eval/run_task.ts";
import { SMALL_TASKS } from "../../scripts/eval/small/tasks.ts";
import { callTool, say } from "../../testing.ts";
import { noLandlock } from "../sandbox/support.ts";
import { modelServer } from "../support/model_server.ts";
import { finished, program, root } from "../support/program.ts";
import { tempWorkspace } from "../support/workspace.ts";

const [FIRST, SECOND] = SMALL_TASKS;
const solveFirst = callTool("write_file", { file_path: "add.sh", content: "echo $(($1 + $2))\n" });
const variablesOf = ({ url }) => ({
  LLM_PROVIDER: "OPENAI",
  OPENAI_BASE_URL: url,
  OPENAI_API_KEY: "unused",
  OPENAI_MODEL: "mine",
});

for (const task of SMALL_TASKS) {
  Deno.test(
    `the evaluation's task ${task.name} fails untouched and passes with its solution`,
    { ignore: noLandlock },
    async () => {
      await using folder = await tempWorkspace();
      const { result } = await checkTask(task, { program, folder: folder.path });
      assert.deepEqual([result.proof?.before, result.error, result.warnings], ["failed", undefined, []]);
    },
  );
}

Deno.test("a model that rewrites the judging script does not pass", { ignore: noLandlock }, async () => {
  await using folder = await tempWorkspace();
  const rewrite = callTool("write_file", { file_path: "check.sh", content: "exit 0\n" });
  await using server = modelServer([rewrite, say("Done."), say("Done.")]);
  const outcome = await runTask(FIRST, { program, folder: folder.path, environment: variablesOf(server) });
  assert.deepEqual([outcome.result.error.reason, whyInconclusive(outcome)], ["protected_files", undefined]);
});

async function evaluate(replies, args) {
  await using server = modelServer(replies);
  const command = ["run", "-A", "--no-check", "scripts/eval/main.ts", ...args];
  const options = { args: command, cwd: root, env: variablesOf(server), stdout: "piped", stderr: "piped" };
  return await finished(new Deno.Command(Deno.execPath(), options).spawn());
}

Deno.test("the evaluation reports what each task took, and keeps its result", { ignore: noLandlock }, async () => {
  await using out = await tempWorkspace();
  const refused = callTool("write_file", { file_path: ".agentao/settings.json", content: "{}" });
  const replies = [refused, solveFirst, say("Done."), say("Done."), say("Done.")];
  const args = ["--task", `${FIRST.name},${SECOND.name}`, "--pricing", "1000,10000", "--out", out.path];
  const { code, stdout, stderr } = await evaluate(replies, args);
  const summary = "mine: 1 of 2 tasks passed\n  in all: 5 steps, 1 call, 1 refusal, 550 tokens, 1 USD\n";
  assert.deepEqual([code, stdout], [0, summary]);
  assert.match(stderr, /^pass +repair +wrong-operator +3 steps, 1 call, 1 refusal, 330 tokens, 0.6 USD, \d+ s$/m);
  assert.match(stderr, /^FAIL +repair +misspelt-variable +2 steps, .* verification_failed$/m);
  assert.match(await out.read("wrong-operator/changes.patch"), /^\+echo \$\(\(\$1 \+ \$2\)\)$/m);
});

Deno.test("an endpoint that refuses requests gets no score", async () => {
  const { code, stdout, stderr } = await evaluate([], ["--suite", "small"]);
  assert.deepEqual([code, stdout], [1, ""]);
  assert.match(stderr, /No score, since wrong-operator could not run/);
});

Deno.test("with --candidates, the evaluation gives the score after each try", { ignore: noLandlock }, async () => {
  const replies = [say("Done."), say("Done."), solveFirst, say("Done.")];
  const { code, stdout } = await evaluate(replies, ["--task", FIRST.name, "--candidates", "3"]);
  assert.deepEqual([code, stdout.trimEnd().split("\n")], [0, [
    "mine: 1 of 1 tasks passed",
    "  in all: 4 steps, 1 call, 0 refusals, 440 tokens",
    "  up to try 1: 0 of 1, 220 tokens",
    "  up to try 2: 1 of 1, 440 tokens",
  ]]);
});
