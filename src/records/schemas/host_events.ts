import * as z from "../../libs/zod.ts";
import type { PermissionDecisionEvent, SubagentLifecycleEvent, ToolLifecycleEvent } from "../host_events.ts";
import { exactly, mode, rule, text, time } from "./shared.ts";

const textOrNull = z.nullable(text);
const period = { started_at: time, completed_at: z.nullable(time), error_type: textOrNull };

export const permissionDecision = exactly<PermissionDecisionEvent>()(z.object({
  event_type: z.literal("permission_decision"),
  session_id: text,
  turn_id: textOrNull,
  tool_call_id: textOrNull,
  tool_name: text,
  decision_id: text,
  outcome: z.enum(["allow", "deny", "prompt"]),
  mode,
  matched_rule: z.nullable(rule),
  reason: textOrNull,
  loaded_sources: z.array(text),
  decided_at: time,
}));

export const toolLifecycle = exactly<ToolLifecycleEvent>()(z.object({
  event_type: z.literal("tool_lifecycle"),
  session_id: text,
  turn_id: textOrNull,
  tool_call_id: text,
  tool_name: text,
  phase: z.enum(["started", "completed", "failed"]),
  outcome: z.nullable(z.enum(["ok", "error", "cancelled"])),
  summary: textOrNull,
  ...period,
}));

export const subagentLifecycle = exactly<SubagentLifecycleEvent>()(z.object({
  event_type: z.literal("subagent_lifecycle"),
  session_id: text,
  parent_session_id: textOrNull,
  parent_task_id: textOrNull,
  child_session_id: textOrNull,
  child_task_id: text,
  phase: z.enum(["spawned", "completed", "failed", "cancelled"]),
  task_summary: textOrNull,
  ...period,
}));

export const hostEventSchema = z.discriminatedUnion("event_type", [
  permissionDecision,
  toolLifecycle,
  subagentLifecycle,
]);
