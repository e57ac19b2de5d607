import assert from "node:assert/strict";
import { mockForge, paged, TOKEN } from "./mock_forge.ts";
import { checkoutOf, envelope, SOURCE } from "./support.ts";

const PROJECT = "/projects/owner%2Frepo", REQUEST = `${PROJECT}/merge_requests/:iid`;
const BOT = { id: 1, username: "bot" },
  DEVELOPER = { id: 30, username: "alice" },
  REPORTER = { id: 20, username: "bob" };

/** Written after GitLab's API documents. A member's id is their access level. */
async function mockGitlab() {
  const state = { requests: [], notes: { issues: [], merge_requests: [] }, drafts: [], discussions: [] };
  const { requests, notes, discussions } = state;
  const list = (items, query) => paged(items, query, (page) => ({ "x-next-page": String(page) }));
  const empty = () => new Response(null, { status: 204 });
  let lastId = 0;

  const forge = await mockForge("/api/v4", (forge) => {
    async function shown(fields) {
      const [sha, base] = [await forge.tip(fields.source_branch), await forge.tip(fields.target_branch)];
      const diff_refs = { base_sha: base, start_sha: base, head_sha: sha };
      const web_url = `${forge.origin}/owner/repo/-/merge_requests/${fields.iid}`;
      return { state: "opened", source_project_id: 5, target_project_id: 5, sha, diff_refs, web_url, ...fields };
    }
    return {
      "GET /user": () => BOT,
      [`GET ${PROJECT}/members/all/:id`]: ({ id }) => ({ access_level: Number(id), state: "active" }),
      [`GET ${PROJECT}/issues/:iid`]: () => ({ title: "An issue", description: null }),
      [`GET ${PROJECT}/merge_requests`]: async ({ query }) =>
        list(await Promise.all(requests.filter((it) => it.source_branch === query.source_branch).map(shown)), query),
      [`POST ${PROJECT}/merge_requests`]: ({ body }) =>
        shown(requests[requests.length] = { ...body, iid: requests.length + 1 }),
      [`GET ${REQUEST}`]: ({ iid }) => shown(requests[iid - 1]),
      [`PUT ${REQUEST}`]: ({ iid, body }) => shown(Object.assign(requests[iid - 1], body)),
      async [`GET ${REQUEST}/diffs`]({ iid, query }) {
        const files = await forge.files(requests[iid - 1].target_branch, requests[iid - 1].source_branch);
        return list(files.map(({ path, hunks }) => ({ old_path: path, new_path: path, diff: hunks })), query);
      },
      [`GET ${PROJECT}/:kind/:iid/notes`]: ({ kind, query }) => list(notes[kind], query),
      [`POST ${PROJECT}/:kind/:iid/notes`]({ kind, body }) {
        notes[kind].push({ ...body, id: ++lastId, author: BOT });
        return notes[kind].at(-1);
      },
      [`PUT ${PROJECT}/:kind/:iid/notes/:id`]: ({ kind, id, body }) =>
        Object.assign(notes[kind].find((note) => note.id === Number(id)), body),
      [`DELETE ${PROJECT}/:kind/:iid/notes/:id`]({ kind, id }) {
        notes[kind] = notes[kind].filter((note) => note.id !== Number(id));
        return empty();
      },
      [`GET ${REQUEST}/discussions`]: ({ query }) => list(discussions, query),
      [`GET ${REQUEST}/draft_notes`]: () => state.drafts,
      [`POST ${REQUEST}/draft_notes`]: ({ body }) => state.drafts[state.drafts.length] = { ...body, id: ++lastId },
      [`DELETE ${REQUEST}/draft_notes/:id`]({ id }) {
        state.drafts = state.drafts.filter((draft) => draft.id !== Number(id));
        return empty();
      },
      [`POST ${REQUEST}/draft_notes/bulk_publish`]() {
        for (const { id, note, position } of state.drafts.splice(0)) {
          discussions.push({ notes: [{ id, body: note, position, author: BOT, resolvable: true, resolved: false }] });
        }
        return empty();
      },
      [`GET ${PROJECT}/pipelines/9/jobs`]: ({ query }) =>
        list([{ id: 1, name: "flaky", allow_failure: true }, { id: 2, name: "test", allow_failure: false }], query),
      [`GET ${PROJECT}/jobs/2/trace`]: () => new Response("section_start:1:step\r\x1b[0KRunning\n1%\r100%\nFAIL\n"),
    };
  });
  return Object.assign(forge, { state });
}

function checkoutAt({ cloneUrl, apiUrl }) {
  const variables = {
    GITLAB_CI: "true",
    CI_API_V4_URL: apiUrl,
    CI_PROJECT_PATH: "owner/repo",
    CI_COMMIT_BRANCH: "main",
  };
  return checkoutOf(cloneUrl, { ...variables, GITLAB_TOKEN: TOKEN });
}

