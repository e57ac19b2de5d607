import assert from "node:assert/strict";
import { installSkill, updateSkill } from "../../src/extensions/skills/install/install.ts";
import { InstalledSkills } from "../../src/extensions/skills/install/installed_skills.ts";
import { tempWorkspace } from "../support/workspace.ts";
import { skillText, tarGz, zip } from "./support.ts";

async function installer(files = {}, environment = {}) {
  const work = await tempWorkspace({ ".git/": "", ...files });
  const warnings = [];
  const surroundings = {
    workingDirectory: work.path,
    environment,
    childEnvironment: { PATH: Deno.env.get("PATH") },
    warn: (message) => warnings.push(message),
  };
  const store = new InstalledSkills("project", surroundings);
  return {
    ...work,
    store,
    warnings,
    install: (source, replace = false) => installSkill(source, store, surroundings, { replace }),
    update: () => updateSkill(store.records()[0], store, surroundings),
    async installed() {
      const entries = Object.entries(await work.contents()).filter(([path]) => path.startsWith(".agentao/skills/"));
      return Object.fromEntries(entries.map(([path, text]) => [path.slice(".agentao/skills/".length), text]));
    },
  };
}

const notes = skillText("notes");

Deno.test("a folder, a zip and a tar file install the same skill, with its scripts executable", async () => {
  const entries = { "top/SKILL.md": notes, "top/scripts/go.sh": { text: "echo go", mode: 0o755 } };
  await using site = await installer({
    "top/SKILL.md": notes,
    "top/scripts/go.sh": "echo go",
    "top/.git/config": "not part of the skill",
    "a.zip": await zip({ ...entries, "__MACOSX/top/._SKILL.md": "" }),
    "a.tgz": await tarGz(entries),
  });
  await Deno.chmod(site.at("top/scripts/go.sh"), 0o755);
  for (const source of ["./top", "a.zip", "a.tgz"]) {
    await site.install(source, true);
    assert.deepEqual(await site.installed(), { "notes/SKILL.md": notes, "notes/scripts/go.sh": "echo go" }, source);
    assert.equal((await Deno.stat(site.at(".agentao/skills/notes/scripts/go.sh"))).mode & 0o100, 0o100, source);
  }
});

Deno.test("the name is normalised in the folder and in the file, whose other bytes stay", async () => {
  await using site = await installer({
    "x/skill.md": "---\r\nname: My_Notes Skill\r\ndescription: d\r\n---\r\nname: x\r\n",
  });
  await site.install("./x");
  assert.deepEqual(await site.installed(), {
    "my-notes-skill/SKILL.md": "---\r\nname: my-notes-skill\r\ndescription: d\r\n---\r\nname: x\r\n",
  });
});

Deno.test("a package that fails a check leaves the installed skill as it was", async () => {
  const cases = [
    [await tarGz({ "SKILL.md": notes, "../escaped": "x" }), /must be relative/],
    [await tarGz({ "SKILL.md": notes, "/escaped": "x" }), /must be relative/],
    [await zip({ "SKILL.md": notes, "a/../../escaped": "x" }), /must be relative|Unsafe filename/],
    [await tarGz({ "SKILL.md": notes, key: { link: "../../../outside" } }), /key is a link/],
    [await zip({ "SKILL.md": notes, key: { link: "/outside" } }), /key is a link/],
    [await tarGz({ "SKILL.md": notes, a: { link: "b" }, b: { link: "a" } }), /a is a link/],
    [await zip({ "SKILL.md": skillText("../escaped") }), /only letters, digits and inner hyphens/],
    [await zip({ "SKILL.md": "---\nname: notes\n---\n" }), /has no description/],
    [await zip({ "SKILL.md": notes, "skill.json": '{"schema_version": 1, "name": "other"}' }), /names "other"/],
    [await zip({ "r/a/SKILL.md": notes, "r/b/SKILL.md": notes }), /holds 2 skills; give the path of one: a, b$/],
    [await zip({ "README.md": "" }), /has no SKILL.md/],
    ["<html>".repeat(200), /not a zip or tar archive/],
  ];
  await using site = await installer({ "old/SKILL.md": skillText("notes", "old") });
  await site.install("./old");
  for (const [archive, message] of cases) {
    await site.write({ "bad.bin": archive });
    await assert.rejects(site.install("bad.bin", true), message);
  }
  await assert.rejects(site.install("./old"), /exists; use --force/);
  assert.deepEqual(await site.installed(), { "notes/SKILL.md": skillText("notes", "old") });
});

