import { once } from "../../base/once.ts";
import { withoutReminders } from "../../core/messages.ts";
import type { MemoryType } from "./store.ts";

/** Something that the user said which may be worth keeping. */
export type Suggestion = { type: MemoryType; content: string; evidence: string };

const MAX_SENTENCE_CHARS = 240;
const MAX_PER_MESSAGE = 10;

/** The first pattern that matches wins. A rule keeps its "never", without which it would say the opposite. */
const phrases = once((): readonly (readonly [MemoryType, RegExp])[] => [
  ["preference", /\bI (?:really |usually |generally |strongly )?prefer (.+)/i],
  ["preference", /我(?:更|比较|一般)?(?:喜欢|偏好|习惯|倾向于)(.+)/],
  ["decision", /\bwe(?:'ve| have)? (?:decided|agreed) (?:to |on |that )?(.+)/i],
  ["decision", /(?:我们)?(?:已经)?(?<![没未不]|没有)决定(.+)/],
  ["constraint", /^(?:please |you (?:should|must) )?((?:always|never) .+)/i],
  ["constraint", /^请?((?:永远不要|千万不要|禁止|必须|一律|务必).+)/],
  ["workflow", /^(?:from now on|going forward),? (.+)/i],
  ["workflow", /^(?:以后|今后|从现在起|从现在开始)[，,]?(.+)/],
  ["note", /^(?:please )?remember(?: that|:) (.+)/i],
  ["note", /^请?记住[，,：:]?(.+)/],
]);

/** Finds stated preferences, rules and decisions in a user's message. Questions and fenced code do not count. */
export function findSuggestions(message: string): Suggestion[] {
  const prose = withoutReminders(message).split("```").filter((_, index) => index % 2 === 0).join("\n");
  return prose.split(/(?<=[.!?])\s+|(?<=[。！？])|\n/).flatMap((piece) => {
    const evidence = piece.trim();
    if (evidence.length > MAX_SENTENCE_CHARS || /[?？]$/.test(evidence)) return [];
    for (const [type, phrase] of phrases()) {
      const content = phrase.exec(evidence)?.[1]?.replace(/[.!。！]+$/, "").trim();
      if (content && content.length > 1) return [{ type, content, evidence }];
    }
    return [];
  }).slice(0, MAX_PER_MESSAGE);
}
