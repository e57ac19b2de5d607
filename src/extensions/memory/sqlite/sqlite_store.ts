import type { DatabaseSync } from "node:sqlite";
import { messageOf } from "../../../core/errors.ts";
import type {
  MemoryRecord,
  MemoryScope,
  MemoryScore,
  MemoryStore,
  MemorySummary,
  ReviewItem,
  ReviewStatus,
} from "../store.ts";
import { type MemoryFileOptions, openDatabase } from "./database.ts";
import {
  type Columns,
  memoryColumns,
  memoryFromRow,
  reviewColumns,
  reviewItemFromRow,
  type Row,
  SCORED_COLUMNS,
  sqlScore,
  storedTime,
  summaryColumns,
  summaryFromRow,
} from "./rows.ts";

type Value = string | number | null;

const LIVE = "deleted_at IS NULL";

/** A `MemoryStore` in one SQLite file, which several processes can share. */
export class SqliteMemoryStore implements MemoryStore {
  readonly #database: DatabaseSync;

  private constructor(database: DatabaseSync) {
    this.#database = database;
  }

  /** Opens the file, creating it and its folder for their owner only. Throws if it is damaged or of a newer format. */
  static open(path: string, options: MemoryFileOptions = {}): SqliteMemoryStore {
    return new SqliteMemoryStore(openDatabase(path, options));
  }

  /** As `open`, but where that fails it gives a store that lasts until it is closed, and tells `warn` why. */
  static openOrMemory(
    path: string,
    options: MemoryFileOptions & { warn?(message: string): void } = {},
  ): SqliteMemoryStore {
    try {
      return SqliteMemoryStore.open(path, options);
    } catch (error) {
      options.warn?.(`${messageOf(error)}. Memories saved now will not be kept.`);
      return SqliteMemoryStore.open(":memory:");
    }
  }

