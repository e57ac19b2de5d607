import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { say } from "../support/model_server.ts";
import { project } from "../support/program.ts";
import { tempWorkspace } from "../support/workspace.ts";
import { FIX, GIT, listed, repository, sh, shell } from "./proof_support.ts";

const ALL_FILES = [".gitignore", "changes.patch", "replay.jsonl", "report.html", "result.json", "session.jsonl"];
const namesIn = (folder) => [...Deno.readDirSync(folder)].map(({ name }) => name).sort();
const read = (folder, name) => Deno.readTextFileSync(`${folder}/${name}`);
const NO_PATCH = { output: {} };

/** Runs the same spec in a fresh clone, with a home folder that has never seen the session. */
async function resumeElsewhere(p, from, { prepare = "", spec = {} } = {}) {
  await using machine = await tempWorkspace();
  await sh(`git clone -q ${p.work.path} clone; mkdir home; cd clone; ${prepare}`, machine.path);
  const ended = await p.run({ ...NO_PATCH, prompt: "Go on", ...spec }, {
    args: ["--resume", from, "--out", machine.at("out")],
    cwd: machine.at("clone"),
    env: { HOME: machine.at("home") },
  });
  const head = (await sh("git rev-parse HEAD", machine.at("clone"))).trim();
  return { ...ended, head, patch: read(machine.at("out"), "changes.patch") };
}

Deno.test("--out holds the result, the patch, the report, the replay and the session, and is no change", async () => {
  await using p = await repository({ steps: [FIX] });
  const { code, result } = await p.run(NO_PATCH, { args: ["--out", "result"] });
  const out = p.work.at("result");

  assert.equal(code, 0, result.error?.message);
  assert.deepEqual(namesIn(out), ALL_FILES);
  assert.deepEqual(JSON.parse(read(out, "result.json")), result);
  const sha256 = createHash("sha256").update(read(out, "changes.patch")).digest("hex");
  assert.deepEqual(result.patch, { sha256, base: result.proof.base });
  assert.equal(result.proof.patch_sha256, sha256);
  assert.equal(await sh("git status --porcelain", p.work.path), " M src/answer.txt\n");
  assert.equal((await p.agentao(["replay", "verify", result.replay_path, "--head", result.audit_head])).code, 0);
  assert.match(
    read(out, "report.html"),
    /Succeeded, with proof.*>Proof<.*sh tests\/check\.sh.*>Confinement<.*<details class="call" open>.*<ins>\+42<.*Timeline/s,
  );
});

Deno.test("a run that cannot begin replaces an earlier result, and an isolated one keeps its session", async () => {
  await using p = await project({ replies: [say("Hello")] });
  const out = p.home.at("out");
  await p.run({ prompt: "Greet" }, { args: ["--out", out, "--isolated"] });
  assert.deepEqual(namesIn(out), ALL_FILES);

  const { code } = await p.run({ promt: "Greet" }, { args: ["--out", out] });
  assert.equal(code, 2);
  assert.deepEqual(namesIn(out), [".gitignore", "changes.patch", "report.html", "result.json"]);
  assert.equal(JSON.parse(read(out, "result.json")).error.type, "invalid_spec");
  assert.match(read(out, "report.html"), /Failed: invalid_spec.*promt/s);

  const resumed = await p.run({ prompt: "Go on" }, { args: ["--resume", out] });
  assert.match(resumed.result.error.message, /holds no session/);
  const same = await p.run({ prompt: "Go on" }, { args: ["--resume", out, "--out", out] });
  assert.match(same.result.error.message, /name the same folder/);
  assert.equal(JSON.parse(read(out, "result.json")).error.type, "invalid_spec");
});

Deno.test("--out never writes through a symlink of the checkout", async () => {
  await using p = await project({ replies: () => say("Hello"), homeFiles: { "kept/result.json": "mine" } });
  await sh(`ln -s ${p.home.at("kept")} away; mkdir out; ln -s ${p.home.at("kept/result.json")} out/`, p.work.path);
  assert.match((await p.run({ prompt: "Hi" }, { args: ["--out", "away"] })).result.error.message, /--out: a symlink/);
  assert.equal((await p.run({ prompt: "Hi" }, { args: ["--out", "out"] })).code, 0);
  assert.equal(read(p.home.at("kept"), "result.json"), "mine");
});

