// The pipeline for GitLab CI.
import { VERSION } from "../../base/version.ts";
import { PUBLISH_SCRIPTS, RUN_SCRIPTS, sessionName } from "./scripts.ts";
import { indented, type JobName, LABEL, MENTION } from "./settings.ts";

const WEBHOOK_JOBS = ["fix", "mention", "review"] as const;

/** A jq program that names the job for a webhook's payload, or prints nothing. */
const CHOOSE_JOB = `def labelled: any(.[]?; .title == "${LABEL}");
.object_attributes as $it
| if .object_kind == "issue" and (.changes.labels.current | labelled) and (.changes.labels.previous | labelled | not)
  then "fix"
  elif .object_kind == "note" and (.issue or .merge_request) and $it.action != "update"
    and ($it.note | ascii_downcase | contains("${MENTION}"))
  then "mention"
  elif .object_kind == "merge_request" and ($it.draft | not)
    and ($it.action == "open" or $it.action == "reopen" or $it.oldrev or .changes.draft)
  then "review"
  else empty end`;

const INSTALL = `if ! command -v agentao > /dev/null; then
  folder=$(mktemp -d)
  name="agentao-${VERSION}-$(uname -m)-unknown-linux-gnu"
  for file in "$name.tar.gz" SHA256SUMS; do
    curl --fail --silent --show-error --location --retry 3 --output "$folder/$file" "\${AGENTAO_RELEASE_URL:?}/$file"
  done
  (cd "$folder" && grep -F " $name.tar.gz" SHA256SUMS | sha256sum --check) || exit 1
  tar -xzf "$folder/$name.tar.gz" -C "$folder"
  PATH="$folder/$name:$PATH"
fi`;

const READ_FACTS = `fact() { sed -n "s/^$1=//p" "$WORK/event/facts"; }
JOB=$(fact job) KIND=$(fact kind) BRANCH=$(fact branch)
if [ -z "$JOB" ]; then exit 0; fi`;

/** Artifacts and caches live in the checkout, where a branch could ship files of their names. */
const BEFORE_MODEL = `if [ -n "\${AGENTAO_FORGE_TOKEN:-}" ]; then
  echo "Limit the variable AGENTAO_FORGE_TOKEN to the environment agentao-forge: this job must not have it" >&2
  exit 2
fi
WORK=$(mktemp -d)
SPECS="$WORK/specs"
cp -R .gitlab/agentao "$SPECS"`;

const KEEP_RESULT = `rm -rf agentao-work agentao-session
mkdir agentao-work
cp -R "$WORK/event" "$WORK/result" agentao-work/
if [ "$code" = 0 ]; then echo outcome=success >> agentao-work/event/facts; fi`;

function cases(scripts: Readonly<Record<JobName, string>>): string {
  const branches = WEBHOOK_JOBS.map((job) => `${job})\n  ${indented(scripts[job], 2)}\n  ;;`);
  return `case $JOB in\n  ${indented(branches.join("\n"), 2)}\nesac`;
}

/** One file, for the project's `.gitlab-ci.yml` to include. */
export function pipelineText(): string {
  const block = (script: string) => `- |\n      ${indented(script, 6)}`;
  return `# Fixes an issue with the label "${LABEL}", answers "${MENTION}", reviews merge requests, and repairs the default branch.
# A webhook starts the first three on the default branch, so no other branch can change what they do.
# The jobs with the model have no token that can write, and the jobs with the token check nothing out.
.agentao:
  # It needs git, curl and jq, and for the model's jobs the project's own tools.
  image: $AGENTAO_IMAGE
  inherit: { default: [tags] }
  timeout: 30m
  before_script:
    ${block(INSTALL)}

.agentao-forge:
  extends: .agentao
  environment: { name: agentao-forge, action: access }
  variables: { GIT_STRATEGY: empty }

.agentao-model:
  extends: .agentao
  environment: { name: agentao-model, action: access }
  variables: { GIT_STRATEGY: clone, GIT_DEPTH: "0" }
  artifacts: { when: always, paths: [agentao-work/], expire_in: 30 days }

.agentao-webhook:
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "trigger" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $TRIGGER_PAYLOAD

agentao-event:
  extends: [.agentao-forge, .agentao-webhook]
  needs: []
  script:
    ${
    block(`mkdir -p agentao-work/event
cd agentao-work/event
job=$(jq -r '${indented(CHOOSE_JOB, 2)}' "$TRIGGER_PAYLOAD")
echo "job=$job" > facts
case $job in
  fix | mention) agentao event --outputs facts > event.md ;;
  review) jq -r '.object_attributes | "commit=\\(.last_commit.id)", "base=\\(.target_branch)"' "$TRIGGER_PAYLOAD" >> facts ;;
esac
BRANCH=$(sed -n 's/^branch=//p' facts)
echo "AGENTAO_SESSION=${sessionName("fix")}" > session.env`)
  }
  artifacts:
    paths: [agentao-work/]
    reports: { dotenv: agentao-work/event/session.env }
    expire_in: 1 day

agentao-model:
  extends: [.agentao-model, .agentao-webhook]
  needs: [agentao-event]
  cache: { key: $AGENTAO_SESSION, paths: [agentao-session/] }
  script:
    ${
    block(`${BEFORE_MODEL}
cp -R agentao-work/event "$WORK/event"
${READ_FACTS}
FORK=$(fact fork) COMMIT=$(fact commit) BASE=$(fact base)
rm -rf agentao-work
if [ -d agentao-session ]; then mv agentao-session "$WORK/session"; fi
if [ -n "$COMMIT" ]; then
  git fetch --quiet origin "$COMMIT" "+refs/heads/$BASE:refs/remotes/origin/$BASE"
  git checkout --quiet --detach "$COMMIT"
fi
code=0
${cases(RUN_SCRIPTS)} || code=$?
${KEEP_RESULT}
if [ "$code" = 0 ] && [ -s "$WORK/result/changes.patch" ]; then
  cp -R "$WORK/result" agentao-session
elif [ -d "$WORK/session" ]; then
  cp -R "$WORK/session" agentao-session
fi
exit "$code"`)
  }

agentao-publish:
  extends: [.agentao-forge, .agentao-webhook]
  needs: [agentao-model]
  when: always
  script:
    ${
    block(`WORK=agentao-work
if [ ! -d "$WORK/result" ]; then exit 0; fi
${READ_FACTS}
OUTCOME=$(fact outcome)
${cases(PUBLISH_SCRIPTS)}`)
  }

# GitLab lets no pipeline's webhook start another, so the repair is the last stage of the pipeline that failed.
.agentao-repair:
  stage: .post
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

agentao-repair:
  extends: [.agentao-model, .agentao-repair]
  when: on_failure
  dependencies: []
  script:
    ${
    block(`${BEFORE_MODEL}
mkdir "$WORK/event"
echo "The pipeline of commit $CI_COMMIT_SHA failed." > "$WORK/event/event.md"
code=0
${RUN_SCRIPTS.repair} || code=$?
${KEEP_RESULT}
exit "$code"`)
  }

agentao-repair-publish:
  extends: [.agentao-forge, .agentao-repair]
  needs: [agentao-repair]
  script:
    ${block(`WORK=agentao-work BRANCH=$CI_COMMIT_BRANCH\n${PUBLISH_SCRIPTS.repair}`)}
`;
}
