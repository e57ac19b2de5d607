import assert from "node:assert/strict";
import { VERSION } from "../../src/base/version.ts";
import { findProgram } from "../../src/os/process/process.ts";
import { load } from "../spec/support.ts";
import { project, root } from "../support/program.ts";
import { releaseFiles, runScript, yamlOf } from "./ci_support.ts";
import { GIT, hasProgram, sh } from "./proof_support.ts";

const JOBS = ["fix", "mention", "repair", "review"];
const actionlint = findProgram("actionlint", `${Deno.env.get("PATH")}:${root}.tools/conda/bin`);

async function initialised(forge, files = {}) {
  const it = await project({
    files: {
      "package.json": '{"scripts": {"test": "node tests/a.js"}}',
      "package-lock.json": "{}",
      "tests/a.js": "",
      ...files,
    },
  });
  await sh("git init -q -b main .; git remote add origin git@forge.invalid:acme/app.git", it.work.path);
  const { code, stderr } = await it.agentao(["init", "ci", "--forge", forge]);
  assert.equal(code, 0, stderr);
  return it;
}

for (const forge of ["github", "gitea"]) {
  Deno.test(`${forge}: no job has both the model and a token that writes, and no script has an event's text`, async (t) => {
    // Gitea would stop reading this folder if it had one of its own.
    await using it = await initialised(forge, { ".github/workflows/test.yml": "name: Tests\non: [push]" });
    const workflows = JOBS.map((job) => yamlOf(it.work.at(`.github/workflows/agentao-${job}.yml`)));

    assert.deepEqual(workflows[2].on.workflow_run.workflows, ["Tests"]);
    for (const { permissions, jobs: { model, ...others } } of workflows) {
      assert.deepEqual(permissions, {});
      assert.deepEqual([...new Set(Object.values(model.permissions))], ["read"]);
      assert.doesNotMatch(JSON.stringify(model), /FORGE_TOKEN/);
      assert.doesNotMatch(JSON.stringify(others), /checkout|API_KEY|agentao (run|review)/);
      for (const { steps } of [model, ...Object.values(others)]) {
        assert.equal(steps[0].uses, `acme/agentao@v${VERSION}`);
        for (const { run = "" } of steps) assert.doesNotMatch(run, /\$\{\{/);
      }
    }
    await t.step({
      name: "actionlint accepts them",
      ignore: !actionlint,
      // Only GitHub has retired the third version of its artifact actions.
      fn: () =>
        sh(
          `${actionlint} ${forge === "gitea" ? "-ignore 'is too old'" : ""} .github/workflows/agentao-*`,
          it.work.path,
        ),
    });
  });
}

Deno.test("the specs load with the project's commands, and an edited file is not overwritten", async () => {
  await using it = await initialised("github");
  const specs = {};
  for (const name of [...JOBS, "question"]) {
    const parameters = name === "review" ? {} : { event: "event.md" };
    specs[name] = await load(await it.work.read(`.github/agentao/${name}.yaml`), { parameters });
  }
  const { setup, verify: { commands, before, protect } } = specs.repair;
  assert.deepEqual([setup, commands, before, protect], [["npm ci"], ["npm test"], "fail", ["tests/**"]]);
  assert.deepEqual([specs.question.permission_mode, specs.question.setup], ["read-only", []]);

  const again = (...args) => it.agentao(["init", "ci", "--forge", "github", ...args]);
  await it.work.write({ ".github/agentao/review.yaml": "prompt: Mine" });
  assert.match((await again()).stderr, /review.yaml exists and differs, so nothing was written/);
  assert.equal((await again("--force", "--verify", 'make "a: b" # c')).code, 0);
  assert.deepEqual(yamlOf(it.work.at(".github/agentao/fix.yaml")).verify.commands, ['make "a: b" # c']);
  await sh("git remote add upstream https://forge.invalid/other/app", it.work.path);
  assert.match((await again()).stderr, /say where Agentao's action is/);
});

Deno.test("GitLab's jobs turn each webhook into its commands", { ignore: !hasProgram("command -v jq") }, async () => {
  await using it = await initialised("gitlab");
  const pipeline = yamlOf(it.work.at(".gitlab/agentao/pipeline.yml"));
  const commit = (await sh(`git add -A; ${GIT} commit -qm start; git rev-parse HEAD`, it.work.path)).trim();
  // It notes its arguments, and leaves what the real commands would.
  const program = `#!/bin/bash
    echo "$*" | sed -E 's#/[^ =]*/(specs|event|result|session)#\\1#g' >> ~/calls
    case $1 in
      event) printf 'kind=%s\\nbranch=a/$(b)\\nfork=false\\n' "$TOPIC" >> "$3" ;;
      run | review) mkdir "\${!#}"; echo x | tee "\${!#}/changes.patch" > "\${!#}/session.jsonl" ;;
    esac`;
  await Deno.writeTextFile(it.home.at("agentao"), program, { mode: 0o755 });

  async function callsFor(payload, { TOPIC = "issue", jobs = ["event", "model", "publish"] } = {}) {
    await it.home.write({ "payload.json": JSON.stringify(payload), calls: "" });
    await sh(`rm -rf agentao-work; git remote set-url origin ${it.work.path}`, it.work.path);
    const env = { TOPIC, TRIGGER_PAYLOAD: it.home.at("payload.json"), TMPDIR: it.home.path, CI_COMMIT_BRANCH: "main" };
    for (const job of jobs) {
      const script = [...pipeline[".agentao"].before_script, ...pipeline[`agentao-${job}`].script].join("\n");
      const { code, stderr } = await runScript(it, script, env);
      assert.equal(code, 0, stderr);
    }
    return (await it.home.read("calls")).split("\n").filter((call) => call && !call.startsWith("event"));
  }
  const labels = (previous) => ({ labels: { previous, current: [{ title: "agentao" }] } });
  const files = "--param event=event.md --out result";

  assert.deepEqual(await callsFor({ object_kind: "issue", changes: labels([{ title: "agentao" }]) }), []);
  assert.deepEqual(await callsFor({ object_kind: "issue", changes: labels([]) }), [
    `run specs/fix.yaml ${files}`,
    "publish agentao-work/result --as pull-request",
  ]);
  const note = { object_kind: "note", merge_request: {}, object_attributes: { note: "@Agentao go on" } };
  assert.deepEqual(await callsFor(note, { TOPIC: "pull_request" }), [
    `run specs/mention.yaml --resume session ${files}`,
    "publish agentao-work/result --as commit",
    "publish agentao-work/result --as comment",
  ]);
  const opened = { action: "open", last_commit: { id: commit }, target_branch: "main" };
  assert.deepEqual(await callsFor({ object_kind: "merge_request", object_attributes: opened }), [
    "review --base origin/main --spec specs/review.yaml --out result",
    "publish agentao-work/result --as review",
  ]);
  assert.deepEqual(await callsFor({}, { jobs: ["repair", "repair-publish"] }), [
    `run specs/repair.yaml ${files}`,
    "publish agentao-work/result --as pull-request --base main --branch agentao/repair-main",
  ]);
  const leaked = await runScript(it, pipeline["agentao-model"].script[0], { AGENTAO_FORGE_TOKEN: "token" });
  assert.match(leaked.stderr, /this job must not have it/);
});

Deno.test("the action and GitLab's jobs check a release's checksum, and the action builds only where there is none", async () => {
  await using it = await initialised("gitlab", { "deno.json": await Deno.readTextFile(`${root}deno.json`) });
  const release = await releaseFiles(it);
  await using server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, ({ url }) => {
    const name = url.split("/").at(-1);
    if (url.includes("/absent/")) return new Response(null, { status: 404 });
    return new Response(url.includes("/altered/") && name !== "SHA256SUMS" ? "other bytes" : release[name]);
  });
  const origin = `http://127.0.0.1:${server.addr.port}`;
  await sh("mkdir scripts; printf '#!/bin/sh\\necho BUILDING' > scripts/deno; chmod +x scripts/deno", it.work.path);
  const [{ run }] = yamlOf(`${root}action.yml`).runs.steps;
  const action = async (env) => {
    const { code, stdout } = await runScript(it, `${run}\n! test -f "$folder/agentao" || echo INSTALLED`, {
      RUNNER_TEMP: it.home.path,
      GITHUB_PATH: it.home.at("path"),
      GITHUB_ACTION_PATH: it.work.path,
      GITHUB_SERVER_URL: origin,
      ACTION_REPOSITORY: "acme/agentao",
      ACTION_REF: `v${VERSION}`,
      ...env,
    });
    return [code, /[A-Z]{8,}/.exec(stdout)?.[0]];
  };

  assert.deepEqual(await action({}), [0, "INSTALLED"]);
  assert.deepEqual(await action({ ACTION_REF: "main" }), [0, "BUILDING"]);
  assert.deepEqual(await action({ ACTION_REPOSITORY: "absent/agentao" }), [0, "BUILDING"]);
  assert.deepEqual(await action({ ACTION_REPOSITORY: "altered/agentao" }), [1, undefined]);
  assert.deepEqual(await action({ INPUT_RELEASE_URL: `${origin}/absent/` }), [1, undefined]);
  assert.deepEqual(await action({ INPUT_SHA256: "0".repeat(64) }), [1, undefined]);
  const pinned = { ACTION_REF: "0123abc", INPUT_SHA256: release.SHA256SUMS.slice(0, 64).toUpperCase() };
  assert.deepEqual(await action(pinned), [0, "INSTALLED"]);

  const [install] = yamlOf(it.work.at(".gitlab/agentao/pipeline.yml"))[".agentao"].before_script;
  const gitlab = (folder) =>
    runScript(it, `${install}\nagentao --version`, {
      AGENTAO_RELEASE_URL: `${origin}/${folder}`,
      TMPDIR: it.home.path,
    });
  assert.match((await gitlab("good")).stdout, /^agentao \d/m);
  assert.equal((await gitlab("altered")).code, 1);
});

Deno.test("a project that is set up for GitHub can be set up for Gitea too, and loses no workflow", async () => {
  await using it = await initialised("github", { ".github/workflows/test.yml": "on: [push]" });
  const forGitHub = await it.work.read(".github/workflows/agentao-fix.yml");
  const forGitea = () => it.agentao(["init", "ci", "--forge", "gitea", "--force"]);
  assert.match((await forGitea()).stderr, /Gitea needs .gitea.workflows.*Copy your own workflows there/);
  await Deno.remove(it.work.at(".github/workflows/test.yml"));
  assert.match((await forGitea()).stdout, /Wrote .gitea.workflows.agentao-fix.yml/);
  assert.equal(await it.work.read(".github/workflows/agentao-fix.yml"), forGitHub);
});
