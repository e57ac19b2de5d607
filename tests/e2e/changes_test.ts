import assert from "node:assert/strict";
import { callTool, say } from "../support/model_server.ts";
import { project } from "../support/program.ts";
import { tempWorkspace } from "../support/workspace.ts";

const spec = { prompt: "Go", permissions: { allow: [{ tool: "run_shell_command" }] }, sandbox: { required: false } };
const doing = (...commands) => [...commands.map((command) => callTool("run_shell_command", { command })), say("Done")];
const listed = ({ changes }) => changes.map(({ path, kind }) => `${kind} ${path}`);
const COMMIT = "git init -q . && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm start";

async function sh(script, cwd) {
  const { code, stdout, stderr } = await new Deno.Command("bash", { args: ["-ec", script], cwd }).output();
  assert.equal(code, 0, new TextDecoder().decode(stderr));
  return new TextDecoder().decode(stdout);
}

/** Git's own id of a tree, which covers names, bytes, modes and links. */
const treeOf = (folder) => sh("git init -q . && git add -A && git write-tree", folder);

Deno.test("git applies the patch, whatever kind of file changed, and gets the same tree", async () => {
  const files = {
    "edited.txt": "one\ntwo\nthree",
    "crlf.txt": "a\r\nb\r\n",
    "latin1.txt": new Uint8Array([0x63, 0x61, 0x66, 0xe9, 10, 0x80, 10]),
    "gone.txt": "bye\n",
    "gone empty": "",
    "gone.bin": new Uint8Array([0, 1, 2]),
    "image.bin": Uint8Array.from({ length: 5000 }, (_, index) => index * 7919 % 251),
    "run.sh": "true\n",
    "becomes-link": "text\n",
    "becomes-folder": "text\n",
    "emptied.txt": "text\n",
    "rewritten.txt": Array.from({ length: 5000 }, (_, index) => `old ${index}\n`).join(""),
  };
  await using p = await project({
    files,
    replies: doing(String.raw`
      printf 'one\n2\nthree\nfour' > edited.txt; printf 'c\r\n' >> crlf.txt; printf '\xff\n' >> latin1.txt
      rm gone.txt gone.bin 'gone empty' becomes-link becomes-folder; ln -s run.sh becomes-link; : > emptied.txt
      mkdir -p becomes-folder 'new dir'; echo in > becomes-folder/file; touch empty; echo 好 > 'new dir/名 "q".txt'
      printf '\0tail' >> image.bin; head -c 300 image.bin > new.bin; chmod +x run.sh; seq 5000 > rewritten.txt
      echo true > tool; chmod +x tool`),
  });
  await using fresh = await tempWorkspace(files);

  const { code, result } = await p.run({ ...spec, output: { patch: p.home.at("out/fix.patch") } });

  assert.deepEqual([code, result.warnings, result.changes.length], [0, [], 17]);
  await sh(`git apply --whitespace=nowarn ${p.home.at("out/fix.patch")}`, fresh.path);
  assert.equal(await treeOf(fresh.path), await treeOf(p.work.path));
});

Deno.test("changes are this run's alone, however git's index is bent, and new ignore rules count", async () => {
  await using p = await project({
    files: { ".gitignore": "*.log\n", "dirty.txt": "a\n", "hidden.txt": "a\n", "touched.txt": "a\n" },
    replies: doing(
      "git update-index --skip-worktree hidden.txt; echo b > hidden.txt; touch touched.txt build.log",
      "echo secret.txt >> .gitignore; echo s > secret.txt; mkdir sub; echo '*' > sub/.gitignore; echo x > sub/x",
    ),
  });
  await sh(`${COMMIT}; echo earlier >> dirty.txt; touch untracked.txt`, p.work.path);

  const { result } = await p.run({ ...spec, replay: true, output: { patch: "fix.patch" } });

  assert.deepEqual(listed(result), ["modified .gitignore", "modified hidden.txt"]);
});

Deno.test("in a folder of a checkout, the outer ignore rules hold and the patch applies from the top", async () => {
  await using p = await project({
    files: { ".gitignore": "*.log\n", "api/a.txt": "a\n" },
    replies: doing("echo b > a.txt; touch x.log"),
  });
  await sh(COMMIT, p.work.path);

  const { result } = await p.run({ ...spec, cwd: "api", output: { patch: p.home.at("fix.patch") } });

  assert.deepEqual(listed(result), ["modified a.txt"]);
  assert.equal(await sh(`git checkout -q .; git apply ${p.home.at("fix.patch")}; cat api/a.txt`, p.work.path), "b\n");
});

Deno.test("a failed run still reports its changes, and its patch leaves out secrets and says so", async () => {
  await using p = await project({
    files: { ".env": "DEPLOY_TOKEN=very-secret-value-123\n", ".gitignore": "built.js\n" },
    replies: [
      callTool("write_file", { file_path: "built.js", content: "" }),
      ...doing("cp .env copy.txt; echo a > a.txt"),
    ],
  });

  const { code, result } = await p.run({ ...spec, max_iterations: 2, output: { patch: "fix.patch" } });

  assert.deepEqual([code, listed(result)], [4, ["added a.txt", "added copy.txt"]]);
  assert.deepEqual(result.warnings, [
    "The patch leaves out built.js: it is ignored",
    "The patch leaves out copy.txt: its diff holds a secret",
  ]);
  assert.deepEqual((await p.work.read("fix.patch")).match(/^diff .*/gm), ["diff --git a/a.txt b/a.txt"]);
});

