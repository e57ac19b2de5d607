import type { Message } from "../messages.ts";
import type { SessionEntry } from "../ports/sessions.ts";
import { messageTokens, totalTokens } from "./tokens.ts";

const UNKNOWN_OUTCOME = "The run was interrupted before this call's result was recorded, so its outcome is unknown: " +
  "it may have run fully, partly or not at all. Check the present state before you repeat it.";

/** The model's context. Every change is first an entry of the session's log. */
export class Conversation {
  readonly #record: (entry: SessionEntry) => void;
  #messages: Message[];
  #tokens: number;

  constructor(record: (entry: SessionEntry) => void = () => {}, stored: readonly Message[] = []) {
    this.#record = record;
    this.#messages = withEveryCallAnswered(stored);
    this.#tokens = totalTokens(this.#messages);
  }

  get messages(): readonly Message[] {
    return this.#messages;
  }

  /** Our own estimate of the messages' size. */
  get tokens(): number {
    return this.#tokens;
  }

  append(message: Message): void {
    this.#record({ type: "message", message });
    this.#messages.push(message);
    this.#tokens += messageTokens(message);
  }

  replace(messages: readonly Message[]): void {
    this.#record({ type: "context", messages });
    this.#messages = [...messages];
    this.#tokens = totalTokens(messages);
  }
}

/** Gives each call exactly one result, right after it, and drops a result that has no call. Servers insist on both. */
function withEveryCallAnswered(stored: readonly Message[]): Message[] {
  const messages: Message[] = [];
  const open = new Map<string, string>();
  const closeOpenCalls = () => {
    for (const [toolCallId, name] of open) messages.push({ role: "tool", toolCallId, name, content: UNKNOWN_OUTCOME });
    open.clear();
  };
  for (const message of stored) {
    if (message.role === "tool") {
      if (open.delete(message.toolCallId)) messages.push(message);
      continue;
    }
    closeOpenCalls();
    messages.push(message);
    if (message.role === "assistant") { for (const call of message.toolCalls) open.set(call.id, call.name); }
  }
  closeOpenCalls();
  return messages;
}