Deno.test("on GitLab an issue gets a merge request, and that a review whose drafts appear together", async () => {
  await using gitlab = await mockGitlab();
  await using site = await checkoutAt(gitlab);
  const { state } = gitlab;
  const change = (final_text) => site.change({ "a.txt": `zero\n${SOURCE}` }, { final_text });
  await site.publish(await change("Count"), "pull-request", ["--number", "1"]);
  await site.publish(await change("Count from zero\n/merge"), "pull-request", ["--number", "1"]);
  assert.deepEqual(state.requests.map(({ title, source_branch }) => [title, source_branch]), [[
    "Count from zero",
    "agentao/issue-1",
  ]]);
  assert.match(state.requests[0].description, /\n\/\u200bmerge\n\nCloses #1\n/);

  await site.switchTo("agentao/issue-1");
  const folder = await site.review([
    { path: "a.txt", line: 1, end_line: 2, severity: "error", message: "Digits.", suggestion: "0\n1" },
    { path: "a.txt", line: 3, severity: "note", message: "Unchanged.", suggestion: "/approve" },
  ]);
  const inPipeline = { env: { CI_MERGE_REQUEST_IID: "1" } };
  gitlab.refuseOnce(`POST ${REQUEST}/draft_notes/bulk_publish`, 403, { error: "insufficient_scope" });
  await site.refused([folder, "--as", "review"], 1, /give the token in GITLAB_TOKEN the scope api/, inPipeline);
  assert.deepEqual([state.notes.merge_requests, state.discussions], [[], []]);

  await site.publish(folder, "review", [], inPipeline);
  const base = await gitlab.tip("main");
  const place = {
    base_sha: base,
    start_sha: base,
    head_sha: await site.head(),
    position_type: "text",
    old_path: "a.txt",
    new_path: "a.txt",
  };
  assert.deepEqual(state.discussions.map(({ notes: [{ position, body }] }) => [position, body.split("\n\n").at(-1)]), [
    [{ ...place, new_line: 1 }, "```suggestion:-0+1\n0\n1\n```"],
    [{ ...place, new_line: 3, old_line: 2 }, "```diff\n-two\n+/approve\n```"],
  ]);
  assert.deepEqual((await site.publish(folder, "review", [], inPipeline)).line_comments, []);

  state.discussions[0].notes[0].resolved = true;
  const note = {
    object_kind: "note",
    merge_request: { iid: 1, title: "T" },
    object_attributes: { id: 4, note: "Go on" },
  };
  const { text, ...facts } = JSON.parse((await site.event({ ...note, user: DEVELOPER }, ["--json"])).stdout);
  const branch = "agentao/issue-1", commit = await site.head();
  assert.deepEqual(facts, {
    kind: "pull_request",
    number: 1,
    actor: "alice",
    branch,
    base: "main",
    commit,
    fork: false,
  });
  assert.deepEqual(text.match(/^#.*/gm), [
    "# Pull request 1: T",
    "# Open review threads",
    "## a.txt:3",
    "# The request, from alice",
  ]);
  assert.equal((await site.event({ ...note, user: REPORTER })).code, 3);

  state.requests[0].source_project_id = 6;
  await site.refused([await site.change({ "b.txt": "b" }), "--as", "commit"], 1, /comes from a fork/, inPipeline);
});

Deno.test("GitLab's issues, failed pipelines and hand-started pipelines are events too", async () => {
  await using gitlab = await mockGitlab();
  await using site = await checkoutAt(gitlab);
  const pipeline = { id: 9, iid: 3, status: "failed", sha: "abc", ref: "main" };
  const red = await site.event({
    object_kind: "pipeline",
    user: DEVELOPER,
    object_attributes: pipeline,
    merge_request: null,
  });
  assert.equal(
    red.stdout,
    '# The build of abc failed\n\n## The end of the log of "test"\n\n```text\nRunning\n100%\nFAIL\n```\n',
  );

  const byHand = await site.event({}, ["--number", "1"], { GITLAB_USER_ID: "30", GITLAB_USER_LOGIN: "alice" });
  assert.equal(byHand.stdout, "# Issue 1: An issue\n");

  const issue = { object_kind: "issue", user: DEVELOPER, object_attributes: { id: 8, iid: 1, title: "As labelled" } };
  assert.equal((await site.event(issue)).stdout, "# Issue 1: As labelled\n");
  const folder = await site.folder(envelope()), options = { env: { TRIGGER_PAYLOAD: site.home.at("event.json") } };
  await site.publish(folder, "comment", [], options);
  assert.deepEqual([gitlab.state.notes.issues.length, gitlab.state.notes.merge_requests], [1, []]);
  await site.refused(
    [folder, "--as", "comment", "--repo", "owner/other"],
    2,
    /names no issue or pull request/,
    options,
  );
});
