import { oneLine } from "../../base/text.ts";
import type { Redactor } from "../../core/ports/permissions.ts";
import { secretKindIn } from "../../policy/secrets/shapes.ts";
import type { MemoryRequest } from "./api.ts";
import { typeFor } from "./scope.ts";
import type { MemoryRecord, MemoryScope } from "./store.ts";
import { fileNames, fold, spacedWords, unspacedWords } from "./words.ts";

const MAX_KEY_CHARS = 80;
const MAX_TITLE_CHARS = 120;
const MAX_VALUE_CHARS = 4000;
const MAX_TAGS = 20;
const MAX_KEYWORDS = 20;

/** Keeps the letters and digits of every script. */
export function normalizeKey(key: string): string {
  return keyOf(fold(key).match(/[\p{L}\p{M}\p{N}]+/gu));
}

/** The key under which a version that kept only ASCII would have stored this one. */
export function asciiKey(key: string): string {
  return keyOf(key.toLowerCase().match(/[a-z0-9]+/g));
}

function keyOf(words: string[] | null): string {
  return Array.from(words?.join("_") ?? "").slice(0, MAX_KEY_CHARS).join("");
}

export function randomId(hexDigits: 8 | 12): string {
  return crypto.randomUUID().replaceAll("-", "").slice(0, hexDigits);
}

export function now(): string {
  return `${new Date().toISOString().slice(0, 19)}Z`;
}

/** What kind of secret the text holds, if it holds one. */
export function secretIn(text: string, redactor: Redactor): string | undefined {
  return secretKindIn(text) ?? (redactor.mask(text) === text ? undefined : "a known credential");
}

/** Checks a request and makes its record. The errors are for the model as much as for people. */
export function recordFor(request: MemoryRequest, scope: MemoryScope, redactor: Redactor): MemoryRecord {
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
  const secret = secretIn([request.key, content, ...request.tags ?? []].join("\n"), redactor);
  if (secret) throw new Error(`Not saved: it holds a secret (${secret}). Save where the secret is kept instead`);

  const time = now();
  return {
    id: randomId(8),
    scope,
    type: typeFor(request),
    key,
    title,
    content,
    tags,
    keywords: keywordsOf(fold(title), tags.map(fold), fold(content)),
    source: "explicit",
    confidence: "explicit_user",
    sensitivity: "normal",
    createdAt: time,
    updatedAt: time,
  };
}

/** Where there are too many, those of the title, the tags and the file names are kept. */
function keywordsOf(title: string, tags: string[], content: string): string[] {
  const words = (text: string) => [...spacedWords(text).filter((word) => word.length > 2), ...unspacedWords(text)];
  return [...new Set([...words(title), ...tags, ...fileNames(content), ...words(content)])].slice(0, MAX_KEYWORDS)
    .sort();
}
