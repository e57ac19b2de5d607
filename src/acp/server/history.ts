import { parseCallArguments } from "../../core/call_arguments.ts";
import { type Message, withoutReminders } from "../../core/messages.ts";
import type { SessionUpdate, ToolCall } from "../../libs/acp.ts";
import { type ToolCalls, verbatim } from "./tool_calls.ts";
import { chunkUpdate } from "./updates.ts";

/** Turns a stored conversation into session updates, leaving out the system reminders. */
export function* historyUpdates(
  messages: readonly Message[],
  toolCalls: ToolCalls,
  mask: (text: string) => string,
): Generator<SessionUpdate> {
  const unanswered = new Map<string, ToolCall>();
  for (const message of messages) {
    const messageId = crypto.randomUUID();
    const content = mask(message.content);
    if (message.role === "user") {
      const text = withoutReminders(content);
      if (text) yield chunkUpdate("user_message", text, messageId);
      for (const { data, mimeType } of message.images ?? []) {
        yield { sessionUpdate: "user_message_chunk", content: { type: "image", data, mimeType }, messageId };
      }
    } else if (message.role === "assistant") {
      if (content.trim()) yield chunkUpdate("agent_message", content, messageId);
      for (const { id, name, arguments: text } of message.toolCalls) {
        unanswered.set(id, toolCalls.open({ id, tool: name, args: parseCallArguments(mask(text)) ?? {} }));
      }
    } else {
      const call = unanswered.get(message.toolCallId);
      if (call) yield { sessionUpdate: "tool_call", ...call, status: "completed", content: [verbatim(content)] };
    }
  }
}
