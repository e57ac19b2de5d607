import type { Awaitable } from "../../base/time.ts";

/** Where a memory applies: in every project of the user's, or in this one. */
export type MemoryScope = "user" | "project";

/** What kind of thing a memory is. */
export type MemoryType = "preference" | "profile" | "project_fact" | "workflow" | "decision" | "constraint" | "note";

/** How sure we are that the user meant it. */
export type MemoryConfidence = "explicit_user" | "inferred" | "auto_summary";

/** One memory. Times, here and in the other records, are RFC 3339 in UTC, in whole seconds. */
export type MemoryRecord = {
  id: string;
  scope: MemoryScope;
  type: MemoryType;
  /** Normalised, and unique among a scope's live memories. */
  key: string;
  /** The key as it was given. */
  title: string;
  content: string;
  tags: readonly string[];
  keywords: readonly string[];
  source: "explicit" | "auto" | "crystallized";
  confidence: MemoryConfidence;
  /** A `blocked` memory never reaches the model. */
  sensitivity: "normal" | "sensitive" | "blocked";
  createdAt: string;
  updatedAt: string;
};

/** The summary that a compaction wrote of a conversation. */
export type MemorySummary = {
  id: string;
  sessionId: string;
  text: string;
  tokensBefore: number;
  messagesSummarized: number;
  createdAt: string;
};

/** What has become of a suggested memory. */
export type ReviewStatus = "pending" | "approved" | "rejected";

/** A suggested memory. The model does not see it until a person approves it. */
export type ReviewItem = Omit<MemoryRecord, "keywords" | "source" | "sensitivity"> & {
  /** The sentence that it was taken from. */
  evidence: string;
  sourceSession: string;
  occurrences: number;
  status: ReviewStatus;
};

/** The parts of a memory that decide whether the model gets it. */
export type MemoryOutline = Pick<
  MemoryRecord,
  "type" | "key" | "title" | "content" | "tags" | "keywords" | "sensitivity"
>;

/** Rates a memory: the higher, the more it is wanted. Undefined leaves it out. */
export type MemoryScore = (memory: MemoryOutline, updatedAtMs: number) => number | undefined;

/** Keeps memories, summaries and the review queue. Reads skip deleted memories, and list the rest oldest first. */
export type MemoryStore = {
  /** Replaces a live memory of the same scope and key, but keeps its `id` and `createdAt`. Returns what was stored. */
  upsertMemory(record: MemoryRecord): Awaitable<MemoryRecord>;
  getMemoryByScopeKey(scope: MemoryScope, key: string): Awaitable<MemoryRecord | undefined>;
  listMemories(scope?: MemoryScope): Awaitable<readonly MemoryRecord[]>;
  /** Those whose title, content, key, tags or keywords contain the text, in any letter case. */
  searchMemories(query: string, scope?: MemoryScope): Awaitable<readonly MemoryRecord[]>;
  /** Those with exactly this tag, in any letter case. */
  filterByTag(tag: string, scope?: MemoryScope): Awaitable<readonly MemoryRecord[]>;
  /** Whether there was such a live memory. */
  softDeleteMemory(id: string): Awaitable<boolean>;
  /** Marks memories as deleted, and counts them. */
  clearMemories(scope?: MemoryScope): Awaitable<number>;

  saveSessionSummary(summary: MemorySummary): Awaitable<void>;
  /** Newest first; 20 by default. */
  listSessionSummaries(sessionId?: string, limit?: number): Awaitable<readonly MemorySummary[]>;
  /** Removes summaries for good, and counts them. */
  clearSessionSummaries(sessionId?: string): Awaitable<number>;

  /** If a pending item has the same scope and key, adds to its `occurrences`; two or more make it `inferred`. */
  upsertReviewItem(item: ReviewItem): Awaitable<ReviewItem>;
  getReviewItem(id: string): Awaitable<ReviewItem | undefined>;
  /** Most occurrences first; by default the first 50 that are pending. */
  listReviewItems(status?: ReviewStatus, limit?: number): Awaitable<readonly ReviewItem[]>;
  /** Whether there was such an item. */
  updateReviewStatus(id: string, status: ReviewStatus): Awaitable<boolean>;

  /**
   * The `limit` memories with the highest scores, where the later of two equals wins. Each memory of the scope is rated.
   * A store without this has all its memories listed for every turn.
   */
  shortlistMemories?(scope: MemoryScope, limit: number, score: MemoryScore): Awaitable<readonly MemoryRecord[]>;
  /** For a host's own use. The agent never calls it. */
  getMemoryById?(id: string): Awaitable<MemoryRecord | undefined>;
  /** Erases deleted memories and settled review items, and counts them. For a store that keeps them. */
  purge?(): Awaitable<number>;
  /** False while a write would have to create the store. Until then, summaries are not saved. */
  exists?(): boolean;
  /** For whoever opened the store to call. */
  close?(): Awaitable<void>;
};
