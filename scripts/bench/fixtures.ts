import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { SqliteMemoryStore } from "../../mod.ts";
import { emptyFolder, writeFiles } from "../files.ts";
import { exists, runQuietly } from "../shell.ts";
import { times } from "./script.ts";

/** A workspace that takes long to make. Change its name with its contents, since it is kept between runs. */
export type Fixture = { name: string; make(folder: string, count: number): Promise<void> };

/**
 * The fixture's folder in `store`, made unless it is there. One that was interrupted never gets that name. Another
 * benchmark that wants it waits until it is given back.
 */
export async function borrowFixture(
  store: string,
  { name, make }: Fixture,
  count: number,
): Promise<Disposable & { path: string }> {
  const path = join(store, `${name}-${count}`);
  await Deno.mkdir(store, { recursive: true });
  const lock = await Deno.create(`${path}.lock`);
  await lock.lock(true);
  if (!await exists(path)) {
    console.error(`Making the fixture ${name}-${count}`);
    await emptyFolder(`${path}.unfinished`);
    await make(`${path}.unfinished`, count);
    await Deno.rename(`${path}.unfinished`, path);
  }
  return { path, [Symbol.dispose]: () => lock.close() };
}

/** Each `marker_<n>_` is in one file of this many. */
export const MARKERS = 100;

/** Ten files to a folder, as in real projects: what walks a tree pays for each folder. */
export function sourcePath(file: number): string {
  const folder = (name: string, files: number) => `${name}-${Math.floor(file / files)}`;
  return `${folder("package", 1000)}/${folder("module", 100)}/${folder("part", 10)}/file-${file}.kind${file % MARKERS}`;
}

export const sourceText = (file: number): string =>
  `// marker_${file % MARKERS}_\n${
    times(12, (line) => `export const value${line} = compute(${file * 31 + line});\n`).join("")
  }`;

export function* sources(count: number): Iterable<[string, string]> {
  for (let file = 0; file < count; file++) yield [sourcePath(file), sourceText(file)];
}

export const TREE: Fixture = { name: "sources", make: (folder, files) => writeFiles(folder, sources(files)) };

const GIT_ENVIRONMENT = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };

/** Runs git without the user's settings. */
export function git(cwd: string, ...args: string[]): Promise<string> {
  const author = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"];
  return runQuietly(`git ${args[0]}`, ["git", ...author, ...args], { cwd, env: GIT_ENVIRONMENT });
}

/** One commit, in the language of `git fast-import`. The files are ASCII, so a length counts bytes. */
function* commitOf(files: Iterable<readonly [string, string]>): Iterable<string> {
  yield "commit refs/heads/main\ncommitter bench <bench@example.invalid> 0 +0000\ndata 5\nStart\n";
  for (const [path, text] of files) yield `M 644 inline ${path}\ndata ${text.length}\n${text}\n`;
}

/** `git add` would write a file for each object or, when told to pack them, take quadratic time. */
async function makeCheckout(cwd: string, files: Iterable<readonly [string, string]>): Promise<void> {
  await git(cwd, "init", "--quiet", "--initial-branch=main");
  const args = ["-c", "pack.compression=0", "-c", "fastimport.unpackLimit=0", "fast-import", "--quiet", "--depth=0"];
  const importing = new Deno.Command("git", { cwd, env: GIT_ENVIRONMENT, args, stdin: "piped" }).spawn();
  await ReadableStream.from(commitOf(files)).pipeThrough(new TextEncoderStream()).pipeTo(importing.stdin);
  if (!(await importing.status).success) throw new Error("git fast-import failed");
  await git(cwd, "-c", "checkout.workers=0", "reset", "--quiet", "--hard");
}

/** Undoes a run in a checkout. The commit is packed, so a loose object is a run's, and would spare the next one work. */
export async function resetCheckout(cwd: string): Promise<void> {
  await git(cwd, "reset", "--quiet", "--hard");
  await git(cwd, "clean", "--quiet", "--force", "-d");
  const objects = join(cwd, ".git/objects");
  for await (const { name } of Deno.readDir(objects)) {
    if (name.length === 2) await Deno.remove(join(objects, name), { recursive: true });
  }
}

export const CHECKOUT: Fixture = { name: "checkout", make: (folder, files) => makeCheckout(folder, sources(files)) };

const DIFF_LINES_PER_FILE = 20;

/** A checkout of a branch. The count is that of the added and removed lines in its diff from `main`. */
export const BRANCH: Fixture = {
  name: "branch",
  async make(folder, lines) {
    const files = [...sources(lines / DIFF_LINES_PER_FILE)];
    await makeCheckout(folder, files);
    await git(folder, "switch", "--quiet", "--create", "topic");
    await writeFiles(folder, files.map(([path, text]) => [path, text.replace(/(value\d) =/g, "$1: number =")]));
    await git(folder, "commit", "--quiet", "--all", "--message=Add types");
  },
};

const PROJECT_FILES = 1000;
const FILES_PER_DEPENDENCY = 50;

function* dependencies(files: number): Iterable<[string, string]> {
  for (let file = 0; file < files; file++) {
    const [name, index] = [`dependency-${Math.floor(file / FILES_PER_DEPENDENCY)}`, file % FILES_PER_DEPENDENCY];
    yield index === 0
      ? [`node_modules/${name}/package.json`, JSON.stringify({ name, version: "1.0.0" })]
      : [`node_modules/${name}/lib/part-${Math.floor(index / 10)}/file-${index}.js`, sourceText(file)];
  }
}

/** A small checkout. The count is that of the ignored files in its `node_modules`. */
export const NODE_PROJECT: Fixture = {
  name: "node-project",
  async make(folder, files) {
    await makeCheckout(folder, [
      [".gitignore", "node_modules/\n"],
      ["package.json", "{}\n"],
      ...sources(PROJECT_FILES),
    ]);
    await writeFiles(folder, dependencies(files));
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
