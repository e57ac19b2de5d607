import { oneLine } from "../../base/text.ts";
import { invalidInput } from "../../core/errors.ts";
import type { Memory } from "../../extensions/memory/api.ts";
import type { MemoryRecord, ReviewItem } from "../../extensions/memory/store.ts";
import { counted, localTime } from "../../views/format.ts";
import type { TerminalApp } from "../app.ts";
import { type Action, firstWord, parseChoice, printList, type SlashCommand } from "../slash_command.ts";
import { confirm } from "../view.ts";

const list = listing("List the memories", (memory) => memory.list());

export const clearMemories: Action = {
  summary: "Delete all memories and summaries, after asking",
  async run(app, _text, signal) {
    const question = "Delete the project's memories, and also your own, which every project uses?";
    if (!await confirm(app.view, question, signal)) return;
    const { memories, summaries } = await requireMemory(app).clear();
    app.view.print(`Deleted ${countMemories(memories)} and ${counted(summaries, "summary", "summaries")}.`, "note");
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
      async run(app, key) {
        const count = await requireMemory(app).delete(key);
        if (count === 0) throw invalidInput(`There is no memory "${key}". See /memory`);
        app.view.print(`Deleted ${countMemories(count)}.`, "note");
      },
    },
    clear: clearMemories,
    purge: {
      summary: "Erase for good what was deleted",
      run: async (app) => app.view.print(`Erased ${counted(await requireMemory(app).purge(), "record")}.`, "note"),
    },
    session: {
      summary: "Show the summaries of this session's compactions",
      async run(app) {
        const summaries = await requireMemory(app).summaries(app.agent.sessionId);
        if (summaries.length === 0) app.view.print("This session has not been summarised.", "note");
        for (const { createdAt, text } of summaries) app.view.printMarkdown(`**${localTime(createdAt)}**\n\n${text}`);
      },
    },
    status: {
      summary: "Count what is stored",
      async run(app) {
        const { project, user = 0, summaries, pendingReviews } = await requireMemory(app).status();
        const counts = { Project: project, User: user, Summaries: summaries, "To review": pendingReviews };
        app.view.printTable(Object.entries(counts).map(([name, count]) => [name, `${count}`]));
      },
    },
    crystallize: {
      summary: "Suggest memories from what you have said",
      run: async (app) => printSuggestions(app, await requireMemory(app).crystallize(app.agent.history)),
    },
    review: {
      takes: "[approve|reject ID]",
      summary: "List the suggestions, or decide on one",
      choices: () => ["approve", "reject"],
      async run(app, typed) {
        const memory = requireMemory(app);
        if (!typed) return printSuggestions(app, await memory.reviewQueue());
        const [word, id] = firstWord(typed);
        const decision = parseChoice(word, ["approve", "reject"] as const);
        if (!await memory[decision](id)) throw invalidInput(`No suggestion has the id "${id}". See /memory review`);
        app.view.print(decision === "approve" ? "Saved as a memory." : "Rejected.", "note");
      },
    },
  },
};

function listing(summary: string, find: (memory: Memory, text: string) => Promise<MemoryRecord[]>): Action {
  return {
    summary,
    async run(app, text) {
      const found = await find(requireMemory(app), text);
      const rows = found.map(({ key, scope, content }) => [key, scope, oneLine(content, 300)]);
      printList(app, ["KEY", "SCOPE", "CONTENT"], rows, "No memory was found.");
    },
  };
}

function printSuggestions(app: TerminalApp, items: readonly ReviewItem[]): void {
  const rows = items.map(({ id, scope, type, content }) => [id, scope, type, content]);
  printList(app, ["ID", "SCOPE", "TYPE", "SUGGESTION"], rows, "There is nothing to review.");
}

function countMemories(count: number): string {
  return counted(count, "memory", "memories");
}

function requireMemory({ agent }: TerminalApp): Memory {
  if (!agent.memory) throw invalidInput("No memories are kept here");
  return agent.memory;
}
