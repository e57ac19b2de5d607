import assert from "node:assert/strict";
import type { Awaitable } from "../base/time.ts";
import type { MemoryRecord, MemoryStore, MemorySummary, ReviewItem } from "../extensions/memory/store.ts";

const at = (second: number) => `2026-01-15T12:00:${String(second).padStart(2, "0")}Z`;

function shared(id: string, second: number) {
  const times = { createdAt: at(second), updatedAt: at(second) };
  return { id, scope: "project", type: "note", key: id, title: id, content: "text", tags: [], ...times } as const;
}

function memory(id: string, second: number, rest: Partial<MemoryRecord> = {}): MemoryRecord {
  const origin = { source: "explicit", confidence: "explicit_user", sensitivity: "normal" } as const;
  return { ...shared(id, second), keywords: [], ...origin, ...rest };
}

function summary(id: string, sessionId: string, second: number): MemorySummary {
  return { id, sessionId, text: `Summary ${id}`, tokensBefore: 900, messagesSummarized: 7, createdAt: at(second) };
}

function item(id: string, second: number, rest: Partial<ReviewItem> = {}): ReviewItem {
  const queued = { occurrences: 1, confidence: "auto_summary", status: "pending" } as const;
  return { ...shared(id, second), evidence: "I said so.", sourceSession: "one", ...queued, ...rest };
}

async function ids(records: Awaitable<readonly { id: string }[]>): Promise<string[]> {
  return (await records).map(({ id }) => id);
}

const CHECKS: Record<string, (store: MemoryStore) => Promise<void>> = {
  async "a new store is empty"(store) {
    const lists = [store.listMemories(), store.listSessionSummaries(), store.listReviewItems()];
    assert.deepEqual(await Promise.all(lists), [[], [], []]);
    assert.equal(await store.getMemoryById?.("a"), undefined);
    assert.equal(await store.getReviewItem("a"), undefined);
    assert.equal(await store.softDeleteMemory("a"), false);
    assert.equal(await store.updateReviewStatus("a", "approved"), false);
    assert.equal(await store.clearMemories(), 0);
  },

  async "a memory comes back as it was saved"(store) {
    const saved = memory("a", 1, { key: "部署", content: `上海 'x' "y"\n🙂`, tags: ["区域"], keywords: ["a/b.ts"] });
    assert.deepEqual(await store.upsertMemory(saved), saved);
    if (store.getMemoryById) assert.deepEqual(await store.getMemoryById("a"), saved);
    assert.deepEqual(await store.getMemoryByScopeKey("project", "部署"), saved);
    assert.equal(await store.getMemoryByScopeKey("user", "部署"), undefined);
  },

  async "saving a live key again keeps its id and its time of creation"(store) {
    await store.upsertMemory(memory("a", 1));
    const expected = memory("a", 1, { content: "new", updatedAt: at(2) });
    assert.deepEqual(await store.upsertMemory(memory("b", 2, { key: "a", title: "a", content: "new" })), expected);
    assert.deepEqual(await store.listMemories(), [expected]);
  },

  async "lists are oldest first, and scopes are kept apart"(store) {
    await store.upsertMemory(memory("late", 3, { key: "same" }));
    await store.upsertMemory(memory("early", 1));
    await store.upsertMemory(memory("mine", 2, { key: "same", scope: "user" }));
    assert.deepEqual(await ids(store.listMemories()), ["early", "mine", "late"]);
    assert.deepEqual(await ids(store.listMemories("user")), ["mine"]);
    assert.equal(await store.clearMemories("project"), 2);
    assert.deepEqual(await ids(store.listMemories()), ["mine"]);
  },

  async "a search finds plain text in any field and letter case"(store) {
    const fields = [{ title: "ÉTÉ" }, { content: "un été" }, { key: "été" }, { tags: ["Été"] }, { keywords: ["étés"] }];
    for (const [index, field] of [...fields, { content: "100%" }].entries()) {
      await store.upsertMemory(memory(`m${index}`, index, field));
    }
    assert.deepEqual(await ids(store.searchMemories("éTé")), ["m0", "m1", "m2", "m3", "m4"]);
    assert.deepEqual(await ids(store.searchMemories("%")), ["m5"]);
    assert.deepEqual(await ids(store.searchMemories("été", "user")), []);
  },

  async "a tag matches whole, in any letter case"(store) {
    await store.upsertMemory(memory("a", 1, { tags: ["Test"] }));
    await store.upsertMemory(memory("b", 2, { tags: ["testing"] }));
    assert.deepEqual(await ids(store.filterByTag("TEST")), ["a"]);
    assert.deepEqual(await ids(store.filterByTag("test", "user")), []);
  },

  async "a deleted memory is gone from every read, and frees its key"(store) {
    await store.upsertMemory(memory("a", 1, { tags: ["tag"] }));
    assert.deepEqual([await store.softDeleteMemory("a"), await store.softDeleteMemory("a")], [true, false]);
    const lists = [store.listMemories(), store.searchMemories("text"), store.filterByTag("tag")];
    assert.deepEqual(await Promise.all(lists), [[], [], []]);
    assert.equal(await store.getMemoryById?.("a"), undefined);
    assert.equal(await store.getMemoryByScopeKey("project", "a"), undefined);
    assert.equal((await store.upsertMemory(memory("b", 2, { key: "a" }))).id, "b");
  },

  async "summaries are newest first, and can be cleared by session"(store) {
    const [first, second, third] = [summary("a", "one", 1), summary("b", "two", 2), summary("c", "one", 3)];
    for (const each of [second, third, first]) await store.saveSessionSummary(each);
    assert.deepEqual(await store.listSessionSummaries(), [third, second, first]);
    assert.deepEqual(await store.listSessionSummaries("one", 1), [third]);
    assert.deepEqual([await store.clearSessionSummaries("one"), await store.clearSessionSummaries()], [2, 1]);
  },

  async "a repeated suggestion is counted, and moves up the queue"(store) {
    await store.upsertReviewItem(item("a", 1));
    await store.upsertReviewItem(item("b", 2));
    const counted = item("b", 2, { occurrences: 2, confidence: "inferred", updatedAt: at(3) });
    assert.deepEqual(await store.upsertReviewItem(item("c", 3, { key: "b", title: "b" })), counted);
    assert.deepEqual(await store.listReviewItems(), [counted, item("a", 1)]);
    assert.deepEqual(await ids(store.listReviewItems("pending", 1)), ["b"]);
  },

  async "a settled suggestion leaves the queue"(store) {
    await store.upsertReviewItem(item("a", 1));
    assert.equal(await store.updateReviewStatus("a", "rejected"), true);
    assert.equal((await store.getReviewItem("a"))?.status, "rejected");
    assert.deepEqual([await ids(store.listReviewItems()), await ids(store.listReviewItems("rejected"))], [[], ["a"]]);
  },
};

/**
 * What Agentao expects of a `MemoryStore`, as checks for any test runner. `create` gives a new, empty store each time.
 *
 * ```ts ignore
 * for (const { name, run } of memoryStoreContract(() => new MyStore())) Deno.test(name, run);
 * ```
 */
export function memoryStoreContract(create: () => Awaitable<MemoryStore>): { name: string; run(): Promise<void> }[] {
  return Object.entries(CHECKS).map(([name, check]) => ({
    name,
    async run() {
      const store = await create();
      try {
        await check(store);
      } finally {
        await store.close?.();
      }
    },
  }));
}
