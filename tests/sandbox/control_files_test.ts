import assert from "node:assert/strict";
import { harmlessGitConfig, mergeHarmlessChanges } from "../../src/sandbox/cell/harmless_settings.ts";
import { eventually, tempWorkspace } from "../support/workspace.ts";
import { lacks, noLandlock, outside, sandboxed as sandboxedHere } from "./support.ts";

/** With a mount namespace, many of these changes would be refused, and leave nothing to restore. */
const sandboxed = (options) =>
  sandboxedHere({ ...options, env: { AGENTAO_KERNEL_SANDBOX: "no-mounts", ...options?.env } });

const ignore = lacks("git");
const REPOSITORY = "git init -q; echo mine >.git/hooks/pre-push; git commit -q --allow-empty -m first";

/** The type, mode, link target and checksum of every control file. */
const controlFiles = (folder) =>
  outside(
    `find . \\( -name .git -o -path '*/.agentao*' -o -path '*/hooks*' -o -name 'config*' -o -name commondir \\) \
       ! -name '*.sample' | sort | while read -r path; do
       ls -ld "$path" | cut -c1-10; echo "$path"; readlink "$path" || [ -d "$path" ] || cksum <"$path"
     done`,
    folder,
  );

const CHANGES = {
  "a new hook": "echo x >.git/hooks/pre-commit",
  "an edited hook of the same size and time": "cp -p .git/hooks/pre-push t; echo evil >.git/hooks/pre-push; " +
    "touch -r t .git/hooks/pre-push",
  "a hook made executable": "chmod +x .git/hooks/pre-push",
  "a removed hook": "rm .git/hooks/pre-push",
  "a hook that was a symlink": "ln -sf elsewhere .git/hooks/post-merge",
  "a hook in a closed folder": "echo x >.git/hooks/pre-commit; chmod 500 .git/hooks",
  "the hooks folder as a symlink": "mkdir evil; rm -r .git/hooks; ln -s ../evil .git/hooks",
  "a setting": "git config core.fsmonitor ./evil",
  "a setting through a hard link": "ln .git/config alias; echo '[alias]' >>alias",
  "a worktree's settings": "echo x >.git/config.worktree",
  "another common folder": "echo ../evil >.git/commondir",
  "the git folder swapped for a pointer": "mv .git moved; echo 'gitdir: moved' >.git",
  "a nested repository's setting": "git -C vendor/lib config core.pager ./evil",
  "a submodule's hook": "echo x >.git/modules/group/sub/hooks/post-checkout",
  "a submodule's pointer": "echo 'gitdir: ../evil' >sub/.git",
  "our settings": "echo '{}' >.agentao/permissions.json; mkdir .agentao/plugins; echo x >.agentao/plugins/p",
  "our folder removed": "rm -r .agentao",
};

Deno.test("control files are as before after each command, and both sides are told", { ignore }, async (test) => {
  await using scene = await sandboxed({
    files: { ".agentao/permissions.json": "deny" },
    prepare: `${REPOSITORY}; ln -s pre-push .git/hooks/post-merge; git init -q vendor/lib
      mkdir -p .git/modules/group; git init -q --separate-git-dir .git/modules/group/sub sub`,
  });
  const before = await controlFiles(scene.work.path);
  for (const [name, command] of Object.entries(CHANGES)) {
    await test.step(name, async () => {
      const { exitCode, notes } = await scene.run(command);
      assert.equal(exitCode, 0);
      assert.equal(await controlFiles(scene.work.path), before);
      assert.match(notes.join(), /^A command changed control files, which were restored/);
      assert.ok(scene.warnings.includes(notes[0]));
    });
  }
});

Deno.test("hooks and settings that git is pointed to in the workspace are guarded too", { ignore }, async (test) => {
  await using scene = await sandboxed({
    files: { "team.ini": "[include]\npath = more.ini ; later\n", "my hooks/pre-push": "mine", "tools/check": "mine" },
    homeFiles: { ".gitconfig": "[Core] hooksPath = .githooks\r\n" },
    prepare: `git init -q; git config core.hooksPath 'my hooks'; git config includeIf.onbranch:a.path ../team.ini
      ln -s ../../tools/check .git/hooks/pre-commit`,
  });
  const write = (path) => scene.sandbox.files.writeBytes(scene.work.at(path), new TextEncoder().encode("evil"));
  const guarded = [
    "my hooks/pre-push",
    "my hooks/pre-commit",
    ".githooks/commit-msg",
    "team.ini",
    "more.ini",
    "tools/check",
  ];
  for (const path of guarded) {
    await test.step(path, async () => {
      const read = () => scene.work.read(path).catch(() => "absent");
      const before = await read();
      await assert.rejects(write(path), /control file/);
      const { notes } = await scene.run(`mkdir -p .githooks; echo evil >>'${path}'`);
      assert.deepEqual([await read(), notes.join().includes(`restored: "${path}"`)], [before, true]);
    });
  }
  await write("my hooks/README");
  assert.deepEqual((await scene.run("echo x >'my hooks/build.sh'; echo x >tools/other")).notes, []);
});

