import type { Budget } from "./budget.ts";
import type { ContextWindow } from "./context/context_window.ts";
import type { Conversation } from "./context/conversation.ts";
import type { Emit } from "./events.ts";
import type { Extension } from "./extension.ts";
import type { ChangeCount } from "./pipeline/repetition.ts";
import type { Places } from "./places.ts";
import type { RecordedRequest } from "./ports/audit.ts";
import type { FileSystem, ShellExecutor } from "./ports/capabilities.ts";
import type { ModelClient } from "./ports/model.ts";
import type { ApprovalStrategy, InteractionPolicy, Policy, Redactor, Rule } from "./ports/permissions.ts";
import type { AskUser, Tool } from "./tool.ts";
import type { TurnResult } from "./turn.ts";

/** What every tool call passes through. An agent and its sub-agents share one. */
export type ToolPipeline = {
  places: Places;
  files: FileSystem;
  shell: ShellExecutor;
  /** Where the model can read results that were too long. */
  tempDirectory(): string;
  /** The policy in force, or as it would be with these approvals added. */
  policy(approvals?: readonly Rule[]): Policy;
  remember(approval: Rule): Promise<void>;
  redactor: Redactor;
  changes: ChangeCount;
  /** The extensions that see tool calls. */
  extensions(): readonly Extension[];
  interactionPolicy: InteractionPolicy;
  approval?: ApprovalStrategy;
  askUser?: AskUser;
};

/** One turn of one agent: what it works with, and what it has done so far. */
export type Turn = {
  readonly id: string;
  /** Names a sub-agent. */
  readonly agent?: string;
  readonly model: ModelClient;
  readonly window: ContextWindow;
  readonly system: string;
  readonly conversation: Conversation;
  /** Every tool that a call can name, offered or not, sorted by name. */
  tools(): readonly Tool[];
  readonly pipeline: ToolPipeline;
  /** The extensions that steer the turn. */
  readonly extensions: readonly Extension[];
  readonly maxIterations: number;
  readonly budget: Budget;
  readonly signal: AbortSignal;
  readonly emit: Emit;
  recordRequest(request: RecordedRequest): void;
  warn(message: string): void;
  readonly tally: Tally;
};

/** What a turn has done so far. It becomes the turn's result. */
type Tally = Omit<TurnResult, "turnId" | "status" | "error" | "usage"> & {
  /** Every request to the model, including summaries and the retry of an empty reply. */
  requests: number;
};

export function emptyTally(): Tally {
  return { text: "", iterations: 0, requests: 0, toolCalls: [], refusals: [], finishReasonMissing: false };
}
