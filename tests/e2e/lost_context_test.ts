import assert from "node:assert/strict";
import { callTool, callTools, modelServer, say } from "../support/model_server.ts";
import { project } from "../support/program.ts";

const TASK = "Read every part";
const STEPS = 10;
const files = Object.fromEntries(
  Array.from({ length: STEPS }, (_, step) => [`${step}.txt`, `part ${step} has some words\n`.repeat(100)]),
);
const spec = { prompt: TASK, tools: { enabled: ["read_file"] } };
const count = (messages) => Math.ceil(messages.reduce((sum, { content }) => sum + (content ?? "").length, 0) / 3.5);

/** A model that reads every file. `serve` decides what becomes of a step's reply. */
function reader(serve) {
  let step = 0;
  return ({ messages, tools }) => {
    if (!tools) return say("Some parts were read.");
    const reply = serve(messages, step < STEPS ? callTool("read_file", { file_path: `${step}.txt` }) : say("Done"));
    if (reply.text !== "Lost") step++;
    return reply;
  };
}

/** Like Ollama, it keeps the system message and the newest messages that fit. */
function dropping(windowTokens) {
  return reader(([system, ...rest], reply) => {
    const isWhole = count([system, ...rest]) <= windowTokens;
    while (rest.length > 1 && count([system, ...rest]) > windowTokens) rest.shift();
    const promptTokens = Math.min(windowTokens, count([system, ...rest]));
    return { ...isWhole ? reply : say("Lost"), usage: { promptTokens } };
  });
}

Deno.test("a count that stops growing gives the window away, and the run compacts", async () => {
  await using p = await project({ files, replies: dropping(4096) });
  const { code, result } = await p.run(spec);
  assert.deepEqual([code, result.final_text], [0, "Done"]);
  assert.match(result.warnings.join(), /dropped input that did not fit its window/);
});

/** Puts Ollama's list of loaded models in front of a model server, and notes each path in `asked`. */
function withLoadedWindow(model, windowTokens, asked = []) {
  const models = [{ name: "test-model:latest", context_length: windowTokens }];
  return Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const { pathname } = new URL(request.url);
    asked.push(pathname);
    if (request.method === "GET") return Response.json(pathname === "/api/ps" ? { models } : {});
    return fetch(new URL(pathname, model.url), { method: "POST", body: await request.text() });
  });
}

Deno.test("a server that tells its loaded window never has to drop anything", async () => {
  await using model = modelServer(dropping(4096));
  const asked = [];
  await using ollama = withLoadedWindow(model, 4096, asked);
  await using p = await project({ files, env: { OPENAI_BASE_URL: `http://127.0.0.1:${ollama.addr.port}/v1` } });
  const { result } = await p.run(spec);
  assert.equal(result.final_text, "Done");
  assert.doesNotMatch(result.warnings?.join() ?? "", /dropped/);
  assert.deepEqual([asked[0], asked.filter((path) => path === "/api/ps").length], ["/v1/chat/completions", 1]);
});

Deno.test("a loss is noticed when the server keeps only a short last message", async () => {
  const reads = ["long.txt", "short.txt"].map((file_path) => callTool("read_file", { file_path }));
  await using model = modelServer(({ messages, tools }) => {
    const isWhole = count(messages) <= 4096;
    const reply = !tools ? say("Both were read.") : messages.length === 2 ? callTools(...reads) : say("Done");
    const kept = isWhole ? messages : [messages[0], messages.at(-1)];
    const promptTokens = count([...kept, { content: JSON.stringify(tools) }]);
    return { ...isWhole ? reply : say("Lost"), usage: { promptTokens } };
  });
  await using ollama = withLoadedWindow(model, 4096);
  await using p = await project({
    files: { "long.txt": "a line with some words\n".repeat(800), "short.txt": "few" },
    env: { OPENAI_BASE_URL: `http://127.0.0.1:${ollama.addr.port}/v1` },
  });
  const { result } = await p.run(spec);
  assert.equal(result.final_text, "Done");
  assert.match(result.warnings.join(), /dropped input that did not fit its window of about 4096/);
});

Deno.test("a task that the server cut short fails, and is not answered", async () => {
  await using p = await project({ replies: dropping(4096) });
  const { code, result } = await p.run({ prompt: "word ".repeat(12_000) });
  assert.deepEqual([code, result.final_text], [1, null]);
  assert.match(result.error.message, /dropped input.*OLLAMA_CONTEXT_LENGTH/);
});

Deno.test("a constant count, or a script that takes few tokens, is not taken for a loss", async () => {
  const constant = reader((_messages, reply) => ({ ...reply, usage: { promptTokens: 9000 } }));
  const cyrillic = () => ({ ...say("Done"), usage: { promptTokens: 6000 } });
  for (const [replies, prompt] of [[constant, TASK], [cyrillic, "программирование ".repeat(2000)]]) {
    await using p = await project({ files, replies });
    const { result } = await p.run({ ...spec, prompt });
    assert.equal(result.final_text, "Done");
    assert.doesNotMatch(result.warnings?.join() ?? "", /dropped/);
  }
});

Deno.test("a reply that the window cuts off is asked for again, and one that a limit cuts off is not", async () => {
  const cutOffAt = (completionTokens) =>
    reader((messages, reply) => {
      const usage = { promptTokens: count(messages), completionTokens };
      return usage.promptTokens < 5000 ? { ...reply, usage } : { ...say("Lost"), finishReason: "length", usage };
    });
  await using full = await project({ files, replies: cutOffAt(37) });
  assert.equal((await full.run(spec)).result.final_text, "Done");
  await using ours = await project({ files, replies: cutOffAt(37), env: { LLM_MAX_TOKENS: "37" } });
  assert.equal((await ours.run(spec)).result.error.type, "length_truncated");
  await using theirs = await project({ files, replies: cutOffAt(1024) });
  assert.equal((await theirs.run(spec)).result.error.type, "length_truncated");
});

Deno.test("a reply that never ends leaves a small envelope, with its usage estimated", async () => {
  const event = { choices: [{ delta: { content: "and so on ".repeat(10_000) } }] };
  const bytes = new TextEncoder().encode(`data: ${JSON.stringify(event)}\n\n`);
  await using p = await project({ replies: [new Response(new ReadableStream({ pull: (to) => to.enqueue(bytes) }))] });
  const { code, stdout, result } = await p.run({ prompt: "Go on" });
  assert.deepEqual([code, result.usage.estimated], [1, true]);
  assert.ok(stdout.length < 200_000 && result.usage.completion_tokens > 100_000, JSON.stringify(result.usage));
});
