import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { basename, dirname } from "node:path";
import * as fc from "fast-check";
import { readReplayEvents } from "../../src/records/replay/decode.ts";
import { fileAuditStore } from "../../src/records/replay/file_store.ts";
import { verifyReplay } from "../../src/records/replay/verify.ts";
import { tempWorkspace } from "../support/workspace.ts";
import { answered, fixture, PYTHON_REPLAY, recorded, reply, stamped, started, step } from "./events.ts";

const RUN = [
  started(),
  { type: "turn_started", content: "Read it" },
  ...step("c1", "read_file", { file_path: "a.txt" }),
  ...answered("Done."),
];
const TOKEN = `ghp_${"aB3d".repeat(9)}`;
const payloads = (lines, kind) => lines.filter((line) => line.kind === kind).map(({ payload }) => payload);

Deno.test("a run is recorded under the known kinds, its tool events included, in an owner-only file", async () => {
  await using work = await tempWorkspace();
  const { path, lines, head } = await recorded(work, RUN);
  const request = "llm_call_started llm_call_delta llm_call_completed";
  assert.equal(
    lines.map(({ kind }) => kind).join(" "),
    `replay_header session_started turn_started user_message ${request} tool_requested permission_decision ` +
      `tool_started tool_lifecycle tool_completed tool_result tool_lifecycle ${request} turn_completed replay_footer`,
  );
  assert.deepEqual(lines.map(({ seq }) => seq), lines.map((_, index) => index + 1));
  assert.match(path, /\/\.agentao\/replays\/session-1\.[0-9a-f]{12}\.jsonl$/);
  assert.deepEqual([path, dirname(path)].map((each) => Deno.statSync(each).mode & 0o777), [0o600, 0o700]);
  assert.deepEqual([lines[1].ts, head], ["2027-01-01T00:00:00.000000+00:00", lines.at(-1).hash]);
  assert.equal(lines.at(-1).payload.event_count, lines.length - 1);
  assert.deepEqual(payloads(lines, "llm_call_delta")[1].added_messages.map(({ role }) => role), ["assistant", "tool"]);
});

Deno.test("every kind of event comes back as it was recorded", async () => {
  await using work = await tempWorkspace();
  const error = { type: "max_iterations", message: "Out of steps" };
  const child = { turn_id: "turn-2", parent_turn_id: "turn-1", agent: "scout" };
  const sizes = { pre_msgs: 9, post_msgs: 3, pre_est_tokens: 900, post_est_tokens: 300, duration_ms: 1 };
  const totals = { turns: 1, tool_calls: 0, tokens: 110, duration_ms: 4 };
  const bodies = [
    ...RUN,
    { type: "assistant_thought_chunk", chunk: "Hmm" },
    { type: "assistant_text_chunk", chunk: "Well" },
    { type: "llm_call_retrying", attempt: 1, reason: "503", delay_ms: 500 },
    { type: "llm_call_failed", attempt: 1, duration_ms: 7, message: "503" },
    ...step("c2", "replace", { a: [1] }, { change: { path: "a", before: null, after: "b" }, saved_to: "/tmp/a" }),
    ...step("c3", "x", {}, { outcome: "denied" }, { outcome: "deny", matched_rule: { tool: "x", action: "deny" } }),
    { type: "tool_confirmation_requested", call_id: "c4", tool: "x", args: {} },
    { type: "tool_confirmation_resolved", call_id: "c4", tool: "x", approved: true },
    { type: "subagent_started", task_id: "t1", name: "scout", task: "Look", max_turns: 3, background: false },
    ...reply("Found", [], child),
    { type: "subagent_completed", task_id: "t1", name: "scout", state: "failed", ...totals, error },
    { type: "context_compressed", method: "trim", reason: "overflow", ...sizes },
    { type: "ask_user_requested", question: "Which?", options: ["a"] },
    { type: "ask_user_answered", question: "Which?", answer: "a" },
    { type: "permission_mode_changed", previous: "read-only", current: "plan" },
    { type: "command_completed", stage: "verify", command: "make", exit_code: null, duration_ms: 1, output: "" },
    { ...RUN.at(-1), status: "error", final_text: null, error, finish_reason_missing: true },
    { type: "session_ended" },
  ];
  const { store } = await recorded(work, bodies);
  assert.deepEqual(await Array.fromAsync(store.readEvents("session-1")), stamped(bodies));
});

Deno.test("a secret is redacted wherever its chunks were split, while another call writes too", async () => {
  await using work = await tempWorkspace();
  const text = `key ${TOKEN} and DB_PASSWORD=hunter2hunter2 end`;
  for (let cut = 1; cut < text.length; cut += 3) {
    const chunks = [text.slice(0, cut), text.slice(cut)].flatMap((chunk) => [
      { type: "tool_output_chunk", call_id: "c1", tool: "sh", chunk },
      { type: "assistant_text_chunk", chunk, turn_id: "turn-2" },
      ...step("c2", "glob", {}).slice(2),
    ]);
    const { lines } = await recorded(work, chunks);
    const redacted = {
      chunk: "key [REDACTED:github_token] and DB_[REDACTED:kv_secret] end",
      redaction_hits: { github_token: 1, kv_secret: 1 },
    };
    assert.deepEqual(payloads(lines, "assistant_text_chunk"), [redacted]);
    assert.deepEqual(payloads(lines, "tool_output_chunk"), [{ call_id: "c1", tool: "sh", ...redacted }]);
  }
});

