import assert from "node:assert/strict";
import { callTool, say } from "../../testing.ts";
import { scriptedAgent } from "../support/agent.ts";
import { inMemory, onDisk } from "./support.ts";

async function replaced(content, old_text, new_text, file_path = "f") {
  const { call, text } = inMemory({ [file_path]: content });
  const report = await call("replace", { file_path, old_text, new_text });
  return { report, text: await text(file_path) };
}

Deno.test("characters that the model only misquoted stay as the file has them", async () => {
  const cases = [
    ["'It’s a colour'", "'It's a colour'", "'It's a color'", "'It’s a color'"],
    ["say “hello” – now…", 'say "hello" - now...', 'shout "bye" - later...', "shout “bye” – later…"],
    ["10\u00a0km ﬁrst run", "10 km first run", "10 km first walk", "10\u00a0km ﬁrst walk"],
    ["cafe\u0301 open", "café open", "café shut", "cafe\u0301 shut"],
    ["a\u{e0041}\u{e0042} = 1", "a = 1", "a = 2", "a\u{e0041}\u{e0042} = 2"],
    ["one  \ntwo", "one\ntwo", "1\ntwo", "1  \ntwo"],
    ["it’s here", "it's here", "gone", "gone"],
  ];
  for (const [content, old, wanted, result] of cases) assert.equal((await replaced(content, old, wanted)).text, result);
  await assert.rejects(replaced("'It’s'", "'It's'", "'It' + 'x'"), /copy their tabs, spaces, quotes and dashes/);
});

Deno.test("no text of our own display gets into a file, unless the model says that it means it", async () => {
  const { call, text } = inMemory({ "a.py": "x = 1\n" });
  const displayed = [
    "1 \tx = 1\n",
    "     1\tx = 1\n",
    "1\ta\n2\tb\n3\tc\n",
    "key = [REDACTED]",
    "a[3 invisible characters]",
    "\ufffd",
  ];
  for (const content of displayed) {
    await assert.rejects(call("write_file", { file_path: "new.py", content }), /was not written/);
    await assert.rejects(call("write_file", { file_path: "a.py", content, append: true }), /was not written/);
    await assert.rejects(call("replace", { file_path: "a.py", old_text: "x = 1", new_text: content }), /not written/);
  }
  await call("write_file", { file_path: "rows.tsv", content: "1\ta\n2\tb\n3\tc\n" });
  await call("replace", { file_path: "a.py", old_text: "1", new_text: "'[REDACTED]'", literal: true });
  await call("replace", { file_path: "a.py", old_text: "x = '[REDACTED]'", new_text: "y = '[REDACTED]'" });
  assert.equal(await text("a.py"), "y = '[REDACTED]'\n");
});

Deno.test("a comment cannot stand in for the text that an edit leaves out", async () => {
  const long = "value = 1\n".repeat(200);
  const write = (line) => inMemory({ f: long }).call("write_file", { file_path: "f", content: `a = 1\n${line}\n` });
  const elisions = [
    "# ... rest of the file unchanged ...",
    "  // ... existing code ...",
    "/* The rest of the class remains the same */",
    "<!-- remaining sections omitted… -->",
    "... (unchanged)",
    "  // ...",
    "{/* … */}",
  ];
  for (const line of elisions) await assert.rejects(write(line), /stands for text that is left out/, line);
  for (
    const line of [
      "    ...",
      "  ...existing,",
      "# Check for existing users...",
      "  ...previous.items,",
      "# The rest of the file is parsed lazily",
    ]
  ) {
    await write(line);
  }
  await assert.rejects(replaced(long, long, "// ... existing code ..."), /left out/);
});

