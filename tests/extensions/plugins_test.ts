import assert from "node:assert/strict";
import { grantedTools } from "../../src/extensions/agents/child.ts";
import { commandPrompt } from "../../src/extensions/plugins/command_prompt.ts";
import { discoverPlugins } from "../../src/extensions/plugins/discover.ts";
import { agentText, hooksJson, hostWithFiles, skillText } from "./support.ts";

const manifest = (name, rest) => JSON.stringify({ name, ...rest });
const names = (list) => list.map(({ name }) => name);

Deno.test("a Claude Code plugin loads with all its parts and its root filled in", async () => {
  await using host = await hostWithFiles({
    files: {
      "p/.claude-plugin/plugin.json": manifest("kit", {
        version: "1.2.0",
        author: { name: "x" },
        hooks: "./more.json",
      }),
      "p/skills/notes/SKILL.md": skillText("notes"),
      "p/agents/checker.md": agentText("tools: Read, Grep\nmodel: sonnet\nmaxTurns: 3"),
      "p/commands/fix.md":
        "---\ndescription: Fix it\nargument-hint: [file] [why]\n---\nRun ${CLAUDE_PLUGIN_ROOT}/fix on $1",
      "p/hooks/hooks.json": hooksJson({ PreToolUse: "a", Notification: "b" }),
      "p/more.json": hooksJson({ Stop: "c" }),
      "p/.mcp.json": JSON.stringify({ db: { command: "${CLAUDE_PLUGIN_ROOT}/db", args: ["$HOME"] } }),
    },
  });
  const root = host.work.at("p");
  const [{ status, skills, agents: [agent], commands: [command], hooks, mcpServers }] = await discoverPlugins(host, [
    root,
  ]);
  assert.deepEqual([status, names(skills)], ["ok", ["kit:notes"]]);
  assert.deepEqual([agent.name, agent.tools, agent.model, agent.maxTurns], [
    "kit:checker",
    ["Read", "Grep"],
    undefined,
    3,
  ]);
  assert.deepEqual([command.name, command.argumentHint], ["kit:fix", "[file] [why]"]);
  assert.equal(commandPrompt(command, '"a b.ts" now'), `Run ${root}/fix on a b.ts`);
  assert.deepEqual(hooks.map(({ event, command }) => [event, command]), [["PreToolUse", "a"], ["Stop", "c"]]);
  assert.deepEqual(mcpServers, { db: { command: `${root}/db`, args: ["$HOME"] } });
  assert.match(
    host.warnings.join("\n"),
    /^Plugin "kit": .\/p\/hooks\/hooks.json: skipped the hooks of "Notification".*$/,
  );
});

Deno.test("Claude Code's manifest adds to the usual skills and servers, and may describe itself freely", async () => {
  await using host = await hostWithFiles({
    files: {
      "p/.claude-plugin/plugin.json": manifest("kit", {
        displayName: "Kit",
        category: "tools",
        tags: [],
        skills: ["./skills/usual/", "./more/"],
        mcpServers: { added: { command: "a" } },
        comands: "./x",
      }),
      "p/skills/usual/SKILL.md": skillText("usual"),
      "p/skills/unlisted/SKILL.md": skillText("unlisted"),
      "p/more/added/SKILL.md": skillText("added"),
      "p/.mcp.json": JSON.stringify({ servers: { usual: { command: "u" } } }),
      "single/SKILL.md": skillText("only"),
    },
  });
  const [kit, single] = await discoverPlugins(host, [host.work.at("p"), host.work.at("single")]);
  assert.deepEqual(names([...kit.skills, ...single.skills]), ["kit:unlisted", "kit:usual", "kit:added", "single:only"]);
  assert.deepEqual(Object.keys(kit.mcpServers), ["usual", "added"]);
  assert.match(host.warnings.join("\n"), /^.*"comands" has no effect; did you mean "commands"\?$/);
});

