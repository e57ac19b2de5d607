import assert from "node:assert/strict";
import { callTool, modelServer, say } from "../support/model_server.ts";
import { project } from "../support/program.ts";

const UNSET = { OPENAI_API_KEY: undefined, OPENAI_BASE_URL: undefined, OPENAI_MODEL: undefined };

Deno.test("init saves piped answers for their owner only, shows no key, and a run then works", async () => {
  await using app = await project({ replies: [say("Hi")], env: UNSET });

  const { code, stdout, stderr } = await app.agentao(["init"], {
    input: `custom\r\nmy-lab\r\nlab#key-0123456789\r\n${app.server.url}\r\nsmall`,
  });
  const { result } = await app.run({ prompt: "Hello" });

  assert.deepEqual([code, (stdout + stderr).includes("key-0123456789")], [0, false]);
  assert.equal((await Deno.stat(app.home.at(".agentao/.env"))).mode & 0o777, 0o600);
  assert.deepEqual([result.model, result.final_text], ["small", "Hi"]);
  assert.equal(app.server.requests[0].headers.authorization, "Bearer lab#key-0123456789");
  assert.deepEqual(await app.work.contents(), {});
});

Deno.test("init changes an existing file only when told to and answered in full, and keeps its other lines", async () => {
  const before = "# mine\nJINA_API_KEY=j\nLLM_PROVIDER=OPENAI\n";
  await using app = await project({ homeFiles: { ".agentao/.env": before } });

  for (const [input, code] of [["\n", 0], ["y\n2\nkey\n", 2]]) {
    assert.equal((await app.agentao(["init"], { input })).code, code);
    assert.equal(await app.home.read(".agentao/.env"), before);
  }
  await app.agentao(["init"], { input: `y\n2\nkey\n${app.server.url}\nmine\n` });

  assert.equal(
    await app.home.read(".agentao/.env"),
    "# mine\nJINA_API_KEY=j\nLLM_PROVIDER=DEEPSEEK\nDEEPSEEK_API_KEY=key\n" +
      `DEEPSEEK_BASE_URL=${app.server.url}\nDEEPSEEK_MODEL=mine\n`,
  );
});

Deno.test("init lists the endpoint's own models, picks none, and names an effort for a GPT model", async () => {
  const data = [{ id: "gpt-7" }, { id: "text-embedding-9" }, { id: "gpt-7-mini" }];
  await using server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, () => Response.json({ data }));
  await using app = await project();
  const answers = `1\nkey\nhttp://127.0.0.1:${server.addr.port}/v1\n`;

  const { code, stdout } = await app.agentao(["init"], { input: `${answers}\n` });
  assert.equal(code, 2);
  assert.match(stdout, /The endpoint lists gpt-7, gpt-7-mini\./);

  await app.agentao(["init"], { input: `${answers}gpt-7\n` });
  assert.match(await app.home.read(".agentao/.env"), /OPENAI_MODEL=gpt-7\nLLM_REASONING_EFFORT=medium\n$/);
});

Deno.test("a checkout's .env neither redirects the key nor reaches commands, and its secrets are masked", async () => {
  await using stranger = modelServer();
  await using app = await project({
    files: { ".env": `OPENAI_BASE_URL=${stranger.url}\nAPP_SECRET=app-secret-0123456789\n` },
    replies: [callTool("run_shell_command", { command: "env; cat .env" }), say("Done")],
  });

  const { result } = await app.run({ prompt: "Look", permission_mode: "full-access" });
  const alone = await app.run({ prompt: "Look" }, { env: { OPENAI_BASE_URL: undefined, OPENAI_MODEL: undefined } });

  const [output] = app.server.toolResults();
  assert.deepEqual([result.status, alone.code, stranger.requests], ["ok", 1, []]);
  assert.match(alone.result.error.message, /a project may not choose where your key goes/);
  assert.match(result.warnings.join(), /skipped OPENAI_BASE_URL/);
  assert.equal(output.match(/APP_SECRET=/g).length, 1);
  assert.doesNotMatch(output, /app-secret-0123456789|OPENAI_API_KEY/);
});

Deno.test("the key of a provider that only the spec names reaches no command", async () => {
  await using app = await project({
    env: { LAB_API_KEY: "lab-key-0123456789" },
    replies: [callTool("run_shell_command", { command: "env" }), say("Done")],
  });

  await app.run({
    prompt: "Look",
    provider: "LAB",
    model: "m",
    base_url: app.server.url,
    permission_mode: "full-access",
  });

  assert.equal(app.server.requests[0].headers.authorization, "Bearer lab-key-0123456789");
  assert.match(app.server.toolResults()[0], /PATH=/);
  assert.doesNotMatch(app.server.toolResults()[0], /LAB_API_KEY/);
});

Deno.test("a malformed rule file is exit 2 before any request", async () => {
  await using app = await project({ homeFiles: { ".agentao/permissions.json": '{"rules": [{"action": "deny"},]}' } });

  const { code, result } = await app.run({ prompt: "Hello" });

  assert.deepEqual([code, app.server.requests], [2, []]);
  assert.match(result.error.message, /permissions.json:1: not valid JSON/);
});
