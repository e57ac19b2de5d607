import assert from "node:assert/strict";
import { callTool, say } from "../support/model_server.ts";
import { noLandlock } from "../sandbox/support.ts";
import { project } from "../support/program.ts";

async function report(app, args, options) {
  const { code, stdout } = await app.agentao([...args, "--json"], options);
  const { ok, sections, findings } = JSON.parse(stdout);
  return { code, stdout, ok, sections, findings, errors: findings.filter(({ level }) => level === "error") };
}

Deno.test("doctor reports every section without a request, a file or the key", async () => {
  await using app = await project();

  const { code, stdout, ok, sections } = await report(app, ["doctor"]);

  assert.deepEqual([code, ok, app.server.requests, await app.work.contents(), await app.home.contents()], [
    0,
    true,
    [],
    {},
    {},
  ]);
  assert.equal(
    Object.keys(sections).join(" "),
    "settings provider permissions mcp acp_agents replay memory trust acp_schema plugins optional_deps machine " +
      "enforcement",
  );
  assert.deepEqual(sections.provider, {
    provider: "OPENAI",
    api_key_present: true,
    base_url: app.server.url,
    model: "test-model",
  });
  assert.equal(sections.enforcement.mode, "workspace-write");
  assert.equal(stdout.includes(app.environment.OPENAI_API_KEY), false);
});

Deno.test("doctor fits one screen, leads with errors, and fails when no model is set", async () => {
  await using app = await project({
    homeFiles: { ".agentao/settings.json": '{"replay": {"capture_flags": {"x": true}}}' },
  });
  const env = { OPENAI_API_KEY: undefined, OPENAI_BASE_URL: undefined, OPENAI_MODEL: undefined };

  const { code, stdout } = await app.agentao(["doctor"], { env });
  const { ok, errors } = await report(app, ["doctor"], { env });

  assert.deepEqual([code, ok, errors.map(({ area }) => area)], [1, false, ["provider"]]);
  assert.match(
    stdout,
    /^error: No model is set up: set OPENAI_API_KEY[^]*"agentao init"[^]*\nwarning: [^]*\nModel +None\n/,
  );
  const lines = stdout.trimEnd().split("\n");
  assert.ok(lines.length <= 24 && lines.every((line) => line.length <= 80), stdout);
});

Deno.test("doctor says so when nothing is wrong", { ignore: noLandlock }, async () => {
  await using app = await project();

  const { code, stdout } = await app.agentao(["doctor"]);

  assert.equal(code, 0);
  assert.match(
    stdout,
    /^No problems were found\.\n\nModel +test-model \(OPENAI, with a key\) at http:.*\nSandbox +Landlock/,
  );
});

Deno.test("doctor says in plain words what the machine gives", { ignore: noLandlock }, async () => {
  await using app = await project();
  const said = async (hold) =>
    (await app.agentao(["doctor", "--verbose"], { env: { AGENTAO_KERNEL_SANDBOX: hold } })).stdout;
  assert.match(await said("unavailable"), /^machine\n +sandbox +None\./m);
  assert.match(
    await said("abi=1,no-namespaces,no-supervisor"),
    /ABI 1\) and seccomp, without namespaces[^]*can change the mode[^]*not even localhost[^]*not to \/tmp/,
  );
});

Deno.test("config validate finds every fault in one go", async () => {
  await using app = await project({
    files: {
      ".agentao/settings.json": '{"replay": {"max_instances": 0}}',
      ".agentao/acp.json": '{"servers": {"a": {"comand": "x"}}}',
    },
    homeFiles: {
      ".agentao/permissions.json": '{"rules": {}}',
      ".agentao/mcp.json": '{"mcpServers": {"a": {"command": "x", "args": "y"}}}',
      ".agentao/memory.db": "This is not a database, though it is long enough to hold a header. ".repeat(3),
    },
    env: { LLM_TEMPERATURE: "warm" },
  });

  const { code, ok, sections, errors } = await report(app, ["config", "validate"]);

  assert.deepEqual([code, ok], [1, false]);
  assert.deepEqual(errors.map(({ area }) => area), ["settings", "provider", "permissions", "mcp", "acp_agents"]);
  assert.deepEqual(
    [sections.settings.status, sections.permissions.user_status, sections.memory.user_status, sections.plugins],
    ["malformed", "malformed", "unreadable", undefined],
  );
});

