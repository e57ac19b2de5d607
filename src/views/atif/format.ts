// The part of Harbor's Agent Trajectory Interchange Format that we write. Harbor refuses any other key.
import type { JsonObject } from "../../base/json.ts";

export const ATIF_VERSION = "ATIF-v1.7";

/** The place for what the format has no field for. */
type Extra = Record<string, unknown>;

export type Trajectory = {
  schema_version: typeof ATIF_VERSION;
  session_id?: string;
  trajectory_id?: string;
  agent: { name: string; version: string; model_name?: string; tool_definitions?: JsonObject[] };
  steps: (AtifStep & { step_id: number })[];
  notes?: string;
  final_metrics: FinalMetrics;
  extra?: Extra;
  subagent_trajectories?: Trajectory[];
};

/** Only a step of the agent may have a model, reasoning, calls or metrics. */
export type AtifStep = {
  timestamp?: string;
  source: "system" | "user" | "agent";
  model_name?: string;
  message: string;
  reasoning_content?: string;
  tool_calls?: { tool_call_id: string; function_name: string; arguments: JsonObject; extra?: Extra }[];
  observation?: { results: ObservationResult[] };
  metrics?: Metrics;
  llm_call_count?: number;
  extra?: Extra;
};

export type ObservationResult = {
  source_call_id?: string;
  content?: string;
  subagent_trajectory_ref?: { trajectory_id: string }[];
  extra?: Extra;
};

export type Metrics = {
  prompt_tokens: number;
  completion_tokens: number;
  cached_tokens: number;
  cost_usd?: number;
  extra?: Extra;
};

export type FinalMetrics = {
  total_prompt_tokens?: number;
  total_completion_tokens?: number;
  total_cached_tokens?: number;
  total_cost_usd?: number;
  total_steps: number;
};
