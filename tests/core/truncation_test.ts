import assert from "node:assert/strict";
import * as fc from "fast-check";
import { clip, headAndTail, oneLine } from "../../src/base/text.ts";
import { callTool, say } from "../../testing.ts";
import { scriptedAgent, simpleTool } from "../support/agent.ts";

const texts = fc.string({ unit: fc.constantFrom("a", " ", "\n", "好", "😀", "𝄞"), maxLength: 300, size: "max" });
const hasWholeCharacters = (text) => text.isWellFormed() && !text.includes("\ufffd");

for (const cut of [clip, headAndTail, oneLine]) {
  Deno.test(`${cut.name} never gives more than its limit, or half a character`, async () => {
    await fc.assert(
      fc.property(texts, fc.nat(200), (text, limit) => {
        const kept = cut(text, limit);
        assert.ok(kept.length <= limit && hasWholeCharacters(kept));
        if (cut !== oneLine && text.length <= limit) assert.equal(kept, text);
      }),
      { seed: 1, numRuns: 1000 },
    );
  });
}

Deno.test("headAndTail keeps a true start and end, and counts what lay between", async () => {
  await fc.assert(
    fc.property(texts, fc.integer({ min: 50, max: 200 }), (text, limit) => {
      fc.pre(text.length > limit);
      const [head, missing, tail] = headAndTail(text, limit).split(/\n\[… (\d+) characters left out …\]\n/);
      assert.equal(head + text.substr(head.length, Number(missing)) + tail, text);
    }),
    { seed: 1, numRuns: 500 },
  );
});

Deno.test("a tool's result never exceeds its share of the window, or ends in half a character", async () => {
  await fc.assert(
    fc.asyncProperty(texts, fc.nat(400), fc.integer({ min: 20_000, max: 120_000 }), async (text, times, window) => {
      await using t = scriptedAgent([callTool("dump"), say("Done")], {
        extraTools: [simpleTool("dump", () => text.repeat(times))],
        maxContextTokens: window,
      });
      await t.agent.chat("Go");
      const { content } = t.events.find(({ type }) => type === "tool_completed");
      assert.ok(content.length <= Math.min(40_000, Math.round(window * 0.4)) && hasWholeCharacters(content));
    }),
    { seed: 1, numRuns: 40 },
  );
});
