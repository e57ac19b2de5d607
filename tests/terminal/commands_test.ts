import assert from "node:assert/strict";
import { completeLine, SLASH_COMMANDS } from "../../src/terminal/dispatch.ts";
import { inputHistory } from "../../src/terminal/input_history.ts";
import { answerQuestion } from "../../src/terminal/questions.ts";
import { listForms } from "../../src/terminal/slash_command.ts";
import { grantTrust, trustStatus } from "../../src/config/trust.ts";
import { callTool, say } from "../../testing.ts";
import { noLandlock } from "../sandbox/support.ts";
import { scriptedAcpAgent } from "../support/acp_agent.ts";
import { stdioMcpServer } from "../support/mcp_server.ts";
import { eventually } from "../support/workspace.ts";
import { lastText, openTerminal } from "./support.ts";

const SKILL = { "skills/review/SKILL.md": "---\ndescription: Review code\n---\nBe strict." };
const SCOUT = { ".agentao/agents/scout.md": "---\nname: scout\ndescription: Looks\n---\nLook around." };
const PNG = new Uint8Array([0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a]);

Deno.test("the manual's table of commands is the program's", async () => {
  const page = await Deno.readTextFile(new URL("../../docs/terminal.md", import.meta.url));
  const rows = [...page.split("\n## Commands\n")[1].matchAll(/^\| `(\/.*?)` +\| (.*?) +\|$/gm)];
  const documented = rows.map(([, usage, summary]) => [usage.replaceAll("\\|", "|"), summary]);
  assert.deepEqual(documented, SLASH_COMMANDS.flatMap(listForms));
});

Deno.test("every command that only shows something works in an empty project", async () => {
  await using session = await openTerminal();
  const outputs = {
    "help": /^\/help \| List the commands.*\n\/status \| [^]*\n\/replay … \| .*\n\/help COMMAND shows/,
    "help goal": /^\/goal \[OBJECTIVE\] .*\n\/goal show \| [^]*\n\/goal clear \| Forget the goal$/,
    "status": [
      `Session | ${session.agent.sessionId}, 0 messages`,
      `Directory | ${session.agent.workingDirectory}`,
      "Model | scripted",
      "Mode | workspace-write",
      "Context | about 0 of 200,000 tokens",
      "Tokens | 0 in (0 cached), 0 out",
      "Active skills | none",
      "Memories | 0 of the project, 0 of yours",
      "MCP servers | not started",
    ].join("\n"),
    "sessions": "This workspace has no sessions.",
    "model": "The model is scripted.\n* scripted",
    "provider": "None was found.",
    "temperature": "The temperature is left to the server.",
    "thinking": "The reasoning effort is left to the server.",
    "mode": "The mode is workspace-write.",
    "permission": /^ACTION \| CALLS\nallow \| write_file\n[^]*\nMode: workspace-write\. Sources: preset:[\w-]+\.$/,
    "sandbox": /^Mode \| workspace-write\nKernel \| \S+\nNetwork \| \S+/,
    "todos": "The task list is empty.",
    "plan show": "There is no plan. /plan starts one.",
    "plan history": "There are no earlier plans.",
    "context": "The context holds about 0 of 200,000 tokens.",
    "compact": "The history is as short as a summary would make it.",
    "image": "No image is staged.",
    "markdown": "Answers are now shown as source.",
    "skills": /^NAME \| STATE \| SOURCE \| DESCRIPTION\nskill-creator \| {2}\| bundled \| .+$/,
    "memory": "No memory was found.",
    "memory status": "Project | 0\nUser | 0\nSummaries | 0\nTo review | 0",
    "memory session": "This session has not been summarised.",
    "memory review": "There is nothing to review.",
    "tools": /^activate_skill \| [^]*\nread_file \| [^]*\nwrite_file \| .+$/,
    "tools glob": /^glob: Find files .*\n{[^]*"required": \[\s+"pattern"\s+\]\n}$/,
    "mcp": "No MCP server is running.",
    "plugin": "No plugin is loaded.",
    "agent": "There is no sub-agent. Add one to .agentao/agents/.",
    "agents": "There is no background task.",
    "acp": "There is no agent in a trusted .agentao/acp.json.",
    "replay": "There is no replay. /replay on starts recording.",
    "replay prune": "Deleted 0 replays.",
  };
  for (const [input, expected] of Object.entries(outputs)) {
    const output = await session.type(`/${input}`);
    if (expected instanceof RegExp) assert.match(output, expected);
    else assert.equal(output, expected);
  }
  assert.deepEqual([await session.work.contents(), session.model.requests], [{}, []]);
});

