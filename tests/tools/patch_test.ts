import assert from "node:assert/strict";
import * as fc from "fast-check";
import { callTool, say } from "../../testing.ts";
import { scriptedAgent } from "../support/agent.ts";
import { bytes, inMemory, onDisk, utf16 } from "./support.ts";

const envelope = (...lines) => ["*** Begin Patch", ...lines, "*** End Patch"].join("\n");
const patch = (tools, ...lines) => tools.call("apply_patch", { input: envelope(...lines) });

async function updated(content, ...lines) {
  const tools = inMemory({ f: content });
  await patch(tools, "*** Update File: f", ...lines);
  return typeof content === "string" ? await tools.text("f") : await tools.read("f");
}

Deno.test("a patch adds, updates, moves and deletes, and a moved file keeps its mode", async () => {
  await using t = await onDisk({ "a.txt": "one\ntwo\n", "run.sh": "echo a\n", "old.txt": "x" });
  await Deno.chmod(`${t.path}/run.sh`, 0o755);
  const report = await patch(
    t,
    ...["*** Add File: new/b.txt", "+b", "*** Update File: a.txt", "@@", " one", "-two", "+2"],
    ...["*** Update File: run.sh", "*** Move to: bin/run", "@@", "-echo a", "+echo b", "*** Delete File: old.txt"],
  );
  assert.equal(report, "Applied the patch.\nAdded new/b.txt\nUpdated a.txt\nMoved run.sh to bin/run\nDeleted old.txt");
  assert.deepEqual(await t.contents(), { "a.txt": "one\n2\n", "bin/run": "echo b\n", "new/b.txt": "b\n" });
  assert.equal((await Deno.stat(`${t.path}/bin/run`)).mode & 0o777, 0o755);
});

Deno.test("a write that fails takes back every change before it", async () => {
  const before = { "a.txt": "a\n", "gone.txt": "g\n", "moved.txt": "m\n", "locked.txt": "l\n" };
  await using t = await onDisk(before);
  await Deno.chmod(`${t.path}/locked.txt`, 0o444);
  await assert.rejects(
    patch(
      t,
      ...["*** Add File: x/y/new.txt", "+n", "*** Update File: a.txt", "-a", "+b", "*** Delete File: gone.txt"],
      ...["*** Update File: moved.txt", "*** Move to: x/m.txt", "-m", "+n", "*** Update File: locked.txt", "-l", "+k"],
    ),
    /locked.txt could not be changed: .*read-only\nNothing was changed/,
  );
  assert.deepEqual(await t.contents(), before);
  assert.equal(await t.files.stat(`${t.path}/x`), undefined);
});

Deno.test("a faulty patch changes nothing, and says which hunk failed and why", async () => {
  const t = inMemory({ f: "let total = 1;\nx\ny\nx\n", g: "" });
  const update = (...lines) => ["*** Update File: f", "@@", "-y", "+z", "@@", ...lines];
  const cases = [
    [
      update("-let total = 2;", "+a"),
      /Hunk 2 of f failed: .*not in the file. The most similar text is:\n1 \tlet total = 1;/,
    ],
    [update("oops"), /line 9 of the patch is "oops", but in hunk 2 of f, every line must start with/],
    [update("-y", "+w"), /Hunk 2 of f failed: it overlaps hunk 1/],
    [["*** Update File: f", "-x", "+w"], /Hunk 1 of f failed: it fits at lines 2, 4/],
    [["*** Update File: f", "@@ nowhere", "+w"], /its @@ line is not in the file/],
    [["*** Update File: f", "*** Move to: g"], /cannot be moved to g, which exists/],
    [["*** Update File: f", " x"], /none of the lines below it/],
    [["*** Delete File: h"], /File not found: h/],
    [["*** Add File: h", "text"], /must start with "\+"/],
    [["*** Add File: h", "+key = [REDACTED]"], /stands for a secret/],
  ];
  for (const [lines, message] of cases) await assert.rejects(patch(t, "*** Add File: new", "+n", ...lines), message);
  await assert.rejects(t.call("apply_patch", { input: "*** Begin Patch\n*** Add File: new\n+n" }), /may be cut off/);
  await assert.rejects(t.call("apply_patch", { input: "--- a/f\n+++ b/f" }), /must start with "\*\*\* Begin Patch"/);
  assert.equal(await t.text("f"), "let total = 1;\nx\ny\nx\n");
  assert.equal(await t.files.stat("/work/new"), undefined);
});

