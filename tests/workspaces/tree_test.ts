import assert from "node:assert/strict";
import { copyTree } from "../../src/run/workspaces/copy/tree.ts";
import { removeTree } from "../../src/os/file_writes.ts";
import { commitAll, git, outputOf } from "../e2e/batch_support.ts";
import { tempWorkspace } from "../support/workspace.ts";

const copying = (...leaveOut) => ({
  leaveOut: new Set(leaveOut),
  signal: new AbortController().signal,
  warn: assert.fail,
});

Deno.test("a copy keeps modes, times and links, and lacks pipes and what is left out", async () => {
  await using it = await tempWorkspace({ "from/run.sh": "x", "from/empty/": "", "from/out/result.json": "{}" });
  await Deno.chmod(it.at("from/run.sh"), 0o555);
  await Deno.utime(it.at("from/run.sh"), 1_000, 1_000);
  await Deno.symlink("../nowhere", it.at("from/link"));
  await outputOf(["mkfifo", it.at("from/pipe")]);

  await copyTree(it.at("from"), it.at("to"), copying(it.at("from/out")));

  assert.deepEqual([...Deno.readDirSync(it.at("to"))].map(({ name }) => name).sort(), ["empty", "link", "run.sh"]);
  const { mode, mtime } = await Deno.stat(it.at("to/run.sh"));
  assert.deepEqual([mode & 0o777, mtime.getTime()], [0o555, 1_000_000]);
  assert.equal(await Deno.readLink(it.at("to/link")), "../nowhere");

  await Deno.chmod(it.at("to"), 0o500);
  await removeTree(it.at("to"));
  await assert.rejects(Deno.stat(it.at("to")), Deno.errors.NotFound);
});

Deno.test("a file that cannot be copied for its name is named", { ignore: Deno.build.os !== "linux" }, async () => {
  await using it = await tempWorkspace({ "from/café": "" });
  await outputOf(["bash", "-c", String.raw`touch $'caf\xe9'`], { cwd: it.at("from") });
  const warnings = [];

  await copyTree(it.at("from"), it.at("to"), { ...copying(), warn: (message) => warnings.push(message) });

  assert.deepEqual(warnings, [`The task's copy lacks ${it.at("from/caf\ufffde9")}: its name is not UTF-8`]);
  assert.deepEqual(await it.contents(it.at("to")), { "to/café": "" });
});

Deno.test("git works in the copy of a checkout, a worktree and a submodule, and never touches the original", async () => {
  await using it = await tempWorkspace({ "main/a.txt": "a", "library/b.txt": "b" });
  await Promise.all([commitAll(it.at("main")), commitAll(it.at("library"))]);
  const submodule = (folder, ...args) => git(it.at(folder), "-c", "protocol.file.allow=always", "submodule", ...args);
  await submodule("main", "add", it.at("library"), "vendor");
  await git(it.at("main"), "commit", "--message=Add the library");
  await git(it.at("main"), "worktree", "add", "-b", "side", it.at("linked"));
  await submodule("linked", "update", "--init");
  await it.write({ "linked/staged.txt": "s", "linked/vendor/b.txt": "dirty", "main/a.txt": "dirty" });
  await git(it.at("linked"), "add", "staged.txt");
  const stateOf = async (folder) =>
    await git(folder, "status", "--short", "--branch") + await git(folder, "log", "--all");

  for (const name of ["main", "linked", "linked/vendor"]) {
    const [from, to] = [it.at(name), it.at(`copies/${name.replace("/", "-")}`)];
    const before = await stateOf(from);
    await copyTree(from, to, copying());
    assert.equal(await stateOf(to), before);
    await git(to, "commit", "--all", "--message=In the copy");
    assert.equal(await stateOf(from), before);
  }
});

Deno.test("a .git file that points at somebody else's folder does not get that folder copied", async () => {
  await using it = await tempWorkspace({ "from/.git": "gitdir: ../private\n", "private/key": "secret" });

  await copyTree(it.at("from"), it.at("to"), copying());

  assert.deepEqual(await it.contents(it.at("to")), { "to/.git": "gitdir: ../private\n" });
});