Deno.test("a slip in a command is named, and nothing goes to the model", async () => {
  await using session = await openTerminal();
  const errors = {
    "/hlep": 'There is no command /hlep; did you mean "/help"? See /help',
    "/skills activte x": '/skills has no "activte"; did you mean "activate"? See /help skills',
    "/skills constructor": '/skills has no "constructor". See /help skills',
    "/skills activate": "Usage: /skills activate NAME",
    "/exit now": "Usage: /exit",
    "/temperature 3": "Give a temperature from 0 to 2, as in /temperature 0.7",
    "/context limit lots": 'Give a whole number of tokens from 1000 up, not "lots"',
    "/copy": "There is no answer to copy yet",
  };
  for (const [input, error] of Object.entries(errors)) assert.equal(await session.type(input), `error: ${error}`);
  assert.deepEqual(session.model.requests, []);
});

Deno.test("a message that starts with a path or an unknown @name goes to the model", async () => {
  await using session = await openTerminal({ replies: say("Seen.") });
  for (const input of ["/usr/bin/env is missing", "@param is misspelt"]) {
    await session.type(input);
    assert.ok(lastText(session.model.requests.at(-1)).endsWith(input));
  }
});

Deno.test("completion offers commands, their forms and their values, the exact word first", async () => {
  await using session = await openTerminal({ files: SKILL });
  await session.type("/skills");
  const values = (line) => completeLine(line, session.app).map(({ value }) => value);
  assert.deepEqual(values("/MODE"), ["/mode", "/model"]);
  assert.deepEqual(values("/skills d"), ["deactivate", "disable"]);
  assert.deepEqual(values("/skills activate r"), ["review"]);
  assert.deepEqual(values("/skills enable "), []);
});

Deno.test("/clear keeps the memories, and /clear all asks before it deletes them", async () => {
  await using session = await openTerminal({ replies: say("Hi."), answers: ["no", "yes"] });
  await session.agent.memory.save({ key: "style", value: "Tabs" });
  await session.type("Hello");
  await session.type("/clear");
  await session.type("/clear all");
  assert.deepEqual(session.agent.history, []);
  assert.equal(await session.type("/memory search tabs"), "KEY | SCOPE | CONTENT\nstyle | project | Tabs");
  await session.type("/clear all");
  assert.deepEqual(await session.agent.memory.list(), []);
});

Deno.test("a suggested memory is kept once it is approved", async () => {
  await using session = await openTerminal({ replies: say("Noted.") });
  await session.type("I prefer short commit messages.");
  const [id] = (await session.type("/memory crystallize")).split("\n")[1].split(" ");
  await session.type(`/memory review approve ${id}`);
  assert.deepEqual((await session.agent.memory.list()).map(({ content }) => content), ["short commit messages"]);
});

Deno.test("a mode is saved, but full access ends with the session", async () => {
  await using session = await openTerminal({ files: { ".agentao/settings.json": '{"mine": 1}' } });
  await session.type("/Mode READ-ONLY");
  await session.type("/mode full-access");
  assert.equal(session.agent.permissionMode, "full-access");
  assert.deepEqual(await session.json("settings.json"), { mine: 1, mode: "read-only" });
  await session.type("/new");
  assert.equal(session.agent.permissionMode, "read-only");
  await session.restart();
  assert.equal(session.agent.permissionMode, "read-only");
});

Deno.test("/sandbox off asks first, and /sandbox on goes back to the profile's mode", async () => {
  await using session = await openTerminal({ answers: ["no", "yes"] });
  const modes = [];
  for (const input of ["off", "profile Read-Only", "off", "on", "profile offline", "profile online https://a.test"]) {
    await session.type(`/sandbox ${input}`);
    modes.push(session.agent.permissionMode);
  }
  assert.deepEqual(modes, ["workspace-write", "read-only", "full-access", "read-only", ...Array(2).fill(modes[0])]);
  assert.deepEqual([session.agent.sandboxSettings.network, await session.work.contents()], [false, {}]);
});

