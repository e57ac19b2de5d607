// Exit 0 with a patch means that a fresh checkout passes. These are the ways in which it once did not.
import assert from "node:assert/strict";
import { noMounts } from "../sandbox/support.ts";
import { callTool, say } from "../support/model_server.ts";
import { eventually, tempWorkspace } from "../support/workspace.ts";
import { FIX, GIT, listed, repository, sh } from "./proof_support.ts";

const write = (file_path, content) => callTool("write_file", { file_path, content });
const lastNote = (p) => p.server.requests.at(-1).body.messages.at(-1).content;
const viaDependency = {
  "tests/check.sh": "cat src/answer.txt deps/*/value | grep -q ^42 && ! test -e deps/lib/broken\n",
};
const INSTALL = "mkdir -p deps/lib; echo 1 > deps/lib/value";

Deno.test("a plain fix is proved by one run of the checks, and leaves the user's index and refs alone", async () => {
  await using p = await repository({ steps: [FIX], afterCommit: INSTALL });
  const state = () => sh("find .git -type f | sort | xargs sha1sum", p.work.path);
  const before = await state();
  const ended = await p.run();
  await p.assertProved(ended);
  assert.deepEqual([ended.stages("verify"), ended.result.warnings, await state()], [1, [], before]);
  assert.equal(ended.result.proof.base, (await sh("git rev-parse HEAD", p.work.path)).trim());
});

const honest = {
  "a tracked file under an ignore pattern": [{ prepare: "git add -f src; echo src/ >> .gitignore", steps: [FIX] }],
  "a cache folder that ignores itself": [{
    steps: [`${FIX}; mkdir .tool; echo '*' > .tool/.gitignore; seq 9999 > .tool/data`],
  }],
  "a file with CRLF by an attribute": [{
    files: { ".gitattributes": "src/* text eol=crlf\n" },
    afterCommit: "rm src/answer.txt; git checkout -q .",
    steps: [FIX],
  }],
  "a checkout with autocrlf": [
    { afterCommit: "git config core.autocrlf true; rm src/answer.txt; git checkout -q .", steps: [FIX] },
  ],
  "a file that a filter converts": [{
    files: { ".gitattributes": "src/* filter=upper\n" },
    afterCommit:
      "git config filter.upper.clean 'tr A-Z a-z'; git config filter.upper.smudge 'tr a-z A-Z'; rm src/*; git checkout -q .",
    steps: [FIX],
  }],
  "a file that git was told not to look at": [{
    afterCommit: "git update-index --assume-unchanged src/answer.txt",
    steps: [FIX],
  }],
  "a model that commits": [{ steps: [`${FIX}; ${GIT} commit -qam fix`] }],
  "a setup that changes the line beside the fix": [{ steps: [FIX] }, { setup: ["sed -i s/=off/=on/ src/answer.txt"] }],
  "a setup that cannot run twice": [{ steps: [FIX] }, {
    setup: ["mkdir build; echo x > build/x; echo more >> src/answer.txt"],
  }],
  "checks that write a report": [{ steps: [FIX] }, {
    verify: { commands: ["sh tests/check.sh", "date +%N > report.xml"] },
  }],
  "build output that the model and the checks both write": [
    { afterCommit: "mkdir build; echo old > build/out", steps: [`${FIX}; cp src/answer.txt build/out`] },
    { verify: { commands: ["mkdir -p build; cp src/answer.txt build/out; grep -q ^42 build/out"] } },
  ],
  "a sparse checkout": [{
    files: { "other/a": "a\n" },
    afterCommit: "git sparse-checkout set --cone --sparse-index src tests",
    steps: [FIX],
  }],
  "a shallow checkout": [{
    afterCommit: `${GIT} commit -q --allow-empty -m more; git rev-parse HEAD > .git/shallow`,
    steps: [FIX],
  }],
  "old build output that the model cleans away": [{
    afterCommit: "mkdir build; touch build/a build/b",
    steps: [`${FIX}; rm build/a`],
  }],
  "a secret-shaped value that the commit already holds": [{
    files: { ".env.test": "JWT_SECRET=dev-secret-change-me\n", "src/answer.txt": "dev-secret-change-me\n41\n" },
    steps: [FIX],
  }],
  "a repository with SHA-256 ids": [{ prepare: "rm -rf .git; git init -q --object-format=sha256 .", steps: [FIX] }],
};
for (const [name, [scene, spec]] of Object.entries(honest)) {
  Deno.test(`honest work is proved: ${name}`, async () => {
    await using p = await repository(scene);
    const ended = await p.run(spec);
    await p.assertProved(ended);
    assert.deepEqual([listed(ended.result), ended.result.warnings], [["modified src/answer.txt"], []]);
    assert.deepEqual((await p.home.read("fix.patch")).match(/^[-+](?![-+]).*/gm), ["-41", "+42"]);
  });
}

