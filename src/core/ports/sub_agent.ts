import type { Message } from "../messages.ts";
import type { Tool } from "../tool.ts";
import type { TurnResult } from "../turn.ts";

/** A task for a child agent, which shares its parent's policy, hooks, sandbox, connections and budget. */
export type ChildTask = {
  name: string;
  /** Takes the place of the project's instructions. */
  instructions: string;
  prompt: string;
  /** Picks the child's tools from its parent's. A call to any other is refused. */
  tools(parentTools: readonly Tool[]): readonly Tool[];
  maxIterations: number;
  model?: string;
  temperature?: number;
  /** Nobody is asked for approval or answers on a background child's behalf. */
  background: boolean;
  signal: AbortSignal;
};

/** What the sub-agent extension needs from the agent that it serves. */
export type Parent = {
  history(): readonly Message[];
  runChild(task: ChildTask): Promise<TurnResult>;
};