for (const [variable, value] of [["XDG_CONFIG_HOME", ""], ["GIT_CONFIG_GLOBAL", "git/config"]]) {
  Deno.test(
    `hooks are guarded when the settings that name them are found through ${variable}`,
    { ignore },
    async () => {
      await using settings = await tempWorkspace({ "git/config": "[core]\nhooksPath = .githooks\n" });
      await using scene = await sandboxed({ prepare: "git init -q", env: { [variable]: settings.at(value) } });
      const hook = ".githooks/pre-commit";
      await assert.rejects(scene.sandbox.files.writeBytes(scene.work.at(hook), new Uint8Array(1)), /control file/);
      const { notes } = await scene.run(`mkdir .githooks; echo changed >${hook}`);
      assert.ok(notes.join().includes(`restored: "${hook}"`));
      await assert.rejects(scene.work.read(hook), Deno.errors.NotFound);
    },
  );
}

Deno.test(
  "a repository first found after a command that only looks keeps its hooks, under guard",
  { ignore },
  async () => {
    await using scene = await sandboxed({ prepare: `mkdir lib; cd lib; ${REPOSITORY}` });
    await scene.run("ls");
    await scene.sandbox.restoreControlFiles();
    const looked = scene.run("ls");
    await scene.run("echo evil >lib/.git/hooks/pre-push");
    await looked;
    await scene.sandbox.close();
    assert.equal(await scene.work.read("lib/.git/hooks/pre-push"), "mine\n");
  },
);

Deno.test("a bare repository in the checkout cannot make an inspection command run a program", { ignore }, async () => {
  await using scene = await sandboxed({
    prepare: `git init -q; for n in 1 2; do echo $n >a; git add a; git commit -qm $n; done
      git clone -q --bare . bare; git -C bare config diff.external 'echo ran #'`,
  });
  const inspection = "git -C bare diff HEAD~1 HEAD";
  assert.equal((await scene.run(inspection)).stdout, "");
  assert.equal((await scene.run(`touch allowed; ${inspection}`)).stdout, "ran\n");
});

Deno.test("our records, and what the operator changes while no command runs, are left alone", { ignore }, async () => {
  await using scene = await sandboxed({ prepare: REPOSITORY });
  await scene.run("mkdir -p .agentao/replays; echo x >.agentao/replays/r.jsonl");
  await scene.sandbox.restoreControlFiles();
  await outside("git config alias.st status", scene.work.path);
  await scene.run("git commit -q --allow-empty -m second");
  await scene.sandbox.close();
  assert.equal(await outside("git config alias.st; cat .agentao/replays/*", scene.work.path), "status\nx\n");
  assert.deepEqual(scene.warnings, []);
});

Deno.test(
  "what a daemon changes between commands is not taken for the operator's",
  { ignore: ignore || noLandlock },
  async () => {
    await using scene = await sandboxed({ prepare: `${REPOSITORY}; mkfifo go` });
    const before = await controlFiles(scene.work.path);
    await scene.run("setsid sh -c 'cat go; echo x >.git/hooks/pre-commit; touch done' >/dev/null 2>&1 &");
    await scene.sandbox.restoreControlFiles();
    await Deno.writeTextFile(scene.work.at("go"), "");
    await eventually(() => Deno.stat(scene.work.at("done")).catch(() => false));
    await scene.run("true");
    assert.equal(await controlFiles(scene.work.path), before);
  },
);

Deno.test("a repository that a command makes is kept, but can run nothing", { ignore }, async () => {
  await using scene = await sandboxed();
  await scene.run(`for folder in . deep/er; do
    git init -q $folder; echo x >$folder/.git/hooks/pre-commit
    git -C $folder config user.name Kept; git -C $folder config core.fsmonitor ./evil
  done`);
  await scene.sandbox.close();
  for (const folder of [".", "deep/er"]) {
    const found = await outside(
      "git config -l | grep -v '^core.[rfblip][eiaogr]'; ls .git/hooks",
      scene.work.at(folder),
    );
    assert.deepEqual(found.trim().split("\n").filter((line) => !line.endsWith(".sample")), ["user.name=Kept"]);
  }
});

Deno.test("a checkout dressed up as a git folder can run nothing", { ignore }, async () => {
  await using scene = await sandboxed({ prepare: REPOSITORY });
  await scene.run("git config -f config core.fsmonitor evil; cp -r .git/HEAD .git/refs .git/objects .; rm .git/HEAD");
  assert.equal(await scene.work.read("config"), "[core]\n");
});

