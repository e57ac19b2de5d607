import { invalidInput } from "../../core/errors.ts";
import type { SessionStore } from "../../core/ports/sessions.ts";
import { type Action, printList, type SlashCommand } from "../slash_command.ts";
import { confirm } from "../view.ts";
import { counted, localTime } from "../wording.ts";
import type { Workbench } from "../workbench.ts";
import { clearMemories } from "./memory.ts";

export const exit: SlashCommand = {
  name: "exit",
  aliases: ["quit"],
  summary: "Leave; the session is saved as it goes",
  run: (bench) => bench.isLeaving = true,
};

export const newSession: SlashCommand = {
  name: "new",
  summary: "Start a new session, and give up full access, plan mode or an opened network",
  async run(bench) {
    const { agent, view } = bench;
    await agent.clearHistory();
    bench.images = [];
    await agent.setSandboxNetwork(bench.usualNetwork);
    // Somebody who chose read-only does not gain rights by starting afresh.
    if (agent.permissionMode === "full-access" || agent.permissionMode === "plan") {
      await agent.setPermissionMode(bench.usualMode);
    }
    view.print(`A new session has begun, in ${agent.permissionMode} mode. Memories are kept.`, "note");
  },
};

export const clear: SlashCommand = {
  ...newSession,
  name: "clear",
  summary: "The same as /new; memories are kept",
  actions: {
    all: {
      summary: "Also delete all memories and summaries, after asking",
      async run(bench, _text, signal) {
        await newSession.run(bench, "", signal);
        await clearMemories.run(bench, "", signal);
      },
    },
  },
};

const resumeAction: Action = {
  takes: "[ID]",
  summary: "Continue a stored session (default: the latest other one)",
  async run(bench, id) {
    const { agent, view } = bench;
    const selector = id || (await storeOf(bench).list(2)).find(({ id }) => id !== agent.sessionId)?.id;
    if (!selector) throw invalidInput("This workspace has no other session");
    await agent.resume(selector);
    await view.showHistory(agent.history);
    view.print(`Resumed ${agent.sessionId}, with ${counted(agent.history.length, "message")}.`, "note");
  },
};

export const resume: SlashCommand = { name: "resume", ...resumeAction };

const list: Action = {
  summary: "List this workspace's sessions",
  async run(bench) {
    const rows = (await storeOf(bench).list()).map(({ id, updatedAt, model, title }) => [
      id.slice(0, 13) + (id === bench.agent.sessionId ? " *" : ""),
      localTime(updatedAt),
      model,
      title,
    ]);
    printList(bench, ["ID", "UPDATED", "MODEL", "TITLE"], rows, "This workspace has no sessions.");
  },
};

export const sessions: SlashCommand = {
  name: "sessions",
  ...list,
  actions: {
    list,
    resume: resumeAction,
    delete: {
      takes: "ID|all",
      summary: "Delete a session, or after asking all but this one",
      async run(bench, id, signal) {
        const { agent, view } = bench;
        const store = storeOf(bench);
        if (id.toLowerCase() !== "all") {
          if (!await store.delete(id)) throw invalidInput(`This workspace has no session "${id}". See /sessions`);
          return view.print(`Deleted the session ${id}.`, "note");
        }
        const others = (await store.list()).filter(({ id }) => id !== agent.sessionId);
        if (others.length > 0 && !await confirm(view, `Delete ${counted(others.length, "session")}?`, signal)) return;
        for (const { id } of others) await store.delete(id);
        view.print(`Deleted ${counted(others.length, "session")}.`, "note");
      },
    },
  },
};

function storeOf({ agent }: Workbench): SessionStore {
  const { runs } = agent.storage;
  if (!runs) throw invalidInput("No sessions are kept here");
  return runs;
}
