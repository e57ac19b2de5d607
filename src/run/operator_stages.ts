import type { Agentao } from "../host/agentao.ts";
import type { CommandReport } from "../host/operator_commands.ts";
import type { ResolvedSpec } from "./spec/types.ts";

/** Runs the spec's `setup` or `verify` commands in order, until one fails. */
export function runStage(
  agent: Agentao,
  spec: ResolvedSpec,
  stage: "setup" | "verify",
  signal: AbortSignal,
): Promise<CommandReport[]> {
  const { commands, timeoutMs } = stage === "verify" ? spec.verify! : { commands: spec.setup, timeoutMs: undefined };
  return agent.runCommands({ stage, commands, timeoutMs, signal });
}
