import assert from "node:assert/strict";
import { say } from "../support/model_server.ts";
import { project } from "../support/program.ts";

const schema = {
  type: "object",
  properties: { verdict: { enum: ["ship", "hold"] } },
  required: ["verdict"],
  additionalProperties: false,
};
const PNG = Uint8Array.fromBase64(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==",
);
const lastMessage = (p, index) => p.server.requests[index].body.messages.at(-1).content;

Deno.test("an answer is corrected by feedback until it fits the schema", async () => {
  await using p = await project({
    homeFiles: { "review.json": `\uFEFF${JSON.stringify(schema)}` },
    replies: [say("Looks fine"), say('{"verdict": "maybe"}'), say('Here:\n```json\n{"verdict": "ship"}\n```')],
  });

  const { code, result } = await p.run({ prompt: "Review", output: { schema: "review.json" } });

  assert.deepEqual([code, result.output], [0, { verdict: "ship" }]);
  assert.match(lastMessage(p, 0), /"required":\["verdict"\]/);
  assert.match(lastMessage(p, 2), /\/verdict must be equal to one of the allowed values: \["ship","hold"\]/);
  assert.equal(p.server.requests[0].body.response_format, undefined);
});

Deno.test("as text, stdout is the JSON alone", async () => {
  await using p = await project({ replies: [say('My verdict is { "verdict": "hold" }.')] });
  const { stdout } = await p.agentao(["run"], { input: JSON.stringify({ prompt: "Review", output: { schema } }) });
  assert.equal(stdout, '{"verdict":"hold"}\n');
});

Deno.test("an answer that never fits, or that offers two values, ends with exit 5", async () => {
  await using p = await project({ replies: () => say('{"verdict": "ship"} or {"verdict": "hold"}') });
  const { code, result } = await p.run({ prompt: "Review", output: { schema } });
  assert.deepEqual([code, result.error.type, "output" in result, p.server.requests.length], [
    5,
    "invalid_output",
    false,
    3,
  ]);
});

Deno.test("a schema with a slip in it is exit 2 before any request", async () => {
  await using p = await project();
  const { code, result } = await p.run({ prompt: "Review", output: { schema: { type: "objekt" } } });
  assert.deepEqual([code, p.server.requests.length], [2, 0]);
  assert.match(result.error.message, /output\.schema.*type/);
});

Deno.test("attachments arrive as text and as images, and a long log keeps its start and its end", async () => {
  const log = `first\r\n${"noise\r\n".repeat(100_000)}last\r\n`;
  await using p = await project({ files: { "build.log": log, "failure.dat": PNG }, replies: [say("Seen")] });

  await p.run({ prompt: "Why?", attachments: ["build.log", "failure.dat"], context_tokens: 32_768 });

  const [{ text }, image] = lastMessage(p, 0);
  assert.match(text, /Why\?\n\n<attachment uri="build\.log">\nfirst\nnoise.*left out.*noise\nlast\n<\/attachment>$/s);
  assert.ok(text.length < 20_000);
  assert.equal(image.image_url.url, `data:image/png;base64,${PNG.toBase64()}`);
});

Deno.test("an attachment that is missing, binary or a link to a credential is exit 2", async () => {
  await using p = await project({ files: { "a.bin": new Uint8Array(9) }, homeFiles: { ".ssh/id": "private" } });
  await Deno.symlink(p.home.at(".ssh/id"), p.work.at("link.log"));
  for (const [name, cause] of [["none.log", /does not exist/], ["a.bin", /neither text nor/], ["link.log", /policy/]]) {
    const { code, result } = await p.run({ prompt: "Why?", attachments: [name] });
    assert.equal(code, 2);
    assert.match(result.error.message, cause);
  }
  assert.equal(p.server.requests.length, 0);
});

Deno.test("a number that JavaScript cannot hold comes out as it was written", async () => {
  const answer = '{"id":12345678901234567891,"size":1e999}';
  await using p = await project({ replies: [say(answer)] });
  const schema = { type: "object", properties: { id: { type: "integer" } } };
  const { code, stdout } = await p.run({ prompt: "Go", output: { schema } });
  assert.deepEqual([code, /"output":(\{.*?\})/.exec(stdout.replace(/\s/g, ""))?.[1]], [0, answer]);
});

Deno.test("no part of a long secret is left where an attachment is cut", async () => {
  const token = `${"Q1".repeat(3000)}end`;
  await using p = await project({
    files: { "build.log": `first ${token} ${"好".repeat(30_000)} ${token} last` },
    env: { DEPLOY_TOKEN: token },
    replies: [say("Done")],
  });
  await p.run({ prompt: "Why?", attachments: ["build.log"], context_tokens: 6000 });
  assert.match(p.server.requests[0].body.messages.at(-1).content, />\nfirst \n\[[^\n]+\]\n last\n<\/attachment>$/);
});
