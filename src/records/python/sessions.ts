import { basename } from "node:path";
import { tryParseObject } from "../../base/json.ts";
import { parseWithSchema } from "../../config/documents/validation.ts";
import { invalidInput } from "../../core/errors.ts";
import type { SessionSummary, StoredSession } from "../../core/ports/sessions.ts";
import * as z from "../../libs/zod.ts";
import { readText } from "../../os/files.ts";
import { existingProjectFolder } from "../../os/project_folder.ts";
import { listFiles } from "../files.ts";
import { deriveTitle } from "../sessions/format.ts";
import { chatMessageSchema, fromChatMessage } from "./chat_messages.ts";

const MAX_FILE_BYTES = 128 * 1024 * 1024;

const optionalText = z.nullish(z.string());

const fileSchema = z.object({
  session_id: optionalText,
  title: optionalText,
  created_at: optionalText,
  updated_at: optionalText,
  timestamp: optionalText,
  model: optionalText,
  active_skills: z.nullish(z.array(z.string())),
  messages: z.array(chatMessageSchema),
});

/** The files that the Python Agentao saved in a workspace, newest first: their names are times. */
export function pythonSessionFiles(workingDirectory: string): string[] {
  const folder = existingProjectFolder(workingDirectory, "sessions");
  return folder ? listFiles(folder, ".json").sort().reverse() : [];
}

export function pythonFileId(path: string): string {
  return basename(path, ".json");
}

export function readPythonSession(path: string): StoredSession {
  const { mtime } = Deno.lstatSync(path);
  const value = tryParseObject(readText(path, MAX_FILE_BYTES) ?? "");
  if (!value) throw invalidInput(`${path}: this is not a JSON object, so it holds no session`);
  const stored = parseWithSchema(fileSchema, value, path);
  const messages = stored.messages.map(fromChatMessage);
  const updatedAt = parseTime(stored.updated_at ?? stored.timestamp) ?? (mtime ?? new Date()).toISOString();
  return {
    // The id is sanitised: it is used in file names and results, and an untrusted checkout may have chosen it.
    id: (stored.session_id || pythonFileId(path)).replace(/[^\w-]/g, "_").slice(0, 100),
    title: deriveTitle(stored.title ? [{ role: "user", content: stored.title }] : messages),
    model: stored.model ?? "",
    createdAt: parseTime(stored.created_at) ?? updatedAt,
    updatedAt,
    messages,
    activeSkills: stored.active_skills ?? [],
  };
}

export function readPythonSummary(path: string): SessionSummary {
  const { messages: _messages, activeSkills: _skills, ...summary } = readPythonSession(path);
  return summary;
}

/** Reads ISO 8601, and the `YYYYMMDD_HHMMSS` in local time of the oldest files. */
function parseTime(text: string | null | undefined): string | undefined {
  const time = new Date(text?.replace(/^(\d{4})(\d\d)(\d\d)_(\d\d)(\d\d)(\d\d).*/, "$1-$2-$3T$4:$5:$6") ?? NaN);
  return Number.isNaN(time.getTime()) ? undefined : time.toISOString();
}
