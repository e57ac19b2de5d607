import { basename, dirname } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { pathToFileURL } from "node:url";
import { messageOf } from "../../../core/errors.ts";
import { OWN_FOLDER_NAME } from "../../../core/places.ts";
import { OWNER_ONLY_FILE, OWNER_ONLY_FOLDER } from "../../../os/file_writes.ts";
import { lstatIfPresent } from "../../../os/files.ts";
import { ignoreOwnRecords, refuseSymlink } from "../../../os/project_folder.ts";

const SCHEMA_VERSION = 3;
const BUSY_TIMEOUT_MS = 5000;

const TABLES = {
  schema_meta: "key TEXT PRIMARY KEY, value TEXT NOT NULL",
  memories: `id TEXT PRIMARY KEY, scope TEXT NOT NULL, type TEXT NOT NULL DEFAULT 'note', key_normalized TEXT NOT NULL,
    title TEXT NOT NULL, content TEXT NOT NULL, tags_json TEXT NOT NULL DEFAULT '[]',
    keywords_json TEXT NOT NULL DEFAULT '[]', source TEXT NOT NULL DEFAULT 'explicit',
    confidence TEXT NOT NULL DEFAULT 'explicit_user', sensitivity TEXT NOT NULL DEFAULT 'normal',
    created_at TEXT NOT NULL, updated_at TEXT NOT NULL, deleted_at TEXT`,
  memory_events: `id INTEGER PRIMARY KEY AUTOINCREMENT, memory_id TEXT NOT NULL, event_type TEXT NOT NULL,
    timestamp TEXT NOT NULL, detail TEXT`,
  session_summaries: `id TEXT PRIMARY KEY, session_id TEXT NOT NULL, summary_text TEXT NOT NULL,
    tokens_before INTEGER NOT NULL DEFAULT 0, messages_summarized INTEGER NOT NULL DEFAULT 0, created_at TEXT NOT NULL`,
  memory_review_queue: `id TEXT PRIMARY KEY, scope TEXT NOT NULL, type TEXT NOT NULL, key_normalized TEXT NOT NULL,
    title TEXT NOT NULL, content TEXT NOT NULL, tags_json TEXT NOT NULL DEFAULT '[]', evidence TEXT NOT NULL DEFAULT '',
    source_session TEXT NOT NULL DEFAULT '', occurrences INTEGER NOT NULL DEFAULT 1,
    confidence TEXT NOT NULL DEFAULT 'auto_summary', status TEXT NOT NULL DEFAULT 'pending', created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL`,
};

/** The triggers with which the Python Agentao 0.5 counts changes to the memories, ours included. */
const CHANGE_COUNTER = new RegExp(
  String.raw`^CREATE TRIGGER \w+ AFTER (INSERT|UPDATE|DELETE) ON memories BEGIN ` +
    String.raw`UPDATE schema_meta SET value = CAST\(value AS INTEGER\) \+ 1 WHERE key = 'memories_change'; END$`,
);

/** How to open a memory file. */
export type MemoryFileOptions = {
  /** Create nothing and change nothing. */
  readOnly?: boolean;
  /** Let the file or its folder be a symlink. Never for a file that came with a checkout. */
  followLinks?: boolean;
};

