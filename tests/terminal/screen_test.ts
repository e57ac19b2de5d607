import assert from "node:assert/strict";
import * as fc from "fast-check";
import { tableBlock } from "../../src/terminal/screen/blocks.ts";
import { completionProvider } from "../../src/terminal/screen/completion.ts";
import { Conversation } from "../../src/terminal/screen/conversation.ts";
import { choiceDialog, textDialog } from "../../src/terminal/screen/dialogs.ts";
import { wholeDiff } from "../../src/terminal/screen/calls.ts";
import { createTheme } from "../../src/terminal/screen/theme.ts";
import { Transcript } from "../../src/terminal/screen/transcript.ts";
import { setCapabilities, visibleWidth } from "../../src/libs/terminal_ui.ts";
import { tempWorkspace } from "../support/workspace.ts";

setCapabilities({ images: null, trueColor: false, hyperlinks: false });
const theme = createTheme(true);

// The styles of our own theme. Hidden text, which the inputs below try for, is not among them.
// deno-lint-ignore no-control-regex
const withoutOurStyles = (line) => line.replace(/\x1b\[(?:(?:[0-49]|2[2-9]|3[1-69]);?)+m/g, "");

Deno.test("nobody's text reaches the terminal as a control code, or makes a line too wide", async () => {
  const pieces = [
    "\x1b[8m",
    "\x1b]52;c;aGk=\x07",
    "\x9b2J",
    "\r",
    "\b",
    "\u202e",
    "&#27;[8m",
    "&#x1b;[2J",
    "&#155;",
    "&#13;",
  ];
  const markup = [
    "[a](https://example.com/",
    ")",
    "`",
    "**",
    "\n",
    "\n```\n",
    "| a | b |\n|-|-|\n|",
    "> ",
    "- ",
    "\t",
    "字",
    "👩‍👩‍👧",
    "word ",
  ];
  const texts = fc.array(fc.constantFrom(...pieces, ...markup), { maxLength: 20 }).map((parts) => parts.join(""));
  await fc.assert(
    fc.asyncProperty(texts, fc.integer({ min: 4, max: 60 }), async (text, width) => {
      const conversation = new Conversation(theme);
      await conversation.transcript.prepareMarkdown();
      const call = { call_id: "1", tool: "run_shell_command", args: { command: text } };
      const change = { path: text, before: "", after: text };
      conversation.showInput(text);
      conversation.showRemote(text, { kind: "tool", text });
      conversation.transcript.add(tableBlock([[text, text]], theme));
      conversation.transcript.add(wholeDiff(change, theme));
      const events = [
        { type: "warning", message: text },
        { type: "todos_updated", todos: [{ content: text, status: "pending" }] },
        ...[{}, { change }].flatMap((more) => [
          { type: "tool_requested", ...call },
          { type: "tool_started", ...call },
          { type: "tool_output_chunk", ...call, chunk: text },
          { type: "tool_completed", ...call, outcome: "error", content: text, ...more },
        ]),
        { type: "assistant_thought_chunk", chunk: text },
        { type: "assistant_text_chunk", chunk: text },
      ];
      for (const event of events) {
        conversation.showEvent(event);
        const lines = conversation.transcript.render(width);
        assert.deepEqual(lines.filter((line) => visibleWidth(line) > width), []);
        for (const line of [...lines, ...conversation.renderActivity(width, 0)]) {
          assert.doesNotMatch(withoutOurStyles(line), /[\p{Cc}\u202e]/u);
        }
      }
    }),
    { seed: 1, numRuns: 150 },
  );
});

Deno.test("a frame lays out only what is new, however long the session", () => {
  const transcript = new Transcript(theme);
  let layouts = 0;
  for (let step = 0; step < 500; step++) {
    transcript.add(() => [`step ${++layouts}`], "call");
    transcript.render(80);
  }
  assert.deepEqual([layouts, transcript.render(80).length], [500, 500]);
});

Deno.test("text that a retry made void is taken back", async () => {
  const conversation = new Conversation(theme);
  await conversation.transcript.prepareMarkdown();
  conversation.showEvent({ type: "assistant_text_chunk", chunk: "Void" });
  conversation.showEvent({ type: "llm_call_retrying", reason: "overloaded", delay_ms: 900 });
  conversation.showEvent({ type: "assistant_text_chunk", chunk: "**Costs** $5 or $6" });
  assert.deepEqual(conversation.transcript.render(80).map(withoutOurStyles), [
    "! Trying again in 1 s: overloaded",
    "",
    "Costs $5 or $6",
  ]);
});

Deno.test("a choice is answered only on purpose", () => {
  function answersTo(keys, typing) {
    const answers = [];
    const options = [{ id: "yes", label: "Yes" }, { id: "no", label: "No", key: "3" }];
    const dialog = choiceDialog({ title: "Run?", options }, theme, (id) => answers.push(id));
    for (const key of keys) dialog.handleKey(key, { hasDraft: false, hasPaused: true, ...typing });
    return answers;
  }
  const down = "\x1b[B";
  assert.deepEqual(answersTo(["1", down, "\r"], { hasPaused: false }), []);
  assert.deepEqual(answersTo(["1", "\r"], { hasDraft: true }), []);
  assert.deepEqual(answersTo(["\r", "y", "2", "\x1b[200~1\x1b[201~", down, "x", "\r"]), []);
  assert.deepEqual(answersTo([down, "\r"], { hasDraft: true }), ["yes"]);
  assert.deepEqual(answersTo(["3", "\x1b"]), ["no", undefined]);
});

Deno.test("what is pasted into an answer stays text, with its lines apart", () => {
  const answers = [];
  const dialog = textDialog("Why?", theme, (text) => answers.push(text));
  const typing = { hasDraft: false, hasPaused: true };
  dialog.handleKey("\x1b[200~one\x1b]2;title\x07\rtwo\r\nthree\x1b[201~", typing);
  assert.ok(dialog.block(typing)(80)[1].startsWith("❯ one\\x1b]2;title\\x07 two three"));
  dialog.handleKey("\r", typing);
  assert.deepEqual(answers, ["one\\x1b]2;title\\x07 two three"]);
});

Deno.test("a file whose name holds an escape sequence is not offered", async () => {
  await using work = await tempWorkspace({ "note.txt": "", "no\x1b[2J.txt": "" });
  const provider = completionProvider({ workingDirectory: work.path, complete: () => [] });
  const { items } = await provider.getSuggestions(["read no"], 0, 7, { force: true });
  assert.deepEqual(items.map(({ value }) => value), ["note.txt"]);
});
