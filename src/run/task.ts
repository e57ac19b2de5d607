import { abortsAfter } from "../base/time.ts";
import { timeLimit } from "../core/budget.ts";
import { AgentaoError, type Failure, messageOf } from "../core/errors.ts";
import type { Extension } from "../core/extension.ts";
import { failureOfTurn } from "../core/loop.ts";
import type { TurnResult } from "../core/turn.ts";
import type { Agentao } from "../host/agentao.ts";
import { tryLstat } from "../os/files.ts";
import type { Checkpoint } from "./changes/checkpoint.ts";
import { ChangeTracker } from "./changes/tracker.ts";
import type { OutputCheck } from "./checks/output_check.ts";
import type { Verifier } from "./checks/verifier.ts";
import type { RunFacts } from "./envelope.ts";
import { runStage } from "./operator_stages.ts";
import { journalFolder } from "./proof/journal_folder.ts";
import type { Workspace } from "./proof/workspace.ts";
import type { SharedSetup } from "./shared_setup.ts";
import type { ResolvedSpec } from "./spec/types.ts";

export type TaskSettings = {
  logFile?: string;
  signal?: AbortSignal;
  /** Keeps what a resumed run needs, in place of the session's own folder. The task is then one of several. */
  checkpoint?: Checkpoint;
  /** The run goes on where an interrupted one stopped, after that one's setup. */
  isSetUp?: boolean;
  /**
   * The folder of a `SharedSetup`, whose `setup` and `verify.before` count as this run's. It needs a `checkpoint`, which
   * gets a copy of the base unless the run is resumed.
   */
  startsFrom?: string;
  /** Other runs may be using the folders of `sandbox.writable`. Default: true with a `checkpoint`. */
  sharesWritable?: boolean;
  /** Whether a change to this real path cannot be the run's, and so is left out of its changes. */
  isOthersChange?(path: string): boolean;
  /** The result says how many lines the change has. */
  countsLines?: boolean;
  /** False once a recording that stands in for the model has run out. */
  hasMoreReplies?(): boolean;
  /** Makes further extensions for each agent of the run. They are asked after the verifier, so none may change what it passed. */
  extend?(agent: Agentao, checks: Checks): Extension[];
};

/** The extensions that check a run's result. */
export type Checks = { tracker: ChangeTracker; workspace?: Workspace; output?: OutputCheck; verifier?: Verifier };

type TaskEnding = Pick<RunFacts, "turn" | "error" | "answer"> & {
  /** No patch is written: the work is left to other runs, or the session to resume was not found. */
  keepsPatch?: boolean;
};

/** How long a run that was stopped may still take to find its changes and write its patch. */
const GRACE_MS = 3_000;

const NOTHING_TO_DO = "The checks already pass, so there was nothing to do.";

/** Carries a spec out on its agent, from the setup to the patch, and closes the agent. */
export async function runTask(
  agent: Agentao,
  spec: ResolvedSpec,
  settings: TaskSettings,
): Promise<Omit<RunFacts, "duration_ms">> {
  using deadline = timeLimit(agent.budget.timeMs, settings.signal ?? new AbortController().signal);
  const checks = await attachChecks(agent, spec, settings);
  await using _tracker = checks.tracker;
  const ending = await carryOut(agent, spec, checks, { ...settings, signal: deadline.signal });
  const hasSucceeded = ending.turn !== undefined && !ending.turn.error;
  const changedLines = settings.countsLines && hasSucceeded ? await countLines(checks.tracker) : undefined;
  return { ...await conclude(agent, checks, ending, deadline.signal), changed_lines: changedLines };
}

/**
 * Carries a spec out as far as `setup` and `verify.before`, and closes the agent. If there is work left for the model,
 * `shared` is then complete, and any number of runs can start from it. Otherwise the facts are those of a whole run.
 */
