import type { EventBody, RunEvent } from "../../core/events.ts";
import * as z from "../../libs/zod.ts";
import { EVENT_SCHEMAS } from "../replay/event_schemas.ts";
import { count, exactly, failure, jsonObject, rule, text, time } from "./shared.ts";

export type Shape = Record<string, z.ZodMiniType>;

type EventType = EventBody["type"];
type Body<Type> = Extract<EventBody, { type: Type }>;

/** The fields that reading a replay takes on trust, or in more than one form. */
const IN_FULL: { [Type in EventType]?: { [Key in keyof Body<Type>]?: z.ZodMiniType<Body<Type>[Key]> } } = {
  session_ended: { error: z.optional(failure) },
  turn_completed: { error: z.optional(failure) },
  subagent_completed: { error: z.optional(failure) },
  llm_call_completed: { tool_calls: z.array(z.object({ id: text, name: text, arguments: text })) },
  permission_decision: { matched_rule: z.optional(rule) },
  tool_requested: { args: jsonObject },
  tool_confirmation_requested: { args: jsonObject },
  tool_started: { args: jsonObject },
};

export const EVENT_TYPES = Object.keys(EVENT_SCHEMAS) as EventType[];

/** The fields that one type of event adds to those of all. */
export function fieldsOf(type: EventType): Shape {
  return { ...(EVENT_SCHEMAS[type] as z.ZodMiniObject<Shape>).shape, ...IN_FULL[type] as Shape };
}

const common = exactly<Omit<RunEvent, "type">>()(z.object({
  seq: count,
  session_id: text,
  created_at: time,
  classification: z.enum(["lifecycle", "tool", "approval", "audit", "other"]).check(z.meta({ id: "classification" })),
  turn_id: z.optional(text),
  agent: z.optional(text),
  parent_turn_id: z.optional(text),
}));

/** The schema of each type of event, with the fields that all events share. */
export const eventSchemas = EVENT_TYPES.map((type) =>
  z.object({ type: z.literal(type), ...fieldsOf(type), ...common.shape })
);