  /** Saves a memory, over the live one of the same scope and key if there is one. */
  upsertMemory(record: MemoryRecord): MemoryRecord {
    return this.#transaction(() => {
      const old = this.getMemoryByScopeKey(record.scope, record.key);
      const stored = old ? { ...record, id: old.id, createdAt: old.createdAt } : record;
      this.#put("memories", memoryColumns(stored), old !== undefined);
      this.#put("memory_events", {
        memory_id: stored.id,
        event_type: old ? "update" : "create",
        timestamp: storedTime(stored.updatedAt),
      });
      return stored;
    });
  }

  /** The live memory with this id. */
  getMemoryById(id: string): MemoryRecord | undefined {
    return this.#memories("id = ?", id)[0];
  }

  /** The live memory with this normalised key. */
  getMemoryByScopeKey(scope: MemoryScope, key: string): MemoryRecord | undefined {
    return this.#memories("scope = ? AND key_normalized = ?", scope, key)[0];
  }

  /** Live memories, oldest first. */
  listMemories(scope?: MemoryScope): MemoryRecord[] {
    return this.#memories("scope = coalesce(?, scope)", scope ?? null);
  }

  /** The memories with the highest scores, oldest first. It scans the file once, and keeps at most `limit` rows. */
  shortlistMemories(scope: MemoryScope, limit: number, score: MemoryScore): MemoryRecord[] {
    this.#database.function("score", sqlScore(score));
    // The index has the rows in the order of their keys, so using it would turn one scan into random reads.
    const best = `SELECT rowid AS place, score(${SCORED_COLUMNS}) AS rating FROM memories NOT INDEXED
      WHERE ${LIVE} AND scope = ? ORDER BY rating DESC, created_at DESC, rowid DESC LIMIT ?`;
    return this.#memories(`rowid IN (SELECT place FROM (${best}) WHERE rating IS NOT NULL)`, scope, limit);
  }

  /** Memories that contain the text. The match is made here, since SQLite folds the case of ASCII letters only. */
  searchMemories(query: string, scope?: MemoryScope): MemoryRecord[] {
    const wanted = query.toLowerCase();
    return this.listMemories(scope).filter(({ title, content, key, tags, keywords }) =>
      [title, content, key, ...tags, ...keywords].some((text) => text.toLowerCase().includes(wanted))
    );
  }

  /** Memories with this tag, in any letter case. */
  filterByTag(tag: string, scope?: MemoryScope): MemoryRecord[] {
    const wanted = tag.toLowerCase();
    return this.listMemories(scope).filter(({ tags }) => tags.some((own) => own.toLowerCase() === wanted));
  }

  /** Marks a memory as deleted. Its text stays in the file until `purge`. */
  softDeleteMemory(id: string): boolean {
    return this.#markDeleted("id = ?", id) > 0;
  }

  /** Marks all memories, or a scope's, as deleted. */
  clearMemories(scope?: MemoryScope): number {
    return this.#markDeleted("scope = coalesce(?, scope)", scope ?? null);
  }

  /** Adds a summary. */
  saveSessionSummary(summary: MemorySummary): void {
    this.#put("session_summaries", summaryColumns(summary));
  }

  /** Summaries, newest first. */
  listSessionSummaries(sessionId?: string, limit: number = 20): MemorySummary[] {
    return this.#select(
      "session_summaries WHERE session_id = coalesce(?, session_id) ORDER BY created_at DESC, rowid DESC LIMIT ?",
      sessionId ?? null,
      limit,
    ).map(summaryFromRow);
  }

  /** Removes all summaries, or a session's. */
  clearSessionSummaries(sessionId?: string): number {
    return this.#change("DELETE FROM session_summaries WHERE session_id = coalesce(?, session_id)", sessionId ?? null);
  }

  /** Queues a suggestion, or counts it towards the pending one of the same scope and key. */
  upsertReviewItem(item: ReviewItem): ReviewItem {
    return this.#transaction(() => {
      const [old] = this.#reviewItems("scope = ? AND key_normalized = ? AND status = 'pending'", item.scope, item.key);
      const stored: ReviewItem = old === undefined ? item : {
        ...item,
        id: old.id,
        createdAt: old.createdAt,
        occurrences: old.occurrences + item.occurrences,
        confidence: "inferred",
      };
      this.#put("memory_review_queue", reviewColumns(stored), old !== undefined);
      return stored;
    });
  }

  /** The suggestion with this id, whatever its status. */
  getReviewItem(id: string): ReviewItem | undefined {
    return this.#reviewItems("id = ?", id)[0];
  }

  /** Suggestions, most occurrences first. */
  listReviewItems(status: ReviewStatus = "pending", limit: number = 50): ReviewItem[] {
    return this.#reviewItems("status = ? ORDER BY occurrences DESC, created_at, rowid LIMIT ?", status, limit);
  }

  /** Marks a suggestion as approved or rejected. */
  updateReviewStatus(id: string, status: ReviewStatus): boolean {
    const sql = "UPDATE memory_review_queue SET status = ?, updated_at = ? WHERE id = ?";
    return this.#change(sql, status, storedTime(new Date()), id) > 0;
  }

  /** Erases deleted memories and settled suggestions, also from the file's free pages and its log. */
  purge(): number {
    const erased = this.#transaction(() => {
      this.#change(`DELETE FROM memory_events WHERE memory_id IN (SELECT id FROM memories WHERE NOT ${LIVE})`);
      return this.#change(`DELETE FROM memories WHERE NOT ${LIVE}`) +
        this.#change("DELETE FROM memory_review_queue WHERE status != 'pending'");
    });
    this.#database.exec("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
    return erased;
  }

  /** Closes the file. A second call does nothing. */
  close(): void {
    if (this.#database.isOpen) this.#database.close();
  }

  /** Closes the file. */
  [Symbol.dispose](): void {
    this.close();
  }

  #memories(condition: string, ...values: Value[]): MemoryRecord[] {
    return this.#select(`memories WHERE ${LIVE} AND ${condition} ORDER BY created_at, rowid`, ...values).map(
      memoryFromRow,
    );
  }

  #reviewItems(condition: string, ...values: Value[]): ReviewItem[] {
    return this.#select(`memory_review_queue WHERE ${condition}`, ...values).map(reviewItemFromRow);
  }

  #markDeleted(condition: string, value: Value): number {
    const now = storedTime(new Date());
    return this.#transaction(() => {
      this.#change(
        `INSERT INTO memory_events (memory_id, event_type, timestamp)
         SELECT id, 'soft_delete', ? FROM memories WHERE ${LIVE} AND ${condition}`,
        now,
        value,
      );
      return this.#change(`UPDATE memories SET deleted_at = ? WHERE ${LIVE} AND ${condition}`, now, value);
    });
  }

  /** Adds a row or, with `update`, changes the one with its id. Without `update`, a duplicate id is an error. */
  #put(table: string, columns: Columns, update = false): void {
    const names = Object.keys(columns);
    const onConflict = `ON CONFLICT (id) DO UPDATE SET ${names.map((name) => `${name} = excluded.${name}`)}`;
    this.#change(
      `INSERT INTO ${table} (${names}) VALUES (${names.map(() => "?")}) ${update ? onConflict : ""}`,
      ...Object.values(columns),
    );
  }

  #select(from: string, ...values: Value[]): Row[] {
    return this.#database.prepare(`SELECT * FROM ${from}`).all(...values);
  }

  #change(sql: string, ...values: Value[]): number {
    return Number(this.#database.prepare(sql).run(...values).changes);
  }

  #transaction<T>(work: () => T): T {
    this.#database.exec("BEGIN IMMEDIATE");
    try {
      const result = work();
      this.#database.exec("COMMIT");
      return result;
    } catch (error) {
      // After a full disk SQLite has already rolled back.
      if (this.#database.isTransaction) this.#database.exec("ROLLBACK");
      throw error;
    }
  }
}
