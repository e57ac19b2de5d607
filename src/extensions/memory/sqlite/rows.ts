// Converts between records and the rows of a memory file. Other programs write these files too, so a value is never
// assumed to have its column's type.
import { tryParseJson } from "../../../base/json.ts";
import type { MemoryRecord, MemoryScore, MemorySummary, ReviewItem } from "../store.ts";

export type Row = Record<string, unknown>;
export type Columns = Record<string, string | number>;

/** The file holds local times without a zone. */
export function storedTime(time: string | Date): string {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

function parseMilliseconds(stored: unknown): number {
  return Date.parse(String(stored)) || 0;
}

function parseTime(stored: unknown): string {
  return `${new Date(parseMilliseconds(stored)).toISOString().slice(0, 19)}Z`;
}

function parseList(stored: unknown): string[] {
  const list = tryParseJson(String(stored));
  return Array.isArray(list) ? list.map(String) : [];
}

/** What memories and review items have in common. */
type CommonFields = Pick<MemoryRecord, keyof MemoryRecord & keyof ReviewItem>;

function commonColumns(record: CommonFields): Columns {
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

function commonFieldsFromRow(row: Row): CommonFields {
  return {
    id: String(row.id),
    scope: String(row.scope) as CommonFields["scope"],
    type: String(row.type) as CommonFields["type"],
    key: String(row.key_normalized),
    title: String(row.title),
    content: String(row.content),
    tags: parseList(row.tags_json),
    confidence: String(row.confidence) as CommonFields["confidence"],
    createdAt: parseTime(row.created_at),
    updatedAt: parseTime(row.updated_at),
  };
}

export function memoryColumns(record: MemoryRecord): Columns {
  const { source, sensitivity } = record;
  return { ...commonColumns(record), keywords_json: JSON.stringify(record.keywords), source, sensitivity };
}

export function memoryFromRow(row: Row): MemoryRecord {
  return Object.assign(commonFieldsFromRow(row), {
    keywords: parseList(row.keywords_json),
    source: String(row.source) as MemoryRecord["source"],
    sensitivity: String(row.sensitivity) as MemoryRecord["sensitivity"],
  });
}

/** The arguments of the function that `sqlScore` makes. */
export const SCORED_COLUMNS = "type, key_normalized, title, content, tags_json, keywords_json, sensitivity, updated_at";

/** Wraps a score as a SQL function. Scoring in SQL takes a tenth of the time of fetching each row as a record. */
export function sqlScore(score: MemoryScore): (...columns: unknown[]) => number | null {
  return (type, key, title, content, tags, keywords, sensitivity, updatedAt) =>
    score({
      type: String(type) as MemoryRecord["type"],
      key: String(key),
      title: String(title),
      content: String(content),
      tags: parseList(tags),
      keywords: parseList(keywords),
      sensitivity: String(sensitivity) as MemoryRecord["sensitivity"],
    }, parseMilliseconds(updatedAt)) ?? null;
}

export function reviewColumns(item: ReviewItem): Columns {
  const { evidence, occurrences, status } = item;
  return { ...commonColumns(item), evidence, source_session: item.sourceSession, occurrences, status };
}

export function reviewItemFromRow(row: Row): ReviewItem {
  return {
    ...commonFieldsFromRow(row),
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

export function summaryFromRow(row: Row): MemorySummary {
  return {
    id: String(row.id),
    sessionId: String(row.session_id),
    text: String(row.summary_text),
    tokensBefore: Number(row.tokens_before),
    messagesSummarized: Number(row.messages_summarized),
    createdAt: parseTime(row.created_at),
  };
}