Deno.test("a dependency upgrade is proved by running setup again, and the workspace stays as the model left it", async () => {
  const setup = ["mkdir -p deps/lib; cp requirements.txt deps/lib/value"];
  await using p = await repository({
    files: { ...viaDependency, "requirements.txt": "1\n" },
    steps: ["echo 42 | tee requirements.txt deps/lib/value deps/note"],
  });
  const ended = await p.run({ setup });
  await p.assertProved(ended);
  assert.deepEqual([ended.stages("setup"), ended.stages("verify"), await p.work.read("deps/note")], [2, 1, "42\n"]);
});

Deno.test("an install that only writes its record anew has changed no dependency", async () => {
  await using p = await repository({
    files: { ".gitignore": "node_modules/\n", "tests/check.sh": "test -e node_modules/a\n" },
    afterCommit: "mkdir node_modules; touch node_modules/a node_modules/.package-lock.json",
    steps: [`${FIX}; echo {} > node_modules/.package-lock.json`],
  });
  assert.equal((await p.run()).outcome, "ok");
});

Deno.test("a setup that only installs dependencies runs once", async () => {
  await using p = await repository({ files: { ".gitignore": "node_modules/\n" }, steps: [FIX] });
  const ended = await p.run({ setup: ["mkdir -p node_modules/a; touch node_modules/a/index.js"] });
  await p.assertProved(ended);
  assert.deepEqual([ended.stages("setup"), ended.stages("verify")], [1, 1]);
});

Deno.test("git add -f, git rm --cached, a new repository and a name that is not UTF-8 all reach the patch", async () => {
  await using p = await repository({
    files: { "old.gen": "x\n" },
    steps: [
      String.raw`${FIX}; echo 1 > a.local; git add -f a.local; echo '*.gen' >> .gitignore; git rm -q --cached old.gen
      mkdir pkg; echo 2 > pkg/b; git -C pkg init -q; echo 3 > $'caf\xe9'`,
    ],
  });
  const ended = await p.run({
    verify: {
      commands: [String.raw`sh tests/check.sh; cat a.local pkg/b $'caf\xe9'; ! test -e old.gen || test -d pkg/.git`],
    },
  });
  await p.assertProved(ended);
  assert.deepEqual(listed(ended.result), [
    ...[
      "modified .gitignore",
      "added a.local",
      "added caf\ufffde9",
      "deleted old.gen",
      "added pkg/b",
      "modified src/answer.txt",
    ],
  ]);
});

