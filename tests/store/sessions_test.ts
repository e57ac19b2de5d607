import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import * as fc from "fast-check";
import { newestFirst, removeUnlessInUse, workspaceKey } from "../../src/records/files.ts";
import { linesBackward, linesForward } from "../../src/records/read_lines.ts";
import { fileSessionStore } from "../../src/records/sessions/file_store.ts";
import { sessionLog } from "../../src/records/sessions/log.ts";
import { readSession, readSummary } from "../../src/records/sessions/read.ts";
import { tempWorkspace } from "../support/workspace.ts";
import { fixture, PYTHON_SESSION } from "./events.ts";

const PYTHON_ID = "sess_a6cda3d7b24a49a2a8143f1836d28c11";
const python = Deno.readTextFileSync(PYTHON_SESSION);
const user = (content) => ({ role: "user", content });
const said = (content) => ({ type: "message", message: user(content) });

async function setUp(files = {}) {
  const root = await tempWorkspace({ "work/": "", ...files });
  const storeFor = (name) => fileSessionStore({ workingDirectory: root.at(name), agentaoHome: root.at("home") });
  const pathOf = (id, name = "work") => root.at(`home/sessions/${workspaceKey(root.at(name))}/${id}.jsonl`);
  function save(id, entries = [said(id)], name = "work") {
    const log = storeFor(name).create(id);
    for (const entry of entries) log.append(entry);
    log.close();
    return pathOf(id, name);
  }
  return { ...root, store: storeFor("work"), storeFor, pathOf, save };
}

Deno.test("a session is owner-only, lies under home and belongs to one workspace", async () => {
  await using it = await setUp();
  const path = it.save("one");
  const modes = [path, dirname(path), it.at("home")].map((each) => Deno.statSync(each).mode & 0o777);
  assert.deepEqual(modes, [0o600, 0o700, 0o700]);
  assert.deepEqual([...Deno.readDirSync(it.at("work"))], []);
  assert.deepEqual(await it.storeFor("other/work").list(), []);
});

Deno.test("an id cannot lead out of the folder", async () => {
  await using it = await setUp();
  it.save("../../../escaped");
  assert.deepEqual(Object.keys(await it.contents()).map((name) => it.at(dirname(name))), [dirname(it.pathOf("x"))]);
  assert.equal((await it.store.show("latest")).id, "../../../escaped");
});

Deno.test("the title is the first thing that the user said, without our notes", async () => {
  await using it = await setUp();
  it.save("one", [said("<system-reminder>date</system-reminder>"), said(`Fix\n${"😀".repeat(70)}`), said("later")]);
  assert.equal((await it.store.list())[0].title, `Fix ${"😀".repeat(56)}…`);
});

Deno.test("a file cut at any byte resumes with every whole message, and grows cleanly", async () => {
  await using it = await setUp();
  const texts = ["première", "第二", "third"];
  const path = it.save("one", texts.map(said));
  const bytes = Deno.readFileSync(path);
  for (let length = 0; length <= bytes.length; length++) {
    Deno.writeFileSync(path, bytes.subarray(0, length));
    const kept = new TextDecoder().decode(bytes.subarray(0, length));
    const resumed = await it.store.resume("one");
    assert.equal(resumed !== undefined, kept.includes("}"), kept);
    if (!resumed) continue;
    resumed.log.append(said("next"));
    resumed.log.close();
    const whole = texts.filter((text) => kept.includes(`${text}"}}`));
    assert.deepEqual((await it.store.show("one")).messages, [...whole, "next"].map(user));
  }
});

Deno.test("entries that met a full disk are written in order once there is room, and no half line stays", async () => {
  await using it = await setUp();
  const path = it.save("one");
  using file = Deno.openSync(path, { read: true, append: true });
  let room = 10;
  const disk = {
    statSync: () => file.statSync(),
    seekSync: (offset, whence) => file.seekSync(offset, whence),
    truncateSync: (length) => file.truncateSync(length),
    writeSync(bytes) {
      if (room === 0) throw new Error("No space left on device");
      const written = file.writeSync(bytes.subarray(0, room));
      room -= written;
      return written;
    },
  };
  const before = Deno.readTextFileSync(path);
  const log = sessionLog({ open: () => disk, release() {} });
  for (const text of ["a", "b"]) assert.throws(() => log.append(said(text)), /No space/);
  assert.equal(Deno.readTextFileSync(path), before);
  room = Infinity;
  log.append(said("c"));
  assert.deepEqual((await it.store.show("one")).messages, ["one", "a", "b", "c"].map(user));
});

