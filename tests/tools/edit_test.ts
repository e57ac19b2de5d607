import assert from "node:assert/strict";
import * as fc from "fast-check";
import { bytes, inMemory, onDisk, utf16 } from "./support.ts";

async function after(content, name, args) {
  const memory = inMemory({ "a.txt": content });
  await memory.call(name, { file_path: "a.txt", ...args });
  return typeof content === "string" ? await memory.text("a.txt") : await memory.read("a.txt");
}
const replaced = (content, old_text, new_text, more) => after(content, "replace", { old_text, new_text, ...more });
const written = (content, text, more) => after(content, "write_file", { content: text, ...more });

Deno.test("text with LF matches a file with a BOM and CRLF, which both stay", async () => {
  assert.equal(await replaced("\ufeffa\r\nb\r\nc", "a\nb", "x\ny\nz"), "\ufeffx\r\ny\r\nz\r\nc");
  assert.equal(await replaced("a\r\nb", "b", "b\nc"), "a\r\nb\r\nc");
  assert.equal(await replaced("a\nb\n", "a\r\nb", "x\r\ny"), "x\ny\n");
  assert.equal(await replaced("a\r\nb\r\nc\r\n", "\nb\n", "\n"), "a\r\nc\r\n");
});

Deno.test("in a file of mixed endings each line keeps its own", async () => {
  assert.equal(await replaced("a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "a\nb\nX\nd"), "a\r\nb\nX\r\nd\n");
});

Deno.test("a stray byte survives an edit, and UTF-16 stays UTF-16", async () => {
  assert.deepEqual(await replaced(bytes("a\ncaf", [0xe9], " a1"), "a1", "é"), bytes("a\ncaf", [0xe9], " é"));
  await assert.rejects(replaced(bytes("caf", [0xe9]), "caf\ufffd", "x"), /stands for a byte that is not valid UTF-8/);
  await assert.rejects(replaced(utf16("a\ud800"), "a\ufffd", "x"), /was not found/);
  assert.equal(await replaced("“a” \ufffd\n", '"a" \ufffd', "x"), "x\n");
  for (const order of ["le", "be"]) {
    assert.deepEqual(await replaced(utf16("é\r\nb\ud800", order), "é\nb", "😀\nc"), utf16("😀\r\nc\ud800", order));
  }
});

Deno.test("dollar signs in the new text are written as they are", async () => {
  const text = `echo $$ "$&" $'x' $1`;
  assert.equal(await replaced("a X b", "X", text), `a ${text} b`);
  assert.equal(await replaced("X X", "X", text, { replace_all: true }), `${text} ${text}`);
});

Deno.test("text that occurs twice is refused with its lines, also if loose or overlapping", async () => {
  await assert.rejects(replaced("x\ny\nx\n", "x", "z"), /occurs 2 times in a.txt, at lines 1, 3. Nothing was changed/);
  await assert.rejects(replaced("x \ny\nx  \ny\n", "x\ny", "z"), /occurs 2 times in a.txt, at lines 1, 3/);
  await assert.rejects(replaced("}\n}\n}\n", "}\n}", "z"), /occurs 2 times/);
  await assert.rejects(replaced("} \n} \n} \n", "}\n}", "z"), /occurs 2 times/);
  assert.equal(await replaced("aaaaa", "aa", "b", { replace_all: true }), "bba");
});

Deno.test("a loose match changes only the lines that the model changed", async () => {
  const before = "“title”  \nsay(“hi”)  \nx = 1 – 2\nend’s \n";
  assert.equal(
    await replaced(before, 'say("hi")\nx = 1 - 2\n', 'say("hi")\nx = 3\n'),
    "“title”  \nsay(“hi”)  \nx = 3\nend’s \n",
  );
  assert.equal(await replaced("x = a  \r\nb + 1 \r\n", "a\nb", "a\nc\nd"), "x = a  \r\nc\r\nd + 1 \r\n");
  assert.equal(await replaced("a\nb", "b\n", "c\n"), "a\nc");
  assert.equal(await replaced("a\nb", "b\n", "b\nc\n"), "a\nb\nc");
  assert.equal(await replaced("a\nb \nc\n", "b\n", ""), "a\nc\n");
});

Deno.test("new lines of a loose match get the file's indentation, or the edit is refused", async () => {
  assert.equal(
    await replaced("def f():\n    if a:\n        b()\n", "if a:\n    b()", "if a:\n    if c:\n        b()\nd()"),
    "def f():\n    if a:\n        if c:\n            b()\n    d()\n",
  );
  assert.equal(
    await replaced("\tif a {\n\t\tb()\n", "    if a {\n        b()", "    if a {\n        b(\n            c)"),
    "\tif a {\n\t\tb(\n\t\t\tc)\n",
  );
  await assert.rejects(replaced("a:\n    b\n", "a:\n  b", "a:\n  b:\n    c"), /only with other indentation/);
});

Deno.test("text that is not there gets the most similar lines, or another hint", async () => {
  const code = "import x\n\nfunction total(items) {\n  return sum(items);\n}\n";
  await assert.rejects(replaced(code, "function total(list) {\n  return sum(items)", "x"), {
    message: "old_text was not found in a.txt. The most similar text is:\n" +
      "3 \tfunction total(items) {\n4 \t  return sum(items);",
  });
  await assert.rejects(replaced(code, "nothing alike", "x"), /Read the file again/);
  await assert.rejects(replaced(code, "1 \timport x", "x"), /Leave out the line numbers/);
  await assert.rejects(replaced(code, "", "x"), /old_text is empty/);
  await assert.rejects(replaced(code, "import", "import"), /are the same/);
  await assert.rejects(replaced("a\0b", "a", "c"), /binary/);
});

Deno.test("an edit tells nothing of a file that may not be read", async () => {
  const { call, output } = inMemory({ "a.txt": "token = hunter2" }, { mayRead: () => false });
  await assert.rejects(call("replace", { file_path: "a.txt", old_text: "token = x", new_text: "" }), {
    message: "a.txt may not be read, so it cannot be edited.",
  });
  assert.equal((await output("write_file", { file_path: "a.txt", content: "new" })).change, undefined);
});

Deno.test("a mark for a hidden secret or a stray byte never takes the place of the real value", async () => {
  const file = "key = sk-real-0123456789\nport = 1\n";
  await assert.rejects(
    written(file, "key = [REDACTED]\nport = 2\n"),
    /"key = \[REDACTED\]", "\[REDACTED\]" stands for a secret/,
  );
  await assert.rejects(written(`# [REDACTED]\n${file}`, "key = [REDACTED]\n"), /stands for a secret/);
  await assert.rejects(
    replaced(file, "key = [REDACTED:key]\nport = 1", "key = [REDACTED:key]\nport = 2"),
    /quote only/,
  );
  await assert.rejects(written(bytes("caf", [0xe9], "\n"), "caf\ufffd\nmore\n"), /not valid UTF-8/);
  await assert.rejects(written("a".repeat(2050), `${"a".repeat(2000)} [50 more characters]`), /rest of a long line/);
  assert.equal(await written("mask = [REDACTED]\n", "mask = [REDACTED]\nmore\n"), "mask = [REDACTED]\nmore\n");
});

Deno.test("writing over a file or appending to it follows its encoding and line endings", async () => {
  assert.equal(await written("\ufeffa\r\n", "b\nc\n"), "\ufeffb\r\nc\r\n");
  assert.equal(await written("a\n", "b\r\nc\n"), "b\r\nc\n");
  assert.equal(await written("a\r\nb\n", "c\n"), "c\n");
  assert.deepEqual(await written(utf16("a\r\n"), "é\n", { append: true }), utf16("a\r\né\r\n"));
});

Deno.test("a preview shows the change that the call then makes, and makes none", async () => {
  const { preview, output, text } = inMemory({ "a.txt": "é\nb\n" });
  const args = { file_path: "a.txt", old_text: "b", new_text: "c" };
  const change = { path: "a.txt", before: "é\nb\n", after: "é\nc\n" };
  assert.deepEqual(await preview("replace", args), change);
  assert.equal(await text("a.txt"), "é\nb\n");
  assert.deepEqual(await output("replace", args), {
    text: "Replaced 1 occurrence(s) in a.txt, at line 2\n1 \té\n2 \tc",
    change,
  });
  assert.equal(await preview("replace", args), undefined);
  assert.deepEqual(await output("write_file", { file_path: "new/b.txt", content: "é" }), {
    text: "Wrote 2 bytes to new/b.txt",
    change: { path: "new/b.txt", before: null, after: "é" },
  });
});

Deno.test("the model is told when it has replaced a whole file, or seems to make an edit twice", async () => {
  const { call } = inMemory({ "a.txt": "a color\nand more\n" });
  const edit = (new_text) => call("replace", { file_path: "a.txt", old_text: "colour", new_text });
  await assert.rejects(edit("color"), /not found in a.txt, but new_text was, so the edit may be done\./);
  for (const other of ["shade", "or"]) await assert.rejects(edit(other), /not found in a.txt\. /);
  assert.equal(
    await call("write_file", { file_path: "a.txt", content: "new" }),
    "Wrote 3 bytes to a.txt, in place of all the 17 that it had",
  );
});

Deno.test("the change to a large file is the passage that changed", async () => {
  const filler = "filler\n".repeat(50_000);
  const { preview } = inMemory({ "a.txt": `${filler}let x = 1;\n${filler}` });
  assert.deepEqual(await preview("replace", { file_path: "a.txt", old_text: "= 1", new_text: "= 2" }), {
    path: "a.txt",
    before: "let x = 1;\n",
    after: "let x = 2;\n",
    line: 50_001,
  });
});

Deno.test("an edit keeps every other byte of a large file, in each encoding", async () => {
  const filler = "na\u00efve \u{1f600}\n".repeat(10_000);
  const encodings = [bytes, (text) => bytes(text, [0xff]), utf16, (text) => utf16(text, "be")];
  for (const encode of encodings) {
    const edited = await replaced(encode(`${filler}old\n${filler}`), "old", "n\u00e9w");
    assert.deepEqual(edited, encode(`${filler}n\u00e9w\n${filler}`));
  }
  assert.deepEqual(await replaced(bytes("old", [0xff]), "old", "new"), bytes("new", [0xff]));
});

Deno.test("links and modes survive an edit, and a read-only file is refused", async () => {
  await using disk = await onDisk({ "run.sh": "old", "shared": "old", "locked": "old" });
  await Deno.chmod(disk.at("run.sh"), 0o755);
  await Deno.chmod(disk.at("locked"), 0o444);
  await Deno.symlink("run.sh", disk.at("link"));
  await Deno.link(disk.at("shared"), disk.at("twin"));
  const edit = (file_path) => disk.call("replace", { file_path, old_text: "old", new_text: "new" });
  await edit("link");
  await edit("shared");
  await assert.rejects(edit("locked"), /read-only/);
  assert.deepEqual(await disk.contents(), { "run.sh": "new", shared: "new", twin: "new", locked: "old" });
  assert.equal((await Deno.stat(disk.at("run.sh"))).mode & 0o777, 0o755);
});

const anyBytes = fc.array(
  fc.oneof(
    fc.constantFrom([10], [13, 10], [13], [32], [0xe2, 0x80, 0x9c]),
    fc.tuple(fc.integer({ min: 1, max: 0xfd })),
  ),
).map((parts) => parts.flat());
const anyLines = fc.array(fc.string({ unit: fc.constantFrom("a", "$", "&", "é", "😀", " ") }), {
  minLength: 1,
  maxLength: 4,
});

Deno.test("an edit leaves every other byte alone, whether it matches exactly or loosely", async () => {
  const endings = fc.constantFrom("\n", "\r\n");
  await fc.assert(
    fc.asyncProperty(
      anyBytes,
      anyBytes,
      anyLines,
      anyLines,
      endings,
      fc.boolean(),
      async (head, tail, old, fresh, ending, loose) => {
        const block = (lines, name) => lines.map((line, index) => `${name}${index}${line};`);
        const [from, to] = [block(old, "old"), block(fresh, "new")];
        const file = (lines) => bytes(head, ending, lines.join(ending), ending, tail);
        const quoted = from.map((line) => loose ? `${line}\t` : line).join("\n");
        assert.deepEqual(await replaced(file(from), quoted, to.join("\n")), file(to));
      },
    ),
    { seed: 2, numRuns: 300 },
  );
});

Deno.test("replace_all does what the language's own does", async () => {
  const text = (minLength) => fc.string({ unit: fc.constantFrom("a", "b", "\n", "é"), minLength, maxLength: 4 });
  await fc.assert(
    fc.asyncProperty(fc.array(text(0), { minLength: 2 }), text(1), text(0), async (parts, from, to) => {
      fc.pre(from !== to);
      const content = parts.join(from);
      const expected = content.replaceAll(from, to);
      assert.equal(await replaced(content, from, to, { replace_all: true }), expected);
      const crlf = (text) => `${text}#\n`.replaceAll("\n", "\r\n");
      assert.equal(
        await replaced(crlf(content), from, to, { replace_all: true }),
        `${content}#\n`.replaceAll(from, to).replaceAll("\n", "\r\n"),
      );
    }),
    { seed: 3, numRuns: 300 },
  );
});

Deno.test("a patch shows each of its files, with moves and deletions", async () => {
  const { preview, output } = inMemory({ a: "1\n", b: "2\n", c: "3\n" });
  const sections =
    "*** Update File: a\n@@\n-1\n+one\n*** Update File: b\n*** Move to: d\n@@\n-2\n+two\n*** Delete File: c";
  const args = { input: `*** Begin Patch\n${sections}\n*** End Patch` };
  const changes = [
    { path: "a", before: "1\n", after: "one\n" },
    { path: "d", before: "2\n", after: "two\n", movedFrom: "b" },
    { path: "c", before: "3\n", after: "", isDeleted: true },
  ];
  assert.deepEqual(await preview("apply_patch", args), changes);
  assert.deepEqual((await output("apply_patch", args)).changes, changes);
});
