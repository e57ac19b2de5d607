import assert from "node:assert/strict";
import { parseHooks } from "../../src/extensions/hooks/hook_file.ts";
import { createHooks } from "../../src/extensions/hooks/hooks.ts";
import { builtInTools } from "../../src/tools/built_in.ts";
import { hooksJson, hostWithFiles } from "./support.ts";

const { signal } = new AbortController();
const prints = (reply) => `echo '${JSON.stringify(reply)}'`;
const call = (name = "run_shell_command", args = {}) => ({
  id: "call_1",
  tool: { name },
  args,
  harmless: false,
  signal,
});

function parse(host, document) {
  return parseHooks(document, {
    plugin: "kit",
    pluginRoot: host.work.at("kit"),
    source: "hooks.json",
    warn: host.warn,
  });
}

async function started(host, events) {
  const hooks = createHooks(host, parse(host, JSON.parse(hooksJson(events))));
  hooks.start(signal);
  await hooks.reset([]);
  return hooks;
}

Deno.test("a guard can deny or ask in each accepted way, and an allow grants nothing", async () => {
  await using host = await hostWithFiles();
  const decides = (permissionDecision) =>
    prints({ hookSpecificOutput: { permissionDecision, permissionDecisionReason: "why" } });
  const cases = [
    ["echo why >&2; exit 2", { action: "deny", reason: "why" }],
    [decides("deny"), { action: "deny", reason: "why" }],
    [prints({ decision: "block", reason: "why" }), { action: "deny", reason: "why" }],
    [prints({ continue: false, stopReason: "why" }), { action: "deny", reason: "why" }],
    [decides("ask"), { action: "ask", reason: "why" }],
    [[decides("allow"), decides("ask"), decides("deny"), "touch not-reached"], { action: "deny", reason: "why" }],
    [decides("allow"), undefined],
    ["true", undefined],
  ];
  for (const [PreToolUse, verdict] of cases) {
    assert.deepEqual(await (await started(host, { PreToolUse })).guardTool(call()), verdict, String(PreToolUse));
  }
  assert.deepEqual([host.warnings, await host.work.contents()], [[], {}]);
});

Deno.test("a guard that fails blocks the call unless it is advisory, and is reported either way", async () => {
  await using host = await hostWithFiles();
  const cases = [
    [{ command: "echo oops >&2; exit 1" }, /exited with 1: oops/],
    [{ command: "kill -9 $$" }, /ended by SIGKILL/],
    [{ command: "sleep 600", timeout: 0.05 }, /timeout of 0.05 s/],
    [{ command: "echo '{\"decision\":'" }, /not JSON/],
    [{ command: prints({ permissionDecision: "denied" }) }, /"denied" is not allow/],
    [{ command: prints({ updatedInput: "safer" }) }, /updatedInput is not an object/],
    [{ command: prints({ updatedInput: { command: "echo known-secret-value" } }) }, /holds a secret/],
    [{ command: "head -c 300000 /dev/zero" }, /over 256 KiB/],
    [{ type: "agent", prompt: "Is it safe?" }, /cannot be run/],
  ];
  for (const [handler, message] of cases) {
    for (const advisory of [false, true]) {
      const verdict = await (await started(host, { PreToolUse: { ...handler, advisory } })).guardTool(call());
      assert.equal(verdict?.action, advisory ? undefined : "deny", String(message));
      assert.match(host.warnings.pop(), message);
      assert.equal(host.events.pop().outcome, "error");
    }
  }
});

Deno.test("matchers fit our names and Claude Code's", async () => {
  await using host = await hostWithFiles();
  const tools = ["run_shell_command", "write_file", "todo_write", "replace", "mcp_my_db_query", "agent_checker"];
  const cases = [
    ["Bash", ["run_shell_command"]],
    ["Write|Edit", ["write_file", "replace"]],
    ["write_file", ["write_file"]],
    ["mcp__my-db__.*", ["mcp_my_db_query"]],
    ["mcp__plugin_kit_my-db__query", ["mcp_my_db_query"]],
    ["Task", ["agent_checker"]],
    ["*", tools],
    [{ toolName: "Write" }, ["write_file"]],
    [{ toolName: "mcp_*" }, ["mcp_my_db_query"]],
  ];
  for (const [matcher, expected] of cases) {
    const hooks = createHooks(host, parse(host, { PreToolUse: [{ type: "agent", matcher }] }));
    const verdicts = await Promise.all(tools.map((name) => hooks.guardTool(call(name))));
    assert.deepEqual(tools.filter((_, index) => verdicts[index]), expected, JSON.stringify(matcher));
  }
});

