import { pricingFrom } from "../config/schemas.ts";
import type { EnvironmentOptions } from "../host/options.ts";
import type { ResolvedSpec } from "./spec/types.ts";

/** A spec's choice of model. */
export function modelOptionsOf(spec: ResolvedSpec): EnvironmentOptions {
  return {
    provider: spec.provider,
    model: spec.model,
    baseUrl: spec.base_url,
    api: spec.api,
    reasoningEffort: spec.reasoning_effort,
    fallbackModels: spec.fallback_models,
  };
}

/** The rest of a spec as the options of an agent. */
export function agentOptionsOf(spec: ResolvedSpec): EnvironmentOptions {
  const { pricing } = spec;
  return {
    workingDirectory: spec.cwd,
    projectInstructions: spec.instructions?.trim() ? spec.instructions : undefined,
    maxContextTokens: spec.context_tokens,
    permissionMode: spec.permission_mode,
    permissions: spec.permissions,
    sandbox: spec.sandbox,
    interactionPolicy: spec.interaction_policy,
    maxIterations: spec.max_iterations,
    budget: spec.budget,
    pricing: pricing && pricingFrom(pricing),
    enabledTools: spec.tools.enabled,
    disableTools: spec.tools.disabled,
    pluginDirectories: spec.plugins,
    mcpServers: spec.mcp_servers,
    replay: spec.replay,
    storage: "local",
  };
}

/** Parameters reach the operator's commands as variables, and are never pasted into one. */
export function parameterVariables({ parameters }: ResolvedSpec): Record<string, string> {
  return Object.fromEntries(
    Object.entries(parameters).map(([name, value]) => [`AGENTAO_PARAM_${name.toUpperCase()}`, value]),
  );
}
