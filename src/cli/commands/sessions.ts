import { oneLine } from "../../base/text.ts";
import { findPlaces } from "../../config/places.ts";
import { invalidInput } from "../../core/errors.ts";
import { type Message, withoutReminders } from "../../core/messages.ts";
import type { SessionStore, SessionSummary, StoredSession } from "../../core/ports/sessions.ts";
import { fileSessionStore } from "../../records/sessions/file_store.ts";
import { type CommandGroup, defineCommand, warningPrinter } from "../command.ts";
import { listCommand, printResult, RECORD_FLAGS, type RecordInvocation, resolveWorkspace } from "../record_commands.ts";

const ON_ONE_SESSION = {
  details: "ID is `latest`, a session's id, or the start of one.",
  positionals: ["ID"],
  flags: RECORD_FLAGS,
};

const list = listCommand({
  plural: "sessions",
  find: async (invocation) => (await openStore(invocation).list()).map(toSnakeCase),
  columns: { ID: "session_id", UPDATED: "updated_at", MODEL: "model", TITLE: "title" },
});

const show = defineCommand({
  summary: "Print a session's conversation, as a resume would continue it",
  ...ON_ONE_SESSION,
  async run(invocation) {
    const [selector = ""] = invocation.positionals;
    const session = await openStore(invocation).show(selector);
    if (!session) throw noSuchSession(selector);
    return printResult(invocation, {
      json: () => ({ ...toSnakeCase(session), active_skills: session.activeSkills, messages: session.messages }),
      text: () => formatTranscript(session),
    });
  },
});

const remove = defineCommand({
  summary: "Delete a session",
  ...ON_ONE_SESSION,
  async run(invocation) {
    const [selector = ""] = invocation.positionals;
    const store = openStore(invocation);
    const before = await store.list();
    if (!await store.delete(selector)) throw noSuchSession(selector);
    // The store resolves the selector, also for a session that is too damaged to show.
    const left = new Set((await store.list()).map(({ id }) => id));
    const deleted = before.find(({ id }) => !left.has(id))?.id ?? selector;
    return printResult(invocation, { json: () => ({ deleted }), text: () => `Deleted session ${deleted}` });
  },
});

export default {
  summary: "List, show or delete stored sessions",
  subcommands: { list, show, delete: remove },
} satisfies CommandGroup;

function openStore(invocation: RecordInvocation): SessionStore {
  return fileSessionStore(findPlaces(resolveWorkspace(invocation), invocation.environment, warningPrinter(invocation)));
}

function noSuchSession(selector: string): Error {
  return invalidInput(`This workspace has no session "${selector}". See \`agentao sessions list\`, or pass --cwd`);
}

function toSnakeCase({ id, title, model, createdAt, updatedAt }: SessionSummary) {
  return { session_id: id, title, model, created_at: createdAt, updated_at: updatedAt };
}

function formatTranscript({ id, model, createdAt, messages }: StoredSession): string {
  return [oneLine(`Session ${id}, ${model}, ${createdAt}`, 300), ...messages.flatMap(formatMessage)].join("\n\n");
}

/** Stored text is indented, so that it cannot imitate one of the transcript's headings. */
function formatMessage(message: Message): string[] {
  const paragraph = (heading: string, text: string) =>
    text.trim() ? [`${oneLine(heading, 100)}:\n${text.trimEnd().replace(/^/gm, "  ")}`] : [];
  switch (message.role) {
    case "user": {
      const images = (message.images ?? []).map(({ mimeType }) => `[${mimeType}]`);
      const words = [withoutReminders(message.content), ...images].join("\n");
      return words
        ? paragraph("user", words)
        : paragraph("note", message.content.replace(/<\/?system-reminder>\n?/g, ""));
    }
    case "assistant":
      return [
        ...paragraph("assistant", message.content),
        ...message.toolCalls.flatMap((call) => paragraph(`call ${call.name}`, call.arguments)),
      ];
    case "tool":
      return paragraph(`result ${message.name}`, message.content);
  }
}