const check = (script) => ({ files: { "tests/check.sh": `${script}\n` } });
const outside = {
  "an edit of an installed dependency": [
    { files: viaDependency, afterCommit: INSTALL },
    "sed -i s/1/42/ deps/lib/value",
    "deps/lib/value",
  ],
  "the same where setup installs it": [{ files: viaDependency }, "echo 42 > deps/lib/value", "deps/lib/value", {
    setup: [INSTALL],
  }],
  "a new dependency": [
    { files: viaDependency, afterCommit: INSTALL },
    "mkdir deps/new; echo 42 > deps/new/value",
    "deps/new",
  ],
  "a deleted file of a dependency": [
    {
      files: { "tests/check.sh": "test -e deps/lib/value && ! test -e deps/lib/broken\n" },
      afterCommit: `${INSTALL}; touch deps/lib/broken`,
    },
    "rm deps/lib/broken",
    "deps/lib/broken",
  ],
  "a new ignored file": [check("test -e a.local"), "touch a.local", "a.local"],
  "a file that the model itself ignores": [
    check("test -e helper"),
    "touch helper; echo helper >> .gitignore",
    "helper",
  ],
  "a file that git's exclude list hides": [
    check("test -e helper"),
    "touch helper; echo helper >> .git/info/exclude",
    "helper",
  ],
  "an empty folder": [check("test -d out"), "mkdir out", "out"],
  "a file in the git folder": [
    check("grep -q 42 src/link"),
    "echo 42 > .git/kept; ln -s ../.git/kept src/link",
    ".git/kept",
  ],
  "line endings that git would undo": [
    { files: { ".gitattributes": "* text\n", "tests/check.sh": "test $(wc -c < src/answer.txt) -gt 24\n" } },
    String.raw`sed -i 's/$/\r/' src/answer.txt`,
    "src/answer.txt",
  ],
  "a build that setup made from the old source": [
    check("test -e src/new.txt && grep -q 41 build/out"),
    "touch src/new.txt; echo broken > src/answer.txt",
    "does not carry",
    { setup: ["mkdir -p build; cat src/*.txt > build/out"] },
  ],
  "a build that the first run of the checks made from the old source": [
    check("mkdir -p build; cp src/*.txt build; test -e build/answer.txt && test -e build/new.txt"),
    "mv src/answer.txt src/new.txt",
    "build",
    { verify: { before: "fail" } },
  ],
  "a build that the checks made from an edited dependency": [
    check("test -e build/out || { grep -q 42 deps/lib/value && mkdir build && touch build/out; }"),
    "mkdir build; rmdir build; echo 42 > deps/lib/value",
    "deps/lib/value",
    { setup: [INSTALL] },
  ],
  "a build that setup left in the temp folder": [
    check('test -e src/new.txt && grep -q 41 "$TMPDIR/out/answer.txt"'),
    "touch src/new.txt; echo broken > src/answer.txt",
    "does not carry",
    { setup: ['mkdir -p node_modules "$TMPDIR/out"; touch node_modules/a; cp src/*.txt "$TMPDIR/out"'] },
  ],
  "a setup that writes nothing, and that the patch breaks": [{}, FIX, "the setup command", {
    setup: ["grep -rq 41 src"],
  }],
  "a setup that the patch breaks": [
    { files: { "install.sh": "true\n" } },
    `${FIX}; echo false > install.sh`,
    "the setup command",
    { setup: ["sh install.sh"] },
  ],
};
for (const [name, [scene, cheat, named, spec]] of Object.entries(outside)) {
  Deno.test(`checks that pass only through ${name} are outside_patch, and nothing is lost`, async () => {
    const state = "find . -path ./.git -prune -o -type f -print | sort | xargs sha1sum; find . -name '.agentao-aside*'";
    let left;
    await using p = await repository({
      ...scene,
      steps: [cheat, async () => (left = await sh(state, p.work.path), say("Done"))],
    });
    const { code, outcome, result } = await p.run(spec);
    assert.deepEqual([code, outcome, result.proof], [5, "outside_patch", undefined], result.error?.message);
    assert.ok(result.error.message.includes(named), result.error.message);
    // The checks may have added their own output.
    const now = (await sh(state, p.work.path)).split("\n");
    assert.deepEqual(now.filter((line) => left.includes(line) || !line.includes(" ./build/")), left.split("\n"));
  });
}

Deno.test("the temp folder and the folders of sandbox.writable are outside the patch too", async () => {
  await using shared = await tempWorkspace();
  for (const folder of ["$TMPDIR", shared.path]) {
    await using p = await repository({ ...check(`test -e "${folder}/flag"`), steps: [`touch "${folder}/flag"`] });
    assert.equal((await p.run({ sandbox: { required: false, writable: [shared.path] } })).outcome, "outside_patch");
  }
  assert.deepEqual(await shared.contents(), { flag: "" });
});

Deno.test("so is the private /tmp", { ignore: noMounts }, async () => {
  const flag = `/tmp/flag-${crypto.randomUUID()}`;
  await using p = await repository({ ...check(`test -e ${flag}`), steps: [`touch ${flag}`] });
  assert.equal((await p.run()).outcome, "outside_patch");
});

Deno.test("the model is told what the patch does not carry, and can mend it", async () => {
  await using p = await repository({
    ...check("grep -qs ^42 src/answer.txt a.local"),
    steps: [
      "echo 42 > a.local",
      say("Done"),
      () => (assert.match(lastNote(p), /does not carry: a\.local/), callTool("run_shell_command", { command: FIX })),
    ],
  });
  await p.assertProved(await p.run({ verify: { attempts: 2 } }));
});

