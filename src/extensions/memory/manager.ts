import type { Awaitable } from "../../base/time.ts";
import { messageOf } from "../../core/errors.ts";
import type { ExtensionContext } from "../../core/extension.ts";
import type { Message } from "../../core/messages.ts";
import type { Memory, MemoryRequest, MemoryStatus, MemoryStores } from "./api.ts";
import { recalledBlock, SHORTLIST_LENGTH, type StableBlock, stableBlock, stableScore } from "./blocks.ts";
import { topicOf } from "./recall.ts";
import { asciiKey, normalizeKey, now, randomId, recordFor, secretIn } from "./record.ts";
import { scopeFor } from "./scope.ts";
import type {
  MemoryOutline,
  MemoryRecord,
  MemoryScope,
  MemoryScore,
  MemoryStore,
  MemorySummary,
  ReviewItem,
} from "./store.ts";
import { type Suggestion, suggestionsIn } from "./suggestions.ts";

const ALL = Number.MAX_SAFE_INTEGER;

/** Everything that memory does, over the two stores. */
export class MemoryManager implements Memory {
  readonly #host: ExtensionContext;
  readonly #stores: MemoryStores;
  readonly #warned = new Set<string>();
  /** Messages already searched for suggestions. A second look at one is not a repetition by the user. */
  readonly #searched = new WeakSet<Message>();
  #stable?: StableBlock;

  constructor(host: ExtensionContext, stores: MemoryStores) {
    this.#host = host;
    this.#stores = stores;
  }

