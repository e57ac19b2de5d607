// GitLab.
import { once } from "../../base/once.ts";
import * as z from "../../libs/zod.ts";
import type { Comment, Forge, PullRequest, Thread, Topic, User } from "../forge.ts";
import { markerOf } from "../marker.ts";
import { hunksOf } from "./diffs.ts";
import { type Call, type Connection, ifRefused, RestClient } from "./rest_client.ts";
import { textOrEmpty } from "./shared_api.ts";

const READ = "the scope read_api and the role Reporter";
const WRITE = "the scope api and the role Developer";
const DEVELOPER = 30;

export const gitlabUserSchema = z.pipe(
  z.object({ id: z.number(), username: z.string() }),
  z.transform(({ id, username }): User => ({ id, login: username })),
);

const mergeRequestSchema = z.pipe(
  z.object({
    iid: z.number(),
    web_url: z.string(),
    state: z.string(),
    title: z.string(),
    description: textOrEmpty,
    source_branch: z.string(),
    target_branch: z.string(),
    source_project_id: z.nullable(z.number()),
    target_project_id: z.number(),
    sha: textOrEmpty,
  }),
  z.transform((it): PullRequest => ({
    number: it.iid,
    url: it.web_url,
    title: it.title,
    body: it.description,
    isOpen: it.state === "opened",
    isFromFork: it.source_project_id !== it.target_project_id,
    branch: it.source_branch,
    base: it.target_branch,
    commit: it.sha,
  })),
);

const noteFields = { id: z.number(), author: gitlabUserSchema, body: textOrEmpty };
const noteSchema: z.ZodMiniType<Comment> = z.object(noteFields);

const discussionSchema = z.object({
  notes: z.array(z.object({
    ...noteFields,
    resolvable: z.boolean(),
    resolved: z.nullish(z.boolean()),
    position: z.nullish(z.object({ new_path: z.nullish(z.string()), new_line: z.nullish(z.number()) })),
  })),
});

const diffSchema = z.object({ old_path: z.string(), new_path: z.string(), diff: textOrEmpty });
const diffRefsSchema = z.object({ base_sha: z.string(), start_sha: z.string(), head_sha: z.string() });