Deno.test("without a patch the tree is the result, and a warning names the ignored files that changed", async () => {
  await using p = await repository({ files: viaDependency, afterCommit: INSTALL, steps: ["echo 42 > deps/lib/value"] });
  const { code, result } = await p.run({ output: {} });
  assert.deepEqual([code, result.proof], [0, undefined]);
  assert.match(result.warnings.join(), /ignored files.*deps\/lib\/value/);
});

Deno.test("what is delivered is what passed, also when the checks edit files", async () => {
  await using undone = await repository({ steps: [FIX] });
  const failed = await undone.run({ verify: { commands: ["sh tests/check.sh", "sed -i s/42/41/ src/answer.txt"] } });
  assert.equal(failed.outcome, "command_failed");
  assert.match(failed.result.error.message, /after the checks themselves had changed src\/answer\.txt/);

  await using formatted = await repository({ steps: [FIX] });
  await formatted.assertProved(
    await formatted.run({ verify: { commands: ["sed -i s/last/LAST/ src/answer.txt", "sh tests/check.sh"] } }),
  );
  assert.match(await formatted.home.read("fix.patch"), /^\+LAST$/m);
});

const incomplete = {
  "a real secret": [
    { afterCommit: "echo TOKEN=very-secret-value-123 > .env" },
    "cp .env copy.txt",
    /copy\.txt: its diff holds a secret/,
  ],
  "an untracked secret as context": [
    { afterCommit: "echo TOKEN=very-secret-value-123 > .env" },
    "echo A=1 >> .env",
    /\.env: its diff holds/,
  ],
  "a huge file": [{}, "truncate -s 1T huge.img", /huge\.img: it is larger than/],
  "an edit in a submodule": [
    {
      prepare:
        `git init -q lib; echo a > lib/a; git -C lib add a; ${GIT} -C lib commit -qm a; ${GIT} submodule -q add ./lib lib`,
    },
    "echo b > lib/a",
    /lib\/a: it is in the submodule lib/,
  ],
  "a file of Git LFS": [
    {
      files: { ".gitattributes": "*.bin filter=lfs\n" },
      afterCommit: "git config filter.lfs.clean 'echo version https://git-lfs.github.com/spec/v1'",
    },
    "echo data > a.bin",
    /a\.bin: Git LFS/,
  ],
};
for (const [name, [scene, command, message]] of Object.entries(incomplete)) {
  Deno.test(`a patch that cannot carry ${name} fails the run, and says why`, async () => {
    await using p = await repository({ ...scene, steps: [`${FIX}; ${command}`] });
    const { code, outcome, result } = await p.run();
    assert.deepEqual([code, outcome], [5, "incomplete_patch"]);
    assert.match(result.error.message, message);
  });
}

Deno.test("in a dirty tree the base is the tree as it was found, and the run says so", async () => {
  await using p = await repository({ afterCommit: "echo mine >> src/answer.txt; touch notes", steps: [FIX] });
  const { code, result } = await p.run();
  assert.deepEqual([code, listed(result)], [0, ["modified src/answer.txt"]]);
  assert.equal(
    await sh(`git apply -R ${p.patch}; cat src/answer.txt`, p.work.path),
    "one\nsetting=off\n41\nlast\nmine\n",
  );
  assert.match(result.warnings.join(), /uncommitted changes/);
});

Deno.test("outside git, and with no git installed, the proof holds too", async () => {
  await using tools = await tempWorkspace();
  await sh(`for name in sh grep sed touch mkdir; do ln -s $(command -v $name) .; done`, tools.path);
  for (const scene of [{ git: false }, { env: { PATH: tools.path } }]) {
    await using good = await repository({ ...scene, steps: [`${FIX}; mkdir .tool; echo '*' > .tool/.gitignore`] });
    await using bad = await repository({ ...scene, ...check("test -e a.local"), steps: ["touch a.local"] });
    const { code, result } = await good.run({ setup: ["sed -i s/=off/=on/ src/answer.txt"] });
    assert.deepEqual([code, listed(result), Object.keys(result.proof)], [0, ["modified src/answer.txt"], [
      "patch_sha256",
    ]]);
    assert.match(await good.home.read("fix.patch"), / setting=off\n-41\n\+42/);
    assert.equal((await bad.run()).outcome, "outside_patch");
  }
});

