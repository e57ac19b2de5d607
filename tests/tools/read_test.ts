import assert from "node:assert/strict";
import { callTool, callTools, say } from "../../testing.ts";
import { scriptedAgent } from "../support/agent.ts";
import * as fc from "fast-check";
import { bytes, inMemory, makeFifo, onDisk, toolbox, utf16 } from "./support.ts";

const read = (content, args, overrides) =>
  inMemory({ "a.txt": content }, overrides).call("read_file", { file_path: "a.txt", ...args });

Deno.test("a file reads the same however it was saved", async () => {
  const saved = [
    "één\n日本\n",
    "één\n日本",
    "\ufefféén\r\n日本\r\n",
    "één\r\n日本\n",
    utf16("één\r\n日本"),
    utf16("één\n日本\n", "be"),
  ];
  for (const content of saved) {
    assert.equal(await read(content), "File: a.txt (2 lines)\nShowing lines 1-2\n1 \téén\n2 \t日本");
  }
});

Deno.test("a stray byte does not make a file binary, but a NUL does", async () => {
  assert.match(await read(bytes("caf", [0xe9], "\n")), /1 \tcaf\ufffd$/);
  assert.equal(await read(bytes("PK", [0, 1])), "Binary file: a.txt (4 bytes)");
});

Deno.test("a page says where to continue, and the edges of a file are explained", async () => {
  assert.equal(
    await read("a\nb\nc\nd\n", { offset: 2, limit: 2 }),
    "File: a.txt (4 lines)\nShowing lines 2-3\n2 \tb\n3 \tc\n[More lines follow. Continue with offset=4.]",
  );
  assert.match(await read("x\n".repeat(2001)), /Continue with offset=2001\.\]$/);
  assert.equal(await read(""), "File: a.txt (0 lines)\nThe file is empty.");
  await assert.rejects(read("a\n", { offset: 5 }), /offset 5 is past the end: a.txt has 1 lines/);
  await assert.rejects(read("a\n", { offset: -5 }), /cannot be negative/);
});

Deno.test("following the pages gives every line once, and no page passes the limit", async () => {
  const line = fc.string({ unit: "grapheme", maxLength: 60, size: "max" });
  await fc.assert(
    fc.asyncProperty(fc.array(line, { minLength: 1, maxLength: 80, size: "max" }), async (lines) => {
      const seen = [];
      for (let offset = 1; offset;) {
        const page = await read(`\ufeff${lines.join("\r\n")}\r\n`, { offset }, { maxResultChars: 1500 });
        assert.ok(page.length <= 1500);
        seen.push(...page.split("\n").flatMap((row) => /^\d+ \t(.*)/s.exec(row)?.[1] ?? []));
        offset = Number(/offset=(\d+)\.\]$/.exec(page)?.[1]);
      }
      assert.deepEqual(seen, lines);
    }),
    { seed: 1, numRuns: 40 },
  );
});

Deno.test("a character or a line ending that straddles two reads stays whole", async () => {
  for (const pad of [1, 2, 3, 4, 5]) {
    const page = await read(`${"x".repeat(128 * 1024 - pad - 1)}\n😀\r\nend`, { offset: 2 });
    assert.equal(page, "File: a.txt (3 lines)\nShowing lines 2-3\n2 \t😀\n3 \tend");
  }
});