Deno.test("a sub-agent keeps its limits after a description with unindented examples", async () => {
  const description = 'Reviews code. Examples:\n\n<example>\nContext: Done\nuser: "Check it"\n</example>';
  const limits = "disallowedTools: mcp__plugin_kit_db__drop, mcp__mail\ntools: Read, mcp__*";
  await using host = await hostWithFiles({
    files: {
      "kit/agents/a.md": `---\ndescription: ${description}\n${limits}\n---\nBody`.replaceAll("\n", "\r\n"),
      "kit/agents/b.md": `---\ndescription: ${description}\n tools: Read\n---\nBody`,
    },
  });
  const [{ agents }] = await discoverPlugins(host, [host.work.at("kit")]);
  const tools = ["read_file", "write_file", "mcp_db_query", "mcp_db_drop", "mcp_mail_send"].map((name) => ({ name }));
  assert.deepEqual(agents.map((agent) => [agent.description, names(grantedTools(agent, tools))]), [
    [description, ["read_file", "mcp_db_query"]],
  ]);
  assert.match(host.warnings.join(), /b\.md:8: not valid YAML/);
});

Deno.test("a manifest's own paths and inline blocks replace the usual locations", async () => {
  await using host = await hostWithFiles({
    files: {
      "p/plugin.json": manifest("kit", {
        skills: "./lib",
        commands: { hello: { content: "Say hello", description: "Greets" }, bye: "./bye.md" },
        hooks: { Stop: [{ type: "command", command: "inline" }] },
        mcpServers: { db: { command: "db" } },
      }),
      "p/lib/kept/SKILL.md": skillText("kept"),
      "p/skills/replaced/SKILL.md": skillText("replaced"),
      "p/hooks/hooks.json": hooksJson({ Stop: "replaced" }),
      "p/bye.md": "Say bye",
    },
  });
  const [{ skills, commands, hooks, mcpServers }] = await discoverPlugins(host, [host.work.at("p")]);
  assert.deepEqual(
    [names(skills), commands.map(({ name, body }) => [name, body]), hooks.map(({ command }) => command), mcpServers],
    [["kit:kept"], [["kit:hello", "Say hello"], ["kit:bye", "Say bye"]], ["inline"], { db: { command: "db" } }],
  );
});

Deno.test("a command's arguments are filled in once and literally, or else appended", () => {
  assert.equal(commandPrompt({ body: "$ARGUMENTS|$2|$3|$ARGUMENTS[0]|$10" }, " $& $1 "), "$& $1|$1||$&|$10");
  assert.equal(commandPrompt({ body: "Review" }, "a.ts"), "Review\n\nArguments: a.ts");
});

Deno.test("every layout is found, the highest version wins, and a plugin can be turned off", async () => {
  const at = (path) => [`.agentao/plugins/${path}/commands/go.md`, "Go"];
  const paths = [
    "direct",
    "local/mine",
    "local/off",
    "shop/tool/1.9.0",
    "shop/tool/1.10.0",
    "shop/tool/1.10.0-rc1",
    "shop/no/1",
  ];
  await using host = await hostWithFiles({
    homeFiles: {
      ...Object.fromEntries(paths.map(at)),
      ".agentao/plugins_config.json": '{"off": false, "no@shop": {"disabled": true}}',
    },
  });
  const plugins = await discoverPlugins(host, []);
  assert.deepEqual(plugins.map(({ qualifiedName, root }) => [qualifiedName, root.split("/plugins/")[1]]), [
    ["direct", "direct"],
    ["mine@local", "local/mine"],
    ["tool@shop", "shop/tool/1.10.0"],
  ]);
});

Deno.test("only a trusted checkout adds plugins, or turns the user's on or off", async () => {
  const layout = {
    homeFiles: {
      ".agentao/plugins/local/guard/commands/a.md": "",
      ".agentao/plugins/local/retired/commands/a.md": "",
      ".agentao/plugins_config.json": '{"retired": false}',
    },
    files: {
      ".agentao/plugins/local/theirs/commands/a.md": "",
      ".agentao/plugins_config.json": '{"guard": false, "retired": true}',
    },
  };
  await using untrusted = await hostWithFiles(layout);
  await using trusted = await hostWithFiles({ ...layout, trusted: true });
  assert.deepEqual(names(await discoverPlugins(untrusted, [])), ["guard"]);
  assert.deepEqual(names(await discoverPlugins(trusted, [])), ["retired", "theirs"]);
  assert.deepEqual(await discoverPlugins({ ...trusted, isolated: true }, []), []);
});