Deno.test("no write that somebody else makes during an edit is lost", async () => {
  await using t = await onDisk({ big: `start\n${"filler line\n".repeat(1_000_000)}` });
  const splice = t.files.splice;
  let appended = 0;
  const files = {
    ...t.files,
    async splice(...args) {
      const editing = splice(...args);
      editing.catch(() => {});
      // The staging file shows that the edit has passed its first check.
      const isCopying = () => [...Deno.readDirSync(t.path)].length > 1;
      let isOver = false;
      editing.finally(() => isOver = true).catch(() => {});
      while (!isOver && !isCopying()) await new Promise((resolve) => setTimeout(resolve));
      Deno.writeTextFileSync(`${t.path}/big`, `other ${++appended}\n`, { append: true });
      await editing;
    },
  };
  for (let round = 0; round < 3; round++) {
    await t.tools({ files }).call("replace", { file_path: "big", old_text: "start", new_text: "start." })
      .catch((error) => assert.match(error.message, /changed while it was being edited/));
  }
  assert.equal((await Deno.readTextFile(`${t.path}/big`)).slice(-24), "other 1\nother 2\nother 3\n");
});

Deno.test("an edit shows the lines around it", async () => {
  const { report } = await replaced("1\n2\n3\nfour\n5\n6\n7\n", "four", "4");
  assert.equal(
    report,
    "Replaced 1 occurrence(s) in f, at line 4\n2 \t2\n3 \t3\n4 \t4\n5 \t5\n6 \t6",
  );
  assert.equal((await replaced("a\n", "a", "b\n".repeat(500))).report.split("\n").length, 12);
});

Deno.test("the model is told if its edit broke JSON, YAML or TOML that parsed before", async () => {
  const warning = async (...args) => /Warning: .* valid (\w+)/.exec((await replaced(...args)).report)?.[1];
  assert.equal(await warning('\ufeff{"a": 1}', "1", "1,", "package.json"), "JSON");
  assert.equal(await warning('{"a": 1} // note', "1", "", "b.JSON"), "JSON");
  assert.equal(await warning("a: 1\nb: 2\n", "b", "a", "c.yml"), "YAML");
  assert.equal(await warning("a: !Ref x\nb: 2\n", "2", "[2", "c.yaml"), "YAML");
  assert.equal(await warning("[a]\r\nb = 1\r\n", "1", "one", "Cargo.toml"), "TOML");
  assert.equal(await warning('{"a": 1}', "1", "1, // note\n", "tsconfig.json"), undefined);
  assert.equal(await warning("a: 1\n---\nb: 2\n", "2", "!Ref x", "c.yaml"), undefined);
  assert.equal(await warning("{{ if a }}: [\n", "a", "b", "chart.yaml"), undefined);
  assert.match(await inMemory().call("write_file", { file_path: "n.json", content: "{" }), /n.json is not valid JSON/);
});

Deno.test("a name that looks the same is offered, and gets no twin", async () => {
  const { call } = inMemory({ "Shot 9\u202fAM.txt": "a", "cafe\u0301/menu": "m", "README.md": "" });
  await assert.rejects(call("read_file", { file_path: "Shot 9 AM.txt" }), /Did you mean "Shot 9\\u202fAM.txt"\?/);
  await assert.rejects(call("read_file", { file_path: "readme.md" }), /Did you mean "README.md"\?/);
  await assert.rejects(call("write_file", { file_path: "Shot 9 AM.txt", content: "" }), /looks the same/);
  await assert.rejects(call("write_file", { file_path: "café/new", content: "" }), /Use "cafe\\u0301\/new"/);
  await call("write_file", { file_path: "Shot 10 AM.txt", content: "" });
});

Deno.test("invisible characters are counted for the model, and flags stay", async () => {
  const flag = "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}";
  const files = { f: `a\u{e0068}\u{e0069} b\u{e0100}\u{e0101}\u{e0102} ${flag} ❤\ufe0f` };
  await using t = scriptedAgent([callTool("read_file", { file_path: "f" }), say("Done")], { files });
  await t.agent.chat("Go");
  assert.equal(t.results()[0].split("\t")[1], `a[2 invisible characters] b[3 invisible characters] ${flag} ❤\ufe0f`);
});

Deno.test("a failed edit says so if the file is empty, or has only carriage returns", async () => {
  await assert.rejects(replaced("", "a", "b"), /The file is empty/);
  await assert.rejects(replaced("a\rb\r", "a\nb", "c"), /carriage return alone/);
});
