import assert from "node:assert/strict";
import { parseGitConfig, readGitConfig, removeGitSettings } from "../../src/os/git/config_file.ts";
import { tempWorkspace } from "../support/workspace.ts";

const CONFIG =
  '[Core] bare = true\r\n\thooksPath = "a #b" ; note\r\n\tworktree = x\\\ny\n[other "s]"]\n\tbare = kept\n';

Deno.test("git's config is parsed with its quotes, comments, continued lines and letter cases", () => {
  assert.deepEqual(parseGitConfig(CONFIG).map(({ name, value }) => `${name}=${value}`), [
    "core.bare=true",
    "core.hookspath=a #b",
    "core.worktree=xy",
    "other.bare=kept",
  ]);
});

Deno.test("removing settings leaves all other text as it was", () => {
  assert.equal(
    removeGitSettings(CONFIG, ["core.bare", "core.worktree"]),
    '[Core]\n\thooksPath = "a #b" ; note\r\n[other "s]"]\n\tbare = kept\n',
  );
});

Deno.test("includes are followed to any depth, up to the limit", async () => {
  await using folder = await tempWorkspace({
    config: "\uFEFF[include]\npath = more/a\n",
    "more/a": '[includeIf "gitdir:x"]\npath = b\npath = ../config\npath = c\n',
  });
  const read = (name) => readGitConfig([folder.at(name)]).map(({ path }) => path);
  assert.deepEqual(read("config"), ["config", "more/a", "more/b", "more/c"].map((name) => folder.at(name)));

  await folder.write({ many: `[include]\n${Array.from({ length: 200 }, (_, n) => `path = ${n}\n`).join("")}` });
  assert.equal(read("many").length, 100);
});
