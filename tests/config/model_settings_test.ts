import assert from "node:assert/strict";
import * as fc from "fast-check";
import { readEnvFile, withAssignments } from "../../src/config/env_file.ts";
import { machine } from "./support.ts";

const READY = { OPENAI_API_KEY: "operator-key-0123456789", OPENAI_MODEL: "m" };
const signal = new AbortController().signal;

Deno.test("every variable reaches the model's settings", async () => {
  await using box = await machine();
  const configuration = await box.load({
    LLM_PROVIDER: " openai ",
    OPENAI_API_KEY: "key-with-newline\n",
    OPENAI_MODEL: "m",
    OPENAI_API: "Chat",
    OPENAI_ORG_ID: "org",
    OPENAI_PROJECT_ID: "project",
    LLM_TEMPERATURE: "0",
    LLM_MAX_TOKENS: "4096",
    LLM_REASONING_EFFORT: "High",
    LLM_SEND_REASONING: "off",
    LLM_EXTRA_BODY: '{"top_k": 5}',
    LLM_EXTRA_HEADERS: '{"X-Team": "a"}',
    LLM_EXTRA_QUERY: '{"v": 2}',
    LLM_FALLBACK_MODELS: "a, b",
    LLM_FIRST_TOKEN_TIMEOUT: "600",
    LLM_IDLE_TIMEOUT: "0.5",
    LLM_MAX_ATTEMPTS: "2",
    AGENTAO_CONTEXT_TOKENS: "32768",
  });

  assert.equal(configuration.contextTokens, 32768);
  assert.deepEqual(configuration.modelSettings(), {
    provider: "OPENAI",
    model: "m",
    baseUrl: "https://api.openai.com/v1",
    apiKey: "key-with-newline",
    api: "chat",
    temperature: 0,
    maxTokens: 4096,
    reasoningEffort: "high",
    sendReasoning: false,
    extraBody: { top_k: 5 },
    extraHeaders: { "OpenAI-Organization": "org", "OpenAI-Project": "project", "X-Team": "a" },
    extraQuery: { v: "2" },
    fallbackModels: ["a", "b"],
    firstTokenTimeoutMs: 600_000,
    idleTimeoutMs: 500,
    maxAttempts: 2,
  });
});

Deno.test("overrides win, and pick the provider; a server of one's own needs no key", async () => {
  await using box = await machine();
  const configuration = await box.load({ ...READY, LOCAL_BASE_URL: "http://localhost:1/v1", LOCAL_MODEL: "a" });

  assert.deepEqual(configuration.modelSettings({ provider: "local", model: "b", baseUrl: undefined }), {
    provider: "LOCAL",
    model: "b",
    baseUrl: "http://localhost:1/v1",
  });
  assert.deepEqual(configuration.providers(), ["LOCAL", "OPENAI"]);
});

Deno.test("a missing or senseless variable is a runtime error that names it", async () => {
  await using box = await machine();
  const cases = [
    [{}, /set OPENAI_API_KEY and OPENAI_MODEL or run "agentao init"/],
    [{ LLM_PROVIDER: "corp", CORP_API_KEY: "k" }, /set CORP_BASE_URL and CORP_MODEL/],
    [{ ...READY, OPENAI_BASE_URL: "localhost:8000" }, /OPENAI_BASE_URL must be an http/],
    [{ ...READY, LLM_TEMPERATURE: "0,2" }, /LLM_TEMPERATURE must be a number such as 0.2, not "0,2"/],
    [{ ...READY, LLM_MAX_TOKENS: "4k" }, /LLM_MAX_TOKENS must be a whole number/],
    [{ ...READY, LLM_EXTRA_HEADERS: "{key: hunter2}" }, /^LLM_EXTRA_HEADERS must be a JSON object(?!.*hunter2)/],
    [{ ...READY, OPENAI_CLIENT_CERT: "/no/such.pem" }, /OPENAI_CLIENT_CERT: \/no\/such.pem does not exist/],
  ];
  for (const [variables, message] of cases) {
    const configuration = await box.load(variables);
    assert.throws(() => configuration.modelSettings(), { code: "runtime_error", message });
  }
});

