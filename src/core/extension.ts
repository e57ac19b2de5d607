import type { JsonObject } from "../base/json.ts";
import type { Awaitable } from "../base/time.ts";
import type { Failure } from "./errors.ts";
import type { Emit, ToolOutcome } from "./events.ts";
import type { Message } from "./messages.ts";
import type { OperatorContext } from "./places.ts";
import type { PermissionMode, Redactor } from "./ports/permissions.ts";
import type { Tool } from "./tool.ts";

/** The services that the agent gives to a built-in extension. */
export type ExtensionContext = OperatorContext & {
  sessionId(): string;
  mode(): PermissionMode;
  emit: Emit;
  redactor: Redactor;
};

/** A call that policy has not denied. */
export type GovernedCall = {
  id: string;
  tool: Tool;
  args: JsonObject;
  /** The model's arguments, if a guard has replaced them. */
  originalArgs?: JsonObject;
  /** It cannot change anything. */
  harmless: boolean;
  /** Names the sub-agent that made it. */
  agent?: string;
  signal: AbortSignal;
};

/** A turn that is about to end: with an answer, or with a failure that the model caused, such as a loop. */
export type Ending = { answer: string; failure?: Failure; signal: AbortSignal };

/**
 * Where a feature can take part in the loop. Every member is optional, and extensions are asked in order.
 * To end the turn, throw an `AgentaoError`. Only the three members on tool calls also see the work of sub-agents.
 */
export type Extension = {
  /** Runs once, before the first turn and beside the other extensions' `start`. */
  start?(signal: AbortSignal): Awaitable<void>;
  /** Asked before each request. Keep the order, and the objects, the same while nothing changes. */
  tools?(): readonly Tool[];
  /** Text for the system message. Asked once a conversation, since a change would void the server's prompt cache. */
  systemText?(conversation: { toolNames: readonly string[]; contextTokens: number }): Awaitable<string | undefined>;
  /** Text to put before the user's message. */
  beforeTurn?(turn: { prompt: string; history: readonly Message[]; signal: AbortSignal }): Awaitable<string | void>;
  /** A note that the model should get with its next request. */
  takeNote?(): string | undefined;
  /**
   * May tighten policy's verdict, or replace the arguments. New ones are validated, and then policy and every guard,
   * this one too, judge the call again. An exception denies the call.
   */
  guardTool?(
    call: GovernedCall,
  ): Awaitable<{ action: "deny" | "ask"; reason: string } | { action: "replace"; args: JsonObject } | void>;
  /**
   * How `guardTool` is named in refusals: `code` starts their `reason`, and `subject` starts a sentence to the model.
   * Default: `extension-guard` and `An extension`.
   */
  readonly guardName?: { code: string; subject: string };
  /** The call is allowed and about to run. */
  beforeTool?(call: GovernedCall): Awaitable<void>;
  /** Text to add to the call's result. */
  afterTool?(call: GovernedCall, result: { text: string; outcome: ToolOutcome }): Awaitable<string | void>;
  /** Returning text sends the model back to work with it. Later extensions are then not asked. */
  beforeEnding?(ending: Ending): Awaitable<string | void>;
  /** False vetoes the compaction. */
  beforeCompaction?(
    compaction: { method: "trim" | "summary"; reason: "threshold" | "overflow" | "manual"; signal: AbortSignal },
  ): Awaitable<boolean | void>;
  /** Text that has to outlive a summary, such as the todo list. */
  pinnedText?(): string | undefined;
  afterSummary?(summary: { text: string; replaced: readonly Message[]; tokensBefore: number }): Awaitable<void>;
  /** The conversation is now this history: empty after a clearing, or a resumed session's. */
  reset?(history: readonly Message[]): Awaitable<void>;
  /**
   * The programs that it runs outside the sandbox, for the enforcement report. `what` is a plural that starts a sentence,
   * such as "MCP servers".
   */
  runsOutsideSandbox?(): { what: string; names: readonly string[] };
  close?(): Awaitable<void>;
};
