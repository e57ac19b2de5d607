// Turns the CI's event into the text of a task.
import { headAndTail, oneLine } from "../../base/text.ts";
import { AgentaoError, invalidInput } from "../../core/errors.ts";
import { redactTokens } from "../../policy/secrets/shapes.ts";
import { counted, fencedBlock } from "../../views/format.ts";
import { issueBranch } from "../branches.ts";
import type { Description, Forge, Thread, Topic, User } from "../forge.ts";
import { markerOf, ownMarkerOf } from "../marker.ts";
import type { Trigger } from "./trigger.ts";
import { visibleLog, visibleText } from "./visible_text.ts";

const MAX_BODY_CHARS = 20_000;
const MAX_COMMENT_CHARS = 8000;
const MAX_THREADS_CHARS = 20_000;
const MAX_LOGS_CHARS = 24_000;
const MAX_JOBS = 4;

export type EventTask = {
  kind: "issue" | "pull_request" | "failed_build";
  number?: number;
  actor: string;
  /** Where the work belongs: the pull request's branch, the one that failed, or the one for this issue. */
  branch: string;
  base?: string;
  commit?: string;
  fork: boolean;
  text: string;
};

type MayWrite = (user: User) => Promise<boolean>;

/** Throws `permission_denied` unless whoever set the job off may write. `number` replaces the event's own topic. */
export async function eventTask(forge: Forge, trigger: Trigger, number?: number): Promise<EventTask> {
  const { actor, comment, build } = trigger;
  const mayWrite = remembering(forge.mayWrite);
  if (!actor) throw denied("The CI does not say who set this job off, so nothing shows that they may write");
  if (comment && markerOf(comment.body)) throw denied("Agentao wrote this comment itself, and does not answer it");
  // Whoever edits a comment sets off an event too, but the words are still its author's.
  for (const user of [actor, comment?.author ?? actor]) {
    if (await mayWrite(user)) continue;
    throw denied(`${user.login} may not write to the repository, so somebody who may has to start this job`);
  }

  const isOwnTopic = number === undefined || number === trigger.topic?.number;
  if (build && isOwnTopic) {
    const { branch, commit, isFromFork } = build;
    const text = await describeBuild(forge, build);
    return {
      kind: "failed_build",
      number: trigger.topic?.number,
      actor: actor.login,
      branch,
      commit,
      fork: isFromFork,
      text,
    };
  }
  const topic = isOwnTopic ? trigger.topic : await forge.topic(number);
  if (!topic) throw invalidInput("The CI's event has no issue, pull request or failed build: pass --number");
  const { sections, ...place } = await describeTopic(
    forge,
    topic,
    isOwnTopic ? trigger.description : undefined,
    mayWrite,
  );
  if (comment?.body) {
    const heading = `# The request, from ${(comment.author ?? actor).login}${
      comment.path ? `, on ${placeName(comment)}` : ""
    }`;
    sections.push(heading, visibleText(comment.body, MAX_COMMENT_CHARS));
  }
  return { ...topic, actor: actor.login, ...place, text: sections.filter(Boolean).join("\n\n") };
}

function denied(message: string): AgentaoError {
  return new AgentaoError({ type: "permission_denied", message });
}

function remembering(mayWrite: MayWrite): MayWrite {
  const answers = new Map<string, Promise<boolean>>();
  return (user) => {
    if (!answers.has(user.login)) answers.set(user.login, user.login ? mayWrite(user) : Promise.resolve(false));
    return answers.get(user.login)!;
  };
}

async function describeTopic(
  forge: Forge,
  { kind, number }: Topic,
  known: Description | undefined,
  mayWrite: MayWrite,
) {
  const sectionsOf = (noun: string, { title, body }: Description) => [
    `# ${noun} ${number}: ${oneLine(visibleText(title, 1000), 300)}`,
    visibleText(body, MAX_BODY_CHARS),
  ];
  if (kind === "issue") {
    return {
      branch: issueBranch(number),
      fork: false,
      sections: sectionsOf("Issue", known ?? await forge.issue(number)),
    };
  }
  const [pullRequest, threads] = await Promise.all([forge.pullRequest(number), forge.threads(number)]);
  const { branch, base, commit, isFromFork } = pullRequest;
  const open = await describeThreads(forge, threads.filter(({ isResolved }) => !isResolved), mayWrite);
  return {
    branch,
    base,
    commit,
    fork: isFromFork,
    sections: [...sectionsOf("Pull request", known ?? pullRequest), open],
  };
}

/** Anybody can add to a thread after a maintainer has read it, so only writers' comments and our own are given. */
async function describeThreads(forge: Forge, threads: readonly Thread[], mayWrite: MayWrite): Promise<string> {
  const blocks: string[] = [];
  let leftOut = 0;
  for (const thread of threads) {
    const lines: string[] = [];
    for (const comment of thread.comments) {
      const isOwn = markerOf(comment.body) && ownMarkerOf(comment, await forge.viewer());
      if (isOwn || await mayWrite(comment.author)) {
        lines.push(`${comment.author.login} wrote:\n${visibleText(comment.body, MAX_COMMENT_CHARS)}`);
      } else leftOut++;
    }
    if (lines.length > 0) blocks.push(`## ${thread.path ? placeName(thread) : "On the whole change"}`, ...lines);
  }
  const text = headAndTail(blocks.join("\n\n"), MAX_THREADS_CHARS);
  const note = leftOut > 0 &&
    `Left out: ${counted(leftOut, "comment")} from people who may not write to the repository.`;
  return text || note ? ["# Open review threads", text, note].filter(Boolean).join("\n\n") : "";
}

function placeName({ path = "", line }: { path?: string; line?: number }): string {
  return `${oneLine(visibleText(path, 1000), 300)}${line ? `:${line}` : ""}`;
}

async function describeBuild(forge: Forge, { id, commit, hasFailed }: NonNullable<Trigger["build"]>): Promise<string> {
  if (!hasFailed) throw invalidInput(`Build ${id} did not fail: start this job only after one that did`);
  const jobs = await forge.failedJobs(id);
  const shown = jobs.slice(0, MAX_JOBS);
  const logs = await Promise.all(shown.map(async ({ name, logEnd }) => {
    const log = redactTokens(visibleLog(await logEnd(), Math.floor(MAX_LOGS_CHARS / shown.length)));
    return `## The end of the log of "${oneLine(visibleText(name, 1000), 200)}"\n\n${fencedBlock(log, "text")}`;
  }));
  const note = jobs.length === 0
    ? "No job has a log of the failure."
    : jobs.length > shown.length && `Left out: the logs of ${counted(jobs.length - shown.length, "more failed job")}.`;
  return [`# The build of ${commit} failed`, ...logs, note].filter(Boolean).join("\n\n");
}
