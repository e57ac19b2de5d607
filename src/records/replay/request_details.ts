// What a replay says about its requests beyond the events: the lines that `decode.ts` passes over.
import { isJsonObject, type JsonObject } from "../../base/json.ts";
import * as z from "../../libs/zod.ts";
import { chatMessageSchema } from "../python/chat_messages.ts";
import { maybe } from "../schemas/events.ts";
import { isPythonHeader, readReplayLines } from "./read.ts";

const textMessage = z.extend(chatMessageSchema, { content: z.catch(z.string(), "") });

/** A message in Chat Completions form. Of its images, a replay has only the types. */
export type RecordedMessage = z.infer<typeof textMessage>;

/** What is known of one request. `results` are the tool results that were new in it, at their full length. */
export type RequestDetail = {
  system?: string;
  tools?: JsonObject[];
  prompt?: RecordedMessage;
  history?: RecordedMessage[];
  results?: RecordedMessage[];
};

export type RequestDetails = {
  /** The version of Agentao that wrote the replay, if it says so. */
  version?: string;
  isPython: boolean;
  of(request: { turn_id?: string; attempt: number }): RequestDetail;
};

const messages = maybe(z.array(textMessage));

// Any file may have been edited, so a field that does not fit reads as absent.
const payloadSchema = z.object({
  system: maybe(z.string()),
  tools: maybe(z.array(z.custom<JsonObject>(isJsonObject))),
  prompt: maybe(textMessage),
  history: messages,
  messages,
  added_messages: messages,
});

export function readRequestDetails(path: string): RequestDetails {
  const details = new Map<string, RequestDetail>();
  const key = (turnId: string | undefined, attempt: unknown) => `${turnId} ${attempt}`;
  let header: JsonObject | undefined;
  for (const { kind, payload, turn_id } of readReplayLines(path)) {
    if (kind === "replay_header") header ??= payload;
    const detail = decodeDetail(kind, payload);
    const request = key(turn_id, payload.attempt);
    if (detail) details.set(request, { ...details.get(request), ...detail });
  }
  return {
    version: typeof header?.agentao_version === "string" ? header.agentao_version : undefined,
    isPython: header !== undefined && isPythonHeader(header),
    of: ({ turn_id, attempt }) => details.get(key(turn_id, attempt)) ?? {},
  };
}

function decodeDetail(kind: string, payload: JsonObject): RequestDetail | undefined {
  if (!["llm_call_context", "llm_call_delta", "llm_call_io"].includes(kind)) return undefined;
  const { messages, added_messages, ...context } = payloadSchema.parse(payload);
  if (kind === "llm_call_context") return context;
  if (kind === "llm_call_delta") return { results: added_messages?.filter(({ role }) => role === "tool") };
  return { system: messages?.find(({ role }) => role === "system")?.content, tools: context.tools };
}