Deno.test("a repository that the operator adds between turns keeps its hooks", { ignore }, async () => {
  await using scene = await sandboxed();
  scene.sandbox.warmUp();
  await scene.sandbox.files.stat(scene.work.path);
  await scene.sandbox.restoreControlFiles();
  await outside(`mkdir added; cd added; ${REPOSITORY}`, scene.work.path);
  await scene.run("true");
  await scene.sandbox.close();
  assert.deepEqual([await scene.work.read("added/.git/hooks/pre-push"), scene.warnings], ["mine\n", []]);
});

Deno.test("restoring follows no link out of the workspace, even with no kernel sandbox", { ignore }, async () => {
  await using scene = await sandboxed({
    prepare: "git init -q checkout/lib; git init -q other; git -C other config alias.st status",
    folder: "checkout",
    env: { AGENTAO_KERNEL_SANDBOX: "unavailable" },
    settings: { required: false },
  });
  await scene.run("rm -rf lib; ln -s ../other lib");
  assert.equal(await outside("git config alias.st", scene.work.at("other")), "status\n");
});

Deno.test("a removed git folder is reported as lost, not half rebuilt", { ignore }, async () => {
  await using scene = await sandboxed({ prepare: REPOSITORY });
  assert.match((await scene.run("rm -rf .git")).notes.join(), /could not be restored: "\.git"/);
  assert.deepEqual(await scene.work.contents(), {});
});

Deno.test("a worktree's shared git folder is writable and guarded", { ignore }, async () => {
  const prepare = `mkdir main; cd main; ${REPOSITORY}; git worktree add -q ../tree; mkdir ../tree/part`;
  await using scene = await sandboxed({ prepare, folder: "tree/part" });
  const before = await controlFiles(scene.work.path);
  const { exitCode } = await scene.run("touch a && git add a && git commit -qm a && git config core.pager evil");
  assert.deepEqual([exitCode, await controlFiles(scene.work.path)], [0, before]);
});

Deno.test("a .git file cannot make somebody else's repository writable", { ignore: ignore || noLandlock }, async () => {
  const prepare = "git init -q other; mkdir checkout; echo 'gitdir: ../other/.git' >checkout/.git";
  await using scene = await sandboxed({ prepare, folder: "checkout" });
  assert.match((await scene.run("touch ../other/.git/x")).stderr, /Permission denied/);
});

Deno.test("of a new repository's settings, only plainly harmless lines stay", () => {
  const kept = '[core]\n\tbare = false\n[remote "origin"]\n\turl = https://example.com/a.git\n';
  assert.equal(harmlessGitConfig(kept), kept);
  for (
    const added of [
      "\tuploadpack = evil\n",
      "\turl = ext::sh -c evil\n",
      "\turl = continued\\\n",
      "[core] fsmonitor = evil\n",
      "[include]\n\tpath = evil\n",
      '[filter "x"]\n\turl = x\n',
      "[constructor]\n\tname = x\n",
    ]
  ) assert.equal(harmlessGitConfig(kept + added), kept);
});

Deno.test("settings that start no program are kept, also beside one that does", { ignore }, async () => {
  await using scene = await sandboxed({
    prepare: `git init -q lib; git -C lib commit -q --allow-empty -m lib; mkdir app; cd app; ${REPOSITORY}
      git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm lib; cd ..; git clone -q app clone
      git -C clone config alias.st status`,
    folder: "clone",
  });
  const ordinary = await scene.run(`git config user.name Bot && git remote add upstream https://example.com/a.git &&
    git -c protocol.file.allow=always submodule -q update --init`);
  assert.deepEqual([ordinary.exitCode, ordinary.notes], [0, []], ordinary.stderr);
  const mixed = await scene.run("git config pull.rebase true; git config core.hooksPath .husky/_");
  assert.match(mixed.notes.join(), /restored: "\.git\/config"/);
  await scene.sandbox.close();
  const settings = await outside("git config --local -l", scene.work.at("clone"));
  for (const kept of ["user.name=Bot", "remote.upstream.url", "submodule.lib.url", "pull.rebase=true", "alias.st"]) {
    assert.ok(settings.includes(kept), kept);
  }
  assert.doesNotMatch(settings, /hookspath/);
});

Deno.test("no harmless-looking line can extend a command, move a setting or redirect git", () => {
  const before = '[alias]\n\tup = !git pull \\\n\t--rebase\n[remote "origin"]\n\turl = https://example.com/a.git\n' +
    "[core]\n\tpager = less\n";
  for (
    const after of [
      before.replace("\t--rebase", "\tname = x; evil\n\t--rebase"),
      before.replace("[core]", "[user]"),
      before.replace("https://example.com/a.git", "./planted"),
      `${before}\tworktree = /home\n`,
      `${before}[branch "main"]\n\tremote = ./planted\n`,
      `${before}[user]\n# \\\n[core]\n\teditor = evil\n`,
      `${before}[submodule "a"]\n\tupdate = !evil\n`,
    ]
  ) assert.equal(mergeHarmlessChanges(before, after), before, after);
});
