import assert from "node:assert/strict";
import * as fc from "fast-check";
import { coerceArguments, parseCallArguments, resolveToolName } from "../../src/core/call_arguments.ts";

Deno.test("arguments are repaired without touching the text inside them", () => {
  const cases = [
    [" ", {}],
    ["None", {}],
    ['```json\n{"a": "```"}\n```', { a: "```" }],
    ['"{\\"a\\": 1}"', { a: 1 }],
    ['{"a": "one\n\ttwo"}', { a: "one\n\ttwo" }],
    ['{"a": [1, 2,], "b": "True,]",}', { a: [1, 2], b: "True,]" }],
    [`{'a': True, 'b': None, 'c': 'it\\'s "x"\\n', 'd': "\\d+"}`, { a: true, b: null, c: `it's "x"\n`, d: "\\d+" }],
  ];
  for (const [text, expected] of cases) assert.deepEqual(parseCallArguments(text), expected, text);
  for (const text of ["[1]", "5", '"text"', '{"a":1}{"a":2}', "{a: 1}"]) {
    assert.equal(parseCallArguments(text), undefined, text);
  }
});

Deno.test("arguments that stop early are never completed", async () => {
  const property = fc.property(fc.dictionary(fc.string(), fc.jsonValue()), fc.nat(), (value, cut) => {
    const text = JSON.stringify(value);
    assert.deepEqual(parseCallArguments(text), JSON.parse(text));
    assert.equal(parseCallArguments(text.slice(0, 1 + cut % (text.length - 1))), undefined);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
  assert.equal(parseCallArguments(`{"a": "${'\\"'.repeat(500_000)}`), undefined);
});

Deno.test("values are converted only where the schema asks", () => {
  const schema = {
    type: "object",
    properties: {
      count: { type: "integer" },
      flag: { type: "boolean" },
      list: { type: "array", items: { $ref: "#/$defs/item" } },
      text: { type: "string" },
      either: { type: ["string", "number"] },
      maybe: { anyOf: [{ type: "number" }, { type: "null" }] },
      anything: {},
    },
    required: ["text"],
    $defs: { item: { type: "object", properties: { size: { type: "number" }, next: { $ref: "#/$defs/item" } } } },
  };
  const unchanged = { text: "5", either: "5", anything: "5", unknown: "5" };
  assert.deepEqual(
    coerceArguments(
      { count: "5", flag: "False", list: '[{"size": "1.5", "next": null}]', maybe: "2", ...unchanged },
      schema,
    ),
    { count: 5, flag: false, list: [{ size: 1.5 }], maybe: 2, ...unchanged },
  );
  for (const count of ["1.5", "", "five", "12345678901234567890"]) {
    assert.deepEqual(coerceArguments({ count }, schema), { count });
  }
  assert.deepEqual(coerceArguments({ count: null, text: null, maybe: null }, schema), { text: null, maybe: null });
});

Deno.test("a tool's name is normalised but never guessed", () => {
  const known = ["read_file", "write_file", "a_b", "a-b"];
  for (const name of ["ReadFile", "read-file", " READ FILE ", "readFileTool", "functions.read_file"]) {
    assert.equal(resolveToolName(name, known), "read_file");
  }
  for (const name of ["reed_file", "", "tool", "AB"]) assert.equal(resolveToolName(name, known), undefined);
  assert.equal(resolveToolName("a-b", known), "a-b");
});
