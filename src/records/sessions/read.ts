import { basename } from "node:path";
import { tryParseObject } from "../../base/json.ts";
import { percentDecoded } from "../../base/text.ts";
import { type AgentaoError, invalidInput } from "../../core/errors.ts";
import type { Message } from "../../core/messages.ts";
import type { SessionSummary, StoredSession } from "../../core/ports/sessions.ts";
import * as z from "../../libs/zod.ts";
import { newerFormatError } from "../files.ts";
import { type Line, linesBackward, linesForward } from "../read_lines.ts";
import {
  deriveTitle,
  EMPTY_STATE,
  SESSION_EXTENSION,
  SESSION_VERSION,
  type SessionHeader,
  type SessionState,
} from "./format.ts";

const headerSchema = z.object({
  type: z.literal("session"),
  version: z.literal(SESSION_VERSION),
  id: z.string(),
  workspace: z.string(),
  created_at: z.string(),
});

const imagesSchema = z.optional(z.array(z.looseObject({ data: z.string(), mimeType: z.string() })));

const messageSchema = z.discriminatedUnion("role", [
  z.looseObject({
    role: z.literal("user"),
    content: z.string(),
    images: imagesSchema,
  }),
  z.looseObject({
    role: z.literal("assistant"),
    content: z.string(),
    toolCalls: z.array(z.looseObject({ id: z.string(), name: z.string(), arguments: z.string() })),
  }),
  z.looseObject({
    role: z.literal("tool"),
    toolCallId: z.string(),
    name: z.string(),
    content: z.string(),
    images: imagesSchema,
  }),
]);

const stateSchema = z.object({
  type: z.literal("state"),
  title: z.string(),
  model: z.string(),
  active_skills: z.array(z.string()),
});

const lineSchema = z.discriminatedUnion("type", [
  headerSchema,
  stateSchema,
  z.object({ type: z.literal("message"), message: messageSchema }),
  z.object({ type: z.literal("context"), messages: z.array(messageSchema) }),
]);

/** What a list shows, from the first line and the last few. Undefined if the writer died before its first line. */
export function readSummary(file: Deno.FsFile, path: string): SessionSummary | undefined {
  const header = readHeader(file, path);
  if (!header) return undefined;
  for (const { text } of linesBackward(file, path)) {
    const state = /^\{\s*"type":\s*"state"/.test(text) && stateSchema.safeParse(tryParseObject(text)).data;
    if (state) return buildSummary(file, path, header, state);
  }
  return buildSummary(file, path, header, EMPTY_STATE);
}

type SessionFile = {
  session: StoredSession;
  state: SessionState;
  /** What follows the last line break: nothing, a whole entry, or a part of one (`torn`) that a crash left. */
  tail: Line & { torn: boolean };
};

/** Reads backwards as far as the last compaction, so the history before it costs neither time nor memory. */
export function readSession(file: Deno.FsFile, path: string): SessionFile | undefined {
  const header = readHeader(file, path);
  if (!header) return undefined;
  const newestFirst: Message[] = [];
  let context: Message[] | undefined;
  let state: SessionState | undefined;
  let tail: SessionFile["tail"] | undefined;
  for (const line of linesBackward(file, path)) {
    const value = tryParseObject(line.text);
    if (!tail && (tail = { ...line, torn: !value }).torn) continue;
    if (line.text.trim() === "") continue;
    const entry = lineSchema.safeParse(value).data;
    if (!entry) throw damagedLineError(file, path, line.offset);
    if (entry.type === "state") state ??= entry;
    else if (entry.type === "context") context ??= entry.messages;
    else if (entry.type === "message" && !context) newestFirst.push(entry.message);
    if (context && state) break;
  }
  const messages = (context ?? []).concat(newestFirst.reverse());
  state ??= { ...EMPTY_STATE, title: deriveTitle(messages) };
  const session = { ...buildSummary(file, path, header, state), messages, activeSkills: [...state.active_skills] };
  return tail && { session, state, tail };
}

export function idFromPath(path: string): string {
  return percentDecoded(basename(path, SESSION_EXTENSION));
}

function readHeader(file: Deno.FsFile, path: string): SessionHeader | undefined {
  const [first, second] = linesForward(file, path);
  const value = tryParseObject(first?.text ?? "");
  if (!value && !second) return undefined;
  if (typeof value?.version === "number" && value.version > SESSION_VERSION) {
    throw newerFormatError(path, value.version, SESSION_VERSION);
  }
  const header = headerSchema.safeParse(value).data;
  if (!header) throw damagedLineError(file, path, 0);
  return header;
}

function buildSummary(
  file: Deno.FsFile,
  path: string,
  header: SessionHeader,
  { title, model }: SessionState,
): SessionSummary {
  const updatedAt = file.statSync().mtime?.toISOString() ?? header.created_at;
  return { id: idFromPath(path), title, model, createdAt: header.created_at, updatedAt };
}

function damagedLineError(file: Deno.FsFile, path: string, offset: number): AgentaoError {
  const number = linesForward(file, path).reduce((count, line) => count + Number(line.offset <= offset), 0);
  return invalidInput(
    `${path}:${number}: this is not a session entry. Repair or remove the line, or delete the session`,
  );
}
