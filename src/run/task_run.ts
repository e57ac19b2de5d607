import { timeLimit } from "../core/budget.ts";
import { AgentaoError, type Failure, failureOf } from "../core/errors.ts";
import type { EventListener } from "../core/event_stream.ts";
import type { Environment } from "../core/json.ts";
import { failureOfTurn } from "../core/loop.ts";
import type { ModelClient } from "../core/model.ts";
import type { TurnResult } from "../core/turn.ts";
import { type Agentao, buildFromEnvironment } from "../host/agentao.ts";
import type { Checkpoint } from "./changes/checkpoint.ts";
import { ChangeTracker } from "./changes/tracker.ts";
import { type Envelope, envelopeOf, type RunFacts } from "./envelope.ts";
import type { OutputCheck } from "./output_check.ts";
import { agentOptionsOf, modelOptionsOf, parameterVariables } from "./prepare.ts";
import type { ResolvedSpec } from "./spec/types.ts";
import type { Verifier } from "./verifier.ts";

/** What the flags of `agentao run` give beside the spec. */
export type RunOptions = {
  /** Values for the spec's `parameters`. */
  parameters?: Record<string, string>;
  /** Default: the process's. */
  environment?: Environment;
  trustProject?: boolean;
  isolated?: boolean;
  pluginDirectories?: readonly string[];
  /** A replay file to take the model's replies from. */
  playback?: string;
  /** A model of your own, in place of the spec's. */
  llmClient?: ModelClient;
  logFile?: string;
  signal?: AbortSignal;
  onEvent?: EventListener;
};

/** What stands between the model's word and a green exit code. */
type Checks = { tracker: ChangeTracker; output?: OutputCheck; verifier?: Verifier };

/** With a `checkpoint`, a resumed run's changes, patch and protected files count from where the first run began. */
type TaskOptions = RunOptions & { checkpoint?: Checkpoint };

/** Runs a spec from its setup to its patch. However far it gets, the envelope tells all that happened. */
export async function runResolvedSpec(spec: ResolvedSpec, options: TaskOptions): Promise<Envelope> {
  const startedAt = performance.now();
  let facts: Omit<RunFacts, "duration_ms">;
  try {
    const checks: Checks = await checksFor(spec, options, () => agent);
    await using agent = await agentFor(spec, options, checks);
    facts = await conclude(agent, checks, await carryOut(agent, spec, options.signal));
  } catch (error) {
    facts = { cwd: spec.cwd, model: spec.model, error: failureOf(error) };
  }
  return envelopeOf({ ...facts, duration_ms: Math.round(performance.now() - startedAt) });
}

async function checksFor(
  spec: ResolvedSpec,
  { logFile, checkpoint }: TaskOptions,
  agent: () => Agentao,
): Promise<Checks> {
  const { verify, output: { schema, patch } } = spec;
  const tracker = new ChangeTracker({ agent, workingDirectory: spec.cwd, patch, logFile, checkpoint });
  return {
    tracker,
    output: schema && new (await import("./output_check.ts")).OutputCheck(schema),
    verifier: verify && new (await import("./verifier.ts")).Verifier({
      ...verify,
      checkpoint,
      agent,
      env: parameterVariables(spec),
      beforeCommands: (signal) => tracker.watch("all", signal),
    }),
  };
}

async function agentFor(spec: ResolvedSpec, options: RunOptions, checks: Checks): Promise<Agentao> {
  const { environment, trustProject, isolated, logFile, onEvent } = options;
  const playback = options.playback === undefined
    ? undefined
    : await (await import("../store/replay/playback.ts")).loadPlayback(options.playback);
  const llmClient = playback?.model ?? options.llmClient;
  const agent = await buildFromEnvironment({
    ...agentOptionsOf(spec),
    ...llmClient ? { llmClient } : modelOptionsOf(spec),
    pluginDirectories: [...options.pluginDirectories ?? [], ...spec.plugins],
    // The commands come last, so that what they pass is what the run leaves.
    extensions: [checks.tracker, checks.output, checks.verifier].filter((check) => check !== undefined),
    environment,
    trustProject,
    isolated,
    logFile,
  });
  for (const listener of [playback?.listener, onEvent]) if (listener) agent.subscribe(listener);
  return agent;
}

type Outcome = { turn?: TurnResult; error?: Failure };

async function carryOut(agent: Agentao, spec: ResolvedSpec, stop = new AbortController().signal): Promise<Outcome> {
  using deadline = timeLimit(agent.budget.timeMs, stop);
  const { signal } = deadline;
  try {
    if (spec.verify) agent.requireCommands();
    if (spec.resume !== undefined) await agent.resume(spec.resume);
    if (spec.setup.length > 0) await runSetup(agent, spec, signal);
    const { skills } = await agent.start({ signal });
    for (const name of spec.skills) skills.activate(name);
    const attached = spec.attachments.length > 0
      ? await (await import("./attachments.ts")).readAttachments(agent, spec.attachments)
      : undefined;
    const prompt = attached?.text ? `${spec.prompt}\n\n${attached.text}` : spec.prompt;
    return { turn: await agent.runTurn(prompt, { signal, images: attached?.images }) };
  } catch (thrown) {
    const error = failureOfTurn(thrown, signal);
    return { error: { ...error, message: agent.mask(error.message) } };
  }
}

async function runSetup(agent: Agentao, spec: ResolvedSpec, signal: AbortSignal): Promise<void> {
  const reports = await agent.runCommands({
    stage: "setup",
    commands: spec.setup,
    env: parameterVariables(spec),
    signal,
  });
  const failed = reports.find(({ exitCode }) => exitCode !== 0);
  if (!failed) return;
  const message = `The setup command "${failed.command}" ${failed.ending}\n${failed.output}`.trimEnd();
  throw new AgentaoError({ type: "setup_failed", message });
}

async function conclude(agent: Agentao, checks: Checks, outcome: Outcome): Promise<Omit<RunFacts, "duration_ms">> {
  await agent.endProcesses();
  const { changes, problem } = await checks.tracker.finish();
  await checks.verifier?.finish();
  if (problem && (outcome.error ?? outcome.turn?.error)) agent.warn(problem);
  const enforcement = await agent.enforcement();
  const error = outcome.error ?? (problem ? { type: "runtime_error" as const, message: problem } : undefined);
  await agent.close({ error: outcome.turn?.error ?? error });
  return {
    turn: outcome.turn,
    error,
    session_id: agent.sessionId,
    cwd: agent.workingDirectory,
    model: agent.model.model,
    output: checks.output?.output,
    replay_path: agent.replay?.path,
    warnings: agent.warnings,
    changes,
    verification: checks.verifier?.verification,
    enforcement,
    audit_head: agent.replay?.head,
  };
}
