// GitHub, and GitHub Enterprise.
import type { JsonObject } from "../../base/json.ts";
import { once } from "../../base/once.ts";
import * as z from "../../libs/zod.ts";
import { unlessFailing } from "../../os/files.ts";
import { cureForPush } from "../branches.ts";
import type { ChangedFile, Forge, Thread } from "../forge.ts";
import { hunksOf } from "./diffs.ts";
import { type Connection, createOnce, ForgeRefusal, ifRefused, RestClient } from "./rest_client.ts";
import { hasWriteRole, type Needs, pullRequestSchema, sharedApi, submitReview, textOrEmpty } from "./shared_api.ts";

const NEEDS: Needs = {
  read: "the permission contents: read",
  readIssues: "the permissions issues: read and pull-requests: read",
  readPulls: "the permission pull-requests: read",
  comment: "the permissions issues: write and pull-requests: write",
  writePulls: "the permission pull-requests: write",
  readLogs: "the permission actions: read",
};

const HEADERS = { accept: "application/vnd.github+json", "x-github-api-version": "2022-11-28" };
const MAX_INLINE_BYTES = 256 * 1024;

// The REST API does not say whether a thread is resolved.
const THREADS_QUERY = `query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { path line isResolved comments(first: 100) { nodes { body author { __typename login } } } }
      }
    }
  }
}`;

const threadSchema = z.pipe(
  z.object({
    path: z.string(),
    line: z.nullable(z.number()),
    isResolved: z.boolean(),
    comments: z.object({
      nodes: z.array(
        z.object({ body: z.string(), author: z.nullable(z.object({ __typename: z.string(), login: z.string() })) }),
      ),
    }),
  }),
  z.transform(({ path, line, isResolved, comments }): Thread => ({
    path,
    line: line ?? undefined,
    isResolved,
    // Here alone, an app's name lacks its suffix.
    comments: comments.nodes.map(({ body, author }) => ({
      body,
      author: { login: author?.__typename === "Bot" ? `${author.login}[bot]` : author?.login ?? "" },
    })),
  })),
);

const threadPageSchema = z.object({
  repository: z.object({
    pullRequest: z.object({
      reviewThreads: z.object({
        pageInfo: z.object({ hasNextPage: z.boolean(), endCursor: z.nullable(z.string()) }),
        nodes: z.array(threadSchema),
      }),
    }),
  }),
});

const fileSchema = z.object({ filename: z.string(), previous_filename: z.optional(z.string()), patch: textOrEmpty });
const objectSchema = z.object({ sha: z.string() });

