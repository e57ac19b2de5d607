import { headAndTail } from "../../base/text.ts";
import { AgentaoError, messageOf } from "../errors.ts";
import { type Message, withoutReminders } from "../messages.ts";
import type { Turn } from "../turn_state.ts";
import { isSummary, summarise, summaryMessage } from "./summary.ts";
import { messageTokens, totalTokens } from "./tokens.ts";

// Each compaction invalidates the server's prompt cache, so it frees a lot at once. These are shares of the room for
// messages: how much of the newest stays untouched, and how full the conversation should be afterwards.
const RECENT_SHARE = 0.25;
const TARGET_SHARE = 0.45;

/** The first message is kept only if it takes at most this share of the whole window. */
const FIRST_MESSAGE_SHARE = 0.6;

const OLD_RESULT_CHARS = 500;

type Compaction = {
  reason: "threshold" | "overflow" | "manual";
  /** The message that started the present turn. */
  task?: Message;
  /** The tokens of the system text and the tool schemas. */
  fixedTokens: number;
};

/** Trims old tool results, or summarises old messages if that is not enough. Says whether the conversation shrank. */
export async function compact(turn: Turn, compaction: Compaction): Promise<boolean> {
  const { conversation, window } = turn;
  const { reason, task } = compaction;
  const tokensBefore = conversation.tokens;
  const room = Math.min(window.capacity - compaction.fixedTokens, reason === "manual" ? tokensBefore : Infinity);
  const cut = startOfRecent(conversation.messages, room * RECENT_SHARE);
  const old = conversation.messages.slice(0, cut);
  const recent = conversation.messages.slice(cut);

  const trimmed = [...old.map((message) => withResultCut(message, OLD_RESULT_CHARS)), ...recent];
  const trimmingIsEnough = reason !== "manual" && totalTokens(trimmed) <= room * TARGET_SHARE;
  // An earlier turn's first message must not leave later turns without room.
  const keepsFirst = totalTokens(old.slice(0, 1)) <= window.capacity * FIRST_MESSAGE_SHARE;
  const kept = old.filter((message, index) => (index === 0 && keepsFirst) || message === task || isPinned(message));
  const replaced = old.filter((message) => !kept.includes(message));
  const method = trimmingIsEnough || replaced.every(isSummary) ? "trim" : "summary";
  if (await isVetoed(turn, method, reason)) return false;

  const startedAt = performance.now();
  const summary = method === "summary" ? await trySummary(turn, kept, replaced) : undefined;
  let messages = summary === undefined ? trimmed : [...kept, summaryMessage(summary, pinnedTexts(turn)), ...recent];
  // The newest results are cut only when there is no other way to go on.
  const stuck = reason === "overflow" && totalTokens(messages) >= tokensBefore;
  if (reason !== "manual" && (stuck || totalTokens(messages) > room * 0.9)) {
    messages = withResultsFitted(messages, room * TARGET_SHARE);
  }
  if (totalTokens(messages) >= tokensBefore) return false;

  const countBefore = conversation.messages.length;
  conversation.replace(messages);
  turn.emit({
    type: "context_compressed",
    method: summary === undefined ? "trim" : "summary",
    reason,
    pre_msgs: countBefore,
    post_msgs: messages.length,
    pre_est_tokens: tokensBefore,
    post_est_tokens: conversation.tokens,
    duration_ms: Math.round(performance.now() - startedAt),
  });
  if (summary !== undefined) {
    for (const extension of turn.extensions) await extension.afterSummary?.({ text: summary, replaced, tokensBefore });
  }
  return true;
}

/** Where the newest messages that fit begin. The last reply is always among them, and calls keep their results. */
function startOfRecent(messages: readonly Message[], maxTokens: number): number {
  let start = messages.length;
  let tokens = 0;
  for (let index = messages.length - 1; index >= 0; index--) {
    tokens += messageTokens(messages[index]!);
    if (tokens > maxTokens && start < messages.length) break;
    if (messages[index]!.role !== "tool") start = index;
  }
  return start;
}

function isPinned(message: Message): boolean {
  return message.role === "user" && withoutReminders(message.content).startsWith("[PIN]");
}

function withResultCut(message: Message, maxChars: number): Message {
  if (message.role !== "tool" || message.content.length <= maxChars) return message;
  return { ...message, content: headAndTail(message.content, maxChars) };
}

function withResultsFitted(messages: readonly Message[], maxTokens: number): Message[] {
  let maxChars = messages.reduce((most, { content }) => Math.max(most, content.length), 0);
  let fitted: Message[];
  do {
    maxChars = Math.max(OLD_RESULT_CHARS, Math.floor(maxChars / 2));
    fitted = messages.map((message) => withResultCut(message, maxChars));
  } while (totalTokens(fitted) > maxTokens && maxChars > OLD_RESULT_CHARS);
  return fitted;
}

async function isVetoed(turn: Turn, method: "trim" | "summary", reason: Compaction["reason"]): Promise<boolean> {
  for (const extension of turn.extensions) {
    if (await extension.beforeCompaction?.({ method, reason, signal: turn.signal }) === false) return true;
  }
  return false;
}

function pinnedTexts(turn: Turn): string[] {
  return turn.extensions.flatMap((extension) => extension.pinnedText?.() ?? []);
}

/** A summary that fails never replaces history. */
async function trySummary(
  turn: Turn,
  kept: readonly Message[],
  replaced: readonly Message[],
): Promise<string | undefined> {
  try {
    return await summarise(turn, kept, replaced);
  } catch (error) {
    const endsTurn = turn.signal.aborted || (error instanceof AgentaoError && error.code !== "runtime_error");
    if (endsTurn) throw error;
    turn.warn(`The conversation could not be summarised, so it was only trimmed: ${messageOf(error)}`);
  }
}
