import type { Message } from "../../core/messages.ts";
import type { MemoryRecord, MemoryScope, MemoryStore, MemorySummary, MemoryType, ReviewItem } from "./store.ts";

/** Where each scope is kept. Summaries and the review queue are in the project's store. */
export type MemoryStores = { project: MemoryStore; user?: MemoryStore };

/** A memory to save. A missing scope or type is inferred from the key and the tags. */
export type MemoryRequest = {
  key: string;
  value: string;
  tags?: readonly string[];
  scope?: MemoryScope;
  type?: MemoryType;
};

/** How much is stored. `user` is absent where there is no user's store. */
export type MemoryStatus = { project: number; user?: number; summaries: number; pendingReviews: number };

/** Manages an agent's memories. A store that cannot be read counts as empty, with a warning; a failed write rejects. */
export type Memory = {
  /** Rejects if the key or the value is empty, the value is too long, or any part holds a secret. */
  save(request: MemoryRequest): Promise<MemoryRecord>;
  /** The user's memories, then the project's, each oldest first. */
  list(scope?: MemoryScope): Promise<MemoryRecord[]>;
  /** Memories that contain the text, in any letter case. */
  search(query: string): Promise<MemoryRecord[]>;
  withTag(tag: string): Promise<MemoryRecord[]>;
  /** Deletes by key, title or id, from both scopes unless one is named, and counts. */
  delete(key: string, scope?: MemoryScope): Promise<number>;
  /** Deletes the memories of both scopes, and all summaries. */
  clear(): Promise<{ memories: number; summaries: number }>;
  /** Erases for good what was deleted, approved or rejected, and counts it. */
  purge(): Promise<number>;
  /** The latest summaries of compacted conversations, or of one session, newest first. */
  summaries(sessionId?: string): Promise<readonly MemorySummary[]>;
  status(): Promise<MemoryStatus>;
  /** Queues for review the preferences, rules and decisions that the user states in these messages. */
  crystallize(history: readonly Message[]): Promise<ReviewItem[]>;
  /** Pending suggestions, the most repeated first. */
  reviewQueue(): Promise<readonly ReviewItem[]>;
  /** Turns a pending suggestion into a memory. Undefined if none has this id. */
  approve(id: string): Promise<MemoryRecord | undefined>;
  /** Whether a pending suggestion had this id. */
  reject(id: string): Promise<boolean>;
};
