import assert from "node:assert/strict";
import { inMemory, onDisk } from "./support.ts";

const search = (tools, args) => tools.call("search_file_content", args);

Deno.test("context lines come in groups, without the path", async () => {
  const tools = inMemory({ a: "1\nhit\n3\nhit\n5\n6\n7\nhit", b: "hit\r\n2\r\n" });
  const expected = "Found 4 match(es):\n1-1\na:2:hit\n3-3\na:4:hit\n5-5\n--\n7-7\na:8:hit\n--\nb:1:hit\n2-2";
  assert.equal(await search(tools, { pattern: "hit", context: 1 }), expected);
});

Deno.test("a regular expression that is sent as a literal still finds its lines", async () => {
  await using t = await onDisk({ a: "def one():\ndef two():\nx.*y\nx-y\n" });
  for (const pattern of ["one|two", "one\\|two", "def \\w+\\(", "^def", "def [a-z]+"]) {
    assert.match(await search(t, { pattern }), /^Found 2 [^]*taken as a regular expression/, pattern);
  }
  assert.equal(await search(t, { pattern: "x.*y" }), "Found 1 match(es):\na:3:x.*y");
  for (const args of [{ pattern: "one|two", regex: false }, { pattern: "a || b" }, { pattern: "f(a|" }]) {
    assert.match(await search(t, args), /^No matches found/);
  }
});

for (
  const [name, init, version] of [["2", [], "2"], ["4", [], "4"], ["2 with SHA-256", ["--object-format=sha256"], "2"]]
) {
  Deno.test(`a tracked file under an ignore pattern is found, with an index of version ${name}`, async () => {
    const names = ["src/a.js", "src/lib/add.js", "src/lib/gone.js", "src/lib/é.js"];
    await using t = await onDisk({
      ".gitignore": "lib/\n",
      "lib/built.js": "hit",
      ...Object.fromEntries(names.map((it) => [it, "hit"])),
    });
    for (const args of [["init", ...init], ["add", "-f", "src"], ["update-index", "--index-version", version]]) {
      assert.ok((await new Deno.Command("git", { args, cwd: t.path }).output()).success);
    }
    await Deno.remove(`${t.path}/src/lib/gone.js`);
    const expected = "Found 3 match(es):\nsrc/a.js:1:hit\nsrc/lib/add.js:1:hit\nsrc/lib/é.js:1:hit";
    for (const tools of [t, t.portable]) {
      assert.equal(await search(tools, { pattern: "hit" }), expected);
      assert.equal(await search(tools, { pattern: "hit", directory: "src" }), expected);
      assert.equal(await tools.call("glob", { pattern: "**/add.js" }), "Found 1 file(s):\nsrc/lib/add.js");
      assert.match(await search(tools, { pattern: "miss" }), /ignored files.* are skipped/);
    }
  });
}

Deno.test("file_pattern takes a list, and brackets in a route match themselves", async () => {
  const names = ["app/[[...slug]]/page.tsx", "app/[id]/route.ts", "app/[...all]/x.md"];
  await using t = await onDisk(Object.fromEntries(names.map((name) => [name, "hit"])));
  for (
    const file_pattern of [
      "*.ts,*.tsx",
      "*.ts *.tsx",
      "*.ts|*.tsx",
      "**/*.ts; **/*.tsx",
      "@(*.ts|*.tsx)",
      "*.{ts,js}, app/**/*.tsx",
    ]
  ) {
    assert.match(await search(t, { pattern: "hit", file_pattern }), /^Found 2 /);
  }
  for (const [index, pattern] of ["app/[[...slug]]/*", "app/[id]/*.[jt]s", "**/[...all]/**"].entries()) {
    assert.equal(await t.call("glob", { pattern }), `Found 1 file(s):\n${names[index]}`);
  }
});

Deno.test("ripgrep's filter by name loses no file that the glob matches", async () => {
  const names = ["test_a.py", "d/test_.py", "d/test_é.py", "d/test_x.", "d/b.js", "d/e/b.ts", "1", "2", "1..2"];
  await using t = await onDisk(Object.fromEntries(names.map((name) => [name, "hit"])));
  const counts = {
    "**/test_*.py": 3,
    "**/test_*": 4,
    "**/*.": 1,
    "**/test_?.py": 2,
    "**/*e*.{py,js}": 3,
    "{**/*.js,d/e/*.{ts,tsx}}": 2,
    "{d,d/e}/b.{js,ts}": 2,
    "{d/*.js,d/e/**}": 2,
    "{1..2}": 2,
  };
  for (const [pattern, count] of Object.entries(counts)) {
    assert.match(await t.call("glob", { pattern }), new RegExp(`^Found ${count} `), pattern);
  }
});
