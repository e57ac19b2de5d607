import { findHome } from "../config/places.ts";
import { failureOf } from "../core/errors.ts";
import { type Envelope, envelopeOf } from "./envelope.ts";
import { loadSpec } from "./spec/load.ts";
import type { ResolvedSpec, Spec } from "./spec/types.ts";
import { type PreparedRun, prepareResolvedSpec, type RunOptions, runResolvedSpec } from "./task_run.ts";

/** Runs one task as the binary does, and gives its result. It never rejects: a bad spec is a result too. */
export async function runSpec(spec: Spec | string, options: RunOptions = {}): Promise<Envelope> {
  let resolved: ResolvedSpec;
  try {
    resolved = await resolveSpec(spec, options);
  } catch (error) {
    return envelopeOf({ cwd: Deno.cwd(), error: failureOf(error), duration_ms: 0 });
  }
  return await runResolvedSpec(resolved, options);
}

/**
 * Sets a run up without starting it, so that a host can look at its tools, policy, budget and audit store first. It
 * rejects with an `AgentaoError` if the spec or the configuration cannot be used.
 */
export async function prepareRun(spec: Spec | string, options: RunOptions = {}): Promise<PreparedRun> {
  return await prepareResolvedSpec(await resolveSpec(spec, options), options);
}

function resolveSpec(spec: Spec | string, options: RunOptions): Promise<ResolvedSpec> {
  const processDirectory = Deno.cwd();
  const { environment = Deno.env.toObject(), parameters = {} } = options;
  const source = typeof spec === "string" ? { text: spec, name: "spec", folder: processDirectory } : { value: spec };
  return loadSpec({ source, overrides: {}, parameters, processDirectory, home: findHome(environment) });
}
