import assert from "node:assert/strict";
import { Agentao, buildFromEnvironment, prepareRun } from "../../mod.ts";
import { say, scriptedModel } from "../../testing.ts";
import { scriptedAgent } from "../support/agent.ts";
import { modelServer } from "../support/model_server.ts";
import { tempWorkspace } from "../support/workspace.ts";
import { host, invalid } from "./support.ts";

const llmClient = scriptedModel(say("Done"));

Deno.test("the constructor needs no permission but to look at the working directory", async () => {
  const { stdout, stderr } = await host(
    (folder) => [`--allow-read=${folder.at("work")}`],
    `await using agent = new library.Agentao({ workingDirectory: import.meta.dirname + "/work", model: "m",
       baseUrl: "http://127.0.0.1:1/v1", apiKey: "a-key-0123456789", enabledTools: ["glob"] });
     console.log(agent.model.model);`,
    { files: { "work/": "" } },
  );
  assert.equal(stdout, "m\n", stderr);
});

Deno.test("only buildFromEnvironment goes by variables, .env files and rule files", async () => {
  await using server = modelServer(() => say("Hello"));
  await using home = await tempWorkspace({
    ".agentao/.env": `OPENAI_BASE_URL=${server.url}\nOPENAI_MODEL=from-file\nOPENAI_API_KEY=file-key-0123456789`,
    ".agentao/permissions.json": JSON.stringify({ rules: [{ tool: "glob", action: "deny" }] }),
  });
  await using work = await tempWorkspace();
  const options = { workingDirectory: work.path, environment: { HOME: home.path, OPENAI_MODEL: "from-variable" } };
  assert.throws(() => new Agentao(options), invalid(/buildFromEnvironment/));

  await using plain = new Agentao({ ...options, llmClient });
  await using built = await buildFromEnvironment(options);
  await using overridden = await buildFromEnvironment({ ...options, model: "given" });
  const verdicts = await Promise.all([plain, built].map((agent) => agent.explain("glob", { pattern: "*" })));
  assert.deepEqual(verdicts.map(({ action }) => action), ["allow", "deny"]);
  assert.deepEqual([await built.chat("Hi"), await overridden.chat("Hi")], ["Hello", "Hello"]);
  assert.deepEqual(server.requests.map(({ body, headers }) => [body.model, headers.authorization]), [
    ["from-variable", "Bearer file-key-0123456789"],
    ["given", "Bearer file-key-0123456789"],
  ]);
});

Deno.test("the working directory is required, must exist, and stays when the process moves", async () => {
  assert.throws(() => new Agentao({ llmClient }), invalid(/workingDirectory is required/));
  await using work = await tempWorkspace();
  assert.throws(() => new Agentao({ llmClient, workingDirectory: work.at("absent") }), invalid(/absent/));
  await using agent = new Agentao({ llmClient, workingDirectory: "~", environment: { HOME: work.path } });
  assert.equal(agent.workingDirectory, work.path);
  assert.throws(() => agent.workingDirectory = "/", TypeError);

  const { stdout, stderr } = await host(
    ["-A", "--unstable-worker-options"],
    `const llmClient = testing.scriptedModel([testing.callTool("read_file", { file_path: "name" }), testing.say("Done")]);
     await using agent = new library.Agentao({ workingDirectory: "first", llmClient });
     Deno.chdir("second");
     await agent.chat("Read it");
     console.log(agent.history[2].content);`,
    { files: { "first/name": "the first folder", "second/first/name": "the second folder" } },
  );
  assert.match(stdout, /the first folder/, stderr);
});

Deno.test("a mistake in the options is refused at once, and never leaves more rights", () => {
  const mistakes = [
    [{ permisionMode: "read-only" }, /permisionMode.*permissionMode/s],
    [{ permissionMode: "readonly" }, /readonly/],
    [{ permissions: { denied: [{ tool: "glob" }] } }, /denied/],
    [{ permissions: { allow: [{ tools: "glob" }] } }, /tool/],
    [{ budget: { time: 1000 } }, /time/],
    [{ budget: { tokens: "many" } }, /budget.tokens/],
    [{ permissions: { allow: [{ tool: "glob", action: "deny" }] } }, /action/],
    [{ sandbox: { unreadable: "/secrets" } }, /unreadable/],
    [{ interactionPolicy: "stop" }, /interactionPolicy/],
    [{ model: "another" }, /llmClient cannot be combined with model/],
  ];
  for (const [mistake, message] of mistakes) assert.throws(() => scriptedAgent([], mistake), invalid(message));
});

Deno.test("an agent writes and prints nothing unless it is asked to", async () => {
  const { stdout, stderr } = await host(
    ["-A", "--unstable-worker-options"],
    `const llmClient = testing.scriptedModel([testing.callTool("glob", { pattern: "*" }), testing.say("Done")]);
     const agent = new library.Agentao({ workingDirectory: "work", llmClient, permissions: { deny: [{ tool: "typo" }] },
       environment: { HOME: Deno.realPathSync("home"), TMPDIR: Deno.realPathSync("temp") } });
     await agent.chat("Look");
     await agent.close();
     console.log(agent.warnings.some((it) => it.includes("typo")), ["work", "home", "temp"].flatMap((it) => [...Deno.readDirSync(it)]));`,
    { files: { "work/": "", "home/": "", "temp/": "" } },
  );
  assert.deepEqual([stdout, stderr], ["true []\n", ""]);
});

