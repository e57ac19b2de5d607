// The stores go by timestamps. These are the changes that timestamps hide most easily.
import assert from "node:assert/strict";
import { delay } from "../../src/base/time.ts";
import { findStaleFiles, readIndex } from "../../src/os/git/stale_files.ts";
import { runProcess } from "../../src/os/process/process.ts";
import { isSettled } from "../../src/os/stamps.ts";
import { readWhole } from "../../src/run/changes/contents.ts";
import { GitStore } from "../../src/run/changes/stores/git_store.ts";
import { findRepository } from "../../src/run/changes/stores/repository.ts";
import { WalkStore } from "../../src/run/changes/stores/walk_store.ts";
import { kindOf } from "../../src/run/changes/tracker.ts";
import { GIT, sh } from "../e2e/proof_support.ts";
import { tempWorkspace } from "../support/workspace.ts";

/** Each case has a folder of its own in one checkout: what is done before the first look, after it, and the changes. */
const CASES = {
  "restored-mtime": ["", "cp -p a .old; echo 2 > a; touch -r .old a; rm .old", ["modified a"]],
  "touched": ["", "touch a sub/b", []],
  "undone": ["", "echo 2 > a; echo 1 > a", []],
  "moved-folder": ["", "mv sub moved", ["added moved/b", "deleted sub/b"]],
  "swapped-folders": ["", "mv sub x; mv other sub; mv x other", ["modified other/b", "modified sub/b"]],
  "link-to-moved-folder": ["", "mv sub moved; ln -s moved sub", ["added moved/b", "added sub", "deleted sub/b"]],
  "file-becomes-folder": ["", "rm a; mkdir a; echo 1 > a/c", ["added a/c", "deleted a"]],
  "hard-link": ["", "ln a sub/a.local; echo 2 > sub/a.local; rm sub/a.local", ["modified a"]],
  "mode": ["", "chmod +x a", ["modified a"]],
  "new-in-old-folder": ["", "cp -p a sub/c; touch -r a sub", ["added sub/c"]],
  "dirty-and-touched": ["echo 2 > a; echo u > sub/u", "touch a sub/u", []],
  "dirty-and-reverted": ["echo 2 > a", "echo 1 > a", ["modified a"]],
  "untracked-and-edited": ["echo 1 > sub/u", "echo 2 > sub/u", ["modified sub/u"]],
  "missing-and-restored": ["rm -r sub", "mkdir sub; echo sub > sub/b", ["added sub/b"]],
  "tracked-though-ignored": ["", "echo 2 > deps/t; echo 2 > deps/u", ["modified deps/t"]],
  "added-by-force": ["", "echo 1 > deps/u; git add -f deps/u", ["added deps/u"]],
  "no-longer-ignored": ["echo 1 > sub/c.local", "echo '!*.local' > .gitignore", [
    "added .gitignore",
    "added sub/c.local",
  ]],
  "assumed-unchanged": ["git update-index --assume-unchanged a", "echo 2 > a", ["modified a"]],
  "left-out-by-sparse": ["git update-index --skip-worktree a; rm a", "touch sub/b", []],
  "line-endings": ["", "touch crlf.bat; printf '2\\r\\n' > deps/crlf.bat", ["modified deps/crlf.bat"]],
  "café": ["", "echo 2 > a; echo 1 > sub/好", ["added sub/好", "modified a"]],
};

const FILES = {
  "a": "1\n",
  "sub/b": "sub\n",
  "other/b": "oth\n",
  "deps/t": "1\n",
  "crlf.bat": "1\r\n",
  "deps/crlf.bat": "1\r\n",
};
const inEachFolder = (step) =>
  Object.entries(CASES).map(([name, steps]) => `(cd ${name}; ${steps[step] || ":"})`).join("\n");
const EXPECTED = Object.entries(CASES)
  .flatMap(([name, [, , changes]]) => changes.map((change) => change.replace(" ", ` ${name}/`))).sort();

async function checkout({ settleMs = 0, reshape = "" } = {}) {
  const files = Object.keys(CASES).flatMap((name) =>
    Object.entries(FILES).map(([path, text]) => [`${name}/${path}`, text])
  );
  const work = await tempWorkspace({
    ...Object.fromEntries(files),
    ".gitignore": "deps/\n*.local\n",
    ".gitattributes": "*.bat text eol=crlf\n",
  });
  await delay(settleMs);
  await sh(`git init -q .; git add -f .; ${GIT} commit -qm start\n${inEachFolder(0)}\n${reshape}`, work.path);
  return work;
}

const optionsFor = (root, folder) => ({ root, folder, keepsContents: false, isLeftOut: () => false });
const disk = { readBytes: Deno.readFile, stat: Deno.stat };