Deno.test("a zip is refused when it declares too many bytes, or holds more than it declares", async () => {
  await using site = await installer();
  for (
    const [declared, message] of [[2 ** 30, /larger than 100 MiB/], [1, /larger than|cannot be unpacked|not a zip/]]
  ) {
    const archive = await zip({ "SKILL.md": notes });
    const view = new DataView(archive.buffer);
    const directoryStart = view.getUint32(archive.length - 6, true);
    view.setUint32(directoryStart + 24, declared, true);
    await site.write({ "a.zip": archive });
    await assert.rejects(site.install("a.zip"), message);
  }
});

Deno.test("a link to a file of the package becomes a copy, and a likely secret is pointed out", async () => {
  await using site = await installer({
    "a.tgz": await tarGz({ "./SKILL.md": notes, "./docs/README.md": { link: "../SKILL.md" }, "./id_rsa": "k" }),
  });
  await site.install("a.tgz");
  assert.deepEqual(await site.installed(), {
    "notes/SKILL.md": notes,
    "notes/docs/README.md": notes,
    "notes/id_rsa": "k",
  });
  assert.deepEqual(site.warnings, ["id_rsa may hold a secret"]);
});

Deno.test("a git URL installs a folder at a ref, and an update follows the branch but not a rename", async () => {
  await using site = await installer({
    "repo/skills/notes/SKILL.md": notes,
    "repo/skills/other/SKILL.md": skillText("other"),
  });
  const git = async (...args) => {
    const identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
    assert.ok((await new Deno.Command("git", { args: [...identity, ...args], cwd: site.at("repo") }).output()).success);
  };
  const commit = async (text) => {
    await site.write({ "repo/skills/notes/SKILL.md": text });
    await git("add", ".");
    await git("commit", "-m", "change");
  };
  await git("init", "-b", "stable");
  await commit(notes);

  await site.install(`file://${site.at("repo")}#stable:skills/notes`);
  assert.equal(await site.update(), false);
  await commit(skillText("notes", "second"));
  assert.equal(await site.update(), true);
  await commit(skillText("renamed"));
  await assert.rejects(site.update(), /now calls it "renamed"/);
  assert.deepEqual(await site.installed(), { "notes/SKILL.md": skillText("notes", "second") });
});

Deno.test("a registry or a link from a checkout cannot aim a removal outside the skills folder", async () => {
  await using outside = await tempWorkspace({ "notes/precious": "kept" });
  const record = { source_type: "github", install_dir: outside.at("notes") };
  await using site = await installer({
    ".agentao/skills_registry.json": JSON.stringify({ skills: { notes: record, "../..": record } }),
  });
  site.store.remove("notes");
  assert.throws(() => site.store.remove("../.."), /is not the name of a skill/);
  await Deno.remove(site.at(".agentao/skills"));
  await Deno.symlink(outside.path, site.at(".agentao/skills"));
  assert.throws(() => site.store.remove("notes"), /is a link/);
  assert.deepEqual(await outside.contents(), { "notes/precious": "kept" });
});

Deno.test("a source that is ambiguous or malformed is refused before anything is fetched", async () => {
  await using site = await installer({ "acme/notes/SKILL.md": notes }, { GITHUB_API_URL: "not an address" });
  await assert.rejects(site.install("acme/notes"), /write \.\/acme\/notes or github:acme\/notes/);
  await assert.rejects(site.install("acme/x:../y"), /must be relative/);
  await assert.rejects(site.install("acme/x@../../user"), /not a branch/);
  await assert.rejects(site.install(`file://${site.path}#--upload-pack=x`), /not a branch/);
  await assert.rejects(site.install("./missing"), /is not owner\/repo/);
});
