// The shell of each job, which is the same on every forge. All that comes from an event reaches it as a variable:
// KIND, FORK, BRANCH and BASE. SPECS is a copy of the default branch's specs, and WORK a folder outside the checkout.
import type { JobName } from "./settings.ts";

const WITH_EVENT = `--param "event=$WORK/event/event.md" --out "$WORK/result"`;

/** Asks the model, and leaves a result folder. */
export const RUN_SCRIPTS: Readonly<Record<JobName, string>> = {
  fix: `agentao run "$SPECS/fix.yaml" ${WITH_EVENT}`,
  mention: `if [ "$FORK" = true ]; then
  set -- "$SPECS/question.yaml" --isolated
elif [ "$KIND" = pull_request ] && [ -f "$WORK/session/session.jsonl" ]; then
  set -- "$SPECS/mention.yaml" --resume "$WORK/session"
else
  set -- "$SPECS/mention.yaml"
fi
agentao run "$@" ${WITH_EVENT}`,
  repair: `agentao run "$SPECS/repair.yaml" ${WITH_EVENT}`,
  review: `agentao review --base "origin/$BASE" --spec "$SPECS/review.yaml" --out "$WORK/result"`,
};

/** Posts the result folder. OUTCOME is `success` if its run exited 0. */
export const PUBLISH_SCRIPTS: Readonly<Record<JobName, string>> = {
  fix: `if [ "$OUTCOME" = success ]; then form=pull-request; else form=comment; fi
agentao publish "$WORK/result" --as "$form"`,
  mention: `if [ "$OUTCOME" = success ] && [ -s "$WORK/result/changes.patch" ]; then
  if [ "$KIND" = issue ]; then form=pull-request; else form=commit; fi
  agentao publish "$WORK/result" --as "$form"
fi
agentao publish "$WORK/result" --as comment`,
  repair: `agentao publish "$WORK/result" --as pull-request --base "$BRANCH" --branch "agentao/repair-$BRANCH"`,
  review: `agentao publish "$WORK/result" --as review`,
};

/** A shell expression for the name under which the session of a branch is kept. A branch's own name may not be a valid one. */
export function sessionName(job: JobName): string {
  return `agentao-session-$(printf %s "${job === "repair" ? "agentao/repair-" : ""}$BRANCH" | git hash-object --stdin)`;
}
