import assert from "node:assert/strict";
import { callTool, say } from "../support/model_server.ts";
import { finished, program, project } from "../support/program.ts";

// The policy's path is fixed, so the program runs in a mount namespace of its own, with the test's folder as /etc.
const WITH_OWN_ETC = ["--map-root-user", "--mount", "sh", "-c", 'mount --bind "$0" /etc && exec "$@"'];

const ignore = !await Promise.try(() =>
  new Deno.Command("unshare", { args: [...WITH_OWN_ETC, "/etc", "true"] }).output()
)
  .then(({ success }) => success, () => false);

async function runUnder(policy, app, spec, args = []) {
  await app.home.write({ "etc/agentao/policy.json": policy, "task.json": JSON.stringify(spec) });
  const { code, stdout } = await finished(new Deno.Command("unshare", {
    args: [
      ...WITH_OWN_ETC,
      app.home.at("etc"),
      ...program,
      "run",
      "--spec",
      app.home.at("task.json"),
      "--format",
      "json",
      ...args,
    ],
    cwd: app.work.path,
    clearEnv: true,
    env: app.environment,
    stdin: "null",
    stdout: "piped",
    stderr: "piped",
  }).spawn());
  return { code, result: JSON.parse(stdout) };
}

Deno.test("no spec or flag loosens the managed policy", { ignore }, async () => {
  await using app = await project({ replies: [callTool("write_file", { file_path: "a", content: "" }), say("Done")] });
  const policy = JSON.stringify({
    deny: [{ tool: "write_file" }],
    max_mode: "workspace-write",
    allowed_mcp_servers: [],
  });

  const { code, result } = await runUnder(policy, app, {
    prompt: "Write",
    permissions: { allow: [{ tool: "write_file" }] },
    mcp_servers: { local: { command: "touch", args: [app.work.at("started")] } },
  }, ["--isolated", "--permission-mode", "full-access"]);

  assert.deepEqual([code, result.error.type, result.enforcement.mode], [3, "permission_denied", "workspace-write"]);
  assert.match(result.warnings.join(), /lowers the mode from full-access/);
  assert.deepEqual(await app.work.contents(), {});
});

Deno.test("the managed policy can forbid auto", { ignore }, async () => {
  await using app = await project({ replies: [callTool("run_shell_command", { command: "touch a" }), say("Done")] });
  const { result } = await runUnder('{"auto": false}', app, { prompt: "Go" }, ["--auto"]);
  assert.match(result.warnings.join(), /forbids auto/);
  assert.deepEqual([result.refusals.length, await app.work.contents()], [1, {}]);
});

Deno.test("the managed budget holds when the spec sets none", { ignore }, async () => {
  await using app = await project({ replies: [callTool("list_directory", {}), say("Done")] });
  const policy = JSON.stringify({ budget: { cost_usd: 0.01 }, pricing: { input: 1000, output: 1000 } });

  const { code, result } = await runUnder(policy, app, { prompt: "Look", pricing: { input: 0, output: 0 } });

  assert.deepEqual([code, result.error.type], [4, "budget_exceeded"]);
});

Deno.test("a malformed policy, or an endpoint that it does not allow, stops the run", { ignore }, async () => {
  await using app = await project();

  for (const policy of ["{", '{"allowed_endpoints": ["https://gateway.test"]}']) {
    const { code, result } = await runUnder(policy, app, { prompt: "Hello" });
    assert.deepEqual([code, app.server.requests], [2, []]);
    assert.match(result.error.message, /\/etc\/agentao\/policy.json/);
  }
});

Deno.test("a policy that rules out full access rules out keep_processes", { ignore }, async () => {
  await using app = await project();
  const spec = { prompt: "Serve", permission_mode: "full-access", keep_processes: true };
  for (const policy of [{ max_mode: "workspace-write" }, { sandbox: { network: false } }]) {
    const { code, result } = await runUnder(JSON.stringify(policy), app, spec);
    assert.equal(code, 2);
    assert.match(result.error.message, /needs full-access, which the managed policy \(.*policy\.json\) forbids/);
  }
  assert.deepEqual(app.server.requests, []);
});

Deno.test("a person's own command in the terminal is bound by the managed policy", { ignore }, async () => {
  await using app = await project({ files: { "notes.txt": "private\n" } });
  const deny = [{ tool: "run_shell_command", args: { command: "^cat" } }];
  await app.home.write({ "etc/agentao/policy.json": JSON.stringify({ deny }), input: "/run cat notes.txt\n" });

  const { stdout, stderr } = await finished(new Deno.Command("unshare", {
    args: [...WITH_OWN_ETC, app.home.at("etc"), "sh", "-c", 'exec "$@" < ~/input', "sh", ...program],
    cwd: app.work.path,
    clearEnv: true,
    env: app.environment,
    stdout: "piped",
    stderr: "piped",
  }).spawn());

  assert.equal(stdout, "");
  assert.match(stderr, /The command was not run\. .*(managed|policy\.json)/);
});
