import assert from "node:assert/strict";
import { tempWorkspace } from "../support/workspace.ts";
import { git } from "./gitea_server.ts";
import { checkExchange, hasDescription } from "./github_description.ts";
import { gitWithInput, mockForge, paged } from "./mock_forge.ts";

const REPO = "/repos/owner/repo";
const BOT = "github-actions";

/** A GitHub Enterprise Server as a job's own token sees it. `alice` may write, and `mallory` may only read. */
export async function mockGithub() {
  const state = { pulls: [], comments: [], threads: [], logUrl: "" };
  const check = (exchange) => hasDescription && exchange.body?.query === undefined && checkExchange(exchange);
  return Object.assign(await mockForge("/api/v3", (forge) => routes(forge, state), check), { state });
}

function routes(forge, state) {
  const { pulls, comments, threads } = state;
  const created = (body) => Response.json(body, { status: 201 });
  const list = (items, query) =>
    paged(items, query, (page) => ({ link: `<http://elsewhere.invalid/?page=${page}>; rel="next"` }));
  const plumbing = async (args, input = "") =>
    new TextDecoder().decode(await gitWithInput(forge.bare, args, input)).trim();
  const side = async (ref) => ({ ref, sha: await forge.tip(ref), repo: { id: 1 } });
  const pullAt = (number) => pulls.find((it) => it.number === Number(number));
  const shown = async ({ head, base, ...fields }) => ({
    ...fields,
    html_url: `${forge.origin}/owner/repo/pull/${fields.number}`,
    state: "open",
    head: await side(head),
    base: await side(base),
  });
  async function setRef(ref, sha) {
    await git(forge.bare, "update-ref", ref, sha);
    return { ref, object: { sha } };
  }

  return {
    "POST /api/graphql"({ body: { query, variables } }) {
      if (query.includes("viewer")) return { data: { viewer: { login: `${BOT}[bot]` } } };
      const index = Number(variables.after ?? 0);
      const pageInfo = { hasNextPage: index + 1 < threads.length, endCursor: String(index + 1) };
      const reviewThreads = { pageInfo, nodes: threads.slice(index, index + 1) };
      return { data: { repository: { pullRequest: { reviewThreads } } } };
    },
    [`GET ${REPO}`]: () => ({ default_branch: "main" }),
    [`GET ${REPO}/collaborators/:login/permission`]: ({ login }) => ({
      permission: login === "alice" ? "write" : "read",
    }),
    [`GET ${REPO}/issues/:number`]: () => ({ title: "An issue", body: null }),

    [`GET ${REPO}/pulls`]: async ({ query }) =>
      list(await Promise.all(pulls.filter(({ head }) => query.head === `owner:${head}`).map(shown)), query),
    async [`POST ${REPO}/pulls`]({ body }) {
      pulls.push({ ...body, number: pulls.length + 2 });
      return created(await shown(pulls.at(-1)));
    },
    [`GET ${REPO}/pulls/:number`]: ({ number }) => shown(pullAt(number)),
    [`PATCH ${REPO}/pulls/:number`]: ({ number, body }) => shown(Object.assign(pullAt(number), body)),
    async [`GET ${REPO}/pulls/:number/files`]({ number, query }) {
      const files = await forge.files(pullAt(number).base, pullAt(number).head);
      return list(files.map(({ path, hunks }) => ({ filename: path, patch: hunks.trimEnd() })), query);
    },
    [`POST ${REPO}/pulls/:number/reviews`]({ body }) {
      for (const { path, line, body: text } of body.comments) {
        const nodes = [{ body: text, author: { __typename: "Bot", login: BOT } }];
        threads.push({ path, line, isResolved: false, comments: { nodes } });
      }
      return { id: 1 };
    },

    [`GET ${REPO}/issues/:number/comments`]: ({ query }) => list(comments, query),
    [`POST ${REPO}/issues/:number/comments`]({ body }) {
      const id = comments.length + 1;
      comments.push({ ...body, id, user: { login: `${BOT}[bot]` }, html_url: `${forge.origin}/comment/${id}` });
      return created(comments.at(-1));
    },
    [`PATCH ${REPO}/issues/comments/:id`]: ({ id, body }) => Object.assign(comments[id - 1], body),
    [`DELETE ${REPO}/issues/comments/:id`]({ id }) {
      comments.splice(id - 1, 1);
      return new Response(null, { status: 204 });
    },

    [`POST ${REPO}/git/blobs`]: async ({ body }) =>
      created({ sha: await plumbing(["hash-object", "-w", "--stdin"], Uint8Array.fromBase64(body.content)) }),
    async [`POST ${REPO}/git/trees`]({ body }) {
      await plumbing(["read-tree", body.base_tree]);
      // One git for all files, since the benchmark times `publish` against this mock.
      const texts = body.tree.flatMap(({ content }) => content ?? []);
      await using folder = await tempWorkspace({ ...texts });
      const paths = texts.map((_, index) => `${folder.at(String(index))}\n`).join("");
      const ids = (await plumbing(["hash-object", "-w", "--no-filters", "--stdin-paths"], paths)).split("\n");
      const entries = body.tree.map(({ path, mode, sha, content }) => {
        const id = content === undefined ? sha : ids.shift();
        return `${id ? `${mode} ${id}` : `0 ${"0".repeat(40)}`}\t${path}\n`;
      });
      await plumbing(["update-index", "--index-info"], entries.join(""));
      return created({ sha: await plumbing(["write-tree"]) });
    },
    async [`POST ${REPO}/git/commits`]({ body: { tree, parents, message, author, committer } }) {
      const sha = await git(forge.bare, "commit-tree", tree, ...parents.flatMap((id) => ["-p", id]), "-m", message);
      return created({ sha: sha.trim(), verification: { verified: !author && !committer } });
    },
    [`POST ${REPO}/git/refs`]: async ({ body }) => created(await setRef(body.ref, body.sha)),
    [`GET ${REPO}/git/ref/heads/:branch+`]: async ({ branch }) => ({ object: { sha: await forge.tip(branch) } }),
    async [`PATCH ${REPO}/git/refs/heads/:branch+`]({ branch, body }) {
      assert.equal(body.force, false);
      await git(forge.bare, "merge-base", "--is-ancestor", branch, body.sha);
      return await setRef(`refs/heads/${branch}`, body.sha);
    },

    [`GET ${REPO}/actions/runs/:id/jobs`]: () => ({
      jobs: [{ id: 1, name: "lint", conclusion: "success" }, { id: 2, name: "test", conclusion: "failure" }],
    }),
    [`GET ${REPO}/actions/jobs/2/logs`]: () => new Response(null, { status: 302, headers: { location: state.logUrl } }),
  };
}
