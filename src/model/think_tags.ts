import type { ReplyObserver } from "../core/ports/model.ts";
import { withoutQuotations } from "./quoting.ts";

const OPENING = "<think>";
const CLOSING = "</think>";

/** A reply's text, parted. `unopened` says that the chat template, not the model, wrote the opening tag. */
export type PartedText = { answer: string; thought: string; unopened?: boolean };

/**
 * Takes the reasoning out of a whole reply. Tags that the answer merely talks about stay in it, which is what a lone
 * closing tag must be if the server has `separated` the reasoning itself.
 */
export function partThinking(text: string, separated: string): PartedText {
  const trimmed = text.trimStart();
  if (trimmed.startsWith(OPENING)) {
    const [thought = "", ...rest] = trimmed.slice(OPENING.length).split(CLOSING);
    return { answer: rest.join(CLOSING).trimStart(), thought: separated || thought.trim() };
  }
  const end = separated && !trimmed.startsWith(CLOSING) ? -1 : loneClosingTag(trimmed);
  if (end < 0) return { answer: text, thought: separated };
  const answer = trimmed.slice(end + CLOSING.length).trimStart();
  return { answer, thought: separated || trimmed.slice(0, end).trim(), unopened: !separated };
}

function loneClosingTag(text: string): number {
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
 * Passes text on while it arrives, as thought or as answer. `unopened` says that this model's replies start as thought.
 * It holds back what may be part of a tag.
 */
export function thinkingRouter(observer: Pick<ReplyObserver, "text" | "thought">, unopened: boolean) {
  let place: "start" | "thought" | "gap" | "answer" = "start";
  let held = "";
  return {
    push(chunk: string): void {
      held += chunk;
      if (place === "start") {
        const start = held.trimStart();
        if (OPENING.startsWith(start) && start !== OPENING && held.length < 1000) return;
        place = unopened || start.startsWith(OPENING) ? "thought" : "answer";
        if (start.startsWith(OPENING)) held = start.slice(OPENING.length);
      }
      if (place === "thought") {
        const end = held.indexOf(CLOSING);
        const tag = held.lastIndexOf("<");
        const certain = end >= 0 ? end : tag >= 0 && CLOSING.startsWith(held.slice(tag)) ? tag : held.length;
        if (certain > 0) observer.thought(held.slice(0, certain));
        held = held.slice(end >= 0 ? end + CLOSING.length : certain);
        if (end >= 0) place = "gap";
      }
      if (place === "gap" && (held = held.trimStart())) place = "answer";
      if (place === "answer") {
        observer.text(held);
        held = "";
      }
    },
    /** Shows the answer now if none of it was recognised as such on the way. */
    end(answer: string): void {
      if (place !== "answer" && answer) observer.text(answer);
    },
  };
}