  async systemText(): Promise<string | undefined> {
    const earlier = (await this.summaries()).filter(({ sessionId }) => sessionId !== this.#host.sessionId());
    this.#stable = stableBlock(await this.#shortlist(stableScore), earlier);
    return this.#stable.text && this.#host.redactor.mask(this.#stable.text);
  }

  async recall(turn: { prompt: string; history: readonly Message[] }): Promise<string | undefined> {
    const { score, rank } = topicOf(turn, Date.now());
    const stable = this.#stable ?? stableBlock(await this.#shortlist(stableScore), []);
    const text = recalledBlock(rank(await this.#shortlist(() => score)), { stable, history: turn.history });
    return text && this.#host.redactor.mask(text);
  }

  async saveForModel(request: MemoryRequest): Promise<string> {
    const { key, scope } = await this.save(request);
    const { user } = this.#stores;
    const isHidden = scope !== "user" && await this.#orWarn(undefined, () => user?.getMemoryByScopeKey("user", key));
    const note = isHidden ? " (the user's own memory with this key wins)" : "";
    return `Saved memory: ${key}${note}`;
  }

  /** A store that cannot take the summary must not fail the compaction. */
  async keepSummary(summary: { text: string; replaced: readonly Message[]; tokensBefore: number }): Promise<void> {
    await this.#orWarn(undefined, async () => {
      const record: MemorySummary = {
        id: randomId(12),
        sessionId: this.#host.sessionId(),
        text: this.#host.redactor.scrub(summary.text),
        tokensBefore: summary.tokensBefore,
        messagesSummarized: summary.replaced.length,
        createdAt: now(),
      };
      await this.#stores.project.saveSessionSummary(record);
      this.#host.emit({
        type: "session_summary_written",
        summary_id: record.id,
        tokens_before: record.tokensBefore,
        messages_summarized: record.messagesSummarized,
        summary_size: record.text.length,
      });
      await this.crystallize(summary.replaced);
    });
  }

  async save(request: MemoryRequest): Promise<MemoryRecord> {
    return await this.#store(this.#recordFor(request));
  }

  list(scope?: MemoryScope): Promise<MemoryRecord[]> {
    return this.#collect((store, own) => scope === undefined || scope === own ? store.listMemories(own) : []);
  }

  search(query: string): Promise<MemoryRecord[]> {
    return this.#collect((store, scope) => store.searchMemories(query, scope));
  }

  withTag(tag: string): Promise<MemoryRecord[]> {
    return this.#collect((store, scope) => store.filterByTag(tag, scope));
  }

  async delete(key: string, scope?: MemoryScope): Promise<number> {
    const wanted = normalizeKey(key);
    let count = 0;
    for (const memory of await this.list(scope)) {
      if (memory.id !== key && memory.key !== wanted && normalizeKey(memory.title) !== wanted) continue;
      if (await this.#storeOf(memory.scope).softDeleteMemory(memory.id)) count++;
    }
    if (count > 0) this.#host.emit({ type: "memory_delete", key, deleted_count: count });
    return count;
  }

  async clear(): Promise<{ memories: number; summaries: number }> {
    const { project, user } = this.#stores;
    const memories = await project.clearMemories("project") + (await user?.clearMemories("user") ?? 0);
    const summaries = await project.clearSessionSummaries();
    this.#host.emit({ type: "memory_cleared", memories_cleared: memories, session_summaries_cleared: summaries });
    return { memories, summaries };
  }

  async purge(): Promise<number> {
    return (await this.#stores.project.purge?.() ?? 0) + (await this.#stores.user?.purge?.() ?? 0);
  }

  summaries(sessionId?: string, limit?: number): Promise<readonly MemorySummary[]> {
    return this.#orWarn([], () => this.#stores.project.listSessionSummaries(sessionId, limit));
  }

  async status(): Promise<MemoryStatus> {
    return {
      project: (await this.list("project")).length,
      ...this.#stores.user && { user: (await this.list("user")).length },
      summaries: (await this.summaries(undefined, ALL)).length,
      pendingReviews: (await this.reviewQueue(ALL)).length,
    };
  }

  async crystallize(history: readonly Message[]): Promise<ReviewItem[]> {
    const unseen = history.filter((message) => message.role === "user" && !this.#searched.has(message));
    const suggestions = unseen.flatMap(({ content }) => suggestionsIn(content))
      .filter(({ evidence }) => !secretIn(evidence, this.#host.redactor));
    const queued = new Map<string, ReviewItem>();
    if (suggestions.length > 0) {
      const settled = [...await this.list(), ...await this.#stores.project.listReviewItems("rejected", ALL)];
      const settledKeys = new Set(settled.map(({ key }) => key));
      for (const item of suggestions.map((suggestion) => this.#reviewItemFor(suggestion))) {
        if (!settledKeys.has(item.key)) queued.set(item.key, await this.#stores.project.upsertReviewItem(item));
      }
    }
    for (const message of unseen) this.#searched.add(message);
    return [...queued.values()];
  }

  reviewQueue(limit?: number): Promise<readonly ReviewItem[]> {
    return this.#orWarn([], () => this.#stores.project.listReviewItems("pending", limit));
  }

  async approve(id: string): Promise<MemoryRecord | undefined> {
    const item = await this.#stores.project.getReviewItem(id);
    if (item?.status !== "pending") return undefined;
    const { title, content, tags, type, confidence } = item;
    const scope = item.scope === "user" ? "user" : "project";
    const record = this.#recordFor({ key: title, value: content, tags, scope, type });
    const saved = await this.#store({ ...record, source: "crystallized", confidence });
    await this.#stores.project.updateReviewStatus(id, "approved");
    return saved;
  }

  async reject(id: string): Promise<boolean> {
    const item = await this.#stores.project.getReviewItem(id);
    return item?.status === "pending" && await this.#stores.project.updateReviewStatus(id, "rejected");
  }

  #recordFor(request: MemoryRequest): MemoryRecord {
    return recordFor(request, scopeFor(request, this.#stores), this.#host.redactor);
  }

  #reviewItemFor({ type, content, evidence }: Suggestion): ReviewItem {
    const key = `${type[0]!.toUpperCase()}${type.slice(1)}: ${content}`;
    const { keywords: _keywords, source: _source, sensitivity: _sensitivity, ...shared } = this.#recordFor({
      key,
      value: content,
      tags: [type],
    });
    return {
      ...shared,
      id: randomId(12),
      evidence,
      sourceSession: this.#host.sessionId(),
      occurrences: 1,
      confidence: "auto_summary",
      status: "pending",
    };
  }

  async #store(record: MemoryRecord): Promise<MemoryRecord> {
    const store = this.#storeOf(record.scope);
    // An older row's key has lost its letters outside ASCII. Its title tells whether it is the same memory.
    const oldKey = asciiKey(record.title);
    const old = oldKey === record.key ? undefined : await store.getMemoryByScopeKey(record.scope, oldKey);
    const key = old && normalizeKey(old.title) === record.key ? old.key : record.key;
    const stored = await store.upsertMemory({ ...record, key });
    this.#host.emit({ type: "memory_write", scope: record.scope, key });
    return stored;
  }

  #storeOf(scope: MemoryScope): MemoryStore {
    return (scope === "user" && this.#stores.user) || this.#stores.project;
  }

  /** The best of what the model may see. A project's memory never stands in for one of the user's. */
  #shortlist(scoreIn: (scope: MemoryScope) => MemoryScore): Promise<MemoryRecord[]> {
    const userKeys = new Set<string>();
    return this.#collect(async (store, scope) => {
      const score = scoreIn(scope);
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

  /** Each store is asked for its own scope only, so a row in a checkout's file cannot pass as the user's. */
  async #collect(
    read: (store: MemoryStore, scope: MemoryScope) => Awaitable<readonly MemoryRecord[]>,
  ): Promise<MemoryRecord[]> {
    const { project, user } = this.#stores;
    return [
      ...user ? await this.#orWarn([], () => read(user, "user")) : [],
      ...await this.#orWarn([], () => read(project, "project")),
    ];
  }

  async #orWarn<T>(fallback: T, work: () => Awaitable<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      const message = messageOf(error);
      if (!this.#warned.has(message)) this.#host.warn(message);
      this.#warned.add(message);
      return fallback;
    }
  }
}
