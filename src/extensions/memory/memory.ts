import { randomId } from "../../base/random.ts";
import type { Awaitable } from "../../base/time.ts";
import { defineTool } from "../../core/define_tool.ts";
import { messageOf } from "../../core/errors.ts";
import type { Extension, ExtensionContext } from "../../core/extension.ts";
import type { Message } from "../../core/messages.ts";
import * as z from "../../libs/zod.ts";
import type { Memory, MemoryRequest, MemoryStores } from "./api.ts";
import { recalledBlock, SHORTLIST_LENGTH, type StableBlock, stableBlock, stableScore } from "./blocks.ts";
import { createRanker } from "./recall.ts";
import {
  asciiKey,
  chooseScope,
  createRecord,
  findSecretKind,
  MEMORY_TYPES,
  normalizeKey,
  timestamp,
} from "./record.ts";
import type { MemoryOutline, MemoryRecord, MemoryScope, MemoryScore, MemoryStore, ReviewItem } from "./store.ts";
import { findSuggestions, type Suggestion } from "./suggestions.ts";

const NO_LIMIT = Number.MAX_SAFE_INTEGER;

/** The memory extension and its public interface, over the project's store and the user's. */
export function createMemory(context: ExtensionContext, stores: MemoryStores): Extension & Memory {
  const { project, user } = stores;
  const { redactor } = context;
  const warned = new Set<string>();
  /** Messages already searched for suggestions, so that a second search does not count as the user repeating one. */
  const searched = new WeakSet<Message>();
  let stable: StableBlock | undefined;

  const anyStoreExists = () => [project, user].some((store) => store && store.exists?.() !== false);
  const storeFor = (scope: MemoryScope) => (scope === "user" && user) || project;
  const newRecord = (request: MemoryRequest) => createRecord(request, chooseScope(request, stores), redactor);

  async function orWarn<T>(fallback: T, work: () => Awaitable<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      const message = messageOf(error);
      if (!warned.has(message)) context.warn(message);
      warned.add(message);
      return fallback;
    }
  }

  /** Each store is asked for its own scope only, so a row in a checkout's file cannot pass as the user's. */
  async function readStores(read: (store: MemoryStore, scope: MemoryScope) => Awaitable<readonly MemoryRecord[]>) {
    return [
      ...user ? await orWarn([], () => read(user, "user")) : [],
      ...await orWarn([], () => read(project, "project")),
    ];
  }

  const list = (scope?: MemoryScope) =>
    readStores((store, own) => scope === undefined || scope === own ? store.listMemories(own) : []);
  const listSummaries = (sessionId?: string, limit?: number) =>
    orWarn([], () => project.listSessionSummaries(sessionId, limit));
  const listPending = (limit?: number) => orWarn([], () => project.listReviewItems("pending", limit));

  /** The best-scoring memories that the model may see. A user's memory hides a project's with the same key. */
  function shortlist(scoreForScope: (scope: MemoryScope) => MemoryScore): Promise<MemoryRecord[]> {
    const userKeys = new Set<string>();
    return readStores(async (store, scope) => {
      const score = scoreForScope(scope);
      function admit({ key, sensitivity }: MemoryOutline): boolean {
        // The user's store is read first.
        if (scope === "user") userKeys.add(key);
        return sensitivity !== "blocked" && (scope === "user" || !userKeys.has(key));
      }
      const admitted: MemoryScore = (memory, updatedAtMs) => admit(memory) ? score(memory, updatedAtMs) : undefined;
      return await store.shortlistMemories?.(scope, SHORTLIST_LENGTH, admitted) ??
        (await store.listMemories(scope)).filter(admit);
    });
  }

  async function write(record: MemoryRecord): Promise<MemoryRecord> {
    const store = storeFor(record.scope);
    // An older row's key has lost its letters outside ASCII. Its title tells whether it is the same memory.
    const oldKey = asciiKey(record.title);
    const old = oldKey === record.key ? undefined : await store.getMemoryByScopeKey(record.scope, oldKey);
    const key = old && normalizeKey(old.title) === record.key ? old.key : record.key;
    const stored = await store.upsertMemory({ ...record, key });
    context.emit({ type: "memory_write", scope: record.scope, key });
    return stored;
  }

  async function saveForModel(request: MemoryRequest): Promise<string> {
    const { key, scope } = await write(newRecord(request));
    const isHidden = scope !== "user" && await orWarn(undefined, () => user?.getMemoryByScopeKey("user", key));
    const note = isHidden ? " (the user's own memory with this key wins)" : "";
    return `Saved memory: ${key}${note}`;
  }

  async function saveSummary(summary: string, tokensBefore: number, messagesSummarized: number): Promise<void> {
    const id = randomId(12);
    const text = redactor.scrub(summary);
    const sessionId = context.sessionId();
    await project.saveSessionSummary({ id, sessionId, text, tokensBefore, messagesSummarized, createdAt: timestamp() });
    context.emit({
      type: "session_summary_written",
      summary_id: id,
      tokens_before: tokensBefore,
      messages_summarized: messagesSummarized,
      summary_size: text.length,
    });
  }

  function newReviewItem({ type, content, evidence }: Suggestion): ReviewItem {
    const key = `${type[0]!.toUpperCase()}${type.slice(1)}: ${content}`;
    const record = newRecord({ key, value: content, tags: [type] });
    const { keywords: _keywords, source: _source, sensitivity: _sensitivity, ...common } = record;
    return {
      ...common,
      id: randomId(12),
      evidence,
      sourceSession: context.sessionId(),
      occurrences: 1,
      confidence: "auto_summary",
      status: "pending",
    };
  }

  async function crystallize(history: readonly Message[]): Promise<ReviewItem[]> {
    const unseen = history.filter((message) => message.role === "user" && !searched.has(message));
    const suggestions = unseen.flatMap(({ content }) => findSuggestions(content))
      .filter(({ evidence }) => !findSecretKind(evidence, redactor));
    const queued = new Map<string, ReviewItem>();
    if (suggestions.length > 0) {
      const decided = [...await list(), ...await project.listReviewItems("rejected", NO_LIMIT)];
      const decidedKeys = new Set(decided.map(({ key }) => key));
      for (const item of suggestions.map(newReviewItem)) {
        if (!decidedKeys.has(item.key)) queued.set(item.key, await project.upsertReviewItem(item));
      }
    }
    for (const message of unseen) searched.add(message);
    return [...queued.values()];
  }

  const requestSchema = z.object({
    key: z.string(),
    value: z.string(),
    tags: z.optional(z.array(z.string())),
    scope: z.optional(z.enum(["user", "project"])),
    type: z.optional(z.enum(MEMORY_TYPES)),
  });
  const tools = [defineTool({
    name: "save_memory",
    description: "Remember a fact for later sessions.",
    // Policy asks before a save to the user's scope, so it has to see the scope that the save will really have.
    parameters: z.pipe(requestSchema, z.transform((args) => ({ ...args, scope: chooseScope(args, stores) }))),
    needsApproval: ({ scope }) => scope === "user" ? "every project would see this memory" : undefined,
    ruleArguments: ["scope"],
    execute: saveForModel,
  })];

  return {
    tools: () => tools,
    async systemText() {
      if (!anyStoreExists()) return undefined;
      const earlier = (await listSummaries()).filter(({ sessionId }) => sessionId !== context.sessionId());
      stable = stableBlock(await shortlist(stableScore), earlier);
      return stable.text && redactor.mask(stable.text);
    },
    async beforeTurn(turn) {
      if (!anyStoreExists()) return undefined;
      const { score, rank } = createRanker(turn, Date.now());
      const shown = { stable: stable ?? stableBlock(await shortlist(stableScore), []), history: turn.history };
      const text = recalledBlock(rank(await shortlist(() => score)), shown);
      return text && redactor.mask(text);
    },
    async afterSummary({ text, replaced, tokensBefore }) {
      // Nobody asked for this write, so it creates no file, and changes none in a read-only mode.
      const mayWrite = context.mode() !== "read-only" && context.mode() !== "plan";
      if (project.exists && !(mayWrite && project.exists())) return;
      // A store that cannot take the summary must not fail the compaction.
      await orWarn(undefined, async () => {
        await saveSummary(text, tokensBefore, replaced.length);
        await crystallize(replaced);
      });
    },

    save: async (request) => await write(newRecord(request)),
    // The caller gets copies, since a store may hand out its own objects.
    list: async (scope) => structuredClone(await list(scope)),
    search: (query) => readStores((store, scope) => store.searchMemories(query, scope)),
    withTag: (tag) => readStores((store, scope) => store.filterByTag(tag, scope)),
    async delete(key, scope) {
      const wanted = normalizeKey(key);
      let count = 0;
      for (const memory of await list(scope)) {
        if (memory.id !== key && memory.key !== wanted && normalizeKey(memory.title) !== wanted) continue;
        if (await storeFor(memory.scope).softDeleteMemory(memory.id)) count++;
      }
      if (count > 0) context.emit({ type: "memory_delete", key, deleted_count: count });
      return count;
    },
    async clear() {
      const memories = await project.clearMemories("project") + (await user?.clearMemories("user") ?? 0);
      const summaries = await project.clearSessionSummaries();
      context.emit({ type: "memory_cleared", memories_cleared: memories, session_summaries_cleared: summaries });
      return { memories, summaries };
    },
    purge: async () => (await project.purge?.() ?? 0) + (await user?.purge?.() ?? 0),
    summaries: (sessionId) => listSummaries(sessionId),
    status: async () => ({
      project: (await list("project")).length,
      ...user && { user: (await list("user")).length },
      summaries: (await listSummaries(undefined, NO_LIMIT)).length,
      pendingReviews: (await listPending(NO_LIMIT)).length,
    }),
    crystallize,
    reviewQueue: () => listPending(),
    async approve(id) {
      const item = await project.getReviewItem(id);
      if (item?.status !== "pending") return undefined;
      const { title, content, tags, type, confidence } = item;
      const scope = item.scope === "user" ? "user" : "project";
      const record = newRecord({ key: title, value: content, tags, scope, type });
      const saved = await write({ ...record, source: "crystallized", confidence });
      await project.updateReviewStatus(id, "approved");
      return saved;
    },
    async reject(id) {
      const item = await project.getReviewItem(id);
      return item?.status === "pending" && await project.updateReviewStatus(id, "rejected");
    },
  };
}
