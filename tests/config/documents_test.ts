import assert from "node:assert/strict";
import { parseJsonDocument, updateJsonFile } from "../../src/config/documents/documents.ts";
import { readText } from "../../src/os/files.ts";
import { parseDurationMs } from "../../src/config/duration.ts";
import { splitFrontMatter } from "../../src/config/documents/front_matter.ts";
import { tempWorkspace } from "../support/workspace.ts";
import { makeFifo } from "./support.ts";

Deno.test("a file that could block, is huge or is not UTF-8 is refused with the cause", async () => {
  await using root = await tempWorkspace({ big: "12345", wide: new Uint8Array([0xff, 0xfe, 65, 0]), bom: "\uFEFFa" });
  await makeFifo(root.at("fifo"));

  assert.throws(() => readText(root.at("fifo")), /not a regular file/);
  assert.throws(() => readText(root.at("big"), 4), /it has 5 bytes, and the limit is 4/);
  assert.throws(() => readText(root.at("wide")), /save it as UTF-8/);
  assert.deepEqual(["bom", "none", "big/below"].map((name) => readText(root.at(name))), ["a", undefined, undefined]);
});

Deno.test("malformed JSON is named by line, without what stands around the fault", () => {
  const cases = {
    '{\n"a": 1,\n}': 'f:3: not valid JSON: remove the comma before "}"',
    '{"rules": [\n{"tool": "x"},\n]}': 'f:3: not valid JSON: remove the comma before "]"',
    "// mine\n{}": "f:1: not valid JSON: it cannot hold comments",
    '{"a": [\n1\n': "f:3: not valid JSON: Expected ',' or ']' after array element",
    '{\n"some key": secretsecret}': 'f:2: not valid JSON: unexpected "s"',
    '{"rules": [],\n"rules": []}': 'f:2: the key "rules" is repeated; keep one',
  };
  for (const [text, message] of Object.entries(cases)) assert.throws(() => parseJsonDocument(text, "f"), { message });
});

Deno.test("updating a JSON file keeps other keys, and touches neither a malformed file nor a link", async () => {
  await using root = await tempWorkspace({ "a.json": '{"mine": 1}', "bad.json": "{oops" });
  await Deno.symlink(root.at("a.json"), root.at("link.json"));
  const update = (name) => updateJsonFile(root.at(name), (current) => ({ ...current, mode: "plan" }));

  update("a.json");
  update("new/b.json");
  assert.throws(() => update("bad.json"), /not valid JSON/);
  assert.throws(() => update("link.json"), /symbolic link/);

  assert.deepEqual(await root.contents(), {
    "a.json": '{\n  "mine": 1,\n  "mode": "plan"\n}\n',
    "bad.json": "{oops",
    "new/b.json": '{\n  "mode": "plan"\n}\n',
  });
});

Deno.test("front matter reads the same however it was saved", () => {
  for (const text of ["---\nname: a --- b\n---\nBody\n", "\uFEFF\r\n--- \r\nname: a --- b\r\n---\t\r\nBody\r\n"]) {
    assert.deepEqual(splitFrontMatter(text, "f", assert.fail), { attributes: { name: "a --- b" }, body: "Body\n" });
  }
  assert.deepEqual(splitFrontMatter("---\n---\nBody", "f", assert.fail), { attributes: {}, body: "Body" });
  assert.deepEqual(splitFrontMatter("Body\n---\n", "f", assert.fail), { attributes: {}, body: "Body\n---\n" });
});

Deno.test("prose with a colon does not cost front matter its other attributes", () => {
  const text = "---\ndescription: Use when: asked\nargument-hint: [file] [line]\ntools: [glob]\n---\n";
  assert.deepEqual(splitFrontMatter(text, "f", assert.fail).attributes, {
    description: "Use when: asked",
    "argument-hint": "[file] [line]",
    tools: ["glob"],
  });
});

Deno.test("faulty front matter is reported by its line in the file, and the body still loads", () => {
  const warnings = [];
  const bodies = ["---\na: 1\na: 2\n---\nBody", "---\n- a\n---\nBody", "---\nBody"]
    .map((text) => splitFrontMatter(text, "f", (message) => warnings.push(message)).body);

  assert.deepEqual(bodies, ["Body", "Body", "---\nBody"]);
  assert.deepEqual(warnings, [
    'f:3: the key "a" is repeated; keep one; the front matter was ignored',
    "f: the front matter is not a mapping, so it was ignored",
    'f: the front matter has no closing "---" line, so it was read as text',
  ]);
});

Deno.test("durations take units, and a bare number is seconds", () => {
  const good = [90, "1.5", "500ms", "1h30m", "10 min", "2 Hours"];
  assert.deepEqual(good.map(parseDurationMs), [90_000, 1500, 500, 5_400_000, 600_000, 7_200_000]);
  for (const bad of ["", "0s", -1, "1h30", "1 0m", "m", "10 months", "25d", Infinity]) {
    assert.equal(parseDurationMs(bad), undefined, String(bad));
  }
});
