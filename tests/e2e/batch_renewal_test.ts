import assert from "node:assert/strict";
import { callTool, say } from "../support/model_server.ts";
import { program, project } from "../support/program.ts";
import { IN_COPIES, modelFor, taskOf } from "./batch_support.ts";

const ignore = Deno.build.os !== "linux";
const SPEC = {
  prompt: "Task {{ id }}",
  parameters: [{ name: "id" }],
  permission_mode: "workspace-write",
  permissions: { allow: [{ tool: "run_shell_command" }] },
  sandbox: { required: false },
};

/**
 * Runs a batch with its spec on stdin. `prelude` is shell code that runs first, in the same process. Only tasks in copies
 * use up that process's descriptors.
 */
async function batch({ rows, prelude, script, args = [], env = IN_COPIES }) {
  const ids = Array.from({ length: rows }, (_, index) => `${index}`);
  await using scene = await project({
    homeFiles: { "rows.csv": `id\n${ids.join("\n")}\n` },
    replies: modelFor(script),
    env,
  });
  const { stdout, stderr } = await scene.agentao(
    ["batch", "/dev/stdin", "--params", scene.home.at("rows.csv"), "--out", scene.home.at("out"), "--json", ...args],
    { input: JSON.stringify(SPEC), command: ["bash", "-c", `${prelude}; exec "$@"`, "bash", ...program] },
  );
  assert.ok(stdout, stderr);
  const leftOver = [...Deno.readDirSync(scene.home.at("out"))].filter(({ name }) => name.includes("handover"));
  assert.deepEqual(leftOver, []);
  return { summary: JSON.parse(stdout), stderr, asked: scene.server.requests.map(({ body }) => taskOf(body)) };
}

for (const [kind, env, args] of [["copies", IN_COPIES, []], ["overlays", {}, ["--jobs=1"]]]) {
  Deno.test(`a batch of commands in ${kind} finishes under a low limit on open files`, { ignore }, async () => {
    const rows = Number(Deno.env.get("AGENTAO_TEST_BATCH_ROWS") ?? 30);
    const script = () => [callTool("run_shell_command", { command: "touch a" }), say("Done")];
    const { summary, stderr } = await batch({ rows, prelude: "ulimit -n 256", script, env, args });
    assert.deepEqual(summary.tasks.map(({ changed_files }) => changed_files), Array(rows).fill(1), stderr);
  });
}

Deno.test(
  "a batch that renews its process runs no task twice, and keeps count of its failures",
  { ignore },
  async () => {
    // These descriptors stay open, so a renewal is due after every task.
    const prelude = "ulimit -n 400; for n in {1..200}; do exec {unused}</dev/null; done";
    const script = (id) => id === "1" ? [] : [() => Response.json({ error: { message: "no" } }, { status: 400 })];
    const { summary, stderr, asked } = await batch({
      rows: 4,
      prelude,
      script,
      args: ["--jobs=1", "--max-failures=2"],
    });
    assert.deepEqual(summary.tasks.map(({ status }) => status), ["failed", "succeeded", "failed", "not_run"]);
    assert.deepEqual(asked, ["0", "1", "2"]);
    assert.match(stderr, /\[3\/4\] \S+ failed/);
  },
);
