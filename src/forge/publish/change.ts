// Publishes a run's patch, as a pull request or as one more commit. A branch only ever gains commits.
import { sha256 } from "../../base/hash.ts";
import { invalidInput } from "../../core/errors.ts";
import { createOnce } from "../apis/rest_client.ts";
import { checkedBranch, issueBranch, jobBranch } from "../branches.ts";
import type { ChangedFile, Description, PullRequest } from "../forge.ts";
import { marker, markerOf } from "../marker.ts";
import { checkPaths } from "./guarded_paths.ts";
import { inertMarkdown } from "./inert.ts";
import { orUndo, type Outcome, type Publication, pullRequestNumber } from "./publication.ts";
import { requireSuccess } from "./run_folder.ts";
import { joinBlocks, RESERVED_CHARS, runFacts, splitAnswer } from "./run_text.ts";
import { type LoggedCommit, ScratchRepository } from "./scratch_repository.ts";

/** A patch that has been applied to its base, and whose paths are allowed. */
type Change = { base: string; baseTree: string; tree: string; files: ChangedFile[] };
type Pushed = { commit: string; warnings: string[] };

const short = (id: string) => id.slice(0, 12);

export async function publishPullRequest(publication: Publication): Promise<Outcome> {
  const { forge, run, trigger } = publication;
  const { patch, base } = await readChange(publication);
  if (patch.length === 0) return { action: "nothing" };
  const issue = publication.number ?? (trigger.topic?.kind === "issue" ? trigger.topic.number : undefined);
  const baseBranch = checkedBranch(publication.base ?? trigger.branch ?? await forge.defaultBranch());
  const job = trigger.job ?? short(await sha256(patch));
  const branch = checkedBranch(publication.branch ?? (issue ? issueBranch(issue) : jobBranch(job, baseBranch)));
  if (branch === baseBranch) throw invalidInput(`${branch} is the base too: pass another --branch`);

  await using repository = await ScratchRepository.create(publication, base);
  const existing = await forge.findPullRequest(branch);
  const tips = await repository.fetchTips([baseBranch, branch]);
  const [baseTip, tip] = [tips.get(baseBranch), tips.get(branch)];
  if (!baseTip) throw new Error(`The repository has no branch ${baseBranch}: pass --base`);
  if (existing && existing.base !== baseBranch) {
    throw new Error(
      `${existing.url} goes from ${branch} into ${existing.base}: pass that as --base, or another --branch`,
    );
  }
  if (!await repository.contains(baseTip, base)) {
    throw new Error(`The run began at ${short(base)}, which is not on ${baseBranch}: run it there, or pass --base`);
  }
  const change = await applyPatch(publication, repository, patch, base);
  if (baseTip !== base) {
    const merged = await repository.apply(patch, baseTip, { merging: true });
    if (!merged) throw new Error(`${baseBranch} has moved since the run, and conflicts with it: run the task again`);
    if (merged === await repository.treeOf(baseTip)) return { action: "nothing" };
  }

  const commits = tip ? await repository.commitsBetween(baseTip, tip) : [];
  const published = await findPublished(commits, change.tree);
  if (!published) await requireReplaceable(commits, branch);
  const description = describe(publication, branch, issue);
  const isDescribed = existing && (!markerOf(existing.body) || isSame(existing, description));
  const action = !existing ? "created" : published && isDescribed ? "unchanged" : "updated";
  const outcome = { action, number: existing?.number, url: existing?.url, branch, ...description } as const;
  if (publication.isDryRun || action === "unchanged") return { ...outcome, commit: published?.id };

  async function post(): Promise<PullRequest> {
    if (existing && !isDescribed) await forge.editPullRequest(existing.number, description);
    return existing ?? await createOnce(
      () => forge.openPullRequest({ ...description, branch, base: baseBranch }),
      () => forge.findPullRequest(branch),
    );
  }

  // A newer base is merged in, so that the branch holds exactly the tree that was proved.
  const parents = !tip ? [base] : await repository.contains(tip, base) ? [tip] : [tip, base];
  const { commit, warnings } = published
    ? { commit: published.id, warnings: [] }
    : await push(publication, repository, { ...change, branch, tip, parents, kind: "pull-request" });
  const { number, url } = await orUndo(post, {
    what: `The push to ${branch}`,
    undo: async () => published ? undefined : await repository.moveBranch(branch, { from: commit, to: tip }),
  });
  if (baseTip !== base && run.result.proof) {
    warnings.push(`${baseBranch} has moved since the run. The proof is for ${short(base)}, where the branch starts.`);
  }
  return { ...outcome, number, url, commit, warnings };
}

