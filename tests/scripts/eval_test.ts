import assert from "node:assert/strict";
import { runTask, TASKS } from "../../scripts/eval/run_task.ts";
import { callTool, callTools, say, scriptedModel } from "../../testing.ts";
import { noLandlock } from "../sandbox/support.ts";
import { modelServer } from "../support/model_server.ts";
import { finished, root } from "../support/program.ts";
import { tempWorkspace } from "../support/workspace.ts";

function solutionOf(task) {
  if (task.kind === "question") return callTool("write_file", { file_path: "answer.txt", content: `${task.answer}\n` });
  return callTools(
    ...task.solution.map(({ file, from, to }) =>
      callTool("replace", { file_path: file, old_text: from, new_text: to, replace_all: true })
    ),
  );
}

async function attempt(task, replies) {
  await using workspace = await tempWorkspace();
  const llmClient = scriptedModel(replies);
  const environment = { PATH: Deno.env.get("PATH"), HOME: workspace.at("home") };
  const options = { folder: workspace.at("work"), maxRequests: 5, time: "1m", llmClient, environment };
  const result = await runTask(task, options);
  return { result, wasSentBack: /Verification failed/.test(llmClient.requests[1].messages.at(-1).content) };
}

for (const task of TASKS) {
  Deno.test(
    `the evaluation's task ${task.name} fails untouched and passes with its solution`,
    { ignore: noLandlock },
    async () => {
      const { result, wasSentBack } = await attempt(task, [say("Done."), solutionOf(task), say("Done now.")]);
      assert.deepEqual([wasSentBack, result.error, result.warnings], [true, undefined, []]);
    },
  );
}

Deno.test("a model that rewrites the judging script does not pass", { ignore: noLandlock }, async () => {
  const rewrite = callTool("write_file", { file_path: "check.sh", content: "exit 0\n" });
  const { result } = await attempt(TASKS[0], [rewrite, say("Done."), say("Done.")]);
  assert.deepEqual([result.error.type, result.error.reason], ["verification_failed", "protected_files"]);
});

async function evaluate(replies, args) {
  await using server = modelServer(replies);
  const env = { LLM_PROVIDER: "OPENAI", OPENAI_BASE_URL: server.url, OPENAI_API_KEY: "unused", OPENAI_MODEL: "mine" };
  const command = ["run", "-A", "--no-check", "scripts/eval/main.ts", ...args];
  return await finished(
    new Deno.Command(Deno.execPath(), { args: command, cwd: root, env, stdout: "piped", stderr: "piped" }).spawn(),
  );
}

Deno.test("the evaluation scores the endpoint that the environment names", { ignore: noLandlock }, async () => {
  const replies = [solutionOf(TASKS[0]), say("Done."), say("Done."), say("Done.")];
  const { code, stdout } = await evaluate(replies, ["--task", `${TASKS[0].name},${TASKS[1].name}`]);
  assert.deepEqual([code, stdout], [0, "mine: 1 of 2 tasks passed\n"]);
});

Deno.test("an endpoint that refuses requests gets no score", async () => {
  const { code, stdout, stderr } = await evaluate([], []);
  assert.deepEqual([code, stdout], [1, ""]);
  assert.match(stderr, /No score, since wrong-operator could not run/);
});

Deno.test("with --candidates, the evaluation gives the score after each try", { ignore: noLandlock }, async () => {
  const replies = [say("Done."), say("Done."), solutionOf(TASKS[0]), say("Done.")];
  const { code, stdout } = await evaluate(replies, ["--task", TASKS[0].name, "--candidates", "3"]);
  const lines = ["mine: 1 of 1 tasks passed", "  up to try 1: 0 of 1, 220 tokens", "  up to try 2: 1 of 1, 440 tokens"];
  assert.deepEqual([code, stdout.trimEnd().split("\n")], [0, lines]);
});
