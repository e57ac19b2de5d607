import { join } from "node:path";
import type { Places } from "../../../core/places.ts";
import { tryLstat } from "../../../os/files.ts";
import { projectPath } from "../../../os/project_folder.ts";
import type { MemoryStores } from "../api.ts";
import type { MemoryStore } from "../store.ts";
import type { SqliteMemoryStore } from "./sqlite_store.ts";

/** The project's store and, where there is a home, the user's. Only the user's may be reached through a symlink. */
export function fileMemoryStores({ workingDirectory, agentaoHome }: Places): MemoryStores {
  return {
    project: lazyMemoryStore(projectPath(workingDirectory, "memory.db")),
    user: agentaoHome === undefined
      ? undefined
      : lazyMemoryStore(join(agentaoHome, "memory.db"), { followLinks: true }),
  };
}

/**
 * A SQLite store that has no file until something is saved, and whose reads change nothing on disk. The file is open
 * only during an operation, so there is nothing to close, and the safety checks are made again each time.
 */
export function lazyMemoryStore(path: string, options: { followLinks?: boolean } = {}): MemoryStore {
  const exists = () => tryLstat(path) !== undefined;

  async function withFile<T>(readOnly: boolean, work: (store: SqliteMemoryStore) => T): Promise<T> {
    const { SqliteMemoryStore } = await import("./sqlite_store.ts");
    using store = SqliteMemoryStore.open(path, { ...options, readOnly });
    return work(store);
  }

  const add = <T>(work: (store: SqliteMemoryStore) => T) => withFile(false, work);
  const read = <T>(ifAbsent: T, work: (store: SqliteMemoryStore) => T) => exists() ? withFile(true, work) : ifAbsent;
  const change = <T>(ifAbsent: T, work: (store: SqliteMemoryStore) => T) => exists() ? add(work) : ifAbsent;

  return {
    exists,
    upsertMemory: (record) => add((store) => store.upsertMemory(record)),
    getMemoryById: (id) => read(undefined, (store) => store.getMemoryById(id)),
    getMemoryByScopeKey: (scope, key) => read(undefined, (store) => store.getMemoryByScopeKey(scope, key)),
    listMemories: (scope) => read([], (store) => store.listMemories(scope)),
    shortlistMemories: (scope, limit, score) => read([], (store) => store.shortlistMemories(scope, limit, score)),
    searchMemories: (query, scope) => read([], (store) => store.searchMemories(query, scope)),
    filterByTag: (tag, scope) => read([], (store) => store.filterByTag(tag, scope)),
    softDeleteMemory: (id) => change(false, (store) => store.softDeleteMemory(id)),
    clearMemories: (scope) => change(0, (store) => store.clearMemories(scope)),
    saveSessionSummary: (summary) => add((store) => store.saveSessionSummary(summary)),
    listSessionSummaries: (sessionId, limit) => read([], (store) => store.listSessionSummaries(sessionId, limit)),
    clearSessionSummaries: (sessionId) => change(0, (store) => store.clearSessionSummaries(sessionId)),
    upsertReviewItem: (item) => add((store) => store.upsertReviewItem(item)),
    getReviewItem: (id) => read(undefined, (store) => store.getReviewItem(id)),
    listReviewItems: (status, limit) => read([], (store) => store.listReviewItems(status, limit)),
    updateReviewStatus: (id, status) => change(false, (store) => store.updateReviewStatus(id, status)),
    purge: () => change(0, (store) => store.purge()),
  };
}
