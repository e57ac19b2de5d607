import assert from "node:assert/strict";
import { sha256 } from "../../src/base/hash.ts";
import { checkPaths } from "../../src/forge/publish/guarded_paths.ts";
import { TOKEN } from "./mock_forge.ts";
import { mockGithub } from "./mock_github.ts";
import { checkoutOf, envelope } from "./support.ts";

const newFile = (path) =>
  `diff --git a/${path} b/${path}\nnew file mode 100644\n--- /dev/null\n+++ b/${path}\n@@ -0,0 +1 @@\n+x\n`;

Deno.test("nothing is posted from a folder that is not a successful run's own", async ({ step }) => {
  await using github = await mockGithub();
  await using site = await checkoutOf(github.cloneUrl, { AGENTAO_FORGE_TOKEN: TOKEN });
  const target = ["--api-url", github.apiUrl, "--repo", "owner/repo"];
  const main = await site.head();
  const elsewhere = await site.commit({ ".github/workflows/a.yml": "on: push\n" }, "other");
  const folderWith = async (patch, { base = main, recorded = patch, ...fields } = {}) =>
    site.folder(envelope({ patch: { sha256: await sha256(recorded), base }, ...fields }), patch);
  const linked = await folderWith("");
  await Deno.rename(`${linked}/changes.patch`, site.home.at("private"));
  await Deno.symlink(site.home.at("private"), `${linked}/changes.patch`);
  const renaming = "diff --git a/a.txt b/CODEOWNERS\nsimilarity index 100%\nrename from a.txt\nrename to CODEOWNERS\n";

  const cases = {
    "no result": [site.home.at("none"), 2, /result\.json does not exist/],
    "not a result": [await site.folder({ status: "ok" }), 2, /does not hold a run's result: session_id/],
    "a failed run": [await folderWith(newFile("b"), { status: "error" }), 1, /only --as comment/],
    "another patch": [await folderWith(newFile("b"), { recorded: newFile("c") }), 2, /not the patch that/],
    "a symlink": [linked, 2, /changes\.patch is a symlink/],
    "a flag for a base": [await folderWith(newFile("b"), { base: "--help" }), 2, /not the id of a commit/],
    "a base on another branch": [await folderWith(newFile("b"), { base: elsewhere }), 1, /which is not on main/],
    "a path into .git": [await folderWith(newFile(".git/config")), 1, /does not apply/],
    "a path out of the tree": [await folderWith(newFile("../b")), 1, /does not apply/],
    "a rename": [await folderWith(renaming), 3, /changes CODEOWNERS .* --allow-path/],
    "the token": [await folderWith(newFile("b"), { final_text: TOKEN }), 2, /holds the forge's token/],
  };
  for (const [name, [folder, code, pattern]] of Object.entries(cases)) {
    await step(name, async () => void await site.refused([folder, "--as", "pull-request", ...target], code, pattern));
  }
  assert.equal((await site.publish(await folderWith(""), "pull-request", target)).action, "nothing");
  assert.deepEqual([github.writes, await site.branches()], [[], ["main", "other"]]);

  const allowed = await site.publish(await folderWith(renaming), "pull-request", [...target, "--allow-path", "CODE*"]);
  assert.match(allowed.body, /\*\*Proof:\*\* none\./);
});

Deno.test("CI definitions, owners, our settings, submodules and symlinks out of the tree are guarded", async () => {
  const isGuarded = (file) =>
    checkPaths([{ oldMode: "100644", mode: "100644", ...file }], { allowed: [], ciConfigPath: "ci/main.yml" })
      .then(() => false, (error) => error.code === "permission_denied");
  const link = (path, target) => ({ path, mode: "120000", content: new TextEncoder().encode(target) });
  const named = (...paths) => paths.map((path) => ({ path }));
  const guarded = [
    ...named(".github/workflows/a.yml", ".GitHub/actions/a/run.sh", ".gitea/workflows/a", ".forgejo", ".github./a"),
    ...named(".gitlab-ci.yml", "ci/a.gitlab-ci.yml", "ci/main.yml", "Jenkinsfile", "a/action.yaml", "docs/CODEOWNERS"),
    ...named(".agentao/mcp.json", "a/.agentao", ".agent\u200cao/a", ".gitmodules"),
    { path: "lib", mode: "160000" },
    { path: "lib", oldMode: "160000", mode: "000000" },
    ...["/etc", "../..", "../b/../..", "other-link/../x", "../.git/config", "C:\\a"].map((to) => link("a/link", to)),
  ];
  const free = [...named("src/github/a.ts", "docs/codeowners.md", "transaction.yml"), link("a/b/link", "../../c/d")];
  for (const file of guarded) assert.equal(await isGuarded(file), true, JSON.stringify(file));
  for (const file of free) assert.equal(await isGuarded(file), false, file.path);
});
