// The workflows for GitHub Actions, and for the Actions of Gitea and Forgejo.
import { PUBLISH_SCRIPTS, RUN_SCRIPTS, sessionName } from "./scripts.ts";
import { type Files, indented, type JobName, LABEL, MENTION } from "./settings.ts";

export type ActionsSettings = {
  forge: "github" | "gitea";
  /** Where Agentao's own action is, as `uses` names it. */
  action: string;
  /** The prefix of the model's variables. */
  provider: string;
  /** The workflows whose failure is repaired. */
  builds: readonly string[];
};

type Workflow = {
  job: JobName;
  purpose: string;
  on: string;
  /** The condition under which anything runs. */
  when: string;
  /** What two runs must not work on at the same time. */
  subject: string;
};

/** An expression of the workflow's language. None may stand in a script, where an event's text would be code. */
const value = (expression: string) => `\${{ ${expression} }}`;

const DIALECTS = {
  github: {
    runner: "ubuntu-24.04",
    upload: "actions/upload-artifact@v4",
    download: "actions/download-artifact@v5",
    eventToken: value("github.token"),
    // A pull request that the job's own token opens starts no CI, so another token wins where there is one.
    publishToken: value("secrets.AGENTAO_FORGE_TOKEN || github.token"),
    beforeModel: "",
  },
  gitea: {
    runner: "ubuntu-latest",
    // The later versions refuse any server but GitHub's.
    upload: "actions/upload-artifact@v3",
    download: "actions/download-artifact@v3",
    eventToken: value("secrets.AGENTAO_FORGE_TOKEN"),
    publishToken: value("secrets.AGENTAO_FORGE_TOKEN"),
    beforeModel: "unset GITHUB_TOKEN GITEA_TOKEN FORGEJO_TOKEN ACTIONS_RUNTIME_TOKEN\n",
  },
} as const;

export function workflowFiles(settings: ActionsSettings): Files {
  return Object.fromEntries(workflows(settings).map((it) => [`agentao-${it.job}.yml`, workflowText(it, settings)]));
}

function workflows({ forge, builds }: ActionsSettings): Workflow[] {
  return [{
    job: "fix",
    purpose: `Turns an issue with the label "${LABEL}" into a pull request.`,
    on: "issues:\n  types: [labeled]",
    // Gitea's event does not say which label is the new one.
    when: forge === "github"
      ? `github.event.label.name == '${LABEL}'`
      : `contains(github.event.issue.labels.*.name, '${LABEL}')`,
    subject: "github.event.issue.number",
  }, {
    job: "mention",
    purpose: `Answers a comment that has "${MENTION}" in it. On a pull request, a change becomes one more commit.`,
    on: "issue_comment:\n  types: [created]",
    when: `contains(github.event.comment.body, '${MENTION}')`,
    subject: "github.event.issue.number",
  }, {
    job: "repair",
    purpose: "Proposes a fix for a red build, as a pull request into the branch that failed.",
    on: `workflow_run:\n  workflows: ${JSON.stringify(builds)}\n  types: [completed]`,
    when: "github.event.workflow_run.conclusion == 'failure' && " +
      "github.event.workflow_run.head_repository.id == github.event.repository.id && " +
      "!startsWith(github.event.workflow_run.head_branch, 'agentao/')",
    subject: "github.event.workflow_run.head_branch",
  }, {
    job: "review",
    purpose:
      "Reviews a pull request, also a fork's. Add no step that runs the checkout's code: the job has the model's key.",
    on: `pull_request_target:\n  types: [opened, reopened, synchronize${
      forge === "github" ? ", ready_for_review" : ""
    }]`,
    when: "github.event.pull_request.draft != true",
    subject: "github.event.pull_request.number",
  }];
}