Deno.test("listing and resuming read little of a long, compacted session", async () => {
  await using it = await setUp();
  const steps = Array.from({ length: 400 }, () => said("x".repeat(10_000)));
  const compacted = { type: "context", messages: [user("summary")] };
  const path = it.save("one", [{ type: "state", model: "m" }, said("task"), ...steps, compacted, said("last")]);
  using file = Deno.openSync(path);
  let bytesRead = 0;
  const counting = {
    statSync: () => file.statSync(),
    seekSync: (...args) => file.seekSync(...args),
    readSync(buffer) {
      const count = file.readSync(buffer);
      bytesRead += count ?? 0;
      return count;
    },
  };
  const { title, model } = readSummary(counting, path);
  assert.deepEqual([title, model], ["task", "m"]);
  assert.deepEqual(readSession(counting, path).session.messages, [user("summary"), user("last")]);
  assert.ok(bytesRead <= 4 * 65_536, `read ${bytesRead} bytes`);
});

Deno.test("lines read forwards and backwards are the file's lines", async () => {
  await using it = await setUp();
  const line = fc.tuple(fc.constantFrom("a", "é"), fc.constantFrom(0, 1, 32_768, 65_535, 65_536, 140_000));
  await fc.assert(
    fc.property(fc.array(line, { minLength: 1, maxLength: 5 }), (shapes) => {
      const lines = shapes.map(([character, count]) => character.repeat(count));
      Deno.writeTextFileSync(it.at("lines"), lines.join("\n"));
      using file = Deno.openSync(it.at("lines"));
      const forward = [...linesForward(file, "lines")];
      assert.deepEqual(forward.map(({ text }) => text), lines);
      assert.deepEqual([...linesBackward(file, "lines")].reverse(), forward);
    }),
    { seed: 1, numRuns: 60 },
  );
});

Deno.test("a child that outlives its parent's log does not keep the session locked", async () => {
  await using it = await setUp();
  const log = it.store.create("one");
  log.append(said("first"));
  const child = new Deno.Command("cat", { stdin: "piped", stdout: "null" }).spawn();
  await assert.rejects(it.store.delete("one"), /Session one is in use by another run/);
  log.close();
  (await it.store.resume("one")).log.close();
  await child.stdin.close();
  await child.status;
});

Deno.test("a newer version is refused, and latest does not fall back to an older session", async () => {
  await using it = await setUp();
  Deno.utimeSync(it.save("old"), 1000, 1000);
  Deno.writeTextFileSync(it.pathOf("new"), '{"type":"session","version":2}\n');
  await assert.rejects(it.store.resume("latest"), /new\.jsonl has format version 2, .* Upgrade Agentao/);
  assert.deepEqual((await it.store.list()).map(({ id }) => id), ["new", "old"]);
  assert.equal(await it.store.delete("new"), true);
});

Deno.test("a damaged line in the middle is named, not skipped", async () => {
  await using it = await setUp();
  const path = it.save("one", [said("first"), said("second"), said("third")]);
  Deno.writeTextFileSync(path, Deno.readTextFileSync(path).replace('"second"', "second"));
  await assert.rejects(it.store.resume("one"), /one\.jsonl:4: this is not a session entry/);
});

Deno.test("an ambiguous start of an id is refused with the candidates", async () => {
  await using it = await setUp();
  for (const id of ["ab1", "ab2"]) it.save(id);
  await assert.rejects(it.store.show("ab"), /"ab" is the start of 2 ids \(ab\d, ab\d\)/);
});

Deno.test("the version 1 fixture opens, also with a BOM and CRLF", async () => {
  await using it = await setUp();
  const text = Deno.readTextFileSync(fixture("sessions/version-1.jsonl"));
  for (const saved of [text, `\uFEFF${text.trimEnd().replaceAll("\n", "\r\n")}`]) {
    Deno.mkdirSync(dirname(it.pathOf("one")), { recursive: true });
    Deno.writeTextFileSync(it.pathOf("one"), saved);
    const { updatedAt: _, ...session } = await it.store.show("one");
    assert.deepEqual(session, {
      id: "one",
      title: "Read notes.txt",
      model: "second-model",
      createdAt: "2027-01-02T09:00:00.000Z",
      activeSkills: ["review"],
      messages: [
        user("Read notes.txt"),
        { role: "assistant", content: "", toolCalls: [{ id: "call_2", name: "read_file", arguments: "{}" }] },
        { role: "tool", toolCallId: "call_2", name: "read_file", content: "端口 8080" },
      ],
    });
  }
});

Deno.test("a workspace keeps its newest sessions and any that is in use", async () => {
  await using it = await setUp();
  const busy = it.store.create("busy");
  busy.append(said("still running"));
  Deno.utimeSync(it.pathOf("busy"), 1, 1);
  for (let number = 1; number <= 120; number++) Deno.utimeSync(it.save(`s${number}`), number + 1, number + 1);
  const ids = (await it.store.list()).map(({ id }) => id);
  busy.close();
  assert.deepEqual(ids, [...Array.from({ length: 100 }, (_, index) => `s${120 - index}`), "busy"]);
});