Deno.test("a hunk is placed by its anchors, its order and the end of the file", async () => {
  const twice = "class A:\n  x\nclass B(A):\n  x\n";
  assert.equal(await updated(twice, "@@ class B", "-  x", "+  y"), "class A:\n  x\nclass B(A):\n  y\n");
  assert.equal(await updated(twice, "@@ class A:", "+  y"), "class A:\n  y\n  x\nclass B(A):\n  x\n");
  assert.equal(await updated("x\nx\n", "-x", "+y", "*** End of File"), "x\ny\n");
  assert.equal(await updated("x\nx\n", "@@", "-x", "+1", "@@", "-x", "+2"), "1\n2\n");
  assert.equal(await updated("a\nb\n", "@@ -2,1 +2,1 @@", "-b", "+2", "@@", "-a", "+1"), "1\n2\n");
  assert.equal(await updated("a\nb\nc\n", "@@", "-a", "+1", " b", "@@", " b", "-c", "+3"), "1\nb\n3\n");
  assert.equal(await updated("a\n\nb", " a", "", " b", "+c"), "a\n\nb\nc");
  assert.equal(await updated("", "@@", "+a"), "a\n");
});

Deno.test("a patch keeps the encoding, the indentation and the characters that it does not change", async () => {
  assert.deepEqual(await updated(utf16("a\r\nb"), " a", "-b", "+é", "+c"), utf16("a\r\né\r\nc"));
  assert.deepEqual(
    await updated(bytes("\ufeffa\n", [0xe9], "\n"), "-a", "+b", " \ufffd"),
    bytes("\ufeffb\n", [0xe9], "\n"),
  );
  assert.equal(await updated("\tif a:\n\t\tb\n", "     if a:", "-        b", "+        c"), "\tif a:\n\t\tc\n");
  assert.equal(await updated("'It’s a colour'\n", "-'It's a colour'", "+'It's a color'"), "'It’s a color'\n");
});

Deno.test("any edit of any lines gives the lines that the patch describes", () => {
  const line = fc.record({ sign: fc.constantFrom(" ", "-", "+"), text: fc.stringMatching(/^[ab @*+\-é]{0,4}$/) });
  return fc.assert(fc.asyncProperty(fc.array(line), fc.constantFrom("\n", "\r\n"), async (middle, ending) => {
    const lines = [{ sign: "-", text: "first" }, ...middle];
    const without = (left) => lines.filter(({ sign }) => sign !== left).map(({ text }) => text + ending).join("");
    assert.equal(await updated(without("+"), ...lines.map(({ sign, text }) => sign + text)), without("-"));
  }));
});

Deno.test("sections on one file build on each other", async () => {
  const t = inMemory({ f: "a\n" });
  await patch(t, "*** Delete File: f", "*** Add File: ./f", "+b", "*** Update File: f", "-b", "+c");
  assert.deepEqual((await t.files.listDir("/work")).map(({ name }) => name), ["f"]);
  assert.equal(await t.text("f"), "c\n");
});

Deno.test("a file system that cannot move or remove still takes additions and updates", async () => {
  const { files, text } = inMemory({ f: "a\n" });
  const t = inMemory({}, { files: { ...files, move: undefined, remove: undefined } });
  await assert.rejects(patch(t, "*** Update File: f", "-a", "+b", "*** Delete File: f"), /cannot move or delete/);
  await patch(t, "*** Add File: d/g", "+g", "*** Update File: f", "-a", "+c");
  assert.deepEqual([await text("f"), await text("d/g")], ["c\n", "g\n"]);
});

Deno.test("a patch moves no unreadable file, and deletes no symlink's target", async () => {
  await using t = await onDisk({ secret: "s", target: "t" }, { mayRead: (path) => !path.endsWith("secret") });
  await Deno.symlink("target", `${t.path}/link`);
  await assert.rejects(patch(t, "*** Update File: secret", "*** Move to: open"), /may not be read/);
  await assert.rejects(patch(t, "*** Delete File: link"), /is a symlink/);
});

const EDIT = envelope("*** Add File: notes", "+n", "*** Update File: src/a", "-a", "+b");
const agentCalling = (call, options) => scriptedAgent([call, say("Done")], { files: { "src/a": "a\n" }, ...options });

async function outcomeOf(call, options) {
  await using t = agentCalling(call, options);
  await t.agent.chat("Go");
  return [t.agent.lastTurn.toolCalls[0].outcome, await t.read("src/a")];
}