Deno.test("config validate and policy explain warn of rules that cannot do what they say", async () => {
  const rules = [
    { tool: "write_fil", action: "deny" },
    { tool: "run_shell_command", args: { cmd: "push" }, action: "deny" },
    { tool: "mcp_docs_find", action: "deny" },
  ];
  await using app = await project({ homeFiles: { ".agentao/permissions.json": JSON.stringify({ rules }) } });

  const { code, findings } = await report(app, ["config", "validate"]);
  const explained = await app.agentao(["policy", "explain", "--json", "run_shell_command", '{"command": "ls"}']);

  const messages = findings.filter(({ area }) => area === "permissions").map(({ message }) => message);
  assert.deepEqual([code, messages.map((text) => /fits no tool|goes by "cmd"/.exec(text)?.[0])], [0, [
    "fits no tool",
    'goes by "cmd"',
  ]]);
  assert.deepEqual(JSON.parse(explained.stdout).warnings, messages);
});

Deno.test("a missing key is a warning, and a checkout's text cannot drive the terminal", async () => {
  await using app = await project({
    files: { ".env": "OPENAI_MODEL=m\x1b[2J" },
    env: { OPENAI_API_KEY: undefined, OPENAI_BASE_URL: undefined, OPENAI_MODEL: undefined },
  });

  const { code, stdout } = await app.agentao(["config", "validate"]);

  assert.equal(code, 0);
  assert.match(stdout, /model +m\\x1b\[2J\n/);
  assert.match(stdout, /warning: provider: No model is set up: set OPENAI_API_KEY.*\n0 errors, 1 warning\n$/);
});

Deno.test("doctor --online makes one tool-calling request and explains a failure", async () => {
  const refusal = () => Response.json({ error: { message: "Bad key test-key-0123456789" } }, { status: 401 });
  await using app = await project({ replies: [callTool("report_status", { status: "ok" }), say("ok!"), refusal] });

  const working = await report(app, ["doctor", "--online"]);
  const toolless = await report(app, ["doctor", "--online"]);
  const refused = await report(app, ["doctor", "--online"]);

  assert.deepEqual([working.code, toolless.code, refused.code, app.server.requests.length], [0, 1, 1, 3]);
  assert.equal(working.sections.endpoint.tool_calling, true);
  assert.match(toolless.errors[0].message, /answered "ok!" and called no tool.*--jinja/);
  assert.match(refused.errors[0].message, /401.*check OPENAI_API_KEY/);
  assert.equal(refused.stdout.includes("test-key-0123456789"), false);
});

Deno.test("doctor --online sends nothing of the project, asks only once, and writes no file", async () => {
  await using app = await project({ files: { "AGENTAO.md": "Private instructions" }, replies: [say("")] });
  const before = [await app.work.contents(), await app.home.contents()];

  const { code, errors } = await report(app, ["doctor", "--online"]);

  assert.deepEqual([code, app.server.requests.length], [1, 1]);
  assert.match(errors[0].message, /answered nothing and called no tool/);
  const [request] = app.server.requests;
  assert.deepEqual(request.body.tools.map((tool) => tool.function.name), ["report_status"]);
  assert.doesNotMatch(JSON.stringify(request.body), /Private instructions/);
  assert.deepEqual([await app.work.contents(), await app.home.contents()], before);
});

Deno.test("doctor does not report a capture flag that has no effect", async () => {
  const settings = { replay: { capture_flags: { capture_plugin_hook_output_full: true } } };
  await using app = await project({ files: { ".agentao/settings.json": JSON.stringify(settings) } });

  const { sections, stdout } = await report(app, ["doctor"]);

  assert.deepEqual(sections.replay.capture_flags, {
    capture_llm_delta: true,
    capture_full_llm_io: false,
    capture_tool_result_full: false,
  });
  assert.doesNotMatch(stdout, /capture_plugin_hook_output_full/);
});

Deno.test("doctor --online masks a key that a command supplies", async () => {
  const key = "from-a-command-0123456789";
  await using app = await project({
    env: { OPENAI_API_KEY: "", OPENAI_API_KEY_COMMAND: "printf '%s-%s' from-a-command 0123456789" },
    replies: [say(`Your key is ${key}`)],
  });

  const { errors, stdout } = await report(app, ["doctor", "--online"]);

  assert.equal(app.server.requests[0].headers.authorization, `Bearer ${key}`);
  assert.match(errors[0].message, /answered "Your key is \[REDACTED\]"/);
  assert.equal(stdout.includes(key), false);
});
