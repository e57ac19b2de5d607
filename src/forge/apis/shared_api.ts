// The part of GitHub's API that Gitea and Forgejo have too.
import type { JsonObject } from "../../base/json.ts";
import * as z from "../../libs/zod.ts";
import type { Comment, Forge, PullRequest, User } from "../forge.ts";
import type { RestClient } from "./rest_client.ts";

/** What the token must have for each kind of request, in the forge's own words. */
export type Needs = Record<"read" | "readIssues" | "readPulls" | "comment" | "writePulls" | "readLogs", string>;

export const textOrEmpty = z.pipe(z.nullish(z.string()), z.transform((text) => text ?? ""));

/** The account of a deleted user is null. */
export const userSchema = z.pipe(
  z.nullish(z.object({ login: z.string() })),
  z.transform((user): User => user ?? { login: "" }),
);

const branchSchema = z.object({ ref: z.string(), sha: z.string(), repo: z.nullish(z.object({ id: z.number() })) });

export const pullRequestSchema = z.pipe(
  z.object({
    number: z.number(),
    html_url: z.string(),
    state: z.string(),
    title: z.string(),
    body: textOrEmpty,
    head: branchSchema,
    base: branchSchema,
  }),
  z.transform(({ number, html_url, state, title, body, head, base }): PullRequest => ({
    number,
    url: html_url,
    title,
    body,
    isOpen: state === "open",
    isFromFork: head.repo?.id !== base.repo?.id,
    branch: head.ref,
    base: base.ref,
    commit: head.sha,
  })),
);

const commentSchema = z.pipe(
  z.object({ id: z.number(), user: userSchema, body: textOrEmpty, html_url: z.string() }),
  z.transform(({ id, user, body, html_url }): Comment => ({ id, author: user, body, url: html_url })),
);

const issueSchema = z.object({ title: z.string(), body: textOrEmpty, pull_request: z.optional(z.unknown()) });

const jobsSchema = z.pipe(
  z.object({ jobs: z.array(z.object({ id: z.number(), name: z.string(), conclusion: z.nullish(z.string()) })) }),
  z.transform(({ jobs }) => jobs),
);

export function sharedApi(client: RestClient, repo: string, needs: Needs) {
  const root = `/repos/${repo}`;
  const issue = (number: number) =>
    client.json({ to: `read #${number}`, needs: needs.readIssues, path: `${root}/issues/${number}` }, issueSchema);

  return {
    async defaultBranch() {
      const call = { to: "read the repository", needs: needs.read, path: root };
      return (await client.json(call, z.object({ default_branch: z.string() }))).default_branch;
    },

    issue,
    topic: async (number) => ({ kind: (await issue(number)).pull_request ? "pull_request" : "issue", number }),

    pullRequest: (number) =>
      client.json(
        { to: `read pull request #${number}`, needs: needs.readPulls, path: `${root}/pulls/${number}` },
        pullRequestSchema,
      ),

    openPullRequest: ({ branch, base, title, body }) =>
      client.json({
        to: "open the pull request",
        needs: needs.writePulls,
        method: "POST",
        path: `${root}/pulls`,
        body: { head: branch, base, title, body },
      }, pullRequestSchema),

    editPullRequest: (number, { title, body }) =>
      client.send({
        to: `update pull request #${number}`,
        needs: needs.writePulls,
        method: "PATCH",
        path: `${root}/pulls/${number}`,
        body: { title, body },
      }),

    comments: ({ number }) =>
      client.list(
        { to: `read the comments of #${number}`, needs: needs.readIssues, path: `${root}/issues/${number}/comments` },
        z.array(commentSchema),
      ),

    addComment: ({ number }, body) =>
      client.json({
        to: `comment on #${number}`,
        needs: needs.comment,
        method: "POST",
        path: `${root}/issues/${number}/comments`,
        body: { body },
      }, commentSchema),

    editComment: ({ number }, id, body) =>
      client.send({
        to: `update the comment on #${number}`,
        needs: needs.comment,
        method: "PATCH",
        path: `${root}/issues/comments/${id}`,
        body: { body },
      }),

    deleteComment: ({ number }, id) =>
      client.send({
        to: `delete the comment on #${number}`,
        needs: needs.comment,
        method: "DELETE",
        path: `${root}/issues/comments/${id}`,
      }),

    async failedJobs(runId) {
      const call = { to: `read the logs of run ${runId}`, needs: needs.readLogs };
      const jobs = await client.list({ ...call, path: `${root}/actions/runs/${runId}/jobs` }, jobsSchema);
      return jobs.filter(({ conclusion }) => conclusion === "failure" || conclusion === "timed_out").map((job) => ({
        name: job.name,
        logEnd: () => client.logEnd({ ...call, path: `${root}/actions/jobs/${job.id}/logs` }),
      }));
    },
  } satisfies Partial<Forge>;
}

/** Submits a review that neither approves nor rejects. `fields` hold its comments, in the forge's own form. */
export function submitReview(
  client: RestClient,
  { repo, needs }: { repo: string; needs: string },
  { number, commit }: Pick<PullRequest, "number" | "commit">,
  fields: JsonObject,
): Promise<void> {
  return client.send({
    to: `review #${number}`,
    needs,
    method: "POST",
    path: `/repos/${repo}/pulls/${number}/reviews`,
    body: { event: "COMMENT", commit_id: commit, ...fields },
  });
}

/** Whether a user may push, by the forge's own account of their role. */
export async function hasWriteRole(client: RestClient, repo: string, { login }: User, needs: string): Promise<boolean> {
  const { permission } = await client.json({
    to: `find out whether ${login} may write`,
    needs,
    path: `/repos/${repo}/collaborators/${encodeURIComponent(login)}/permission`,
  }, z.object({ permission: z.string() }));
  return ["write", "admin", "owner"].includes(permission);
}