const STORES = {
  async walk(root, folder, saved) {
    const store = new WalkStore({ ...optionsFor(root, folder), standsInForGit: true }, disk, saved);
    assert.ok(await store.watchByIndex());
    return store;
  },
  async git(root, folder, saved, more) {
    const scratch = await tempWorkspace();
    const runner = {
      run: ({ env, onStdout, ...request }) =>
        runProcess({
          ...request,
          env: { ...env, PATH: Deno.env.get("PATH") },
          onStdout: (chunk) => onStdout(chunk.slice()),
        }),
      scratchFolder: () => scratch.path,
      [Symbol.asyncDispose]: () => scratch[Symbol.asyncDispose](),
    };
    const store = new GitStore({
      ...optionsFor(root, folder),
      ...more,
      runner,
      program: "git",
      repository: findRepository(root),
    }, saved);
    assert.ok(await store.start());
    return store;
  },
};

const changesIn = async (store) =>
  (await store.advance()).differences.map((difference) => `${kindOf(difference)} ${difference.path}`).sort();

async function assertBothStoresSeeAll(work) {
  await using folder = await tempWorkspace();
  for (const name of ["walk", "git"]) Deno.mkdirSync(folder.at(name));
  await using walk = await STORES.walk(work.path, folder.at("walk"));
  await using git = await STORES.git(work.path, folder.at("git"));
  const [savedWalk, savedGit] = JSON.parse(JSON.stringify([walk.save(), git.save()]));

  await sh(inEachFolder(1), work.path);

  await using resumedWalk = await STORES.walk(work.path, folder.at("walk"), savedWalk);
  await using resumedGit = await STORES.git(work.path, folder.at("git"), savedGit);
  for (const store of [walk, git, resumedWalk, resumedGit]) {
    assert.deepEqual(await changesIn(store), EXPECTED);
    assert.deepEqual(await changesIn(store), []);
  }
}

// Without `ffi`, change times come in whole seconds, as they do on some file systems.
for (
  const [name, settleMs, ffi] of [
    ["fine times that have settled", 60, "inherit"],
    ["fine times of this moment", 0, "inherit"],
    ["whole seconds that have settled", 2100, false],
    ["whole seconds of this moment", 0, false],
  ]
) {
  const permissions = { read: "inherit", write: "inherit", run: "inherit", env: "inherit", sys: "inherit", ffi };
  Deno.test(`no change hides from a store, and no touch counts, with ${name}`, { permissions }, async () => {
    await using work = await checkout({ settleMs });
    await assertBothStoresSeeAll(work);
  });
}

Deno.test("the same holds for an index of version 4", async () => {
  await using work = await checkout({ settleMs: 60, reshape: "git update-index --index-version 4" });
  await assertBothStoresSeeAll(work);
});

for (
  const [name, init, reshape] of [
    ["a split index", "", "git update-index --split-index"],
    ["a sparse index", "", "git sparse-checkout set --cone --sparse-index sub"],
    ["SHA-256", "--object-format=sha256", ""],
    ["a filter", "", "echo '*.bin filter=lfs' > .git/info/attributes"],
  ]
) {
  Deno.test(`with ${name}, the walk leaves the checkout to git, which sees a write`, async () => {
    await using work = await tempWorkspace({ "a": "1\n", "sub/b": "1\n", "other/c": "1\n" });
    await sh(`git init -q ${init} .; git add .; ${GIT} commit -qm start; ${reshape}`, work.path);
    await using walk = new WalkStore(optionsFor(work.path), disk);
    await using git = await STORES.git(work.path);
    assert.equal(await walk.watchByIndex(), false);
    await sh("echo 2 > sub/b; rm a", work.path);
    assert.deepEqual(await changesIn(git), ["deleted a", "modified sub/b"]);
  });
}

Deno.test("an index vouches for a file only if it was written in a later tick of the clock", async () => {
  await using work = await tempWorkspace({ "a": "1\n" });
  await delay(60);
  await sh("git init -q .; git add .", work.path);
  const dated = readIndex(work.at(".git/index"), work.at(".git"));
  const staleIn = (index) => findStaleFiles(index, { root: work.path, prefix: "" });
  const [{ status }] = await staleIn({ ...dated, writtenMs: 0 });

  assert.equal((await staleIn({ ...dated, writtenMs: status.changedMs })).length, 1);
  assert.equal((await staleIn(dated)).length, isSettled(status.changedMs, dated.writtenMs) ? 0 : 1);
});

Deno.test("a time in whole seconds takes two seconds to settle", () => {
  const settled = ([changedMs, nowMs]) => isSettled(changedMs, nowMs);
  const times = [[5_000, 6_900], [5_000, 7_100], [5_001, 5_010], [5_001, 5_100]];
  assert.deepEqual(times.map(settled), [false, true, false, true]);
});

Deno.test("many new files are kept, and can be read by a resumed run", async () => {
  await using work = await tempWorkspace({ "a": "1\n" });
  await using folder = await tempWorkspace();
  await sh(`git init -q .; git add .; ${GIT} commit -qm start`, work.path);
  await using store = await STORES.git(work.path, folder.path, undefined, { keepsContents: true });
  await sh("for n in $(seq 100 299); do echo $n > new-$n; done", work.path);

  const { differences } = await store.advance();

  await using resumed = await STORES.git(work.path, folder.path, store.save());
  const contents = await resumed.read(differences.map(({ after }) => after));
  assert.deepEqual(contents.map((file) => `${readWhole(file)}`), Array.from({ length: 200 }, (_, n) => `${100 + n}\n`));
});
