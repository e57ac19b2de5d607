import type { Failure } from "../../core/errors.ts";

/** One run of a sub-agent. */
export type AgentTask = {
  /** Eight hexadecimal digits. */
  id: string;
  /** The sub-agent's name. */
  agent: string;
  task: string;
  /** A task is `pending` while it waits for others to finish. */
  status: "pending" | "running" | "completed" | "failed" | "cancelled";
  /** The answer of a completed task. Otherwise the last thing that the sub-agent said. */
  result: string;
  /** Why a failed or cancelled task has no answer. */
  error?: Failure;
  turns: number;
  toolCalls: number;
  tokens: number;
  /** When it was asked for, in milliseconds since 1970. */
  createdAt: number;
  /** How long it ran; 0 until it has ended. */
  durationMs: number;
};

export function hasEnded({ status }: AgentTask): boolean {
  return status !== "pending" && status !== "running";
}

/** Formats an ended task for its parent. An unfinished task's text is labelled as such. */
export function report({ agent, status, result, error, turns, toolCalls, tokens, durationMs }: AgentTask): string {
  return [
    status !== "completed" && `[${agent} did not finish: ${error?.message ?? status}]`,
    result,
    `[${agent}: ${turns} turns, ${toolCalls} tool calls, ~${tokens} tokens, ${durationMs}ms]`,
  ].filter(Boolean).join("\n\n");
}
