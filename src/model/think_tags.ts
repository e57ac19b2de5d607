import type { ReplyObserver } from "../core/ports/model.ts";
import { withoutQuotations } from "./quoting.ts";

/** A reply's answer and reasoning. `unopened` says that the chat template, not the model, wrote the opening tag. */
type SplitText = { answer: string; thought: string; unopened?: boolean };

/**
 * Splits a complete reply into reasoning and answer. Tags that the answer only mentions stay in it. `separated` is the
 * reasoning that the server sent in a field of its own; if there is any, a lone closing tag is such a mention.
 */
export function splitThinking(text: string, separated: string, tag: string): SplitText {
  const { opening, closing } = tagsNamed(tag);
  let trimmed = text.trimStart();
  if (trimmed.startsWith(opening)) {
    let thought = "";
    // A server may put each streamed piece of the reasoning between tags of its own.
    while (trimmed.startsWith(opening)) {
      const end = trimmed.indexOf(closing);
      thought += trimmed.slice(opening.length, end < 0 ? undefined : end);
      trimmed = end < 0 ? "" : trimmed.slice(end + closing.length).trimStart();
    }
    return { answer: trimmed, thought: separated || thought.trim() };
  }
  const end = separated && !trimmed.startsWith(closing) ? -1 : findLoneClosingTag(trimmed, tag);
  if (end < 0) return { answer: text, thought: separated };
  const answer = trimmed.slice(end + closing.length).trimStart();
  return { answer, thought: separated || trimmed.slice(0, end).trim(), unopened: !separated };
}

function tagsNamed(name: string) {
  return { opening: `<${name}>`, closing: `</${name}>` };
}

function findLoneClosingTag(text: string, tag: string): number {
  const { opening, closing } = tagsNamed(tag);
  if (!text.includes(closing)) return -1;
  const plain = withoutQuotations(text);
  const at = plain.indexOf(closing);
  if (at < 0 || plain.lastIndexOf(opening, at) >= 0) return -1;
  const inSentence = /^([ ("']<\/\w+>( [a-z]|[.,;:)"']))/.test(
    plain.slice(Math.max(0, at - 1), at + closing.length + 2),
  );
  return inSentence ? -1 : at;
}

/**
 * Passes streamed text to the observer, as thought or as answer, and holds back what may be the start of a tag.
 * `unopened` says that this model's replies start as thought, without an opening tag.
 */
export function thinkingRouter(observer: Pick<ReplyObserver, "text" | "thought">, unopened: boolean, tag: string) {
  const { opening, closing } = tagsNamed(tag);
  let state: "start" | "thought" | "gap" | "answer" = "start";
  let held = "";

  /** Decides what follows the start or a closing tag, unless more text is needed for that. */
  function leaveGap(): boolean {
    const start = held.trimStart();
    if (opening.startsWith(start) && start !== opening && held.length < 1000) return false;
    const opens = start.startsWith(opening);
    if (opens || state === "gap") held = start.slice(opens ? opening.length : 0);
    state = opens || (unopened && state === "start") ? "thought" : "answer";
    return true;
  }

  /** Passes on the thought so far, and says whether it has ended. */
  function leaveThought(): boolean {
    const end = held.indexOf(closing);
    const bracket = held.lastIndexOf("<");
    const certain = end >= 0 ? end : bracket >= 0 && closing.startsWith(held.slice(bracket)) ? bracket : held.length;
    if (certain > 0) observer.thought(held.slice(0, certain));
    held = held.slice(end >= 0 ? end + closing.length : certain);
    if (end >= 0) state = "gap";
    return end >= 0;
  }

  return {
    push(chunk: string): void {
      held += chunk;
      while (state !== "answer") if (!(state === "thought" ? leaveThought() : leaveGap())) return;
      observer.text(held);
      held = "";
    },
    /** Shows the answer now, if all of the stream was taken for thought. */
    end(answer: string): void {
      if (state !== "answer" && answer) observer.text(answer);
    },
  };
}
