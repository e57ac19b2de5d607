import assert from "node:assert/strict";
import { runContest } from "../../src/run/candidates/contest.ts";

const ok = (changed_lines) => ({ status: "ok", changed_lines });
const failed = (type = "verification_failed") => ({ status: "error", error: { type } });
const untilCancelled = (signal) =>
  new Promise((resolve) => signal.addEventListener("abort", () => resolve({ status: "cancelled" })));

/** Each try is its result, or a function from its signal to that. */
async function play(tries, options = {}) {
  const seen = { started: [], discarded: [], mostAtOnce: 0 };
  let running = 0;
  const { winner, stoppedBy } = await runContest({
    pending: tries.map((_, index) => index + 1).filter((number) => !options.finished?.has(number)),
    finished: new Map(),
    parallel: 1,
    pick: "first",
    exceededBudget: () => undefined,
    async run(number, signal) {
      seen.started.push(number);
      seen.mostAtOnce = Math.max(seen.mostAtOnce, ++running);
      const one = tries[number - 1];
      const result = await (typeof one === "function" ? one(signal) : one);
      running--;
      return result;
    },
    discard: (number) => Promise.resolve(void seen.discarded.push(number)),
    signal: new AbortController().signal,
    isInterrupted: () => false,
    ...options,
  });
  return { winner, stoppedBy: stoppedBy?.type, ...seen };
}

Deno.test("the first to pass cancels those beside it, and no further one starts", async () => {
  assert.deepEqual(await play([untilCancelled, failed(), ok(), ok()], { parallel: 2 }), {
    winner: 3,
    stoppedBy: undefined,
    started: [1, 2, 3],
    discarded: [2, 1],
    mostAtOnce: 2,
  });
});

Deno.test("a tie for the smallest goes to the earlier try, whichever ends first", async () => {
  const slow = () => new Promise((resolve) => setTimeout(resolve, 0, ok(2)));
  const { winner, discarded } = await play([slow, ok(2), ok(5)], { parallel: 3, pick: "smallest" });
  assert.deepEqual([winner, discarded], [1, [3, 2]]);
});

Deno.test("a failure that any try would meet ends the run, and a model's own does not", async () => {
  const { started, stoppedBy } = await play([failed("runtime_error"), failed("sandbox_unavailable"), ok()]);
  assert.deepEqual([started, stoppedBy], [[1, 2], "sandbox_unavailable"]);
});

Deno.test("a resumed run counts the earlier results, and a recording's tries all run", async () => {
  const finished = new Map([[1, ok(1)]]);
  assert.deepEqual((await play([ok(1), ok(1)], { finished })).started, []);
  const { winner, started } = await play([ok(), failed(), ok()], { isRequired: (number) => number < 3 });
  assert.deepEqual([winner, started], [1, [1, 2]]);
});

Deno.test("an interrupted try is not discarded", async () => {
  const stop = new AbortController();
  const interrupting = () => (stop.abort(), { status: "cancelled" });
  const options = { signal: stop.signal, isInterrupted: () => stop.signal.aborted };
  const { discarded, stoppedBy } = await play([failed(), interrupting, ok()], options);
  assert.deepEqual([discarded, stoppedBy], [[1], "interrupted"]);
});
