import type { Extension } from "../core/extension.ts";
import { type Message, withoutReminders } from "../core/messages.ts";
import type { Rule } from "../core/ports/permissions.ts";

/**
 * Keeps the user's requests, one-time approvals and last answer for `/export-spec` and `/copy`, since compaction
 * removes them from the history.
 */
export class TaskRecord implements Extension {
  requests: string[] = [];
  /** For each call that was approved just once, the rule that would have let it run. */
  approvedOnce: Rule[] = [];
  #summarisedAnswer: string | undefined;

  lastAnswer(history: readonly Message[]): string | undefined {
    return history.findLast(({ role, content }) => role === "assistant" && content.trim())?.content ??
      this.#summarisedAnswer;
  }

  beforeTurn({ prompt }: { prompt: string }): void {
    this.requests.push(...userText(prompt));
  }

  afterSummary({ replaced }: { replaced: readonly Message[] }): void {
    this.#summarisedAnswer = this.lastAnswer(replaced);
  }

  reset(history: readonly Message[]): void {
    this.requests = history.flatMap(({ role, content }) => role === "user" ? userText(content) : []);
    this.approvedOnce = [];
    this.#summarisedAnswer = undefined;
  }
}

function userText(message: string): string[] {
  return [withoutReminders(message)].filter(Boolean);
}
