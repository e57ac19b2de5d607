// What `publish` and `event` need from a forge. GitLab's merge requests are called pull requests here too.
import type { StructuredPatch } from "../libs/diff.ts";

export const FORGE_NAMES = ["github", "gitlab", "gitea"] as const;
export type ForgeName = typeof FORGE_NAMES[number];

export type User = { id?: number; login: string };

/** An issue or a pull request. GitLab numbers the two separately, so a number alone names neither. */
export type Topic = { kind: "issue" | "pull_request"; number: number };

export type Description = { title: string; body: string };

export type PullRequest = Description & {
  number: number;
  url: string;
  isOpen: boolean;
  isFromFork: boolean;
  branch: string;
  /** The branch that it is to be merged into. */
  base: string;
  /** The tip of `branch`. */
  commit: string;
};

export type Comment = { id: number; author: User; body: string; url?: string };

/** A discussion in a review. It has no `line` if that line has changed since. */
export type Thread = { path?: string; line?: number; isResolved: boolean; comments: Omit<Comment, "id">[] };

export type FileDiff = { path: string; oldPath: string; hunks: StructuredPatch["hunks"] };

/** A comment on the lines from `line` to `endLine` of a file, as it is after the change. */
export type LineComment = {
  path: string;
  oldPath: string;
  line: number;
  endLine: number;
  /** The number that `line` had before, if the change left it as it was. */
  oldLine?: number;
  body: string;
};

export type FailedJob = { name: string; logEnd(): Promise<string> };

/** A file that a commit changes. It has no `content` if it is deleted or is a submodule. */
export type ChangedFile = { path: string; oldMode: string; mode: string; id: string; content?: Uint8Array };

export type NewCommit = {
  message: string;
  parents: string[];
  tree: string;
  /** `files` turn this tree into `tree`. */
  baseTree: string;
  files: ChangedFile[];
};

/** One repository on a forge. A method that creates something throws `LostReply` if it may or may not have done so. */
export type Forge = {
  maxBodyChars: number;
  /** The token's own account. */
  viewer(): Promise<User>;
  mayWrite(user: User): Promise<boolean>;
  defaultBranch(): Promise<string>;

  /** What a number that comes without a kind stands for. */
  topic(number: number): Promise<Topic>;
  issue(number: number): Promise<Description>;
  pullRequest(number: number): Promise<PullRequest>;
  /** The open pull request from a branch of this repository. */
  findPullRequest(branch: string): Promise<PullRequest | undefined>;
  openPullRequest(request: Description & { branch: string; base: string }): Promise<PullRequest>;
  editPullRequest(number: number, description: Description): Promise<void>;

  comments(topic: Topic): Promise<Comment[]>;
  addComment(topic: Topic, body: string): Promise<Comment>;
  editComment(topic: Topic, id: number, body: string): Promise<void>;
  deleteComment(topic: Topic, id: number): Promise<void>;

  diff(number: number): Promise<FileDiff[]>;
  threads(number: number): Promise<Thread[]>;
  /** Posts all of the comments, or none. */
  addReview(pullRequest: PullRequest, comments: readonly LineComment[]): Promise<void>;
  /** The info string of a code block that a reader can apply in place of so many lines. Gitea has no such block. */
  suggestionInfo?(lineCount: number): string;

  failedJobs(runId: number): Promise<FailedJob[]>;

  /** Where the forge signs the commits that it makes itself, this takes the place of `git push`. */
  pushSigned?(branch: string, commit: NewCommit, isNewBranch: boolean): Promise<{ id: string; isVerified: boolean }>;
  /** Says why a commit made with this token will not start the repository's CI, if it will not. */
  whyNoCi?(): Promise<string | undefined>;
};