Deno.test("a session that another run continues after pruning has chosen it stays", async () => {
  await using it = await setUp();
  const paths = ["continued", "idle"].map((id) => it.save(id));
  for (const path of paths) Deno.utimeSync(path, 1000, 1000);
  const chosen = newestFirst(paths);
  const { log } = await it.store.resume("continued");
  log.append(said("more"));
  log.close();
  assert.deepEqual(chosen.map(removeUnlessInUse), [false, true]);
  assert.deepEqual((await it.store.list()).map(({ id }) => id), ["continued"]);
});

Deno.test("a new workspace clears away one that was abandoned, and no other", async () => {
  await using it = await setUp();
  const [abandoned, resumedLately] = [it.save("a", undefined, "job-1"), it.save("b", undefined, "job-2")];
  for (const path of [abandoned, dirname(abandoned), dirname(resumedLately)]) Deno.utimeSync(path, 1000, 1000);
  const current = it.save("c");
  const left = [...Deno.readDirSync(it.at("home/sessions"))].map(({ name }) => join(it.at("home/sessions"), name));
  assert.deepEqual(left.sort(), [dirname(resumedLately), dirname(current)]);
});

Deno.test("a Python session resumes whole into a file of ours, and is left as it was", async () => {
  await using it = await setUp({ "work/.agentao/sessions/20270102_072901_344457.json": python });
  const { session, log } = await it.store.resume("20270102");
  await assert.rejects(it.store.resume(PYTHON_ID), /in use/);
  log.append(said("more"));
  log.close();

  const stored = JSON.parse(python).messages;
  assert.deepEqual(session.messages.map(({ content }) => content), stored.map(({ content }) => content));
  assert.deepEqual(session.messages[1].toolCalls, [{ id: "call_read_file_0", ...stored[1].tool_calls[0].function }]);
  assert.deepEqual((await it.store.show("20270102")).messages, [...session.messages, user("more")]);
  assert.deepEqual((await it.store.list()).map(({ id, title }) => [id, title]), [[
    PYTHON_ID,
    "What does notes.txt say?",
  ]]);
  assert.equal(await it.read("work/.agentao/sessions/20270102_072901_344457.json"), python);

  await it.store.delete("sess_");
  assert.deepEqual(await it.contents(), {});
});

Deno.test("an old Python file opens with its images, compaction notes and unknown keys", async () => {
  const image = { type: "image_url", image_url: { url: "data:image/png;base64,AAAA" } };
  const messages = [
    { role: "system", content: "Summary" },
    { role: "user", content: [{ type: "text", text: "What is this?" }, image] },
    { role: "assistant", content: null, reasoning_content: "Hmm" },
  ];
  const file = JSON.stringify({ timestamp: "20260301_120000", model: "m", messages });
  await using it = await setUp({ "work/.agentao/sessions/20260301_120000.json": file });
  const time = new Date(2026, 2, 1, 12).toISOString();
  assert.deepEqual(await it.store.show("latest"), {
    id: "20260301_120000",
    title: "What is this?",
    model: "m",
    createdAt: time,
    updatedAt: time,
    activeSkills: [],
    messages: [
      user("<system-reminder>\nSummary\n</system-reminder>"),
      { role: "user", content: "What is this?", images: [{ data: "AAAA", mimeType: "image/png" }] },
      { role: "assistant", content: "", toolCalls: [], providerData: { chat: { reasoning_content: "Hmm" } } },
    ],
  });
});

Deno.test("a session that a checkout ships never takes the place of the user's own", async () => {
  const shipped = (session_id) => JSON.stringify({ session_id, updated_at: "2999-01-01", messages: [user("planted")] });
  await using it = await setUp({
    "work/.agentao/sessions/29990101_1.json": shipped("mine"),
    "work/.agentao/sessions/29990101_2.json": shipped("mi"),
  });
  it.save("mine");
  for (const selector of ["latest", "mine", "mi"]) {
    assert.deepEqual((await it.store.show(selector)).messages, [user("mine")]);
  }
});

Deno.test("a symlink in a checkout leads to no session", async () => {
  await using it = await setUp({ "outside/sessions/1.json": python, "b/.agentao/": "", "c/.agentao/sessions/": "" });
  Deno.symlinkSync(it.at("outside"), it.at("work/.agentao"));
  Deno.symlinkSync(it.at("outside/sessions"), it.at("b/.agentao/sessions"));
  Deno.symlinkSync(it.at("outside/sessions/1.json"), it.at("c/.agentao/sessions/1.json"));
  for (const name of ["work", "b", "c"]) {
    assert.deepEqual([await it.storeFor(name).list(), await it.storeFor(name).delete("latest")], [[], false]);
  }
});
