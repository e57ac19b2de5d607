import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { mergeLines } from "../../src/run/changes/merge.ts";

Deno.test("changes to different lines are both made, however close they are", () => {
  const editors = fc.array(fc.constantFrom("nobody", "model", "setup"), { maxLength: 30 });
  fc.assert(fc.property(editors, (lines) => {
    const text = (...by) =>
      Buffer.from(lines.map((editor, at) => `${by.includes(editor) ? editor : "line"} ${at}\n`).join(""));
    assert.equal(mergeLines(text("setup"), text("setup", "model"), text()).toString(), text("model").toString());
  }));
});

Deno.test("where both changed a line, the model's version stands", () => {
  const [ancestor, changed, target] = ["a\nsetup\nc\nsetup\n", "a\nmodel\nc\nsetup\n", "a\nb\nc\n"].map((text) =>
    Buffer.from(text)
  );
  assert.equal(mergeLines(ancestor, changed, target).toString(), "a\nmodel\nc\n");
});
