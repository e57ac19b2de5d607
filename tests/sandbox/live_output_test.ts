import assert from "node:assert/strict";
import { LiveOutput } from "../../src/os/process/live_output.ts";

function shownOf(chunks) {
  const shown = [];
  const live = new LiveOutput((text) => shown.push(text));
  for (const chunk of chunks) live.add(new TextEncoder().encode(chunk));
  live.end();
  return shown;
}

Deno.test("live output comes in whole lines, and the last one needs no ending", () => {
  assert.deepEqual(shownOf(["one\ntoken=first", "-half\r", "la", "st"]), ["one\n", "token=first-half\r", "last"]);
});

Deno.test("a flood is sampled without ever showing part of a line", () => {
  const chunk = `-half\n${"whole-half\n".repeat(6000)}whole`;
  const text = shownOf(["whole", ...Array(200).fill(chunk), "-half\n"]).join("");
  assert.ok(text.length < 100 * chunk.length);
  assert.deepEqual(new Set(text.split("\n").filter(Boolean)), new Set(["whole-half"]));
});