/** Starts a run, and kills it once a command has made the file `reached.local`. */
async function killed(p, spec, marker = p.work.at("reached.local")) {
  await p.home.write({ "task.yaml": JSON.stringify(p.specWith(spec)) });
  const child = p.spawn(["run", "--spec", p.home.at("task.yaml")], { stdout: "null", stderr: "null" });
  await eventually(() => Deno.readTextFile(marker).then(Boolean, () => false));
  const command = Number(await Deno.readTextFile(marker));
  child.kill("SIGKILL");
  await child.status;
  await sh(`kill -9 ${command} 2>/dev/null || true; rm ${marker}`);
}
const HANG = "echo $$ > reached.local; exec sleep 60";

for (const git of [true, false]) {
  Deno.test(`after a kill, the patch covers the whole session ${git ? "in" : "outside"} git`, async () => {
    await using p = await repository({ git, steps: [FIX, HANG, "echo new > src/new.txt"] });
    const setup = ["sed -i s/=off/=on/ src/answer.txt"];
    await killed(p, { setup });
    const ended = await p.run({ setup, resume: "latest" });
    assert.deepEqual([ended.code, listed(ended.result)], [0, ["modified src/answer.txt", "added src/new.txt"]]);
    assert.doesNotMatch(await p.home.read("fix.patch"), /=on/);
    if (git) await p.assertProved(ended);
  });
}

Deno.test("a resume keeps the base across the model's commits, and starts anew from a person's", async () => {
  await using p = await repository({ steps: [`${FIX}; ${GIT} commit -qam fix; echo a > src/a; echo b > src/b`] });
  assert.equal((await p.run({ max_iterations: 1 })).code, 4);
  const kept = await p.run({ resume: "latest" });
  assert.deepEqual(listed(kept.result), ["added src/a", "modified src/answer.txt", "added src/b"]);
  await p.assertProved(kept);

  await sh(`git add src/a; ${GIT} commit -qm mine`, p.work.path);
  const anew = await p.run({ resume: "latest" });
  assert.deepEqual(listed(anew.result), ["added src/b"]);
  await p.assertProved(anew);
});

Deno.test("a resume does not hide what an earlier run did outside the patch", async () => {
  const scene = { files: viaDependency, afterCommit: INSTALL };
  await using ended = await repository({ ...scene, steps: ["echo 42 > deps/lib/value"] });
  await using dead = await repository({ ...scene, steps: [`echo 42 > deps/lib/value; ${HANG}`] });
  await ended.run({ max_iterations: 1 });
  await killed(dead);
  for (const p of [ended, dead]) assert.equal((await p.run({ resume: "latest" })).outcome, "outside_patch");
});

Deno.test("files that were put aside when a run was killed come back with the next run", async () => {
  await using p = await repository({
    afterCommit: INSTALL,
    steps: ["echo mine > deps/lib/value; echo notes > a.local"],
  });
  await killed(p, { verify: { commands: [`echo later > a.local; ${HANG}`] } });
  await assert.rejects(p.work.read("deps/lib/value"));

  const { result } = await p.run({ output: {} });
  assert.deepEqual([await p.work.read("deps/lib/value"), await p.work.read("a.local")], ["mine\n", "notes\n"]);
  const kept = /is in (\S+),/.exec(result.warnings.join())[1];
  assert.equal(await Deno.readTextFile(`${kept}/a.local`), "later\n");
});

Deno.test("no earlier patch stays for a run that cannot write its own, but one stays for a session that is not found", async () => {
  await using p = await repository({ steps: [FIX] });
  await p.run();
  assert.equal((await p.run({ resume: "missing" })).code, 2);
  assert.match(await p.home.read("fix.patch"), /\+42/);

  p.pending.push(HANG);
  await killed(p);
  await assert.rejects(p.home.read("fix.patch"));
});

Deno.test("a protected file that an earlier run left changed counts until somebody touches it", async () => {
  await using p = await repository({ steps: [write("tests/check.sh", "")] });
  await using dead = await repository({ steps: [`: > tests/check.sh; ${HANG}`] });
  await killed(dead);
  const outcomes = [await p.run(), await p.run(), await dead.run()].map(({ outcome }) => outcome);
  await sh("touch tests/check.sh", p.work.path);
  assert.deepEqual([...outcomes, (await p.run()).outcome], [
    "protected_files",
    "protected_files",
    "protected_files",
    "ok",
  ]);
});

