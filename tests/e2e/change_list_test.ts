// A run that only lists its changes mostly does without git. Its list still has to be the one that git would give.
import assert from "node:assert/strict";
import { GIT, listed, repository } from "./proof_support.ts";
import { giveTo, USERS } from "./sandbox_support.ts";

const GLOBALLY_IGNORED = {
  files: { a: "1\n" },
  command: "rm old.swp; touch new.swp; echo 2 > a",
  changes: ["modified a"],
};
const LATIN_1_NAME = "\"$(printf 'caf\\351')\"";

const CASES = {
  "an edit of a file marked skip-worktree": {
    files: { a: "1\n" },
    afterCommit: "git update-index --skip-worktree a",
    command: "echo 2 > a",
    changes: ["modified a"],
  },
  "the removal of a file marked skip-worktree": {
    files: { a: "1\n" },
    afterCommit: "git update-index --skip-worktree a",
    command: "rm a",
    changes: ["deleted a"],
  },
  "a write to a file that a sparse checkout leaves out": {
    files: { "out/a": "1\n", "out/b": "1\n", "out/c": "1\n" },
    afterCommit: "git sparse-checkout set --cone src tests",
    command: "mkdir out; echo 2 > out/a; echo 1 > out/b",
    changes: ["modified out/a"],
  },
  "the user's ignore file": {
    ...GLOBALLY_IGNORED,
    afterCommit: "touch old.swp",
    homeFiles: { ".config/git/ignore": "*.swp\n" },
  },
  "core.excludesFile": {
    ...GLOBALLY_IGNORED,
    afterCommit: "touch old.swp",
    homeFiles: { ".gitconfig": "[core]\nexcludesFile = ~/.gitignore_global\n", ".gitignore_global": "*.swp\n" },
  },
  "core.ignoreCase": {
    afterCommit: "git config core.ignoreCase true",
    command: "touch a.LOCAL new",
    changes: ["added new"],
  },
  "a large file that is only touched": {
    afterCommit: "truncate -s 17M large",
    command: "touch large new",
    changes: ["added new"],
  },
  "a submodule's tracked file that is ignored": {
    prepare:
      `git init -q sub; cd sub; echo '*.o' > .gitignore; echo 1 > a.o; git add -f .; ${GIT} commit -qm sub; cd ..`,
    command: "echo 2 > sub/a.o",
    changes: ["modified sub/a.o"],
  },
  "a tracked name that is not UTF-8": {
    ignore: Deno.build.os !== "linux",
    prepare: `echo 1 > ${LATIN_1_NAME}`,
    command: `touch new ${LATIN_1_NAME}`,
    changes: ["added new"],
  },
  "files that are no longer tracked": {
    files: { "a.local": "1\n", "b.local": "1\n", c: "1\n", d: "1\n" },
    prepare: "git add -f *.local",
    command: "git rm -q --cached a.local b.local c d; echo 2 > b.local; echo 2 > d",
    changes: ["deleted a.local", "deleted b.local", "modified d"],
  },
  "line endings that git converts": {
    files: { ".gitattributes": "a text eol=crlf\n", a: "1\n", b: "1\n" },
    command: "printf '1\\r\\n' | tee a > b",
    changes: ["modified b"],
  },
  "an exception inside an ignored folder": {
    files: { "deps/.gitignore": "!*.o\n" },
    prepare: "git add -f deps",
    command: "touch deps/a.o new",
    changes: ["added new"],
  },
};

const UNCHECKED = {
  prompt: "Edit",
  permissions: { allow: [{ tool: "run_shell_command" }] },
  sandbox: { required: false },
};

for (const [name, { command, changes, homeFiles = {}, ignore, ...shape }] of Object.entries(CASES)) {
  Deno.test(`the changes are git's with ${name}`, { ignore }, async () => {
    await using p = await repository({ ...shape, steps: [command] });
    await p.home.write({ ...homeFiles, "task.yaml": JSON.stringify(UNCHECKED) });
    const run = async (...args) =>
      JSON.parse((await p.agentao(["run", "--spec", p.home.at("task.yaml"), "--format", "json", ...args])).stdout);

    assert.deepEqual(listed(await run()), changes);
    assert.deepEqual(listed(await run("--resume", "latest", "--patch", p.patch)), changes);
  });
}

const [, ordinaryUser] = USERS;

Deno.test("a folder that can be listed but not entered hides no edit", { ignore: ordinaryUser.ignore }, async () => {
  await using p = await repository({ steps: ["echo 2 > src/answer.txt; chmod 644 src"] });
  await giveTo(ordinaryUser.as, p.work, p.home);
  const { result } = await p.run({ verify: { commands: ["true"] } }, ordinaryUser.as);
  await Deno.chmod(p.work.at("src"), 0o755);
  assert.deepEqual([listed(result), result.error?.type], [["modified src/answer.txt"], "incomplete_patch"]);
});