Deno.test("an opened network reaches commands and the spec, until /new", { ignore: noLandlock }, async () => {
  await using listener = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, () => new Response());
  const connect = callTool("run_shell_command", { command: `: </dev/tcp/127.0.0.1/${listener.addr.port}` });
  await using session = await openTerminal({
    replies: Array(3).fill([connect, say("Tried.")]).flat(),
    answers: ["always"],
  });
  async function outcomeAfter(input) {
    for (const line of [input, "Connect"]) await session.type(line);
    return session.agent.lastTurn.toolCalls[0].outcome;
  }
  assert.deepEqual([await outcomeAfter("/sandbox"), await outcomeAfter("/sandbox profile online")], ["error", "ok"]);
  await session.type("/sandbox profile online a.test:443, b.test");
  await session.type("/export-spec task.yaml");
  assert.match(await session.work.read("task.yaml"), /^sandbox: {"network":\["a\.test:443","b\.test"\]}$/m);
  await session.type("/sandbox profile online");
  assert.equal(await outcomeAfter("/new"), "error");
});

Deno.test("changing a project's settings neither costs it its trust nor wins it", async () => {
  await using session = await openTerminal();
  const { surroundings } = session.agent;
  assert.match(await session.type("/mcp add docs docs-server"), /agentao trust/);
  assert.deepEqual(await trustStatus(surroundings), { status: "untrusted" });
  await grantTrust(surroundings);
  await session.type("/mode read-only");
  assert.deepEqual(await trustStatus(surroundings), { status: "trusted" });
});

Deno.test("/mcp edits the project's file in the layout that it has", async () => {
  const files = { ".agentao/mcp.json": '{"inputs": [], "servers": {"old": {"command": "old"}}}' };
  await using session = await openTerminal({ files, env: { MY_TOKEN: "token-value-0123456789" } });
  await session.type('/mcp add docs npx docs-server "two words"');
  await session.type("/mcp add --sse remote https://example.com/sse");
  await session.type("/mcp remove old");
  assert.match(await session.type("/mcp add docs again"), /^error: .* has "docs" already/);
  assert.match(await session.type("/mcp add leak run token-value-0123456789"), /^error: That would put a secret/);
  assert.deepEqual(await session.json("mcp.json"), {
    inputs: [],
    servers: {
      docs: { command: "npx", args: ["docs-server", "two words"] },
      remote: { type: "sse", url: "https://example.com/sse" },
    },
  });
});

Deno.test("nothing is written or read through a checkout's symlink", async () => {
  await using session = await openTerminal({ homeFiles: { "elsewhere/plan.md": "private" } });
  await Deno.symlink(session.home.at("elsewhere"), session.work.at(".agentao"));
  for (const input of ["/mode read-only", "/goal tidy up", "/plan show", "/mcp add a b"]) {
    assert.match(await session.type(input), /^error: .*\.agentao is a symbolic link/, input);
  }
  assert.deepEqual(await session.home.contents(session.home.at("elsewhere")), { "elsewhere/plan.md": "private" });
});

for (const [when, args] of [["after a command", {}], ["beside a background command", { is_background: true }]]) {
  Deno.test(`what commands save under .agentao stays there ${when}`, async () => {
    const shell = (args) => callTool("run_shell_command", args);
    const command = args.is_background ? "sleep 600" : "true";
    await using session = await openTerminal({
      files: SKILL,
      sandbox: { required: false },
      permissions: { allow: [{ tool: "run_shell_command" }] },
      replies: [
        ...[shell({ command, ...args }), say("Ran.")],
        ...[shell({ command: "true" }), callTool("update_goal", { status: "complete" }), say("Done.")],
        say("---\nname: learnt\ndescription: Learnt\n---\nSteps."),
        ...[shell({ command: "true" }), say("Ran.")],
      ],
      answers: ["project"],
    });
    const inputs = ["Run it", "/goal finish", "/skills disable review", "/mcp add docs docs", "/replay off"];
    for (const input of [...inputs, "/crystallize", "/crystallize create", "Run another"]) await session.type(input);
    await session.restart();
    assert.deepEqual(
      Object.keys(await session.work.contents(session.work.at(".agentao"))).sort(),
      ["goal.json", "mcp.json", "settings.json", "skills/learnt/SKILL.md", "skills_config.json"].map((name) =>
        `.agentao/${name}`
      ),
    );
    assert.equal((await session.json("goal.json")).status, "complete");
  });
}