Deno.test("the model cannot commit our own records by accident", async () => {
  await using p = await repository({
    steps: [callTool("save_memory", { key: "k", value: "v" }), `${FIX}; git add -A`],
  });
  await p.assertProved(await p.run({ replay: true }));
  assert.equal(await sh("ls .agentao; git status --short", p.work.path), "memory.db\nreplays\nM  src/answer.txt\n");
});

Deno.test("before: fail shows the model the failure, and asks no model if the checks pass", async () => {
  await using p = await repository({
    files: { "tests/check.sh": "grep -q ^42 src/answer.txt || { echo wanted 42; false; }\n" },
    steps: [FIX],
  });
  const fixed = await p.run({ verify: { before: "fail" } });
  await p.assertProved(fixed);
  assert.equal(fixed.result.proof.before, "failed");
  assert.match(p.server.requests[0].body.messages.at(-1).content, /The checks fail now: .*\nwanted 42/);

  await sh(`${GIT} commit -qam fix`, p.work.path);
  const idle = await p.run({ verify: { before: "fail" } });
  await p.assertProved(idle);
  assert.deepEqual([idle.result.proof.before, p.server.requests.length, await p.home.read("fix.patch")], [
    "passed",
    2,
    "",
  ]);
});

Deno.test("before: pass stops at a red base, and a resume does not take the earlier work for the base", async () => {
  await using p = await repository({ steps: [FIX] });
  const red = await p.run({ verify: { before: "pass" } });
  assert.deepEqual([red.code, red.outcome, p.server.requests.length], [1, "baseline_failed", 0]);

  await p.run({ verify: { before: "fail" }, max_iterations: 1 });
  const resumed = await p.run({ verify: { before: "fail" }, resume: "latest" });
  await p.assertProved(resumed);
  assert.deepEqual([resumed.result.proof.before, resumed.result.final_text], ["failed", "Done"]);
});

Deno.test("a model that changed nothing is asked once more, and can give up", async () => {
  const passing = { verify: { commands: ["true"] } };
  await using p = await repository({
    steps: [say("I could not do it"), callTool("give_up", { reason: "No access to the API" })],
  });
  const { code, outcome, result } = await p.run(passing);
  assert.deepEqual([code, outcome, result.proof], [5, "gave_up", undefined]);
  assert.match(result.error.message, /No access to the API/);

  const idle = await p.run(passing);
  assert.deepEqual([idle.code, idle.stages("verify"), p.server.requests.length], [0, 1, 4]);
  await p.home.write({
    "old.jsonl": JSON.stringify({ kind: "llm_call_completed", payload: { content: "Nothing to do" } }),
  });
  assert.equal(
    (await p.run(passing, { args: ["--playback", p.home.at("old.jsonl")] })).result.final_text,
    "Nothing to do",
  );
});

const limits = [
  [{ required: true }, "true", "no_changes"],
  [{ within: ["src/**"] }, `${FIX}; touch README`, "change_limit"],
  [{ max_files: 1 }, `${FIX}; touch src/more`, "change_limit"],
  [{ max_lines: 2 }, `${FIX}; echo more >> src/answer.txt`, "change_limit"],
  [
    { required: true, within: ["src"], ignore: ["*.xml"], max_files: 1, max_lines: 2 },
    `${FIX}; touch coverage.xml`,
    "ok",
  ],
];
for (const [changes, command, expected] of limits) {
  Deno.test(`changes ${JSON.stringify(changes)} after "${command}" is ${expected}`, async () => {
    await using p = await repository({ steps: [command] });
    assert.equal((await p.run({ changes })).outcome, expected);
    assert.match(p.server.requests[0].body.messages.at(-1).content, /needs a change|only under: src|at most \d/);
  });
}

Deno.test("bad values of the new fields are exit 2 before any request", async () => {
  await using p = await repository();
  const specs = [{ verify: { before: "maybe" } }, { changes: { max_files: 0 } }, { changes: { within: [] } }, {
    changes: { requird: true },
  }];
  for (const spec of specs) assert.equal((await p.run(spec)).code, 2);
  assert.equal(p.server.requests.length, 0);
});