/** Opens a memory file with its schema in place. The error names the file and what is wrong with it. */
export function openDatabase(path: string, { readOnly, followLinks }: MemoryFileOptions): DatabaseSync {
  if (path === ":memory:") return prepareForWriting(new DatabaseSync(path));
  let database: DatabaseSync | undefined;
  try {
    if (!followLinks) refuseLinks(path);
    if (!readOnly) createOwnerOnly(path);
    if (!Deno.statSync(path).isFile) throw new Error("it is not a regular file");
    database = readOnly ? connectForReading(Deno.realPathSync(path)) : new DatabaseSync(path);
    database.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}; PRAGMA trusted_schema = OFF; PRAGMA temp_store = MEMORY`);
    const tables = checkedTables(database, readOnly);
    if (readOnly) addMissingTablesInMemory(database, tables);
    else prepareForWriting(database);
    return database;
  } catch (error) {
    database?.close();
    throw new Error(`Cannot ${readOnly ? "read" : "write"} the memory file ${path}: ${messageOf(error)}`, {
      cause: error,
    });
  }
}

/** This runs outside the sandbox, so a planted symlink could aim our reads and writes at any file of the user's. */
function refuseLinks(path: string): void {
  [dirname(path), path, `${path}-wal`, `${path}-shm`, `${path}-journal`].forEach(refuseSymlink);
}

/** SQLite gives its side files the mode of the main one. */
function createOwnerOnly(path: string): void {
  Deno.mkdirSync(dirname(path), { recursive: true, mode: OWNER_ONLY_FOLDER });
  if (basename(dirname(path)) === OWN_FOLDER_NAME) ignoreOwnRecords(dirname(path));
  try {
    Deno.openSync(path, { write: true, createNew: true, mode: OWNER_ONLY_FILE }).close();
  } catch (error) {
    if (!(error instanceof Deno.errors.AlreadyExists)) throw error;
  }
  const { mode, uid, isFile } = Deno.statSync(path);
  if (!isFile || mode === null || Deno.build.os === "windows") return;
  if ((mode & 0o222) === 0) throw new Error("it is read-only");
  if ((mode & 0o077) !== 0 && uid === Deno.uid()) Deno.chmodSync(path, OWNER_ONLY_FILE);
}

/** Even a read-only connection creates a write-ahead log. With no log, nobody is writing, so `immutable` is safe. */
function connectForReading(path: string): DatabaseSync {
  const location = lstatIfPresent(`${path}-wal`) ? path : `${pathToFileURL(path).href}?immutable=1`;
  return new DatabaseSync(location, { readOnly: true });
}

function checkedTables(database: DatabaseSync, readOnly = false): Set<unknown> {
  const objects = database.prepare("SELECT type, name, sql FROM sqlite_master").all();
  const tables = new Set(objects.filter(({ type }) => type === "table").map(({ name }) => name));
  const version = tables.has("schema_meta")
    ? Number(database.prepare("SELECT value FROM schema_meta WHERE key = 'version'").get()?.value)
    : 0;
  if (version > SCHEMA_VERSION) {
    throw new Error(
      `its format is version ${version}, and this Agentao knows up to ${SCHEMA_VERSION}; upgrade Agentao`,
    );
  }
  // A view or a trigger in a planted file could run for ever. Triggers are harmless if we only read.
  const program = objects.find(({ type, sql }) =>
    type === "view" || (type === "trigger" && !readOnly && !CHANGE_COUNTER.test(String(sql).replace(/\s+/g, " ")))
  );
  if (program) throw new Error(`it holds the ${program.type} "${program.name}", which we do not know; drop that`);
  return tables;
}

/** An older file may lack a table. An empty one in memory stands in for it. */
function addMissingTablesInMemory(database: DatabaseSync, tables: Set<unknown>): void {
  for (const [name, columns] of Object.entries(TABLES)) {
    if (!tables.has(name)) database.exec(`CREATE TEMP TABLE ${name} (${columns})`);
  }
}

function prepareForWriting(database: DatabaseSync): DatabaseSync {
  database.exec(`
    PRAGMA secure_delete = ON;
    BEGIN IMMEDIATE;
    ${Object.entries(TABLES).map(([name, columns]) => `CREATE TABLE IF NOT EXISTS ${name} (${columns});`).join("\n")}
    CREATE UNIQUE INDEX IF NOT EXISTS uix_memories_scope_key
      ON memories(scope, key_normalized) WHERE deleted_at IS NULL;
    CREATE UNIQUE INDEX IF NOT EXISTS uix_review_scope_key
      ON memory_review_queue(scope, key_normalized) WHERE status = 'pending';
    INSERT INTO schema_meta VALUES ('version', '${SCHEMA_VERSION}')
      ON CONFLICT (key) DO UPDATE SET value = excluded.value WHERE value != excluded.value;
    COMMIT`);
  try {
    database.exec("PRAGMA journal_mode = WAL");
  } catch {
    // Changing the journal mode fails while another process has the file open.
    // Writing is safe in either mode, and the next opener tries again.
  }
  return database;
}
