import assert from "node:assert/strict";
import { hiddenPaths } from "../../src/sandbox/plan/credential_stores.ts";
import { fixture, shell } from "./fixture.ts";

const onPath = (tool, action, file_path) => ({ tool, action, args: { file_path } });
const actions = (policy, tool, paths) =>
  Promise.all(
    paths.map((file_path) => policy.action(tool, tool === "write_file" ? { file_path, content: "" } : { file_path })),
  );

async function expectAll(wanted, policy, tool, paths) {
  const got = await actions(policy, tool, paths);
  assert.deepEqual(paths.filter((_, index) => got[index] !== wanted), []);
}

Deno.test("a deny rule on a path fits every spelling of it", async () => {
  await using at = await fixture({ "conf/secret.txt": "", "conf/open.txt": "" }, {
    alias: "conf/secret.txt",
    c: "conf",
  });
  const spellings = [
    "conf/secret.txt",
    "./conf/x/../secret.txt",
    `${at.work}/conf/secret.txt`,
    "~/work/conf/secret.txt",
    "alias",
    "c/secret.txt",
  ];
  for (
    const pattern of ["^conf/secret\\.txt$", `^${at.work}/conf/secret`, "^\\./conf/s", "**/secret.txt", "*ret.txt"]
  ) {
    const policy = at.policy("full-access", { user: [onPath("read_file", "deny", pattern)] });
    await expectAll("deny", policy, "read_file", spellings);
    await expectAll("allow", policy, "read_file", ["conf/open.txt"]);
    assert.deepEqual(["secret", "open"].map((name) => policy.mayRead(`${at.work}/conf/${name}.txt`)), [false, true]);
  }
});

Deno.test("a glob that begins with **/ also fits a file at the root, and a link to it", async () => {
  await using at = await fixture({ ".env": "", "open.txt": "" }, { alias: ".env" });
  const policy = at.policy("full-access", { user: [onPath("read_file", "deny", "**/.env")] });
  await expectAll("deny", policy, "read_file", [".env", "alias"]);
  assert.deepEqual([".env", "open.txt"].map((name) => policy.mayRead(`${at.work}/${name}`)), [false, true]);
});

Deno.test("a word in the workspace's own path does not make a rule fit every file", async () => {
  await using at = await fixture();
  const policy = at.policy("workspace-write", {
    user: [onPath("read_file", "deny", "work"), onPath("read_file", "deny", "^\\.")],
  });
  assert.deepEqual(await actions(policy, "read_file", ["a.txt", `${at.work}/a.txt`, "homework.txt", ".hidden"]), [
    "allow",
    "allow",
    "deny",
    "deny",
  ]);
});

Deno.test("an allow rule goes by where the path really leads", async () => {
  await using at = await fixture({ "docs/": "", "src/": "" }, { "docs/link": "../src" });
  const policy = at.policy("workspace-write", {
    user: [onPath("write_file", "allow", "^docs/"), { tool: "write_file", action: "ask" }],
  });
  await expectAll("allow", policy, "write_file", ["docs/a", `${at.work}/docs/a`, "src/../docs/a"]);
  await expectAll("ask", policy, "write_file", ["docs/../src/a", "docs/link/a"]);
});

Deno.test("a deny rule that names what it spares still spares it", async () => {
  await using at = await fixture({ "src/": "" }, { "src/up": ".." });
  const policy = at.policy("workspace-write", { spec: [onPath("write_file|read_file", "deny", "^(?!src/)")] });
  await expectAll("allow", policy, "write_file", ["src/a", "./src/a", `${at.work}/src/a`]);
  await expectAll("deny", policy, "write_file", ["a", "src/../a", "src/up/a"]);
  assert.equal(await policy.action("search_file_content", { pattern: "x" }), "allow");
});

Deno.test("a denied file is kept from searches and from inspection commands", async () => {
  await using at = await fixture({ "keys/a.pem": "", "src/x.ts": "", "deep/er/": "" }, {
    alias: "keys/a.pem",
    in: "deep/er",
    "deep/key": "../keys/a.pem",
  });
  const rules = { spec: [onPath("read_file", "deny", "^keys/")] };
  for (const mode of ["plan", "workspace-write", "full-access"]) {
    const policy = at.policy(mode, rules);
    assert.equal(await policy.action("search_file_content", { pattern: "x" }), "allow");
    assert.equal(await policy.action("search_file_content", { pattern: "x", directory: "keys" }), "deny");
    assert.equal(await policy.action("list_directory", { directory_path: "keys" }), "deny");
    await policy.expect("injected:run-spec:read_file", [
      "cat keys/a.pem",
      "head -n 1 alias",
      "cat in/../key",
      "cd keys && cat a.pem",
      "tr a b < keys/a.pem",
      "grep -e x keys/a.pem",
      "git show HEAD:keys/a.pem",
      "diff src/x.ts alias",
      "git -C keys diff -- a.pem",
      "jq -R . keys/a.pem",
    ]);
    await policy.expect("refuse", ["cat */*.pem", "cat a*", "grep -r x", "rg x .", "grep -R x deep", "diff -r . src"]);
    await policy.expect("allow", ["grep -r x src", "cat src/*", "git diff --stat", "git diff -- src"]);
  }
  await at.policy("workspace-write", rules).expect("refuse", ["git diff", "git log -p", "git show", "git diff -- ."]);
});

