import assert from "node:assert/strict";
import * as fc from "fast-check";
import { bytes, inMemory, makeFifo, onDisk, toolbox, utf16 } from "./support.ts";

/** Calls a tool with ripgrep and without, and gives the result that both must have. */
async function both(disk, name, args) {
  const result = await disk.call(name, args);
  assert.equal(await disk.portable.call(name, args), result, JSON.stringify(args));
  return result;
}
const search = (disk, pattern, more) => both(disk, "search_file_content", { pattern, ...more });
async function glob(disk, pattern, more) {
  return (await both(disk, "glob", { pattern, ...more })).split("\n").slice(1).sort();
}
const empty = (...names) => Object.fromEntries(names.map((name) => [name, ""]));

Deno.test("a glob is anchored, and knows **, braces, hidden files and odd folder names", async () => {
  await using disk = await onDisk(
    empty("a.js", "src/a.js", "src/x/b.js", "src/x/c.ts", "lib/src/c.js", ".ci/d.js", "app/(shop)/[id]/p.tsx"),
  );
  assert.deepEqual(await glob(disk, "src/**/*.js"), ["src/a.js", "src/x/b.js"]);
  assert.deepEqual(await glob(disk, "*.js"), ["a.js"]);
  assert.deepEqual(await glob(disk, "./*/*.js"), [".ci/d.js", "src/a.js"]);
  assert.deepEqual(await glob(disk, "**/[!a].{js,ts}", { directory: "src" }), ["src/x/b.js", "src/x/c.ts"]);
  assert.deepEqual(await glob(disk, "{lib/src,.ci}/*.js"), [".ci/d.js", "lib/src/c.js"]);
  assert.deepEqual(await glob(disk, "**/(shop)/[id]/*.tsx"), ["app/(shop)/[id]/p.tsx"]);
  assert.deepEqual(await glob(disk, disk.at("src/x/*.ts")), ["src/x/c.ts"]);
  assert.deepEqual(await glob(disk, "src/a.js"), ["src/a.js"]);
  assert.match(await both(disk, "glob", { pattern: "*.ts" }), /^No files found. Only \*\*\/ matches at any depth/);
  await assert.rejects(disk.call("glob", { pattern: "*", directory: "nope" }), /Folder not found: nope/);
});

Deno.test("policy is shown the folder that a pattern really leads to", async () => {
  assert.deepEqual(await inMemory().effects("glob", { pattern: "../../keys/*.pem", directory: "src" }), [
    { kind: "read", path: "src/../../keys/", argument: "directory", folder: true },
  ]);
});

Deno.test("recently changed files come first, and the rest by name", async () => {
  await using disk = await onDisk(empty("a", "b", "c", "d"));
  for (const [name, hours] of Object.entries({ a: 100, b: 50, c: 2, d: 1 })) {
    await Deno.utime(disk.at(name), 0, Date.now() / 1000 - hours * 3600);
  }
  assert.equal(await both(disk, "glob", { pattern: "*" }), "Found 4 file(s):\nd\nc\na\nb");
});

Deno.test("ignore files count outside git too, and an ignored folder is searched when it is named", async () => {
  await using disk = await onDisk({
    ".gitignore": "\ufeffdist/\r\n*.log\r\n/src/generated.ts\r\n",
    "src/.gitignore": "!keep.log\n",
    ...empty(
      "dist/x/a.ts",
      "dist/b.log",
      "src/a.log",
      "src/keep.log",
      "src/generated.ts",
      "build/b.ts",
      "node_modules/m/i.ts",
    ),
  });
  assert.deepEqual(await glob(disk, "**/*.{ts,log}"), ["build/b.ts", "src/keep.log"]);
  assert.deepEqual(await glob(disk, "src/*"), ["src/.gitignore", "src/keep.log"]);
  assert.deepEqual(await glob(disk, "dist/**"), ["dist/x/a.ts"]);
  assert.deepEqual(await glob(disk, "**/node_modules/**"), ["node_modules/m/i.ts"]);
});

