import { oneLine } from "../../base/text.ts";
import { invalidInput } from "../../core/errors.ts";
import type { Memory } from "../../extensions/memory/api.ts";
import type { MemoryRecord, ReviewItem } from "../../extensions/memory/store.ts";
import { type Action, firstWord, oneOf, printList, type SlashCommand } from "../slash_command.ts";
import { confirm } from "../view.ts";
import { counted, localTime } from "../wording.ts";
import type { Workbench } from "../workbench.ts";

const list = listing("List the memories", (memory) => memory.list());

export const clearMemories: Action = {
  summary: "Delete all memories and summaries, after asking",
  async run(bench, _text, signal) {
    const question = "Delete the project's memories, and also your own, which every project uses?";
    if (!await confirm(bench.view, question, signal)) return;
    const { memories, summaries } = await memoryOf(bench).clear();
    bench.view.print(`Deleted ${memoriesOf(memories)} and ${counted(summaries, "summary", "summaries")}.`, "note");
  },
};

export const memory: SlashCommand = {
  name: "memory",
  ...list,
  actions: {
    list,
    user: listing("List your own", (memory) => memory.list("user")),
    project: listing("List the project's", (memory) => memory.list("project")),
    search: { takes: "TEXT", ...listing("List those that hold a text", (memory, text) => memory.search(text)) },
    tag: { takes: "TAG", ...listing("List those with a tag", (memory, tag) => memory.withTag(tag)) },
    delete: {
      takes: "KEY",
      summary: "Delete a memory",
      async run(bench, key) {
        const count = await memoryOf(bench).delete(key);
        if (count === 0) throw invalidInput(`There is no memory "${key}". See /memory`);
        bench.view.print(`Deleted ${memoriesOf(count)}.`, "note");
      },
    },
    clear: clearMemories,
    purge: {
      summary: "Erase for good what was deleted",
      run: async (bench) => bench.view.print(`Erased ${counted(await memoryOf(bench).purge(), "record")}.`, "note"),
    },
    session: {
      summary: "Show the summaries of this session's compactions",
      async run(bench) {
        const summaries = await memoryOf(bench).summaries(bench.agent.sessionId);
        if (summaries.length === 0) bench.view.print("This session has not been summarised.", "note");
        for (const { createdAt, text } of summaries) bench.view.printMarkdown(`**${localTime(createdAt)}**\n\n${text}`);
      },
    },
    status: {
      summary: "Count what is stored",
      async run(bench) {
        const { project, user = 0, summaries, pendingReviews } = await memoryOf(bench).status();
        const counts = { Project: project, User: user, Summaries: summaries, "To review": pendingReviews };
        bench.view.printTable(Object.entries(counts).map(([name, count]) => [name, `${count}`]));
      },
    },
    crystallize: {
      summary: "Suggest memories from what you have said",
      run: async (bench) => printSuggestions(bench, await memoryOf(bench).crystallize(bench.agent.history)),
    },
    review: {
      takes: "[approve|reject ID]",
      summary: "List the suggestions, or decide on one",
      choices: () => ["approve", "reject"],
      async run(bench, typed) {
        const memory = memoryOf(bench);
        if (!typed) return printSuggestions(bench, await memory.reviewQueue());
        const [word, id] = firstWord(typed);
        const decision = oneOf(word, ["approve", "reject"] as const);
        if (!await memory[decision](id)) throw invalidInput(`No suggestion has the id "${id}". See /memory review`);
        bench.view.print(decision === "approve" ? "Saved as a memory." : "Rejected.", "note");
      },
    },
  },
};

function listing(summary: string, find: (memory: Memory, text: string) => Promise<MemoryRecord[]>): Action {
  return {
    summary,
    async run(bench, text) {
      const rows = (await find(memoryOf(bench), text)).map((
        { key, scope, content },
      ) => [key, scope, oneLine(content, 300)]);
      printList(bench, ["KEY", "SCOPE", "CONTENT"], rows, "No memory was found.");
    },
  };
}

function printSuggestions(bench: Workbench, items: readonly ReviewItem[]): void {
  const rows = items.map(({ id, scope, type, content }) => [id, scope, type, content]);
  printList(bench, ["ID", "SCOPE", "TYPE", "SUGGESTION"], rows, "There is nothing to review.");
}

function memoriesOf(count: number): string {
  return counted(count, "memory", "memories");
}

function memoryOf({ agent }: Workbench): Memory {
  if (!agent.memory) throw invalidInput("No memories are kept here");
  return agent.memory;
}
