import { randomId } from "../../base/random.ts";
import { oneLine } from "../../base/text.ts";
import type { Redactor } from "../../core/ports/permissions.ts";
import { secretKindIn } from "../../policy/secrets/shapes.ts";
import type { MemoryRequest, MemoryStores } from "./api.ts";
import type { MemoryRecord, MemoryScope, MemoryType } from "./store.ts";
import { fileNames, fold, spacedWords, unspacedWords } from "./words.ts";

const MAX_KEY_CHARS = 80;
const MAX_TITLE_CHARS = 120;
const MAX_VALUE_CHARS = 4000;
const MAX_TAGS = 20;
const MAX_KEYWORDS = 20;

/** In the order in which a tag decides a memory's type. */
export const MEMORY_TYPES = [
  "preference",
  "workflow",
  "decision",
  "constraint",
  "profile",
  "project_fact",
  "note",
] as const satisfies MemoryType[];

const PERSONAL_TAGS = ["user", "preference", "profile", "personal"];

export function chooseScope({ key, tags = [], scope }: MemoryRequest, stores: MemoryStores): MemoryScope {
  if (stores.user === undefined) return "project";
  const isPersonal = /^\s*user[\s_-]/i.test(key) ||
    tags.some((tag) => PERSONAL_TAGS.includes(tag.trim().toLowerCase()));
  return scope ?? (isPersonal ? "user" : "project");
}

/** Keeps the letters and digits of every script. */
export function normalizeKey(key: string): string {
  return joinKeyWords(fold(key).match(/[\p{L}\p{M}\p{N}]+/gu));
}

/** The key as the Python Agentao normalises it, which drops every character outside ASCII. */
export function asciiKey(key: string): string {
  return joinKeyWords(key.toLowerCase().match(/[a-z0-9]+/g));
}

function joinKeyWords(words: string[] | null): string {
  return Array.from(words?.join("_") ?? "").slice(0, MAX_KEY_CHARS).join("");
}

export function timestamp(): string {
  return `${new Date().toISOString().slice(0, 19)}Z`;
}

/** What kind of secret the text holds, if it holds one. */
export function findSecretKind(text: string, redactor: Redactor): string | undefined {
  return secretKindIn(text) ?? (redactor.mask(text) === text ? undefined : "a known credential");
}

/** Checks a request and makes its record. The errors are for the model as much as for people. */
export function createRecord(request: MemoryRequest, scope: MemoryScope, redactor: Redactor): MemoryRecord {
  const content = request.value.trim();
  const tags = [...new Set(request.tags?.map((tag) => oneLine(tag, MAX_KEY_CHARS)).filter(Boolean))];
  const title = oneLine(request.key, MAX_TITLE_CHARS);
  const key = normalizeKey(title);
  if (key === "") throw new Error("A memory's key needs a letter or a digit");
  if (content === "") throw new Error("A memory's value cannot be empty");
  if (content.length > MAX_VALUE_CHARS) {
    throw new Error(`A memory's value has at most ${MAX_VALUE_CHARS} characters, not ${content.length}; shorten it`);
  }
  if (tags.length > MAX_TAGS) throw new Error(`A memory has at most ${MAX_TAGS} tags, not ${tags.length}`);
  const secret = findSecretKind([request.key, content, ...request.tags ?? []].join("\n"), redactor);
  if (secret) throw new Error(`Not saved: it holds a secret (${secret}). Save where the secret is kept instead`);

  const time = timestamp();
  return {
    id: randomId(8),
    scope,
    type: request.type ?? MEMORY_TYPES.find((type) => tags.some((tag) => tag.toLowerCase() === type)) ?? "note",
    key,
    title,
    content,
    tags,
    keywords: extractKeywords(fold(title), tags.map(fold), fold(content)),
    source: "explicit",
    confidence: "explicit_user",
    sensitivity: "normal",
    createdAt: time,
    updatedAt: time,
  };
}

/** If there are too many keywords, the title, the tags and file names win over the words of the content. */
function extractKeywords(title: string, tags: string[], content: string): string[] {
  const words = (text: string) => [...spacedWords(text).filter((word) => word.length > 2), ...unspacedWords(text)];
  return [...new Set([...words(title), ...tags, ...fileNames(content), ...words(content)])].slice(0, MAX_KEYWORDS)
    .sort();
}
