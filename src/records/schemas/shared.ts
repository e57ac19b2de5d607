import type { Json, JsonObject } from "../../base/json.ts";
import type { Failure } from "../../core/errors.ts";
import { PERMISSION_MODES, type Rule } from "../../core/ports/permissions.ts";
import * as z from "../../libs/zod.ts";
import { ruleSchema } from "../../policy/rule_schema.ts";

type Same<A, B> = [A, keyof A] extends [B, keyof B] ? [B, keyof B] extends [A, keyof A] ? unknown : never : never;

/** Returns the schema unchanged. It compiles only while the schema has exactly the keys and value types of `T`. */
export function exactly<T>() {
  return <Schema extends z.ZodMiniType>(schema: Schema & Same<z.output<Schema>, T>): Schema => schema;
}

export function described<Schema extends z.ZodMiniType>(schema: Schema, description: string): Schema {
  return schema.check(z.describe(description));
}

export const text = z.string();
export const count = z.int().check(z.minimum(0));
export const time = z.string().check(z.meta({ format: "date-time" }));
export const digest = z.string().check(z.regex(/^[0-9a-f]{64}$/));
export const mode = z.enum(PERMISSION_MODES);
export const json = z.custom<Json>();
export const jsonObject = z.custom<JsonObject>().check(z.meta({ type: "object" }));
export const rule = (ruleSchema as z.ZodMiniType<Rule>).check(z.meta({ id: "rule" }));

export const usage = z.object({
  prompt_tokens: count,
  completion_tokens: count,
  total_tokens: count,
  cached_tokens: described(count, "Part of prompt_tokens."),
  cost_usd: described(z.optional(z.number()), "Present if pricing is known."),
  estimated: described(z.optional(z.literal(true)), "The server reported no usage for some request."),
});

export const failure = exactly<Failure>()(z.object({
  type: z.enum([
    "invalid_spec",
    "runtime_error",
    "empty_response",
    "length_truncated",
    "doom_loop",
    "sandbox_unavailable",
    "setup_failed",
    "baseline_failed",
    "playback_diverged",
    "permission_required",
    "permission_denied",
    "interaction_required",
    "max_iterations",
    "budget_exceeded",
    "verification_failed",
    "incomplete_patch",
    "gave_up",
    "invalid_output",
    "interrupted",
  ]),
  message: described(text, "For people. Branch on type and reason instead."),
  tool_name: z.optional(text),
  tool_call_id: z.optional(text),
  matched_rule: z.optional(rule),
  reason: described(z.optional(text), "A finer cause, such as the budget that ran out."),
  question: described(z.optional(text), "What the model asked, with nobody there to answer."),
  args: z.optional(jsonObject),
  suggested_rule: described(z.optional(rule), "A rule for permissions.allow that would let the call run."),
})).check(z.meta({ id: "failure" }));

/** The JSON Schema of what the program writes, for publishing. */
export function toPublishedSchema(schema: z.ZodMiniType, title: string): JsonObject {
  const written = z.toJSONSchema(schema, {
    unrepresentable: "any",
    override({ jsonSchema }) {
      // Defaults only serve the reading of damaged files. What we write has every field.
      delete jsonSchema.default;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
  return { $schema: written.$schema, title, ...written as JsonObject };
}
