import assert from "node:assert/strict";
import { VERSION } from "../../src/base/version.ts";
import { connect, editing, text } from "../support/acp_editor.ts";
import { say } from "../support/model_server.ts";
import { project } from "../support/program.ts";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const image = (more = {}) => ({ type: "image", data: PNG, mimeType: "image/png", ...more });

Deno.test("initialize answers any version with 1, and says what the agent can do", async () => {
  await using place = await project();
  await using editor = connect(place);
  assert.deepEqual(await editor.request("initialize", { protocolVersion: 99, clientCapabilities: { session: 5 } }), {
    protocolVersion: 1,
    agentCapabilities: {
      loadSession: true,
      promptCapabilities: { image: true, audio: false, embeddedContext: true },
      mcpCapabilities: { http: true, sse: true },
      sessionCapabilities: { list: {}, resume: {}, close: {}, delete: {} },
    },
    authMethods: [],
    agentInfo: { name: "agentao", title: "Agentao", version: VERSION },
    _meta: {
      "_agentao.cn/extensions": [{
        method: "_agentao.cn/ask_user",
        description: "Put the model's question to the user",
      }],
    },
  });
});

Deno.test("a faulty message gets its error, and the connection goes on", async () => {
  await using place = await project({ files: { "file.txt": "" } });
  await using editor = connect(place);
  const cwd = place.work.path;
  assert.equal((await editor.reply("session/new", { cwd, mcpServers: [] })).error.code, -32002);
  await editor.initialize();
  for (
    const line of ["{not json", "[]", '{"id":7,"method":"initialize"}', "", '{"jsonrpc":"2.0","method":"unknown"}']
  ) {
    await editor.write(line);
  }
  const cases = [
    ["session/invented", {}, -32601, /session\/invented/],
    ["initialize", { protocolVersion: "1" }, -32602, /protocolVersion: expected a number/],
    ["session/new", { cwd }, -32602, /mcpServers: is required/],
    ["session/new", { cwd: ".", mcpServers: [] }, -32602, /must be an absolute path/],
    ["session/new", { cwd: `${cwd}/missing`, mcpServers: [] }, -32602, /does not exist/],
    ["session/new", { cwd: `${cwd}/file.txt`, mcpServers: [] }, -32602, /is not a folder/],
    ["session/new", { cwd, mcpServers: [{ name: "a", type: "http" }] }, -32602, /mcpServers\[0\]\.url: is required/],
    ["session/prompt", { sessionId: "none", prompt: [text("Hi")] }, -32600, /Session not found: none/],
    ["session/cancel", { sessionId: "none" }, -32600, /Session not found/],
    ["session/list", { cwd: "." }, -32602, /must be an absolute path/],
    ["session/list", { cursor: "invented" }, -32602, /cursor must be the nextCursor/],
  ];
  for (const [method, params, code, message] of cases) {
    const { error } = await editor.reply(method, params);
    assert.equal(error.code, code, method);
    assert.match(error.message, message);
  }
  assert.deepEqual(editor.received.filter(({ id }) => id === null).map(({ error }) => error.code), [
    -32700,
    -32600,
    -32600,
  ]);
});

Deno.test("without a model, a new session fails with the remedy", async () => {
  await using place = await project({ env: { OPENAI_MODEL: "" } });
  await using editor = connect(place);
  await editor.initialize();
  const { error } = await editor.reply("session/new", { cwd: place.work.path, mcpServers: [] });
  assert.equal(error.code, -32603);
  assert.match(error.message, /set OPENAI_MODEL/);
});

Deno.test("requests that came before the end of input are all answered", async () => {
  await using place = await project();
  await using editor = connect(place);
  const replies = Promise.all([
    editor.reply("initialize", { protocolVersion: 1 }),
    editor.reply("session/new", { cwd: place.work.path, mcpServers: [] }),
    editor.reply("session/list", {}),
  ]);
  await editor.end();
  assert.deepEqual((await replies).map((reply) => "result" in reply), [true, true, true]);
});

Deno.test("text, links, embedded files and images reach the model, and a link is not opened", async () => {
  await using ide = await editing({ files: { "a.txt": "on disk" }, replies: [say("Seen")] });
  const link = `file://${ide.work.at("a.txt")}`;
  const stopReason = await ide.prompt(
    "Compare 这些",
    { type: "resource_link", name: "a.txt", uri: link },
    { type: "resource", resource: { uri: "file:///b.ts", text: "unsaved" } },
    { type: "resource", resource: { uri: "file:///c.csv", blob: btoa("a,b") } },
    { type: "resource", resource: { uri: "file:///d.png", blob: PNG } },
    image({ mimeType: "image/jpeg", uri: "file:///e.png" }),
  );
  assert.equal(stopReason, "end_turn");
  const [words, ...images] = ide.lastSent();
  assert.deepEqual(words.text.split("</system-reminder>\n").at(-1).split("\n\n"), [
    "Compare 这些",
    `[Resource: a.txt](${link})`,
    '<attachment uri="file:///b.ts">\nunsaved\n</attachment>',
    '<attachment uri="file:///c.csv">\na,b\n</attachment>',
  ]);
  assert.deepEqual(images.map((it) => it.image_url.url), Array(2).fill(`data:image/png;base64,${PNG}`));
});

Deno.test("a prompt that cannot be used is refused before the model is asked, and leaves no trace", async () => {
  await using ide = await editing({ env: { AGENTAO_CONTEXT_TOKENS: "8000" }, replies: [say("Fine")] });
  const cases = [
    [[], /empty/],
    [[text(" ")], /empty/],
    [[{ type: "audio", data: "AA==", mimeType: "audio/wav" }], /audio is not supported/],
    [[{ type: "video" }], /Invalid params/],
    [[text("Hi"), image({ data: "not base64!" })], /prompt\[1\]: is not valid base64/],
    [[image({ mimeType: "text/html" })], /mimeType must be like image\/png/],
    [[image({ data: "A".repeat(28_000_000) })], /larger than 20 MiB/],
    [Array(17).fill(image()), /17 images; the limit is 16/],
    [[{ type: "resource", resource: { uri: "x.pdf", blob: "/w==" } }], /x\.pdf \(no type\) is neither/],
    [[text("word ".repeat(10_000))], /the window holds 8000/],
  ];
  for (const [prompt, message] of cases) {
    const error = await ide.error("session/prompt", { prompt });
    assert.equal(error.code, -32602);
    assert.match(error.message, message);
  }
  await ide.prompt("Hello");
  assert.deepEqual(ide.server.requests.map(({ body }) => body.messages.map(({ role }) => role)), [["system", "user"]]);
});
