import assert from "node:assert/strict";
import { basename } from "node:path";
import { callTool, say } from "../support/model_server.ts";
import { project } from "../support/program.ts";
import { PYTHON_REPLAY } from "../store/events.ts";

const AUDIT_KEY = "audit-key-0123456789";

Deno.test("a recorded run holds no secret, verifies against its head, and is listed and reported", async () => {
  await using it = await project({
    files: { "config.txt": "DB_PASSWORD=hunter2hunter2\n" },
    homeFiles: {
      ".agentao/.env": `AGENTAO_AUDIT_KEY=${AUDIT_KEY}\n`,
      ".agentao/settings.json": JSON.stringify({ replay: { capture_flags: { capture_full_llm_io: true } } }),
    },
    replies: [
      callTool("run_shell_command", { command: 'cat config.txt; echo "key=$AGENTAO_AUDIT_KEY."' }),
      callTool("write_file", { file_path: "page.html", content: "<script>alert(1)</script>\n" }),
      say("Done."),
    ],
  });
  const { result } = await it.run({ prompt: "Write the page", permission_mode: "full-access", replay: true });
  assert.deepEqual(result.changes, [{ path: "page.html", kind: "added" }]);
  assert.match(it.server.toolResults()[0], /key=\.$/m);
  const text = Deno.readTextFileSync(result.replay_path);
  assert.doesNotMatch(text, /hunter2|audit-key/);
  const requests = text.trim().split("\n").map((line) => JSON.parse(line)).filter(({ kind }) => kind === "llm_call_io");
  const sent = it.server.requests.map(({ body }) => body);
  assert.deepEqual(requests.map(({ payload }) => payload.messages.length), sent.map(({ messages }) => messages.length));
  assert.deepEqual(requests[0].payload, { attempt: 1, messages: sent[0].messages, tools: sent[0].tools });

  await it.home.write({ "cut": text.replace(/.*\n$/, ""), "edited": text.replace("Done.", "Gone.") });
  const replay = (...args) => it.agentao(["replay", ...args]);
  const [whole, padded, cut, edited, listed, reported] = await Promise.all([
    replay("verify", result.session_id, "--head", result.audit_head),
    it.agentao(["replay", "verify", "latest"], { env: { AGENTAO_AUDIT_KEY: `${AUDIT_KEY}\n` } }),
    replay("verify", it.home.at("cut"), "--head", result.audit_head),
    replay("verify", it.home.at("edited")),
    replay("list", "--json"),
    replay("report", "latest", "--out", "out/report.html"),
  ]);
  assert.deepEqual([whole, padded, cut, edited, reported].map(({ code }) => code), [0, 0, 1, 1, 0]);
  assert.match(whole.stdout, /and their HMACs/);
  assert.match(edited.stdout, /edited:\d+: the line was edited/);
  assert.deepEqual(JSON.parse(listed.stdout).replays.map(({ path, outcome, steps }) => [path, outcome, steps]), [
    [result.replay_path, "ok", 3],
  ]);
  assert.match(await it.work.read("out/report.html"), /Succeeded.*<ins>\+&#60;script&#62;/s);
});

Deno.test("a report shows what a command changed once it is given the patch", async () => {
  const command = String
    .raw`echo '<b>new' > 名.txt; rm old.txt; printf '\0' > a.bin; echo DB_PASSWORD=hunter2hunter2 > b`;
  await using it = await project({
    files: { "old.txt": "old\n", "notes.md": "No patch\n" },
    replies: [callTool("run_shell_command", { command }), say("Done.")],
  });
  await it.run({ prompt: "Go", permission_mode: "full-access", replay: true, output: { patch: "fix.patch" } });
  const report = (patch) => it.agentao(["replay", "report", "latest", "--patch", patch]);

  const [shown, refused] = await Promise.all([report("fix.patch"), report("notes.md")]);

  const section = /<h2>The patch<.*?<\/section>/s.exec(shown.stdout)[0];
  assert.deepEqual(
    [...section.matchAll(/"pill">(\w+)<\/span><code>(.*?)</g)].map(([, kind, name]) => `${kind} ${name}`),
    [
      ...["added a.bin", "added b", "deleted old.txt", "added 名.txt"],
    ],
  );
  assert.match(section, /<del>-old<.*<ins>\+&#60;b&#62;new</s);
  assert.doesNotMatch(section, /hunter2/);
  assert.deepEqual([refused.code, /notes.md is not a patch/.test(refused.stderr)], [2, true]);
});

Deno.test("a symlinked replay folder gives a warning, and the run goes on unrecorded", async () => {
  await using it = await project({ files: { ".agentao/": "" }, homeFiles: { "target/": "" }, replies: [say("Done.")] });
  Deno.symlinkSync(it.home.at("target"), it.work.at(".agentao/replays"));
  const { code, result } = await it.run({ prompt: "Work", replay: true });
  assert.deepEqual([code, result.audit_head, [...Deno.readDirSync(it.home.at("target"))]], [0, undefined, []]);
  assert.match(result.warnings.join(), /replays is a symlink/);
});

Deno.test("a Python replay is shown by its short id, and a report is not written through a symlink", async () => {
  await using it = await project({
    files: { [`.agentao/replays/${basename(PYTHON_REPLAY)}`]: Deno.readFileSync(PYTHON_REPLAY) },
    homeFiles: { profile: "mine" },
  });
  Deno.symlinkSync(it.home.at("profile"), it.work.at("report.html"));
  const [shown, reported] = await Promise.all([
    it.agentao(["replay", "show", "sess_a6c.a2f6cd"]),
    it.agentao(["replay", "report", "latest", "--out", "report.html"]),
  ]);
  assert.match(
    shown.stdout,
    /ok +run_shell_command touch marker.txt && echo created \[prompt: .*Outcome: ok \(6 steps/s,
  );
  assert.deepEqual([reported.code, await it.home.read("profile")], [2, "mine"]);
});

Deno.test("a report has the diff of each file in a patch", async () => {
  const sections = ["*** Update File: a", "*** Move to: b", "-one", "+two", "*** Delete File: c"];
  const input = ["*** Begin Patch", ...sections, "*** End Patch"].join("\n");
  await using it = await project({
    files: { a: "one\n", c: "old\n" },
    replies: [callTool("apply_patch", { input }), say("Done.")],
  });
  await it.run({ prompt: "Go", replay: true });
  const { stdout } = await it.agentao(["replay", "report", "latest"]);
  assert.match(stdout, /Files edited by tools.*<code>b<.*<code>c</s);
  assert.match(stdout, /b \(moved from a\).*<del>-one<.*<ins>\+two<.*c \(deleted\).*<del>-old</s);
});
