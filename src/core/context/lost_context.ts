// Some servers do not refuse a request that is too long. They drop its oldest messages, the task first, or give the
// reply only what is left of the window. Both show in the server's count of tokens.
import type { Prompt } from "../ask_model.ts";
import type { ModelReply, ModelWindow, TokenUsage } from "../ports/model.ts";

/** No real window is smaller, so a lower count is a gateway's placeholder or a request that surely fits. */
const SMALLEST_WINDOW = 2000;

/** A count within this share of the window has filled it. */
const FULL = 0.98;
/** Tokenizers differ, but none counts less than this share of our estimate for the text that a step adds. */
const LEAST_GROWTH = 0.1;
/** Every server keeps the system text and the tools, so a count below this share of their size is a placeholder. */
const LEAST_FIXED_SHARE = 0.5;
/** A step that adds fewer estimated tokens says nothing about growth. */
const MEASURABLE_STEP = 100;

/** `windowTokens` is the size of the window, as far as the loss shows it. */
export type Loss = { what: "input" | "reply"; windowTokens: number };

type Sample = { model?: string; estimated: number; counted: number };

/**
 * Whether a reply has to be judged against the window. A server that drops a long message may keep very little, so the
 * size of what was sent decides too. `fixedTokens` is our estimate for the system text and the tools.
 */
export function needsWindow({ estimatedTokens }: Prompt, { usage }: ModelReply, fixedTokens: number): boolean {
  const counted = usage?.promptTokens ?? estimatedTokens;
  const isPlaceholder = counted < fixedTokens * LEAST_FIXED_SHARE;
  return counted >= SMALLEST_WINDOW || (estimatedTokens >= SMALLEST_WINDOW && !isPlaceholder);
}

/** Watches the counts for one conversation. */
export class LossWatch {
  #previous: Sample | undefined;
  /** A count that has never changed may be a placeholder. */
  #countHasChanged = false;

  /** Call it when the conversation was rewritten, since the next count cannot be compared with the last. */
  reset(): void {
    this.#previous = undefined;
  }

  check(prompt: Prompt, reply: ModelReply, window: ModelWindow | undefined, maxTokens?: number): Loss | undefined {
    const { usage, finishReason, fallbackModel } = reply;
    if (!usage) return undefined;
    const sample = { model: fallbackModel, estimated: prompt.estimatedTokens, counted: usage.promptTokens };
    const previous = this.#previous;
    this.#previous = sample;
    this.#countHasChanged ||= previous !== undefined && previous.counted !== sample.counted;
    if (window?.dropsInput && exceeds(sample, window.tokens)) return { what: "input", windowTokens: window.tokens };
    if (sample.counted < SMALLEST_WINDOW) return undefined;

    const loadedTokens = window?.source === "server" ? window.tokens : undefined;
    const refusesOverflow = loadedTokens !== undefined && !window?.dropsInput;
    if (!refusesOverflow && hasFewerTokensThanWords(sample, prompt)) {
      return { what: "input", windowTokens: loadedTokens ?? sample.counted };
    }
    // A paid service may send each request to another host, whose counts are not comparable.
    const isPaidService = window?.source === "table" || Boolean(usage.costUsd);
    if (
      !refusesOverflow && !isPaidService && this.#countHasChanged && previous &&
      stoppedGrowing(previous, sample, prompt)
    ) {
      return { what: "input", windowTokens: loadedTokens ?? Math.max(previous.counted, sample.counted) };
    }
    if (finishReason === "length" && filledWindow(usage, window, maxTokens)) {
      return { what: "reply", windowTokens: usage.promptTokens + usage.completionTokens };
    }
  }
}

function exceeds({ estimated, counted }: Sample, windowTokens: number): boolean {
  return estimated > windowTokens || counted >= windowTokens * FULL;
}

function stoppedGrowing(previous: Sample, sample: Sample, { messages }: Prompt): boolean {
  // After a user's message, servers leave out the earlier reasoning, and images may have been replaced by their names.
  const mayShrink = messages.at(-1)?.role === "user" &&
    messages.some((message) => "providerData" in message || "images" in message);
  const added = sample.estimated - previous.estimated;
  if (mayShrink || sample.model !== previous.model || added < MEASURABLE_STEP) return false;
  return sample.counted - previous.counted < added * LEAST_GROWTH;
}

/** Our estimate can be several times too high for some scripts, but in any language a word takes at least a token. */
function hasFewerTokensThanWords({ estimated, counted }: Sample, { system, messages }: Prompt): boolean {
  if (counted > estimated * 0.8) return false;
  const texts = [system, ...messages.map(({ content }) => content)];
  return counted < 0.9 * texts.reduce((words, text) => words + (text.match(/\s\p{L}/gu)?.length ?? 0), 0);
}

/** Whether the window, and not a limit on output, cut the reply off, so that a shorter prompt would help. */
function filledWindow(usage: TokenUsage, window: ModelWindow | undefined, maxTokens = Infinity): boolean {
  const { promptTokens, completionTokens } = usage;
  if (completionTokens >= Math.min(maxTokens, promptTokens)) return false;
  if (window) return promptTokens + completionTokens >= window.tokens * FULL;
  // A server's own limit on output is a round number, and what is left of a window seldom is.
  return completionTokens === 0 || (completionTokens % 256 !== 0 && completionTokens % 500 !== 0);
}
