import { invalidInput } from "../../core/errors.ts";
import type { SessionStore } from "../../core/ports/sessions.ts";
import { counted, localTime } from "../../views/format.ts";
import type { TerminalApp } from "../app.ts";
import { type Action, printList, type SlashCommand } from "../slash_command.ts";
import { confirm } from "../view.ts";
import { clearMemories } from "./memory.ts";

export const exit: SlashCommand = {
  name: "exit",
  aliases: ["quit"],
  summary: "Leave; the session is saved as it goes",
  run: (app) => app.isLeaving = true,
};

export const newSession: SlashCommand = {
  name: "new",
  summary: "Start a new session, and give up full access, plan mode or an opened network",
  async run(app) {
    const { agent, view } = app;
    await agent.clearHistory();
    app.images = [];
    await agent.setSandboxNetwork(app.usualNetwork);
    // A user who chose read-only does not gain permissions by starting a new session.
    if (agent.permissionMode === "full-access" || agent.permissionMode === "plan") {
      await agent.setPermissionMode(app.usualMode);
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
      async run(app, _text, signal) {
        await newSession.run(app, "", signal);
        await clearMemories.run(app, "", signal);
      },
    },
  },
};

const resumeAction: Action = {
  takes: "[ID]",
  summary: "Continue a stored session (default: the latest other one)",
  async run(app, id) {
    const { agent, view } = app;
    const selector = id || (await requireSessionStore(app).list(2)).find(({ id }) => id !== agent.sessionId)?.id;
    if (!selector) throw invalidInput("This workspace has no other session");
    await agent.resume(selector);
    await view.showHistory(agent.history);
    view.print(`Resumed ${agent.sessionId}, with ${counted(agent.history.length, "message")}.`, "note");
  },
};

export const resume: SlashCommand = { name: "resume", ...resumeAction };

const list: Action = {
  summary: "List this workspace's sessions",
  async run(app) {
    const rows = (await requireSessionStore(app).list()).map(({ id, updatedAt, model, title }) => [
      id.slice(0, 13) + (id === app.agent.sessionId ? " *" : ""),
      localTime(updatedAt),
      model,
      title,
    ]);
    printList(app, ["ID", "UPDATED", "MODEL", "TITLE"], rows, "This workspace has no sessions.");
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
      async run(app, id, signal) {
        const { agent, view } = app;
        const store = requireSessionStore(app);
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

function requireSessionStore({ agent }: TerminalApp): SessionStore {
  const { runs } = agent.storage;
  if (!runs) throw invalidInput("No sessions are kept here");
  return runs;
}
