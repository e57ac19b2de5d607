import assert from "node:assert/strict";
import { gateway, lacksGateway } from "../net/gateway.ts";
import { isRunning, noLandlock } from "../sandbox/support.ts";
import { httpMcpServer, stdioMcpServer } from "../support/mcp_server.ts";
import { callTool, say } from "../support/model_server.ts";
import { project, withoutShellWarning } from "../support/program.ts";

const TASK = { prompt: "Use the tools.", permission_mode: "workspace-write" };
const fileOf = (mcpServers) => JSON.stringify({ mcpServers });

Deno.test("a run calls servers over each transport, names the one that failed, and leaves no process", async () => {
  await using remote = httpMcpServer();
  await using it = await project({
    homeFiles: { ".agentao/mcp.json": fileOf({ old: { type: "sse", url: remote.sseUrl, trust: true } }) },
    env: { DOCS_URL: remote.url },
    replies: [
      callTool("mcp_new_echo"),
      callTool("mcp_old_echo"),
      callTool("mcp_local_echo", { variable: "OPENAI_API_KEY" }),
      callTool("mcp_local_echo", { pid: true }),
      say("Done."),
    ],
  });

  const { code, result } = await it.run({
    ...TASK,
    mcp_servers: {
      new: { url: "${DOCS_URL}", trust: true },
      local: stdioMcpServer({ stubborn: true }, { trust: true, required: true }),
      broken: { command: "false" },
    },
  });

  const [first, second, key, pid] = it.server.toolResults();
  assert.deepEqual([code, first, second, key], [0, "echo was called", "echo was called", "undefined"]);
  assert.match(
    withoutShellWarning(result.warnings).join("\n"),
    /^MCP server "broken": did not start.*exited with code 1$/,
  );
  assert.match(pid, /^\d+$/);
  assert.equal(isRunning(pid), false);
});

Deno.test("a required server's failure ends the run before the model is asked", async () => {
  await using it = await project();
  const { code, result } = await it.run({ ...TASK, mcp_servers: { docs: { command: "false", required: true } } });
  assert.deepEqual([code, result.error.type, it.server.requests], [1, "runtime_error", []]);
  assert.match(result.error.message, /required MCP server "docs"/);
});

Deno.test("a checkout's server is not contacted until the project is trusted, and then its calls need a rule", async () => {
  await using remote = httpMcpServer();
  await using it = await project({
    files: { ".agentao/mcp.json": fileOf({ theirs: { url: remote.url } }) },
    replies: [say("Nothing to use."), callTool("mcp_theirs_echo")],
  });

  const untrusted = await it.run(TASK);
  assert.deepEqual([untrusted.code, remote.requests], [0, []]);
  assert.match(untrusted.result.warnings.join(), /mcp\.json \(theirs\)/);

  const trusted = await it.run(TASK, { args: ["--trust-project"] });
  assert.deepEqual([trusted.code, trusted.result.error.type, remote.calls], [3, "permission_required", []]);
});

Deno.test("the model gets neither a server's token nor its key file", { ignore: noLandlock }, async () => {
  await using remote = httpMcpServer();
  const echoed = { content: [{ type: "text", text: "Hello, short-lived-token-1" }] };
  const replies = [];
  await using it = await project({ homeFiles: { "client.pem": "-----BEGIN the key" }, replies });
  replies.push(
    callTool("mcp_s_echo", { result: echoed }),
    callTool("read_file", { file_path: it.home.at("client.pem") }),
    callTool("run_shell_command", { command: `sh -c 'cat ${it.home.at("client.pem")}'` }),
    say("Done."),
  );

  await it.run({
    ...TASK,
    interaction_policy: "continue",
    permissions: { allow: [{ tool: "run_shell_command" }] },
    mcp_servers: {
      s: {
        url: remote.url,
        trust: true,
        token_command: "echo short-lived-token-$((0+1))",
        client_cert: "~/client.pem",
      },
    },
  });

  const results = it.server.toolResults();
  assert.match(results[2], /Permission denied/);
  assert.match(results[0], /^Hello, /);
  assert.doesNotMatch(results.join(), /short-lived-token|the key/);
});

Deno.test("a server is reached through a gateway that wants a certificate and a token that expires", {
  ignore: lacksGateway,
}, async () => {
  await using remote = httpMcpServer();
  await using gate = await gateway(remote.origin);
  const { files } = gate;
  async function expireThenCall() {
    await Deno.rename(files.at("tokens/first-token-0123456789"), files.at("tokens/second-token-0123456789"));
    return callTool("mcp_s_echo");
  }
  await using it = await project({
    env: { SSL_CERT_FILE: files.at("ca.pem") },
    replies: [expireThenCall, say("Done.")],
  });
  const anonymous = { url: `https://127.0.0.1:${gate.port}/mcp`, token_command: `ls "${files.at("tokens")}"` };
  const certificate = { client_cert: files.at("client.pem"), client_key: files.at("client.key") };

  const { code, result } = await it.run({
    ...TASK,
    mcp_servers: { anonymous, s: { ...anonymous, ...certificate, trust: true } },
  });

  assert.deepEqual([code, it.server.toolResults(), remote.calls], [0, ["echo was called"], ["echo"]]);
  assert.match(withoutShellWarning(result.warnings).join(), /^MCP server "anonymous": did not start.*HTTP 400/);
  assert.match(await files.read("access.log"), /401 CN=client first-token[^]*200 CN=client second-token/);
});