function workflowText(workflow: Workflow, settings: ActionsSettings): string {
  const { job, purpose, on, when, subject } = workflow;
  const jobs = [
    job !== "review" && eventJob(workflow, settings),
    modelJob(workflow, settings),
    publishJob(job, settings),
  ];
  return `# ${purpose}
# The job with the model has no token that can write, and the job that posts checks nothing out.
name: Agentao ${job}
on:
  ${indented(on, 2)}
permissions: {}
# An event that starts no work gets a group of its own, so that it displaces no waiting run.
concurrency:
  group: >-
    agentao-${job === "review" ? "review" : "change"}-${
    value(`${when} && ${subject} || format('run-{0}', github.run_id)`)
  }
  cancel-in-progress: ${job === "review"}

jobs:
  ${indented(jobs.filter(Boolean).join("\n\n"), 2)}
`;
}

function eventJob({ job, when }: Workflow, { forge, action }: ActionsSettings): string {
  const { runner, upload, eventToken } = DIALECTS[forge];
  const outputs = ["kind", "branch", "commit", "fork"].map((name) =>
    `${name}: ${value(`steps.event.outputs.${name}`)}`
  );
  return `event:
  if: >-
    ${when}
  runs-on: ${runner}
  timeout-minutes: 10
  permissions: { ${job === "repair" ? "actions: read, " : ""}contents: read, issues: read, pull-requests: read }
  outputs:
    ${indented(outputs.join("\n"), 4)}
  steps:
    - uses: ${action}
    - name: Read the event, if whoever set it off may write
      id: event
      env:
        AGENTAO_FORGE_TOKEN: ${eventToken}
      run: agentao event --outputs "$GITHUB_OUTPUT" > "$RUNNER_TEMP/event.md"
    - uses: ${upload}
      with:
        name: event
        path: ${value("runner.temp")}/event.md`;
}

function modelJob({ job, when }: Workflow, settings: ActionsSettings): string {
  const { forge, action, provider } = settings;
  const { runner, upload, download, beforeModel } = DIALECTS[forge];
  const isReview = job === "review";
  const facts = isReview
    ? [`COMMIT: ${value("github.event.pull_request.head.sha")}`, `BASE: ${value("github.event.pull_request.base.ref")}`]
    : ["kind", "branch", "commit", "fork"].map(fromEvent);
  const steps = [
    `- uses: ${action}`,
    checkOutSteps(forge),
    !isReview && `- uses: ${download}\n  with:\n    name: event\n    path: ${value("runner.temp")}/event`,
    !isReview && `- name: Name the session\n  id: session\n  run: echo "name=${sessionName(job)}" >> "$GITHUB_OUTPUT"`,
    job === "mention" && RESTORE_SESSION[forge],
    `- name: Run the model
  env:
    WORK: ${value("runner.temp")}
    SPECS: ${value("runner.temp")}/specs
    LLM_PROVIDER: ${provider}
    ${provider}_API_KEY: ${value(`secrets.${provider}_API_KEY`)}
    ${provider}_MODEL: ${value(`vars.${provider}_MODEL`)}
    ${provider}_BASE_URL: ${value(`vars.${provider}_BASE_URL`)}
  run: |
    ${indented(beforeModel + RUN_SCRIPTS[job], 4)}`,
    `- uses: ${upload}\n  if: ${value("!cancelled()")}\n  with:\n    name: result\n    path: ${
      value("runner.temp")
    }/result`,
    !isReview && keepSessionSteps(forge),
  ];
  return `model:
  ${isReview ? `if: ${when}` : "needs: event"}
  runs-on: ${runner}
  timeout-minutes: 30
  permissions: { ${job === "mention" ? "actions: read, " : ""}contents: read }
  env:
    ${indented(facts.join("\n"), 4)}
  steps:
    ${indented(steps.filter(Boolean).join("\n"), 4)}`;
}

function fromEvent(name: string): string {
  return `${name.toUpperCase()}: ${value(`needs.event.outputs.${name}`)}`;
}

