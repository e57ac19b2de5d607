import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { answerView } from "../../src/views/report/answer.ts";
import { htmlReport } from "../../src/views/report/page.ts";
import { patchView, readPatch } from "../../src/views/report/patch.ts";
import { textReport } from "../../src/views/report/text.ts";
import { buildTimeline } from "../../src/views/report/timeline.ts";
import { readReplayEvents } from "../../src/records/replay/decode.ts";
import { verifyReplay } from "../../src/records/replay/verify.ts";
import { tempWorkspace } from "../support/workspace.ts";
import { answered, recorded, reply, started, step } from "./events.ts";

async function reportsOf(bodies, edit = (text) => text) {
  await using work = await tempWorkspace();
  const { path, text } = await recorded(work, bodies);
  Deno.writeTextFileSync(path, edit(text));
  const timeline = buildTimeline(readReplayEvents(path));
  const page = htmlReport(timeline, verifyReplay(path));
  const words = page.replace(/<style>[^]*<\/style>/, "").replace(/<[^>]*>/g, " ").replaceAll("&#34;", '"');
  return { page, words: words.replace(/\s+/g, " "), text: textReport(timeline) };
}

const RUN = [
  started(),
  { type: "turn_started", content: "Fix the sum" },
  ...step("c1", "replace", { file_path: "sum.js" }, {
    change: { path: "sum.js", before: "a\n-\n", after: "a\n+\n", line: 7 },
  }),
  ...step("c2", "run_shell_command", { command: "git push" }, { outcome: "denied" }, {
    outcome: "deny",
    reason: "user-rule:run_shell_command",
    matched_rule: { tool: "run_shell_command", action: "deny" },
  }),
  {
    type: "command_completed",
    stage: "verify",
    command: "npm test",
    exit_code: 0,
    duration_ms: 1500,
    output: "1 passed",
  },
  ...answered("Fixed."),
];

Deno.test("the page has the outcome, totals, diffs, decisions with their rules, and command output", async () => {
  const { words } = await reportsOf(RUN);
  for (
    const part of [
      "Succeeded Fixed.",
      "Steps 3 Tool calls 2 Failed / denied 0 / 1 Tokens in 300 Tokens out 30",
      "@@ -7,2 +7,2 @@ a -- ++",
      'deny in workspace-write: user-rule:run_shell_command rule {"tool":"run_shell_command","action":"deny"}',
      "verify: npm test (exit 0, 1.5 s) 1 passed",
      "Step 1 100 in · 10 out · 45 ms",
      "hash chain intact",
    ]
  ) assert.ok(words.includes(part), `${part} is not in ${words}`);
});

Deno.test("the terminal gets a line for each step and call", async () => {
  assert.deepEqual((await reportsOf(RUN)).text.split("\n"), [
    "Session session-1, test-model, 2027-01-01T00:00:00.000Z",
    "* Prompt: Fix the sum",
    "Step 1 (45 ms, 110 tokens)",
    "    ok        replace sum.js [allow: mode-preset:workspace-write]",
    "Step 2 (35 ms, 110 tokens)",
    "    denied    run_shell_command git push [deny: user-rule:run_shell_command]",
    "* verify: npm test (exit 0, 1.5 s): 1 passed",
    "Step 3 (5 ms, 110 tokens) Fixed.",
    "Outcome: ok (3 steps, 330 tokens, 160 ms)",
  ]);
});

Deno.test("a record that stops early, or that was edited, does not read as a plain success", async () => {
  assert.match((await reportsOf(RUN.slice(0, 7))).words, /Unfinished.* unknown replace .*ends before this call does/);
  const { words } = await reportsOf(RUN, (text) => text.replace("git push", "git pull"));
  assert.match(words, /This record fails its check.* hash chain line \d+: the line was edited/);
});

Deno.test("a run whose setup failed is reported as that, though it had no turn", async () => {
  const setup = {
    type: "command_completed",
    stage: "setup",
    command: "npm ci",
    exit_code: 1,
    duration_ms: 5,
    output: "",
  };
  assert.match((await reportsOf([started(), setup, { type: "session_ended" }])).words, /Failed: setup_failed npm ci/);
});

