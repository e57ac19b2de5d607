import assert from "node:assert/strict";
import { sha256 } from "../../src/base/hash.ts";
import { project } from "../support/program.ts";
import { git } from "./gitea_server.ts";

export const SOURCE = "one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\nnine\nten\n";

export function envelope(fields = {}) {
  return {
    status: "ok",
    session_id: "session",
    cwd: "/work",
    model: "test-model",
    final_text: "Spell two in capitals\n\nIt was **lower** case.",
    usage: { prompt_tokens: 1000, completion_tokens: 200, total_tokens: 1200, cached_tokens: 0, cost_usd: 0.0123 },
    finish_reason_missing: false,
    warnings: [],
    changes: [],
    refusals: [],
    enforcement: { mode: "workspace-write", deno: [], kernel: "landlock", network: "off", gaps: [] },
    duration_ms: 1500,
    ...fields,
  };
}

/** A checkout with one commit on `main`, pushed to `cloneUrl`, and ways to make result folders and publish them. */
export async function checkoutOf(cloneUrl, env) {
  const site = await project({ files: { "a.txt": SOURCE, "old.txt": "old\n" }, env });
  const inWork = (...args) => git(site.work.path, ...args);
  const head = async () => (await inWork("rev-parse", "HEAD")).trim();
  async function commit(files, branch) {
    await site.work.write(files);
    await inWork("add", "-A");
    await inWork("commit", "-qm", "A person's commit");
    await inWork("push", "-q", cloneUrl, `HEAD:refs/heads/${branch}`);
    return await head();
  }
  await inWork("init", "-q", "-b", "main");
  await commit({}, "main");

  let folders = 0;
  async function folder(result, patch = "") {
    const name = `result-${++folders}`;
    await site.home.write({ [`${name}/result.json`]: JSON.stringify(result), [`${name}/changes.patch`]: patch });
    return site.home.at(name);
  }

  async function json(args, options) {
    const { code, stdout, stderr } = await site.agentao([...args, "--json"], options);
    assert.equal(code, 0, stderr);
    return JSON.parse(stdout);
  }

  return {
    ...site,
    git: inWork,
    head,
    commit,
    folder,
    /** The folder of a proved run that wrote these files, or did what this function does. The checkout stays clean. */
    async change(edit, fields = {}) {
      await (typeof edit === "function" ? edit() : site.work.write(edit));
      await inWork("add", "-A");
      const patch = await inWork("diff", "--cached", "--binary", "--no-renames");
      await inWork("reset", "-q", "--hard");
      const proof = { base: await head(), patch_sha256: await sha256(patch), before: "failed" };
      const verification = [{ command: "make test", exit_code: 0, duration_ms: 5 }];
      return await folder(envelope({ proof, verification, ...fields }), patch);
    },
    async review(findings, summary = "Two things.") {
      return await folder(
        envelope({ output: { summary, findings }, patch: { sha256: await sha256(""), base: await head() } }),
      );
    },
    async switchTo(branch) {
      await inWork("fetch", "-q", cloneUrl, branch);
      await inWork("checkout", "-q", "--detach", "FETCH_HEAD");
    },
    branches: async () => (await inWork("ls-remote", "--heads", cloneUrl)).match(/(?<=refs\/heads\/).*/g),
    publish: (folder, form, args = [], options = {}) => json(["publish", folder, "--as", form, ...args], options),
    /** Checks that publishing fails with this code and one line that fits the pattern. */
    async refused(args, code, pattern, options) {
      const ended = await site.agentao(["publish", ...args], options);
      assert.deepEqual([ended.code, ended.stdout, ended.stderr.split("\n").length], [code, "", 2], ended.stderr);
      assert.match(ended.stderr, pattern);
      return ended.stderr;
    },
    async event(payload, args = [], env = {}) {
      await site.home.write({ "event.json": JSON.stringify(payload) });
      const path = site.home.at("event.json");
      return await site.agentao(["event", ...args], {
        env: { GITHUB_EVENT_PATH: path, TRIGGER_PAYLOAD: path, ...env },
      });
    },
  };
}
