import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { fileMemoryStores, lazyMemoryStore } from "../../src/extensions/memory/sqlite/lazy_store.ts";
import { SqliteMemoryStore } from "../../src/extensions/memory/sqlite/sqlite_store.ts";
import { memoryStoreContract } from "../../src/testing/memory_store_contract.ts";
import { tempWorkspace } from "../support/workspace.ts";
import { FILE, record, sample } from "./records.ts";

const names = (folder) => [...Deno.readDirSync(folder)].map(({ name }) => name).sort();
const modeOf = (path) => Deno.statSync(path).mode & 0o777;

function sql(path, statement) {
  const database = new DatabaseSync(path);
  try {
    return database.prepare(statement).all().map((row) => ({ ...row }));
  } finally {
    database.close();
  }
}

for (const { name, run } of memoryStoreContract(() => SqliteMemoryStore.open(":memory:"))) {
  Deno.test(`SQLite store: ${name}`, run);
}

const inTempFolder = async () => {
  const workspace = await tempWorkspace();
  return { ...lazyMemoryStore(workspace.at(FILE)), close: workspace[Symbol.asyncDispose] };
};
for (const { name, run } of memoryStoreContract(inTempFolder)) Deno.test(`lazy store: ${name}`, run);

Deno.test("the store checks catch a store that shows deleted memories", async () => {
  const careless = async () => ({ ...await inTempFolder(), softDeleteMemory: () => true });
  await assert.rejects(memoryStoreContract(careless).find(({ name }) => name.startsWith("a deleted")).run());
});

Deno.test("a file of the Python original is read without a byte changing on disk", async () => {
  await using workspace = await tempWorkspace({ [`odd ?#% name/${FILE}`]: sample });
  const path = workspace.at(`odd ?#% name/${FILE}`);
  const store = lazyMemoryStore(path);

  const memories = await store.listMemories();

  assert.deepEqual(memories.map(({ key }) => key), ["deploy_region", "test_command", "database_choice"]);
  assert.deepEqual(memories[0].tags, ["部署", "deploy"]);
  assert.equal(Date.parse(memories[0].createdAt), new Date(2027, 0, 2, 7, 29, 1).getTime());
  assert.equal((await store.listSessionSummaries())[0].tokensBefore, 1200);
  assert.equal((await store.listReviewItems())[0].evidence, "I prefer tabs over spaces.");
  assert.deepEqual(names(workspace.at("odd ?#% name/.agentao")), ["memory.db"]);
  assert.deepEqual(await Deno.readFile(path), sample);
});

Deno.test("a new file has the original's tables, columns, indexes, journal and local times", async () => {
  await using workspace = await tempWorkspace({ "old.db": sample });
  const createdAt = new Date(2026, 6, 1, 8, 30, 0).toISOString();
  await lazyMemoryStore(workspace.at("new.db")).upsertMemory(record("a", { createdAt }));

  for (
    const query of [
      "SELECT m.name AS t, c.* FROM sqlite_master m, pragma_table_info(m.name) c ORDER BY t, cid",
      "SELECT m.name AS i, c.* FROM sqlite_master m, pragma_index_info(m.name) c ORDER BY i, seqno",
      "SELECT * FROM schema_meta",
      "PRAGMA journal_mode",
    ]
  ) assert.deepEqual(sql(workspace.at("new.db"), query), sql(workspace.at("old.db"), query));
  assert.deepEqual(sql(workspace.at("new.db"), "SELECT created_at FROM memories"), [{
    created_at: "2026-07-01T08:30:00",
  }]);
});

