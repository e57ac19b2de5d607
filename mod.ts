/**
 * A governed agent for your own program: the one that the `agentao` binary runs, with every part replaceable.
 *
 * ```ts ignore
 * await using agent = new Agentao({ workingDirectory, baseUrl, apiKey, model });
 * const answer = await agent.chat("Fix the failing test");
 * ```
 *
 * @module
 */

// The agent
export { Agentao, buildFromEnvironment, type ChatOptions } from "./src/host/agentao.ts";
export type { AgentaoOptions, AttachOptions, EnvironmentOptions, Logger } from "./src/host/options.ts";
export type { Features } from "./src/host/features.ts";
export type { CommandReport, OperatorCommands } from "./src/host/operator_commands.ts";
export type { BudgetLimits, Pricing } from "./src/core/budget.ts";
export { AgentaoError, type Failure, type FailureType } from "./src/core/errors.ts";
export type { Environment, Json, JsonObject } from "./src/base/json.ts";
export type { OperatorContext as Surroundings, Places } from "./src/core/places.ts";
export type { Refusal, TurnResult, Usage } from "./src/core/turn.ts";
export type { Settings } from "./src/config/settings.ts";

// Specs and their results
export { prepareRun, runSpec } from "./src/run/run_spec.ts";
export type { PreparedRun, RunOptions } from "./src/run/task_run.ts";
export { type Change, type Envelope, exitCodeOf, type Proof, type Verification } from "./src/run/envelope.ts";
export type {
  CandidateModel,
  OutputFormat,
  Spec,
  SpecCandidates,
  SpecChanges,
  SpecParameter,
  SpecRule,
  SpecVerification,
} from "./src/run/spec/types.ts";
export type { BudgetSettings, PricingSettings } from "./src/config/schemas.ts";

// Models
export type { ModelInfo } from "./src/host/models.ts";
export type { AssistantMessage, Image, Message, ToolCall, ToolMessage, UserMessage } from "./src/core/messages.ts";
export { ContextOverflowError } from "./src/core/ports/model.ts";
export type * from "./src/core/ports/model.ts";

// Tools, and what they work with
export { type ArgumentSchema, defineTool } from "./src/core/define_tool.ts";
export { type LintIssue, lintTools } from "./src/host/tool_lint.ts";
export type * from "./src/core/tool.ts";
export type * from "./src/core/ports/capabilities.ts";
export type { SearchBackend, WebOptions } from "./src/tools/web/options.ts";

// Permissions and approval
export { type ApprovalChoice, callbackApproval, interactiveApproval, policyApproval } from "./src/core/approval.ts";
export type {
  ActivePermissions,
  ApprovalAnswer,
  ApprovalRequest,
  ApprovalStrategy,
  Enforcement,
  InteractionPolicy,
  PermissionMode,
  Rule,
  SandboxSettings,
  Verdict,
} from "./src/core/ports/permissions.ts";

// Events
export type { EventListener } from "./src/core/event_stream.ts";
export type {
  CandidateResult,
  Classification,
  EventBody,
  EventOrigin,
  ReportedUsage,
  RunEvent,
  Todo,
  ToolOutcome,
  TurnStatus,
} from "./src/core/events.ts";
export {
  type HostEvent,
  hostEventsOf,
  type PermissionDecisionEvent,
  type SubagentLifecycleEvent,
  type ToolLifecycleEvent,
} from "./src/records/host_events.ts";
export { parseReplayEvents, readReplayEvents } from "./src/records/replay/decode.ts";
export { type SessionEvent, sessionEvents } from "./src/records/sessions/events.ts";

// Storage
export { type Storage, workspaceStorage } from "./src/host/storage.ts";
export type { ReplayInfo } from "./src/host/audit_recorder.ts";
export type * from "./src/core/ports/audit.ts";
export type * from "./src/core/ports/sessions.ts";
export type {
  MemoryConfidence,
  MemoryOutline,
  MemoryRecord,
  MemoryScope,
  MemoryScore,
  MemoryStore,
  MemorySummary,
  MemoryType,
  ReviewItem,
  ReviewStatus,
} from "./src/extensions/memory/store.ts";
export { type ApprovalStore, fileApprovalStore } from "./src/records/approvals.ts";
export { fileSessionStore } from "./src/records/sessions/file_store.ts";
export { type FileAuditOptions, fileAuditStore } from "./src/records/replay/file_store.ts";
export type { ReplaySettings } from "./src/config/settings.ts";
export { SqliteMemoryStore } from "./src/extensions/memory/sqlite/sqlite_store.ts";
export type { MemoryFileOptions } from "./src/extensions/memory/sqlite/database.ts";

// Extensions
export type { Ending, Extension, GovernedCall } from "./src/core/extension.ts";
export type { Awaitable } from "./src/base/time.ts";
export type * from "./src/extensions/memory/api.ts";
export type * from "./src/extensions/mcp/api.ts";
export type { McpOAuthConfig, McpServerConfig, McpTransportKind } from "./src/extensions/mcp/config.ts";
export { fileMcpRegistry, inMemoryMcpRegistry, type McpRegistry } from "./src/extensions/mcp/registry.ts";
export type { Skill } from "./src/extensions/skills/skill.ts";
export type { Skills, SkillStatus } from "./src/extensions/skills/skills.ts";
export type { SubAgents } from "./src/extensions/agents/sub_agents.ts";
export type { AgentDefinition } from "./src/extensions/agents/definition.ts";
export type { AgentTask } from "./src/extensions/agents/task.ts";
export type { DefinitionSource } from "./src/extensions/folders.ts";
export type { Plugin, PluginCommand } from "./src/extensions/plugins/plugin.ts";
export type { Hook, HookAction, HookEvent } from "./src/extensions/hooks/hook.ts";
