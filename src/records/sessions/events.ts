import { type JsonObject, tryParseObject } from "../../base/json.ts";
import { withoutReminders } from "../../core/messages.ts";
import type { StoredSession } from "../../core/ports/sessions.ts";

/**
 * The part of an event that a session holds. Types and fields are those of `RunEvent`. A session stores no times,
 * usage, decisions or outcomes, so those are absent; a replay has them.
 */
export type SessionEvent =
  | { type: "turn_started" | "note_added"; content: string }
  | { type: "llm_call_completed"; content: string; tool_calls: { id: string; name: string; arguments: string }[] }
  | { type: "tool_requested"; call_id: string; tool: string; args: JsonObject }
  | { type: "tool_completed"; call_id: string; tool: string; content: string };

/** A stored session's messages as events, oldest first. After a compaction they start with its summary. */
export function sessionEvents({ messages }: Pick<StoredSession, "messages">): SessionEvent[] {
  return messages.flatMap((message): SessionEvent[] => {
    const { content } = message;
    switch (message.role) {
      case "user": {
        const said = withoutReminders(content);
        return [
          said || message.images?.length ? { type: "turn_started", content: said } : { type: "note_added", content },
        ];
      }
      case "assistant": {
        const calls = message.toolCalls.map(({ id, name, arguments: text }) => ({ id, name, arguments: text }));
        const requests = calls.map(({ id, name, arguments: text }): SessionEvent => (
          { type: "tool_requested", call_id: id, tool: name, args: tryParseObject(text) ?? {} }
        ));
        return [{ type: "llm_call_completed", content, tool_calls: calls }, ...requests];
      }
      case "tool":
        return [{ type: "tool_completed", call_id: message.toolCallId, tool: message.name, content }];
    }
  });
}