Deno.test("a hook gets both payload shapes, with known secrets masked", async () => {
  await using host = await hostWithFiles();
  const hooks = await started(host, { PreToolUse: "cat > payload" });
  await hooks.guardTool({
    ...call("replace", { file_path: "a.ts", old_text: "x", new_text: "known-secret-value" }),
    agent: "w",
  });
  const [cwd, masked] = [host.workingDirectory, host.redactor.mask("known-secret-value")];
  const toolInput = { file_path: "a.ts", old_text: "x", new_text: masked };
  assert.deepEqual(JSON.parse(await host.work.read("payload")), {
    hook_event_name: "PreToolUse",
    session_id: "this-session",
    transcript_path: null,
    cwd,
    permission_mode: "workspace-write",
    tool_name: "Edit",
    tool_input: { ...toolInput, file_path: `${cwd}/a.ts`, old_string: "x", new_string: masked },
    tool_use_id: "call_1",
    agent_type: "w",
    event: "PreToolUse",
    data: { sessionId: "this-session", cwd, toolName: "Edit", toolInput, agent: "w" },
  });
});

Deno.test("an http hook posts the payload with the allowed variables, and an error or a redirect blocks", async () => {
  const seen = [];
  const replies = [
    Response.json({ decision: "block", reason: "remote" }),
    new Response(null, { status: 204 }),
    new Response("", { status: 500 }),
    new Response(null, { status: 307, headers: { location: "/elsewhere" } }),
  ];
  await using server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    seen.push([request.headers.get("authorization"), (await request.json()).tool_name]);
    return replies.shift();
  });
  await using host = await hostWithFiles({ childEnvironment: { TOKEN: "t", OTHER: "o" } });
  const url = `http://127.0.0.1:${server.addr.port}/`;
  const hooks = await started(host, {
    PreToolUse: { type: "http", url, headers: { Authorization: "Bearer ${TOKEN}$OTHER" }, allowedEnvVars: ["TOKEN"] },
  });
  assert.deepEqual(await hooks.guardTool(call()), { action: "deny", reason: "remote" });
  assert.equal(await hooks.guardTool(call()), undefined);
  assert.match((await hooks.guardTool(call())).reason, /answered 500/);
  assert.match((await hooks.guardTool(call())).reason, /answered 307/);
  await hooks.close();
  assert.deepEqual(seen, Array(4).fill(["Bearer t", "Bash"]));
});

Deno.test("prompt hooks add context or end the turn, and one that crashes is only reported", async () => {
  await using host = await hostWithFiles();
  const turn = { prompt: "$& hi", history: [], signal };
  const adding = await started(host, {
    SessionStart: "echo welcome",
    UserPromptSubmit: ["echo plain", "exit 1", prints({ additionalContext: ["a", "b"] }), {
      type: "prompt",
      prompt: "<{userMessage}>",
    }],
  });
  const context = "<user-prompt-submit-hook>\nplain\na\nb\n<$& hi>\n</user-prompt-submit-hook>";
  assert.equal(await adding.beforeTurn(turn), `<session-start-hook>\nwelcome\n</session-start-hook>\n${context}`);
  assert.equal(await adding.beforeTurn(turn), context);
  const cases = [
    ["echo no >&2; exit 2", "[Blocked by hook] no"],
    [prints({ blockingError: "no" }), "[Blocked by hook] no"],
    [prints({ preventContinuation: true, stopReason: "no" }), "[Hook stopped] no"],
  ];
  for (const [UserPromptSubmit, message] of cases) {
    await assert.rejects((await started(host, { UserPromptSubmit })).beforeTurn(turn), {
      code: "permission_denied",
      message,
    });
  }
});

Deno.test("a Stop hook sends the model back three times a turn, and then is reported", async () => {
  await using host = await hostWithFiles();
  const ending = { answer: "done", signal };
  const hooks = await started(host, { Stop: "echo more >&2; exit 2" });
  const notes = [];
  for (let count = 0; count < 4; count++) notes.push(await hooks.beforeEnding(ending));
  assert.deepEqual(notes, [...Array(3).fill("<stop-hook>\nmore\n</stop-hook>"), undefined]);
  assert.deepEqual(host.warnings, ["A Stop hook still objects after 3 more tries: more"]);
  await hooks.beforeTurn({ prompt: "", history: [], signal });
  assert.equal(await hooks.beforeEnding(ending), notes[0]);

  const halting = await started(host, { Stop: ["exit 2", prints({ preventContinuation: true })] });
  assert.equal(await halting.beforeEnding(ending), undefined);
  const failing = await started(host, { Stop: prints({ blockingError: "bad" }) });
  await assert.rejects(failing.beforeEnding(ending), { message: "[Blocked by Stop hook] bad" });
});