function checkOutSteps(forge: ActionsSettings["forge"]): string {
  return `- uses: actions/checkout@${forge === "github" ? "v5" : "v4"}
  with:
    ref: ${value("github.event.repository.default_branch")}
    fetch-depth: 0
    persist-credentials: false
- name: Take the specs from the default branch, and check out the commit to work on
  env:
    READ_TOKEN: ${value("github.token")}
  run: |
    cp -R .${forge}/agentao "$RUNNER_TEMP/specs"
    if [ -n "$COMMIT" ]; then
      git -c "credential.helper=!f() { echo username=x-access-token; echo password=\\$READ_TOKEN; }; f" \\
        fetch --quiet origin "$COMMIT"
      git checkout --quiet --detach "$COMMIT"
    fi`;
}

const SESSION_NAME = value("steps.session.outputs.name");
const CACHE_KEY = `${SESSION_NAME}-${value("github.run_id")}`;
const IS_FOLLOW_UP = "env.KIND == 'pull_request' && env.FORK != 'true'";

/** Without the earlier session, the run starts a new one, which still has the pull request's text and files. */
const RESTORE_SESSION = {
  github: `- name: Fetch the branch's last session, but never one that a fork's workflow uploaded
  if: ${IS_FOLLOW_UP}
  continue-on-error: true
  env:
    GH_TOKEN: ${value("github.token")}
    NAME: ${SESSION_NAME}
  run: |
    run=$(gh api "repos/$GITHUB_REPOSITORY/actions/artifacts?name=$NAME" --jq '.artifacts
      | map(select((.expired | not) and .workflow_run.head_repository_id == .workflow_run.repository_id))
      | max_by(.created_at) | .workflow_run.id // empty')
    if [ -n "$run" ]; then gh run download "$run" --name "$NAME" --dir "$RUNNER_TEMP/session"; fi`,
  gitea: `- uses: actions/cache/restore@v4
  if: ${IS_FOLLOW_UP}
  with:
    path: ${value("runner.temp")}/session
    key: ${CACHE_KEY}
    restore-keys: ${SESSION_NAME}-`,
};

function keepSessionSteps(forge: ActionsSettings["forge"]): string {
  const [action, name] = forge === "github"
    ? [DIALECTS.github.upload, `name: ${SESSION_NAME}`]
    : ["actions/cache/save@v4", `key: ${CACHE_KEY}`];
  return `- name: Keep the session of a change, for follow-ups
  id: keep
  run: |
    if [ -s "$RUNNER_TEMP/result/changes.patch" ]; then
      rm -rf "$RUNNER_TEMP/session"
      cp -R "$RUNNER_TEMP/result" "$RUNNER_TEMP/session"
      echo "changed=true" >> "$GITHUB_OUTPUT"
    fi
- uses: ${action}
  if: steps.keep.outputs.changed == 'true'
  with:
    ${name}
    path: ${value("runner.temp")}/session`;
}

function publishJob(job: JobName, { forge, action }: ActionsSettings): string {
  const { runner, download, publishToken } = DIALECTS[forge];
  // Whoever asked is told of a failure too.
  const isAnswer = job === "fix" || job === "mention";
  const variables = [
    `AGENTAO_FORGE_TOKEN: ${publishToken}`,
    `WORK: ${value("runner.temp")}`,
    isAnswer && `OUTCOME: ${value("needs.model.result")}`,
    job === "mention" && fromEvent("kind"),
    job === "repair" && fromEvent("branch"),
  ];
  const condition = isAnswer ? `\n  if: ${value("!cancelled() && needs.event.result == 'success'")}` : "";
  return `publish:
  needs: ${job === "review" ? "model" : "[event, model]"}${condition}
  runs-on: ${runner}
  timeout-minutes: 10
  permissions: { contents: ${job === "review" ? "read" : "write"}, ${
    isAnswer ? "issues: write, " : ""
  }pull-requests: write }
  steps:
    - uses: ${action}
    - uses: ${download}
      with:
        name: result
        path: ${value("runner.temp")}/result
    - name: Publish
      env:
        ${indented(variables.filter(Boolean).join("\n"), 8)}
      run: |
        ${indented(PUBLISH_SCRIPTS[job], 8)}`;
}
