import { type Message, withoutReminders } from "../../core/messages.ts";
import type { MemoryOutline, MemoryRecord, MemoryScore } from "./store.ts";
import { fileNames, fold, spacedWords, stem, stemCounter, unspacedWords, wordCount } from "./words.ts";

/** A longer text, such as a prompt with a log pasted in, is searched by its start and its end only. */
const MAX_QUERY_CHARS = 2000;
const RECENT_MESSAGES = 10;
const SCORED_CONTENT_CHARS = 500;
const DAY_MS = 86_400_000;

/** A memory that bears on the prompt, and where in its content the first matching word is. */
export type Recalled = { memory: MemoryRecord; matchAt: number };

/** Rates memories by their relevance to one turn. */
export type MemoryRanker = {
  /** Leaves out a memory that shares neither a word with the prompt nor a file name with the conversation. */
  score: MemoryScore;
  /** The memories that have a score, best first. */
  rank(memories: readonly MemoryRecord[]): Recalled[];
};

/** Only the prompt is segmented; its Chinese words are then looked for as substrings, which keeps a large store quick. */
export function createRanker(turn: { prompt: string; history: readonly Message[] }, nowMs: number): MemoryRanker {
  const query = fold(startAndEnd(withoutReminders(turn.prompt)));
  const spaced = new Set(spacedWords(query).map(stem));
  const unspaced = [...new Set(unspacedWords(query))];
  const termCount = spaced.size + unspaced.length;
  // Terms are letters and digits only, so they need no escaping.
  const anyTerm = termCount === 0 ? /(?!)/ : new RegExp([...spaced, ...unspaced].join("|"));
  const files = new Set(
    [query, ...turn.history.slice(-RECENT_MESSAGES).map(searchableText)].flatMap(fileNames).map(baseName),
  );
  const tagWeight = termCount === 1 ? 1.5 : termCount === 2 ? 2.5 : 4;

  const countStems = stemCounter(spaced);
  const countHits = (folded: string) =>
    anyTerm.test(folded) ? countStems(folded) + unspaced.filter((word) => folded.includes(word)).length : 0;

  function relevance(memory: MemoryOutline): number {
    const [title, tags] = [fold(memory.title), fold(memory.tags.join(" "))];
    const [keywords, content] = [memory.keywords.join(" "), fold(memory.content.slice(0, SCORED_CONTENT_CHARS))];
    const titleHits = countHits(title);
    const titleOverlap = titleHits && titleHits / Math.max(termCount, termCount + wordCount(title) - titleHits);
    const weightedHits = tagWeight * countHits(tags) + 2 * countHits(keywords) + countHits(content);
    const namesFile = files.size > 0 && memory.keywords.some((keyword) => files.has(baseName(keyword)));
    return 3 * titleOverlap + weightedHits / (termCount || 1) + (namesFile ? 2 : 0);
  }

  const score: MemoryScore = (memory, updatedAtMs) => {
    const weight = relevance(memory);
    return weight > 0 ? weight + freshness(nowMs - updatedAtMs) : undefined;
  };

  return {
    score,
    rank: (memories) =>
      memories
        .flatMap((memory) => {
          const rating = score(memory, Date.parse(memory.updatedAt));
          return rating === undefined ? [] : [{ memory, rating }];
        })
        .sort((first, second) => second.rating - first.rating)
        .map(({ memory }) => ({ memory, matchAt: Math.max(0, memory.content.toLowerCase().search(anyTerm)) })),
  };
}

function freshness(ageMs: number): number {
  const days = Math.max(0, ageMs / DAY_MS) || 0;
  return 1 / (1 + days / 30) - (days > 90 ? 2 : 0);
}

function startAndEnd(text: string): string {
  const half = MAX_QUERY_CHARS / 2;
  return text.length <= MAX_QUERY_CHARS ? text : `${text.slice(0, half)}\n${text.slice(-half)}`;
}

function searchableText(message: Message): string {
  const calls = message.role === "assistant" ? message.toolCalls.map((call) => call.arguments) : [];
  return fold([message.content, ...calls].map(startAndEnd).join("\n"));
}

function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}
