import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { inMemory, onDisk, toolbox, utf16 } from "./support.ts";

/** A large file is searched in windows of this many bytes. */
const WINDOW = 1 << 20;

const utf8 = (text) => new TextEncoder().encode(text);
const filler = (length) => `${".".repeat(1023)}\n`.repeat(Math.ceil(length / 1024)).slice(-length);

async function assertEdit(before, args, after, encode = utf8) {
  const memory = inMemory({ "a.txt": encode(before) });
  const output = await memory.output("replace", { file_path: "a.txt", ...args });
  assert.equal(Buffer.compare(await memory.read("a.txt"), encode(after)), 0, `Wrong result of ${JSON.stringify(args)}`);
  return output;
}

Deno.test("a match is found once, with its line, wherever two windows meet", async () => {
  const tail = filler(100_000);
  for (const [encode, seam, backs] of [[utf8, WINDOW, [0, 1, 2, 3]], [utf16, WINDOW / 2, [1]]]) {
    for (const back of backs) {
      const head = filler(seam - back);
      const line = head.split("\n").length;
      const quotes = [["é\nb", "é\nc"], ["\nb", "\nc"], ["é \nb", "é \nc"]];
      for (const [old_text, new_text] of quotes) {
        const [before, after] = [`${head}é\r\nb\r\n${tail}`, `${head}é\r\nc\r\n${tail}`];
        const { text, change } = await assertEdit(before, { old_text, new_text }, after, encode);
        assert.match(text, new RegExp(`^Replaced 1 occurrence\\(s\\) in a.txt, at line ${line}\\b`));
        assert.deepEqual(change, { path: "a.txt", before: "b\r\n", after: "c\r\n", line: line + 1 });
      }
    }
  }
});

Deno.test("the whole of a large file counts for an ambiguity, the strictest fit and the nearest lines", async () => {
  const far = filler(2 * WINDOW);
  const edit = { old_text: "one two\nthree", new_text: "four" };
  await assert.rejects(assertEdit(`one two\nthree\n${far}one two\nthree`, edit, ""), /occurs 2 times .* lines 1, 2051/);
  await assertEdit(`one two \nthree\n${far}one two\nthree`, edit, `one two \nthree\n${far}four`);
  await assert.rejects(assertEdit(`${far}one, two\nthree`, edit, ""), /is:\n2049 \tone, two\n2050 \tthree$/);
});

Deno.test("no preview shows only a part of an edit", async () => {
  const everywhere = { file_path: "a.txt", old_text: "old", new_text: "new", replace_all: true };
  for (const gap of [100_000, 2 * WINDOW]) {
    const { preview } = inMemory({ "a.txt": `old\n${filler(gap)}old\n` });
    assert.equal(await preview("replace", everywhere), undefined);
    assert.equal(await preview("write_file", { file_path: "a.txt", content: "new" }), undefined);
    assert.equal(await preview("write_file", { file_path: "b.txt", content: filler(gap) }), undefined);
  }
});

Deno.test("replace_all keeps its step through one huge line", async () => {
  const line = `${"b".repeat(WINDOW - 5000)}${"a".repeat(100_001)}`;
  const args = { old_text: "aaa", new_text: "x\ny", replace_all: true };
  const far = "c".repeat(2 * WINDOW);
  await assertEdit(`${line}${far}\r\n`, args, `${line.replaceAll("aaa", "x\r\ny")}${far}\r\n`);
});

Deno.test("a large file on disk is edited with no large read and no write of the whole", async () => {
  const far = filler(3 * WINDOW);
  await using disk = await onDisk({ "a.txt": `old\n${far}old\n${far}end`, "b.txt": `${far}old` });
  await Deno.link(disk.at("b.txt"), disk.at("twin"));
  const readBytes = (path, range, spare) => {
    assert.ok(range.length < 2 * WINDOW);
    return disk.files.readBytes(path, range, spare);
  };
  const { call } = disk.tools({ files: { ...disk.files, readBytes, writeBytes: undefined } });
  for (const file_path of ["a.txt", "b.txt"]) {
    await call("replace", { file_path, old_text: "old", new_text: "newer", replace_all: true });
  }
  const expected = { "a.txt": `newer\n${far}newer\n${far}end`, "b.txt": `${far}newer`, twin: `${far}newer` };
  const contents = await disk.contents();
  assert.deepEqual(Object.keys(contents).filter((name) => contents[name] !== expected[name]), []);
});

Deno.test("an edit is not made in a file that somebody else has changed meanwhile", async () => {
  await using disk = await onDisk();
  for (const splice of [disk.files.splice, undefined]) {
    await Deno.writeTextFile(disk.at("a.txt"), "old");
    const readBytes = (...args) =>
      disk.files.readBytes(...args).finally(() => Deno.writeTextFile(disk.at("a.txt"), "their old"));
    const { call } = disk.tools({ files: { ...disk.files, readBytes, splice } });
    await assert.rejects(call("replace", { file_path: "a.txt", old_text: "old", new_text: "new" }), /changed while/);
    assert.deepEqual(await disk.contents(), { "a.txt": "their old" });
  }
});

Deno.test("a file system that cannot splice is not asked for a huge file", async () => {
  const files = { stat: () => ({ kind: "file", size: 2 ** 30 }), realPath: (path) => path };
  await assert.rejects(
    toolbox({ files }).call("replace", { file_path: "a.txt", old_text: "a", new_text: "b" }),
    { message: "This edit of a.txt would rewrite over 100 MiB in memory. Use a command like sed." },
  );
});

Deno.test("a mark may be written over a large file only if one of its lines has it", async () => {
  const write = (content) =>
    inMemory({ "a.txt": `${filler(2 * WINDOW)}a = [REDACTED]\n` }).call("write_file", { file_path: "a.txt", content });
  assert.match(await write("a = [REDACTED]"), /^Wrote 14 bytes to a.txt/);
  await assert.rejects(write("a = [REDACTED]\nb = [REDACTED]"), /in the line "b = \[REDACTED\]"/);
});