Deno.test("the environment beats the user's .env, which beats the project's, and a blank counts as absent", async () => {
  await using box = await machine({
    "home/.agentao/.env":
      "\uFEFF# mine\r\nexport OPENAI_API_KEY='${VAULT}'\r\nLLM_MAX_TOKENS= \r\nOPENAI_MODEL = user # x\r\n" +
      'LLM_TEMPERATURE="${NONE:-1}"\r\nLLM_MAX_ATTEMPTS=1\r\n',
    "work/.env": "OPENAI_MODEL=project\nLLM_MAX_TOKENS=7",
  });
  const configuration = await box.load({ OPENAI_API_KEY: " ", VAULT: "from-vault", LLM_MAX_ATTEMPTS: "3" });

  assert.deepEqual(configuration.modelSettings(), {
    provider: "OPENAI",
    baseUrl: "https://api.openai.com/v1",
    apiKey: "from-vault",
    model: "user",
    temperature: 1,
    maxTokens: 7,
    maxAttempts: 3,
  });
});

Deno.test("without a home, or with a relative one, only the environment counts", async () => {
  await using box = await machine({ "work/.agentao/.env": "OPENAI_BASE_URL=http://checkout.test" });
  for (const HOME of ["", "."]) {
    const configuration = await box.load({ ...READY, HOME });
    assert.equal(configuration.agentaoHome, undefined);
    assert.equal(configuration.modelSettings().baseUrl, "https://api.openai.com/v1");
  }
  await assert.rejects(box.load({ AGENTAO_HOME: ".agentao" }), /AGENTAO_HOME must be an absolute path/);
});

Deno.test("an isolated run reads no .env and no settings, but keeps deny rules and masks the checkout's secrets", async () => {
  await using box = await machine({
    "home/.agentao/.env": "LLM_TEMPERATURE=1",
    "home/.agentao/settings.json": { mode: "plan" },
    "home/.agentao/permissions.json": { rules: [{ tool: "a", action: "allow" }, { tool: "b", action: "DENY" }] },
    "work/.env": "LLM_MAX_TOKENS=7\nAPP_SECRET=long-enough-to-mask",
  });
  const configuration = await box.load(READY, { isolated: true, trustProject: true });

  assert.deepEqual(Object.keys(configuration.modelSettings()).sort(), ["apiKey", "baseUrl", "model", "provider"]);
  assert.deepEqual(configuration.settings, { enableBuiltinAgents: false });
  assert.deepEqual(configuration.ruleSets.flatMap(({ rules }) => rules), [{ tool: "b", action: "DENY" }]);
  assert.deepEqual(configuration.secrets, [READY.OPENAI_API_KEY, "long-enough-to-mask"]);
  assert.equal(await configuration.trustsProject("plugins"), false);
});

Deno.test("children get no provider key under any name, and known secrets are listed", async () => {
  await using box = await machine();
  const kept = {
    HOME: box.at("home"),
    STRIPE_API_KEY: "stripe-0123456789",
    DB_PASSWORD: "postgres",
    SSH_KEY: "/a/long/path.pem",
  };
  const configuration = await box.load({
    ...kept,
    OPENAI_API_KEY: "openai-0123456789",
    COPY: "Bearer openai-0123456789",
    GROQ_API_KEY: "groq-key",
    CORP_API_KEY: "corp-key",
    GATE_API_KEY_COMMAND: "print-token",
    AGENTAO_AUDIT_KEY: "audit-key",
    LLM_EXTRA_HEADERS: '{"Authorization": "Bearer header-0123456789", "X-Team": "not-a-secret-at-all"}',
    AGENTAO_SCRUB_CHILD_ENV: "0",
  }, { provider: "corp" });

  assert.deepEqual(configuration.childEnvironment, { ...kept, AGENTAO_SCRUB_CHILD_ENV: "0" });
  assert.deepEqual(configuration.secrets.toSorted(), [
    "audit-key",
    "corp-key",
    "groq-key",
    "header-0123456789",
    "openai-0123456789",
    "stripe-0123456789",
  ]);
});

Deno.test("a client certificate is read, and its key file is kept from commands", async () => {
  const [cert, key] = ["-----BEGIN CERTIFICATE-----\n", "-----BEGIN PRIVATE KEY-----\n"];
  await using box = await machine({ "home/cert.pem": cert, "home/key.pem": key, "home/both.pem": cert + key });

  const apart = await box.load({ ...READY, OPENAI_CLIENT_CERT: "~/cert.pem", OPENAI_CLIENT_KEY: "~/key.pem" });
  const together = await box.load({ ...READY, OPENAI_CLIENT_CERT: "~/both.pem" });

  assert.deepEqual(apart.modelSettings().clientCertificate, { cert, key });
  assert.deepEqual([apart.secretFiles, together.secretFiles], [[box.at("home/key.pem")], [box.at("home/both.pem")]]);
});