Deno.test("a logger and an owner-only log file get the events, without the key", async () => {
  await using server = modelServer([say("Done")]);
  await using work = await tempWorkspace();
  const logged = { debug: [], warn: [] };
  const apiKey = "the-key-0123456789";
  const options = { workingDirectory: work.path, environment: {}, model: "m", baseUrl: server.url, apiKey };
  await using agent = new Agentao({
    ...options,
    logFile: work.at("log.jsonl"),
    logger: { debug: (line) => logged.debug.push(line), warn: (line) => logged.warn.push(line) },
  });
  await agent.chat(`My key is ${apiKey}`);
  agent.warn("Look out");
  const lines = (await work.read("log.jsonl")).trimEnd().split("\n");
  assert.deepEqual(lines.filter((line) => JSON.parse(line).type !== "warning"), logged.debug);
  assert.deepEqual(logged.debug.map((line) => JSON.parse(line).type), [
    "session_started",
    "turn_started",
    "llm_call_started",
    "llm_call_completed",
    "turn_completed",
  ]);
  assert.equal(logged.warn.at(-1), "Look out");
  assert.doesNotMatch(lines.join(), /the-key/);
  assert.equal((await Deno.stat(work.at("log.jsonl"))).mode & 0o777, 0o600);
  assert.throws(() => new Agentao({ ...options, logFile: work.at("absent/log") }), invalid(/absent\/log/));
});

Deno.test("given instructions take the place of the project's, even when they are empty", async () => {
  const mentions = async (projectInstructions) => {
    await using test = scriptedAgent([say("Done")], { files: { "AGENTAO.md": "From the file" }, projectInstructions });
    await test.agent.chat("Go");
    return test.model.requests[0].system.match(/From the \w+/g);
  };
  assert.deepEqual(await Promise.all([undefined, "From the host", ""].map(mentions)), [
    ["From the file"],
    ["From the host"],
    null,
  ]);
});

Deno.test("a credential in any model setting is a known secret, also after a change of settings", async () => {
  await using work = await tempWorkspace();
  const secrets = ["header", "bearer", "query", "address", "later"].map((name) => `${name}-value-0123456789`);
  const [header, bearer, query, address, later] = secrets;
  await using agent = new Agentao({
    workingDirectory: work.path,
    environment: {},
    model: "m",
    baseUrl: `http://127.0.0.1:1/v1?sig=${address}`,
    extraHeaders: { "x-api-key": header, Authorization: `Bearer ${bearer}`, "x-title": "an-ordinary-title-1" },
    extraQuery: { key: query, "api-version": "2026-01-01-preview" },
  });
  agent.setModel({ extraHeaders: { "Ocp-Apim-Subscription-Key": later } });

  assert.deepEqual(secrets.map((secret) => agent.mask(secret)), Array(5).fill("[REDACTED]"));
  assert.equal(agent.mask("an-ordinary-title-1 2026-01-01-preview"), "an-ordinary-title-1 2026-01-01-preview");
});

Deno.test("both ways in expand a ~ in AGENTAO_HOME, and refuse a relative one", async () => {
  await using home = await tempWorkspace();
  await using work = await tempWorkspace();
  for (const build of [(options) => new Agentao(options), buildFromEnvironment]) {
    const withHome = (AGENTAO_HOME) =>
      build({
        workingDirectory: work.path,
        llmClient,
        storage: "local",
        environment: { HOME: home.path, AGENTAO_HOME },
      });
    await using agent = await withHome("~/state");
    assert.equal(agent.surroundings.agentaoHome, home.at("state"));
    await assert.rejects(async () => (await withHome("state")).chat("Hi"), invalid(/AGENTAO_HOME must be an absolute/));
  }
});

Deno.test("the constructor refuses the options that only buildFromEnvironment can honour", () => {
  for (const option of [{ trustProject: true }, { isolated: false }]) {
    assert.throws(
      () => new Agentao({ workingDirectory: ".", llmClient, ...option }),
      invalid(/of buildFromEnvironment/),
    );
  }
});

Deno.test("an extension can be attached until the agent starts", async () => {
  await using work = await tempWorkspace();
  await using agent = new Agentao({
    workingDirectory: work.path,
    llmClient: scriptedModel(say("Done")),
    environment: {},
  });
  agent.attach({ extensions: [{ beforeTurn: () => `Session ${agent.sessionId}` }] });
  await agent.chat("Hi");

  assert.ok(agent.history[0].content.includes(`Session ${agent.sessionId}`));
  assert.throws(() => agent.attach({ extensions: [] }), invalid(/already started/));
});

Deno.test("a prepared run shows its tools, policy, budget and audit store before anything runs", async () => {
  await using home = await tempWorkspace();
  await using work = await tempWorkspace();
  const model = scriptedModel(say("Done"));
  const spec = {
    prompt: "Look",
    cwd: work.path,
    permission_mode: "read-only",
    tools: { enabled: ["read_file", "write_file"] },
    budget: { tool_calls: 3 },
    replay: true,
  };
  await using prepared = await prepareRun(spec, { llmClient: model, environment: { HOME: home.path } });

  assert.deepEqual(prepared.tools.map(({ name }) => name), ["read_file"]);
  assert.deepEqual([prepared.policy.mode, prepared.budget.toolCalls], ["read-only", 3]);
  assert.deepEqual([model.requests, await work.contents()], [[], {}]);
  const result = await prepared.run();
  assert.equal(result.final_text, "Done");
  assert.equal(await prepared.run(), result);
  const events = await Array.fromAsync(prepared.audit.readEvents(result.session_id));
  assert.equal(events.at(-1).type, "session_ended");
  await assert.rejects(prepareRun({ promt: "Look" }), invalid(/did you mean "prompt"/));
});
