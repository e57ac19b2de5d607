import assert from "node:assert/strict";
import { Agentao, buildFromEnvironment } from "../../mod.ts";
import { wantsTelemetry } from "../../src/config/telemetry.ts";
import { callTool, callTools, say, scriptedModel } from "../../testing.ts";
import { gateway, lacksGateway } from "../net/gateway.ts";
import { hasOpenssl, privateAuthority, PROXIED_HOST, testProxy } from "../net/support.ts";
import { simpleTool } from "../support/agent.ts";
import { eventually, tempWorkspace } from "../support/workspace.ts";
import { collector, silence } from "./collector.ts";

/** Takes one turn and closes the agent. Gives the warnings about traces. */
async function traced(environment, script = [say("Done")], { files, prompt = "Go", ...options } = {}) {
  await using work = await tempWorkspace(files);
  const llmClient = scriptedModel(script);
  const agent = await buildFromEnvironment({ workingDirectory: work.path, environment, llmClient, ...options });
  await agent.runTurn(prompt);
  await agent.close();
  return agent.warnings.filter((warning) => warning.includes("traces"));
}

Deno.test("traces are wanted with an endpoint or the otlp exporter, unless they are switched off", () => {
  const endpoint = { OTEL_EXPORTER_OTLP_ENDPOINT: "http://collector" };
  const wanted = [endpoint, { OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: "x" }, { OTEL_TRACES_EXPORTER: "console, OTLP" }];
  const unwanted = [
    { OTEL_SERVICE_NAME: "ci", OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: "x", OTEL_EXPORTER_OTLP_ENDPOINT: " " },
    { ...endpoint, OTEL_SDK_DISABLED: "TRUE" },
    { ...endpoint, OTEL_TRACES_EXPORTER: "none" },
  ];
  assert.deepEqual([...wanted, ...unwanted].filter(wantsTelemetry), wanted);
});

Deno.test("neither a checkout nor the plain constructor switches traces on", async () => {
  await using server = collector();
  const files = { ".env": `OTEL_EXPORTER_OTLP_ENDPOINT=${server.url}` };
  await traced({}, undefined, { files, trustProject: true });
  await using work = await tempWorkspace();
  const llmClient = scriptedModel([say("Done")]);
  const agent = new Agentao({ workingDirectory: work.path, environment: server.environment, llmClient });
  await agent.chat("Go");
  await agent.close();
  assert.deepEqual(server.requests, []);
});

Deno.test("each sub-agent hangs under the call that started it: nested, side by side or in the background", async () => {
  await using server = collector();
  const delegate = (task, more) => callTool("agent_helper", { task, ...more });
  const plans = {
    Go: [callTools(delegate("deep"), delegate("flat")), delegate("later", { run_in_background: true })],
    deep: [delegate("leaf")],
    leaf: [callTool("leaf")],
    flat: [callTool("flat")],
    later: [callTool("later")],
  };
  await traced(server.environment, ({ messages }) => plans[/\w+$/.exec(messages[0].content)].shift() ?? say("Done"), {
    files: { ".agentao/agents/helper.md": "---\ndescription: Helps\n---\nHelp." },
    extraTools: ["leaf", "flat", "later"].map((name) => simpleTool(name, () => "ok")),
  });
  assert.deepEqual(server.tree().filter((line) => !line.includes("chat")), [
    "agentao session",
    "  invoke_agent agentao",
    "    execute_tool agent_helper",
    "      invoke_agent helper",
    "        execute_tool agent_helper",
    "          invoke_agent helper",
    "            execute_tool leaf",
    "    execute_tool agent_helper",
    "      invoke_agent helper",
    "        execute_tool flat",
    "    execute_tool agent_helper",
    "      invoke_agent helper",
    "        execute_tool later",
  ]);
});