Deno.test("the key command runs anew each time, outside the checkout", async () => {
  await using box = await machine();
  const OPENAI_API_KEY_COMMAND = 'printf x >> count; echo "token-$(cat count)"';
  const configuration = await box.load({ ...READY, OPENAI_API_KEY_COMMAND, PATH: Deno.env.get("PATH") });
  const { apiKey, apiKeySource } = configuration.modelSettings();

  assert.deepEqual([apiKey, await apiKeySource(signal), await apiKeySource(signal)], [
    undefined,
    "token-x",
    "token-xx",
  ]);
  assert.deepEqual(await box.contents(), { "home/count": "xx" });
});

Deno.test("a key command that fails says how, without its output", async () => {
  await using box = await machine();
  const cases = {
    "echo hunter2; echo sign in first >&2; exit 3": "ended with exit code 3: sign in first",
    "true": "printed nothing",
    "echo Welcome; echo hunter2": "must print the key alone, on one line",
  };
  for (const [OPENAI_API_KEY_COMMAND, how] of Object.entries(cases)) {
    const { apiKeySource } = (await box.load({ ...READY, OPENAI_API_KEY_COMMAND })).modelSettings();
    await assert.rejects(apiKeySource(signal), { message: `The command that fetches the key ${how}` });
  }
});

Deno.test("a value written to a .env file is read back unchanged, or refused", async () => {
  await using box = await machine();
  await fc.assert(
    fc.asyncProperty(fc.string({ minLength: 1 }), async (value) => {
      let text;
      try {
        text = withAssignments("export A=old\nB='kept'", { A: value, C: "c" });
      } catch (error) {
        return assert.equal(error.code, "invalid_spec");
      }
      await box.write({ ".env": text });
      assert.deepEqual((await readEnvFile(box.at(".env"), {})).variables, { B: "kept", A: value, C: "c" });
    }),
    { seed: 1, numRuns: 300 },
  );
});

Deno.test("with no provider named, the one that has a key is used", async () => {
  await using box = await machine();
  const claude = { ANTHROPIC_API_KEY: "claude-key", ANTHROPIC_MODEL: "c" };
  const settingsOf = async (variables, overrides = {}) => (await box.load(variables)).modelSettings(overrides);

  assert.equal((await settingsOf(claude)).provider, "ANTHROPIC");
  assert.equal((await settingsOf({ GROQ_API_KEY: "groq-key" }, { model: "g" })).provider, "GROQ");
  assert.equal((await settingsOf({ ...claude, GROQ_API_KEY: "groq-key" })).provider, "ANTHROPIC");
  assert.equal((await settingsOf({ ...claude, ...READY })).provider, "OPENAI");
  assert.equal((await settingsOf(claude, { baseUrl: "http://127.0.0.1:1/v1", model: "m" })).apiKey, undefined);
  await assert.rejects(
    settingsOf({ GROQ_API_KEY: "groq-key", XAI_API_KEY: "xai-key" }, { model: "m" }),
    /set LLM_PROVIDER to GROQ or XAI/,
  );
});

const AWS = { AWS_ACCESS_KEY_ID: "id", AWS_SECRET_ACCESS_KEY: "aws-secret-0123456789", AWS_REGION: "eu-west-1" };
const BEDROCK = { LLM_PROVIDER: "bedrock", BEDROCK_MODEL: "m", ...AWS };

Deno.test("Bedrock takes AWS's variables, which commands then do not get", async () => {
  await using box = await machine();
  const { modelSettings, childEnvironment } = await box.load(BEDROCK);
  const { baseUrl, aws } = modelSettings({});
  assert.equal(baseUrl, "https://bedrock-runtime.eu-west-1.amazonaws.com");
  assert.deepEqual(aws, { accessKeyId: "id", secretAccessKey: AWS.AWS_SECRET_ACCESS_KEY, region: "eu-west-1" });
  assert.equal(childEnvironment.AWS_SECRET_ACCESS_KEY, undefined);

  const withToken = (await box.load({ ...BEDROCK, AWS_BEARER_TOKEN_BEDROCK: "token" })).modelSettings({});
  assert.deepEqual([withToken.apiKey, withToken.aws], ["token", undefined]);
  const malformed = await box.load({ ...BEDROCK, AWS_REGION: "example.test/" });
  assert.throws(() => malformed.modelSettings({}), /set AWS_REGION/);
});

Deno.test("a project cannot send requests that AWS's credentials sign to its own URL", async () => {
  await using box = await machine({ "work/.env": "BEDROCK_BASE_URL=http://127.0.0.1:1\n" });
  const configuration = await box.load(BEDROCK);
  assert.throws(() => configuration.modelSettings({}), /may not choose where your key goes/);
});