Deno.test("a symlink planted in the patch's place is never written through", async () => {
  await using p = await project({ homeFiles: { "precious": "kept" }, replies: [] });
  const attempt = async (command, patch) => {
    await using run = await project({ replies: doing(command) });
    return (await run.run({ ...spec, output: { patch } })).code;
  };

  assert.equal(await attempt(`ln -s ${p.home.at("precious")} fix.patch`, "fix.patch"), 0);
  assert.equal(await attempt(`ln -s ${p.home.path} out`, "out/precious"), 1);
  assert.deepEqual(await p.home.contents(), { precious: "kept" });
});

Deno.test("in a linked worktree, the repository's own exclude file holds", async () => {
  await using p = await project({ files: { "main/a.txt": "a\n" }, replies: doing("touch kept.txt scratch.local") });
  await sh(`${COMMIT}; echo '*.local' >> .git/info/exclude; git worktree add -q ../linked`, p.work.at("main"));
  const { result } = await p.run({ ...spec, cwd: "linked" });
  assert.deepEqual(listed(result), ["added kept.txt"]);
});

Deno.test("a huge file is never read, so it cannot hold up the end of a run", async () => {
  await using p = await project({ replies: doing("truncate -s 1T huge.img") });
  const { result } = await p.run({ ...spec, output: { patch: "fix.patch" } });
  assert.deepEqual([listed(result), result.warnings], [["added huge.img"], [
    "The patch leaves out huge.img: it is larger than 104857600 bytes",
  ]]);
});

Deno.test("a secret in a binary file's name stays out of the patch", async () => {
  await using p = await project({
    files: { ".env": "DEPLOY_TOKEN=very-secret-value-123\n" },
    replies: doing(String.raw`. ./.env; printf '\0' > "$DEPLOY_TOKEN.bin"`),
  });
  const { result } = await p.run({ ...spec, output: { patch: "fix.patch" } });
  assert.deepEqual([listed(result), await p.work.read("fix.patch")], [["added [REDACTED].bin"], ""]);
});

Deno.test({
  name: "the files of a folder that can no longer be read are not reported, or patched, as deleted",
  // Root reads any folder.
  ignore: Deno.uid() === 0,
  async fn() {
    await using p = await project({ files: { "data/a.txt": "a\n" }, replies: doing("chmod 0 data") });
    const { result } = await p.run({ ...spec, output: { patch: "fix.patch" } });
    await Deno.chmod(p.work.at("data"), 0o755);
    assert.deepEqual([listed(result), result.warnings, await p.work.read("fix.patch")], [
      ["modified data/"],
      ["The patch leaves out data/: it cannot be read"],
      "",
    ]);
  },
});

Deno.test("edits before the first command count from the start, also through a link", async () => {
  const files = { "a.txt": "a\n", "b.txt": "b\n", "real/c.txt": "c\n", "same.txt": "s\n" };
  const write = (file_path, content) => callTool("write_file", { file_path, content });
  const edits = [write("a.txt", "1\n"), write("a.txt", "2\n"), write("link/c.txt", "3\n"), write("new/d.txt", "4\n")];
  const undone = [write("same.txt", "t\n"), write("same.txt", "s\n")];
  for (const [ending, more] of [[doing(), []], [doing("echo 5 >> b.txt"), ["modified b.txt"]]]) {
    await using p = await project({ files, replies: [...edits, ...undone, ...ending] });
    await sh("ln -s real link", p.work.path);
    await sh(COMMIT, p.work.path);

    const { result } = await p.run({ ...spec, output: { patch: p.home.at("fix.patch") } });

    assert.deepEqual(listed(result), ["modified a.txt", ...more, "added new/d.txt", "modified real/c.txt"]);
    assert.equal(await sh(`git apply -R ${p.home.at("fix.patch")}; git status --short`, p.work.path), "");
  }
});

Deno.test("an edit is followed to a file's other names, and to what a hook does about it", async () => {
  const replies = [callTool("write_file", { file_path: "a.txt", content: "new\n" }), say("Done")];
  const hooks = { PostToolUse: [{ hooks: [{ type: "command", command: "touch formatted" }] }] };
  await using linked = await project({ files: { "a.txt": "a\n" }, replies });
  await using hooked = await project({ homeFiles: { "tidy/hooks/hooks.json": JSON.stringify({ hooks }) }, replies });
  await Deno.link(linked.work.at("a.txt"), linked.work.at("b.txt"));

  assert.deepEqual(listed((await linked.run(spec)).result), ["modified a.txt", "modified b.txt"]);
  assert.deepEqual(listed((await hooked.run({ ...spec, plugins: ["tidy"] })).result), [
    "added a.txt",
    "added formatted",
  ]);
});
