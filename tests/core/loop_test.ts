import assert from "node:assert/strict";
import { AgentaoError, callbackApproval } from "../../mod.ts";
import { callTool, callTools, say } from "../../testing.ts";
import { pairingFaults, scriptedAgent, simpleTool } from "../support/agent.ts";
import { tempWorkspace } from "../support/workspace.ts";

const files = { "a.txt": "one\n" };
const read = callTool("read_file", { file_path: "a.txt" });
const write = (content) => callTool("write_file", { file_path: "a.txt", content });
const outcomes = ({ toolCalls }) => toolCalls.map(({ outcome }) => outcome);

Deno.test("read-only mode hides the writing tools, refuses a call to one, and the turn goes on", async () => {
  await using t = scriptedAgent([write("new"), say("I may not write here.")], { files, permissionMode: "read-only" });

  assert.equal(await t.agent.chat("Update it"), "I may not write here.");

  assert.deepEqual(t.agent.lastTurn.toolCalls, [{ name: "write_file", outcome: "denied" }]);
  assert.deepEqual(t.agent.lastTurn.refusals, [
    { tool_name: "write_file", args: { file_path: "a.txt", content: "new" }, reason: "mode-preset:read-only" },
  ]);
  assert.deepEqual(t.model.requests[0].tools.map(({ name }) => name), [
    ...["glob", "list_directory", "read_file", "search_file_content", "todo_write"],
  ]);
  assert.equal(await t.read("a.txt"), "one\n");
});

Deno.test("where refusals end the turn, a later deny beats an earlier ask and nothing runs", async () => {
  const risky = simpleTool("deploy", () => assert.fail("ran"), { requiresConfirmation: true });
  await using t = scriptedAgent([callTools(write("new"), callTool("deploy"), read)], {
    files,
    extraTools: [risky],
    interactionPolicy: "reject",
    permissions: { deny: [{ tool: "read_file" }] },
  });

  const turn = await t.agent.runTurn("Go");

  assert.deepEqual([turn.error.type, turn.error.message], ["permission_denied", "injected:run-spec:read_file"]);
  assert.deepEqual(outcomes(turn), ["skipped", "denied", "denied"]);
  assert.deepEqual(pairingFaults(t.agent.history), []);
  assert.equal(await t.read("a.txt"), "one\n");
});

Deno.test("a call is judged again when an earlier one in its reply has changed where its path leads", async () => {
  await using workspace = await tempWorkspace({ ".env": "WORD=hidden\n" });
  const link = simpleTool("link", () => Deno.symlink(".env", workspace.at("notes")).then(() => "linked"));
  await using t = scriptedAgent([
    callTools(callTool("link"), callTool("read_file", { file_path: "notes" })),
    say("Done"),
  ], {
    workingDirectory: workspace.path,
    filesystem: undefined,
    extraTools: [link],
    interactionPolicy: "reject",
  });

  assert.deepEqual(outcomes(await t.agent.runTurn("Go")), ["ok", "denied"]);
  assert.doesNotMatch(t.results()[1], /hidden/);
});

Deno.test("reads in one reply run side by side, and a change runs alone and in order", async () => {
  const log = [];
  const bothStarted = Promise.withResolvers();
  const look = simpleTool("look", async ({ n }) => {
    if (log.push(`start ${n}`) === 2) bothStarted.resolve();
    await bothStarted.promise;
    log.push("end");
    return `saw ${n}`;
  }, { readOnly: true });
  const change = simpleTool("change", () => (log.push("change"), "changed"));
  const reply = callTools(
    callTool("look", { n: 1 }),
    callTool("look", { n: 2 }),
    callTool("change"),
    callTool("look", { n: 3 }),
  );
  await using t = scriptedAgent([reply, say("Done")], { extraTools: [look, change] });

  await t.agent.chat("Go");

  assert.deepEqual(log, ["start 1", "start 2", "end", "end", "change", "start 3", "end"]);
  assert.deepEqual(t.results(), ["saw 1", "saw 2", "changed", "saw 3"]);
});

Deno.test("a third identical call ends the turn only if nothing has changed", async () => {
  let polls = 0;
  const poll = simpleTool("poll", () => `${++polls} done`, { readOnly: true });
  const cases = [
    [[read, callTool("list_directory"), read, read], "doom_loop"],
    [[callTools(read, read, read)], "doom_loop"],
    [[read, write("one\n"), read, callTool("write_file", { file_path: "b.txt", content: "" }), read], undefined],
    [Array(5).fill(callTool("poll")), undefined],
    [["{", "{{", "{{{"].map((args) => callTool("read_file", args)), "doom_loop"],
  ];
  for (const [script, expected] of cases) {
    await using t = scriptedAgent([...script, say("Done")], { files, extraTools: [poll] });
    assert.equal((await t.agent.runTurn("Go")).error?.type, expected, JSON.stringify(script));
    assert.deepEqual(pairingFaults(t.agent.history), []);
  }
});

