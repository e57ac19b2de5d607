// What set off the CI's job, read from the event's payload and the CI's variables.
import { type Environment, tryParseJson } from "../../base/json.ts";
import { invalidInput } from "../../core/errors.ts";
import * as z from "../../libs/zod.ts";
import { readText } from "../../os/files.ts";
import { gitlabUserSchema } from "../apis/gitlab.ts";
import { textOrEmpty } from "../apis/shared_api.ts";
import type { Description, Topic, User } from "../forge.ts";
import type { Target } from "../target.ts";

export type Trigger = {
  actor?: User;
  /** The workflow's name, or on GitLab the job's. */
  job?: string;
  /** The branch that the job is about. */
  branch?: string;
  topic?: Topic;
  /** The topic's text when the event happened, which its author may have changed since. */
  description?: Description;
  comment?: { id: number; body: string; author?: User; path?: string; line?: number };
  /** A workflow run or a pipeline that has ended. */
  build?: { id: number; commit: string; branch: string; hasFailed: boolean; isFromFork: boolean };
};

const MAX_PAYLOAD_BYTES = 32 * 1024 * 1024;

/** Outside a CI it is empty. */
export function readTrigger({ forge, isElsewhere }: Target, environment: Environment): Trigger {
  const trigger = forge === "gitlab" ? gitlabTrigger(environment) : actionsTrigger(environment);
  return isElsewhere ? { actor: trigger.actor, job: trigger.job } : trigger;
}

function readPayload<T>(variable: string, environment: Environment, schema: z.ZodMiniType<T>): T {
  const path = environment[variable];
  const text = path ? readText(path, MAX_PAYLOAD_BYTES) : "{}";
  if (text === undefined) throw invalidInput(`${variable} names a file that does not exist`);
  const { data, error } = z.safeParse(schema, tryParseJson(text));
  if (!error) return data;
  throw invalidInput(`The file in ${variable} holds no event (at ${error.issues[0]?.path.join(".") || "its top"})`);
}

const user = z.nullish(z.object({ login: z.string() }));
const repository = z.nullish(z.object({ id: z.number() }));
const topic = z.object({
  number: z.number(),
  title: textOrEmpty,
  body: textOrEmpty,
  pull_request: z.optional(z.unknown()),
});

const actionsPayload = z.object({
  sender: user,
  repository,
  issue: z.nullish(topic),
  pull_request: z.nullish(z.extend(topic, { head: z.optional(z.object({ ref: z.optional(z.string()) })) })),
  comment: z.nullish(
    z.object({ id: z.number(), body: textOrEmpty, user, path: z.nullish(z.string()), line: z.nullish(z.number()) }),
  ),
  // Gitea's reviews have `content`, and no id.
  review: z.nullish(z.object({ id: z.optional(z.number()), body: textOrEmpty, content: textOrEmpty, user })),
  workflow_run: z.nullish(z.object({
    id: z.number(),
    head_sha: z.string(),
    head_branch: textOrEmpty,
    conclusion: textOrEmpty,
    actor: user,
    head_repository: repository,
    pull_requests: z.nullish(z.array(z.object({ number: z.number(), base: z.object({ repo: repository }) }))),
  })),
});

