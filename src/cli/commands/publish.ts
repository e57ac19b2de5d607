import { resolve } from "node:path";
import type { Outcome, Publication } from "../../forge/publish/publication.ts";
import { openRunFolder } from "../../forge/publish/run_folder.ts";
import { TARGET_FLAGS } from "../../forge/target.ts";
import { UsageError } from "../../views/arguments.ts";
import { logSafe } from "../../views/log_safe.ts";
import { defineCommand, JSON_FLAG, warningPrinter } from "../command.ts";
import { openForge } from "../forge_command.ts";

const FORMS = ["pull-request", "commit", "comment", "review"] as const;
type Form = typeof FORMS[number];

const PUBLISHERS: Record<Form, (publication: Publication) => Promise<Outcome>> = {
  "pull-request": async (it) => (await import("../../forge/publish/change.ts")).publishPullRequest(it),
  commit: async (it) => (await import("../../forge/publish/change.ts")).publishCommit(it),
  comment: async (it) => (await import("../../forge/publish/comment.ts")).publishComment(it),
  review: async (it) => (await import("../../forge/publish/review.ts")).publishReview(it),
};

export default defineCommand({
  summary: "Post a run's result on GitHub, GitLab or Gitea",
  details: 'DIR is a folder that "run --out" or "review --out" wrote. No model is asked, and nothing from DIR or the ' +
    "checkout is executed. The token is AGENTAO_FORGE_TOKEN, else GITHUB_TOKEN, GITLAB_TOKEN or GITEA_TOKEN.",
  positionals: ["DIR"],
  flags: {
    as: { value: "FORM", choices: FORMS, help: "What to post" },
    number: { value: "N", help: "The issue or pull request (default: the CI event's)" },
    base: { value: "BRANCH", help: "The branch that a pull request goes into (default: the CI's, or the main one)" },
    branch: { value: "BRANCH", help: "The branch to push to (default: agentao/issue-N, or the pull request's)" },
    key: { value: "NAME", help: "Runs with the same key update one comment or review (default: the CI's job)" },
    "allow-path": {
      value: "GLOB",
      repeatable: true,
      help: "Let the patch change these CI files or other guarded paths",
    },
    "dry-run": { help: "Check everything and show the text, but post nothing" },
    ...TARGET_FLAGS,
    ...JSON_FLAG,
  },
  async run(invocation) {
    const { flags, positionals, environment, processDirectory: directory, stdout } = invocation;
    const { as: form, base, branch, "dry-run": isDryRun = false } = flags;
    if (!form) throw new UsageError(`say what to post with --as ${FORMS.join("|")}`);
    using opened = openForge(flags, environment);
    const { comment, job = "default" } = opened.trigger;
    // Each request in a comment gets an answer of its own.
    const key = flags.key ?? (form === "comment" && comment ? `reply-${comment.id}` : job);
    const run = openRunFolder(resolve(directory, positionals[0]!), opened.target.token);
    const allowedPaths = flags["allow-path"] ?? [];

    const publication = { ...opened, run, base, branch, key, allowedPaths, isDryRun, directory, environment };
    const { warnings = [], ...outcome } = await PUBLISHERS[form](publication);
    warnings.forEach(warningPrinter(invocation));
    if (flags.json) stdout.json({ as: form, ...outcome, dry_run: isDryRun || undefined, warnings });
    else stdout.line(logSafe(isDryRun ? preview(form, outcome) : report(form, outcome)));
    return 0;
  },
});

function report(form: Form, { action, url, branch, number }: Outcome): string {
  if (action === "nothing") return "There is no change to publish.";
  return `${form.replace("-", " ")} ${action}: ${url ?? branch ?? `#${number}`}`;
}

function preview(form: Form, outcome: Outcome): string {
  const comments = outcome.line_comments?.map(({ path, line, body }) => `${path}:${line}\n${body}`) ?? [];
  return [`Dry run. ${report(form, outcome)}`, outcome.title, outcome.body, ...comments].filter(Boolean).join("\n\n");
}