Deno.test("arguments that stop mid-string never run, and never return to the server", async () => {
  const broken = callTool("write_file", '{"file_path": "a.txt", "content": "half');
  await using t = scriptedAgent([broken, { ...write("whole but doubtful"), finishReason: "length" }, say("Done")], {
    files,
  });

  assert.deepEqual(outcomes(await t.agent.runTurn("Go")), ["invalid", "skipped"]);

  for (const result of t.results()) assert.match(result, /cut off/);
  assert.equal(t.agent.history[1].toolCalls[0].arguments, "{}");
  assert.equal(await t.read("a.txt"), "one\n");
});

Deno.test("a cut-off answer, or three cut-off calls in a row, is no success", async () => {
  for (const script of [[say("Half an ans")], [read, read, read]]) {
    await using t = scriptedAgent(script.map((reply) => ({ ...reply, finishReason: "length" })), { files });
    assert.equal((await t.agent.runTurn("Go")).error.type, "length_truncated");
    assert.equal(t.model.requests.length, script.length);
  }
});

Deno.test("an empty reply is asked for again once, and never stored", async () => {
  await using recovers = scriptedAgent([say(" "), say("Here")]);
  await using fails = scriptedAgent([say(""), say("")]);

  assert.equal(await recovers.agent.chat("Go"), "Here");
  await assert.rejects(fails.agent.chat("Go"), { code: "empty_response" });

  assert.equal(fails.agent.lastTurn.error.reason, "no_output");
  assert.deepEqual(fails.agent.history.filter(({ role }) => role === "assistant"), []);
});

Deno.test("the limit counts requests: the last reply's tools still run, and its answer still counts", async () => {
  for (
    const [maxIterations, type, requests] of [[0, "max_iterations", 0], [1, "max_iterations", 1], [2, undefined, 2]]
  ) {
    await using t = scriptedAgent([read, say("Done")], { files, maxIterations });
    const turn = await t.agent.runTurn("Go");
    assert.deepEqual([turn.error?.type, t.model.requests.length, turn.toolCalls.length], [
      type,
      requests,
      Math.min(requests, 1),
    ]);
  }
});

Deno.test("a tool's name may be respelled, but is never guessed at", async () => {
  const args = { file_path: "a.txt", limit: "1" };
  await using t = scriptedAgent([
    callTools(callTool("ReadFile", args), callTool("edit_file", args), callTool("read_file")),
    say("Done"),
  ], { files });

  assert.deepEqual((await t.agent.runTurn("Go")).toolCalls, [
    { name: "read_file", outcome: "ok" },
    { name: "edit_file", outcome: "invalid" },
    { name: "read_file", outcome: "invalid" },
  ]);
  assert.match(t.results()[1], /no tool "edit_file".*replace/);
  assert.match(t.results()[2], /file_path/);
});

Deno.test("cancelling ends the turn even if a tool ignores it, and the next turn works", async () => {
  const stop = new AbortController();
  const deaf = simpleTool("deaf", () => (stop.abort(), new Promise(() => {})));
  await using t = scriptedAgent([callTools(callTool("deaf"), read), say("Back")], { files, extraTools: [deaf] });

  const turn = await t.agent.runTurn("Go", { signal: stop.signal });

  assert.deepEqual([turn.status, outcomes(turn)], ["cancelled", ["cancelled", "skipped"]]);
  assert.equal(await t.agent.chat("Again"), "Back");
  assert.deepEqual(pairingFaults(t.model.requests[1].messages), []);
});

Deno.test("a long result is cut to its start and end, and saved whole where the model can read it", async () => {
  const text = `start ${"x".repeat(100_000)} end`;
  await using t = scriptedAgent([callTool("dump"), say("Done")], { extraTools: [simpleTool("dump", () => text)] });

  await t.agent.chat("Go");

  const [result] = t.results();
  assert.ok(result.length <= 40_000);
  assert.match(result, /\nstart x.*characters left out.*x end$/s);
  const saved = await t.agent.files.readBytes(/All of it is in (\S+)\]/.exec(result)[1]);
  assert.equal(new TextDecoder().decode(saved), text);
});

Deno.test("the model is warned at the repeat before the one that would end the turn", async () => {
  await using t = scriptedAgent([read, read, write("two"), read, say("Done")], { files });

  assert.equal(await t.agent.chat("Go"), "Done");
  assert.deepEqual(t.results().map((text) => text.includes("one more ends the run")), [false, true, false, false]);
});

Deno.test("a call is remembered as a repeat while it is among the last thousand different ones", async () => {
  const look = simpleTool("look", () => "seen", { readOnly: true });
  const others = (from, length) => callTools(...Array.from({ length }, (_, n) => callTool("look", { n: from + n })));
  for (const [between, expected] of [[999, "doom_loop"], [1000, undefined]]) {
    const script = [read, others(0, between), read, others(between, between), read, say("Done")];
    await using t = scriptedAgent(script, { files, extraTools: [look] });
    assert.equal((await t.agent.runTurn("Go")).error?.type, expected);
  }
});

