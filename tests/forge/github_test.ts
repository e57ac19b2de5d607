import assert from "node:assert/strict";
import { git } from "./gitea_server.ts";
import { checkExchange, hasDescription } from "./github_description.ts";
import { TOKEN } from "./mock_forge.ts";
import { mockGithub } from "./mock_github.ts";
import { checkoutOf, envelope, SOURCE } from "./support.ts";

const REPO = "/repos/owner/repo";
const CHANGED = SOURCE.replace("two\nthree", "TWO\nTHREE");

function checkoutAt({ cloneUrl, apiUrl }) {
  const variables = { GITHUB_ACTIONS: "true", GITHUB_API_URL: apiUrl, GITHUB_REPOSITORY: "owner/repo" };
  return checkoutOf(cloneUrl, { ...variables, GITHUB_TOKEN: TOKEN });
}

const bodiesOf = ({ writes }, route) => writes.filter((it) => it.route === route).map(({ body }) => body);

Deno.test("the mock's check refuses what GitHub does not document", { ignore: !hasDescription }, () => {
  const fine = {
    method: "POST",
    path: `${REPO}/issues/1/comments`,
    query: {},
    body: { body: "" },
    status: 201,
    reply: {},
  };
  checkExchange(fine);
  const wrong = [{ body: {} }, { body: { body: "", to: 1 } }, { reply: { id: "1" } }, { status: 200 }, {
    query: { a: "" },
  }];
  for (const fields of wrong) assert.throws(() => checkExchange({ ...fine, ...fields }), JSON.stringify(fields));
});

Deno.test("GitHub makes the commits itself, of every kind of file, and lost replies post nothing twice", async () => {
  await using github = await mockGithub();
  await using site = await checkoutAt(github);
  const files = {
    "a.txt": `\ufeff${CHANGED}`,
    "bin/run": "#!/bin/sh\r\n",
    "ü b": new Uint8Array([0xff, 0, 1]),
    empty: "",
  };
  let tree;
  const folder = await site.change(async () => {
    await site.work.write(files);
    await Deno.chmod(site.work.at("bin/run"), 0o755);
    await Deno.symlink("../a.txt", site.work.at("bin/link"));
    await Deno.remove(site.work.at("old.txt"));
    await site.git("add", "-A");
    tree = (await site.git("write-tree")).trim();
  });
  for (const path of ["git/trees", "git/refs", "pulls"]) github.loseReplyOnce(`POST ${REPO}/${path}`);

  const { number, commit, warnings } = await site.publish(folder, "pull-request", ["--number", "1"]);

  assert.deepEqual([number, commit], [2, await github.tip("agentao/issue-1")]);
  assert.equal(await github.tip("agentao/issue-1^{tree}"), tree);
  assert.deepEqual([bodiesOf(github, `POST ${REPO}/git/refs`).length, github.state.pulls.length], [1, 1]);
  assert.match(warnings.join("\n"), /^GitHub starts no workflow [^\n]* AGENTAO_FORGE_TOKEN\.$/);

  const again = await site.change({ "a.txt": CHANGED }, { final_text: "Do less" });
  assert.equal((await site.publish(again, "pull-request", ["--number", "1"])).action, "updated");
  assert.equal(await git(github.bare, "diff", "--name-only", "main", "agentao/issue-1"), "a.txt\n");
  assert.deepEqual([github.state.pulls[0].title, await github.tip("agentao/issue-1^")], ["Do less", commit]);
});

Deno.test("when GitHub refuses the pull request or the branch, no branch is left", async () => {
  await using github = await mockGithub();
  await using site = await checkoutAt(github);
  const folder = await site.change({ "a.txt": CHANGED });

  const message = "GitHub Actions is not permitted to create or approve pull requests.";
  github.refuseOnce(`POST ${REPO}/pulls`, 403, { message });
  await site.refused([folder, "--as", "pull-request"], 1, /allow that under Settings > Actions > General/);
  assert.deepEqual(await site.branches(), ["main"]);

  github.refuseOnce(`PATCH ${REPO}/git/refs/heads/:branch+`, 422, { message: "Repository rule violations found" });
  await site.refused([folder, "--as", "commit", "--branch", "main"], 1, /the branch is protected/);
});