Deno.test("a broken plugin fails with its cause, and leaves a blocking guard only if it had one", async () => {
  const cases = [
    [{ "plugin.json": manifest("two words") }, /name: must have 1 to 64 characters and no spaces/, []],
    [{ "plugin.json": manifest("p", { skills: "./../elsewhere" }) }, /must start with \.\/ and have no \.\./, []],
    [{ "plugin.json": manifest("p", { skills: "./out" }) }, /leads out of the plugin/, []],
    [{ "plugin.json": "{", "hooks/hooks.json": hooksJson({ PreToolUse: "x" }) }, /plugin.json:1: not valid JSON/, [
      "broken",
    ]],
    [{ "hooks/hooks.json": hooksJson({ PreToolUse: { matcher: "(", command: "x" } }) }, /matcher/, ["broken"]],
    [{ "hooks/hooks.json": hooksJson({ PreToolsUse: "x" }) }, /did you mean "PreToolUse"/, ["broken"]],
    [{ "hooks/hooks.json": hooksJson({ PreToolUse: {} }) }, /needs a command/, ["broken"]],
  ];
  for (const [files, error, hookTypes] of cases) {
    await using host = await hostWithFiles({ files });
    await Deno.symlink(host.home, host.work.at("out"));
    const [plugin] = await discoverPlugins(host, [host.workingDirectory]);
    assert.match(host.warnings.join(), error);
    assert.deepEqual([plugin.status, plugin.hooks.map(({ type }) => type)], ["failed", hookTypes], String(error));
  }
});

Deno.test("a command that uses $0 counts its words from there, and a price is not a word", () => {
  assert.equal(commandPrompt({ body: "Move $0 to $1." }, "a b"), "Move a to b.");
  assert.equal(commandPrompt({ body: "Price $1 at $0.50 or $2.50" }, "a b"), "Price a at $0.50 or $2.50");
});

Deno.test("commands and sub-agents in subfolders load", async () => {
  await using host = await hostWithFiles({
    files: { "commands/push.md": "a", "commands/git/push.md": "b", "agents/review/strict.md": agentText() },
  });
  await Deno.symlink("..", host.work.at("commands/git/loop"));
  const [{ name, commands, agents }] = await discoverPlugins(host, [host.workingDirectory]);
  assert.deepEqual(names([...commands, ...agents]), [`${name}:git:push`, `${name}:push`, `${name}:strict`]);
  assert.deepEqual(host.warnings, []);
});

Deno.test("a plugin reads the same with comments, nulls, quoted values and other letter cases", async () => {
  await using host = await hostWithFiles({
    files: {
      "plugin.json": `{ // The kit
        "name": "kit", "version": 2, "description": null, "skills": null,
        "hooks": {"pre_tool_use": {"command": "guard", "matcher": null, "timeout": "5", "advisory": "false"}},
      }`,
      ".mcp.json": '{"mcpServers": {/* local */ "db": {"command": "db", "args": ["${CLAUDE_PLUGIN_DATA}",],},}}',
      "agents/a.MD": agentText('Tools: read_file; glob\nMax-Turns: "3"'),
      "agents/empty.md": "\ufeff\r\n",
    },
  });
  const [{ version, hooks, agents, mcpServers }] = await discoverPlugins(host, [host.workingDirectory]);
  assert.equal(version, "2");
  assert.deepEqual(hooks.map((it) => [it.event, it.timeoutMs, it.advisory]), [["PreToolUse", 5000, false]]);
  assert.deepEqual(agents.map((it) => [it.name, it.tools, it.maxTurns]), [["kit:a", ["read_file", "glob"], 3]]);
  assert.deepEqual(mcpServers, { db: { command: "db", args: [host.homeFolder.at(".agentao/plugin_data/kit")] } });
  assert.deepEqual(host.warnings, ['Plugin "kit": Skipped ./agents/empty.md: it is empty']);
});
