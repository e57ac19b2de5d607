// Between records and the rows of a memory file. Other programs write these files too, so a value is never assumed
// to have its column's type.
import type { MemoryRecord, MemoryScore, MemorySummary, ReviewItem } from "../store.ts";

export type Row = Record<string, unknown>;
export type Columns = Record<string, string | number>;

/** The file holds local times without a zone. */
export function storedTime(time: string | Date): string {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

function millisecondsOf(stored: unknown): number {
  return Date.parse(String(stored)) || 0;
}

function timeOf(stored: unknown): string {
  return `${new Date(millisecondsOf(stored)).toISOString().slice(0, 19)}Z`;
}

function listOf(stored: unknown): string[] {
  try {
    const list: unknown = JSON.parse(String(stored));
    return Array.isArray(list) ? list.map(String) : [];
  } catch {
    return [];
  }
}

/** What memories and review items have in common. */
type Shared = Pick<MemoryRecord, keyof MemoryRecord & keyof ReviewItem>;

function sharedColumns(record: Shared): Columns {
  return {
    id: record.id,
    scope: record.scope,
    type: record.type,
    key_normalized: record.key,
    title: record.title,
    content: record.content,
    tags_json: JSON.stringify(record.tags),
    confidence: record.confidence,
    created_at: storedTime(record.createdAt),
    updated_at: storedTime(record.updatedAt),
  };
}

function sharedOf(row: Row): Shared {
  return {
    id: String(row.id),
    scope: String(row.scope) as Shared["scope"],
    type: String(row.type) as Shared["type"],
    key: String(row.key_normalized),
    title: String(row.title),
    content: String(row.content),
    tags: listOf(row.tags_json),
    confidence: String(row.confidence) as Shared["confidence"],
    createdAt: timeOf(row.created_at),
    updatedAt: timeOf(row.updated_at),
  };
}

export function memoryColumns(record: MemoryRecord): Columns {
  const { source, sensitivity } = record;
  return { ...sharedColumns(record), keywords_json: JSON.stringify(record.keywords), source, sensitivity };
}

export function memoryOf(row: Row): MemoryRecord {
  return Object.assign(sharedOf(row), {
    keywords: listOf(row.keywords_json),
    source: String(row.source) as MemoryRecord["source"],
    sensitivity: String(row.sensitivity) as MemoryRecord["sensitivity"],
  });
}

/** The arguments of the function that `sqlScore` makes. */
export const SCORED_COLUMNS = "type, key_normalized, title, content, tags_json, keywords_json, sensitivity, updated_at";

/** A score as a function for SQL. That takes a tenth of the time of fetching each row as a record. */
export function sqlScore(score: MemoryScore): (...columns: unknown[]) => number | null {
  return (type, key, title, content, tags, keywords, sensitivity, updatedAt) =>
    score({
      type: String(type) as MemoryRecord["type"],
      key: String(key),
      title: String(title),
      content: String(content),
      tags: listOf(tags),
      keywords: listOf(keywords),
      sensitivity: String(sensitivity) as MemoryRecord["sensitivity"],
    }, millisecondsOf(updatedAt)) ?? null;
}

export function reviewColumns(item: ReviewItem): Columns {
  const { evidence, occurrences, status } = item;
  return { ...sharedColumns(item), evidence, source_session: item.sourceSession, occurrences, status };
}

export function reviewItemOf(row: Row): ReviewItem {
  return {
    ...sharedOf(row),
    evidence: String(row.evidence),
    sourceSession: String(row.source_session),
    occurrences: Number(row.occurrences),
    status: String(row.status) as ReviewItem["status"],
  };
}

export function summaryColumns(summary: MemorySummary): Columns {
  return {
    id: summary.id,
    session_id: summary.sessionId,
    summary_text: summary.text,
    tokens_before: summary.tokensBefore,
    messages_summarized: summary.messagesSummarized,
    created_at: storedTime(summary.createdAt),
  };
}

export function summaryOf(row: Row): MemorySummary {
  return {
    id: String(row.id),
    sessionId: String(row.session_id),
    text: String(row.summary_text),
    tokensBefore: Number(row.tokens_before),
    messagesSummarized: Number(row.messages_summarized),
    createdAt: timeOf(row.created_at),
  };
}
