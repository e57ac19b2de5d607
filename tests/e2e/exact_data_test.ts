// Data that we only carry arrives as it was sent.
import assert from "node:assert/strict";
import { callTool, say } from "../support/model_server.ts";
import { project } from "../support/program.ts";

const ID = "1917043659912705297";

/** A server that works on the text of its messages, so that it rounds nothing itself. */
const ANSWER = String.raw`(line) => {
  const { id, method, params } = JSON.parse(line);
  const tools = [{ name: "find", description: "Find", annotations: { readOnlyHint: true }, inputSchema: { type: "object", properties: { id: { type: "integer", maximum: 1e19 } } } }];
  const results = {
    initialize: () => JSON.stringify({ protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "db", version: "1" } }),
    "tools/list": () => JSON.stringify({ tools }),
    "tools/call": () => '{"content":[{"type":"text","text":"1 row"}],"structuredContent":{"rows":[' + /"arguments":(\{.*?\})/.exec(line)[1] + "]}}",
  };
  const outcome = results[method] ? '"result":' + results[method]() : '"error":{"code":-32601,"message":"Unknown"}';
  return id === undefined ? undefined : '{"jsonrpc":"2.0","id":' + JSON.stringify(id) + "," + outcome + "}";
}`;
const STDIO_SERVER = `import { createInterface } from "node:readline";
for await (const line of createInterface({ input: process.stdin })) { const reply = (${ANSWER})(line); if (reply) console.log(reply); }`;

Deno.test("an MCP tool gets a long number unchanged, and the model gets its text and its structured result", async () => {
  const answer = (0, eval)(ANSWER);
  await using http = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const reply = request.method === "POST" && answer(await request.text());
    return new Response(reply || null, {
      status: reply ? 200 : request.method === "POST" ? 202 : 405,
      headers: { "content-type": "application/json" },
    });
  });
  const args = `{"id":${ID},"share":0.12345678901234567890123,"half":0.5}`;
  for (
    const db of [{ command: Deno.execPath(), args: ["eval", "--no-config", STDIO_SERVER] }, {
      url: `http://127.0.0.1:${http.addr.port}/mcp`,
    }]
  ) {
    await using p = await project({ replies: [callTool("mcp_db_find", args), say("Done")] });
    const { code, result } = await p.run({ prompt: "Go", mcp_servers: { db: { ...db, trust: true, required: true } } });
    assert.equal(code, 0, result.error?.message);
    const [call, reply] = p.server.requests[1].body.messages.slice(-2);
    assert.deepEqual([call.tool_calls[0].function.arguments, reply.content], [args, `1 row\n{"rows":[${args}]}`]);
  }
});

Deno.test("no line of JSON holds a character at which another reader would break it", async () => {
  const text = "a\u2028b\u2029c\u0085d";
  await using p = await project({ replies: [say(text)], homeFiles: { "task.yaml": "prompt: Go\nreplay: true" } });
  const { stdout } = await p.agentao([
    "run",
    "--spec",
    p.home.at("task.yaml"),
    "--format",
    "jsonl",
    "--log-file",
    p.home.at("log.jsonl"),
  ]);
  const files = Object.entries({ ...await p.home.contents(), ...await p.work.contents() }).filter(([name]) =>
    name.endsWith(".jsonl")
  );
  assert.equal(files.length, 3);
  for (const lines of [stdout, ...files.map(([, lines]) => lines)]) {
    assert.ok(lines.includes(String.raw`a\u2028b\u2029c\u0085d`) && !/[\x85\u2028\u2029]/.test(lines));
  }
  assert.equal((await p.agentao(["replay", "verify", "latest"])).code, 0);
});

Deno.test("an answer's schema may be of draft 4, and refer to files beside it", async () => {
  await using p = await project({
    homeFiles: {
      "schemas/answer.json": JSON.stringify({
        $schema: "http://json-schema.org/draft-04/schema#",
        id: "answer",
        properties: { const: { $ref: "parts/count.yaml#/definitions/count" } },
      }),
      "schemas/parts/count.yaml":
        "definitions:\n  count: { $ref: '#/definitions/positive' }\n  positive: { minimum: 0, exclusiveMinimum: true }",
    },
    replies: [say('{"const": 0}'), say('{"const": 1}')],
  });
  const { result } = await p.run({ prompt: "Go", output: { schema: "schemas/answer.json" } });
  assert.deepEqual([result.output, p.server.requests.length], [{ const: 1 }, 2], result.error?.message);

  const old = await p.run({ prompt: "Go", output: { schema: { $schema: "http://json-schema.org/draft-03/schema#" } } });
  const missing = await p.run({ prompt: "Go", output: { schema: { $ref: "none.json" } } });
  assert.deepEqual([old.code, missing.code], [2, 2]);
  assert.match(
    old.result.error.message + missing.result.error.message,
    /draft 3 of JSON Schema.*none\.json does not exist/,
  );
});