Deno.test("an ignore file above the repository or the workspace hides nothing", async () => {
  await using disk = await onDisk({
    ".gitignore": "*\n",
    "git/.git/info/exclude": "b\n",
    ...empty("git/a", "git/b", "plain/a"),
  });
  for (const folder of ["git", "plain"]) {
    const workingDirectory = disk.at(folder);
    const portable = disk.tools({ workingDirectory, files: { ...disk.files, ripgrep: undefined } });
    assert.deepEqual(await glob({ ...disk.tools({ workingDirectory }), portable }, "**"), ["a"]);
  }
});

Deno.test("a search is literal unless asked, and finds text however the file was saved", async () => {
  await using disk = await onDisk({
    "bom.txt": "\ufeffa.c é\r\nabc\r\n",
    "latin.txt": bytes([0xe9], "\nA.C É"),
    "sub/wide.md": utf16("x\r\na.c é\r\n"),
    "early.bin": "\0a.c é",
    "late.bin": `a.c é\n${"filler\n".repeat(100_000)}\0`,
    "odd\nname": "-e a.c",
  });
  assert.equal(await search(disk, "a.c é"), "Found 2 match(es):\nbom.txt:1:a.c é\nsub/wide.md:2:a.c é");
  assert.equal(await search(disk, "^a.c$", { regex: true }), "Found 1 match(es):\nbom.txt:2:abc");
  assert.equal(
    await search(disk, "c é", { case_sensitive: false, file_pattern: "*.txt" }),
    "Found 2 match(es):\nbom.txt:1:a.c é\nlatin.txt:2:A.C É",
  );
  assert.equal(await search(disk, "é", { file_pattern: "!*.txt" }), "Found 1 match(es):\nsub/wide.md:2:a.c é");
  assert.equal(await search(disk, "-e"), 'Found 1 match(es):\n"odd\\nname":1:-e a.c');
  assert.equal(await search(disk, "abc", { directory: "bom.txt" }), "Found 1 match(es):\nbom.txt:2:abc");
  assert.match(
    await search(disk, "a.c", { directory: "early.bin" }),
    /^No matches found\.(?:\n\[Binary and ignored.*)?$/,
  );
  assert.match(
    await search(disk, "a.c", { file_pattern: "*.none" }),
    /^No matches found\.(?:\n\[Binary and ignored.*)?$/,
  );
  assert.match(await search(disk, "abc|x", { regex: false }), /^No matches found. The pattern was taken literally/);
  for (const tools of [disk, disk.portable]) {
    await assert.rejects(
      tools.call("search_file_content", { pattern: "a(", regex: true }),
      /not a valid regular expression/,
    );
  }
});

Deno.test("an expression that would backtrack for ages finishes, and a huge line shows its match", async () => {
  await using disk = await onDisk({
    "a.txt": `${"a".repeat(5000)}!\n`,
    "min.js": `${"é ".repeat(500_000)}needle ${"y ".repeat(9000)}`,
  });
  assert.match(await search(disk, "^(a+)+$", { regex: true }), /^No matches found\.(?:\n\[Binary and ignored.*)?$/);
  assert.match(await search(disk, "needle"), /^Found 1 match\(es\):\nmin.js:1:…(é ){75}needle [y ]{200,250}…$/);
});

Deno.test("a file that may not be read shows nowhere, and no link or pipe is followed", async () => {
  const mayRead = (path) => !/\/(\.env|keys\/.*)$/.test(path);
  await using disk = await onDisk({ ".env": "word=1", "keys/id": "word", "a.txt": "word" }, { mayRead });
  await Deno.symlink(".env", disk.at("link.txt"));
  await Deno.symlink("keys", disk.at("linked"));
  await makeFifo(disk.at("pipe"));
  assert.equal(await search(disk, "word"), "Found 1 match(es):\na.txt:1:word");
  for (const directory of ["linked", "link.txt"]) {
    assert.match(await search(disk, "word", { directory }), /^No matches found\.(?:\n\[Binary and ignored.*)?$/);
  }
  assert.match(
    await search(disk, "word", { file_pattern: "linked/*" }),
    /^No matches found\.(?:\n\[Binary and ignored.*)?$/,
  );
  assert.equal(await both(disk, "glob", { pattern: "**" }), "Found 1 file(s):\na.txt");
});

Deno.test("many results are counted in full, and the first by path are shown within the limit", async () => {
  const names = Array.from({ length: 250 }, (_, index) => `f${String(index).padStart(3, "0")}.txt`);
  await using disk = await onDisk(Object.fromEntries(names.map((name) => [name, "hit\nhit\n"])));
  const lines = names.slice(0, 50).flatMap((name) => [`${name}:1:hit`, `${name}:2:hit`]);
  const note = "[400 more match(es) not shown. Narrow pattern, file_pattern or directory.]";
  assert.equal(await search(disk, "hit"), ["Found 500 match(es):", ...lines, note].join("\n"));
  assert.equal(
    await disk.tools({ maxResultChars: 1500 }).call("glob", { pattern: "*" }),
    ["Found 250 file(s):", ...names.slice(0, 100), "[150 more not shown. Narrow the pattern or directory.]"].join("\n"),
  );
});

Deno.test("where ripgrep cannot start the files are walked, and only an allowed path is reported unreadable", async () => {
  const { files } = inMemory({ "a.txt": "word", "closed/b.txt": "word" });
  const ripgrep = () => Promise.reject(new Deno.errors.NotSupported());
  const listDir = (path) => path.includes("closed") ? Promise.reject(new Error("denied")) : files.listDir(path);
  const find = (mayRead) => toolbox({ files: { ...files, ripgrep, listDir }, mayRead }).call("glob", { pattern: "**" });
  assert.equal(await find(() => true), "Found 1 file(s):\na.txt\n[Some files or folders could not be read.]");
  assert.equal(await find((path) => !path.includes("closed")), "Found 1 file(s):\na.txt");
});

Deno.test("a cancelled search stops", async () => {
  const cancel = new AbortController();
  const { call } = inMemory({ "a/b": "x", "c/d": "x" }, {
    signal: cancel.signal,
    mayRead: () => !cancel.abort(new Error("stop")),
  });
  await assert.rejects(call("search_file_content", { pattern: "x" }), /stop/);
});

Deno.test("with ripgrep and without, any tree with any ignore files gives the same files", async () => {
  await using disk = await onDisk();
  const folder = fc.array(fc.constantFrom("a/", "b/", ".c/"), { maxLength: 3 }).map((parts) => parts.join(""));
  const file = fc.tuple(folder, fc.constantFrom("x.ts", "y.log", "X.LOG")).map((parts) => [parts.join(""), ""]);
  const rule = fc.constantFrom(
    "a",
    "b/",
    "/a",
    "*.log",
    "!*.log",
    "!a",
    "!b/",
    "a/b",
    "**/b/x.ts",
    "a/*",
    "b/**",
    "!x.ts",
    "*",
  );
  const ignoreFile = fc.tuple(
    folder,
    fc.constantFrom(".gitignore", ".ignore", ".git/info/exclude"),
    fc.array(rule, { maxLength: 3 }),
  )
    .map(([folder, name, rules]) => [folder + name, rules.join("\n")]);
  let number = 0;
  await fc.assert(
    fc.asyncProperty(
      fc.array(file, { minLength: 8 }),
      fc.array(ignoreFile, { maxLength: 4 }),
      folder,
      async (files, ignores, base) => {
        const directory = `tree${number++}`;
        await disk.write(
          Object.fromEntries([...files, ...ignores].map(([name, text]) => [`${directory}/${name}`, text])),
        );
        await glob(disk, `${base}**`, { directory });
      },
    ),
    { seed: 4, numRuns: 40 },
  );
});
