import { join } from "node:path";
import { type Message, withoutReminders } from "../../core/messages.ts";

export const SESSION_VERSION = 1;
export const SESSION_EXTENSION = ".jsonl";

const TITLE_LENGTH = 60;

/** The first line of a session file. */
export type SessionHeader = { type: "session"; version: number; id: string; workspace: string; created_at: string };

/** All that a session holds beside its messages. Each such line is complete, so readers need only the last. */
export type SessionState = { type: "state"; title: string; model: string; active_skills: readonly string[] };

export const EMPTY_STATE: SessionState = { type: "state", title: "", model: "", active_skills: [] };

export function sessionPath(folder: string, id: string): string {
  return join(folder, encodeURIComponent(id) + SESSION_EXTENSION);
}

/** The start of the first thing that the user said. */
export function deriveTitle(messages: readonly Message[]): string {
  for (const { role, content } of messages) {
    const words = role === "user" && withoutReminders(content).slice(0, 1000).replace(/\s+/g, " ");
    if (!words) continue;
    const characters = [...words];
    return characters.length > TITLE_LENGTH ? `${characters.slice(0, TITLE_LENGTH).join("")}…` : words;
  }
  return "";
}
