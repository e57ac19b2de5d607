import assert from "node:assert/strict";
import { requireLoopbackOnly } from "../../scripts/bench/isolation.ts";
import { ModelServer } from "../../scripts/bench/model_server.ts";
import { withRatios } from "../../scripts/bench/peers/compare.ts";
import { mediansOf } from "../../scripts/bench/samples.ts";
import { calling } from "../../scripts/bench/script.ts";

Deno.test("the benchmark refuses a network besides loopback", () => {
  requireLoopbackOnly([{ name: "lo" }]);
  assert.throws(() => requireLoopbackOnly([{ name: "lo" }, { name: "eth0" }]), /besides loopback: eth0/);
});

Deno.test("a run counts only if it made every request and sent back each result", async () => {
  await using server = new ModelServer();
  const post = async (messages) =>
    await (await fetch(server.url, { method: "POST", body: JSON.stringify({ messages }) })).text();
  async function play(content) {
    server.load(calling([{ name: "read", args: {}, expect: "the text" }]));
    const [tool_call_id] = (await post([])).match(/call_\d\w+/);
    assert.throws(() => server.checkedExchange(), /1 requests in place of 2/);
    await post([{ role: "tool", tool_call_id, content }]);
    return server.checkedExchange();
  }
  assert.match((await play("all the text")).lastRequest, /all the text/);
  await assert.rejects(play("No such file"), /read should give "the text"/);
});

Deno.test("ratios are of medians, to the fastest peer that did the work", () => {
  const row = (isOurs, times, error) => ({
    isOurs,
    ...mediansOf({ samples: times.map((wallMs) => ({ wallMs })), error }),
  });
  const rows = [row(true, [900, 40, 50]), row(false, [90, 110]), row(false, [400]), row(false, [1], "failed")];
  assert.deepEqual(withRatios(rows).map(({ ratio }) => ratio), [0.5, 1, 4, undefined]);
});
