import { join } from "node:path";
import { withoutUnset } from "../base/json.ts";
import { readUserEnvFile, withFallbacks } from "../config/env_file.ts";
import { findPlaces } from "../config/places.ts";
import { invalidInput } from "../core/errors.ts";
import { findCheckout } from "../os/git/checkout.ts";
import type { ResolvedSpec } from "../run/spec/types.ts";
import { prepareResolvedSpec, type RunOptions } from "../run/task_run.ts";
import { baseInstructions } from "./base_instructions.ts";
import { type ChangedFile, parseChangedFiles } from "./changed_files.ts";
import { History, type ReviewRange } from "./history.ts";
import { planParts, type ReviewPlan } from "./parts.ts";
import { REVIEWER_GUIDANCE } from "./prompt.ts";

/** What the flags of `agentao review` give beside the spec. */
export type ReviewRequest = { base: string; maxParts: number; ignore: readonly string[]; out?: string };

/** All that is settled before a model is asked. `spec` and `options` are those of each part's run. */
export type PreparedReview = {
  spec: ResolvedSpec;
  options: RunOptions;
  model: string;
  range: ReviewRange;
  files: ChangedFile[];
  plan: ReviewPlan;
  warnings: string[];
};

/** Models overlook more in a longer diff, however large their window is. */
const MAX_PART_CHARS = 200_000;

/** These would run the branch's code with more rights, or make no sense where nothing changes. */
const FIELDS_OF_A_RUN = ["setup", "verify", "changes", "candidates", "resume", "output.patch", "output.schema"];

export async function prepareReview(
  given: ResolvedSpec,
  request: ReviewRequest,
  givenOptions: RunOptions,
): Promise<PreparedReview> {
  refuseFieldsOfARun(given);
  const spec = { ...given, cwd: findCheckout(given.cwd)?.top ?? given.cwd };
  const options = await isolatedOptions(spec, givenOptions);
  // This agent asks no model. It lends its sandbox to git, and knows the policy and the window.
  await using reader = await prepareResolvedSpec({ ...spec, replay: false }, { ...options, onEvent: undefined });
  const { agent } = reader;
  await using history = new History(agent, options.signal);
  const range = await history.range(request.base);
  const files = parseChangedFiles(await history.diff(range));
  const plan = planParts(files, {
    ...request,
    // At four characters a token, this is about a quarter of the window. The rest is for reading around the change.
    partChars: Math.min(agent.context.maxTokens, MAX_PART_CHARS),
    mayRead: (path) => agent.mayRead(join(spec.cwd, path)),
  });
  const changedPaths = files.map(({ path }) => path);
  const ofProject = spec.instructions ?? await baseInstructions(agent, history, { base: range.base, changedPaths });
  const instructions = [REVIEWER_GUIDANCE, ofProject].filter(Boolean).join("\n\n");
  const { model: { model }, warnings } = agent;
  return { spec: { ...spec, instructions }, options, model, range, files, plan, warnings };
}

function refuseFieldsOfARun({ setup, output, ...others }: ResolvedSpec): void {
  const set = withoutUnset({
    ...others,
    setup: setup[0],
    "output.patch": output.patch,
    "output.schema": output.schema,
  });
  const field = FIELDS_OF_A_RUN.find((name) => name in set);
  if (field) throw invalidInput(`A review's spec cannot have ${field}. Remove it, or use agentao run`);
}

/** The branch's settings, skills and memories stay out of its review. The user's model settings still count. */
async function isolatedOptions({ cwd }: ResolvedSpec, options: RunOptions): Promise<RunOptions> {
  const { environment = {} } = options;
  const ignoreWarning = () => {};
  const fromFile = await readUserEnvFile(
    findPlaces(cwd, environment, ignoreWarning).agentaoHome,
    environment,
    ignoreWarning,
  );
  return { ...options, isolated: true, environment: withFallbacks(environment, fromFile) };
}
