import type { ReplyObserver } from "../core/ports/model.ts";
import { withoutQuotations } from "./quoting.ts";

const OPENING = "<think>";
const CLOSING = "</think>";

/** A reply's answer and reasoning. `unopened` says that the chat template, not the model, wrote the opening tag. */
type SplitText = { answer: string; thought: string; unopened?: boolean };

/**
 * Splits a complete reply into reasoning and answer. Tags that the answer only mentions stay in it. `separated` is the
 * reasoning that the server sent in a field of its own; if there is any, a lone closing tag is such a mention.
 */
export function splitThinking(text: string, separated: string): SplitText {
  const trimmed = text.trimStart();
  if (trimmed.startsWith(OPENING)) {
    const [thought = "", ...rest] = trimmed.slice(OPENING.length).split(CLOSING);
    return { answer: rest.join(CLOSING).trimStart(), thought: separated || thought.trim() };
  }
  const end = separated && !trimmed.startsWith(CLOSING) ? -1 : findLoneClosingTag(trimmed);
  if (end < 0) return { answer: text, thought: separated };
  const answer = trimmed.slice(end + CLOSING.length).trimStart();
  return { answer, thought: separated || trimmed.slice(0, end).trim(), unopened: !separated };
}

function findLoneClosingTag(text: string): number {
  if (!text.includes(CLOSING)) return -1;
  const plain = withoutQuotations(text);
  const at = plain.indexOf(CLOSING);
  if (at < 0 || plain.lastIndexOf(OPENING, at) >= 0) return -1;
  const inSentence = /^([ ("']<\/think>( [a-z]|[.,;:)"']))/.test(
    plain.slice(Math.max(0, at - 1), at + CLOSING.length + 2),
  );
  return inSentence ? -1 : at;
}

/**
 * Passes streamed text to the observer, as thought or as answer, and holds back what may be the start of a tag.
 * `unopened` says that this model's replies start as thought, without an opening tag.
 */
export function thinkingRouter(observer: Pick<ReplyObserver, "text" | "thought">, unopened: boolean) {
  let state: "start" | "thought" | "gap" | "answer" = "start";
  let held = "";
  return {
    push(chunk: string): void {
      held += chunk;
      if (state === "start") {
        const start = held.trimStart();
        if (OPENING.startsWith(start) && start !== OPENING && held.length < 1000) return;
        state = unopened || start.startsWith(OPENING) ? "thought" : "answer";
        if (start.startsWith(OPENING)) held = start.slice(OPENING.length);
      }
      if (state === "thought") {
        const end = held.indexOf(CLOSING);
        const tag = held.lastIndexOf("<");
        const certain = end >= 0 ? end : tag >= 0 && CLOSING.startsWith(held.slice(tag)) ? tag : held.length;
        if (certain > 0) observer.thought(held.slice(0, certain));
        held = held.slice(end >= 0 ? end + CLOSING.length : certain);
        if (end >= 0) state = "gap";
      }
      if (state === "gap" && (held = held.trimStart())) state = "answer";
      if (state === "answer") {
        observer.text(held);
        held = "";
      }
    },
    /** Shows the answer now, if all of the stream was taken for thought. */
    end(answer: string): void {
      if (state !== "answer" && answer) observer.text(answer);
    },
  };
}