Deno.test("nothing is created until something is saved, and then for the owner only", async () => {
  await using workspace = await tempWorkspace({ "old.db": sample });
  const store = lazyMemoryStore(workspace.at(FILE));
  await Promise.all([store.listMemories(), store.clearMemories(), store.clearSessionSummaries(), store.purge()]);
  assert.deepEqual(names(workspace.path), ["old.db"]);

  await store.upsertMemory(record("a"));
  await Deno.chmod(workspace.at("old.db"), 0o644);
  await lazyMemoryStore(workspace.at("old.db")).upsertMemory(record("a"));

  assert.deepEqual([".agentao", FILE, "old.db"].map((name) => modeOf(workspace.at(name))), [0o700, 0o600, 0o600]);
});

Deno.test("what another connection has only in its log is read too", async () => {
  await using workspace = await tempWorkspace();
  using writer = SqliteMemoryStore.open(workspace.at(FILE));
  writer.upsertMemory(record("a"));
  assert.deepEqual(await lazyMemoryStore(workspace.at(FILE)).listMemories(), [record("a")]);
});

Deno.test("an older file, with other columns and fewer tables, is read and written", async () => {
  await using workspace = await tempWorkspace({ [FILE]: sample });
  sql(workspace.at(FILE), "DROP TABLE memory_review_queue");
  sql(workspace.at(FILE), "ALTER TABLE memories ADD pinned INTEGER NOT NULL DEFAULT 0");
  sql(workspace.at(FILE), "UPDATE memories SET tags_json = 'not json', updated_at = 'never'");
  const store = lazyMemoryStore(workspace.at(FILE));

  assert.deepEqual(await store.listReviewItems(), []);
  await store.upsertMemory(record("a"));
  assert.equal((await store.listMemories()).length, 4);
});

for (
  const [what, statement, message] of [
    ["a newer format", "UPDATE schema_meta SET value = '4'", /version 4, and this Agentao knows up to 3; upgrade/],
    ["a view", "CREATE VIEW v AS SELECT 1", /the view "v", which we do not know/],
  ]
) {
  Deno.test(`a file with ${what} is refused and left as it is`, async () => {
    await using workspace = await tempWorkspace({ [FILE]: sample });
    sql(workspace.at(FILE), statement);
    const before = await Deno.readFile(workspace.at(FILE));
    const store = lazyMemoryStore(workspace.at(FILE));

    await assert.rejects(store.listMemories(), message);
    await assert.rejects(store.upsertMemory(record("a")), message);
    assert.deepEqual(await Deno.readFile(workspace.at(FILE)), before);
  });
}

Deno.test("a file of the Python Agentao 0.5 is read and written, and counts our changes", async () => {
  const written = await Deno.readFile(new URL("../fixtures/memory/version_3_counting.db", import.meta.url));
  await using workspace = await tempWorkspace({ [FILE]: written });
  const store = lazyMemoryStore(workspace.at(FILE));
  await store.upsertMemory(record("a"));
  assert.equal(await store.clearMemories(), 4);
  assert.deepEqual(sql(workspace.at(FILE), "SELECT value FROM schema_meta WHERE key != 'version'"), [{ value: "8" }]);
});

Deno.test("a file with any other trigger is read, and not written", async () => {
  await using workspace = await tempWorkspace({ [FILE]: sample });
  sql(workspace.at(FILE), "CREATE TRIGGER t AFTER INSERT ON memories BEGIN SELECT 1; END");
  const store = lazyMemoryStore(workspace.at(FILE));
  await assert.rejects(store.upsertMemory(record("a")), /the trigger "t", which we do not know/);
  assert.equal((await store.listMemories()).length, 3);
});

Deno.test("openOrMemory falls back to a transient store, and says so", async () => {
  await using workspace = await tempWorkspace({ [FILE]: "this is not a database" });
  const warnings = [];
  assert.throws(() => SqliteMemoryStore.open(workspace.at(FILE)), /Cannot write the memory file .*not a database/);

  using store = SqliteMemoryStore.openOrMemory(workspace.at(FILE), { warn: (text) => warnings.push(text) });
  store.upsertMemory(record("a"));

  assert.deepEqual(store.listMemories(), [record("a")]);
  assert.match(warnings.join(), /will not be kept/);
  assert.equal(await workspace.read(FILE), "this is not a database");
});

