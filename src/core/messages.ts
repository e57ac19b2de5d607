import type { JsonObject } from "../base/json.ts";

/** An image, with its bytes in base64. `uri` names it for a model that cannot see images. */
export type Image = { data: string; mimeType: string; uri?: string };

/** A model's request to run a tool. */
export type ToolCall = {
  id: string;
  name: string;
  /** In a reply, the text as it came. In history, always a JSON object. */
  arguments: string;
  /** What the server wants back with this call, such as a thought signature. Only the model client reads it. */
  providerData?: JsonObject;
};

/** What the user said, or a note from the runtime to the model. */
export type UserMessage = { role: "user"; content: string; images?: readonly Image[] };

/** A model's reply. */
export type AssistantMessage = {
  role: "assistant";
  content: string;
  toolCalls: readonly ToolCall[];
  /** What the server wants back with this reply, such as its reasoning. Only the model client reads it. */
  providerData?: JsonObject;
};

/** The one result of a tool call. */
export type ToolMessage = {
  role: "tool";
  toolCallId: string;
  name: string;
  content: string;
  images?: readonly Image[];
};

/** One message of a conversation. Messages are never changed, so their identity can key a cache. */
export type Message = Readonly<UserMessage | AssistantMessage | ToolMessage>;

/** Marks text as coming from the runtime, not from the user. */
export function reminder(text: string): string {
  return `<system-reminder>\n${text}\n</system-reminder>`;
}

/** For untrusted text that goes into a reminder, which it must not be able to close. */
export function escapeReminderTags(text: string): string {
  return text.replace(/<(?=\/?system-reminder)/gi, "&lt;");
}

/** A message's text as a person should see it. */
export function withoutReminders(text: string): string {
  return text.replace(/<system-reminder>[^]*?<\/system-reminder>\s*/g, "").trim();
}
