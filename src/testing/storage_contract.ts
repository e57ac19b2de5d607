import assert from "node:assert/strict";
import type { Awaitable } from "../base/time.ts";
import { classify } from "../core/event_stream.ts";
import type { EventBody, RunEvent } from "../core/events.ts";
import type { Message } from "../core/messages.ts";
import type { AuditStore } from "../core/ports/audit.ts";
import type { SessionEntry, SessionStore } from "../core/ports/sessions.ts";

/** One named check of a contract, for any test runner. */
export type StoreCheck = { name: string; run(): Promise<void> };

type Checks<Store> = Record<string, (store: Store) => Promise<void>>;

const user = (content: string): Message => ({ role: "user", content });
const said = (message: Message): SessionEntry => ({ type: "message", message });

const CONVERSATION: Message[] = [
  { role: "user", content: "Read 说明.txt\n\u2028😀", images: [{ data: "AAAA", mimeType: "image/png" }] },
  {
    role: "assistant",
    content: "",
    toolCalls: [{ id: "call_1", name: "read_file", arguments: '{"file_path": "说明.txt"}', providerData: { a: 1 } }],
    providerData: { reasoning: "First look." },
  },
  {
    role: "tool",
    toolCallId: "call_1",
    name: "read_file",
    content: "x".repeat(100_000),
    images: [{ data: "BBBB", mimeType: "image/gif" }],
  },
];

function save(store: SessionStore, id: string, ...entries: SessionEntry[]): void {
  const log = store.create(id);
  for (const entry of entries) log.append(entry);
  log.close();
}

const SESSION_CHECKS: Checks<SessionStore> = {
  async "an empty store finds nothing"(store) {
    assert.deepEqual(await store.list(), []);
    assert.equal(await store.show("latest"), undefined);
    assert.equal(await store.resume("latest"), undefined);
    assert.equal(await store.delete("latest"), false);
  },
  async "a session without entries is not stored"(store) {
    save(store, "empty");
    assert.deepEqual(await store.list(), []);
  },
  async "messages come back whole, even before the log is closed"(store) {
    const log = store.create("one");
    try {
      for (const message of CONVERSATION) log.append(said(message));
      assert.deepEqual((await store.show("one"))?.messages, CONVERSATION);
    } finally {
      log.close();
    }
  },
  async "a context entry replaces the messages before it"(store) {
    save(store, "one", said(user("old")), { type: "context", messages: [user("summary")] }, said(user("new")));
    assert.deepEqual((await store.show("one"))?.messages, [user("summary"), user("new")]);
  },
  async "a state entry replaces only the keys that it has, and outlasts a context entry"(store) {
    const first: SessionEntry = { type: "state", model: "a", activeSkills: ["review"] };
    save(store, "one", first, said(user("task")), { type: "state", model: "b" }, { type: "context", messages: [] });
    const session = await store.show("one");
    assert.deepEqual([session?.model, session?.activeSkills], ["b", ["review"]]);
  },
  async "a resumed session keeps its id and grows"(store) {
    save(store, "one", said(user("first")));
    const resumed = await store.resume("one");
    assert.ok(resumed);
    resumed.log.append(said(user("second")));
    resumed.log.close();
    assert.deepEqual((await store.show("one"))?.messages, [user("first"), user("second")]);
    assert.deepEqual((await store.list()).map(({ id }) => id), ["one"]);
  },
  async "a session has one writer at a time"(store) {
    const log = store.create("one");
    log.append(said(user("first")));
    await assert.rejects(store.resume("one")).finally(() => log.close());
    const resumed = await store.resume("one");
    assert.ok(resumed);
    await assert.rejects(store.resume("one")).finally(() => resumed.log.close());
  },
  async "the list is newest first, and latest is its first"(store) {
    for (const id of ["b", "c", "a"]) {
      save(store, id, said(user(`task ${id}`)));
      // A store's clock need not be finer than a millisecond.
      for (const start = Date.now(); Date.now() < start + 2;) await store.list(1);
    }
    assert.deepEqual((await store.list(2)).map(({ id, title }) => [id, title]), [["a", "task a"], ["c", "task c"]]);
    assert.equal((await store.show("latest"))?.id, "a");
  },
  async "a selector is a whole id or the start of exactly one"(store) {
    for (const id of ["run", "run-12", "run-23"]) save(store, id, said(user(id)));
    assert.equal((await store.show("run"))?.id, "run");
    assert.equal((await store.show("run-1"))?.id, "run-12");
    await store.delete("run-").catch(() => false);
    assert.equal((await store.list()).length, 3);
  },
  async "delete removes one session"(store) {
    for (const id of ["one", "two"]) save(store, id, said(user(id)));
    assert.equal(await store.delete("one"), true);
    assert.deepEqual((await store.list()).map(({ id }) => id), ["two"]);
  },
};

function turnOf(sessionId: string): RunEvent[] {
  const call = { call_id: "call_1", tool: "read_file" };
  const bodies: EventBody[] = [
    { type: "turn_started", content: `Read 说明.txt for ${sessionId}` },
    { type: "tool_requested", ...call, args: { file_path: "说明.txt" } },
    { type: "tool_completed", ...call, outcome: "ok", duration_ms: 3, content: "one\ntwo" },
    {
      type: "turn_completed",
      status: "ok",
      final_text: "Two.",
      tool_count: 1,
      finish_reason_missing: false,
      duration_ms: 9,
    },
  ];
  return bodies.map((body, index) => ({
    ...body,
    seq: index + 1,
    session_id: sessionId,
    turn_id: "turn_1",
    created_at: new Date(index * 1000).toISOString(),
    classification: classify(body.type),
  }));
}

async function record(store: AuditStore, sessionId: string, events: RunEvent[]): Promise<void> {
  const log = await store.open(sessionId);
  for (const event of events) log.record(event);
  log.close();
}

const AUDIT_CHECKS: Checks<AuditStore> = {
  async "an unknown session has no events"(store) {
    assert.deepEqual(await Array.fromAsync(store.readEvents("unknown")), []);
  },
  async "events come back whole and in order"(store) {
    await record(store, "one", turnOf("one"));
    assert.deepEqual(await Array.fromAsync(store.readEvents("one")), turnOf("one"));
  },
  async "sessions that are open at once stay apart"(store) {
    const log = await store.open("one");
    await record(store, "one-more", turnOf("one-more"));
    for (const event of turnOf("one")) log.record(event);
    log.close();
    for (const id of ["one", "one-more"]) assert.deepEqual(await Array.fromAsync(store.readEvents(id)), turnOf(id));
  },
  async "opening a session again adds to its events"(store) {
    for (const event of turnOf("one")) await record(store, "one", [event]);
    assert.deepEqual(await Array.fromAsync(store.readEvents("one")), turnOf("one"));
  },
};

/** What an agent relies on in a session store. `create` gives a new, empty store for each check. */
export function sessionStoreContract(create: () => Awaitable<SessionStore>): StoreCheck[] {
  return checksOn(SESSION_CHECKS, create);
}

/** What an agent relies on in an audit store. `create` gives a new, empty store for each check. */
export function auditStoreContract(create: () => Awaitable<AuditStore>): StoreCheck[] {
  return checksOn(AUDIT_CHECKS, create);
}

function checksOn<Store>(checks: Checks<Store>, create: () => Awaitable<Store>): StoreCheck[] {
  return Object.entries(checks).map(([name, check]) => ({ name, run: async () => await check(await create()) }));
}