export async function publishCommit(publication: Publication): Promise<Outcome> {
  const { patch, base } = await readChange(publication);
  if (patch.length === 0) return { action: "nothing" };
  const pullRequest = publication.branch === undefined ? await pullRequestToPushTo(publication) : undefined;
  const branch = checkedBranch(publication.branch ?? pullRequest!.branch);
  const { title } = splitAnswer(publication.run.result);
  const outcome = { number: pullRequest?.number, url: pullRequest?.url, branch, title };

  await using repository = await ScratchRepository.create(publication, base);
  const tip = (await repository.fetchTips([branch])).get(branch);
  if (!tip) throw new Error(`The repository has no branch ${branch}: create it, or publish --as pull-request`);
  const moved = new Error(`${branch} is at ${short(tip)}, but the run began at ${short(base)}: run the task again`);
  if (!await repository.contains(tip, base)) throw moved;
  const change = await applyPatch(publication, repository, patch, base);
  if (tip !== base) {
    const published = await findPublished(await repository.commitsBetween(base, tip), change.tree);
    if (!published) throw moved;
    return { action: "unchanged", ...outcome, commit: published.id };
  }
  if (publication.isDryRun) return { action: "created", ...outcome };
  const pushed = await push(publication, repository, { ...change, branch, tip, parents: [tip], kind: "commit" });
  return { action: "created", ...outcome, ...pushed };
}

async function pullRequestToPushTo(publication: Publication): Promise<PullRequest> {
  const found = await publication.forge.pullRequest(pullRequestNumber(publication));
  if (!found.isOpen) throw new Error(`${found.url} is no longer open: reopen it, or publish --as pull-request`);
  if (found.isFromFork) {
    throw new Error(`${found.url} comes from a fork, which we do not push to: publish --as comment`);
  }
  return found;
}

async function readChange({ run }: Publication): Promise<{ patch: Uint8Array; base: string }> {
  requireSuccess(run.result);
  const patch = await run.readPatch();
  if (!run.base) throw invalidInput("The run began at no commit: run the task in a git checkout");
  return { patch, base: run.base };
}

async function applyPatch(
  { allowedPaths, environment }: Publication,
  repository: ScratchRepository,
  patch: Uint8Array,
  base: string,
): Promise<Change> {
  const tree = await repository.apply(patch, base);
  if (!tree) {
    throw new Error(
      `The patch does not apply to ${short(base)}: run the task on a checkout with no uncommitted changes`,
    );
  }
  const [baseTree, files] = await Promise.all([repository.treeOf(base), repository.changedFiles(base, tree)]);
  await checkPaths(files, { allowed: allowedPaths, ciConfigPath: environment.CI_CONFIG_PATH });
  return { base, baseTree, tree, files };
}

type CommitKind = "pull-request" | "commit";

/** Ends our commit messages. It covers the tree and the parents, so it stops fitting once a person amends the commit. */
async function trailer(kind: CommitKind, { tree, parents }: Pick<LoggedCommit, "tree" | "parents">): Promise<string> {
  return `Agentao-Change: 1 ${kind} ${(await sha256([tree, ...parents].join(" "))).slice(0, 20)}`;
}

async function isOurs(commit: LoggedCommit, kind: CommitKind): Promise<boolean> {
  return commit.message.trimEnd().endsWith(await trailer(kind, commit));
}

/** The commit that already has this tree, unless a later run has replaced its change. */
async function findPublished(commits: readonly LoggedCommit[], tree: string): Promise<LoggedCommit | undefined> {
  for (const commit of commits) {
    if (commit.tree === tree) return commit;
    if (await isOurs(commit, "pull-request")) return undefined;
  }
}

/** A new run's tree undoes all else on the branch. That is right only for earlier tries at the same task. */
async function requireReplaceable(commits: readonly LoggedCommit[], branch: string) {
  for (const commit of commits) {
    if (await isOurs(commit, "pull-request")) continue;
    throw new Error(
      `${branch} has a commit that this change would undo (${short(commit.id)}): ` +
        "run the task on that branch and publish --as commit, or pass another --branch",
    );
  }
}

async function push(
  { forge, run }: Publication,
  repository: ScratchRepository,
  change: Change & { branch: string; tip?: string; parents: string[]; kind: CommitKind },
): Promise<Pushed> {
  const { branch, tip, tree, parents } = change;
  const message = `${splitAnswer(run.result).title}\n\n${await trailer(change.kind, change)}\n`;
  const noCi = await forge.whyNoCi?.();
  const warnings = noCi ? [noCi] : [];
  if (!forge.pushSigned) {
    const commit = await repository.commit(tree, parents, message);
    await repository.moveBranch(branch, { from: tip, to: commit });
    return { commit, warnings };
  }
  const { id, isVerified } = await forge.pushSigned(branch, { ...change, message }, !tip);
  if (!isVerified) warnings.push("The commit does not show as verified: that takes the token of an app or of Actions.");
  return { commit: id, warnings };
}

function describe({ run: { result }, forge }: Publication, branch: string, issue?: number): Description {
  const { title, rest } = splitAnswer(result);
  const body = joinBlocks(
    marker("pull-request", branch),
    inertMarkdown(rest, forge.maxBodyChars - RESERVED_CHARS),
    issue !== undefined && `Closes #${issue}`,
    runFacts(result, { hasChange: true }),
  );
  return { title, body };
}

function isSame(a: Description, b: Description): boolean {
  return a.title === b.title && a.body === b.body;
}
