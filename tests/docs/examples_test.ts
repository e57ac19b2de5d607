import assert from "node:assert/strict";
import { VERSION } from "../../src/base/version.ts";
import { checkPositionals, parseArguments } from "../../src/views/arguments.ts";
import { COMMON_FLAGS } from "../../src/cli/command.ts";
import { loadCommands } from "../../src/cli/commands.ts";
import topLevel from "../../src/cli/commands/top_level.ts";
import { parseDocument } from "../../src/config/documents/documents.ts";
import { load } from "../spec/support.ts";
import { blocksIn, faultsIn, pages, root } from "./pages.ts";

/** The words of each command in the shell examples. Brackets mark optional words, which count as given. */
const commandLines = blocksIn("sh").flatMap(({ page, text }) =>
  text.replaceAll("\\\n", " ").split("\n").flatMap((line) => {
    const commands = [[]];
    for (const word of line.match(/(?:'[^']*'|"[^"]*"|[^\s'"])+/g) ?? []) {
      if (word.startsWith("#") || word.startsWith(">")) break;
      if (["|", "&&", "||"].includes(word)) commands.push([]);
      else commands.at(-1).push(word.replace(/^['"[]|['"\]]$/g, ""));
    }
    return commands.map((words) => ({ page, text: line, words: words.filter((word) => !/^[A-Z_]+=/.test(word)) }));
  })
);

Deno.test("every spec in the manual loads", async () => {
  // A list is the steps of a workflow.
  const specs = blocksIn("yaml").filter(({ page, text }) => !Array.isArray(parseDocument(text, page)));
  const faults = await faultsIn(specs, ({ page, text }) => {
    const { prompt, parameters = [] } = parseDocument(text, page);
    return load(prompt === undefined ? `prompt: Work.\n${text}` : text, {
      parameters: Object.fromEntries(parameters.filter(({ required }) => required).map(({ name }) => [name, "x"])),
    });
  });
  assert.deepEqual(faults, []);
});

Deno.test("every JSON example parses", async () => {
  const lines = blocksIn("jsonl").flatMap(({ page, text }) => text.trim().split("\n").map((text) => ({ page, text })));
  assert.deepEqual(await faultsIn([...blocksIn("json"), ...lines], ({ text }) => JSON.parse(text)), []);
});

Deno.test("every command line in the manual is one that the program takes", async () => {
  const commands = await loadCommands();
  const ours = commandLines.filter(({ words }) => /(^|\/)agentao$/.test(words[0]));
  const faults = await faultsIn(ours, ({ words: [, ...args] }) => {
    let command = /^\w/.test(args[0] ?? "") ? commands[args.shift()] : topLevel;
    if (command?.subcommands) command = command.subcommands[args.shift()];
    assert.ok(command, "no such command");
    checkPositionals(parseArguments(args, { ...command.flags, ...COMMON_FLAGS }).positionals, command.positionals);
  });
  assert.deepEqual(faults, []);
});

Deno.test("every task that an example runs exists", async () => {
  const { tasks } = JSON.parse(await Deno.readTextFile(new URL("deno.json", root)));
  const runs = commandLines.filter(({ words }) => words[0] === "scripts/deno" && words[1] === "task");
  assert.deepEqual(await faultsIn(runs, ({ words }) => assert.ok(words[2] in tasks, "no such task")), []);
});

Deno.test("every archive, tag and version line in the manual is of this version", async () => {
  const versions = pages.flatMap(({ page, text }) =>
    Array.from(text.matchAll(/agentao(?:-|@v| )(\d+\.\d+\.\d+)/g), ([, text]) => ({ page, text }))
  );
  assert.deepEqual(await faultsIn(versions, ({ text }) => assert.equal(text, VERSION)), []);
});