export async function runSharedSetup(
  agent: Agentao,
  spec: ResolvedSpec,
  shared: SharedSetup,
  settings: TaskSettings,
): Promise<Omit<RunFacts, "duration_ms">> {
  using deadline = timeLimit(agent.budget.timeMs, settings.signal ?? new AbortController().signal);
  const { signal } = deadline;
  const checks = await attachChecks(agent, spec, { ...settings, checkpoint: shared.base });
  const { tracker, workspace, verifier } = checks;
  await using _tracker = tracker;
  let ending: TaskEnding = {};
  try {
    await recoverFromKill(agent);
    if (spec.verify) agent.requireCommands();
    await tracker.removeOldPatch();
    const isSetUp = settings.startsFrom !== undefined &&
      await takeUpSetup(agent, spec, checks, settings.startsFrom, shared.base);
    if (spec.setup.length > 0 && !isSetUp) await setUp(agent, spec, checks, signal);
    const isRepeated = shared.isBoundToTemp(agent);
    if (await verifier?.checkBefore(signal) === false) ending = { answer: NOTHING_TO_DO };
    else {
      if (hasChecks(spec)) (await tracker.watch("all", signal)).save();
      shared.save(agent, { isRepeated, failedBefore: verifier?.failedBefore, beginnings: workspace?.beginnings });
      ending = { keepsPatch: true };
    }
  } catch (thrown) {
    ending = { error: maskedFailure(agent, thrown, signal) };
  }
  return await conclude(agent, checks, ending, signal);
}

/** Gives the agent the tools that come with the spec's checks. Call it before `runTask`. */
export async function attachTaskTools(agent: Agentao, spec: ResolvedSpec): Promise<void> {
  if (hasChecks(spec) || spec.auto) agent.addTool((await import("./checks/give_up.ts")).GIVE_UP);
}

function hasChecks({ verify, changes, output }: ResolvedSpec): boolean {
  return Boolean(verify || changes || output.patch);
}

/** A run loads only the checks that its spec asks for. */
async function attachChecks(agent: Agentao, spec: ResolvedSpec, settings: TaskSettings): Promise<Checks> {
  const { logFile, checkpoint, sharesWritable = checkpoint !== undefined, hasMoreReplies = () => true } = settings;
  const { verify, changes, output: { schema, patch } } = spec;
  const patchPath = patch && (await import("./changes/patch/patch_file.ts")).resolvePatchPath(patch, spec.cwd);
  const keepsContents = Boolean(
    patch || settings.countsLines || verify?.protect.length || changes?.max_lines !== undefined,
  );
  const tracker = new ChangeTracker({
    agent,
    patchPath,
    logFile,
    checkpoint,
    keepsContents,
    isOthersChange: settings.isOthersChange,
    onlyListsChanges: !hasChecks(spec),
    ignore: changes?.ignore ?? [],
  });
  const output = schema && new (await import("./checks/output_check.ts")).OutputCheck(schema);
  const workspace = verify &&
    new (await import("./proof/workspace.ts")).Workspace({
      agent,
      spec,
      tracker,
      sharesWritable,
    });
  const verifier = hasChecks(spec)
    ? new (await import("./checks/verifier.ts")).Verifier({
      agent,
      spec,
      tracker,
      workspace,
      checkpoint,
      mayAskAgain: hasMoreReplies,
    })
    : undefined;
  // The verifier comes last, so that what it passes is what the run leaves.
  const checks = { tracker, workspace, output, verifier };
  const extensions = [tracker, output, verifier, ...settings.extend?.(agent, checks) ?? []];
  agent.attach({ extensions: extensions.filter((extension) => extension !== undefined) });
  return checks;
}

async function carryOut(
  agent: Agentao,
  spec: ResolvedSpec,
  checks: Checks,
  settings: TaskSettings & { signal: AbortSignal },
): Promise<TaskEnding> {
  const { tracker, workspace, verifier } = checks;
  const { signal } = settings;
  let keepsPatch = spec.resume !== undefined;
  try {
    await recoverFromKill(agent);
    if (spec.verify) agent.requireCommands();
    if (spec.resume !== undefined) await agent.resume(spec.resume);
    const isSetUp = settings.startsFrom === undefined
      ? settings.isSetUp
      : await takeUpSetup(agent, spec, checks, settings.startsFrom, settings.checkpoint!);
    if (spec.resume !== undefined) {
      await tracker.resume(signal);
      await workspace?.resume(signal);
      tracker.checkpoint?.remove("uncarried");
    }
    keepsPatch = false;
    await tracker.removeOldPatch();
    if (spec.setup.length > 0 && !isSetUp) await setUp(agent, spec, checks, signal);
    if (await verifier?.checkBefore(signal) === false) return { answer: NOTHING_TO_DO };
    tracker.beginWork();
    return { turn: await askModel(agent, spec, signal) };
  } catch (thrown) {
    return { error: maskedFailure(agent, thrown, signal), keepsPatch };
  }
}

