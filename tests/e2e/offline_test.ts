import assert from "node:assert/strict";
import { mayUnshare } from "./sandbox_support.ts";
import { callTool, say } from "../support/model_server.ts";
import { finished, program, project, root } from "../support/program.ts";

Deno.test("a first run, with an empty home and no ripgrep on the path, asks only for the model's replies", async () => {
  await using task = await project({
    files: { "notes.txt": "the needle\n" },
    replies: [callTool("search_file_content", { pattern: "needle" }), say("Found.")],
  });
  // One listener is both the endpoint and the proxy for every other host. It passes on only what asks for a reply.
  const seen = [];
  await using door = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    seen.push(`${request.method} ${request.url}`);
    if (request.url !== completions) return new Response(null, { status: 403 });
    return await fetch(`${task.server.url}/chat/completions`, { method: "POST", body: await request.text() });
  });
  const address = `http://127.0.0.1:${door.addr.port}`;
  const completions = `${address}/v1/chat/completions`;
  const env = {
    OPENAI_BASE_URL: `${address}/v1`,
    HTTP_PROXY: address,
    HTTPS_PROXY: address,
    PATH: task.home.at("bin"),
    // Only the source needs Deno's cache of libraries.
    ...(!program.at(-1).endsWith(".ts") && { DENO_DIR: task.home.at("cache") }),
  };

  const { code, stdout, stderr } = await task.agentao(["run", "--quiet", "--prompt", "Find the needle"], { env });

  assert.deepEqual([code, stdout], [0, "Found.\n"], stderr);
  assert.match(task.server.toolResults()[0], /notes\.txt:1:the needle/);
  assert.deepEqual(seen, [`POST ${completions}`, `POST ${completions}`]);
});

Deno.test("a first run looks up no name and tries no address but the model's", { ignore: !mayUnshare() }, async () => {
  const scene = [Deno.execPath(), "run", "-A", "--no-check", "--cached-only", `${root}tests/e2e/offline_scene.ts`];
  const { stdout, stderr } = await finished(
    new Deno.Command("unshare", {
      args: ["--map-root-user", "--net", ...scene],
      env: { DENO_NO_UPDATE_CHECK: "1" },
      stdout: "piped",
      stderr: "piped",
    }).spawn(),
  );
  assert.equal(stdout || stderr, '{"code":0,"unroutable":0,"refused":0,"datagrams":0}\n');
});