Deno.test("a huge line is cut before a word, so that half a secret cannot escape masking", async () => {
  const page = await read(`${"a ".repeat(995)}sk-0123456789abcdefghij ${"b".repeat(3_000_000)}\nnext`);
  assert.match(page, /a a {2}\[3000024 more characters\]\n2 \tnext\n\[Long lines are cut/);
});

Deno.test("the first page of an endless file takes a bounded number of reads", async () => {
  let reads = 0;
  const files = {
    stat: () => Promise.resolve({ kind: "file", size: 2 ** 40 }),
    readBytes: (_, { length }) => Promise.resolve((reads++, new Uint8Array(length).fill(10))),
  };
  assert.match(
    await toolbox({ files }).call("read_file", { file_path: "log", limit: 1 }),
    /^File: log \(1099511627776 bytes/,
  );
  assert.ok(reads <= 10);
});

Deno.test("a small file takes one call to the file system", async () => {
  const calls = [];
  const files = { readBytes: (path) => Promise.resolve((calls.push(path), bytes("a"))) };
  await toolbox({ files }).call("read_file", { file_path: "a.txt" });
  assert.deepEqual(calls, ["/work/a.txt"]);
});

Deno.test("what is not a regular file is refused with the next step, and never waited for", async () => {
  await using disk = await onDisk({ "src/": "" });
  await makeFifo(disk.at("pipe"));
  await assert.rejects(disk.call("read_file", { file_path: "nope" }), /File not found: nope. Use glob/);
  await assert.rejects(disk.call("read_file", { file_path: "src" }), /src is a folder. Use list_directory/);
  for (const name of ["read_file", "write_file", "replace"]) {
    const args = { file_path: "pipe", content: "", old_text: "a", new_text: "b" };
    await assert.rejects(disk.call(name, args), /pipe is a pipe, socket or device/);
  }
  await assert.rejects(disk.call("search_file_content", { pattern: "a", directory: "pipe" }), /is a pipe/);
  await Deno.symlink("src", disk.at("link"));
  assert.equal(
    await disk.call("list_directory", { recursive: true }),
    "Directory: .\n[DIR]  src/\n[LINK] link\n[SPECIAL] pipe",
  );
});

Deno.test("a listing has folders first, ignores case, and opens neither dependencies nor protected folders", async () => {
  const contents = {
    "b.txt": "12",
    "A.txt": "",
    ".hidden": "",
    "src/c.ts": "1",
    "node_modules/x/y": "",
    "keys/id": "",
  };
  const { call } = inMemory(contents, { mayRead: (path) => path !== "/work/keys" });
  const top = "Directory: .\n[DIR]  keys/\n[DIR]  node_modules/\n[DIR]  src/\n" +
    "[FILE] .hidden (0 bytes)\n[FILE] A.txt (0 bytes)\n[FILE] b.txt (2 bytes)";
  assert.equal(await call("list_directory"), top);
  assert.equal(await call("list_directory", { recursive: true }), `${top}\n[FILE] src/c.ts (1 bytes)`);
  await assert.rejects(call("list_directory", { directory_path: "b.txt" }), /b.txt is not a folder/);
});

Deno.test("a long listing is cut, and accounts for every entry", async () => {
  const contents = Object.fromEntries(Array.from({ length: 500 }, (_, index) => [`file${index}`, ""]));
  const listing = await inMemory(contents, { maxResultChars: 2000 }).call("list_directory");
  assert.ok(listing.length <= 2000);
  assert.equal(listing.match(/\[FILE\]/g).length + Number(/with (\d+) more in \./.exec(listing)[1]), 500);
});

Deno.test("a page deep in a large file has the right lines, wherever the reads end", async () => {
  // U+010A and U+020A hold bytes that differ from a newline in one bit, or in UTF-16 are one.
  const lines = Array.from({ length: 120_000 }, (_, index) => `${index + 1}\v${"\u010a\u020a".repeat(index % 9)}`);
  let size = 0;
  const atSeam = lines.findIndex((line) => (size += new TextEncoder().encode(line).length + 1) > (128 + 1024) * 1024);
  for (const content of [lines.join("\n"), `${lines.join("\r\n")}\r\n`, utf16(lines.join("\n"))]) {
    const tools = inMemory({ "a.txt": content });
    const page = (offset) => tools.call("read_file", { file_path: "a.txt", offset, limit: 1 });
    for (const offset of [atSeam, atSeam + 1, atSeam + 2, lines.length]) {
      const [heading, , line] = (await page(offset)).split("\n");
      assert.deepEqual([heading, line], ["File: a.txt (120000 lines)", `${offset} \t${lines[offset - 1]}`]);
    }
    await assert.rejects(page(200_000), /has 120000 lines/);
  }
});

Deno.test("an image is shown to the model, and other files that are not text are only named", async () => {
  const png = (height) => bytes([0x89], "PNG\r\n\x1a\n\0\0\0\rIHDR", [0, 0, 0, 1, 0, 0, height >> 8, height & 255]);
  const noise = Uint8Array.from({ length: 5000 }, (_, index) => 1 + index * 97 % 255);
  const { output } = inMemory({ shot: png(1), "tall.png": png(9000), "a.pdf": "%PDF-1.4\n1 0 obj", noise });
  const read = (file_path) => output("read_file", { file_path });
  assert.deepEqual(await read("shot"), {
    text: "Image: shot (image/png, 24 bytes)",
    images: [{ data: btoa(String.fromCharCode(...png(1))), mimeType: "image/png", uri: "shot" }],
  });
  assert.match(await read("tall.png"), /too large to show/);
  for (const name of ["a.pdf", "noise"]) assert.match(await read(name), /^Binary file/);
});

Deno.test("a source file whose name starts with .env is readable", async () => {
  const names = ["src/.env.d.ts", ".env.mjs", ".env.schema.json", ".env.local", ".env.test"];
  const script = [callTools(...names.map((file_path) => callTool("read_file", { file_path }))), say("Done")];
  await using t = scriptedAgent(script, { files: Object.fromEntries(names.map((name) => [name, "x"])) });
  await t.agent.chat("Go");
  assert.deepEqual(t.agent.lastTurn.toolCalls.map(({ outcome }) => outcome), ["ok", "ok", "ok", "denied", "denied"]);
});
