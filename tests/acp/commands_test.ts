import assert from "node:assert/strict";
import { editing, text } from "../support/acp_editor.ts";
import { httpMcpServer } from "../support/mcp_server.ts";
import { say } from "../support/model_server.ts";

Deno.test("plugin commands and MCP prompts are announced after the session, and stand for their text", async () => {
  await using mcp = httpMcpServer({ resources: true });
  await using ide = await editing({
    files: {
      ".agentao/plugins/local/kit/commands/fix.md": "---\ndescription: Fix it\nargument-hint: FILE\n---\nFix $1 now.",
    },
    trustProject: true,
    mcpServers: [{ type: "http", name: "docs", url: mcp.url }],
    replies: () => say("Done"),
  });
  const methods = ide.editor.received.map(({ method = "reply" }) => method);
  assert.deepEqual(methods.slice(0, 3), ["reply", "reply", "session/update"]);
  const [{ availableCommands }] = ide.editor.updates("available_commands_update");
  assert.deepEqual(availableCommands.slice(-2), [
    { name: "kit:fix", description: "Fix it", input: { hint: "FILE" } },
    { name: "docs:review", description: "A prompt of the MCP server docs", input: { hint: "<file>" } },
  ]);

  const sent = [];
  const link = { type: "resource_link", name: "b", uri: "file:///b" };
  for (const prompt of [["/kit:fix a.ts", link], ["/docs:review my notes.md"], ["/usr/bin is large"], ["/unknown"]]) {
    await ide.prompt(...prompt);
    sent.push(ide.lastSent());
  }
  assert.deepEqual(sent, [
    "Fix a.ts now.\n\n[Resource: b](file:///b)",
    "Review my notes.md",
    "/usr/bin is large",
    "/unknown",
  ]);
  const { message } = await ide.error("session/prompt", { prompt: [text("/docs:review")] });
  assert.equal(message, "Usage: /docs:review <file>");
});

Deno.test("our own commands answer without the model", async () => {
  await using ide = await editing({
    files: { ".agentao/skills/tidy/SKILL.md": "---\nname: tidy\ndescription: See ![x](http://a.test)\n---\nBe tidy." },
    replies: [say("Done")],
  });
  async function replyTo(command) {
    assert.equal(await ide.prompt(command), "end_turn");
    return ide.editor.updates("agent_message_chunk").at(-1).content.text;
  }
  assert.equal(await replyTo("/model other"), "The model is now other.");
  assert.match(await replyTo("/status"), /- Model: other\n- Mode: workspace-write\n/);
  assert.equal(await replyTo("/skills activate tidy"), "The skill tidy is active.");
  assert.match(await replyTo("/skills"), /^- tidy \(active\): See !\\\[x\\\]\(http:\/\/a\.test\)$/m);
  assert.equal(await replyTo("/mcp"), "There are no MCP servers.");
  assert.equal(await replyTo("/compact"), "There is nothing to compact.");
  const { message } = await ide.error("session/prompt", { prompt: [text("/skills activate tidi")] });
  assert.match(message, /did you mean "tidy"/);
  assert.equal(ide.server.requests.length, 0);

  await ide.prompt("Go");
  assert.match(JSON.stringify(ide.server.requests[0].body.messages), /Be tidy\./);
});

Deno.test("/compact replaces the older history by a summary", async () => {
  const long = say("Much was said. ".repeat(300));
  await using ide = await editing({ replies: [long, long, long, long, say("In short"), say("Done")] });
  for (const word of ["One", "Two", "Three", "Four", "/compact"]) await ide.prompt(word);
  assert.match(ide.editor.updates("agent_message_chunk").at(-1).content.text, /^Compacted the context from about/);
  await ide.prompt("Five");
  assert.match(JSON.stringify(ide.server.requests.at(-1).body.messages), /In short/);
});
