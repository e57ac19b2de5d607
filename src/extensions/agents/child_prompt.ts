import { oneLine } from "../../base/text.ts";
import { type Message, withoutReminders } from "../../core/messages.ts";
import type { AgentDefinition } from "./definition.ts";

const DIGEST_MESSAGES = 10;

export function childInstructions({ name, instructions }: AgentDefinition): string {
  return `${instructions}\n\nYou are the sub-agent "${name}". The agent that gave you the task sees only what you pass ` +
    "to complete_task, so put everything that it needs there, failures included.";
}

/** The task, after a digest of the end of the parent's conversation. */
export function childPrompt(task: string, history: readonly Message[]): string {
  const lines = history.slice(-DIGEST_MESSAGES).flatMap((message) => {
    const isResult = message.role === "tool";
    const text = oneLine(withoutReminders(message.content), isResult ? 300 : 400);
    return text ? `${isResult ? `result of ${message.name}` : message.role}: ${text}` : [];
  });
  if (lines.length === 0) return task;
  return ["For context only, the end of your parent's conversation:", ...lines, "", "Your task:", task].join("\n");
}