/** GitHub Actions, and the Actions of Gitea and Forgejo. */
function actionsTrigger(environment: Environment): Trigger {
  const payload = readPayload("GITHUB_EVENT_PATH", environment, actionsPayload);
  const { issue, pull_request, comment, review, workflow_run: run } = payload;
  const subject = pull_request ?? issue;
  const isOurs = (other?: { id: number } | null) => other?.id === payload.repository?.id;
  // A run also lists the pull requests that forks have opened from this repository's branch.
  const number = subject?.number ?? run?.pull_requests?.find(({ base }) => isOurs(base.repo))?.number;
  const login = (run?.actor ?? payload.sender)?.login ?? environment.GITHUB_ACTOR;
  const remark = comment ??
    (review && { ...review, id: review.id ?? Number(environment.GITHUB_RUN_ID), body: review.body || review.content });
  return {
    actor: login ? { login } : undefined,
    job: environment.GITHUB_WORKFLOW || undefined,
    branch: run?.head_branch || pull_request?.head?.ref || /^refs\/heads\/(.+)/.exec(environment.GITHUB_REF ?? "")?.[1],
    topic: number
      ? { kind: issue && !issue.pull_request && !pull_request ? "issue" : "pull_request", number }
      : undefined,
    description: subject ? { title: subject.title, body: subject.body } : undefined,
    comment: remark
      ? {
        id: remark.id,
        body: remark.body,
        author: remark.user ?? undefined,
        path: comment?.path ?? undefined,
        line: comment?.line ?? undefined,
      }
      : undefined,
    build: run
      ? {
        id: run.id,
        commit: run.head_sha,
        branch: run.head_branch,
        hasFailed: run.conclusion === "failure" || run.conclusion === "timed_out",
        isFromFork: run.head_repository !== undefined && !isOurs(run.head_repository),
      }
      : undefined,
  };
}

const gitlabTopic = z.object({
  iid: z.nullish(z.number()),
  title: textOrEmpty,
  description: textOrEmpty,
  source_branch: z.nullish(z.string()),
  source_project_id: z.nullish(z.number()),
  target_project_id: z.nullish(z.number()),
});

const gitlabPayload = z.object({
  object_kind: z.optional(z.string()),
  user: z.optional(gitlabUserSchema),
  issue: z.nullish(gitlabTopic),
  merge_request: z.nullish(gitlabTopic),
  object_attributes: z.optional(z.extend(gitlabTopic, {
    id: z.number(),
    author_id: z.optional(z.number()),
    note: textOrEmpty,
    position: z.nullish(z.object({ new_path: z.nullish(z.string()), new_line: z.nullish(z.number()) })),
    status: textOrEmpty,
    sha: textOrEmpty,
    ref: textOrEmpty,
  })),
});

/** GitLab starts no pipeline for an issue or a comment, unless a webhook calls a trigger, which passes its payload on. */
function gitlabTrigger(environment: Environment): Trigger {
  const payload = readPayload("TRIGGER_PAYLOAD", environment, gitlabPayload);
  const { object_kind: kind, object_attributes: it, user: actor } = payload;
  if (!kind || !it) return gitlabPipelineTrigger(environment);
  const mergeRequest = kind === "merge_request" ? it : payload.merge_request;
  const subject = mergeRequest ?? (kind === "issue" || kind === "work_item" ? it : payload.issue);
  const isBuild = kind === "pipeline";
  const branch = mergeRequest?.source_branch ?? (isBuild ? it.ref : environment.CI_COMMIT_BRANCH);
  return {
    actor,
    job: environment.CI_JOB_NAME,
    branch,
    topic: subject?.iid ? { kind: mergeRequest ? "pull_request" : "issue", number: subject.iid } : undefined,
    description: subject && !isBuild ? { title: subject.title, body: subject.description } : undefined,
    comment: kind === "note"
      ? {
        id: it.id,
        body: it.note,
        author: it.author_id === undefined || it.author_id === actor?.id
          ? actor
          : { id: it.author_id, login: `user ${it.author_id}` },
        path: it.position?.new_path ?? undefined,
        line: it.position?.new_line ?? undefined,
      }
      : undefined,
    build: isBuild
      ? {
        id: it.id,
        commit: it.sha,
        branch: branch ?? "",
        hasFailed: it.status === "failed",
        isFromFork: mergeRequest?.source_project_id !== mergeRequest?.target_project_id,
      }
      : undefined,
  };
}

function gitlabPipelineTrigger(environment: Environment): Trigger {
  const { GITLAB_USER_ID: id, GITLAB_USER_LOGIN: login, CI_MERGE_REQUEST_IID: number } = environment;
  return {
    actor: id && login ? { id: Number(id), login } : undefined,
    job: environment.CI_JOB_NAME,
    branch: environment.CI_MERGE_REQUEST_SOURCE_BRANCH_NAME || environment.CI_COMMIT_BRANCH || undefined,
    topic: number ? { kind: "pull_request", number: Number(number) } : undefined,
  };
}