export function github(connection: Connection): Forge {
  const { repo, apiUrl, tokenVariable } = connection.target;
  const [owner, name] = repo.split("/");
  const root = `/repos/${repo}`;
  const client = new RestClient(connection, { headers: HEADERS, pageSize: { per_page: "100" } });
  const shared = sharedApi(client, repo, NEEDS);

  async function graphql<T>(to: string, body: JsonObject, schema: z.ZodMiniType<T>): Promise<T> {
    const path = `${apiUrl.replace(/\/v3$/, "")}/graphql`;
    const reply = await client.json(
      { to, needs: NEEDS.readPulls, method: "POST", repeatable: true, path, body },
      z.union([z.object({ errors: z.array(z.object({ message: z.string() })) }), z.object({ data: schema })]),
    );
    if ("data" in reply) return reply.data;
    throw new Error(
      `Cannot ${to} (${reply.errors[0]?.message}); give the token in ${tokenVariable} ${NEEDS.readPulls}`,
    );
  }

  // The REST API's /user refuses the tokens of apps and of Actions.
  const viewer = once(async () => {
    const schema = z.object({ viewer: z.object({ login: z.string() }) });
    return (await graphql("find out whose token this is", { query: "query { viewer { login } }" }, schema)).viewer;
  });

  const gitCall = (branch: string, below: string) => ({
    to: `push to ${branch}`,
    needs: "the permission contents: write, and workflows: write to change a workflow",
    path: `${root}/git/${below}`,
    cureFor: cureForPush,
  });

  /** Git objects are named by their content, so making one twice does no harm. */
  const createObject = <T>(branch: string, kind: string, body: JsonObject, schema: z.ZodMiniType<T>) =>
    client.json({ ...gitCall(branch, kind), method: "POST", repeatable: true, body }, schema);

  /** Text goes with the tree, because GitHub limits how many requests a minute may create something. */
  async function treeEntry(branch: string, { path, mode, oldMode, id, content }: ChangedFile): Promise<JsonObject> {
    const isDeleted = Number(mode) === 0;
    const entry = { path, mode: isDeleted ? oldMode : mode };
    if (!content) return { ...entry, type: entry.mode === "160000" ? "commit" : "blob", sha: isDeleted ? null : id };
    const isSmall = content.length > 0 && content.length <= MAX_INLINE_BYTES && !content.includes(0);
    const text = isSmall &&
      unlessFailing(() => new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(content));
    if (text) return { ...entry, type: "blob", content: text };
    const blob = await createObject(branch, "blobs", { content: content.toBase64(), encoding: "base64" }, objectSchema);
    return { ...entry, type: "blob", sha: blob.sha };
  }

  async function moveBranch(branch: string, sha: string, isNewBranch: boolean) {
    const ref = `heads/${branch.split("/").map(encodeURIComponent).join("/")}`;
    if (!isNewBranch) {
      return await client.send({ ...gitCall(branch, `refs/${ref}`), method: "PATCH", body: { sha, force: false } });
    }
    await createOnce<unknown>(
      () => client.send({ ...gitCall(branch, "refs"), method: "POST", body: { ref: `refs/heads/${branch}`, sha } }),
      async () => {
        const schema = z.object({ object: objectSchema });
        const found = await client.json(gitCall(branch, `ref/${ref}`), schema).catch(ifRefused(404));
        return found?.object.sha === sha ? found : undefined;
      },
    );
  }

  return {
    ...shared,
    maxBodyChars: 65_536,
    viewer,
    mayWrite: async (user) => await hasWriteRole(client, repo, user, NEEDS.read).catch(ifRefused(404)) ?? false,

    async findPullRequest(branch) {
      const query = { state: "open", head: `${owner}:${branch}` };
      const call = { to: "list the pull requests", needs: NEEDS.readPulls, path: `${root}/pulls`, query };
      return (await client.list(call, z.array(pullRequestSchema))).find((it) => it.branch === branch && !it.isFromFork);
    },

    openPullRequest: (request) =>
      shared.openPullRequest(request).catch((error) => {
        if (!(error instanceof ForgeRefusal && /Actions is not permitted/.test(error.said))) throw error;
        throw new Error(
          "GitHub Actions may not open pull requests here: allow that under Settings > Actions > General, " +
            "or put an app's token in AGENTAO_FORGE_TOKEN",
        );
      }),

    async diff(number) {
      const call = { to: `read the diff of #${number}`, needs: NEEDS.readPulls, path: `${root}/pulls/${number}/files` };
      return (await client.list(call, z.array(fileSchema))).map(({ filename, previous_filename, patch }) => ({
        path: filename,
        oldPath: previous_filename ?? filename,
        hunks: hunksOf(patch),
      }));
    },

    async threads(number) {
      const threads: Thread[] = [];
      for (let after: string | null = null;;) {
        const body: JsonObject = { query: THREADS_QUERY, variables: { owner, name, number, after } };
        const { repository } = await graphql(`read the reviews of #${number}`, body, threadPageSchema);
        const { nodes, pageInfo } = repository.pullRequest.reviewThreads;
        threads.push(...nodes);
        if (!pageInfo.hasNextPage) return threads;
        after = pageInfo.endCursor;
      }
    },

    addReview: (pullRequest, comments) =>
      submitReview(client, { repo, needs: NEEDS.writePulls }, pullRequest, {
        body: `Agentao reviewed ${pullRequest.commit}.`,
        comments: comments.map(({ path, line, endLine, body }) => ({
          path,
          body,
          line: endLine,
          side: "RIGHT",
          ...endLine > line && { start_line: line, start_side: "RIGHT" },
        })),
      }),

    suggestionInfo: () => "suggestion",

    // GitHub signs a commit that an app or Actions makes through the API, if the request names no author.
    async pushSigned(branch, { message, parents, tree, baseTree, files }, isNewBranch) {
      const entries: JsonObject[] = [];
      for (const file of files) entries.push(await treeEntry(branch, file));
      const built = await createObject(branch, "trees", { base_tree: baseTree, tree: entries }, objectSchema);
      if (built.sha !== tree) {
        throw new Error("GitHub made other files of the patch than git does; apply changes.patch and push it by hand");
      }
      const commitSchema = z.object({ sha: z.string(), verification: z.object({ verified: z.boolean() }) });
      const { sha, verification } = await createObject(branch, "commits", { message, tree, parents }, commitSchema);
      await moveBranch(branch, sha, isNewBranch);
      return { id: sha, isVerified: verification.verified };
    },

    async whyNoCi() {
      if ((await viewer()).login !== "github-actions[bot]") return undefined;
      return "GitHub starts no workflow by itself for what a job's own token pushes. " +
        "To have CI run, put an app's token or a personal one in AGENTAO_FORGE_TOKEN.";
    },
  };
}
