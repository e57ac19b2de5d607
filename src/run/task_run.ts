import type { Environment } from "../base/json.ts";
import { once } from "../base/once.ts";
import { type BudgetLimits, timeLimit } from "../core/budget.ts";
import { AgentaoError, type Failure, failureOf } from "../core/errors.ts";
import type { EventListener } from "../core/event_stream.ts";
import { failureOfTurn } from "../core/loop.ts";
import type { AuditStore } from "../core/ports/audit.ts";
import type { ModelClient } from "../core/ports/model.ts";
import type { ActivePermissions } from "../core/ports/permissions.ts";
import type { Tool } from "../core/tool.ts";
import type { TurnResult } from "../core/turn.ts";
import { type Agentao, buildFromEnvironment } from "../host/agentao.ts";
import type { Checkpoint } from "./changes/checkpoint.ts";
import { ChangeTracker } from "./changes/tracker.ts";
import type { OutputCheck } from "./checks/output_check.ts";
import type { Verifier } from "./checks/verifier.ts";
import { type Envelope, envelopeOf, type RunFacts } from "./envelope.ts";
import { parameterVariables, toAgentOptions, toModelOptions } from "./spec/agent_options.ts";
import type { ResolvedSpec } from "./spec/types.ts";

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

/** A run that has been set up but not started: no command has run, and no model has been asked. */
export type PreparedRun = AsyncDisposable & {
  readonly agent: Agentao;
  /** The tools that the model would be offered. Those of MCP servers, skills and sub-agents come with the start. */
  readonly tools: readonly Tool[];
  /** The mode, and the rules in the order in which they are tried. */
  readonly policy: ActivePermissions;
  /** What the run may spend, after a managed policy's ceilings. */
  readonly budget: BudgetLimits;
  /** Where the run's replay goes. Absent in an isolated run, which keeps no state. */
  readonly audit?: AuditStore;
  /** Carries the run out, once, and closes the agent. It never rejects: a failure is a result too. */
  run(): Promise<Envelope>;
};

/** The extensions that check a run's result. */
type Checks = { tracker: ChangeTracker; output?: OutputCheck; verifier?: Verifier };

/** With a `checkpoint`, a resumed run's changes, patch and protected files count from where the first run began. */
type TaskOptions = RunOptions & { checkpoint?: Checkpoint };

/** Runs a spec from its setup to its patch. However far it gets, the envelope tells all that happened. */
export function runResolvedSpec(spec: ResolvedSpec, options: TaskOptions): Promise<Envelope> {
  return timedEnvelope(spec, async () => {
    await using agent = await buildAgent(spec, options);
    return await runTask(agent, spec, options);
  });
}

export async function prepareResolvedSpec(spec: ResolvedSpec, options: RunOptions): Promise<PreparedRun> {
  const agent = await buildAgent(spec, options);
  return {
    agent,
    tools: agent.offeredTools(),
    policy: agent.activePermissions(),
    budget: agent.budget,
    audit: agent.storage.audit,
    run: once(() => timedEnvelope(spec, () => runTask(agent, spec, options).finally(() => agent.close()))),
    [Symbol.asyncDispose]: () => agent.close(),
  };
}

type UntimedFacts = Omit<RunFacts, "duration_ms">;

async function timedEnvelope(spec: ResolvedSpec, work: () => Promise<UntimedFacts>): Promise<Envelope> {
  const startedAt = performance.now();
  const facts = await work().catch((error) => ({ cwd: spec.cwd, model: spec.model, error: failureOf(error) }));
  return envelopeOf({ ...facts, duration_ms: Math.round(performance.now() - startedAt) });
}

async function buildAgent(spec: ResolvedSpec, options: RunOptions): Promise<Agentao> {
  const { environment, trustProject, isolated, logFile, onEvent } = options;
  const playback = options.playback === undefined
    ? undefined
    : await (await import("../records/replay/playback.ts")).loadPlayback(options.playback);
  const llmClient = playback?.model ?? options.llmClient;
  const agent = await buildFromEnvironment({
    ...toAgentOptions(spec),
    ...llmClient ? { llmClient } : toModelOptions(spec),
    pluginDirectories: [...options.pluginDirectories ?? [], ...spec.plugins],
    environment,
    trustProject,
    isolated,
    logFile,
  });
  for (const listener of [playback?.listener, onEvent]) if (listener) agent.subscribe(listener);
  return agent;
}

async function runTask(agent: Agentao, spec: ResolvedSpec, options: TaskOptions): Promise<UntimedFacts> {
  const checks = await attachChecks(agent, spec, options);
  return await conclude(agent, checks, await carryOut(agent, spec, options.signal));
}

async function attachChecks(agent: Agentao, spec: ResolvedSpec, { logFile, checkpoint }: TaskOptions): Promise<Checks> {
  const { verify, output: { schema, patch } } = spec;
  const tracker = new ChangeTracker({ agent, workingDirectory: spec.cwd, patch, logFile, checkpoint });
  const output = schema && new (await import("./checks/output_check.ts")).OutputCheck(schema);
  const verifier = verify && new (await import("./checks/verifier.ts")).Verifier({
    ...verify,
    checkpoint,
    agent,
    env: parameterVariables(spec),
    beforeCommands: (signal) => tracker.watch("all", signal),
  });
  // The commands come last, so that what they pass is what the run leaves.
  agent.attach({ extensions: [tracker, output, verifier].filter((check) => check !== undefined) });
  return { tracker, output, verifier };
}

type TaskEnding = { turn?: TurnResult; error?: Failure };

async function carryOut(agent: Agentao, spec: ResolvedSpec, stop = new AbortController().signal): Promise<TaskEnding> {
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

async function conclude(agent: Agentao, checks: Checks, ending: TaskEnding): Promise<UntimedFacts> {
  await agent.endProcesses();
  const { changes, problem } = await checks.tracker.finish();
  await checks.verifier?.finish();
  if (problem && (ending.error ?? ending.turn?.error)) agent.warn(problem);
  const enforcement = await agent.enforcement();
  const error = ending.error ?? (problem ? { type: "runtime_error" as const, message: problem } : undefined);
  await agent.close({ error: ending.turn?.error ?? error });
  return {
    turn: ending.turn,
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