Deno.test("--resume DIR continues a failed run on another machine, and its patch covers both runs", async () => {
  await using p = await repository({ steps: ["printf '\\0\\1' > src/data.bin"] });
  const out = p.home.at("first");
  const first = await p.run(NO_PATCH, { args: ["--out", out] });
  assert.equal(first.code, 5);

  const broken = await resumeElsewhere(p, out, { spec: { setup: "false" } });
  assert.deepEqual([broken.result.error.type, broken.patch], ["setup_failed", read(out, "changes.patch")]);

  p.pending.push(FIX);
  const { code, result, head } = await resumeElsewhere(p, out);
  assert.equal(code, 0, result.error?.message);
  assert.deepEqual(listed(result), ["modified src/answer.txt", "added src/data.bin"]);
  assert.deepEqual([result.session_id, result.proof.base, result.warnings], [first.result.session_id, head, []]);
  assert.match(JSON.stringify(p.server.requests.at(-1)), /Make the test pass.*data\.bin.*workspace has moved.*Go on/);
});

Deno.test("--resume DIR adds only new work to a committed patch, and does not bring back a reverted one", async () => {
  await using p = await repository({ steps: [FIX] });
  const out = p.home.at("first");
  await p.run(NO_PATCH, { args: ["--out", out] });
  const commit = `git apply ${out}/changes.patch; ${GIT} commit -qam fix`;

  p.pending.push("echo new > src/more.txt");
  const onTop = await resumeElsewhere(p, out, { prepare: commit });
  assert.deepEqual([listed(onTop.result), onTop.result.patch.base], [["added src/more.txt"], onTop.head]);

  const reverted = await resumeElsewhere(p, out, { prepare: `${commit}; ${GIT} revert --no-edit HEAD` });
  assert.deepEqual([reverted.code, reverted.patch], [5, ""]);
  assert.match(reverted.result.warnings.join(), /patch was not applied/);
});

Deno.test("--resume DIR in the same workspace keeps the base, and a protected file stays protected", async () => {
  await using p = await repository({ steps: ["echo true > tests/check.sh"] });
  const out = p.home.at("first");
  const first = await p.run(NO_PATCH, { args: ["--out", out] });
  assert.equal((await resumeElsewhere(p, out)).result.error?.reason, first.result.error.reason);

  p.pending.push(`git checkout -q tests 2>/dev/null || git show HEAD:tests/check.sh > tests/check.sh; ${FIX}`);
  const { result } = await p.run(NO_PATCH, { args: ["--resume", out, "--out", p.home.at("second")] });
  assert.deepEqual([result.status, result.session_id], ["ok", first.result.session_id]);
  assert.deepEqual(listed(result), ["modified src/answer.txt"]);
});

Deno.test("a run with candidates leaves the same folder, and nothing in the workspace", async () => {
  await using p = await project({
    files: { "a.txt": "" },
    replies: ({ messages }) => messages.at(-1).role === "tool" ? say("Done") : shell("echo 42 > a.txt"),
  });
  const spec = { prompt: "Fix", auto: true, verify: "grep 42 a.txt", candidates: { count: 2, parallel: 2 } };
  const { result } = await p.run(spec, { args: ["--out", p.home.at("out")] });
  assert.deepEqual(namesIn(p.home.at("out")), ALL_FILES);
  assert.equal(result.patch.sha256, result.proof.patch_sha256);
  assert.equal(await sh("ls -A", p.work.path), "a.txt\n");
});

Deno.test("a batch's task leaves a folder of the same form, which can be resumed", async () => {
  await using p = await repository({ steps: [FIX] });
  await p.home.write({ "fix.yaml": JSON.stringify(p.specWith(NO_PATCH)) });
  assert.equal((await p.agentao(["batch", p.home.at("fix.yaml"), "--out", p.home.at("all")])).code, 0);
  assert.deepEqual(namesIn(p.home.at("all/fix")), ALL_FILES.slice(1));
  assert.deepEqual(listed((await resumeElsewhere(p, p.home.at("all/fix"))).result), ["modified src/answer.txt"]);
});