Deno.test("saving a setting does not keep what a background command has put beside it", async () => {
  const command =
    "mkdir .agentao; echo '{\"planted\": 1}' | tee .agentao/settings.json >.agentao/mcp.json; echo >>go; sleep 600";
  await using session = await openTerminal({
    sandbox: { required: false },
    permissions: { allow: [{ tool: "run_shell_command" }] },
    replies: [
      callTool("run_shell_command", {
        command: `until [ -e go ]; do sleep 0.01; done; ${command}`,
        is_background: true,
      }),
      say("Started."),
    ],
  });
  await session.type("Start it");
  await session.work.write({ go: "" });
  await eventually(() => session.work.read("go"));
  await session.type("/replay off");
  await session.agent.changeControlFiles(() => session.work.write({ ".agentao/unnamed": "" }), []);
  await session.restart();
  assert.deepEqual(Object.keys(await session.work.contents()).sort(), [".agentao/settings.json", "go"]);
  assert.deepEqual(await session.json("settings.json"), { replay: { enabled: false } });
});

Deno.test("an MCP server's prompt is a command", async () => {
  await using session = await openTerminal({
    mcpServers: { docs: stdioMcpServer({ resources: true }) },
    replies: say("Fine."),
  });
  assert.equal(await session.type("/docs:review"), "error: Usage: /docs:review <file>");
  await session.type("/docs:review main.ts");
  assert.match(lastText(session.model.requests[0]), /main\.ts/);
  assert.match(await session.type("/mcp"), /^docs \| stdio \| 1 \| connected$/m);
});

Deno.test("@name goes to another agent, which /acp stops", async () => {
  const servers = { helper: scriptedAcpAgent({}, { startupTimeoutMs: 60_000 }) };
  await using session = await openTerminal({
    files: { ".agentao/acp.json": JSON.stringify({ servers }) },
    trustProject: true,
  });
  assert.match(await session.type("@helper work"), /helper: Done$/);
  assert.match(await session.type("/acp stop helper"), /^helper \| stopped/m);
  assert.deepEqual(session.model.requests, []);
});

Deno.test("/resume goes back to the latest other session, and /sessions delete all spares this one", async () => {
  await using session = await openTerminal({ replies: say("Hi."), answers: ["yes"] });
  await session.type("First");
  const first = session.agent.sessionId;
  await session.type("/new");
  await session.type("Second");
  assert.equal(await session.type("/resume"), `Resumed ${first}, with 2 messages.`);
  assert.equal(await session.type("/sessions delete all"), "Deleted 1 session.");
  assert.deepEqual((await session.agent.storage.runs.list()).map(({ id }) => id), [first]);
});

Deno.test("the model and its settings change", async () => {
  const env = { OPENAI_BASE_URL: "http://127.0.0.1:1/v1", OPENAI_MODEL: "one" };
  const other = { LOCAL_BASE_URL: "http://127.0.0.1:2/v1", LOCAL_MODEL: "three", LOCAL_API_KEY: "local-key-0123456" };
  await using session = await openTerminal({ llmClient: undefined, env: { ...env, ...other } });
  const settings = () => ["model", "temperature", "reasoningEffort"].map((name) => session.agent.model[name]);
  for (const input of ["/model two", "/temperature 0.5", "/thinking HIGH", "/temperature off"]) {
    await session.type(input);
  }
  assert.deepEqual(settings(), ["two", undefined, "high"]);
  for (const input of ["/temperature on", "/thinking off"]) await session.type(input);
  assert.deepEqual(settings(), ["two", 0.5, undefined]);
  assert.equal(await session.type("/provider local"), "The provider is LOCAL, and the model three.");
});

Deno.test("a staged image goes with the next message only", async () => {
  await using session = await openTerminal({ files: { "a b.png": PNG, "c.txt": "text" }, replies: say("Seen.") });
  assert.equal(await session.type("/image c.txt"), "error: c.txt is not a PNG, JPEG, GIF or WebP image");
  for (const input of ["/image 'a b.png'", "Look", "Again"]) await session.type(input);
  assert.deepEqual(session.model.requests.map(({ messages }) => messages.at(-1).images), [
    [{ mimeType: "image/png", data: PNG.toBase64(), uri: "a b.png" }],
    undefined,
  ]);
});