export function gitlab(connection: Connection): Forge {
  const root = `/projects/${encodeURIComponent(connection.target.repo)}`;
  const client = new RestClient(connection, { pageSize: { per_page: "100" } });

  const read = (to: string, below: string): Call => ({ to, needs: READ, path: root + below });
  const write = (to: string, method: Call["method"], below: string, body?: Call["body"]): Call => ({
    to,
    needs: WRITE,
    method,
    path: root + below,
    body,
  });
  const notesOf = ({ kind, number }: Topic) => `/${kind === "issue" ? "issues" : "merge_requests"}/${number}/notes`;
  const nameOf = ({ kind, number }: Topic) => `${kind === "issue" ? "#" : "!"}${number}`;

  /** All of an account's drafts are published together, and an interrupted attempt leaves some behind. */
  async function dropDrafts(number: number) {
    const path = `/merge_requests/${number}/draft_notes`;
    const schema = z.array(z.object({ id: z.number(), note: z.string() }));
    const drafts = await client.json(read(`review !${number}`, path), schema);
    if (!drafts.every(({ note }) => markerOf(note))) {
      throw new Error(
        `The token's user has an unfinished review of !${number}: submit or discard it, and run this again`,
      );
    }
    for (const { id } of drafts) await client.send(write(`review !${number}`, "DELETE", `${path}/${id}`));
  }

  return {
    maxBodyChars: 1_000_000,

    viewer: once(() =>
      client.json({ to: "find out whose token this is", needs: READ, path: "/user" }, gitlabUserSchema)
    ),

    async mayWrite({ id, login }) {
      if (id === undefined) return false;
      const member = await client.json(
        read(`find out whether ${login} may write`, `/members/all/${id}`),
        z.object({ access_level: z.number(), state: z.string() }),
      ).catch(ifRefused(404));
      return member?.state === "active" && member.access_level >= DEVELOPER;
    },

    async defaultBranch() {
      const schema = z.object({ default_branch: z.string() });
      return (await client.json(read("read the project", ""), schema)).default_branch;
    },

    topic: (number) => Promise.resolve({ kind: "issue", number }),

    async issue(number) {
      const schema = z.object({ title: z.string(), description: textOrEmpty });
      const { title, description } = await client.json(read(`read #${number}`, `/issues/${number}`), schema);
      return { title, body: description };
    },

    pullRequest: (number) => client.json(read(`read !${number}`, `/merge_requests/${number}`), mergeRequestSchema),

    async findPullRequest(branch) {
      const query = { state: "opened", source_branch: branch };
      const call = { ...read("list the merge requests", "/merge_requests"), query };
      return (await client.list(call, z.array(mergeRequestSchema))).find((it) => !it.isFromFork);
    },

    openPullRequest({ branch, base, title, body }) {
      const fields = { source_branch: branch, target_branch: base, title, description: body };
      return client.json(write("open the merge request", "POST", "/merge_requests", fields), mergeRequestSchema);
    },

    editPullRequest: (number, { title, body }) =>
      client.send(write(`update !${number}`, "PUT", `/merge_requests/${number}`, { title, description: body })),

    comments: (topic) =>
      client.list(read(`read the comments of ${nameOf(topic)}`, notesOf(topic)), z.array(noteSchema)),

    addComment: (topic, body) =>
      client.json(write(`comment on ${nameOf(topic)}`, "POST", notesOf(topic), { body }), noteSchema),

    editComment: (topic, id, body) =>
      client.send(write(`update the comment on ${nameOf(topic)}`, "PUT", `${notesOf(topic)}/${id}`, { body })),

    deleteComment: (topic, id) =>
      client.send(write(`delete the comment on ${nameOf(topic)}`, "DELETE", `${notesOf(topic)}/${id}`)),

    async diff(number) {
      const call = read(`read the diff of !${number}`, `/merge_requests/${number}/diffs`);
      const files = await client.list(call, z.array(diffSchema));
      return files.map(({ old_path, new_path, diff }) => ({ path: new_path, oldPath: old_path, hunks: hunksOf(diff) }));
    },

    async threads(number) {
      const call = read(`read the reviews of !${number}`, `/merge_requests/${number}/discussions`);
      const discussions = await client.list(call, z.array(discussionSchema));
      return discussions.flatMap(({ notes }): Thread[] => {
        const [first] = notes;
        if (!first?.resolvable) return [];
        return [{
          path: first.position?.new_path ?? undefined,
          line: first.position?.new_line ?? undefined,
          isResolved: first.resolved === true,
          comments: notes.filter(({ resolvable }) => resolvable).map(({ author, body }) => ({ author, body })),
        }];
      });
    },

    // Drafts are seen by nobody else, and are then published in one step.
    async addReview({ number, commit }, comments) {
      const [to, path] = [`review !${number}`, `/merge_requests/${number}`];
      const { diff_refs } = await client.json(read(to, path), z.object({ diff_refs: diffRefsSchema }));
      if (diff_refs.head_sha !== commit) {
        throw new Error(`!${number} has changed since it was reviewed; review it again`);
      }
      await dropDrafts(number);
      for (const { path: new_path, oldPath: old_path, line: new_line, oldLine: old_line, body } of comments) {
        const position = { ...diff_refs, position_type: "text", old_path, new_path, old_line, new_line };
        await client.send(write(to, "POST", `${path}/draft_notes`, { note: body, position }));
      }
      await client.send(write(to, "POST", `${path}/draft_notes/bulk_publish`));
    },

    suggestionInfo: (lineCount) => `suggestion:-0+${lineCount - 1}`,

    async failedJobs(pipelineId) {
      const to = `read the logs of pipeline ${pipelineId}`;
      const jobs = await client.list(
        { ...read(to, `/pipelines/${pipelineId}/jobs`), query: { scope: "failed" } },
        z.array(z.object({ id: z.number(), name: z.string(), allow_failure: z.boolean() })),
      );
      return jobs.filter((job) => !job.allow_failure).map(({ id, name }) => ({
        name,
        logEnd: () => client.logEnd(read(to, `/jobs/${id}/trace`)),
      }));
    },
  };
}