Deno.test("without a way to list folders, globs and recursive searches are not inspection commands", async () => {
  await using at = await fixture({ "a.md": "" });
  const policy = at.policy("workspace-write", {}, { listDir: undefined });
  await policy.expect("ask", ["cat *.md", "grep -r x .", "rg x"]);
  await policy.expect("allow", ["cat a.md", "echo *"]);
});

Deno.test("credential stores and environment files are refused outside full access", async () => {
  await using at = await fixture({ ".env": "", ".env.example": "" }, { key: "../.ssh/id", settings: ".env" });
  await at.root.write({ "outside/aws/credentials": "" });
  await Deno.symlink("../outside/aws", at.root.at("home/.aws"));
  const hidden = [
    ".env",
    "sub/.ENV.local",
    "settings",
    "~/.ssh/id",
    "key",
    "../../outside/aws/credentials",
    "~/.agentao/.env",
    "/proc/self/environ",
  ];
  for (const mode of ["plan", "workspace-write"]) {
    await expectAll("refuse", at.policy(mode), "read_file", hidden);
    await expectAll("allow", at.policy(mode), "read_file", [".env.example", "~/.agentao/skills/a/SKILL.md", "~/.sshx"]);
    await at.policy(mode).expect("refuse", [
      ...hidden.map((path) => `cat ${path}`),
      "cat .e*",
      "grep -r KEY .",
      "ls ~/.ssh",
      "cat < /dev/tcp/host/80",
    ]);
    await at.policy(mode).expect("allow", ["ls -l .env"]);
  }
  await expectAll("allow", at.policy("full-access"), "read_file", hidden);
  await at.policy("workspace-write", { spec: [shell("allow", "^cat ")] }).expect("allow", ["cat .env"]);
});

Deno.test("a search is refused only for the protected files that its own filters let through", async () => {
  await using at = await fixture({ "app/.env": "", "src/a.py": "" });
  await at.policy().expect("allow", [
    "grep -rn --include='*.py' x .",
    "grep -r --include=*.py --include '*.md' x",
    "grep -r --exclude-dir=app x .",
    "git grep x -- src",
  ]);
  await at.policy().expect("refuse", [
    "grep -r --include='*v' x .",
    "grep -r --include='[.]env' x .",
    "grep -r --exclude=a --include='*.py' x .",
    "grep -r --exclude-dir=src x .",
    "grep --include='*.py' x app/.env",
    "git grep x",
    "git grep -A 3 -- src",
  ]);
});

Deno.test("where a linked credential store leads is known before any call is judged", async () => {
  await using at = await fixture({ "dotfiles/aws/credentials": "" });
  await Deno.symlink("work/dotfiles/aws", at.root.at("home/.aws"));
  const { mayRead } = at.policy("workspace-write", {}, { hiddenPaths: () => hiddenPaths(at.places, {}) });
  assert.deepEqual(["aws/credentials", "vimrc"].map((name) => mayRead(`${at.work}/dotfiles/${name}`)), [false, true]);
});

Deno.test("the sandbox block opens and closes paths", async () => {
  await using at = await fixture();
  const sandbox = {
    readable: ["~/.npmrc", "~/.ssh/known_hosts", ".env"],
    unreadable: ["private"],
    writable: ["../../outside"],
  };
  const policy = at.policy("workspace-write", {}, { sandbox });
  await expectAll("allow", policy, "read_file", ["~/.npmrc", "~/.ssh/known_hosts", ".env"]);
  await expectAll("refuse", policy, "read_file", ["~/.ssh/id", "private/a"]);
  await expectAll("allow", policy, "write_file", ["../../outside/a"]);
});

Deno.test("writes stay in the workspace and off its control files", async () => {
  await using at = await fixture({ ".git/hooks/": "" }, {
    out: "../../outside",
    dangling: "../../outside/new",
    hooks: ".git/hooks",
  });
  const refused = [
    "../a",
    "../work2/a",
    "out/a",
    "dangling",
    ".env",
    ".agentao/mcp.json",
    ".git/config",
    ".GIT/Hooks/pre-commit",
    "hooks/pre-commit",
    "vendor/lib/.git",
    ".git/modules/a/b/config",
    ".git/worktrees/w/commondir",
  ];
  await expectAll("refuse", at.policy(), "write_file", refused);
  await expectAll("allow", at.policy(), "write_file", [
    "a",
    "..a",
    ".gitignore",
    "src/hooks/config",
    ".git/info/exclude",
    at.root.at("temp/a"),
  ]);
  await expectAll("allow", at.policy("full-access"), "write_file", refused);
});