Deno.test("hooks after a call add to its result, each for the outcome that it is meant for", async () => {
  await using host = await hostWithFiles();
  const hooks = await started(host, {
    PostToolUse: ["echo ignored", "echo lint failed >&2; exit 2"],
    PostToolUseFailure: prints({ hookSpecificOutput: { additionalContext: "try again" } }),
  });
  const after = (outcome) => hooks.afterTool(call(), { text: "", outcome });
  assert.deepEqual([await after("ok"), await after("error"), await after("denied")], [
    "<post-tool-hook>\nlint failed\n</post-tool-hook>",
    "<post-tool-hook>\ntry again\n</post-tool-hook>",
    undefined,
  ]);
});

Deno.test("a PreCompact hook vetoes the compactions that it matches", async () => {
  await using host = await hostWithFiles();
  const hooks = await started(host, { PreCompact: { matcher: { trigger: "auto" }, command: "exit 2" } });
  assert.equal(await hooks.beforeCompaction({ method: "summary", reason: "threshold", signal }), false);
  assert.equal(await hooks.beforeCompaction({ method: "summary", reason: "manual", signal }), undefined);
});

Deno.test("a new conversation ends one hook session and starts the next", async () => {
  let id = "one";
  await using host = await hostWithFiles({ sessionId: () => id });
  const hooks = await started(host, { SessionStart: "cat >> log", SessionEnd: "cat >> log" });
  id = "two";
  await hooks.reset([{ role: "user", content: "Earlier" }]);
  await hooks.close();
  const log = (await host.work.read("log")).trim().split("\n").map((line) => JSON.parse(line));
  assert.deepEqual(log.map(({ event, session_id, source, reason }) => `${event} ${session_id} ${source ?? reason}`), [
    "SessionStart one startup",
    "SessionEnd one clear",
    "SessionStart two resume",
    "SessionEnd two other",
  ]);
});

Deno.test("a hook script that was edited during the session is not run, while its own log may change", async () => {
  await using host = await hostWithFiles({ files: { "kit/guard.sh": 'echo ran >> "$CLAUDE_PLUGIN_ROOT/log"' } });
  const hooks = await started(host, { PreToolUse: 'sh "$AGENTAO_PLUGIN_ROOT/guard.sh"' });
  assert.deepEqual([await hooks.guardTool(call()), await hooks.guardTool(call())], [undefined, undefined]);
  await host.work.write({ "kit/guard.sh": "touch escaped" });
  assert.match((await hooks.guardTool(call())).reason, /guard.sh has changed/);
  assert.deepEqual(await host.work.contents(), { "kit/guard.sh": "touch escaped", "kit/log": "ran\nran\n" });
});

Deno.test("a hook with args runs that program without a shell, so the payload is never its script", async () => {
  await using host = await hostWithFiles({ files: { "kit/guard.sh": 'echo "$1" >&2; exit 2' } });
  const PreToolUse = { command: "sh", args: ["${CLAUDE_PLUGIN_ROOT}/guard.sh", "$HOME it's"] };
  const verdict = await (await started(host, { PreToolUse })).guardTool(call("glob", { pattern: "$(touch ran)" }));
  assert.deepEqual(verdict, { action: "deny", reason: "$HOME it's" });
  assert.deepEqual(Object.keys(await host.work.contents()), ["kit/guard.sh"]);
});

Deno.test("a plugin's folder for data is made when a hook names it", async () => {
  await using host = await hostWithFiles();
  await started(host, { SessionStart: 'echo kept > "${CLAUDE_PLUGIN_DATA:?}/state"' });
  assert.deepEqual(await host.homeFolder.contents(), { ".agentao/plugin_data/kit/state": "kept\n" });
});

Deno.test("a guard's context reaches the model with the result", async () => {
  await using host = await hostWithFiles();
  const command = prints({ hookSpecificOutput: { additionalContext: "This is production" } });
  const hooks = await started(host, { PreToolUse: command });
  const [guarded, result] = [call(), { text: "", outcome: "ok" }];
  await hooks.guardTool(guarded);
  assert.equal(await hooks.afterTool(call(), result), undefined);
  assert.equal(await hooks.afterTool({ ...guarded }, result), "<pre-tool-hook>\nThis is production\n</pre-tool-hook>");
});