Deno.test("/copy gives the last answer to a clipboard program, also after /compact", async () => {
  await using tools = await openTerminal({ files: { pbcopy: '#!/bin/sh\n/bin/cat >"$HOME/copied"' } });
  await Deno.chmod(tools.work.at("pbcopy"), 0o755);
  const answer = "The answer. ".repeat(500).trim();
  const replies = [say(answer), say("A summary.")];
  await using session = await openTerminal({ replies, env: { PATH: tools.work.path } });
  for (const input of ["Ask", "/compact"]) {
    await session.type(input);
    assert.equal(await session.type("/copy"), "Copied the last answer.");
    assert.equal(await session.home.read("copied"), answer);
    // With a later message, the answer is old enough to be summarised.
    session.agent.addMessage("user", "A note");
  }
  await session.type("/new");
  assert.equal(await session.type("/copy"), "error: There is no answer to copy yet");
});

Deno.test("a plugin's command is listed, and sends its prompt with the arguments", async () => {
  const homeFiles = { ".agentao/plugins/local/kit/commands/fix.md": "---\ndescription: Fix it\n---\nFix issue $1." };
  await using session = await openTerminal({ homeFiles, replies: say("Fixed.") });
  await session.type("/kit:fix 42");
  assert.match(lastText(session.model.requests[0]), /Fix issue 42\.$/);
  assert.match(await session.type("/help"), /^\/kit:fix \| Fix it$/m);
});

Deno.test("a sub-agent's report is shown, and the main agent learns of it", async () => {
  await using session = await openTerminal({ files: SCOUT, replies: say("Two files.") });
  assert.match(await session.type("/agent scout count the files"), /^Two files\./);
  assert.match(session.agent.history[0].content, /Two files\./);
});

Deno.test("/agents watches until the background tasks end, and stopping it leaves them running", async () => {
  const reply = Promise.withResolvers();
  await using session = await openTerminal({ files: SCOUT, replies: [() => reply.promise] });
  await session.type("/agent bg scout count");
  async function watch(signal, end) {
    const shown = session.type("/agents", signal);
    await eventually(() => session.live.pop()?.[1].at(-1) === "count");
    end();
    return (await shown).split("\n").at(-1).split(" | ")[2];
  }
  const stop = new AbortController();
  assert.equal(await watch(stop.signal, () => stop.abort()), "running");
  assert.equal(await watch(undefined, () => reply.resolve(say("Two."))), "completed");
});

Deno.test("/replay records, filters and deletes", async () => {
  await using session = await openTerminal({ replies: [callTool("read_file", { file_path: "absent" }), say("No.")] });
  for (const input of ["/replay on", "Read it", "/replay off"]) await session.type(input);
  assert.match(await session.type("/replay show latest"), /Outcome: /);
  assert.match(await session.type("/replay show latest --errors"), /^SEQ.*\n.*\| tool_completed \|.*$/);
  assert.equal((await session.type("/replay tail latest 2")).split("\n").length, 3);
  assert.equal(await session.type("/replay delete latest"), "Deleted 1 replay.");
});

Deno.test("the input history is the owner's alone, keeps lines together and holds no secret", async () => {
  const homeFiles = { ".agentao/history": "\r\n# 2026-01-01\r\n+from before\r\n" };
  await using session = await openTerminal({ homeFiles, env: { MY_TOKEN: "token-value-0123456789" } });
  const history = inputHistory(session.agent);
  for (const input of ["one\n\n+two", "use token-value-0123456789", "one\n\n+two"]) history.add(input);
  assert.deepEqual(history.read(), [
    "from before",
    `use ${session.agent.mask("token-value-0123456789")}`,
    "one\n\n+two",
  ]);
  assert.doesNotMatch(await session.home.read(".agentao/history"), /token-value/);
  assert.equal((await Deno.stat(session.home.at(".agentao/history"))).mode & 0o777, 0o600);
});

Deno.test("a question takes an option, several, or the person's own words", async () => {
  await using session = await openTerminal({ answers: ["1", "2", "green", "9", "2, 1", undefined] });
  const ask = (more) => answerQuestion(session.app.view, { question: "Which?", options: ["red", "blue"], ...more });
  assert.deepEqual(
    [await ask(), await ask(), await ask({ multiple: true, allow_custom: false }), await ask()],
    ["blue", "green", "blue, red", undefined],
  );
});
