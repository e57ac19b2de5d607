import assert from "node:assert/strict";
import { exitCodeOf, prepareRun, runSpec } from "../../mod.ts";
import { load } from "../spec/support.ts";

async function modelsOf(candidates, flags) {
  const text = JSON.stringify({ prompt: "Go", verify: "true", candidates });
  const spec = await load(text, { overrides: flags ? { candidates: flags } : {} });
  return spec.candidates.tries.map(({ model = "-" }) => model).join(" ");
}

Deno.test("each try has its model, and the last repeats", async () => {
  assert.equal(await modelsOf({}), "-");
  assert.equal(await modelsOf({ count: 3, models: ["a", "b"] }), "a b b");
  assert.equal(await modelsOf({ count: 1, models: ["a", "b"] }), "a");
});

Deno.test("--candidates is the number of tries, and --escalate is the last of them", async () => {
  assert.equal(await modelsOf(undefined, { count: 2 }), "- -");
  assert.equal(await modelsOf(undefined, { escalate: "z" }), "- z");
  assert.equal(await modelsOf(undefined, { count: 3, escalate: "z" }), "- - z");
  assert.equal(await modelsOf({ count: 3, models: ["a", "b"] }, { escalate: "z" }), "a b b z");
  await assert.rejects(modelsOf(undefined, { count: 1, escalate: "z" }), /at least 2/);
  await assert.rejects(modelsOf({ count: 64 }, { escalate: "z" }), /at most 64/);
  await assert.rejects(modelsOf(undefined, { count: 1e12, escalate: "z" }), /at most 64/);
});

Deno.test("a bad value is exit 2, and names its field", async () => {
  const cases = [
    [{ count: 2 }, /candidates.*needs verify/, []],
    [{ models: [] }, /candidates\.models.*at least one/],
    [{ count: 65 }, /candidates\.count.*at most 64/],
    [{ models: Array(65).fill("a") }, /candidates\.models.*at most 64/],
    [{ count: 0 }, /candidates\.count/],
    [{ parallel: 0 }, /candidates\.parallel/],
    [{ pick: "best" }, /candidates\.pick/],
    [{ models: [""] }, /candidates\.models/],
  ];
  for (const [candidates, message, verify = "true"] of cases) {
    const { error } = await runSpec({ prompt: "Go", verify, candidates }, { environment: {} });
    assert.equal(exitCodeOf(error), 2);
    assert.match(error.message, message);
  }
  await assert.rejects(prepareRun({ prompt: "Go", verify: "true", candidates: {} }, { environment: {} }), /runSpec/);
});