Deno.test("recorded text adds no tag or attribute to the page, and no control character to a terminal", async () => {
  const runWith = (text) => [
    { ...started(text), model: text },
    { type: "turn_started", content: text },
    { type: "assistant_thought_chunk", chunk: text },
    ...reply(text, [], { agent: text }),
    ...step(text, text, { [text]: text }, { content: text, change: { path: text, before: null, after: text } }, {
      reason: text,
      matched_rule: { tool: text },
    }),
    { type: "warning", message: text },
    { ...answered(text).at(-1), status: "error", error: { type: text, message: text } },
  ];
  const hostile = await reportsOf(runWith(`"'></title></pre><script>alert(1)</script><img src=x>\x1b]0;x\x07\u202e`));
  const tags = ({ page }) => page.match(/<[^>]*>/g);
  assert.deepEqual(tags(hostile), tags(await reportsOf(runWith("plain"))));
  for (const character of "\x1b\x07\u202e") assert.equal((hostile.page + hostile.text).includes(character), false);
});

Deno.test("the page's policy allows its own style sheet and nothing else, and it refers to no other file", async () => {
  const { page } = await reportsOf(RUN);
  const hash = createHash("sha256").update(/<style>([^]*)<\/style>/.exec(page)[1]).digest("base64");
  assert.ok(
    page.includes(`content="default-src 'none'; style-src 'sha256-${hash}'; base-uri 'none'; form-action 'none'"`),
  );
  assert.doesNotMatch(page, /<script|<link|\b(src|style)=|href="[^#]|url\(/);
});

Deno.test("a patch's secrets are redacted under any sign, and its lines are still counted", async () => {
  const [begin, end] = ["BEGIN", "END"].map((edge) => `-----${edge} PRIVATE KEY-----`);
  const body = "Zq7".repeat(21);
  const hunks = {
    "+0 −3": `@@ -1,3 +0,0 @@\n-${begin}\n-${body}\n-${end}`,
    "+3 −0": `@@ -0,0 +1,3 @@\n+${begin}\n+${body}\n+${end}`,
    "+1 −1": `@@ -1,3 +1,3 @@\n ${begin}\n-${body}\n+${body}A\n ${end}`,
    "+0 −1": "@@ -1,1 +0,0 @@\n-eyJZq7Zq7.Zq7Zq7.Zq7Zq7",
  };
  for (const [counts, hunk] of Object.entries(hunks)) {
    await using work = await tempWorkspace({ patch: `diff --git a/key b/key\n--- a/key\n+++ b/key\n${hunk}\n` });
    const words = patchView(readPatch(work.at("patch"))).source.replace(/<[^>]*>/g, "");
    assert.doesNotMatch(words, /Zq7/);
    assert.ok(words.includes(counts), words);
  }
});

Deno.test("the answer's Markdown is rendered, but none of it can run, load or link to anything", async () => {
  const answerIn = async (text) =>
    /<div class="answer">(.*?)<\/div>/s.exec((await reportsOf([started(), ...answered(text)])).page)?.[1];
  assert.equal(
    await answerIn("# Done\n\n**Two** `a<b` & *more*\n\n3. one\n   - ~~two~~\n\n```js\n<x>\n```\n\n|a|\n|-|\n|b|"),
    '<h3>Done</h3><p><strong>Two</strong> <code>a&#60;b</code> &#38; <em>more</em></p><ol start="3"><li>one<ul><li><s>two</s></li></ul></li></ol>' +
      '<pre class="code">&#60;x&#62;</pre><table><tr><th>a</th></tr><tr><td>b</td></tr></table>',
  );
  const hostile = await answerIn(
    '<script>go()</script>\n\n![a](http://host.invalid/a) [docs](javascript:go()) <a href="x">b</a> <http://host.invalid> [c][d]\n\n[d]: data:,x',
  );
  assert.deepEqual([...new Set(hostile.match(/<\w[^>]*>/g))], ["<p>", "<code>"]);
  assert.match(hostile, /docs \(<code>javascript:go\(\)<\/code>\)/);
  assert.match(answerView(`${">".repeat(30_000)} deep`).source, /deep/);
});
