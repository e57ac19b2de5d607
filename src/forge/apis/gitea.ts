// Gitea and Forgejo.
import { once } from "../../base/once.ts";
import * as z from "../../libs/zod.ts";
import type { Forge, Thread, User } from "../forge.ts";
import { markerOf } from "../marker.ts";
import { filesOf } from "./diffs.ts";
import { type Connection, ForgeRefusal, ifRefused, RestClient } from "./rest_client.ts";
import {
  hasWriteRole,
  type Needs,
  pullRequestSchema,
  sharedApi,
  submitReview,
  textOrEmpty,
  userSchema,
} from "./shared_api.ts";

const NEEDS: Needs = {
  read: "the scope read:repository",
  readIssues: "the scope read:issue",
  readPulls: "the scope read:repository",
  comment: "the scope write:issue",
  writePulls: "the scope write:repository",
  readLogs: "the scope read:repository",
};

const reviewSchema = z.object({ id: z.number(), user: userSchema, state: z.string(), comments_count: z.number() });

const reviewCommentSchema = z.object({
  id: z.number(),
  user: userSchema,
  body: textOrEmpty,
  path: z.string(),
  position: z.number(),
  original_position: z.number(),
  resolver: z.optional(z.unknown()),
});

export function gitea(connection: Connection): Forge {
  const { repo } = connection.target;
  const root = `/repos/${repo}`;
  const client = new RestClient(connection, { pageSize: { limit: "50" } });

  const viewer = once(() =>
    client.json({ to: "find out whose token this is", needs: "the scope read:user", path: "/user" }, userSchema)
  );

  const reviewsCall = (number: number, below = "") => ({
    to: `read the reviews of #${number}`,
    needs: NEEDS.readPulls,
    path: `${root}/pulls/${number}/reviews${below}`,
  });
  const reviews = (number: number) => client.list(reviewsCall(number), z.array(reviewSchema));
  const reviewComments = (number: number, id: number) =>
    client.json(reviewsCall(number, `/${id}/comments`), z.array(reviewCommentSchema));

  /** A new review takes in its author's pending one, which is what an interrupted attempt leaves behind. */
  async function dropPendingReview(number: number) {
    const [{ login }, all] = await Promise.all([viewer(), reviews(number)]);
    const pending = all.find(({ state, user }) => state === "PENDING" && user.login === login);
    if (!pending) return;
    if (!(await reviewComments(number, pending.id)).every(({ body }) => markerOf(body))) {
      throw new Error(`${login} has an unfinished review of #${number}: submit or discard it, and run this again`);
    }
    await client.send({ ...reviewsCall(number, `/${pending.id}`), needs: NEEDS.writePulls, method: "DELETE" });
  }

  /**
   * Only an administrator may ask for another's role. The possible assignees are exactly those who may write, unless
   * an organization owns the repository, where teams that can only read are among them.
   */
  const writersByAssignees = once(async () => {
    const call = { to: "find out who may write", needs: NEEDS.read };
    const teams = await client.text({ ...call, path: `${root}/teams` }).catch(ifRefused(405));
    if (teams !== undefined) return undefined;
    return await client.json({ ...call, path: `${root}/assignees` }, z.array(userSchema));
  });

  async function mayWrite(user: User): Promise<boolean> {
    try {
      return await hasWriteRole(client, repo, user, `${NEEDS.read}, from an administrator of the repository`);
    } catch (error) {
      if (!(error instanceof ForgeRefusal)) throw error;
      if (error.status === 404) return false;
      const writers = error.status === 403 && await writersByAssignees();
      if (!writers) throw error;
      return writers.some(({ login }) => login === user.login);
    }
  }

  return {
    ...sharedApi(client, repo, NEEDS),
    maxBodyChars: 65_535,
    viewer,
    mayWrite,

    async findPullRequest(branch) {
      const open = await client.list(
        { to: "list the pull requests", needs: NEEDS.readPulls, path: `${root}/pulls`, query: { state: "open" } },
        z.array(pullRequestSchema),
      );
      return open.find((it) => it.branch === branch && !it.isFromFork);
    },

    async diff(number) {
      const path = `${root}/pulls/${number}.diff`;
      return filesOf(await client.text({ to: `read the diff of #${number}`, needs: NEEDS.readPulls, path }));
    },

    async threads(number) {
      const submitted = (await reviews(number)).filter((it) => it.state !== "PENDING" && it.comments_count > 0);
      const comments = (await Promise.all(submitted.map(({ id }) => reviewComments(number, id)))).flat();
      // A thread is all the comments on one line, and its first comment says whether it is resolved.
      const byLine = Map.groupBy(
        comments.sort((a, b) => a.id - b.id),
        ({ path, position, original_position }) => `${position} ${original_position} ${path}`,
      );
      return Array.from(byLine.values(), (thread): Thread => ({
        path: thread[0]!.path,
        line: thread[0]!.position || undefined,
        isResolved: Boolean(thread[0]!.resolver),
        comments: thread.map(({ user, body }) => ({ author: user, body })),
      }));
    },

    async addReview(pullRequest, comments) {
      await dropPendingReview(pullRequest.number);
      await submitReview(client, { repo, needs: NEEDS.writePulls }, pullRequest, {
        comments: comments.map(({ path, line, body }) => ({ path, body, new_position: line })),
      });
    },
  };
}
