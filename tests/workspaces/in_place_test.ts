import assert from "node:assert/strict";
import { openPool } from "../../src/run/workspaces/pool.ts";
import { RestorePoint } from "../../src/run/workspaces/restore_point.ts";
import { commitAll, git } from "../e2e/batch_support.ts";
import { tempWorkspace } from "../support/workspace.ts";
import { describeTree, runCommandIn, sh } from "./support.ts";

const ignore = Deno.build.os !== "linux";
const { signal } = new AbortController();

/** A checkout with uncommitted and ignored files, beside a home folder. */
async function scene() {
  const made = await tempWorkspace({
    "work/.gitignore": "built\n",
    "work/code.txt": "committed\n",
    "work/src/lib.txt": "lib\n",
    "work/built/tool": "tool\n",
    "work/built/large": new Uint8Array(3 << 20).fill(7),
    "work/empty/": "",
    "home/": "",
  });
  const work = made.at("work");
  await commitAll(work);
  await made.write({ "work/code.txt": "uncommitted\n" });
  await sh(work, "ln -s code.txt link; chmod 755 built/tool");
  const environment = { PATH: Deno.env.get("PATH"), HOME: made.at("home") };
  const places = { workingDirectory: work, home: made.at("home"), agentaoHome: made.at("home/.agentao") };
  const warnings = [];
  return Object.assign(made, {
    work,
    warnings,
    pool: (id = "run") =>
      openPool({ places, environment, id, parallel: 1, ownPaths: [], signal, warn: (it) => warnings.push(it) }),
    /** Leaves the disk as a kill during this command's try would. */
    async killDuring(command) {
      {
        await using pool = await this.pool();
        await this.attempt(pool, "1", command);
        await sh(made.path, "mkdir frozen; cp -a work home frozen");
      }
      await sh(made.path, "rm -rf work home; mv frozen/* .");
    },
    async attempt(pool, name, command) {
      const workspace = await pool.open(name, signal);
      assert.equal((await runCommandIn(workspace, work, environment, command)).error, undefined);
      return workspace;
    },
  });
}

const DAMAGE = [
  "git add -A; git commit -qm work; git branch other; git gc -q --prune=now",
  "rm -rf .git built src",
  "cp -p code.txt ../was; echo UNCOMMITTED > code.txt; touch -r ../was code.txt",
  "printf x | dd of=built/large bs=1 seek=2500000 conv=notrunc",
  "rm -r src link code.txt; mkdir code.txt; echo file > src; ln -s built link; rmdir empty",
  "mv src ../outside; ln -s ../outside src; echo changed > src/lib.txt",
  "mkdir -p cache/mod; touch cache/mod/a built/new; mkfifo pipe; chmod 500 cache/mod built; chmod 0 src code.txt",
];

Deno.test("a restore point undoes any change, and rewrites nothing else", { ignore }, async () => {
  await using it = await scene();
  const before = await describeTree(it.work);
  const { ino } = Deno.statSync(it.at("work/.gitignore"));
  await RestorePoint.take(it.at("point"), { roots: [it.work], leaveOut: [] });

  for (const damage of DAMAGE) {
    await sh(it.work, damage);
    await RestorePoint.load(it.at("point")).restore();
    assert.equal(await describeTree(it.work), before, damage);
  }
  assert.equal(Deno.statSync(it.at("work/.gitignore")).ino, ino);
  assert.equal(await it.read("outside/lib.txt"), "changed\n");
});

Deno.test("each try starts from the original, and an earlier one can still be kept", { ignore }, async () => {
  await using it = await scene();
  {
    await using pool = await it.pool();
    const first = await it.attempt(pool, "1", "echo first > code.txt; rm built/tool");
    const second = await it.attempt(pool, "2", "grep uncommitted code.txt && test -x built/tool && touch second");
    await first.keep();
    await second.drop();
  }
  assert.equal(
    await sh(it.work, "cat code.txt; ls . built | xargs"),
    "first\n.: built code.txt empty link src built: large\n",
  );
  assert.equal(await sh(it.at("home"), "find . -path '*/workspaces/*' -type f -printf '%f\\n'"), "lock\n");
});

Deno.test("an interrupted run gives the workspace back, and its try can be resumed", { ignore }, async () => {
  await using it = await scene();
  const before = await describeTree(it.work);
  {
    await using pool = await it.pool();
    await it.attempt(pool, "1", "echo half > code.txt");
    await assert.rejects(it.pool("other"), /Another run is trying candidates/);
  }
  assert.equal(await describeTree(it.work), before);

  await using pool = await it.pool();
  await it.attempt(pool, "1", "grep half code.txt");
  assert.deepEqual(it.warnings, []);
});

Deno.test("a killed try goes on, and dropping it loses no edit made in between", { ignore }, async () => {
  await using it = await scene();
  const before = await describeTree(it.work);
  await it.killDuring("echo half > code.txt");
  await it.write({ "work/src/lib.txt": "the user's\n" });

  await using pool = await it.pool();
  await (await it.attempt(pool, "1", "grep half code.txt")).drop();

  assert.equal(await describeTree(it.work), before);
  const rescued = /moved to (.*)/.exec(it.warnings.join())[1];
  assert.equal(Deno.readTextFileSync(`${rescued}${it.work}/src/lib.txt`), "the user's\n");
});

Deno.test("a new run leaves a stopped try's files alone, and says where the originals are", { ignore }, async () => {
  await using it = await scene();
  await it.killDuring("echo half > code.txt");
  await using _pool = await it.pool("new");

  assert.equal(await it.read("work/code.txt"), "half\n");
  const originals = /are in (.*)/.exec(it.warnings.join())[1];
  assert.equal(await sh(originals + it.work, "grep -r ."), "code.txt:uncommitted\n");
});

Deno.test("a restore spares an open log, and the commits of another working tree", { ignore }, async () => {
  await using it = await scene();
  await git(it.work, "worktree", "add", "-q", "-b", "beside", it.at("beside"));
  using log = Deno.openSync(it.at("work/run.log"), { write: true, create: true });
  await using pool = await it.pool();

  const workspace = await it.attempt(pool, "1", "git -c user.name=t -c user.email=t@t commit -qam try");
  await git(it.at("beside"), "commit", "-q", "--allow-empty", "-m", "Theirs");
  log.writeSync(new TextEncoder().encode("progress\n"));
  await workspace.drop();

  assert.equal(await git(it.at("beside"), "log", "--format=%s"), "Theirs\nStart\n");
  assert.equal(
    await sh(it.work, "git log --format=%s; git status -suno; cat run.log"),
    "Start\n M code.txt\nprogress\n",
  );
});

Deno.test("a restore point gives back small files that together fill several writes", { ignore }, async () => {
  const sizes = [0, 1 << 20, 700_000, 1, 700_000, 348_576, 5];
  const files = sizes.map((size, index) => [`work/${index}`, new Uint8Array(size).fill(index)]);
  await using made = await tempWorkspace(Object.fromEntries(files));
  const point = await RestorePoint.take(made.at("point"), { roots: [made.at("work")], leaveOut: [] });

  await sh(made.path, "rm -r work");
  await point.restore();

  for (const [name, bytes] of files) assert.deepEqual(await Deno.readFile(made.at(name)), bytes, name);
});
