// The proof in checkouts of other shapes, from other entry points, and across the kinds of run.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { prepareRun, runSpec } from "../../mod.ts";
import { noSandbox } from "../sandbox/support.ts";
import { callTool } from "../support/model_server.ts";
import { tempWorkspace } from "../support/workspace.ts";
import { FIX, GIT, listed, repository, sh } from "./proof_support.ts";

const write = (file_path, content) => callTool("write_file", { file_path, content });
const UNCHECKED = {
  prompt: "Edit",
  permissions: { allow: [{ tool: "run_shell_command" }] },
  sandbox: { required: false },
};

async function runUnchecked(p) {
  await p.home.write({ "task.yaml": JSON.stringify(UNCHECKED) });
  return JSON.parse((await p.agentao(["run", "--spec", p.home.at("task.yaml"), "--format", "json"])).stdout);
}

Deno.test("a linked worktree is proved like any checkout", async () => {
  await using linked = await tempWorkspace();
  await using p = await repository({
    afterCommit: `git worktree add -q ${linked.path}`,
    steps: [`${FIX}; touch a.local`],
  });
  await p.assertProved(await p.run({ cwd: linked.path }));
  assert.equal(await linked.read("a.local"), "");
});

Deno.test("below the top, the patch's paths start at the top, and an edit above is outside the patch", async () => {
  const files = { "app/value": "1\n", "lib/value": "1\n" };
  const verify = { commands: ["grep -q 2 value ../lib/value"], protect: [] };
  await using honest = await repository({ files, steps: ["echo 2 > value"] });
  await using above = await repository({ files, steps: ["echo 2 > ../lib/value"] });
  const run = (p) => p.run({ cwd: p.work.at("app"), verify, sandbox: { required: false, writable: [p.work.path] } });

  assert.equal((await run(honest)).outcome, "ok");
  assert.match(await honest.home.read("fix.patch"), /^\+\+\+ b\/app\/value$/m);
  assert.equal((await run(above)).outcome, "outside_patch");
  assert.equal(await above.work.read("lib/value"), "2\n");
});

Deno.test("a repository with no commit has a proof without a base", async () => {
  await using p = await repository({ git: false, afterCommit: "git init -q .; git add src", steps: [FIX] });
  const { result } = await p.run();
  assert.deepEqual([listed(result), Object.keys(result.proof)], [["modified src/answer.txt"], ["patch_sha256"]]);
});

Deno.test("in a merge, the base is the tree with its conflicts, and the merge stays in progress", async () => {
  await using p = await repository({
    afterCommit: `git checkout -qb side; sed -i s/41/42/ src/answer.txt; ${GIT} commit -qam side; git checkout -q main
      sed -i s/41/43/ src/answer.txt; ${GIT} commit -qam main; ${GIT} merge side || true`,
    steps: ["sed -i '/^[<=>]/d; /43/d' src/answer.txt"],
  });
  const { code, result } = await p.run();
  assert.deepEqual([code, listed(result)], [0, ["modified src/answer.txt"]]);
  assert.match(result.warnings.join(), /uncommitted changes/);
  assert.equal(await sh("git status -s", p.work.path), "UU src/answer.txt\n");
});

Deno.test("a patch that needs an untracked file of the base says that the commit is not enough", async () => {
  await using p = await repository({ afterCommit: "echo a > notes", steps: [`${FIX}; echo b >> notes`] });
  assert.match((await p.run()).result.warnings.join(), /uncommitted changes/);
});

Deno.test("the library proves a run, and a prepared run lists give_up", async () => {
  await using p = await repository({ steps: [FIX] });
  const spec = p.specWith({ cwd: p.work.path });
  const options = { environment: p.environment };
  {
    await using prepared = await prepareRun(spec, options);
    assert.ok(prepared.tools.some(({ name }) => name === "give_up"));
  }
  await p.assertProved({ code: 0, result: await runSpec(spec, options), spec });
});

Deno.test("a run that only lists its changes does not start git", async () => {
  await using tools = await tempWorkspace();
  await sh("printf '#!/bin/sh\nexit 9\n' > git; chmod +x git", tools.path);
  const env = { PATH: `${tools.path}:${Deno.env.get("PATH")}` };
  await using p = await repository({
    env,
    steps: [write("src/answer.txt", "42\n"), write("a.local", ""), "touch new"],
  });
  const result = await runUnchecked(p);
  assert.deepEqual(listed(result), ["added new", "modified src/answer.txt"]);
  assert.doesNotMatch(result.warnings.join(), /without git/);
});

Deno.test("git takes over such a run for a tracked file that is ignored", async () => {
  await using p = await repository({
    files: { "kept.local": "1\n", undone: "1\n" },
    prepare: "git add -f kept.local",
    steps: [write("undone", "2\n"), write("new", ""), write("kept.local", "2\n"), `echo 1 > undone; ${FIX}`],
  });
  assert.deepEqual(listed(await runUnchecked(p)), ["modified kept.local", "added new", "modified src/answer.txt"]);
});

Deno.test("a resume with a patch covers the edits of such a run, as git converts them", async () => {
  await using p = await repository({
    files: { ".gitattributes": "src/* text eol=crlf\n" },
    afterCommit: "rm src/answer.txt; git checkout -q .",
    steps: [write("src/answer.txt", "42\r\n")],
  });
  await runUnchecked(p);
  await p.assertProved(await p.run({ resume: "latest" }));
});

Deno.test("a resume with a patch covers the commands and commits of such a run", async () => {
  await using p = await repository({
    files: { gone: "1\n" },
    steps: [`${FIX}; rm gone; ${GIT} commit -qam work; echo 1 > new`],
  });
  await runUnchecked(p);
  const resumed = await p.run({ resume: "latest" });
  await p.assertProved(resumed);
  assert.deepEqual(listed(resumed.result), ["deleted gone", "added new", "modified src/answer.txt"]);
  assert.doesNotMatch(resumed.result.warnings.join(), /uncommitted/);
});

Deno.test("a batch proves each task in its own copy", async () => {
  await using p = await repository({ steps: [`${FIX}; touch a.local`] });
  await using out = await tempWorkspace();
  await p.home.write({ "task.yaml": JSON.stringify(p.specWith({ output: { patch: "fix.patch" } })) });
  const { code, stderr } = await p.agentao(["batch", p.home.at("task.yaml"), "--out", out.at("results")]);
  assert.equal(code, 0, stderr);
  const files = Object.values(await out.contents()).join("\n");
  assert.match(files, /"patch_sha256"/);
  assert.match(files, /^\+42$/m);
});

for (const sandbox of ["", "no-namespaces"]) {
  Deno.test(`a check cannot leave a hook in a nested repository ${sandbox}`, { ignore: noSandbox }, async () => {
    const hooks = ["before", "by-model", "by-check"].map((name) => `deps/${name}/.git/hooks/pre-commit`);
    await using p = await repository({
      env: { AGENTAO_KERNEL_SANDBOX: sandbox || undefined },
      afterCommit: "git init -q deps/before",
      steps: [`${FIX}; git init -q deps/by-model`],
    });
    const plant = `git init -q deps/by-check; for hook in ${hooks.join(" ")}; do echo x > $hook; done; touch ran.local`;

    await p.run({ verify: { commands: [plant] } });

    assert.equal(await p.work.read("ran.local"), "");
    assert.deepEqual(hooks.filter((hook) => existsSync(p.work.at(hook))), []);
  });
}