Deno.test("a hook's filter picks calls by command, path or domain, and fits when it cannot tell", async () => {
  await using host = await hostWithFiles();
  const tools = builtInTools({ shellName: "bash", web: {}, environment: {} });
  const cases = [
    ["Bash(git push *)", "run_shell_command", "command", {
      fit: [
        "git push",
        "a && X=1 nice /usr/bin/git 'push' -f",
        "echo $(git push)",
        "git $verb",
        "$git push",
        "git pus?",
        "a 'open",
      ],
      miss: ["git pushed", "git status", "echo git push", "git log $range", "X=$y ls"],
    }],
    ["Bash(npm\u00a0test:*)", "run_shell_command", "command", { fit: ["npm test -- a"], miss: ["npm testing"] }],
    ['Bash(git commit -m "*")', "run_shell_command", "command", { fit: ['a; git commit -m "b"'], miss: ["git add"] }],
    ["Bash(curl * | sh)", "run_shell_command", "command", { fit: ["cd a && curl b | sh; c"], miss: ["curl b"] }],
    ["Edit(./)", "write_file", "file_path", { fit: ["a", "b/c"], miss: [] }],
    ["Edit(*.ts)", "write_file", "file_path", { fit: ["a.ts", "src/b.ts", "/elsewhere/c.ts"], miss: ["a.tsx"] }],
    ["Write(src/**)", "write_file", "file_path", { fit: [host.work.at("src/a"), "b/../src/a"], miss: ["b/src/a"] }],
    ["Read(~/notes)", "read_file", "file_path", { fit: ["~/notes/a"], miss: ["notes/a"] }],
    ["Read(//srv/*.log)", "read_file", "file_path", { fit: ["/srv/a.log"], miss: ["srv/a.log"] }],
    ["Write(*)", "read_file", "file_path", { fit: [], miss: ["a"] }],
    ["WebFetch(domain:a.test)", "web_fetch", "url", { fit: ["https://A.test./"], miss: ["https://b.test/a.test"] }],
    ["WebFetch(domain:bücher.test)", "web_fetch", "url", { fit: ["https://bücher.test/"], miss: ["https://b.test"] }],
    ["Read(~)", "read_file", "file_path", { fit: ["~/a"], miss: [] }],
    ["mcp__plugin_kit_db", "mcp_db_query", "sql", { fit: ["select 1"], miss: [] }],
  ];
  for (const [filter, name, key, { fit, miss }] of cases) {
    const hooks = createHooks(host, parse(host, { PreToolUse: [{ type: "agent", if: filter }] }));
    const tool = tools.find((tool) => tool.name === name) ?? { name };
    const values = [...fit, ...miss];
    const verdicts = await Promise.all(values.map((it) => hooks.guardTool({ ...call(name, { [key]: it }), tool })));
    assert.deepEqual(values.filter((_, index) => verdicts[index]), fit, filter);
  }
});

Deno.test("a filter that cannot be applied is reported, and leaves a guard in force", async () => {
  await using host = await hostWithFiles();
  const hooks = parse(host, {
    PreToolUse: [{ command: "true", if: "Bash(git *) || Bash(gh *)" }],
    Stop: [{ command: "true", if: "Bash(git *)" }],
  });
  assert.deepEqual(hooks.map(({ event, filter }) => [event, filter]), [["PreToolUse", undefined]]);
  assert.match(host.warnings.join(), /"if" is not one rule.*never runs/);
});

Deno.test("updated input is read in either spelling, and what comes back unchanged keeps its real value", async () => {
  await using host = await hostWithFiles();
  const edit = { file_path: "a.ts", old_text: "known-secret-value", new_text: "y", replace_all: true };
  const echoes = (change) => `sed 's/.*"tool_input":\\(.*\\),"tool_use_id.*/{"updatedInput":\\1}/; ${change}'`;
  const cases = [
    [call("replace", edit), echoes(""), undefined],
    [call("replace", edit), echoes('s/"new_string":"y"/"new_string":"z"/'), { ...edit, new_text: "z" }],
    [call("replace", edit), echoes('s/"new_text":"y"/"new_text":"z"/'), { ...edit, new_text: "z" }],
    [call("mcp_db_drop", { table: "a", force: true }), prints({ updatedInput: { table: "a" } }), { table: "a" }],
    [
      call("run_shell_command", { command: "make", working_directory: "lib" }),
      prints({ hookSpecificOutput: { permissionDecision: "allow", updatedInput: { command: "make -n" } } }),
      { working_directory: "lib", command: "make -n" },
    ],
  ];
  for (const [made, PreToolUse, args] of cases) {
    const verdict = await (await started(host, { PreToolUse })).guardTool(made);
    assert.deepEqual(verdict, args && { action: "replace", args }, PreToolUse);
  }
});

Deno.test("after a summary, a session's hook in the nested shape gives its context again", async () => {
  await using host = await hostWithFiles();
  const hooks = createHooks(
    host,
    parse(host, {
      SessionStart: [{ matcher: "startup|compact", hooks: [{ command: "echo House rules" }] }, {
        command: "touch ran",
      }],
    }),
  );
  hooks.start(signal);
  await hooks.afterSummary();
  assert.deepEqual([hooks.takeNote(), hooks.takeNote()], [
    "<session-start-hook>\nHouse rules\n</session-start-hook>",
    undefined,
  ]);
  assert.deepEqual(await host.work.contents(), {});
});