Deno.test("no prompt, argument, result or error text is sent until the operator opts in, and no secret even then", async () => {
  const script = [
    { ...callTools(callTool("act", { what: "private-args" }), callTool("guarded")), text: "private-reply" },
    () => assert.fail("private-error"),
  ];
  const options = {
    prompt: "private-prompt known-value-0123456789",
    extraTools: [simpleTool("act", () => "private-result"), simpleTool("guarded", () => "")],
    extensions: [{ guardTool: ({ tool }) => tool.name === "guarded" && { action: "deny", reason: "private-hook" } }],
  };
  async function sent(variables) {
    await using server = collector();
    await traced({ ...server.environment, DEPLOY_TOKEN: "known-value-0123456789", ...variables }, script, options);
    assert.deepEqual(server.tree(), [
      "agentao session (runtime_error)",
      "  invoke_agent agentao (runtime_error)",
      "    chat scripted",
      "    execute_tool act",
      "    execute_tool guarded (denied)",
      "    chat scripted (llm_error)",
    ]);
    return [...new Set(server.requests.map(({ body }) => body).join().match(/(private|known)-\w+/g))].sort();
  }
  assert.deepEqual(await sent({}), []);
  assert.deepEqual(
    await sent({ OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true" }),
    ["args", "error", "hook", "prompt", "reply", "result"].map((word) => `private-${word}`),
  );
});

Deno.test("two agents trace to their own collectors, and register nothing globally", async () => {
  await using first = collector();
  await using second = collector();
  await Promise.all([first, second].map(({ environment, url }) => traced({ ...environment, OTEL_SERVICE_NAME: url })));
  for (const server of [first, second]) {
    assert.deepEqual([server.resource()["service.name"], server.spans().length], [server.url, 3]);
  }
  assert.equal(globalThis[Symbol.for("opentelemetry.js.api.1")], undefined);
});

Deno.test("the variables for traces win, and give the path, headers, compression and resource", async () => {
  await using server = collector();
  await traced({
    ...server.environment,
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${server.url}/own/path`,
    OTEL_EXPORTER_OTLP_HEADERS: "Authorization=Basic%20YTpi==, x-team=all,",
    OTEL_EXPORTER_OTLP_TRACES_HEADERS: "x-team=traces",
    OTEL_EXPORTER_OTLP_COMPRESSION: "gzip",
    OTEL_RESOURCE_ATTRIBUTES: "service.name=fleet,runner=a%2Cb",
  });
  await traced({ OTEL_EXPORTER_OTLP_ENDPOINT: `${server.url}/base/` });
  const [own, base] = server.requests;
  assert.deepEqual([own.path, own.headers.authorization, own.headers["x-team"], own.headers["content-encoding"]], [
    "/own/path",
    "Basic YTpi==",
    "traces",
    "gzip",
  ]);
  assert.deepEqual([base.path, base.headers["content-type"]], ["/base/v1/traces", "application/x-protobuf"]);
  server.requests.pop();
  assert.deepEqual([server.resource()["service.name"], server.resource().runner], ["fleet", "a,b"]);
});

Deno.test("the caller's decision not to sample holds, unless the sampler says otherwise", async () => {
  const unsampled = { TRACEPARENT: `00-${"a".repeat(32)}-${"b".repeat(16)}-00` };
  const cases = [
    [unsampled, 0],
    [{ ...unsampled, OTEL_TRACES_SAMPLER: "always_on" }, 3],
    [{ OTEL_TRACES_SAMPLER: "parentbased_traceidratio", OTEL_TRACES_SAMPLER_ARG: "0" }, 0],
    [{ TRACEPARENT: "malformed" }, 3],
  ];
  for (const [variables, count] of cases) {
    await using server = collector();
    await traced({ ...server.environment, ...variables });
    assert.equal(server.spans().length, count, JSON.stringify(variables));
  }
});

Deno.test("a variable that cannot be used is named in a warning that quotes no secret", async () => {
  await using server = collector();
  const faults = {
    OTEL_EXPORTER_OTLP_PROTOCOL: "grpc",
    OTEL_EXPORTER_OTLP_ENDPOINT: "collector:4318/private",
    OTEL_EXPORTER_OTLP_HEADERS: "Authorization: private",
    OTEL_EXPORTER_OTLP_TRACES_HEADERS: "a=private%0Ab",
    OTEL_EXPORTER_OTLP_TIMEOUT: "10s",
    OTEL_EXPORTER_OTLP_CERTIFICATE: "/absent/ca.pem",
    OTEL_TRACES_SAMPLER: "sometimes",
  };
  for (const [name, value] of Object.entries(faults)) {
    const warnings = await traced({ ...server.environment, [name]: value });
    assert.match(warnings.join("\n"), new RegExp(`^No traces are sent: .*${name}(?!.*private).*$`));
  }
  assert.deepEqual(server.requests, []);
});

Deno.test("a busy collector is tried again, and one that refuses is not", async () => {
  await using busy = collector({ answer: (count) => count === 1 ? new Response(null, { status: 503 }) : undefined });
  assert.deepEqual([await traced(busy.environment), busy.requests.length], [[], 2]);
  await using refusing = collector({ answer: () => new Response(null, { status: 401 }) });
  assert.deepEqual(await traced(refusing.environment), [
    `Some traces were not sent: ${refusing.url} answered with status 401`,
  ]);
  assert.equal(refusing.requests.length, 1);
});

Deno.test("spans leave while the agent lives, and closing gives up on a request that is still unanswered", async () => {
  await using server = collector({ answer: silence });
  const environment = { ...server.environment, OTEL_BSP_SCHEDULE_DELAY: "1", OTEL_EXPORTER_OTLP_TIMEOUT: "600000" };
  const wait = simpleTool("wait", () => eventually(() => server.requests.length > 0));
  assert.deepEqual(await traced(environment, [callTool("wait"), say("Done")], { extraTools: [wait] }), [
    `Some traces were not sent: ${server.url} did not take them in time`,
  ]);
});

Deno.test("a collector behind a proxy and a private CA is reached", { ignore: !hasOpenssl }, async () => {
  await using authority = await privateAuthority();
  await using proxy = await testProxy();
  const serve = { cert: await authority.read("server.pem"), key: await authority.read("server.key") };
  await using server = collector({ serve });
  const environment = {
    ...server.environment,
    OTEL_EXPORTER_OTLP_ENDPOINT: `https://${PROXIED_HOST}:${server.port}`,
    HTTPS_PROXY: `http://${proxy.address}`,
  };
  assert.match((await traced(environment)).join(), /certificate is not trusted/);
  for (const name of ["SSL_CERT_FILE", "OTEL_EXPORTER_OTLP_CERTIFICATE"]) {
    assert.deepEqual(await traced({ ...environment, [name]: authority.at("ca.pem") }), []);
  }
  assert.deepEqual([server.requests.length, proxy.seen.length], [2, 3]);
});

Deno.test(
  "a client certificate opens a gateway, and its key is closed to tools",
  { ignore: lacksGateway },
  async () => {
    await using server = collector();
    await using nginx = await gateway(server.url);
    const read = callTool("read_file", { file_path: nginx.files.at("client.key") });
    const warnings = await traced({
      ...server.environment,
      OTEL_EXPORTER_OTLP_ENDPOINT: `https://127.0.0.1:${nginx.port}`,
      OTEL_EXPORTER_OTLP_HEADERS: "authorization=Bearer first-token-0123456789",
      OTEL_EXPORTER_OTLP_CERTIFICATE: nginx.files.at("ca.pem"),
      OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE: nginx.files.at("client.pem"),
      OTEL_EXPORTER_OTLP_CLIENT_KEY: nginx.files.at("client.key"),
    }, [read, say("Done")]);
    assert.deepEqual(warnings, []);
    assert.equal(server.tree()[3], "    execute_tool read_file (denied)");
  },
);