Deno.test("apply_patch is offered to GPT models only", async () => {
  for (
    const [name, isOffered] of [["gpt-5.1-codex", true], ["openai/gpt-oss-20b", true], ["o3", true], ["qwen3", false]]
  ) {
    await using t = scriptedAgent([say("Done")]);
    t.model.model = name;
    await t.agent.chat("Go");
    assert.equal(t.model.requests[0].tools.some((tool) => tool.name === "apply_patch"), isOffered, name);
  }
});

Deno.test("a patch is understood from any model, also as a here-document", async () => {
  const inSrc = envelope("*** Update File: a", "-a", "+b");
  const calls = [
    callTool("apply_patch", { input: EDIT }),
    callTool("apply_patch", { patch: `\`\`\`\n${EDIT}\n\`\`\`` }),
    callTool("run_shell_command", { command: `apply_patch <<'EOF'\n${EDIT}\nEOF\n` }),
    callTool("run_shell_command", { command: `cd src && apply_patch <<PATCH\n${inSrc}\nPATCH` }),
    callTool("run_shell_command", { command: `applypatch << "E"\n${inSrc}\nE`, working_directory: "src" }),
  ];
  for (const call of calls) assert.deepEqual(await outcomeOf(call), ["ok", "b\n"]);
});

Deno.test("a deny on writing holds for every file tool", async () => {
  const calls = [
    callTool("write_file", { file_path: "src/a", content: "b" }),
    callTool("replace", { file_path: "./src/a", old_text: "a", new_text: "b" }),
    callTool("apply_patch", { input: EDIT }),
    callTool("apply_patch", { input: envelope("*** Delete File: src/a") }),
    callTool("apply_patch", { input: envelope("*** Add File: n", "+n", "*** Update File: n", "*** Move to: src/n") }),
  ];
  const byPath = ["write_file", "replace", "apply_patch"].map((tool) => ({ tool, args: { file_path: "^src/" } }));
  for (const rule of [...byPath, { tool: "write_file" }]) {
    const permissions = { deny: [rule] };
    for (const call of calls) assert.deepEqual(await outcomeOf(call, { permissions }), ["denied", "a\n"]);
  }
  const narrow = [{ tool: "replace" }, {
    tool: "write_file",
    args: { file_path: "^lib/" },
  }];
  assert.deepEqual(await outcomeOf(calls[0], { permissions: { deny: narrow } }), ["ok", "b"]);
});

Deno.test("whatever restricts write_file or replace restricts a patch", async () => {
  const call = callTool("apply_patch", { input: EDIT });
  const guard = (answer) => ({
    extensions: [{ guardTool: ({ args }) => args.file_path === "src/a" ? answer : undefined }],
  });
  for (
    const options of [
      { permissionMode: "plan" },
      { permissionMode: "read-only" },
      guard({ action: "ask", reason: "sure?" }),
      { permissions: { deny: [{ tool: "replace", args: { new_text: "b" } }] } },
      { permissions: { deny: [{ tool: "apply_patch" }] } },
      guard({ action: "deny", reason: "no" }),
      guard({ action: "replace", args: {} }),
    ]
  ) assert.deepEqual(await outcomeOf(call, options), ["denied", "a\n"], JSON.stringify(options));
  assert.deepEqual(await outcomeOf(call, { disableTools: ["replace"] }), ["invalid", "a\n"]);
  const outside = callTool("apply_patch", { input: envelope("*** Add File: ../out", "+x") });
  assert.deepEqual(await outcomeOf(outside), ["denied", "a\n"]);
});

Deno.test("extensions see each file of a patch as a call of its own", async () => {
  const seen = [];
  const afterTool = ({ tool, args }) => void seen.push([tool.name, args.file_path]);
  await outcomeOf(callTool("apply_patch", { input: EDIT }), { extensions: [{ afterTool }] });
  assert.deepEqual(seen, [["apply_patch", undefined], ["write_file", "notes"], ["replace", "src/a"]]);
});

Deno.test("the result shows where each hunk has landed", async () => {
  const tools = inMemory({ f: Array.from({ length: 100 }, (_, index) => `line ${index + 1}\n`).join("") });
  const report = await patch(
    tools,
    ...["*** Update File: f", "@@", "-line 1", "+a", "+b", "+c", "@@", "-line 50", "@@", "-line 100", "+z"],
  );
  assert.equal(
    report.split("\n").slice(2).map((line) => line.trim().replace(/\s*\t/, ":")).join("|"),
    "1:a|...|3:c|4:line 2|...|51:line 49|52:line 51|...|100:line 99|101:z",
  );
});
