import { tryParseObject } from "../../base/json.ts";
import type { Message } from "../../core/messages.ts";
import * as z from "../../libs/zod.ts";
import type { ReplayLine } from "../replay/format.ts";
import { chatMessageSchema, fromChatMessage } from "./chat_messages.ts";

/**
 * Converts the Python Agentao's replay lines to our format. There, a reply's text is only in its chunks, and its calls
 * and their results are only in the next request's `llm_call_delta`.
 */
export function upgradePythonLines(lines: readonly ReplayLine[]): ReplayLine[] {
  const upgraded = new Map<ReplayLine, ReplayLine[]>();
  for (const turn of Map.groupBy(lines, (line) => line.turn_id).values()) upgradeTurn(turn, upgraded);

  const agents = new Map<string | undefined, string>();
  let lastStarted = "";
  return lines.flatMap((line) => {
    if (line.kind === "subagent_started") lastStarted = String(line.payload.agent);
    if (line.parent_turn_id && !agents.has(line.turn_id)) agents.set(line.turn_id, lastStarted);
    return (upgraded.get(line) ?? [line]).map((each) => ({ ...each, agent: agents.get(line.turn_id) }));
  });
}

function upgradeTurn(lines: readonly ReplayLine[], upgraded: Map<ReplayLine, ReplayLine[]>): void {
  let text = "";
  let added: Message[] = [];
  let callId: unknown;
  for (const [index, line] of lines.entries()) {
    const { kind, payload } = line;
    if (kind === "llm_call_started") text = "";
    if (kind === "assistant_text_chunk") text += payload.chunk;
    if (kind === "permission_decision") callId = payload.tool_call_id;

    if (kind === "llm_call_completed" && payload.status !== "error") {
      added = nextDelta(lines, index);
      const reply = added.find((message) => message.role === "assistant");
      const calls = reply?.toolCalls ?? [];
      upgraded.set(line, [
        { ...line, payload: { ...payload, content: reply?.content ?? text, tool_calls: calls } },
        ...calls.map(({ id, name, arguments: args }) => ({
          ...line,
          kind: "tool_requested",
          payload: { call_id: id, tool: name, args: tryParseObject(args) ?? {} },
        })),
      ]);
    } else if (kind === "tool_lifecycle" && payload.phase !== "started") {
      const result = added.find((message) => message.role === "tool" && message.toolCallId === payload.tool_call_id);
      const ending = {
        call_id: payload.tool_call_id,
        tool: payload.tool_name,
        outcome: payload.outcome === "cancelled" ? "denied" : payload.outcome,
        duration_ms: Date.parse(String(payload.completed_at)) - Date.parse(String(payload.started_at)) || 0,
        content: result?.content ?? "",
      };
      upgraded.set(line, [{ ...line, kind: "tool_result", payload: ending }]);
    } else if (kind === "tool_result") {
      // Only some calls have this line, so every result is made from `tool_lifecycle` instead.
      upgraded.set(line, []);
    } else if (kind.startsWith("tool_confirmation_")) {
      upgraded.set(line, [{ ...line, payload: { call_id: String(callId), ...payload } }]);
    }
  }
}

function nextDelta(lines: readonly ReplayLine[], after: number): Message[] {
  for (let index = after + 1, line; (line = lines[index]) && line.kind !== "llm_call_completed"; index++) {
    if (line.kind !== "llm_call_delta") continue;
    const messages = z.array(chatMessageSchema).safeParse(line.payload.added_messages).data?.map(fromChatMessage) ?? [];
    // After a compaction the delta repeats older messages too.
    return messages.slice(Math.max(0, messages.findLastIndex(({ role }) => role === "assistant")));
  }
  return [];
}