for (const [link, target] of [[".agentao", "outside"], [FILE, "outside/memory.db"], [`${FILE}-wal`, "outside/log"]]) {
  Deno.test(`a checkout's ${link} cannot be a symlink`, async () => {
    await using workspace = await tempWorkspace({ "outside/memory.db": sample });
    if (link !== ".agentao") await workspace.write({ ".agentao/": "" });
    await Deno.symlink(workspace.at(target), workspace.at(link));
    const { project } = fileMemoryStores({ workingDirectory: workspace.path });

    await assert.rejects(project.upsertMemory(record("a")), /is a symbolic link/);
    if (project.exists()) await assert.rejects(project.listMemories(), /is a symbolic link/);
    assert.deepEqual(names(workspace.at("outside")), ["memory.db"]);
    assert.deepEqual(await Deno.readFile(workspace.at("outside/memory.db")), sample);
  });
}

Deno.test("the user's own folder may be a symlink", async () => {
  await using workspace = await tempWorkspace({ "dotfiles/": "" });
  await Deno.symlink(workspace.at("dotfiles"), workspace.at("home"));
  const { user } = fileMemoryStores({ workingDirectory: workspace.path, agentaoHome: workspace.at("home") });
  await user.upsertMemory(record("a"));
  assert.deepEqual(await user.listMemories(), [record("a")]);
});

Deno.test("a purge takes a deleted memory's text out of the file", async () => {
  await using workspace = await tempWorkspace({ [FILE]: sample });
  const store = lazyMemoryStore(workspace.at(FILE));
  assert.match(await workspace.read(FILE), /port 3000/);

  assert.equal(await store.purge(), 1);

  assert.doesNotMatch(Object.values(await workspace.contents()).join(), /port 3000|old_port/);
  assert.equal((await store.listMemories()).length, 3);
});

Deno.test("processes that create and fill one file at once lose nothing", async () => {
  await using workspace = await tempWorkspace();
  const script = `
    import { lazyMemoryStore } from "${import.meta.resolve("../../src/extensions/memory/sqlite/lazy_store.ts")}";
    import { record } from "${import.meta.resolve("./records.ts")}";
    for (let n = 0; n < 10; n++) await lazyMemoryStore(Deno.args[0]).upsertMemory(record(Deno.args[1] + n));`;
  const writers = ["a", "b", "c"].map((name) =>
    new Deno.Command(Deno.execPath(), { args: ["eval", "--no-config", script, workspace.at(FILE), name] }).output()
  );

  assert.deepEqual((await Promise.all(writers)).map(({ stderr }) => new TextDecoder().decode(stderr)), ["", "", ""]);
  assert.equal((await lazyMemoryStore(workspace.at(FILE)).listMemories()).length, 30);
});

Deno.test("a shortlist has the scope's best live memories, oldest first, and rates each of them once", async () => {
  await using workspace = await tempWorkspace();
  const store = lazyMemoryStore(workspace.at(FILE));
  const scores = { best: 9, tied: 2, unwanted: undefined, low: -1, later: 2, deleted: 99 };
  for (const key of Object.keys(scores)) await store.upsertMemory(record(key, { tags: ["部署"] }));
  await store.upsertMemory(record("mine", { scope: "user" }));
  await store.softDeleteMemory("deleted");
  const rated = [];
  const shortlist = async (limit) =>
    (await store.shortlistMemories("project", limit, ({ key, tags }, updatedAtMs) => {
      rated.push([tags, updatedAtMs]);
      return scores[key];
    })).map(({ key }) => key);

  assert.deepEqual(await shortlist(2), ["best", "later"]);
  assert.deepEqual(rated, Array(5).fill([["部署"], Date.parse(record("a").updatedAt)]));
  assert.deepEqual(await shortlist(10), ["best", "tied", "low", "later"]);
});