function maskedFailure(agent: Agentao, thrown: unknown, signal: AbortSignal): Failure {
  const error = failureOfTurn(thrown, signal);
  return { ...error, message: agent.mask(error.message) };
}

/** Starts from the setup that another run did, and says whether that spares this run its own. */
async function takeUpSetup(
  agent: Agentao,
  spec: ResolvedSpec,
  { workspace, verifier }: Checks,
  folder: string,
  checkpoint: Checkpoint,
): Promise<boolean> {
  const shared = new (await import("./shared_setup.ts")).SharedSetup(folder);
  const { failedBefore, beginnings } = shared.facts;
  if (spec.resume === undefined) {
    shared.copyBaseTo(checkpoint);
    if (verifier) verifier.failedBefore = failedBefore;
  }
  if (beginnings) workspace?.startFrom(beginnings);
  await shared.copyCachesTo(agent);
  return !shared.isRepeated;
}

/** The checks have just passed, so nothing has been written since the last look. */
async function countLines(tracker: ChangeTracker): Promise<number> {
  return (await (await tracker.watch([])).patch()).changedLines;
}

async function recoverFromKill(agent: Agentao): Promise<void> {
  const folder = journalFolder(agent.surroundings);
  if (!folder || !tryLstat(folder)) return;
  (await import("./proof/set_aside.ts")).recoverSetAside(agent);
}

async function setUp(
  agent: Agentao,
  spec: ResolvedSpec,
  { tracker, workspace }: Checks,
  signal: AbortSignal,
): Promise<void> {
  async function runSetup(): Promise<void> {
    const failed = (await runStage(agent, spec, "setup", signal)).find(({ exitCode }) => exitCode !== 0);
    if (!failed) return;
    const message = `The setup command "${failed.command}" ${failed.ending}\n${failed.output}`.trimEnd();
    throw new AgentaoError({ type: "setup_failed", message });
  }
  if (spec.verify || spec.output.patch) await tracker.watch("all", signal);
  const tracked = () => tracker.asSetup(runSetup, signal);
  await (workspace ? workspace.setUp(tracked, signal) : tracked());
}

async function askModel(agent: Agentao, spec: ResolvedSpec, signal: AbortSignal): Promise<TurnResult> {
  const { skills } = await agent.start({ signal });
  for (const name of spec.skills) skills.activate(name);
  const attached = spec.attachments.length > 0
    ? await (await import("./attachments.ts")).readAttachments(agent, spec.attachments)
    : undefined;
  const prompt = attached?.text ? `${spec.prompt}\n\n${attached.text}` : spec.prompt;
  return await agent.runTurn(prompt, { signal, images: attached?.images });
}

async function conclude(
  agent: Agentao,
  checks: Checks,
  ending: TaskEnding,
  signal: AbortSignal,
): Promise<Omit<RunFacts, "duration_ms">> {
  const { tracker, verifier, output } = checks;
  await agent.endProcesses();
  using grace = abortsAfter(signal, GRACE_MS);
  const { changes, problem } = ending.keepsPatch ? { changes: [] } : await tracker.finish(grace.signal);
  await verifier?.finish(grace.signal).catch((error) =>
    agent.warn(`The state for a later run was not saved: ${messageOf(error)}`)
  );
  const earlier = ending.turn?.error ?? ending.error;
  if (problem && (earlier || grace.signal.aborted)) agent.warn(problem);
  const late: Failure | undefined = problem ? failureOfTurn(new Error(problem), grace.signal) : undefined;
  const error = earlier ?? late;
  const enforcement = await agent.enforcement();
  await agent.close({ error });
  return {
    turn: ending.turn,
    answer: ending.answer,
    error,
    session_id: agent.sessionId,
    cwd: agent.workingDirectory,
    model: agent.model.model,
    output: output?.output,
    replay_path: agent.replay?.path,
    warnings: agent.warnings,
    changes,
    verification: verifier?.verification,
    proof: verifier?.proof,
    enforcement,
    audit_head: agent.replay?.head,
  };
}
