import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { SqliteMemoryStore } from "../../../mod.ts";
import { emptyFolder, writeFiles } from "../../files.ts";
import { exists, run } from "../../shell.ts";
import { times } from "../script.ts";

/** A workspace that takes long to make. Change its name with its contents, since it is kept between runs. */
export type Fixture = { name: string; make(folder: string, count: number): Promise<void> };

/** The fixture's folder in `store`, made unless it is there. One that was interrupted never gets that name. */
export async function fixtureIn(store: string, { name, make }: Fixture, count: number): Promise<string> {
  const [folder, staging] = [join(store, `${name}-${count}`), join(store, "unfinished")];
  if (await exists(folder)) return folder;
  console.error(`Making the fixture ${name}-${count}`);
  await emptyFolder(staging);
  await make(staging, count);
  await Deno.rename(staging, folder);
  return folder;
}

/** Each `marker_<n>_` is in one file of this many. */
export const MARKERS = 100;

export const sourcePath = (file: number): string =>
  `package-${Math.floor(file / 5000)}/module-${Math.floor(file / 100)}/file-${file}.kind${file % MARKERS}`;

export const sourceText = (file: number): string =>
  `// marker_${file % MARKERS}_\n${
    times(12, (line) => `export const value${line} = compute(${file * 31 + line});\n`).join("")
  }`;

function* sources(count: number): Iterable<[string, string]> {
  for (let file = 0; file < count; file++) yield [sourcePath(file), sourceText(file)];
}

export const TREE: Fixture = { name: "tree", make: (folder, files) => writeFiles(folder, sources(files)) };

/** One commit of the sources, in the language of `git fast-import`. They are ASCII, so a length counts bytes. */
function* commitOf(files: number): Iterable<string> {
  yield "commit refs/heads/main\ncommitter bench <bench@example.invalid> 0 +0000\ndata 5\nStart\n";
  for (const [path, text] of sources(files)) yield `M 644 inline ${path}\ndata ${text.length}\n${text}\n`;
}

export const REPOSITORY: Fixture = {
  name: "repository",
  // `git add` would write a file for each object or, when told to pack them, take quadratic time.
  async make(cwd, files) {
    const options = { cwd, env: { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" } };
    await run(["git", "init", "--quiet", "--initial-branch=main"], options);
    const args = ["-c", "pack.compression=0", "fast-import", "--quiet", "--depth=0"];
    const importing = new Deno.Command("git", { ...options, args, stdin: "piped" }).spawn();
    await ReadableStream.from(commitOf(files)).pipeThrough(new TextEncoderStream()).pipeTo(importing.stdin);
    if (!(await importing.status).success) throw new Error("git fast-import failed");
    await run(["git", "-c", "checkout.workers=0", "reset", "--quiet", "--hard"], options);
  },
};

export const LINES_PER_MEGABYTE = 10_000;
export const LOG_FILE = "big.log";

/** Writes lines of 100 bytes. The first of each megabyte names it, and the last of all is `the end`. */
export async function writeLog(folder: string, megabytes: number): Promise<void> {
  const encode = (text: string) => new TextEncoder().encode(`${text.padEnd(99, ".")}\n`);
  const filler = new TextEncoder().encode(
    times(LINES_PER_MEGABYTE - 1, (n) => `${`request ${n} served`.padEnd(99, ".")}\n`).join(""),
  );
  function* blocks(): Iterable<Uint8Array> {
    for (let megabyte = 0; megabyte < megabytes; megabyte++) yield* [encode(`megabyte ${megabyte} starts`), filler];
    yield encode("the end");
  }
  await Deno.writeFile(join(folder, LOG_FILE), ReadableStream.from(blocks()));
}

export const LOG: Fixture = { name: "log", make: writeLog };

export const MEMORIES: Fixture = {
  name: "memories",
  make(folder, count) {
    const path = join(folder, ".agentao/memory.db");
    SqliteMemoryStore.open(path).close();
    // In one statement, since the store waits for the disk after each memory.
    const database = new DatabaseSync(path);
    database.exec(`
      WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers LIMIT ${count})
      INSERT INTO memories (id, scope, key_normalized, title, content, keywords_json, created_at, updated_at)
      SELECT key, 'project', key, key, key || ' is deployed from branch-' || n || '-main', json_array(key), time, time
      FROM (SELECT n, 'service' || n AS key, '2026-01-01T00:00:00' AS time FROM numbers)`);
    return Promise.resolve(database.close());
  },
};