Deno.test("a credential written out in an argument is in no line", async () => {
  await using work = await tempWorkspace();
  const secret = "s3cr3tValue99";
  const commands = [
    `DB_PASSWORD=${secret} ./migrate`,
    `export API_TOKEN=${secret}; make`,
    `mysql --password=${secret}`,
    `curl -H "Authorization: Basic ${secret}${secret}" host`,
    `psql postgres://admin:${secret}@db/app`,
    `{\n  "client_secret": "${secret}"\n}`,
    `db:\n  password: ${secret}\n`,
    `const apiKey = '${secret}';`,
  ];
  for (const command of commands) {
    const { text } = await recorded(work, [...step("c1", "run_shell_command", { command }), ...answered("")]);
    assert.equal(text.includes(secret), false, command);
  }
  const { text } = await recorded(work, [
    ...reply("", [["c1", "mcp_db_login", { password: "short" }]]),
    ...answered(""),
  ]);
  assert.equal(text.includes("short"), false);
});

Deno.test("long output keeps its head and tail, and is redacted before it is cut", async () => {
  await using work = await tempWorkspace();
  const content = `${"h".repeat(1580)} ${TOKEN} ${"m".repeat(20_000)} tail`;
  const chunks = ["first ", ...Array(300).fill("x".repeat(1000)), " last"]
    .map((chunk) => ({ type: "tool_output_chunk", call_id: "c1", tool: "sh", chunk }));
  const { lines, text } = await recorded(work, [...chunks, ...step("c1", "sh", {}, { content }).slice(2)]);
  const [[output], [result]] = ["tool_output_chunk", "tool_result"].map((kind) => payloads(lines, kind));
  assert.match(output.chunk, /^first x+\n\[… 296011 characters left out …\]\nx+ last$/);
  assert.deepEqual([output.truncated, output.original_chars, output.omitted_chars], [true, 300_011, 296_011]);
  assert.match(result.content, /^h+ \[REDACTED.*\n.*\nm+ tail$/);
  assert.equal(text.includes("ghp_"), false);
});

Deno.test("the oldest recordings go, but none in use and no file of the user's", async () => {
  await using work = await tempWorkspace({ ".agentao/replays/golden.jsonl": "" });
  const settings = { max_instances: 2 };
  const busy = await fileAuditStore({ workingDirectory: work.path, settings }).open("busy");
  const paths = [];
  for (const path of [work.at(".agentao/replays/golden.jsonl"), busy.path]) Deno.utimeSync(path, 1, 1);
  for (const time of [10, 20, 30, 40]) {
    paths.push((await recorded(work, RUN, { settings })).path);
    Deno.utimeSync(paths.at(-1), time, time);
  }
  const left = Object.keys(await work.contents()).map((path) => basename(path));
  busy.close();
  assert.deepEqual(
    left.sort(),
    [".gitignore", busy.path, "golden.jsonl", ...paths.slice(2)].map((path) => basename(path)).sort(),
  );
});

Deno.test("nothing is written or removed behind a symlink", async () => {
  const old = "outside/replays/old.0123456789ab.jsonl";
  await using root = await tempWorkspace({ [old]: "", "a/": "", "b/.agentao/": "" });
  Deno.symlinkSync(root.at("outside"), root.at("a/.agentao"));
  Deno.symlinkSync(root.at("outside/replays"), root.at("b/.agentao/replays"));
  for (const name of ["a", "b"]) {
    const store = fileAuditStore({ workingDirectory: root.at(name), settings: { max_instances: 1 } });
    await assert.rejects(store.open("session-1"), /is a symlink or a file, not a folder/);
  }
  assert.deepEqual(await root.contents(), { [old]: "" });
});

Deno.test("a record that a command removed during the run is there at its end", async () => {
  await using work = await tempWorkspace();
  const log = await fileAuditStore({ workingDirectory: work.path }).open("session-1");
  Deno.removeSync(work.at(".agentao"), { recursive: true });
  for (const event of stamped(RUN)) log.record(event);
  assert.equal(verifyReplay(log.path, { head: log.close() }).ok, true);
});

Deno.test("any edited, dropped, repeated or swapped line fails verification", async () => {
  await using work = await tempWorkspace();
  const { path, text, head } = await recorded(work, RUN);
  const lines = text.trimEnd().split("\n");
  const passes = (changed, expected) => {
    Deno.writeTextFileSync(path, changed);
    return verifyReplay(path, expected).ok;
  };
  assert.equal(passes(text, { head }), true);
  assert.equal(passes(`\uFEFF${text.replaceAll("\n", "\r\n")}`, { head }), true);
  for (let index = 0; index < lines.length - 1; index++) {
    const [line, next] = lines.slice(index);
    for (const instead of [[next], [line, line, next], [next, line]]) {
      assert.equal(passes(lines.toSpliced(index, 2, ...instead).join("\n")), false);
    }
    const cut = lines.slice(0, index + 1).join("\n");
    assert.deepEqual([passes(cut), passes(cut, { head })], [true, false]);
  }
  await fc.assert(
    fc.property(
      fc.nat(text.length - 1),
      fc.constantFrom(...'0a9"{,x'),
      (at, character) => text[at] === character || !passes(text.slice(0, at) + character + text.slice(at + 1)),
    ),
    { seed: 1, numRuns: 300 },
  );
});

Deno.test("with the key, a forged chain fails whether its HMACs were kept or stripped", async () => {
  await using work = await tempWorkspace();
  const { path, lines } = await recorded(work, RUN, { auditKey: "the key" });
  assert.deepEqual([{ key: "the key" }, {}, { key: "another" }].map((given) => verifyReplay(path, given).ok), [
    true,
    true,
    false,
  ]);
  for (const strip of [false, true]) {
    let previous = "genesis";
    const forged = lines.map(({ hash: _, chain_hmac, ...line }) => {
      const body = JSON.stringify({ ...line, prev_hash: previous }).replace("Done.", "Forged.")
        .replace('"signed":true', `"signed":${!strip}`);
      previous = createHash("sha256").update(body).digest("hex");
      return JSON.stringify({ ...JSON.parse(body), hash: previous, ...!strip && { chain_hmac } });
    });
    Deno.writeTextFileSync(path, forged.join("\n"));
    assert.deepEqual([verifyReplay(path).ok, verifyReplay(path, { key: "the key" }).ok], [true, false]);
  }
});

Deno.test("a Python replay gives its replies, calls and results, and cannot pass verification", () => {
  const events = [...readReplayEvents(PYTHON_REPLAY)];
  const of = (type) => events.filter((event) => event.type === type);
  assert.deepEqual(of("llm_call_completed").map(({ content, tool_calls }) => content || tool_calls[0].name), [
    "read_file",
    "The file says the build uses port 8080.",
    "save_memory",
    "好的，已经记住了。",
    "run_shell_command",
    "Created the marker file.",
  ]);
  assert.deepEqual(of("tool_completed").slice(1).map(({ outcome, content }) => [outcome, content]), [
    ["ok", "Saved memory: deploy_region"],
    ["ok", "STDOUT:\ncreated\n"],
  ]);
  assert.equal(of("tool_confirmation_resolved")[0].call_id, "call_run_shell_command_0");
  assert.match(verifyReplay(PYTHON_REPLAY).problems[0].message, /version 1.2 has no hash chain/);
});

Deno.test("a Python replay whose version number has passed ours opens too, unless it is newer than we know", async () => {
  const path = fixture("replays/python-1.6.jsonl");
  const calls = [...readReplayEvents(path)].filter(({ type }) => type === "tool_completed");
  assert.deepEqual(calls.map(({ tool, outcome }) => [tool, outcome]), [["read_file", "ok"], ["write_file", "ok"]]);
  assert.equal(verifyReplay(path).chained, false);
  const as = (version, path) => Deno.readTextFileSync(path).replace(/"1\.\d"/, `"${version}"`);
  await using work = await tempWorkspace({
    theirs: as("1.7", path),
    ours: as("1.4", fixture("replays/version-1.3.jsonl")),
  });
  for (const name of ["theirs", "ours"]) assert.throws(() => [...readReplayEvents(work.at(name))], /Upgrade Agentao/);
});

Deno.test("the version 1.3 fixture verifies and opens", () => {
  const path = fixture("replays/version-1.3.jsonl");
  const { ok, complete, hmac } = verifyReplay(path, { key: "fixture key" });
  assert.deepEqual([ok, complete, hmac], [true, true, "checked"]);
  const results = readReplayEvents(path).filter(({ type }) => type === "tool_completed");
  assert.deepEqual([...results.map(({ tool, outcome }) => `${tool} ${outcome}`)], ["write_file ok", "read_file error"]);
});

Deno.test("readers skip unknown kinds and broken lines, and refuse a newer version", async () => {
  const header = (schema_version) => JSON.stringify({ kind: "replay_header", payload: { schema_version } });
  const rest = '{"kind":"constructor","payload":{}}\n[]\n{"kind":"warning","payload":{"message":"kept"}}\n{"ki';
  await using work = await tempWorkspace({ old: `${header("1.3")}\n${rest}`, new: `${header("1.10")}\n${rest}` });
  assert.deepEqual([...readReplayEvents(work.at("old"))].map(({ message }) => message), ["kept"]);
  assert.throws(() => [...readReplayEvents(work.at("new"))], /format version 1.10, .* Upgrade Agentao/);
  assert.throws(() => verifyReplay(work.at("new")), /format version 1.10/);
});
