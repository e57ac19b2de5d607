import type { Environment } from "../base/json.ts";
import { once } from "../base/once.ts";
import type { BudgetLimits } from "../core/budget.ts";
import { failureOf, invalidInput } from "../core/errors.ts";
import type { EventListener } from "../core/event_stream.ts";
import type { AuditStore } from "../core/ports/audit.ts";
import type { ModelClient } from "../core/ports/model.ts";
import type { ActivePermissions } from "../core/ports/permissions.ts";
import type { Tool } from "../core/tool.ts";
import { type Agentao, buildFromEnvironment } from "../host/agentao.ts";
import { type Envelope, envelopeOf, type RunFacts } from "./envelope.ts";
import type { SharedSetup } from "./shared_setup.ts";
import { toAgentOptions, toModelOptions } from "./spec/agent_options.ts";
import type { ResolvedSpec } from "./spec/types.ts";
import { attachTaskTools, runSharedSetup, runTask, type TaskSettings } from "./task.ts";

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
  /** Holds `.agentao/replays` in place of the workspace. */
  replayRoot?: string;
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

export type TaskOptions =
  & RunOptions
  & Pick<
    TaskSettings,
    "extend" | "checkpoint" | "isOthersChange" | "isSetUp" | "startsFrom" | "sharesWritable" | "countsLines"
  >
  & {
    /** Another agent publishes this run's events, so it keeps no log, replay or trace of its own. */
    isRelayed?: boolean;
    /** The try of the recording that `playback` repeats. */
    playbackTry?: number;
  };

/** Runs a spec from its setup to its patch. However far it gets, the envelope tells all that happened. */
export async function runResolvedSpec(spec: ResolvedSpec, options: TaskOptions): Promise<Envelope> {
  if (spec.candidates) return await (await import("./candidates/start.ts")).runCandidates(spec, options);
  return await timedEnvelope(spec, async () => {
    const { agent, run } = await buildTask(spec, options);
    await using _agent = agent;
    return await run();
  });
}

/** Runs only `setup` and `verify.before`. Unless `shared` is complete afterwards, the envelope is the run's result. */
export function setUpOnce(spec: ResolvedSpec, shared: SharedSetup, options: TaskOptions): Promise<Envelope> {
  return timedEnvelope(spec, async () => {
    await using agent = (await buildTask(spec, options)).agent;
    return await runSharedSetup(agent, spec, shared, options);
  });
}

export async function prepareResolvedSpec(spec: ResolvedSpec, options: RunOptions): Promise<PreparedRun> {
  if (spec.candidates) throw invalidInput("A run with candidates has one agent for each try. Use runSpec for it");
  const { agent, run } = await buildTask(spec, options);
  return {
    agent,
    tools: agent.offeredTools(),
    policy: agent.activePermissions(),
    budget: agent.budget,
    audit: agent.storage.audit,
    run: once(() => timedEnvelope(spec, () => run().finally(() => agent.close()))),
    [Symbol.asyncDispose]: () => agent.close(),
  };
}

type UntimedFacts = Omit<RunFacts, "duration_ms">;

async function timedEnvelope(spec: ResolvedSpec, work: () => Promise<UntimedFacts>): Promise<Envelope> {
  const startedAt = performance.now();
  const facts = await work().catch((error) => ({ cwd: spec.cwd, model: spec.model, error: failureOf(error) }));
  return envelopeOf({ ...facts, duration_ms: Math.round(performance.now() - startedAt) });
}

export async function buildTask(
  spec: ResolvedSpec,
  options: TaskOptions,
): Promise<{ agent: Agentao; run(): Promise<UntimedFacts> }> {
  const { environment, trustProject, isolated, logFile, onEvent } = options;
  const playback = options.playback === undefined
    ? undefined
    : await (await import("../records/replay/playback.ts")).loadPlayback(options.playback, options.playbackTry);
  const llmClient = playback?.model ?? options.llmClient;
  const agent = await buildFromEnvironment({
    ...toAgentOptions(spec),
    ...llmClient ? { llmClient } : toModelOptions(spec),
    pluginDirectories: [...options.pluginDirectories ?? [], ...spec.plugins],
    environment,
    trustProject,
    isolated,
    ...options.isRelayed ? { replay: false, traces: false } : { logFile, replayRoot: options.replayRoot },
  });
  await agent.requirePrices().catch(async (error) => {
    await agent.close();
    throw error;
  });
  await attachTaskTools(agent, spec);
  for (const listener of [playback?.listener, onEvent]) if (listener) agent.subscribe(listener);
  async function run(): Promise<UntimedFacts> {
    const facts = await runTask(agent, spec, { ...options, hasMoreReplies: playback?.hasMoreReplies });
    // The checks may have passed only thanks to a process that a fresh checkout would lack, so they prove nothing.
    return spec.keep_processes ? { ...facts, proof: undefined, kept_processes: await agent.keptProcesses() } : facts;
  }
  return { agent, run };
}