Deno.test("a review on GitHub has its suggestions, is all or nothing, and repeats no finding", async () => {
  await using github = await mockGithub();
  await using site = await checkoutAt(github);
  const stale = await site.review([]);
  await site.commit({ "a.txt": CHANGED, "b.txt": "b\nb\n" }, "topic");
  github.state.pulls.push({ number: 2, title: "Shout", body: null, head: "topic", base: "main" });
  const findings = [
    { path: "b.txt", line: 1, severity: "note", message: "Drop it.", suggestion: "" },
    { path: "a.txt", line: 2, end_line: 3, severity: "error", message: "Ask @alice.", suggestion: "@two\n<three>\n" },
    { path: "a.txt", line: 6, end_line: 9, severity: "note", message: "Past the hunk.", suggestion: "6" },
  ];
  const folder = await site.review(findings);
  const args = ["--number", "2"], route = `POST ${REPO}/pulls/:number/reviews`;
  await site.refused([stale, "--as", "review", ...args], 1, /The review is of \w+, but .* review that commit/);

  github.refuseOnce(route, 422, { message: "Unprocessable Entity", errors: ["Line could not be resolved"] });
  await site.refused([folder, "--as", "review", ...args], 1, /Line could not be resolved/);
  assert.deepEqual(github.state.comments, []);

  github.loseReplyOnce(route);
  await site.publish(folder, "review", args);
  const [, { commit_id, comments }, ...more] = bodiesOf(github, route);
  assert.deepEqual([commit_id, more], [await site.head(), []]);
  assert.deepEqual(comments.map((it) => ({ ...it, body: it.body.replace(/^.*\n\n/, "") })), [
    {
      path: "a.txt",
      start_line: 2,
      start_side: "RIGHT",
      line: 3,
      side: "RIGHT",
      body: "**Error**\n\nAsk @\u200balice.\n\n```suggestion\n@two\n<three>\n```",
    },
    { path: "b.txt", line: 1, side: "RIGHT", body: "**Note**\n\nDrop it.\n\n```suggestion\n```" },
    { path: "a.txt", line: 6, side: "RIGHT", body: "**Note**\n\nPast the hunk.\n\n```diff\n-six\n+6\n```" },
  ]);

  const twin = { ...findings[0], line: 2 };
  const second = await site.publish(await site.review([twin, ...findings]), "review", args);
  assert.deepEqual(second.line_comments.map(({ path, line }) => [path, line]), [["b.txt", 2]]);
  assert.equal(github.state.comments.length, 1);
});

Deno.test("a short rate limit is waited for, a long one is named, and an echoed token is masked", async () => {
  await using github = await mockGithub();
  await using site = await checkoutAt(github);
  const args = [await site.folder(envelope()), "--as", "comment", "--number", "1"];
  const route = `POST ${REPO}/issues/:number/comments`;

  const reset = String(Math.floor(Date.now() / 1000) + 3600);
  github.refuseOnce(route, 403, { message: "Limit" }, { "x-ratelimit-remaining": "0", "x-ratelimit-reset": reset });
  await site.refused(args, 1, /over its rate limit; run this again in \d+ min/);
  github.refuseOnce(route, 403, { message: `Not for ${TOKEN}` });
  await site.refused(args, 1, /Not for \[REDACTED\]\); give the token in GITHUB_TOKEN the permissions issues: write/);

  github.refuseOnce(route, 403, { message: "Secondary limit" }, { "retry-after": "0" });
  github.loseReplyOnce(route);
  assert.equal((await site.agentao(["publish", ...args])).stdout, `comment created: ${github.origin}/comment/1\n`);
  assert.equal(github.state.comments.length, 1);
});

Deno.test("a red build's event has the end of the failed job's log, whose server gets no token", async () => {
  await using github = await mockGithub();
  await using site = await checkoutAt(github);
  const lines = [
    ...Array(50_000).fill("passed"),
    "\x1b[31mFAIL\x1b[0m two",
    "##[error]Exit code 1",
    "Post job cleanup.",
  ];
  const tokens = [];
  await using storage = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => {
    tokens.push(request.headers.get("authorization"));
    return new Response(lines.map((line) => `2026-01-02T03:04:05.1234567Z ${line}\r\n`).join(""));
  });
  github.state.logUrl = `http://127.0.0.1:${storage.addr.port}/log`;
  const run = { id: 9, head_sha: "abc", head_branch: "main", conclusion: "failure", head_repository: { id: 1 } };
  const by = (login) => ({
    repository: { id: 1 },
    sender: { login: "alice" },
    workflow_run: { ...run, actor: { login } },
  });

  const { stdout } = await site.event(by("alice"), ["--outputs", site.home.at("outputs")]);

  assert.match(stdout, /^# The build of abc failed\n\n## The end of the log of "test"\n\n```text\n\[… earlier lines/);
  assert.ok(stdout.endsWith("passed\nFAIL two\n#\u200b#[error]Exit code 1\n```\n") && stdout.length < 25_000);
  assert.deepEqual(tokens, [null]);
  assert.equal(
    await site.home.read("outputs"),
    "kind=failed_build\nnumber=\nactor=alice\nbranch=main\ncommit=abc\nfork=false\n",
  );
  assert.equal((await site.event(by("mallory"))).code, 3);
});

Deno.test("an event is refused for a reader's words that a writer edited, and for our own comment", async () => {
  await using github = await mockGithub();
  await using site = await checkoutAt(github);
  const event = (login, body) =>
    site.event({
      sender: { login: "alice" },
      issue: { number: 1, title: "T" },
      comment: { id: 1, user: { login }, body },
    });
  const ended = [
    await event("mallory", "Go"),
    await event("alice", "<!-- agentao:1 comment a -->\n\nGo"),
    await event("alice", "Go"),
  ];
  assert.deepEqual(ended.map(({ code }) => code), [3, 3, 0]);
});