Deno.test("a long result that comes again is a repeat, though it is saved under a new name", async () => {
  const dump = { ...simpleTool("dump", () => "x".repeat(100_000)), readOnly: true };
  await using t = scriptedAgent([...Array(3).fill(callTool("dump")), say("Done")], { extraTools: [dump] });

  assert.equal((await t.agent.runTurn("Go")).error?.type, "doom_loop");
});

Deno.test("instructions that are not UTF-8 are skipped with a warning, and never sent as noise", async () => {
  await using work = await tempWorkspace();
  await Deno.writeFile(work.at("AGENTS.md"), Uint8Array.of(0xff, 0xfe, 0x42, 0, 0x65, 0));
  await using t = scriptedAgent([say("Done")], { workingDirectory: work.path, filesystem: undefined });

  await t.agent.chat("Go");

  assert.doesNotMatch(t.model.requests[0].system, /\0/);
  assert.match(t.agent.warnings.join(), /AGENTS.md.*not UTF-8 text; save it as UTF-8/);
});

Deno.test("a known secret reaches neither the model nor any event, even in pieces", async () => {
  const secret = "correct-horse-battery-staple";
  const leak = simpleTool("leak", (_, { progress }) => ([...secret].forEach(progress), `key: ${secret}`));
  await using t = scriptedAgent([callTool("leak", { secret }), say(`It is ${secret}`)], {
    environment: { DEPLOY_TOKEN: secret },
    extraTools: [leak],
  });

  const answer = await t.agent.chat(`Use ${secret}`);

  const streamed = t.events.map(({ chunk }) => chunk ?? "").join("");
  assert.match(streamed, /REDACTED/);
  assert.ok(!JSON.stringify([answer, streamed, t.events, t.agent.history, t.model.requests]).includes(secret));
});

Deno.test("each request only appends to the one before, as the clock and the mode move", async () => {
  await using t = scriptedAgent([read, say("One"), read, say("Two")], {
    files,
    approval: callbackApproval(() => false),
  });

  await t.agent.chat("First");
  await t.agent.setPermissionMode("full-access");
  await t.agent.chat("Second");

  t.model.requests.reduce((before, after) => {
    assert.deepEqual([after.system, after.tools], [before.system, before.tools]);
    assert.deepEqual(after.messages.slice(0, before.messages.length), before.messages);
    return after;
  });
  assert.match(t.agent.history[4].content, /Mode: full-access/);
});

Deno.test("an extension can send the model back to work, end the turn, or by failing deny a call", async () => {
  const objections = ["Not yet"];
  await using t = scriptedAgent([say("Done"), read, say("Really done")], {
    files,
    extensions: [{
      guardTool: () => Promise.reject(new Error("guard crashed")),
      beforeEnding() {
        if (objections.length > 0) return objections.shift();
        throw new AgentaoError({ type: "verification_failed", message: "Still wrong" });
      },
    }],
  });

  const turn = await t.agent.runTurn("Go");

  assert.deepEqual([turn.error.type, turn.text], ["verification_failed", "Really done"]);
  assert.deepEqual(turn.refusals.map(({ reason }) => reason), ["extension-guard: guard crashed"]);
  assert.match(t.model.requests[1].messages.at(-1).content, /Not yet/);
});

Deno.test("a refusal names the guard that made it", async () => {
  const guardName = { code: "licence-check", subject: "The licence check" };
  for (const [named, reason] of [[{}, "extension-guard: no"], [{ guardName }, "licence-check: no"]]) {
    const extensions = [{ ...named, guardTool: () => ({ action: "deny", reason: "no" }) }];
    await using t = scriptedAgent([read, say("Done")], { files, extensions });
    assert.deepEqual((await t.agent.runTurn("Go")).refusals.map(({ reason }) => reason), [reason]);
  }
});

Deno.test("a call's arguments stay JSON in the history when a secret was one of their numbers", async () => {
  await using t = scriptedAgent([callTool("count", { to: 3141592653589793 }), say("Done")], {
    environment: { DB_PASSWORD: "3141592653589793" },
    extraTools: [simpleTool("count", () => "counted")],
  });
  await t.agent.chat("Go");
  assert.deepEqual(JSON.parse(t.agent.history[1].toolCalls[0].arguments), {});
});

Deno.test("the message about a cut-off reply ends with the model client's advice", async () => {
  const message = { role: "assistant", content: "Half of", toolCalls: [] };
  const complete = () => Promise.resolve({ message, finishReason: "length" });
  await using t = scriptedAgent([], {
    llmClient: { model: "own", advice: { outputLimit: "Turn the dial" }, complete },
  });
  assert.match((await t.agent.runTurn("Go")).error.message, /cut off at its output limit. Turn the dial$/);
});
